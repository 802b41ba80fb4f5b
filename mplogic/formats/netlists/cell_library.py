"""Read a cell library from a text file with one cell per line, a table, or a genlib file."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_list, format_option
from mplogic.formats.netlists import genlib
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.tables.grid import read_grid
from mplogic.graph.graph import THRESHOLD
from mplogic.net.cells import BUILT_IN_LIBRARIES, Cell, Library, compute_chow_parameters
from mplogic.spec.spec import Spec

_SYNTAX_HELP = "write each cell as in: maj3  area 1.5  a + b + c >= 2"
_AREA = re.compile(r"(?i)(?<![^\s,;:(])(?:area|cost)\s*+[=:]?\s*+([-+]?[\d.]++(?:,\d++)?(?:e[-+]?\d++)?)(?![^\s,;:)])")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_WEIGHTS = re.compile(rf"[\[<(⟨]?\s*+({_NUMBER}(?:[\s,]++{_NUMBER})*+)\s*+;\s*+({_NUMBER})\s*+[\]>)⟩]?")
_COLUMN_PATTERNS = {
    "name": r"name|cell|gate|cell name|gate name",
    "area": r"(?:area|cost)\b.*",
    "function": r"function|logic|expression|formula|fires when",
    "weights": r"weights|w_?\d+|weight ?\d+",
    "threshold": r"threshold|t|theta|θ",
}


class _CellEntry(NamedTuple):
    """The unparsed fields of one cell, and its line number."""

    name: str
    area: str
    function: str
    line: int


def load_library(source: str | os.PathLike[str] | Library | Iterable[Cell], encoding: str | None = None) -> Library:
    """Return the library that `source` denotes: a built-in library's name, a path, a `Library`, or its cells.

    `encoding` is the file's text encoding, or None to detect it.

    >>> [cell.name for cell in load_library("majority")]
    ['maj3', 'and2', 'or2', 'inv']
    """
    if isinstance(source, Library):
        return source
    if not isinstance(source, str | os.PathLike):
        return Library("cells", source if isinstance(source, Iterable) else [source])
    if source in BUILT_IN_LIBRARIES:
        return BUILT_IN_LIBRARIES[str(source)]
    if not os.path.exists(name := os.fspath(source)):
        suggestion = f"{format_option('cells')} takes a library file, or {', '.join(BUILT_IN_LIBRARIES)}"
        raise InputError(f"there is no such file; {suggestion}", Location(name))
    return read_cell_library(SourceFile(name, files.read_bytes(name), ReadOptions(encoding=encoding)))


def read_cell_library(file: SourceFile) -> Library:
    """Return the library in `file`, whose format is detected from its contents and extension.

    >>> read_cell_library(SourceFile("rtd.cells", b"gate  area 1.5  2*a - b >= 1\\n"))
    Traceback (most recent call last):
    mplogic.base.errors.InputError: rtd.cells, line 1: the input 'b' never changes the output of the cell 'gate'
        gate  area 1.5  2*a - b >= 1
    """
    is_workbook = file.name.lower().endswith(".xlsx")
    is_list = not is_workbook and any(_AREA.search(text) for _, text in _iterate_lines(file))
    if not is_workbook and (genlib.is_genlib(file) or (file.name.lower().endswith(".genlib") and not is_list)):
        return _read_genlib(file)
    cells: dict[str, Cell] = {}
    notes: list[str] = []
    for entry in _parse_cell_list(file) if is_list else _parse_cell_table(file, notes):
        try:
            if entry.name in cells:
                raise InputError(f"two cells are named {entry.name!r}")
            cells[entry.name] = _build_cell(entry, notes)
        except InputError as error:
            location = Location(file.name, entry.line) if is_workbook else file.get_location(entry.line)
            raise type(error)(error.message, location) from None
    return _make_library(file, cells.values(), notes)


def _make_library(file: SourceFile, cells: Iterable[Cell], notes: list[str]) -> Library:
    name = os.path.basename(file.name)
    return Library(name, cells, [f"{name}: {note}" for note in notes])


def _read_genlib(file: SourceFile) -> Library:
    """Return the gates that one unit computes, with a note for each reason for which others are skipped."""
    definitions: dict[str, list[genlib.Gate]] = {}
    for gate in genlib.parse_gates(file):
        definitions.setdefault(gate.name, []).append(gate)
    cells: list[Cell] = []
    skipped: dict[str, list[str]] = {}
    for name, gates in definitions.items():
        results = [_convert_gate(file, gate) for gate in gates]
        if len({gate.output for gate in gates}) > 1:
            results = ["more than one output"]
        elif len({_describe_function(result) for result in results}) > 1:
            raise file.make_error(f"two cells are named {name!r}, and their functions differ", gates[-1].line)
        if isinstance(results[0], str):
            skipped.setdefault(results[0], []).append(name)
        else:
            cells.append(min((cell for cell in results if isinstance(cell, Cell)), key=lambda cell: cell.area))
    notes = [f"skipped the {format_list('cell', names)} ({reason})" for reason, names in skipped.items()]
    if not cells:
        raise file.make_error("; ".join(["the library has no gate that one threshold unit computes", *notes]))
    return _make_library(file, cells, notes)


def _describe_function(result: Cell | str) -> object:
    """Return a key that is equal for cells with the same function, up to the order and names of their pins."""
    if isinstance(result, str):
        return result
    true_row_count, influences = compute_chow_parameters(result.weights, result.threshold)
    return true_row_count, tuple(sorted(influences))


def _convert_gate(file: SourceFile, gate: genlib.Gate) -> Cell | str:
    """Return the cell for `gate`, or the reason why it has none."""
    if gate.is_latch:
        return "latch"
    if set(gate.pins) != set(gate.formula_pins):
        return "the PIN names differ from those in the formula"
    if len(gate.pins) > limits.CELL_INPUTS:
        return f"more than {limits.CELL_INPUTS} inputs"
    unit = _find_minimal_weights(genlib.compute_truth_table(gate))
    if unit is None:
        return "not a threshold function"
    if not all(compute_chow_parameters(*unit)[1]):
        return "an input does not affect the output"
    try:
        return Cell(gate.name, *unit, _parse_area(gate.area), gate.pins)
    except InputError as error:
        raise type(error)(error.message, file.get_location(gate.line)) from None


def _iterate_lines(file: SourceFile) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not empty once comments are removed."""
    texts = (re.split("#|//", line)[0].strip() for line in file.lines)
    return ((line_number, text) for line_number, text in enumerate(texts, 1) if text)


