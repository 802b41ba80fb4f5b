"""Enforcing `Options.min_threshold`: no unit may fire while all of its sources are off.

A signal that is 1 when all inputs are 0 is replaced by its complement, which leaves every threshold positive. Only an
output cannot be replaced. In a net with delays its unit reads a *bias unit*, which starts at 1 and excites itself.
A minimum above 1 is then reached by scaling the weights.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mplogic.base.errors import InputError, InternalError
from mplogic.base.messages import format_option
from mplogic.base.unique_names import generate_unused_names
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.spec.spec import Spec
from mplogic.synthesis.buffers import limit_fanout
from mplogic.synthesis.constraints import create_unit, is_legal_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import list_sources, remap_sources
from mplogic.verification.certificate.linear_forms import number_signals
from mplogic.verification.verdict import Verdict

_BIAS_SIGNAL = -1


class _Literal(NamedTuple):
    signal: int
    is_negated: bool = False


def compile_above_min_threshold(
    compiler: Callable[[Spec, Options], Net], spec: Spec, options: Options, allow_bias: bool = False
) -> Net:
    """Return the verified net of `compiler` for the combinational `spec`, rewritten to meet `options.min_threshold`.

    With `allow_bias` the caller must finish with `raise_thresholds`. Without it, raise `InputError` for an output that
    is 1 when all inputs are 0.
    """
    if options.min_threshold is None:
        return compiler(spec, options)
    unscaled_options = replace(options, max_weight=options.max_weight // options.min_threshold, min_threshold=None)
    convert = partial(_rewrite_verified_net, options=options, allow_bias=allow_bias)
    return convert(compiler(spec, unscaled_options.convert_improvements(convert)))


def _rewrite_verified_net(original: Net, options: Options, allow_bias: bool) -> Net:
    """Return `original` rewritten for `compile_above_min_threshold`, with its report updated."""
    from mplogic.verification.equivalence import verify_equivalence

    assert original.report and options.min_threshold
    report = replace(original.report, minimal=original.report.minimal and options.min_threshold == 1)
    if all(unit.threshold >= options.min_threshold for unit in original.units):
        return original.with_report(report)
    net = _normalize_phases(original, options, allow_bias)
    net = net if allow_bias else raise_thresholds(net, options)
    verdict = verify_equivalence(original, net, effort="high")
    if verdict.status == "different":
        raise InternalError(f"raising the thresholds changed the function of the net:\n{verdict}")
    return net.with_report(
        replace(
            report,
            verdict=report.verdict if verdict else Verdict(verdict.status, verdict.method),
            minimal=report.minimal and len(net.units) == len(original.units),
            derivation=None,
        )
    )


def raise_thresholds(net: Net, options: Options) -> Net:
    """Return `net` with a bias synapse on each unit whose threshold is not positive, and with scaled weights.

    >>> inverter = Net(["a"], ["y"], [Unit("y", 0, [Synapse("a", -1, delay=1)])])
    >>> [(unit.name, unit.threshold) for unit in raise_thresholds(inverter, Options(min_threshold=2)).units]
    [('y', 2), ('bias1', 2)]
    """
    if (min_threshold := options.min_threshold) is None:
        return net
    new_names = generate_unused_names("bias", {*net.inputs, *net.outputs, *(unit.name for unit in net.units)})
    pending, units, free_slots = deque(net.units), list[Unit](), list[str]()
    while pending:
        unit = pending.popleft()
        bias_weight, scale, threshold = _plan_raise(int(unit.threshold), min_threshold)
        synapses = list(unit.synapses)
        if bias_weight:
            if not free_slots:
                name = next(new_names)
                pending.append(Unit(name, 1, [Synapse(name, delay=1)], start=1))
                free_slots = [name] * (options.max_fanout - 1 if options.max_fanout else len(net.units))
            synapses.append(Synapse(free_slots.pop(), bias_weight, delay=1))
        synapses = [s if s.inhibits else s._replace(weight=s.weight * scale) for s in synapses]
        units.append(Unit(unit.name, threshold, synapses, unit.start))
    return replace(net, units=tuple(units))


def is_legal_when_raised(unit: IndexedUnit, options: Options) -> bool:
    """Return whether `unit` satisfies the per-unit limits of `options` after `raise_thresholds` has changed it."""
    if options.min_threshold is None:
        return is_legal_unit(unit, options)
    bias_weight, scale, threshold = _plan_raise(unit.threshold, options.min_threshold)
    terms = [*unit.terms, *[(_BIAS_SIGNAL, bias_weight)] * bool(bias_weight)]
    return is_legal_unit(IndexedUnit(tuple((x, w * scale) for x, w in terms), threshold, unit.vetoes), options)


def _plan_raise(threshold: int, min_threshold: int) -> tuple[int, int, int]:
    """Return the weight of the bias synapse or 0, the factor on all weights, and the new threshold.

    The new threshold is as near to the middle of its valid range as `min_threshold` allows, which maximizes tolerance.
    """
    positive_threshold = max(threshold, 1)
    scale = -(-min_threshold // positive_threshold)
    return positive_threshold - threshold, scale, max(min_threshold, scale * positive_threshold - scale // 2)


def _normalize_phases(net: Net, options: Options, allow_bias: bool) -> Net:
    """Return an equivalent of the combinational `net` in which only outputs are 1 when all inputs are 0."""
    inequalities, output_signals, _ = number_signals(net)
    builder = _QuiescentNetBuilder(len(net.inputs), options)
    literals = [_Literal(signal) for signal in range(len(net.inputs))]
    for weights, threshold, vetoes in inequalities:
        literals.append(
            builder.add_inequality(
                UnitInequality({literals[x]: w for x, w in weights.items()}, threshold, [literals[x] for x in vetoes])
            )
        )
    outputs = [literals[signal] for signal in output_signals]
    active_names = [name for name, literal in zip(net.outputs, outputs, strict=True) if literal.is_negated]
    if active_names and not allow_bias:
        raise InputError(
            f"{format_option('min_threshold', options.min_threshold)} was not met: output {active_names[0]!r} is 1 "
            f"when all inputs are 0, and then no unit can fire; with {format_option('timing', 'stepped')} a "
            "self-exciting unit drives it"
        )
    return limit_fanout(builder.build_net(outputs), options).to_net(net.inputs, net.outputs)


class _QuiescentNetBuilder:
    """Builds a net whose signals are all 0 when its inputs are. A negated literal stands for any other signal."""

    def __init__(self, input_count: int, options: Options) -> None:
        self._input_count, self._options = input_count, options
        self._units: list[IndexedUnit] = []

    def add_inequality(self, inequality: UnitInequality[_Literal]) -> _Literal:
        """Return a new literal for `inequality`: one unit if the model and the limits allow it, and otherwise more."""
        terms, threshold, _ = inequality.eliminate_vetoes()
        weights = {x.signal: -weight if x.is_negated else weight for x, weight in terms.items()}
        threshold -= sum(weight for x, weight in terms.items() if x.is_negated)
        if is_negated := threshold <= 0:
            weights, threshold = {x: -weight for x, weight in weights.items()}, 1 - threshold
        unit = create_unit(weights, threshold, self._options.model)
        if inequality.vetoes and inequality.weights and not (unit and is_legal_when_raised(unit, self._options)):
            gate = {self.add_inequality(inequality._replace(vetoes=[])): 1} | dict.fromkeys(inequality.vetoes, -1)
            return self.add_inequality(UnitInequality(gate, 1, []))
        return _Literal(self._add_unit(unit or self._replace_negative_weights(weights, threshold)), is_negated)

    def build_net(self, outputs: list[_Literal]) -> IndexedNet:
        """Return the net for `outputs`, without dead units. A negated output gets a unit that needs a bias."""
        complements = {x: self._add_complement(x.signal) for x in dict.fromkeys(outputs) if x.is_negated}
        output_signals = [complements.get(x, x.signal) for x in outputs]
        live_signals = {*range(self._input_count), *output_signals}
        for signal, unit in reversed(list(enumerate(self._units, self._input_count))):
            live_signals.update(list_sources(unit) if signal in live_signals else ())
        indices = {signal: index for index, signal in enumerate(sorted(live_signals))}
        units = [remap_sources(u, indices) for x, u in enumerate(self._units, self._input_count) if x in indices]
        return IndexedNet(self._input_count, tuple(units), tuple(indices[x] for x in output_signals))

    def _replace_negative_weights(self, weights: dict[int, int], threshold: int) -> IndexedUnit:
        """Return an "mp" unit for an inequality with a positive `threshold`, and add an inverter per negative weight.

        The unit is off unless a source with a positive weight is on, so those sources can excite the inverters.
        """
        terms = [(x, weight) for x, weight in weights.items() if weight > 0]
        any_positive = tuple((x, 1) for x, _ in terms)
        for signal, weight in weights.items():
            if weight < 0:
                terms.append((self._add_unit(IndexedUnit(any_positive, 1, (signal,))), -weight))
                threshold -= weight
        return IndexedUnit(tuple(terms), threshold)

    def _add_complement(self, signal: int) -> int:
        """Return the complement of the unit `signal`: a unit on the same sources if that is legal, or an inverter."""
        terms, threshold, vetoes = self._units[signal - self._input_count]
        weights, threshold, _ = UnitInequality(dict(terms), threshold, list(vetoes)).eliminate_vetoes()
        unit = create_unit({x: -weight for x, weight in weights.items()}, 1 - threshold, self._options.model)
        if not (unit and is_legal_when_raised(unit, self._options)):
            unit = create_unit({signal: -1}, 0, self._options.model)
        assert unit
        return self._add_unit(unit)

    def _add_unit(self, unit: IndexedUnit) -> int:
        self._units.append(unit)
        return self._input_count + len(self._units) - 1
