"""Write a listing that reads back as the same net. Settings that equal the reader's defaults are omitted."""

from collections.abc import Iterable, Iterator

from mplogic.base import limits
from mplogic.base.messages import get_display_width
from mplogic.formats.native.listing.reader import find_sink_units
from mplogic.formats.native.listing.tokenizer import format_name, quote_name
from mplogic.net.coding import Label, Readout
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.spec.names import sort_naturally
from mplogic.spec.text.subscripts import find_respelled_input

_MAX_ALIGNED_WIDTH = 24
"""Names wider than this do not affect the alignment of the rules."""


def write_listing(net: Net) -> str:
    return "\n".join([*format_listing_lines(net), ""])


def format_listing_lines(net: Net, formulas: bool = False) -> Iterator[str]:
    """Yield the lines of the listing of `net`. With `formulas`, step units too are written as functions of their sums.

    >>> net = Net(["a", "b"], {"y": "y"}, [Unit("y", 1.5, ["a", Synapse("b", 2)])])
    >>> print(*format_listing_lines(net), *format_listing_lines(net, formulas=True), sep="\\n")
    y  fires when a + 2*b >= 1.5
    y = step(a + 2*b - 1.5)
    """
    yield from _format_settings(net)
    time_suffix = "(t)" if net.has_delays else ""
    rules = [(format_name(unit.name) + time_suffix, _format_rule(unit, time_suffix, formulas)) for unit in net.units]
    rules += [
        (format_name(name) + time_suffix, f" is {format_name(source)}{time_suffix}")
        for name, source in net.outputs.items()
        if name != source
    ]
    width = max(
        [name_width for name, _ in rules if (name_width := get_display_width(name)) <= _MAX_ALIGNED_WIDTH], default=0
    )
    for name, rule in rules:
        yield f"{name}{' ' * (width - get_display_width(name))} {rule}"
    yield from map(_format_readout, net.readouts)


def _format_settings(net: Net) -> Iterator[str]:
    """Yield the lines for the ports, domain, timing and input coding of `net` that the reader cannot infer."""
    unit_sources = {unit.name: [synapse.source for synapse in unit.synapses] for unit in net.units}
    wires = {name: source for name, source in net.outputs.items() if name != source}
    used_inputs = set(net.inputs).intersection(
        [*wires.values(), *(source for sources in unit_sources.values() for source in sources)]
    )
    names = [*net.input_signals, *unit_sources]
    is_ambiguous = len({name.casefold() for name in names}) < len(names) or not used_inputs.isdisjoint(wires)
    if (
        is_ambiguous
        or find_respelled_input(net.inputs, unit_sources)
        or list(net.inputs) != sort_naturally(used_inputs)
    ):
        yield f"inputs {_format_names(net.inputs)}".rstrip()
    if wires or not net.outputs or list(net.outputs) != find_sink_units(unit_sources.items()):
        yield f"outputs {_format_names(net.outputs)}".rstrip()
    if net.domain != "binary":
        yield f"domain {net.domain}"
    if net.latency:
        yield f"latency {net.latency}"
    if net.period != 1:
        yield f"period {net.period}"
    if net.clock:
        yield f"clocked by {format_name(net.clock.name)}{' falling' * net.clock.falling}"
    for name, (offset, scale) in net.scaling.items():
        yield f"scaling of {format_name(name)}: offset {_format_number(offset)}, scale {_format_number(scale)}"
    if net.lifting:
        radius = "" if net.lifting.radius is None else f": radius {_format_number(net.lifting.radius)}"
        yield f"lifting of {format_name(net.lifting.name)}{radius}"


def _format_rule(unit: Unit, time_suffix: str, formulas: bool) -> str:
    """Return the text after the name of `unit`. `time_suffix` follows undelayed sources, and is "(t)" or "".

    With `formulas`, a step unit is written as `step(...)`.
    """

    def format_source(synapse: Synapse) -> str:
        return format_name(synapse.source) + (f"(t-{synapse.delay})" if synapse.delay else time_suffix)

    terms = [(synapse.weight, format_source(synapse)) for synapse in unit.synapses if not synapse.inhibits]
    vetoes = " or ".join([format_source(synapse) for synapse in unit.synapses if synapse.inhibits])
    veto_clause, threshold = f", unless {vetoes}" * bool(vetoes), _format_number(unit.threshold)
    if formulas or unit.transfer != "step":
        sum_text = _format_sum([*terms, (-unit.threshold, "")] if unit.threshold else terms)
        weight = (
            "1*" if len(terms) == 1 and sum_text.partition(" ")[0].lower() in ("t", "n", "k") else ""
        )  # otherwise `step(t - 1)` would parse as a delayed signal
        rule = f"= {unit.transfer}({weight}{sum_text}){veto_clause}"
    elif terms or (vetoes and unit.threshold > 0):
        rule = f" fires when {_format_sum(terms)} >= {threshold}{veto_clause}"
    elif vetoes:
        rule = f" fires unless {vetoes} (threshold {threshold})"
    else:
        rule = f" {'always' if unit.threshold <= 0 else 'never'} fires (threshold {threshold})"
    rule += "" if unit.gain == 1 else f", gain {_format_number(unit.gain)}"
    return rule + (f"; starts at {_format_number(unit.start)}" if unit.start else "")


def _format_sum(terms: list[tuple[float, str]]) -> str:
    """Return the sum of `terms`, which are (weight, name) pairs. The constant term has an empty name."""
    parts = []
    for weight, name in terms:
        magnitude = _format_number(abs(weight))
        parts += [
            " - " if weight < 0 else " + ",
            magnitude if not name else name if magnitude == "1" else f"{magnitude}*{name}",
        ]
    return "".join(["-" * (parts[0] == " - "), *parts[1:]]) if parts else "0"


def _format_number(value: float) -> str:
    """Return the shortest text that parses back to exactly `value`."""
    if not value % 1 and abs(integer := int(value)) < 10**limits.NUMBER_DIGITS:
        return str(integer)
    digits, exponent_mark, exponent = repr(float(value)).partition("e")
    return digits + ".0" * bool(exponent_mark and "." not in digits) + exponent_mark + exponent


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(map(format_name, names))


def _format_readout(readout: Readout) -> str:
    parts = [_format_label(label) + f" ({_format_names(units)})" * bool(units) for label, units in readout.classes]
    parts += [f"by {readout.by}"] * (readout.by != "sum") + ["reject"] * bool(readout.reject)
    return f"classes of {format_name(readout.name)}: {', '.join(parts)}"


def _format_label(label: Label) -> str:
    if isinstance(label, str):
        return format_name(label) if label else quote_name(label)
    if isinstance(label, bool):
        return str(label).lower()
    text = _format_number(label)
    return f"{text}.0" if isinstance(label, float) and "." not in text else text
