"""The checker must reject every false step, whatever its window."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mplogic import Net, Synapse, Unit
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import THRESHOLD
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.segments import InvalidProofError
from mplogic.verification.certificate.steps import Steps


def create_gate_proof(weights, threshold):
    """Return the proof of one threshold gate. Its nodes are the inputs, the port, the gate and the constant."""
    builder = GraphBuilder()
    graph = builder.build_graph(
        [builder.create_threshold([builder.create_input() for _ in weights], weights, threshold)]
    )
    return Proof.from_graph(graph, graph.kind == THRESHOLD)


def apply_claims(proof, *claims, use_jit=False):
    """Return the extended proof, or None if it is invalid.

    Each claim is (node, {source: weight}, threshold, linear, leaves).
    """
    steps = Steps(*(array.tolist() for array in proof.equations))
    for node, terms, threshold, linear, leaves in claims:
        for field, values in zip(steps, [[node], [steps.start[-1] + len(terms)], [threshold], [linear]], strict=False):
            field += values
        steps.window.append(len(steps.window_data))
        steps.source.extend(terms)
        steps.weight.extend(terms.values())
        steps.window_data.extend([len(leaves), len(leaves), *leaves])
    gate = proof.input_count + 1  # it may come to read new nodes, and they may not read it
    retained_nodes = np.array([*range(gate + 1, max(steps.subject) + 1), gate])
    try:
        return proof.apply_steps(Steps(*(np.array(field, np.int64) for field in steps)), retained_nodes, use_jit)
    except InvalidProofError:
        return None


def compute_table(weights, threshold):
    return (np.array(list(itertools.product([0, 1], repeat=len(weights)))) @ weights >= threshold).tolist()


WEIGHTS = st.lists(st.integers(-3, 3), min_size=3, max_size=3)


@settings(max_examples=300)
@given(WEIGHTS, st.integers(-2, 3), WEIGHTS, st.integers(-2, 3), st.sets(st.integers(0, 2)), st.booleans())
def test_a_step_passes_only_if_it_is_true(old, old_threshold, change, threshold, leaves, linear):
    new = [a + (b if abs(b) == 1 else 0) for a, b in zip(old, change, strict=True)]
    is_true = compute_table(old, old_threshold) == compute_table(new, threshold)
    if linear:
        is_true = is_true and all(compute_table(new, threshold - 1)) and not any(compute_table(new, threshold + 1))
    passed = apply_claims(
        create_gate_proof(old, old_threshold), (4, dict(enumerate(new)), threshold, linear, sorted(leaves))
    )
    assert is_true or not passed
    assert passed or not (is_true and len(leaves) == 3)


@pytest.mark.parametrize(("threshold", "is_true"), [(38, False), (39, True), (40, True), (41, False)])
def test_a_wide_step_is_checked_by_its_partial_sums(threshold, is_true):
    claim = 41, dict.fromkeys(range(40), 2), threshold, 0, range(40)
    assert bool(apply_claims(create_gate_proof([1] * 40, 20), claim)) == is_true


def test_an_input_cannot_be_redefined_nor_a_step_read_an_unknown_node():
    proof = create_gate_proof([1, 1, 1], 2)
    assert not apply_claims(proof, (0, {}, 0, 0, []))
    assert not apply_claims(proof, (6, {7: 1}, 1, 0, []), (7, {0: 1}, 1, 0, []))
    assert not apply_claims(proof, (6, {0: 1, 1: 1}, 1, 1, [0, 1]))


def test_the_net_must_be_the_equations():
    proof = create_gate_proof([1, 1, -2], 1)

    def check_unit(threshold, last_synapse, output_source="y", vetoes=False):
        return proof.check_net(
            Net(["a", "b", "c"], {"y": output_source}, [Unit("y", threshold, ["a", "b", last_synapse])]), [4], vetoes
        )

    assert check_unit(1, Synapse("c", -2))
    assert check_unit(1, Synapse("c", inhibits=True), vetoes=True)
    assert not check_unit(2, Synapse("c", -2))
    assert not check_unit(1, Synapse("c", -1))
    assert not check_unit(1, Synapse("c", -1), vetoes=True)
    assert not check_unit(1, Synapse("c", -2), output_source="a")


def test_a_weight_that_can_be_outweighed_is_no_veto():
    net = Net(["a", "b", "c"], {"y": "y"}, [Unit("y", 1, ["a", "b", Synapse("c", inhibits=True)])])
    assert not create_gate_proof([1, 1, -1], 1).check_net(net, [4], vetoes=True)


@pytest.mark.parametrize(("threshold", "is_true"), [(18, False), (19, True), (20, False)])
def test_a_wide_step_may_read_a_complement(threshold, is_true):
    claim = 41, {43: -1} | dict.fromkeys(range(1, 40), 1), threshold, 0, range(40)
    assert bool(apply_claims(create_gate_proof([1] * 40, 20), (43, {0: -1}, 0, 0, []), claim)) == is_true


def test_the_complement_of_an_input_is_not_a_constant():
    assert not apply_claims(create_gate_proof([1] * 40, 20), (43, {0: -1}, 0, 0, []), (43, {}, 1, 0, range(40)))


@pytest.mark.parametrize("seed", range(60))
def test_a_wide_step_over_other_nodes_passes_exactly_if_it_is_true(seed):
    """Random gates over 15 leaves, then the claim that the OR of the last two is their sum, or the last alone."""
    random, linear = np.random.default_rng(seed), seed % 2
    value, claims = dict(enumerate(np.arange(1 << 15) >> np.arange(15)[:, None] & 1)), []
    for node in range(18, 30):
        sources = dict.fromkeys([*random.choice(list(value), 2).tolist(), *random.choice(list(value)[-4:], 2).tolist()])
        terms = {source: int(random.choice([-2, -1, 1, 2])) for source in sources}
        threshold = sum(max(weight, 0) for weight in terms.values()) - int(random.integers(3))
        value[node] = 1 * (sum(weight * value[source] for source, weight in terms.items()) >= threshold)
        claims.append((node, terms, threshold, 0, []))
    is_true = not (value[28] & (value[29] if linear else 1 - value[29])).any()
    claims.append((30, {28: 1, 29: 1}, 1, 0, []))
    claims.append((30, {28: 1, 29: 1} if linear else {29: 1}, 1, linear, random.permutation(15).tolist()))
    assert bool(apply_claims(create_gate_proof([1] * 15, 8), *claims)) == is_true


def test_the_partial_sums_workspace_grows_when_a_step_needs_it():
    """Distinct weights give tens of thousands of distinct sums."""
    weights = np.random.default_rng(0).integers(10_000, 30_000, 30).tolist()
    proof, half = create_gate_proof(weights, sum(weights) // 2), sum(weights) // 2
    doubled = {source: 2 * weight for source, weight in enumerate(weights)}
    assert apply_claims(proof, (31, doubled, 2 * half - 1, 0, range(30)), use_jit=True)
    assert not apply_claims(proof, (31, doubled, 2 * half + 1, 0, range(30)), use_jit=True)
