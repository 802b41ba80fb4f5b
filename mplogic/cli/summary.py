"""Format nets and verdicts as text, and as data for `--json`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mplogic.base.messages import format_count

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.verification.verdict import Verdict

MAX_PRINTED_ITEMS = 40
"""Maximum number of definitions or units to print in full. Longer lists belong in a file."""
_MAX_LINE_LENGTH = 1_000


def format_reading(reading: Sequence[str]) -> list[str]:
    """Return the "read as:" lines for `Spec.reading`, truncated if they are long or many."""
    lines = [
        line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]} ..."
        for line in _truncate_items(reading, "definition")
    ]
    return [("read as: " if index == 0 else " " * 9) + line for index, line in enumerate(lines)]


def can_list_units(net: Net) -> bool:
    """Return whether `net` is small enough to print in full."""
    return (
        len(net.units) <= MAX_PRINTED_ITEMS
        and net.synapse_count + len(net.inputs) + len(net.outputs) <= _MAX_LINE_LENGTH
    )


def format_units(net: Net, formulas: bool = False) -> Iterator[str]:
    """Return the indented lines of `net` in the `.net` format. With `formulas`, units are written as formulas."""
    from mplogic.formats.native.listing.writer import format_listing_lines

    return (f"  {line}" for line in format_listing_lines(net, formulas))


def format_size(net: Net) -> str:
    """Return the summary line of `net`: its size, its timing and any minimality claim."""
    line = net.costs.size
    line += f", latency {format_count(net.latency, 'step')}" if net.latency else ""
    line += f", {net.period} steps for each input" if net.period > 1 else ""
    return line + (net.report.size_suffix if net.report else "")


def size_to_dict(net: Net) -> dict[str, Any]:
    """Return the costs and timing of `net` under their `--json` keys."""
    area = {"area": net.report.area} if net.report and net.report.area is not None else {}
    return net.costs.to_dict() | area | {"latency": net.latency, "period": net.period}


def verdict_to_dict(verdict: Verdict) -> dict[str, Any]:
    """Return the fields of `verdict` that are not None under their `--json` keys."""
    data = {
        "status": verdict.status,
        "method": verdict.method,
        "counterexample": verdict.counterexample,
        "left": verdict.left,
        "right": verdict.right,
        "notes": verdict.notes,
    }
    return {key: value for key, value in data.items() if value is not None}


def _truncate_items(items: Sequence[str], noun: str) -> Sequence[str]:
    """Return `items`, or if there are too many, the first few and a line that counts the remaining `noun`s."""
    retained_count = MAX_PRINTED_ITEMS // 4
    return (
        items
        if len(items) <= MAX_PRINTED_ITEMS
        else [*items[:retained_count], f"... ({format_count(len(items) - retained_count, f'more {noun}')})"]
    )
