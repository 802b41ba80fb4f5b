"""Text reports about a source."""

from typing import TYPE_CHECKING, Any, Unpack

from mplogic.api.compilation import to_net
from mplogic.api.reading import read, truth_table
from mplogic.base.keywords import COMPILE_OPTIONS, READING_OPTIONS, accept_keywords
from mplogic.base.option_validation import check_choice

if TYPE_CHECKING:
    from mplogic.sources import ReadKeywords
    from mplogic.synthesis.options import Model


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS)
def explain(source: Any, format: str = "text", **options: Any) -> str:
    """Return the truth table with each row traced through each unit: its sum, inhibitors, threshold and outcome.

    Args:
        source: Any source. It is compiled unless it is a net.
        format: "text", "csv", "markdown", "latex" or "json".
        **options: The keywords of `read` and `compile`.

    >>> print(explain("~a", "csv"))
    a,unit,E,I,T,outcome,y
    0,y,0,0,0,fires,1
    1,y,0,1,0,vetoed,0
    """
    from mplogic.reports.explain import LEGEND, build_worked_grid, format_worked_table
    from mplogic.reports.report_text import ReportText
    from mplogic.spec.table_layout import FORMATS

    check_choice(format, "format", FORMATS)
    net = to_net(source, **options)
    build_grids = (lambda: [build_worked_grid(net)]) if format == "text" else None
    return ReportText(format_worked_table(net, format), build_grids, LEGEND)


@accept_keywords(READING_OPTIONS)
def karnaugh(source: Any, format: str = "text", **reading: Unpack[ReadKeywords]) -> str:
    """Return a Karnaugh map for each output, as text.

    Args:
        source: Any source with at most four inputs.
        format: "text", "csv", "markdown", "latex" or "json".
        **reading: The keywords of `read`.
    """
    from mplogic.reports.karnaugh import build_karnaugh_grids, format_karnaugh_maps
    from mplogic.reports.report_text import ReportText
    from mplogic.spec.table_layout import FORMATS

    check_choice(format, "format", FORMATS)
    table = truth_table(source, **reading)
    build_grids = (lambda: build_karnaugh_grids(table)) if format == "text" else None
    return ReportText(format_karnaugh_maps(table, format), build_grids)


@accept_keywords(READING_OPTIONS)
def why_not_one_unit(source: Any, *, model: Model = "mp", **reading: Unpack[ReadKeywords]) -> str:
    """For each output that no single unit computes, return the truth-table rows that prove it, as text.

    Args:
        source: Any source that `read` accepts.
        model: The unit model, "mp" or "threshold".
        **reading: The keywords of `read`.

    >>> print(why_not_one_unit("a ^ b").splitlines()[0])
    y is not one unit, whatever the weights. These rows prove it:
    """
    from mplogic.reports.nonseparability import explain_nonseparability
    from mplogic.reports.report_text import ReportText
    from mplogic.synthesis.options import Options

    return ReportText(explain_nonseparability(read(source, **reading), Options(model=model).model))
