"""Truth tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mplogic.base.errors import InputError
from mplogic.graph.bits import Words, count_words, create_input_words, get_row_mask, pack_bits, unpack_bits
from mplogic.net.validation import check_names
from mplogic.spec.names import generate_output_names, parse_names
from mplogic.spec.spec import Spec
from mplogic.spec.table_rows import DONT_CARE, INVALID_CELL, CellCodes, Rows, to_columns

Names = str | Iterable[str] | None
_PRINTED_WORDS = 4


@dataclass(frozen=True, eq=False)
class TruthTable:
    """The value of every output for every input. Rows count up from all zeros, with the first input most significant.

    >>> print(TruthTable.from_function(lambda a, b: a & ~b))
    a b | y
    ----+--
    0 0 | 0
    0 1 | 0
    1 0 | 1
    1 1 | 0
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    packed: Words = field(repr=False)
    """The values, of shape (outputs, words): row `r` is bit `r % 64` of word `r // 64`.

    Don't cares and bits past the last row are 0.
    """
    dont_care: Words | None = field(default=None, repr=False)
    """The don't-care rows of each output, in the layout of `packed`. None if there are none."""

    def __post_init__(self) -> None:
        check_names(self.inputs, "inputs")
        check_names(self.outputs, "outputs")
        shape = len(self.outputs), count_words(1 << len(self.inputs))
        for words in self.packed, self.packed if self.dont_care is None else self.dont_care:
            if not (isinstance(words, np.ndarray) and words.dtype == np.uint64 and words.shape == shape):
                raise InputError(
                    f"packed and dont_care must be uint64 arrays of shape {shape}; for unpacked values, use "
                    f"from_values or from_rows"
                )

    @staticmethod
    def from_function(function: Callable[..., Any], inputs: Names = None, outputs: Names = None) -> TruthTable:
        """Build a table by calling `function` on every row.

        Args:
            function: Takes one argument per input, 0 or 1, on which `~` is NOT. It returns a value, a tuple or a dict;
                None is a don't care.
            inputs: The input names. The default is the function's parameters.
            outputs: The output names, or the keys to select if the function returns a dict.

        >>> TruthTable.from_function(lambda a, b: {"sum": a ^ b, "carry": a + b == 2}).outputs
        ('sum', 'carry')
        """
        from mplogic.spec.table_from_function import tabulate_function

        input_names, keys, codes = tabulate_function(function, parse_names(inputs, "inputs"))
        selected_outputs = parse_names(outputs, "outputs")
        if keys and selected_outputs:
            if unknown := [name for name in selected_outputs if name not in keys]:
                raise InputError(f"the function returns no output named {unknown[0]}")
            codes = codes[[keys.index(name) for name in selected_outputs]]
        return TruthTable.from_codes(input_names, selected_outputs or keys, codes)

    @staticmethod
    def from_values(values: Any, inputs: Names = None) -> TruthTable:
        """Build a table from its output columns.

        Args:
            values: One output's column in counting order, or a dict of columns keyed by output name.
            inputs: The input names. The default is x1, x2, ...

        >>> TruthTable.from_values("011-", "a, b")["y"].tolist()
        [0, 1, 1, -1]
        """
        is_named = isinstance(values, Mapping)
        columns = values.values() if is_named else [values]
        codes = _encode_cells([list("".join(c.split())) if isinstance(c, str) else c for c in columns], "columns")
        input_count = (codes.shape[1] - 1).bit_length()
        input_names = parse_names(inputs, "inputs") or tuple(f"x{number + 1}" for number in range(input_count))
        if codes.shape[1] != 1 << len(input_names):
            raise InputError(
                f"a column for {len(input_names)} inputs must have {1 << len(input_names):,} values, got "
                f"{codes.shape[1]:,}"
            )
        return TruthTable.from_codes(input_names, parse_names(values, "outputs") if is_named else None, codes)

    @staticmethod
    def from_rows(
        rows: Any, inputs: Names = None, outputs: Names = None, missing: str | int | None = None
    ) -> TruthTable:
        """Build a table from rows in any order.

        Args:
            rows: Lists, an array, dicts or a data frame, with the inputs before the outputs. "x", "-" or None means
                both values of an input, or a don't-care output.
            inputs: The input names. None infers the input columns.
            outputs: The output names. None infers the output columns.
            missing: The output of absent rows: 0, 1 or "dont-care". With None, an absent row is an error.

        >>> TruthTable.from_rows([[1, "x", 1], [0, 1, 1]], "a, b", missing=0)["y"].tolist()
        [0, 1, 1, 1]
        """
        column_names, cells = _split_header(rows)
        port_names = parse_names(inputs, "inputs"), parse_names(outputs, "outputs")
        codes = _encode_cells(cells, "rows")
        if (
            not column_names
            and port_names[0]
            and port_names[1]
            and len(port_names[0] + port_names[1]) != codes.shape[1]
        ):
            raise InputError(
                f"the rows have {codes.shape[1]} values, but there are {len(port_names[0] + port_names[1])} names"
            )
        if unknown := [
            name for group in port_names for name in group or () if column_names and name not in column_names
        ]:
            raise InputError(f"there is no column named {unknown[0]}")
        columns = to_columns(Rows(codes, column_names, np.arange(len(codes))), *port_names, missing)
        return TruthTable.from_codes(columns.inputs, columns.outputs, columns.values)

    @staticmethod
    def from_codes(inputs: Sequence[str], outputs: Sequence[str] | None, codes: np.ndarray) -> TruthTable:
        """Build a table from `codes` of shape (outputs, rows), with 2 for don't care. None generates `outputs`."""
        if outputs and len(outputs) != len(codes):
            raise InputError(f"outputs must have {len(codes)} names, got {len(outputs)}")
        dont_care = codes == DONT_CARE
        names = tuple(outputs or generate_output_names(len(codes), inputs))
        return TruthTable(
            tuple(inputs), names, pack_bits(codes == 1), pack_bits(dont_care) if dont_care.any() else None
        )

    def __len__(self) -> int:
        return 1 << len(self.inputs)

    def __getitem__(self, output: str) -> NDArray[np.int8]:
        """Return the column of `output`, with -1 for a don't care."""
        if output not in self.outputs:
            raise KeyError(output)
        index = self.outputs.index(output)
        return self._unpack_columns(slice(index, index + 1))[0]

    def __iter__(self) -> Any:
        return iter(self.rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.rows, dtype)

    @property
    def rows(self) -> NDArray[np.int8]:
        """The table as an array of shape (rows, inputs + outputs), with -1 for a don't care."""
        counting = unpack_bits(create_input_words(len(self.inputs)), len(self)).view(np.int8)
        return np.vstack([counting, self._unpack_columns(slice(None))]).T

    def _unpack_columns(self, outputs: slice) -> NDArray[np.int8]:
        """Return the columns in the slice `outputs` as (outputs, rows), with -1 for a don't care."""
        values = unpack_bits(self.packed[outputs], len(self)).view(np.int8)
        return (
            values if self.dont_care is None else values - unpack_bits(self.dont_care[outputs], len(self)).view(np.int8)
        )

    @property
    def _dont_care_words(self) -> Words:
        return np.zeros_like(self.packed) if self.dont_care is None else self.dont_care

    def __eq__(self, other: object) -> bool:
        """Compare the names and their order, the values and the don't cares."""
        if not isinstance(other, TruthTable):
            return NotImplemented
        same_names = (self.inputs, self.outputs) == (other.inputs, other.outputs)
        return (
            same_names
            and np.array_equal(self.packed, other.packed)
            and np.array_equal(self._dont_care_words, other._dont_care_words)
        )

    def __hash__(self) -> int:
        return hash((self.inputs, self.outputs, self.packed[:, :64].tobytes()))

    def __str__(self) -> str:
        """Return the first 256 rows. `to_text` returns all rows."""
        text = self._format_rows("text", _PRINTED_WORDS)
        return text + f"\n... {len(self) - 64 * _PRINTED_WORDS:,} more rows" * (len(self) > 64 * _PRINTED_WORDS)

    def to_text(self, format: str = "text") -> str:
        """Return the entire table in `format`: "text", "csv", "markdown", "latex" or "json"."""
        return self._format_rows(format, None) + "\n"

    def _format_rows(self, format: str, max_words: int | None) -> str:
        """Return the first `64 * max_words` rows in `format`, or all rows if `max_words` is None."""
        from mplogic.spec.table_layout import format_table_lines

        block = 0, self.packed[:, :max_words], None if self.dont_care is None else self.dont_care[:, :max_words]
        return "\n".join(format_table_lines(self.inputs, self.outputs, [block], format))

    def to_spec(self) -> Spec:
        """Return the table as a spec with a compact logic graph and its don't cares."""
        from mplogic.spec.shannon import build_table_graph

        input_count, dont_care_words = len(self.inputs), self._dont_care_words
        logic = build_table_graph(
            input_count, self.packed, ~(self.packed | dont_care_words) & get_row_mask(input_count)
        )
        dont_care = (
            build_table_graph(input_count, dont_care_words, ~dont_care_words & get_row_mask(input_count))
            if dont_care_words.any()
            else None
        )
        return Spec(self.inputs, self.outputs, logic, dont_care)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.notebook import build_mime_bundle

        return build_mime_bundle(self)


