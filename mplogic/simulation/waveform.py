"""Format a run as text: a waveform for two-valued signals, and rows of numbers for the others."""

from collections.abc import Iterator

import numpy as np

from mplogic.base.messages import get_display_width
from mplogic.simulation.runs import Run

_Signals = list[tuple[str, np.ndarray]]


def format_waveform(run: Run, width: int = 100, on_character: str = "█") -> Iterator[str]:
    """Yield lines of about `width` columns, with `on_character` for an active signal. A long run wraps into blocks.

    >>> run = Run({"x": np.array([0, 1, 1])}, {"y": np.array([1, 0, 0])}, {}, 3)
    >>> print(*format_waveform(run, on_character="#"), sep="\\n")
    t  0  1  2
    x  ___######
    y  ###______
    """
    for run_index, signals in enumerate(run.split_runs()):
        if run.runs is not None:
            yield from [""] * bool(run_index) + [f"run {run_index}"]
        yield from _format_blocks(signals, run.states[run_index] if run.table else [], run.steps, width, on_character)


def _format_blocks(
    signals: _Signals, states: list[str], step_count: int, width: int, on_character: str
) -> Iterator[str]:
    """Yield the waveforms of `signals` and the row of `states` as text, in blocks of steps that fit `width` columns."""
    margin = 2 + max([len("state") if states else 1, *(get_display_width(name) for name, _ in signals)])
    available_width = max(width - margin, 20)
    numeric = [bool(values.dtype.kind == "f" and not _is_two_valued(values)) for _, values in signals]
    cell_width = 10 if any(numeric) else 3 if 3 * step_count <= available_width else 1
    cell_width = max([cell_width, *(get_display_width(state) + 1 for state in set(states))])
    cell_width = max(cell_width, len(str(step_count)) + 1) if states else cell_width
    tick_interval = 10 if cell_width == 1 else 1
    block_steps = max(available_width // (cell_width * tick_interval) * tick_interval, 1)
    for first_step in range(0, step_count, block_steps):
        end_step = min(first_step + block_steps, step_count)
        ruler = "".join(
            str(step).ljust(cell_width * tick_interval) for step in range(first_step, end_step, tick_interval)
        )
        yield from [""] * bool(first_step) + ["t".ljust(margin) + ruler.rstrip()]
        for (name, values), is_numeric in zip(signals, numeric, strict=True):
            block_values = values[first_step:end_step].tolist()
            cells = (
                f"{x:<{cell_width - 1}.3g} " if is_numeric else (on_character if x > 0 else "_") * cell_width
                for x in block_values
            )
            yield name + " " * (margin - get_display_width(name)) + "".join(cells).rstrip()
        if states:
            yield (
                "state".ljust(margin)
                + "".join([x + " " * (cell_width - get_display_width(x)) for x in states[first_step:end_step]]).rstrip()
            )


def _is_two_valued(values: np.ndarray) -> bool:
    return any(((values == 1) | (values == off)).all() for off in (0, -1))
