"""The worked truth table: E, I, T and the outcome of each unit on each input row."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option, get_display_width
from mplogic.diagrams.activity import describe_distribution, find_two_valued_signals, format_distribution
from mplogic.diagrams.render.typography import escape_unprintable, format_display_number
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS, VETO_LEVEL
from mplogic.net.unit import Unit
from mplogic.simulation.probability import Distribution, RandomSignals, ScenarioSimulator
from mplogic.simulation.reference import ReferenceSimulator, UnitTrace
from mplogic.spec.table_layout import Grid, format_grid, pad_to_width

_MAX_SUM_TERMS = 8
"""A sum with more terms is printed as its total only."""
LEGEND = "E: the weighted sum of the active inputs.  I: the number of active inhibitors.  T: the threshold."
_RANDOM_LEGEND = "p: the probability that the output is 1.  random: depends on the draws of stochastic units."
_MEASURED_ROWS = 64
"""The number of rows of a stochastic net that are computed in advance to determine the column widths."""


class _UnitRow(NamedTuple):
    """The evaluation of one unit on one input row."""

    unit: Unit
    terms: list[float] | None
    inhibitors: int | None
    """`terms` and `inhibitors` are None where they are random."""
    value: float | Distribution
    is_vetoed: bool = False

    @property
    def outcome(self) -> str:
        if isinstance(self.value, Distribution):
            text = describe_distribution(self.value, TRANSFERS[self.unit.transfer].is_two_valued).replace("−", "-")
            return "fires" + text.removeprefix("1") if TRANSFERS[self.unit.transfer].is_two_valued else f"gives {text}"
        if self.is_vetoed:
            return "vetoed"
        if not TRANSFERS[self.unit.transfer].is_two_valued:
            return f"gives {_format_ascii_number(self.value)}"
        return "fires" if self.value >= VETO_LEVEL else "does not fire"

    def format_cells(self, show_terms: bool) -> list[str]:
        """Return the unit's name, E, I, T and outcome. With `show_terms`, E is written as a sum."""
        total = "random" if self.terms is None else _format_ascii_number(sum(self.terms))
        if show_terms and self.terms and 1 < len(self.terms) <= _MAX_SUM_TERMS:
            total = f"{' + '.join(map(_format_ascii_number, self.terms)).replace('+ -', '- ')} = {total}"
        inhibitors = "random" if self.inhibitors is None else str(self.inhibitors)
        return [self.unit.name, total, inhibitors, _format_ascii_number(self.unit.threshold), self.outcome]


class _RandomOutput(NamedTuple):
    distribution: Distribution
    is_two_valued: bool


class _Row(NamedTuple):
    inputs: list[float]
    unit_rows: list[_UnitRow]
    outputs: list[float | _RandomOutput]


def format_worked_table(net: Net, format: str = "text") -> Iterator[str]:
    """Return the lines of the worked table of `net` in `format`: `text`, `csv`, `markdown`, `latex` or `json`.

    >>> print(*format_worked_table(Net(["a"], {"y": "y"}, [Unit("y", 1, ["a"])]), "csv"), sep="\\n")
    a,unit,E,I,T,outcome,y
    0,y,0,0,1,does not fire,0
    1,y,1,0,1,fires,1
    """
    header, rows, column_spec = build_worked_grid(net, human_readable=format != "csv")
    if format == "json":
        return _format_json(net)
    return _format_text(net, header) if format == "text" else format_grid(header, rows, format, column_spec)


def build_worked_grid(net: Net, human_readable: bool = True) -> Grid:
    """Return the worked table of `net`, with lazy rows: one for each unit on each input row.

    If `human_readable`, sums show their terms, and inputs and outputs are not repeated for each unit.
    """
    draw_suggestion = f"`draw` and {format_option('values', flag='--set')}"
    if net.has_delays:
        raise InputError(
            f"the net has delays, so it has no truth table; see one step with {draw_suggestion}, or use `run`"
        )
    if net.domain == "real":
        raise InputError(
            f"the net's inputs are numbers, so it has no truth table; see one input with {draw_suggestion}"
        )
    limits.check_limit(len(net.inputs), limits.STREAMED_TABLE_INPUTS, "inputs for a printed truth table")
    return Grid(
        [*net.inputs, "unit", "E", "I", "T", "outcome", *net.outputs],
        (cells for row in _evaluate_rows(net) for cells in _format_row(row, human_readable)),
        f"{'c' * len(net.inputs)}|llccl|{'c' * len(net.outputs)}",
    )


def _evaluate_rows(net: Net) -> Iterator[_Row]:
    """Yield the inputs, unit traces and outputs of `net` for each row of its truth table."""
    reference_simulator, simulator, two_valued = (
        ReferenceSimulator(net),
        ScenarioSimulator(net),
        find_two_valued_signals(net),
    )
    for inputs in product((-1 if net.domain == "bipolar" else 0, 1), repeat=len(net.inputs)):
        reference_simulator.clear_history()
        traces, random_signals = reference_simulator.simulate_step(inputs), simulator.find_random_signals([inputs])
        unit_rows = [_create_unit_row(unit, traces[unit.name], random_signals) for unit in net.ordered_units]
        outputs = [
            _RandomOutput(random_signals.values[source, 0], source in two_valued)
            if (source, 0) in random_signals.values
            else reference_simulator.history[source][0]
            for source in net.outputs.values()
        ]
        yield _Row(list(inputs), unit_rows, outputs)