def _split_header(rows: Any) -> tuple[tuple[str, ...] | None, Any]:
    """Return the column names of `rows`, or None if it has none, and the cells without them."""
    if hasattr(rows, "columns") and hasattr(rows, "to_numpy"):
        is_named = all(isinstance(name, str) for name in rows.columns)
        return parse_names(list(rows.columns), "columns") if is_named else None, rows.to_numpy()
    if isinstance(rows, np.ndarray):
        return None, rows
    if not isinstance(rows, Iterable) or isinstance(rows, str | Mapping):
        raise InputError(
            f"rows must be a list of lists or dicts, a two-dimensional array or a data frame, got {type(rows).__name__}"
        )
    rows = list(rows)
    if not rows or not isinstance(rows[0], Mapping):
        return None, [list("".join(row.split())) if isinstance(row, str) else row for row in rows]
    if not all(isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows):
        raise InputError("the rows do not all have the same keys")
    return parse_names(rows[0], "columns"), [[row[key] for key in rows[0]] for row in rows]


def _encode_cells(cells: Any, axis_name: str) -> np.ndarray:
    """Return the two-dimensional `cells` as cell codes. `axis_name` is "rows" or "columns", for error messages."""
    try:
        array = np.asarray(cells)
        if array.dtype.kind in "US":  # numpy has converted the numbers to strings too
            array = np.asarray(cells, object)
    except ValueError:
        raise InputError(f"the {axis_name} are not all of one length") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"the {axis_name} must be one or more lists of values, all of one length")
    if array.dtype.kind in "biuf":
        codes = np.where(array == 0, 0, np.where(array == 1, np.uint8(1), np.uint8(INVALID_CELL)))
    else:
        codes = np.frombuffer(bytes(map(CellCodes().__getitem__, array.flat)), np.uint8).reshape(array.shape)
    for line, position in np.argwhere(codes == INVALID_CELL)[:1].tolist():
        problem = f"{axis_name[:-1]} {line} holds {array.item(line, position)!r}"
        raise InputError(f'{problem}; a value must be 0, 1, False, True, or "-" or None for a don\'t care')
    return codes


def format_output_cells(table: TruthTable, row_count: int) -> list[list[str]]:
    """Return the first `row_count` values of each output as `0`, `1` or `-`."""
    values = unpack_bits(table.packed[:, : row_count // 64 + 1], row_count)
    if table.dont_care is not None:
        values[unpack_bits(table.dont_care[:, : row_count // 64 + 1], row_count) > 0] = 2
    return [["01-"[value] for value in output] for output in values.tolist()]
