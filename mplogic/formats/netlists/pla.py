"""Read Espresso's PLA format: two-level logic with don't cares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np

from mplogic.base import limits
from mplogic.base.messages import format_list
from mplogic.formats.names import assign_port_names
from mplogic.formats.netlists.cubes import find_conflicting_cubes
from mplogic.formats.netlists.netlist import build_and, build_or
from mplogic.formats.source_file import SourceFile, warn_truncated
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import Graph
from mplogic.spec.spec import Spec

_TYPES = ("f", "r", "fd", "fr", "dr", "fdr")
"""A type lists the sets that the cubes specify: f is the on-set, r the off-set and d the don't-care set."""
_SET_SYMBOLS = {"f": ord("1"), "r": ord("0"), "d": ord("-")}
_SYNONYMS = str.maketrans("2xX43|", "---10 ")
_INVALID_SYMBOL = re.compile(r"[^\s|01234xX~-]")
_Rows = Iterator[tuple[int, list[str]]]  # The line number and tokens of each non-empty line.
_APPLIED_PHASE = re.compile(r"(?m)^#\.phase[ \t]+([01]+)")
_MISTYPED_KEYWORD = re.compile(r"(?i)\W*(i|o|type|ilb|ob)\b")
_MINIMIZER_KEYWORDS = (".phase", ".pair")
_MULTIPLE_VALUED_KEYWORDS = (".mv", ".label", ".symbolic", ".symbolic-output", ".kiss")


@dataclass
class _ParsedPla:
    """The contents of a PLA file. `sizes` and `labels` are keyed by keyword, such as ".i" and ".ilb"."""

    sizes: dict[str, int] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    type: str = "fd"
    cubes: list[str] = field(default_factory=list)
    cube_lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    comment_lines: list[int] = field(default_factory=list)
    has_type: bool = False


def read_pla(file: SourceFile) -> Spec:
    """Return the spec in a PLA file. As in Espresso, a row in both the on-set and the don't-care set is a don't care.

    >>> read_pla(SourceFile("nor.pla", b".i 2\\n.o 1\\n.ilb a b\\n.ob nor\\n00 1\\n")).outputs
    ('nor',)
    """
    pla = _parse_pla(file)
    input_count = pla.sizes[".i"]
    inputs = assign_port_names(pla.labels.get(".ilb") or [None] * input_count, "inputs", pla.notes)
    outputs = assign_port_names(pla.labels.get(".ob") or [None] * pla.sizes[".o"], "outputs", pla.notes)
    symbols = np.frombuffer("".join(pla.cubes).encode(), np.uint8).reshape(-1, input_count + len(outputs))
    cubes = symbols[:, :input_count]
    if (is_invalid := (cubes == ord("~")).any(axis=1)).any():
        raise file.make_error("each input of a cube must be 0, 1 or -, got ~", pla.cube_lines[is_invalid.argmax()])
    sets = {letter: symbols[:, input_count:] == _SET_SYMBOLS[letter] for letter in pla.type}
    if "f" in sets and "r" in sets and (conflict := find_conflicting_cubes(cubes, sets["f"], sets["r"])):
        on_cube, off_cube, output = conflict
        message = (
            f"this cube turns {outputs[output]!r} off for inputs where the one on line {pla.cube_lines[on_cube]} "
            f"turns it on"
        )
        raise file.make_error(message, pla.cube_lines[off_cube])
    logic, dont_care = _build_logic_graph(cubes, sets), _build_dont_care_graph(cubes, sets)
    return Spec(inputs, outputs, logic, dont_care, named=".ilb" in pla.labels, notes=tuple(pla.notes))


def _parse_pla(file: SourceFile) -> _ParsedPla:
    """Return the declarations and cubes of `file`, with notes on what was skipped."""
    pla = _ParsedPla()
    rows = (
        (line_number, tokens)
        for line_number, line in enumerate(file.lines, 1)
        if (tokens := line.partition("#")[0].split())
    )
    for line_number, tokens in rows:
        if tokens[0].lower() in (".e", ".end"):
            pla.comment_lines += _skip_trailing_comments(
                file, chain([(line_number, tokens[1:])] if tokens[1:] else [], rows)
            )
            break
        if tokens[0][0] == ".":
            _parse_keyword(file, pla, tokens, line_number, rows)
        elif pla.sizes or not _INVALID_SYMBOL.search("".join(tokens)):
            pla.cubes.append(_parse_cube(file, pla, tokens, line_number, rows))
            pla.cube_lines.append(line_number)
        elif keyword := _MISTYPED_KEYWORD.match(" ".join(tokens)):
            raise file.make_error(f"a keyword begins with a dot: write .{keyword[1].lower()}", line_number)
        else:  # Like Espresso, treat other text above the header as a comment.
            pla.comment_lines.append(line_number)
    else:
        if len(pla.cubes) < (declared_count := pla.sizes.get(".p", 0)):
            raise file.make_error(
                f"the file is cut short: .p declares {declared_count:,} cubes, but the file has {len(pla.cubes):,}"
            )
        if not declared_count:
            pla.notes.append(
                warn_truncated("the file has neither .p nor .e; if it was cut short, it has lost cubes", file)
            )
    _validate_counts(file, pla)
    if pla.comment_lines:
        pla.notes.append(f"the text on {format_list('line', [*map(str, pla.comment_lines)])} is treated as a comment")
    if (phase := _APPLIED_PHASE.search(file.text)) and "0" in phase[1]:
        pla.notes.append(
            f"#.phase {phase[1]} says that Espresso complemented each output marked 0; the cubes are read unchanged"
        )
    return pla


