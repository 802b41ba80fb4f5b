"""Write truth tables as CSV, Markdown, LaTeX, JSON or aligned text."""

from collections.abc import Iterator

from mplogic.net.net import Net
from mplogic.simulation.evaluate import table_blocks
from mplogic.spec.spec import Source
from mplogic.spec.table import TruthTable
from mplogic.spec.table_layout import format_table_lines


def format_truth_table(source: Source | TruthTable, format: str = "text") -> Iterator[str]:
    """Return the truth table of `source` as lazily computed lines without final newlines.

    One string may hold many rows. A net's bipolar signals are shown as -1 and 1.

    >>> print(*format_truth_table(TruthTable.from_values("01", "a"), "csv"), sep="\\n")
    a,y
    0,0
    1,1
    """
    blocks = [(0, source.packed, source.dont_care)] if isinstance(source, TruthTable) else table_blocks(source)
    signals = [*source.inputs, *source.outputs.values()] if isinstance(source, Net) else []
    bipolar_columns = {
        column for column, name in enumerate(signals) if isinstance(source, Net) and name in source.bipolar
    }
    return format_table_lines(source.inputs, tuple(source.outputs), blocks, format, bipolar_columns)
