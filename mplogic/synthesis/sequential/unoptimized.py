"""Compiling the logic with its original structure, with inverters absorbed into their readers where possible.

The optimizer ignores the arrival times of inputs. Authors often group inputs by delay, which suits stepped timing, so
small sources are also tried in this form.
"""

from dataclasses import replace

from mplogic.base.errors import InternalError
from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.constructions import build_gate_net
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.report import Report
from mplogic.verification.equivalence import verify_equivalence


def compile_unoptimized(spec: Spec, options: Options) -> Net:
    """Return a verified net for a `spec` without delays.

    It may contain dead inverters, and ignores the fan-out limit.
    """
    gate_net = build_gate_net(spec.logic, replace(options, max_fanout=None))
    inverter_sources = {
        signal: unit.vetoes[0] if unit.vetoes else unit.terms[0][0]
        for signal, unit in enumerate(gate_net.units, gate_net.input_count)
        if unit.threshold == 0 and [weight for _, weight in unit.terms] + [-1] * len(unit.vetoes) == [-1]
    }
    simplified = (_absorb_inverters(unit, inverter_sources, options) for unit in gate_net.units)
    units = tuple(
        new if is_legal_unit(new, options) else old for old, new in zip(gate_net.units, simplified, strict=True)
    )
    net = gate_net._replace(units=units).to_net(spec.inputs, spec.outputs)
    verdict = verify_equivalence(spec, net)
    if verdict.status == "different":
        raise InternalError(f"the unoptimized net differs from its source:\n{verdict}")
    return net.with_report(Report(verdict))


def _absorb_inverters(unit: IndexedUnit, inverter_sources: dict[int, int], options: Options) -> IndexedUnit:
    """Return `unit` with each read of an inverter replaced by a negative weight or a veto, where that is equivalent.

    `inverter_sources` maps the signal of each inverter to the signal that it inverts.
    """
    slack = sum(weight for _, weight in unit.terms) - unit.threshold
    terms, threshold, vetoes = [], unit.threshold, list(unit.vetoes)
    for signal, weight in unit.terms:
        if signal in inverter_sources and options.model == "threshold":
            terms.append((inverter_sources[signal], -weight))
            threshold -= weight
        elif signal in inverter_sources and weight > slack:  # the unit cannot fire without it
            vetoes.append(inverter_sources[signal])
            threshold -= weight
        else:
            terms.append((signal, weight))
    return IndexedUnit(tuple(terms), threshold, tuple(vetoes))