def _skip_trailing_comments(file: SourceFile, rows: _Rows) -> Iterator[int]:
    """Yield the line numbers of `rows`, which follow `.e`. Raise `InputError` if one is a keyword or a cube."""
    for line_number, tokens in rows:
        if tokens[0][0] == "." or not _INVALID_SYMBOL.search("".join(tokens)):
            raise file.make_error("the PLA has already ended; a file holds one", line_number)
        yield line_number


def _is_cube(pla: _ParsedPla, tokens: list[str]) -> bool:
    """Return whether `tokens` could be a complete cube. Names such as `x1` also consist of valid cube symbols."""
    input_count, output_count = pla.sizes.get(".i", 0), pla.sizes.get(".o", 0)
    offsets = [*accumulate(map(len, " ".join(tokens).translate(_SYNONYMS).split()), initial=0)]
    is_aligned = len(offsets) == 2 or input_count in offsets
    return offsets[-1] == input_count + output_count and is_aligned and not _INVALID_SYMBOL.search("".join(tokens))


def _parse_cube(file: SourceFile, pla: _ParsedPla, tokens: list[str], line_number: int, rows: _Rows) -> str:
    """Return the symbols of the cube that starts with `tokens`, consuming further lines from `rows` as needed.

    A cube may span lines and contain whitespace anywhere. Espresso would also join two short cubes, or shift a symbol
    between the inputs and the outputs. Whitespace reveals both errors: if there is any, some must precede the outputs,
    and the lines must not each look like a cube.
    """
    if ".i" not in pla.sizes or ".o" not in pla.sizes:
        raise file.make_error("a cube comes before .i and .o, the numbers of inputs and outputs", line_number)
    input_count, output_count = pla.sizes[".i"], pla.sizes[".o"]
    lines = [_normalize_symbols(file, tokens, line_number)]
    missing_count = input_count + output_count - sum(map(len, lines[0]))
    while missing_count > 0 and (row := next(rows, None)) and row[1][0][0] != ".":
        lines.append(_normalize_symbols(file, row[1], row[0]))
        missing_count -= sum(map(len, lines[-1]))
    runs = [run for line in lines for run in line]
    is_misaligned = len(runs) > len(lines) and input_count not in accumulate(map(len, runs), initial=0)
    if missing_count or is_misaligned or (len(lines) > 1 and all(len(line) == 2 for line in lines)):
        sizes = f"{input_count} for the inputs and {output_count} for the outputs"
        raise file.make_error(f"this cube has the wrong number of symbols: it needs {sizes}", line_number)
    return "".join(runs)


def _normalize_symbols(file: SourceFile, tokens: list[str], line_number: int) -> list[str]:
    """Return the runs of cube symbols in `tokens`, with synonyms replaced by 0, 1 and -."""
    text = " ".join(tokens)
    if _INVALID_SYMBOL.search(text):
        invalid = next(_INVALID_SYMBOL.finditer(file.lines[line_number - 1]))
        raise file.make_error(
            f"{invalid[0]!r} is not allowed in a cube, which consists of 0, 1 and -", line_number, invalid.start() + 1
        )
    return text.translate(_SYNONYMS).split()


