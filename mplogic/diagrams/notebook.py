"""Jupyter displays of nets, truth tables, verdicts, runs and text reports."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any

from mplogic.diagrams.drawing import Options, build_scene
from mplogic.diagrams.render.svg import to_svg
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.diagrams.timing_diagram import build_timing_diagram
from mplogic.net.net import Net
from mplogic.simulation.runs import Run
from mplogic.spec.table import TruthTable, format_output_cells
from mplogic.spec.table_layout import Grid
from mplogic.verification.verdict import Verdict

_MAX_ROWS, _MAX_OUTPUT_COLUMNS = 64, 40
_MAX_REPORT_LINES = 512
_STATUS_ICONS = {"proved": ("✓", "#1a8a4a"), "different": ("✗", "#d9531e"), "undecided": ("?", "#8a8f98")}


def build_mime_bundle(value: Net | TruthTable | Verdict | Run) -> dict[str, Any]:
    """Return the representations of `value` by MIME type. Jupyter adds the plain text itself.

    >>> list(build_mime_bundle(Net(["a"], {"y": "a"}, [])))
    ['image/svg+xml']
    """
    if isinstance(value, Net):
        return {"image/svg+xml": to_svg(build_scene(value, Options()))}
    if isinstance(value, Run):
        return {"image/svg+xml": to_svg(build_timing_diagram(value))}
    return _wrap_html(_render_truth_table(value) if isinstance(value, TruthTable) else _render_verdict(value))


def build_report_bundle(grids: Iterable[Grid], legend: str) -> dict[str, Any]:
    """Return the HTML representation of a report that consists of `grids`, with `legend` below them."""
    html = ""
    for grid in grids:
        rows = list(islice(grid.rows, _MAX_REPORT_LINES + 1))
        html += _render_table(grid._replace(rows=rows[:_MAX_REPORT_LINES]))
        if len(rows) > _MAX_REPORT_LINES:
            html += f"<p>The first {_MAX_REPORT_LINES} lines. <code>print</code> shows all.</p>"
    return _wrap_html(html + f"<p>{escape(legend)}</p>" * bool(legend))


def _wrap_html(html: str) -> dict[str, Any]:
    # The classes stop MathJax from interpreting text between two dollar signs.
    return {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'}


def _render_truth_table(table: TruthTable) -> str:
    input_count, row_count = len(table.inputs), 1 << len(table.inputs)
    displayed_count = min(row_count, _MAX_ROWS)
    outputs = format_output_cells(table, displayed_count)[:_MAX_OUTPUT_COLUMNS]
    rows = [[*f"{row + row_count:b}"[1:], *(values[row] for values in outputs)] for row in range(displayed_count)]
    header = [*table.inputs, *table.outputs[:_MAX_OUTPUT_COLUMNS]]
    html = _render_table(Grid(header, rows, f"{'c' * input_count}|{'c' * len(outputs)}"))
    if displayed_count < row_count:
        html += f"<p>The first {displayed_count} of {row_count:,} rows.</p>"
    if len(outputs) < len(table.outputs):
        html += f"<p>The first {len(outputs)} of {len(table.outputs):,} outputs.</p>"
    return html


def _render_verdict(verdict: Verdict) -> str:
    icon, colour = _STATUS_ICONS[verdict.status]
    html = f'<p><b style="color:{colour}">{icon} {verdict.status}</b> {escape(verdict.method)}</p>'
    if lines := [escape(escape_unprintable(line.strip())) for line in verdict.format_difference()]:
        html += "<pre>" + "\n".join(lines) + "</pre>"
    return html + "".join(f"<p>{escape(escape_unprintable(note))}</p>" for note in verdict.notes)


def _render_table(grid: Grid) -> str:
    """Return `grid` as an HTML table, with the alignments and vertical borders of its `column_spec`."""
    styles = [
        f"text-align:{'left' if alignment == 'l' else 'center'}" + ";border-left:1px solid" * bool(border)
        for border, alignment in re.findall(r"(\|?)([cl])", grid.column_spec)
    ]

    def render_row(tag: str, cells: Sequence[str]) -> str:
        parts = (
            f'<{tag} style="{style}">{escape(escape_unprintable(cell))}</{tag}>'
            for style, cell in zip(styles, cells, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(render_row("td", row) for row in grid.rows)
    return f"<table><thead>{render_row('th', grid.header)}</thead><tbody>{body}</tbody></table>"
