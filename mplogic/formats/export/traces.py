"""Write a run as CSV, as a value change dump (VCD, IEEE 1364) for waveform viewers, or as a picture."""

import csv
import io
import os
import re
from collections.abc import Iterator

import numpy as np

from mplogic.base import files
from mplogic.base.option_validation import check_extension
from mplogic.formats.names import NameAllocator
from mplogic.formats.registry import IMAGE_EXTENSIONS
from mplogic.simulation.runs import Run
from mplogic.spec.cell_escaping import escape_cell

EXTENSIONS = (".vcd", ".csv", *(extension for extension in IMAGE_EXTENSIONS if extension not in (".dot", ".html")))

_BLOCK_VALUES = 1 << 20
_Signals = list[tuple[str, np.ndarray]]


def save_run(run: Run, path: str | os.PathLike[str]) -> None:
    """Write `run` to `path` in the format that its extension selects."""
    extension = os.path.splitext(path)[1].lower()
    check_extension(extension, EXTENSIONS, path)
    if extension in IMAGE_EXTENSIONS:
        from mplogic.diagrams.drawing import render_scene
        from mplogic.diagrams.timing_diagram import build_timing_diagram

        files.write_atomically(path, render_scene(build_timing_diagram(run), extension))
    else:
        files.write_atomically(
            path, (lines + "\n" for lines in (format_vcd_lines if extension == ".vcd" else format_csv_lines)(run))
        )


def format_csv_lines(run: Run) -> Iterator[str]:
    """Yield a header and then one row per step, several rows per string.

    In a batch, the runs follow each other and each row starts with its run index.

    >>> print(*format_csv_lines(Run({"x": np.array([0, 1])}, {"y": np.array([1, 0])}, {}, 2)), sep="\\n")
    t,x,y
    0,0,1
    1,1,0
    """
    header = io.StringIO()
    names = [*["run"] * (run.runs is not None), "t", *(name for name, _ in run.signals), *["state"] * bool(run.table)]
    csv.writer(header).writerow(names)
    yield header.getvalue().removesuffix("\r\n")
    for run_index, signals in enumerate(run.split_runs()):
        prefix = "" if run.runs is None else f"{run_index},"
        states = run.states[run_index] if run.table else []
        state_cells = {state: "," + escape_cell(state, "csv") for state in set(states)}
        for first_step, block in _iterate_blocks(signals, run.steps):
            rows = [f"{prefix}{step}{cells}" for step, cells in enumerate(_format_csv_cells(block), first_step)]
            yield "\n".join(
                [row + state_cells[states[step]] for step, row in enumerate(rows, first_step)] if states else rows
            )


def format_vcd_lines(run: Run) -> Iterator[str]:
    """Yield the lines of a value change dump. One step is a nanosecond, and each run of a batch has its own scope."""
    yield "$version mplogic $end\n$timescale 1 ns $end"
    names = NameAllocator().allocate_names([name for name, _ in run.signals], _make_vcd_name)
    signals: _Signals = []
    for run_index, run_signals in enumerate(run.split_runs()):
        yield f"$scope module {'net' if run.runs is None else f'run{run_index}'} $end"
        for name, (_, values) in zip(names, run_signals, strict=True):
            signals.append((_make_vcd_code(len(signals)), values))
            yield f"$var {'real 64' if values.dtype.kind == 'f' else 'wire 1'} {signals[-1][0]} {name} $end"
        yield "$upscope $end"
    yield "$enddefinitions $end"
    codes, previous_values = [code for code, _ in signals], np.full((1, len(signals)), 2)
    for first_step, block in _iterate_blocks(signals, run.steps):
        changed = block != np.concatenate([previous_values, block[:-1]])
        changed[0] |= not first_step
        steps, columns = np.nonzero(changed)
        changes = zip(block[changed].tolist(), columns.tolist(), strict=True)
        lines = [
            f"r{value!r} {codes[index]}" if isinstance(value, float) else f"{value}{codes[index]}"
            for value, index in changes
        ]
        for index in np.flatnonzero(np.diff(steps, prepend=-1)).tolist():
            lines[index] = f"#{first_step + steps[index]}\n{lines[index]}"
        if lines:
            yield "\n".join(lines)
        previous_values = block[-1:]
    yield f"#{run.steps}"


def _iterate_blocks(signals: _Signals, step_count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield `(first_step, values)` for consecutive blocks of steps, where `values` has shape (steps, signals)."""
    block_size = max(1, _BLOCK_VALUES // (len(signals) + 1))
    for first_step in range(0, step_count, block_size):
        columns = [values[first_step : first_step + block_size] for _, values in signals]
        yield (
            first_step,
            np.column_stack(columns) if columns else np.zeros((min(block_size, step_count - first_step), 0), np.uint8),
        )


def _format_csv_cells(block: np.ndarray) -> list[str]:
    """Return each row of `block` as text, with a comma before each cell."""
    if block.dtype.kind == "f":
        return ["".join([f",{value!r}".removesuffix(".0") for value in row]) for row in block.tolist()]
    characters = np.full((len(block), 2 * block.shape[1] + 1), ord(","), np.uint8)
    characters[:, 1::2], characters[:, -1] = block + ord("0"), ord("\n")
    return characters.tobytes().decode().split("\n")[:-1]


def _make_vcd_name(name: str) -> str:
    """Return `name` as a Verilog identifier, keeping any bit index. A non-ASCII character becomes its code point."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*(\[[0-9]+\])?", name):
        return name
    escaped = re.sub(r"[^A-Za-z0-9_]", lambda match: "_" if match[0].isascii() else f"u{ord(match[0]):04x}", name)
    return "_" * escaped[0].isdigit() + escaped


def _make_vcd_code(signal_index: int) -> str:
    """Return the short identifier code of a signal in a value change dump."""
    return np.base_repr(signal_index, 36).lower().rjust(2, "!")