def _create_unit_row(unit: Unit, trace: UnitTrace, random_signals: RandomSignals) -> _UnitRow:
    """Return the row of `unit`, with only the parts of `trace` that do not depend on `random_signals`."""
    inhibits = {synapse.inhibits for synapse in unit.synapses if (synapse.source, 0) in random_signals.values}
    return _UnitRow(
        unit,
        None if False in inhibits else trace.terms,
        None if True in inhibits else trace.active_inhibitors,
        random_signals.values.get((unit.name, 0), trace.value),
        trace.active_inhibitors > 0 and unit.name not in random_signals.vetoes,
    )


def _format_output(value: float | _RandomOutput) -> str:
    return (
        format_distribution(*value).replace("−", "-")
        if isinstance(value, _RandomOutput)
        else _format_ascii_number(value)
    )


def _format_row(row: _Row, human_readable: bool) -> Iterator[list[str]]:
    """Yield the cells of one line per unit. `human_readable` shows inputs only first and outputs only last."""
    lines = [unit_row.format_cells(human_readable) for unit_row in row.unit_rows] or [[""] * 5]
    for index, cells in enumerate(lines):
        inputs = [_format_ascii_number(value) if index == 0 or not human_readable else "" for value in row.inputs]
        outputs = [
            _format_output(value) if index == len(lines) - 1 or not human_readable else "" for value in row.outputs
        ]
        yield [*inputs, *cells, *outputs]


def _format_text(net: Net, header: Sequence[str]) -> Iterator[str]:
    """Yield the table as aligned text, streamed with column widths estimated from each unit's longest row."""
    low = -1 if net.domain == "bipolar" else 0
    longest_rows = [_estimate_longest_row(net, unit) for unit in net.units]
    samples = [header, *_format_row(_Row([low] * len(net.inputs), longest_rows, [low] * len(net.outputs)), True)]
    is_stochastic = any(unit.transfer == "stochastic" for unit in net.units)
    if is_stochastic:
        samples += [cells for row in islice(_evaluate_rows(net), _MEASURED_ROWS) for cells in _format_row(row, True)]
    widths = [
        max(get_display_width(escape_unprintable(cell)) for cell in column) for column in zip(*samples, strict=True)
    ]
    separator_columns = len(net.inputs), len(net.inputs) + 5

    def format_line(cells: Sequence[str]) -> str:
        padded_cells = [
            pad_to_width(escape_unprintable(cell), width) for cell, width in zip(cells, widths, strict=True)
        ]
        return " | ".join(
            [
                " ".join(padded_cells[: separator_columns[0]]),
                "  ".join(padded_cells[slice(*separator_columns)]),
                " ".join(padded_cells[separator_columns[1] :]),
            ]
        )

    separator_line = format_line([""] * len(header)).replace(" ", "-").replace("|", "+")
    yield format_line(header).rstrip()
    for index, row in enumerate(_evaluate_rows(net)):
        if index == 0 or len(net.units) > 1:
            yield separator_line
        yield from (format_line(cells).rstrip() for cells in _format_row(row, True))
    yield from ["", LEGEND, *[_RANDOM_LEGEND] * is_stochastic]
    for name, (offset, scale) in net.scaling.items():
        scaled_values = [_format_ascii_number((value - offset) / scale) for value in (low, 1)]
        yield (
            f"The units read {escape_unprintable(name)} = {low} as {scaled_values[0]}, and {escape_unprintable(name)} "
            f"= 1 as {scaled_values[1]}."
        )
    if low or any(unit.transfer == "sign" for unit in net.units):
        yield "Where this net has -1, a plain truth table has 0."


def _estimate_longest_row(net: Net, unit: Unit) -> _UnitRow:
    """Return a synthetic row of `unit` whose sum is as long as any that it can print."""
    weights = [synapse.weight for synapse in unit.synapses if not synapse.inhibits]
    if net.model == "real":
        return _UnitRow(unit, [-0.0123 if any(w % 1 for w in weights) else -abs(w) for w in weights], 0, -0.0123)
    extremes = [
        _UnitRow(unit, terms, 0, 0) for terms in (weights, [min(w, 0) for w in weights], [max(w, 0) for w in weights])
    ]
    return max(extremes, key=lambda unit_row: len(unit_row.format_cells(True)[1]))


def _serialize_distribution(distribution: Distribution) -> dict[str, float | bool]:
    return {"mean": distribution.mean, "probability": distribution.probability, "is_exact": distribution.is_exact}


def _format_json(net: Net) -> Iterator[str]:
    """Yield the lines of a JSON list with one object per truth-table row of `net`."""
    yield "["
    for index, row in enumerate(_evaluate_rows(net), 1):
        units = {
            unit_row.unit.name: {
                "E": None if unit_row.terms is None else sum(unit_row.terms),
                "I": unit_row.inhibitors,
                "T": unit_row.unit.threshold,
                "outcome": unit_row.outcome,
                **(_serialize_distribution(unit_row.value) if isinstance(unit_row.value, Distribution) else {}),
            }
            for unit_row in row.unit_rows
        }
        inputs, outputs = (
            dict(zip(net.inputs, row.inputs, strict=True)),
            {
                name: _serialize_distribution(value.distribution) if isinstance(value, _RandomOutput) else value
                for name, value in zip(net.outputs, row.outputs, strict=True)
            },
        )
        data = json.dumps({"inputs": inputs, "units": units, "outputs": outputs}, ensure_ascii=False, default=float)
        yield data + "," * (index < 1 << len(net.inputs))
    yield "]"


def _format_ascii_number(value: float) -> str:
    return format_display_number(value).replace("−", "-")