def _parse_keyword(file: SourceFile, pla: _ParsedPla, tokens: list[str], line_number: int, rows: _Rows) -> None:
    """Apply the keyword line `tokens` to `pla`. A list of names may consume further lines from `rows`."""
    keyword, values = tokens[0].lower(), tokens[1:]
    if keyword in pla.sizes or keyword in pla.labels:
        raise file.make_error(f"{keyword} appears twice", line_number)
    if keyword in (".i", ".o", ".p"):
        if len(values) != 1 or not re.fullmatch("[0-9]{1,30}", values[0]):
            raise file.make_error(
                f"{keyword} takes one non-negative integer, got {' '.join(values)!r:.100}", line_number
            )
        description = {".i": "inputs", ".o": "outputs", ".p": "cubes"}[keyword]
        limits.check_limit(
            int(values[0]),
            limits.NODES if keyword == ".p" else limits.PORTS,
            description,
            file.get_location(line_number),
        )
        pla.sizes[keyword] = int(values[0])
    elif keyword in (".ilb", ".ob"):
        pla.labels[keyword] = values
        expected_count = pla.sizes.get(".i" if keyword == ".ilb" else ".o", 0)
        while len(values) < expected_count and (row := next(rows, None)):  # The names may span several lines.
            if row[1][0][0] == "." or not "".join(row[1]).strip("01-~|") or _is_cube(pla, row[1]):
                raise file.make_error(
                    f"{keyword} gives {len(values)} names, but {expected_count} are needed", line_number
                )
            values += row[1]
    elif keyword == ".type":
        if pla.has_type and pla.type != " ".join(values).lower():
            raise file.make_error(f".type is already set to {pla.type}", line_number)
        pla.type, pla.has_type = " ".join(values).lower(), True
        if pla.type not in _TYPES:
            raise file.make_error(f"the type is one of {', '.join(_TYPES)}; {pla.type!r} is not supported", line_number)
    elif keyword in _MINIMIZER_KEYWORDS:
        pla.notes.append(f"{keyword} tells Espresso how to minimise and does not change the function, so it is ignored")
    elif keyword in _MULTIPLE_VALUED_KEYWORDS:
        raise file.make_error(f"{keyword} is not supported: only PLAs over 0 and 1 are read", line_number)
    elif keyword not in (".model", ".name"):
        raise file.make_error(f"{tokens[0]} is not a keyword of the PLA format", line_number)


def _validate_counts(file: SourceFile, pla: _ParsedPla) -> None:
    """Raise if `.i` or `.o` is missing or disagrees with the names. Add a note if `.p` disagrees with the cubes."""
    if ".i" not in pla.sizes or not pla.sizes.get(".o"):
        raise file.make_error("a PLA begins with .i and .o, the numbers of its inputs and outputs, and has an output")
    for keyword, size in (".ilb", ".i"), (".ob", ".o"):
        if keyword in pla.labels and len(pla.labels[keyword]) != pla.sizes[size]:
            raise file.make_error(
                f"{keyword} gives {len(pla.labels[keyword])} names, but {size} says {pla.sizes[size]}"
            )
    if pla.sizes.get(".p", len(pla.cubes)) != len(pla.cubes):
        pla.notes.append(f".p says {pla.sizes['.p']:,} cubes, but the file has {len(pla.cubes):,}")


def _build_covers(builder: GraphBuilder, cubes: np.ndarray, membership: np.ndarray) -> list[int]:
    """Return one literal per output: the OR of the `cubes` that `membership` (cubes, outputs) selects.

    The first nodes of `builder` must be the inputs.
    """
    is_used = membership.any(axis=1)
    cubes, membership = cubes[is_used], membership[is_used]
    rows, columns = np.nonzero(cubes != ord("-"))
    literals = (2 * columns + 2 + (cubes[rows, columns] == ord("0"))).tolist()
    starts = np.searchsorted(rows, np.arange(len(cubes) + 1)).tolist()
    products = np.array([build_and(builder, literals[a:b]) for a, b in zip(starts, starts[1:], strict=False)], np.int64)
    return [
        build_or(builder, list(dict.fromkeys(products[output_membership].tolist())))
        for output_membership in membership.T
    ]


def _create_builder(input_count: int) -> GraphBuilder:
    builder = GraphBuilder()
    for _ in range(input_count):
        builder.create_input()
    return builder


def _build_logic_graph(cubes: np.ndarray, sets: dict[str, np.ndarray]) -> Graph:
    """Return the graph of the on-set, or else of the complemented off-set. `sets` maps f, r and d to cube masks."""
    builder = _create_builder(cubes.shape[1])
    if "f" in sets:
        return builder.build_graph(_build_covers(builder, cubes, sets["f"]))
    return builder.build_graph([off_literal ^ 1 for off_literal in _build_covers(builder, cubes, sets["r"])])


def _build_dont_care_graph(cubes: np.ndarray, sets: dict[str, np.ndarray]) -> Graph | None:
    """Return the graph of the don't cares, or None if the type and cubes specify none.

    They are the d-set and, if `sets` has both an on-set and an off-set, the rows in neither.
    """
    builder = _create_builder(cubes.shape[1])
    if "f" in sets and "r" in sets:
        dont_care_literals = [care_literal ^ 1 for care_literal in _build_covers(builder, cubes, sets["f"] | sets["r"])]
        if "d" in sets:
            dont_care_literals = [
                build_or(builder, list(pair))
                for pair in zip(dont_care_literals, _build_covers(builder, cubes, sets["d"]), strict=True)
            ]
        return builder.build_graph(dont_care_literals)
    return builder.build_graph(_build_covers(builder, cubes, sets["d"])) if "d" in sets and sets["d"].any() else None
