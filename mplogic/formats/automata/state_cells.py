"""Parse the cells of a state table: next states, bits and symbols."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mplogic.formats.tables.grid import Grid
from mplogic.spec.regex_syntax import EMPTY_SET_SIGNS
from mplogic.spec.state_encoding import encode_one_hot
from mplogic.spec.table_rows import DONT_CARE, INVALID_CELL, encode_cell

BLANKS = frozenset(["", "-", "*", "–", "—"])
INPUT_NAME = re.compile(r"(?i)(?:inputs?|in|x|symbol|letter|event|输入)_?\d*")
OUTPUT_NAME = re.compile(r"(?i)(?:outputs?|out|y|z|输出)_?\d*")
_EMPTY_SETS = BLANKS | {*EMPTY_SET_SIGNS, r"\emptyset", r"\varnothing"}
_TRUTH_LETTERS = [set(pair) for pair in ("tf", "yn", "hl", "wf", "vf", "jn")]
_BRACKETED = re.compile(r"[{\[(](.*)[}\])]", re.DOTALL)


class Column(NamedTuple):
    title: str
    """The column's heading, prefixed with that of its group."""
    cells: Sequence[str]
    is_literal: bool = False
    """Whether the cells are literal symbols, so that even a `-` among them is not a don't care."""


class Target(NamedTuple):
    """A cell of a next-state column."""

    states: tuple[str, ...]
    output: str = ""


class TargetParser:
    """Parses `B`, `B/0`, `B,0`, `{A,B}` and `∅`. It does not check that the states have rows."""

    def __init__(self, states: Collection[str], is_acceptor: bool) -> None:
        self.states, self.is_acceptor = set(states) - BLANKS, is_acceptor
        self._subset_names = {frozenset(_split_set(state)): state for state in states if _BRACKETED.fullmatch(state)}
        self._subset_names |= {frozenset[str](): state for state in self.states & _EMPTY_SETS}

    def parse_cell(self, cell: str) -> Target:
        """Return the next states and the output in `cell`."""
        if cell in self.states:
            return Target((cell,))
        text, slash, output = (part.strip() for part in cell.partition("/"))
        if not slash and not self.is_acceptor and not _BRACKETED.fullmatch(cell) and "," in cell:
            text, _, output = (part.strip() for part in cell.partition(","))
            if (state := output.partition(",")[0].strip()) in self.states and state.strip("01"):
                text, output = cell, ""
        if text in self.states:
            return Target((text,), output)
        members = _split_set(text)
        if (name := self._subset_names.get(frozenset(members))) is not None and text not in BLANKS:
            return Target((name,), output)
        states = [member for member in members if member in self.states or member not in _EMPTY_SETS]
        return Target(tuple(dict.fromkeys(states)), output)

    def has_only_states(self, column: Column) -> bool:
        """Return whether every next state in `column` is a known state."""
        return all(self.states.issuperset(self.parse_cell(cell).states) for cell in set(column.cells))


def _split_set(text: str) -> list[str]:
    """Return the members of a set of states such as `{A,B}` or `A B`."""
    text = match[1] if (match := _BRACKETED.fullmatch(text)) else text
    return [member.strip() for member in re.split("[,;|]" if re.search("[,;|]", text) else r"\s", text) if member]


def join_bits(cell: str) -> str:
    """Return `0,1`, `0/1` or `0 1` as the bit string `01`, and any other `cell` unchanged."""
    bits = re.split(r"\s*[,/]\s*|\s+", cell)
    return "".join(bits) if all(re.fullmatch("[01xX-]", bit) for bit in bits) else cell


def has_symbols(cells: Sequence[str]) -> bool:
    """Return whether `cells` are symbols such as a, b or coin, and not bits.

    >>> [has_symbols(cells) for cells in ("YN", "01d", "ND", "HT", ["off", "low", "high"])]
    [False, False, True, True, True]
    """
    values = set(cells) - BLANKS
    if all(re.fullmatch("[01xX-]+", join_bits(value)) for value in values):
        return False
    if INVALID_CELL in map(encode_cell, values):
        return True
    words = {value.casefold() for value in values if value.isalpha()}
    if len(set(map(encode_cell, words))) < len(words):
        return True
    letters = {word for word in words if len(word) == 1 and word.isascii()}
    truth_letters = {letter for letter in letters if encode_cell(letter) != DONT_CARE}
    if letters != truth_letters and not {0, 1} <= set(map(encode_cell, values)):
        return not any(value.isdigit() for value in values)
    return not any(truth_letters <= pair for pair in _TRUTH_LETTERS)


