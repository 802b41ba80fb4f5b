"""Compile the source, and describe its net for the page."""

from itertools import islice
from typing import Any

from mplogic import api
from mplogic.base.limits import check_limit
from mplogic.cli import summary
from mplogic.diagrams.drawing import render_net
from mplogic.formats.registry import serialize_net
from mplogic.net.net import Net
from mplogic.reports.explain import build_worked_grid
from mplogic.spec.spec import to_spec
from mplogic.spec.table_layout import Grid
from mplogic.synthesis.options import Options
from playground.engine.inputs import OptionFields, attribute_errors, count_connections, parse_options, read_text
from playground.engine.preview import join_minimal_nets

MAX_TABLE_LINES = 256
MAX_TABULATED_INPUTS, MAX_OPTIMIZED_CONNECTIONS = 6, 80
"""A source that exceeds both needs kernels in machine code, which a browser can only interpret, for minutes."""
_MAX_WORKED_INPUTS = 16


def compile_source(
    source: str, options: OptionFields, recompile: bool = False, allows_preview: bool = False
) -> dict[str, Any]:
    """Return the net of the text `source`, with its proof. A net is kept as written, unless `recompile`.

    With `allows_preview` the net may be one that needs no search, and `isPreview` is then true.
    """
    reading, compile_options = parse_options(options)
    with attribute_errors("source"):
        parsed_source = read_text(source, **reading)
    is_net = isinstance(parsed_source, Net)
    if isinstance(parsed_source, Net) and not recompile:
        return {"isNet": True, "diagram": describe_net(parsed_source)}
    is_optimized = compile_options.get("optimize") != "none" and "construction" not in compile_options
    if is_optimized and len(parsed_source.inputs) + parsed_source.logic.delay_count > MAX_TABULATED_INPUTS:
        description = f"connections to optimize in the browser, with more than {MAX_TABULATED_INPUTS} inputs and delays"
        check_limit(count_connections(parsed_source), MAX_OPTIMIZED_CONNECTIONS, description)
    preview = None
    if allows_preview and is_optimized:
        preview = join_minimal_nets(to_spec(parsed_source), Options(**compile_options))
    net = api.compile(parsed_source, **compile_options) if preview is None else preview
    assert net.report is not None
    return {
        "isNet": is_net,
        "isPreview": preview is not None,
        "reading": summary.format_reading(net.report.reading),
        "notes": net.report.notes,
        "diagram": describe_net(net),
    }


def describe_net(net: Net, **drawing_options: Any) -> dict[str, Any]:
    """Return everything that the page shows of `net`. `drawing_options` apply to its interactive page."""
    has_table = not net.has_delays and net.domain != "real" and len(net.inputs) <= _MAX_WORKED_INPUTS
    return {
        "size": summary.format_size(net),
        "details": net.costs.details if net.units else "",
        "proof": net.report and {"status": net.report.verdict.status, "text": net.report.proof_line},
        "page": render_net(net, ".html", **drawing_options),
        "listing": str(net),
        "workedTable": serialize_grid(build_worked_grid(net), max(len(net.units), 1)) if has_table else None,
        "net": serialize_net(net, ".json"),
    }


def serialize_grid(grid: Grid, group_size: int = 1) -> dict[str, Any]:
    """Return the first lines of `grid` as JSON data, in whole groups of `group_size` lines."""
    line_count = max(MAX_TABLE_LINES // group_size, 1) * group_size
    rows = list(islice(grid.rows, line_count + 1))
    return {
        "header": grid.header,
        "rows": rows[:line_count],
        "columnSpec": grid.column_spec,
        "groupSize": group_size,
        "isTruncated": len(rows) > line_count,
    }
