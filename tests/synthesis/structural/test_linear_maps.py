"""Networks of XORs whose gates were redefined after the XORs were matched."""

import numpy as np
import pytest

import mplogic
from mplogic.base.deadline import Deadline
from mplogic.synthesis.initial_graphs import InitialGraph
from mplogic.synthesis.options import Options
from mplogic.synthesis.structural import optimizer
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.linear_maps import rebuild_linear_maps
from mplogic.synthesis.structural.arithmetic.styles import Style
from mplogic.synthesis.structural.passes.gate_recognition import find_small_gates


@pytest.mark.parametrize(
    ("weights", "threshold"), [((2, 2, 1), 4), ((0, 0, 0), 1)], ids=["reads another input", "uses a don't care"]
)
def test_an_xor_with_a_redefined_gate_becomes_a_column(weights, threshold):
    spec = mplogic.read(
        "p = a & b; q = ~a & c; t = p ^ q\n"
        "y = ((((((t ^ d) ^ e) ^ f) ^ g) ^ h) ^ i) ^ j\n"
        "z = (((((((j ^ h) ^ p) ^ f) ^ d) ^ i) ^ g) ^ e) ^ q"
    )
    job = optimizer.OptimizationJob(Options(), np.zeros((0, 1), np.int64), False, Deadline(), [], with_proof=True)
    editor = NetworkEditor(optimizer._create_gate_rewriter(InitialGraph(spec.logic), job))
    gates = find_small_gates(editor.rewriter)
    a, b, c, d = range(4)
    p, q = (next(x for x in editor.order if sorted(editor.equations[x].sources) == pair) for pair in ([a, b], [a, c]))
    conjunction = next(x for x in editor.order if sorted(editor.get_conjuncts(2 * x) or ()) == sorted([2 * p, 2 * q]))
    terms = list(zip([2 * p, 2 * q, 2 * d], weights, strict=True))
    assert editor.try_redefine(2 * conjunction, (terms, threshold), [a, b, c, d]) and editor.update_topology()

    assert rebuild_linear_maps(editor, gates, (), Style.ADDERS, AdaptiveBudget(1e12, 0, job.deadline))
    assert editor.rewriter.proof and not editor.rewriter.proof_errors
