"""Sums on a line of their own, such as `y_in = a + b`, and thresholds on a line of their own."""

from collections import defaultdict
from fractions import Fraction

from mplogic.base import limits
from mplogic.formats.native.listing.named_values import Definition, Scope
from mplogic.formats.native.listing.unit_parser import ParsedUnit
from mplogic.spec.text.document import Document, Token


def resolve_net_inputs(
    document: Document, definitions: list[ParsedUnit], thresholds: list[Definition[Fraction]]
) -> list[ParsedUnit]:
    """Return the units among `definitions`, with each sum that has no threshold substituted into its readers.

    `thresholds` are those that no rule names. They go to the units that lack one: in order, or one to all.
    """
    read_names = {token.text for unit in definitions if not unit.is_sum or not thresholds for token in unit.sources}
    sums, units = Scope[ParsedUnit](), []
    for unit in definitions:
        if unit.is_sum and not unit.vetoes and not unit.settings and unit.name.text in read_names:
            sums.add_definition(unit.name, unit)
        else:
            units.append(unit)
    for unit in units:
        if unit.name.text in sums:
            raise document.create_error(f"{unit.name.text} is both a sum and a unit; rename one", unit.name.start)
        _substitute_sums(document, unit, sums, 0)
    sums.check_redefinitions(document)
    incomplete = [unit for unit in units if "threshold" not in unit.settings and (unit.is_sum or not unit.bias)]
    incomplete = [unit for unit in incomplete if unit.terms]
    if len(thresholds) in (1, len(incomplete)):
        for index, unit in enumerate(incomplete):
            threshold = thresholds[index % len(thresholds)]
            unit.settings["threshold"], threshold.is_used = threshold.value, True
    for unit in [*units, *(definition.value for definition in sums if not definition.is_used)]:
        if unit.is_sum:
            message = f"{unit.name.text} has no threshold; compare the sum with a threshold, as in a + b >= 2"
            raise document.create_error(message, unit.name.start)
    return units


def _substitute_sums(document: Document, unit: ParsedUnit, sums: Scope[ParsedUnit], depth: int) -> None:
    """Replace each term of `unit` that reads one of `sums` by the terms of that sum."""
    if not any(token.text in sums for token in unit.sources):
        return
    if depth > limits.LISTING_NESTING:
        message = f"{unit.name.text} is a sum of itself, or of more than {limits.LISTING_NESTING} nested sums"
        raise document.create_error(message, unit.name.start)
    for token, _ in unit.vetoes:
        if token.text in sums:
            raise document.create_error(f"{token.text} has no threshold, so it cannot inhibit", token.start)
    weights, tokens = defaultdict[tuple[str, int], Fraction](Fraction), dict[str, Token]()
    for token, weight, delay in unit.terms:
        terms = [(token, Fraction(1), 0)]
        if token.text in sums:
            net_input = sums.resolve_name(token.text, token.start)
            _substitute_sums(document, net_input, sums, depth + 1)
            terms, unit.bias = net_input.terms, unit.bias + weight * net_input.bias
        for source, source_weight, source_delay in terms:
            weights[source.text, delay + source_delay] += weight * source_weight
            tokens.setdefault(source.text, source)
    unit.terms = [(tokens[name], weight, delay) for (name, delay), weight in weights.items()]
