"""The recorded signals of a simulation through time."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mplogic.spec.state_encoding import StateTable


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Each signal's values as (steps,), or as (runs, steps) for a batch of runs. It prints as a waveform."""

    inputs: Mapping[str, np.ndarray]
    outputs: Mapping[str, np.ndarray]
    units: Mapping[str, np.ndarray]
    """The values of the hidden units, if they were requested."""
    steps: int
    runs: int | None = None
    table: StateTable | None = None
    """The source's state table, if it has one."""

    @cached_property
    def states(self) -> list[list[str]]:
        """For each run of a state table, the name of the state in which each step begins. Otherwise empty."""
        if self.table is None:
            return []
        input_bits = np.zeros((1 if self.runs is None else self.runs, self.steps, len(self.inputs)), np.uint8)
        for index, values in enumerate(self.inputs.values()):
            input_bits[..., index] = values
        return [self.table.trace_states(rows) for rows in input_bits]

    @property
    def signals(self) -> list[tuple[str, np.ndarray]]:
        """The name and values of each input, recorded unit and output, in that order."""
        return [*self.inputs.items(), *self.units.items(), *self.outputs.items()]

    def __getitem__(self, name: str) -> np.ndarray:
        """An output, or else the input or unit of that name."""
        return self.outputs[name] if name in self.outputs else {**self.inputs, **self.units}[name]

    def split_runs(self) -> list[list[tuple[str, np.ndarray]]]:
        """Return the named signals of each run."""
        if self.runs is None:
            return [self.signals]
        return [[(name, values[run]) for name, values in self.signals] for run in range(self.runs)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.vcd` or `.csv` file, or a timing diagram such as `.svg`."""
        from mplogic.formats.export.traces import save_run

        save_run(self, path)

    def __str__(self) -> str:
        from mplogic.simulation.waveform import format_waveform

        return "\n".join(format_waveform(self))

    def __repr__(self) -> str:
        runs = "" if self.runs is None else f"runs={self.runs} "
        return f"<Run {runs}steps={self.steps} inputs={len(self.inputs)} outputs={len(self.outputs)}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.notebook import build_mime_bundle

        return build_mime_bundle(self)
