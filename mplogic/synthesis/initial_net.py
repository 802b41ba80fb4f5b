"""Starting from a given net: `Options.initial`, or a source that is itself a net. The result is never worse than it."""

from dataclasses import replace

from mplogic.base.errors import InputError, InternalError
from mplogic.base.messages import format_option
from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import compute_net_rank_key, create_unit, find_violations, is_legal_net
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.report import Report
from mplogic.synthesis.result import SynthesisResult
from mplogic.verification.certificate.linear_forms import number_signals
from mplogic.verification.verdict import Verdict


def prove_initial_net(spec: Spec, net: Net) -> Net:
    """Return `net` with the port order of `spec`, and a report that holds the proof of their equivalence.

    Raise `InputError` if their ports or functions differ, or if the comparison is undecided.
    """
    from mplogic.verification.equivalence import verify_equivalence

    for kind, expected, actual in ("input", spec.inputs, net.inputs), ("output", spec.outputs, net.outputs):
        if different_names := sorted(set(expected) ^ set(actual)):
            raise InputError(
                f"{format_option('initial')} must have the {kind}s of the source, "
                f"but only one of them has {different_names[0]!r}"
            )
    net = replace(net, inputs=spec.inputs, outputs={name: net.outputs[name] for name in spec.outputs})
    verdict = verify_equivalence(spec, net, effort="high")
    if verdict.status == "different":
        raise InputError(f"{format_option('initial')} must equal the source:\n{verdict}")
    if not verdict:
        raise InputError(
            f"{format_option('initial')} must be proved equal to the source, but the comparison is {verdict}; "
            "to continue from that net, compile it as the source"
        )
    return net.with_report(Report(verdict, False, spec.reading, spec.notes))


def accept_source_net(spec: Spec, net: Net) -> Net:
    """Return `net`, which `spec` was made from, with a report like that of `prove_initial_net`."""
    return net.with_report(
        Report(Verdict("proved", "because it is the source's own net"), False, spec.reading, spec.notes)
    )


def convert_initial_net(options: Options) -> SynthesisResult | None:
    """Return `options.initial` in the model of `options`, or None if it has delays or exceeds a limit."""
    initial = options.initial
    if initial is None or initial.has_delays or initial.model == "real":
        return None
    inequalities, outputs, _ = number_signals(initial)
    units: list[IndexedUnit] = []
    for inequality in inequalities:
        weights, threshold, _ = inequality.eliminate_vetoes()
        if not (unit := create_unit({x: w for x, w in weights.items() if w}, threshold, options.model)):
            return None
        units.append(unit)
    net = IndexedNet(len(initial.inputs), tuple(units), tuple(outputs))
    if not is_legal_net(net, options):
        return None
    from mplogic.verification.equivalence import verify_equivalence

    verdict = verify_equivalence(initial, net.to_net(initial.inputs, initial.outputs))
    if verdict.status == "different":
        raise InternalError(f"converting the initial net changed its function:\n{verdict}")
    assert initial.report
    return SynthesisResult(net, initial.report.verdict) if verdict else None


def select_better_net(net: Net, options: Options) -> Net:
    """Return `options.initial` if it meets the model, timing and limits of `options` and beats `net`, else `net`."""
    initial = options.initial
    if initial is None or initial.model not in ("mp", options.model) or find_violations(initial, options):
        return net
    synapses = [synapse for unit in initial.units for synapse in unit.synapses]
    if options.model != "mp" and any(synapse.inhibits for synapse in synapses):
        return net
    if options.timing == "stepped" and not all(1 <= x.delay <= (options.max_delay or 1) for x in synapses):
        return net
    if initial.period > net.period or (options.timing == "instant" and initial.latency > net.latency):
        return net
    return min(net, initial, key=lambda x: (bool(find_violations(x, options)), compute_net_rank_key(x, options)))