def _parse_cell_list(file: SourceFile) -> Iterator[_CellEntry]:
    """Yield one entry per line. The name comes first, and the area may precede or follow the function."""
    for line, text in _iterate_lines(file):
        if not ((area := _AREA.search(text)) and (name := re.match(r"[^\s,;:=]++", text[: area.start()]))):
            raise file.make_error(f"{_SYNTAX_HELP}; a title or a comment starts with #", line)
        before, after = text[name.end() : area.start()].rstrip("( "), text[area.end() :].lstrip(") ")
        yield _CellEntry(name[0], area[1], f"{before} {after}".strip(" \t,;:="), line)


def _parse_cell_table(file: SourceFile, notes: list[str]) -> Iterator[_CellEntry]:
    """Yield one entry per table row, and append the table reader's notes to `notes`."""
    suggestion = (
        f"{_SYNTAX_HELP}; or give a table the columns name, area, and either function, or weights and threshold"
    )
    if not file.name.lower().endswith(".xlsx") and not re.search("(?i)area|cost", file.text):
        raise file.make_error(f"the file gives no area; {suggestion}")
    grid = read_grid(file)
    role_columns = {
        role: [index for index, title in enumerate(grid.header or ()) if re.fullmatch(pattern, title, re.IGNORECASE)]
        for role, pattern in _COLUMN_PATTERNS.items()
    }
    counts = [
        len(role_columns["name"]),
        len(role_columns["area"]),
        len(role_columns["function"]) + len(role_columns["threshold"]),
    ]
    if counts != [1, 1, 1] or bool(role_columns["weights"]) != bool(role_columns["threshold"]):
        raise grid.make_error(suggestion, grid.header_line)
    notes += grid.notes
    for line, row in zip(grid.lines, grid.rows, strict=True):
        fields = {role: " ".join(row[index] for index in columns).strip() for role, columns in role_columns.items()}
        if not role_columns["function"]:
            # If each weight has its own column, a comma is a decimal separator.
            weights = fields["weights"].replace(",", "." if role_columns["weights"][1:] else " ").replace(";", " ")
            fields["function"] = f"[{weights.strip('[]() ')}; {fields['threshold'].replace(',', '.')}]"
        yield _CellEntry(fields["name"], fields["area"], fields["function"], line)