def expand_column(grid: Grid, column: Column, lines: Sequence[int], is_input: bool) -> list[Column]:
    """Return one column of `0`, `1` and `-` for each signal in `column`: one or more bits, or one-hot symbols.

    `lines` has each cell's line number, for messages.
    """
    title, cells = column.title, column.cells
    if is_input and "" in cells:
        raise grid.make_error(f"the value of {title!r} is missing; write - for any", lines[cells.index("")])
    if "" in cells:
        grid.notes.append(f"{title!r} is a don't care where it is empty, as on line {lines[cells.index('')]}")
    declared = grid.file.options.inputs or ()
    if has_symbols(cells) or is_input and title not in declared and set() < set(cells) - BLANKS <= set(declared):
        return _expand_symbols(grid, column, lines, is_input)
    if INVALID_CELL not in (codes := [encode_cell(cell) if cell else DONT_CARE for cell in cells]):
        return [Column(title, ["01-"[code] for code in codes])]
    cells = list(map(join_bits, cells))
    width = max(map(len, cells))
    for cell, line in zip(cells, lines, strict=True):
        if len(cell) != width and cell not in BLANKS:
            raise grid.make_error(
                f"{title!r} has {width} bits elsewhere, got {cell!r}; did a spreadsheet drop a leading 0?", line
            )
    cubes = [re.sub("[^01]", "-", cell.ljust(width)) for cell in cells]
    return [Column(name, [cell[bit] for cell in cubes]) for bit, name in enumerate(_make_bit_names(title, width))]


def _expand_symbols(grid: Grid, column: Column, lines: Sequence[int], is_input: bool) -> list[Column]:
    """Return a one-hot column for each symbol in `column`. `lines` has each cell's line number."""
    title, cells, is_literal = column
    symbols = [cell for cell in dict.fromkeys(cells) if is_literal or cell not in BLANKS]
    non_numeric = [symbol for symbol in symbols if symbol.strip("01") and not (is_input and symbol.isdigit())]
    declared = (grid.file.options.inputs or ()) if is_input else ()
    if set(symbols) <= set(declared):
        symbols = list(declared)
    elif non_numeric and any(symbol.isdigit() for symbol in symbols):
        message = f"{title!r} holds {non_numeric[0]!r}, but its values are either bits or else all symbols"
        raise grid.make_error(message, lines[cells.index(non_numeric[0])])
    check_spelling(grid, cells, lines)
    grid.notes.append(f"{title!r} holds symbols, and each is a signal of its own: {', '.join(symbols[:20])}")
    codes = {symbol: encode_one_hot(index, len(symbols)) for index, symbol in enumerate(symbols)}
    cubes = [codes.get(cell) or "-" * len(symbols) for cell in cells]
    return [Column(symbol, [cube[index] for cube in cubes], True) for index, symbol in enumerate(symbols)]


def check_spelling(grid: Grid, names: Sequence[str], lines: Sequence[int]) -> None:
    """Raise if two `names` differ only in case or a final full stop, like `Idle` and `idle.`: probably a typo.

    Single letters may differ in case. `lines` has each name's line number.
    """
    spellings: dict[str, str] = {}
    for name, line in zip(names, lines, strict=True):
        if (other := spellings.setdefault(name.casefold().rstrip(".") if name[1:] else name, name)) != name:
            raise grid.make_error(f"{name!r} and {other!r} look like one name; spell it one way", line)


def _make_bit_names(title: str, width: int) -> list[str]:
    """Return `width` signal names. A `title` such as `ab` or `x1x2` is split, and any other is numbered."""
    pieces = re.findall(r"[^\W\d]\d*", title)
    has_bit_names = len(set(pieces)) == len(pieces) == width and not INPUT_NAME.fullmatch(title)
    return (
        pieces
        if has_bit_names and not OUTPUT_NAME.fullmatch(title)
        else [f"{title}{number}" for number in range(1, width + 1)]
    )
