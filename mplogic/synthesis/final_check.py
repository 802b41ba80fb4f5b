"""The last step of a compile: name the units and prove the net equivalent to its spec."""

from collections.abc import Sequence

from mplogic.base import progress
from mplogic.base.errors import InternalError
from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.constructions import name_minterm_units
from mplogic.synthesis.options import Options
from mplogic.synthesis.report import Report
from mplogic.synthesis.result import SynthesisResult


def build_verified_net(
    spec: Spec, result: SynthesisResult, options: Options, is_minimal: bool, proof_rejections: Sequence[str] = ()
) -> Net:
    """Return the named net of `result`, with a report that holds its verdict against `spec`.

    The verdict comes from the rewrite proof of `result` if it has one, and from the general verifier otherwise.
    `is_minimal` and `proof_rejections` are copied to the report. Raise `InternalError` if the net differs from `spec`.
    """
    progress.report_progress("proving")
    net = result.net.to_net(spec.inputs, spec.outputs)
    net = name_minterm_units(net) if options.construction == "decoder" else net
    verdict, derivation, uses_vetoes = result.verdict, None, options.model == "mp"
    if result.proof and (verdict := result.proof.check_net(net, result.proof_nodes, uses_vetoes)):
        derivation = result.proof.to_saved_proof(net, result.proof_nodes, uses_vetoes)
    if not verdict:
        from mplogic.verification.equivalence import verify_equivalence

        verdict = verify_equivalence(spec, net, effort="high" if options.effort in ("high", "max") else "normal")
    if verdict.status == "different":
        raise InternalError(f"the compiled net differs from its source:\n{verdict}")
    return net.with_report(
        Report(
            verdict,
            is_minimal,
            spec.reading,
            spec.notes,
            passes=result.passes,
            proof_rejections=tuple(proof_rejections),
            derivation=derivation,
            is_derivation_discarded=bool(result.proof and result.proof.premise is None),
        )
    )