def _build_cell(entry: _CellEntry, notes: list[str]) -> Cell:
    """Return the cell for `entry`, or raise `InputError` if no single unit computes it. Append notes to `notes`."""
    from mplogic.simulation.evaluate import compute_truth_table
    from mplogic.spec.expressions import read_expressions

    area = _parse_area(unicodedata.normalize("NFKC", entry.area))
    text = re.sub(r"(?i)^fires\s++(?:when|if)\b", "", entry.function.replace("\N{MINUS SIGN}", "-")).strip()
    if not text:
        raise InputError(f"the cell {entry.name!r} has no function; {_SYNTAX_HELP}")
    if vector_match := _WEIGHTS.fullmatch(text):
        weights = [weight for weight in re.findall(_NUMBER, vector_match[1]) if float(weight)]
        limits.check_limit(len(weights), limits.CELL_INPUTS, f"inputs of the cell {entry.name!r}")
        terms = [
            f"{weight if weight[0] in '+-' else '+' + weight}*{chr(97 + index)}" for index, weight in enumerate(weights)
        ]
        text = f"0 {' '.join(terms)} >= {vector_match[2]}"
    elif veto_match := re.fullmatch(r"(?i)(.*?),?\s+unless\s(.*)", text):
        text = f"({veto_match[1]}) & ~({_join_vetoes(veto_match[2])})"
    spec = read_expressions(text)
    limits.check_limit(len(spec.inputs), limits.CELL_INPUTS, f"inputs of the cell {entry.name!r}")
    if len(spec.outputs) != 1 or spec.has_delays or spec.dont_care:
        raise InputError(f"the cell {entry.name!r} must be one function, without delays or don't cares")
    notes += [f"cell {entry.name}: {note}" for note in spec.notes]
    unit = _extract_explicit_weights(spec) or _find_minimal_weights(
        compute_truth_table(spec)[spec.outputs[0]].view("uint8")
    )
    if unit is None:
        raise InputError(f"no single threshold unit computes {entry.function.strip()}; remove the cell {entry.name!r}")
    return Cell(entry.name, *unit, area, spec.inputs)


def _join_vetoes(text: str) -> str:
    """Return the OR of the comma-separated vetoes in `text`. A comma inside brackets separates arguments instead."""
    depths = accumulate((character in "([{") - (character in ")]}") for character in text)
    parts = (
        ") | (" if character == "," and not depth else character for character, depth in zip(text, depths, strict=True)
    )
    return f"({''.join(parts)})"


def _parse_area(text: str) -> float:
    """Parse an area with `.` or `,` as its decimal separator. Reject a comma that could be a thousands separator."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text} may mean {text.replace(',', '')} or {text.replace(',', '.')}; write the one you mean")
    try:
        area = float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"an area is a plain number, not {text!r}") from None
    return int(area) if area.is_integer() else area


def _extract_explicit_weights(spec: Spec) -> tuple[tuple[int, ...], int] | None:
    """Return the weights and threshold that `spec` states, or None unless it is one inequality over its inputs."""
    graph, output_literal = spec.logic, int(spec.logic.outputs[0])
    node = output_literal >> 1
    span = slice(graph.start[node], graph.start[node + 1])
    if graph.kind[node] != THRESHOLD or not all(1 <= fanin >> 1 <= graph.input_count for fanin in graph.fanin[span]):
        return None
    weights, threshold = [0] * graph.input_count, int(graph.threshold[node])
    for literal, weight in zip(graph.fanin[span].tolist(), graph.weight[span].tolist(), strict=True):
        weights[(literal >> 1) - 1] += -weight if literal & 1 else weight
        threshold -= weight * (literal & 1)
    return (tuple(-weight for weight in weights), 1 - threshold) if output_literal & 1 else (tuple(weights), threshold)


def _find_minimal_weights(outputs: np.ndarray) -> tuple[tuple[int, ...], int] | None:
    """Return minimal weights and threshold for the truth table `outputs`, or None if it is not a threshold function."""
    from mplogic.synthesis.functional.single_unit import find_single_unit
    from mplogic.synthesis.options import Options

    input_count = len(outputs).bit_length() - 1
    if outputs.min() == outputs.max():
        return (0,) * input_count, 1 - int(outputs[0])
    unit = find_single_unit(outputs, Options(model="threshold", max_weight=1 << 16))
    return unit and (tuple(dict(unit.terms).get(index, 0) for index in range(input_count)), unit.threshold)
