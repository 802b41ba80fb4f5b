"""A saved proof proves its own net, and no corruption of it proves a net that differs from the source."""

import random as chance
from dataclasses import replace

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.base.deadline import Deadline
from mplogic.formats.native.proof import get_proof
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.identities import CONE, FLIP, SUM, Identity, Move
from mplogic.verification.certificate.linear_forms import Delay, LinearForms
from mplogic.verification.certificate.saved_proof import SavedProof, UnitCopy
from mplogic.verification.certificate.segments import (
    Claims,
    IdentitySegment,
    InvalidProofError,
    Premise,
    RewriteSegment,
    SpliceSegment,
)
from mplogic.verification.certificate.validation import unpack_premise
from mplogic.verification.proof_replay import verify_by_proof
from tests.random_sequential import create_random_machine

DESIGN = """module mixed (input [5:0] a, input [5:0] b, input [5:0] c, output [7:0] s, output [5:0] m);
  assign s = a + b + c;
  assign m = a > b ? a ^ c : b & ~c;
endmodule
"""
COUNTER = """module counter (input clk, input [8:0] a, output reg [8:0] q);
  initial q = 5;
  always @(posedge clk) q <= (q + a) ^ (q >> 1);
endmodule
"""


def read_verilog(directory, text):
    (directory / "design.v").write_text(text)
    return mplogic.read(directory / "design.v")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return read_verilog(tmp_path_factory.mktemp("source"), DESIGN)


@pytest.fixture(scope="module", params=["threshold", "mp"])
def net(request, source):
    compiled = mplogic.compile(source, model=request.param, effort="fast")
    assert compiled.report.derivation
    return compiled


def verify_with_proof(net, source, saved_proof):
    return verify_by_proof(net, source, saved_proof, None, "normal", Deadline())


def have_same_table(left, right):
    return np.array_equal(mplogic.truth_table(left).packed, mplogic.truth_table(right).packed)


@pytest.mark.parametrize("extension", ["json", "net", "th", "v"])
def test_a_proof_proves_its_net_after_a_round_trip(net, source, tmp_path, extension):
    net.save(tmp_path / f"net.{extension}")
    net.save(tmp_path / "net.proof")
    for sides in (tmp_path / f"net.{extension}", source), (source, tmp_path / f"net.{extension}"):
        verdict = mplogic.verify(*sides, proof=tmp_path / "net.proof")
        assert verdict and "rewrites in the proof" in verdict.method and "source equals" not in verdict.method


def test_signals_match_by_name_in_any_order(net, source):
    reordered = Net(net.inputs[::-1], dict(reversed(net.outputs.items())), net.units[::-1])
    assert mplogic.verify(reordered, source, proof=net)
    assert mplogic.verify(reordered, source, proof=net, outputs=source.outputs[:2])
    swapped = replace(source, inputs=(source.inputs[1], source.inputs[0], *source.inputs[2:]))
    assert mplogic.verify(net, swapped, proof=net).status == "different"


def test_the_source_may_come_in_another_form(net, source):
    verdict = mplogic.verify(net, mplogic.compile(source, optimize="none"), proof=net)
    assert verdict and "the source equals its start" in verdict.method


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("s = a ^ b; c = a & b", {}),
        ("y = a; z = 0; n = ~a", {}),
        ("y = (a ^ b) | ~c", {"optimize": "none", "model": "threshold"}),
        ("y = (a ^ b) | ~c", {"construction": "decoder"}),
        ("F(a, b, c) = m(1, 2) + d(3, 7)", {}),
        (" ^ ".join(f"x{i}" for i in range(24)), {"model": "threshold"}),
        ("y = a ^ b", {"timing": "stepped"}),
        ("y(t) = x(t-2) ^ y(t-1)", {}),
        ("y(t) = x(t-2) ^ y(t-1)", {"timing": "stepped"}),
        ("regex:1(01)*1", {"construction": "minsky"}),
    ],
)
def test_every_kind_of_compile_gives_a_proof_that_fits_no_other_net(text, options, tmp_path):
    net = mplogic.compile(text, **options)
    for name in "net.json", "net.proof":
        net.save(tmp_path / name)
    assert mplogic.verify(tmp_path / "net.json", text, proof=tmp_path / "net.proof")
    silent = replace(net, units=[replace(unit, threshold=1000) for unit in net.units])
    assert mplogic.verify(silent, text, proof=tmp_path / "net.proof").status == "different"


@pytest.mark.parametrize("timing", ["instant", "stepped"])
def test_the_rewrites_of_one_step_prove_a_net_with_delays(tmp_path, timing):
    source = read_verilog(tmp_path, COUNTER)
    net = mplogic.compile(source, model="threshold", effort="fast", timing=timing)
    saved_proof = get_proof(net)
    assert (
        saved_proof.segments
        and (verdict := verify_with_proof(net, source, saved_proof))
        and "the net equals" not in verdict.method
    )
    assert (
        verify_with_proof(net, read_verilog(tmp_path, COUNTER.replace("q = 5", "q = 4")), saved_proof).status
        == "different"
    )
    for delay in Delay(2, 1), Delay(1, 1 - saved_proof.delays[0].initial), Delay(0, 0), Delay(1, 2):
        assert (
            verify_with_proof(net, source, saved_proof._replace(delays=[delay, *saved_proof.delays[1:]])).status
            == "undecided"
        )


@pytest.mark.parametrize("seed", range(30))
def test_no_retiming_claim_proves_a_net_with_wrong_timing(seed):
    random = chance.Random(seed)
    source = create_random_machine(random, registers=3)
    net = mplogic.compile(source, effort="fast", timing=random.choice(["instant", "stepped"]))
    saved_proof = get_proof(net)
    assert "the net equals" not in (verdict := verify_with_proof(net, source, saved_proof)).method and verdict
    for _ in range(8 * bool(net.units)):
        units, index = list(net.units), random.randrange(len(net.units))
        unit, extra_delay = units[index], random.randrange(2)
        synapses = [synapse._replace(delay=synapse.delay + extra_delay) for synapse in unit.synapses]
        units[index] = replace(unit, synapses=synapses, start=unit.start if extra_delay else 1 - unit.start)
        other = replace(net, units=units, latency=net.latency + (random.random() < 0.2))
        copies = [
            x._replace(lag=x.lag + extra_delay * (x.unit == unit.name or random.random() < 0.2))
            for x in saved_proof.copies
        ]
        copies += [UnitCopy(name, node, 0) for node, name in enumerate(net.inputs[::-1]) if random.random() < 0.3]
        assert mplogic.verify(other, source) or not verify_with_proof(
            other, source, saved_proof._replace(copies=copies)
        )


def mutate_net(random, net):
    units, index = list(net.units), random.randrange(len(net.units))
    synapses, threshold = list(units[index].synapses), units[index].threshold
    old = synapses.pop(random.randrange(len(synapses)))
    kind = random.randrange(5)
    if kind == 0:
        synapses, threshold = [old, *synapses], threshold + random.choice([-1, 1])
    elif kind == 1:  # raising a weight that already reaches the threshold could leave the unit's function unchanged
        is_sufficient = old.weight >= threshold and not old.inhibits
        synapses.append(Synapse(old.source, -old.weight if is_sufficient else old.weight + 1 or 1))
    elif kind == 2:
        synapses.append(old._replace(source=random.choice([x for x in net.inputs if x != old.source])))
    elif kind == 3:
        first, second = random.sample(list(net.outputs), 2)
        return replace(net, outputs={**net.outputs, first: net.outputs[second], second: net.outputs[first]})
    units[index] = Unit(units[index].name, threshold, synapses)
    return replace(net, units=units)


@pytest.mark.parametrize("seed", range(25))
def test_a_changed_net_is_never_proved(net, source, seed):
    other = mutate_net(chance.Random(seed), net)
    verdict = mplogic.verify(other, source, proof=net)
    assert verdict.status == ("undecided" if have_same_table(other, source) else "different")
    assert "the proof does not apply: it ends in another net" in " ".join([verdict.method, *verdict.notes])
    assert not Proof.check_net(replay_proof(get_proof(net)), other, get_proof(net).units.tolist(), net.model == "mp")


def test_the_proof_of_another_net_does_not_prove_a_correct_net(net, source):
    for other in mplogic.compile("a & b"), mplogic.compile(source, optimize="none"):
        verdict = mplogic.verify(net, source, proof=other)
        assert verdict.status == "undecided" and "does not apply" in verdict.method and "equal" in verdict.notes[0]


def test_a_proof_does_not_carry_over_to_another_source(net, tmp_path):
    other = read_verilog(tmp_path, DESIGN.replace("a > b", "a > b || {a, b, c} == 18'o051141"))
    verdict = mplogic.verify(net, other, proof=net)
    assert verdict.status == "different" and "it starts from another source" in verdict.notes[0]


def replay_proof(saved_proof):
    inputs, outputs = len(saved_proof.inputs), len(saved_proof.outputs)
    proof = Proof(unpack_premise(saved_proof.premise, inputs, outputs), inputs, outputs, saved_proof.premise)
    for segment in saved_proof.segments:
        proof = proof.apply_segment(segment, use_jit=True)
    return proof


def corrupt_value(random, value):
    """Return a copy of `value` with one number changed, removed or duplicated."""
    if isinstance(value, int | np.integer):
        nearby_values = [value + 1, value - 1, -value - 1, value + random.randint(-20, 20), random.randrange(100)]
        return random.choice([*nearby_values, *nearby_values, 1 << 31, 1 << 62, -(1 << 63)])
    is_array, is_record = isinstance(value, np.ndarray), hasattr(value, "_fields")
    parts = value.tolist() if is_array else list(value)
    if parts:
        index = random.randrange(len(parts))
        repeat_count = 1 if is_record else random.choice([1] * 9 + [0, 2])
        parts[index : index + 1] = (
            [corrupt_value(random, parts[index])] if repeat_count == 1 else [parts[index]] * repeat_count
        )
    return np.array(parts, np.int64) if is_array else value._make(parts) if is_record else parts


@pytest.mark.parametrize("kernels", ["", "checked"])
def test_a_corrupted_derivation_is_rejected_or_still_equals_the_source(net, source, kernels, monkeypatch):
    """Whatever net the corrupted steps lead to could be presented with them, so it must equal the source."""
    monkeypatch.setenv("MPLOGIC_KERNELS", kernels)
    saved_proof, random, rejected_count = get_proof(net), chance.Random(1), 0
    for _ in range(120):
        try:
            end = replay_proof(saved_proof._replace(segments=corrupt_value(random, saved_proof.segments)))
            forms = LinearForms(end.equations._replace(linear=0 * end.equations.linear), end.input_count, vetoes=False)
            assert have_same_table(
                replace(source, logic=forms.build_graph(forms.sort_nodes(), end.output_count, [])), source
            )
        except InvalidProofError:
            rejected_count += 1
    assert rejected_count > 40


def test_no_corruption_proves_a_wrong_net(net, source):
    random, saved_proof = chance.Random(2), get_proof(net)
    faulty_net = next(
        other for other in iter(lambda: mutate_net(random, net), None) if not have_same_table(other, source)
    )
    for field in ["premise", "segments", "units"] * 10:
        corrupted_proof = saved_proof._replace(**{field: corrupt_value(random, getattr(saved_proof, field))})
        assert verify_with_proof(faulty_net, source, corrupted_proof).status == "different"


def to_arrays(*lists):
    return [np.array(numbers, np.int64) for numbers in lists]


def flatten_equations(equations):
    terms = [term for weights, _ in equations for term in weights.items()]
    return (
        [len(weights) for weights, _ in equations],
        [t for _, t in equations],
        [x for x, _ in terms],
        [w for _, w in terms],
    )


def create_claims(*steps, linear=False):
    """Return claims without windows. Each step is (node, {source: weight}, threshold)."""
    size, threshold, source, weight = flatten_equations([step[1:] for step in steps])
    subject = [step[0] for step in steps]
    return Claims(*to_arrays(subject, size, threshold, [linear] * len(size), [-1] * len(size), source, weight, []))


AND, OR, PORT = ({0: 1, 1: 1}, 2), ({0: 1, 1: 1}, 1), ({3: 1}, 1)
OR_NET = Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", "b"])])


def create_saved_proof(*equations, segments, units=(3,)):
    """Return a proof whose premise is `equations`. Nodes 0 and 1 are the inputs a and b, and node 2 is the port."""
    premise = Premise(*to_arrays(*flatten_equations(equations), []))
    return SavedProof(["a", "b"], ["y"], [], premise, segments, *to_arrays(units), False, [])


def to_node_array(*nodes):
    return np.array(nodes)


def test_a_proof_written_by_hand_is_accepted():
    segment = RewriteSegment(create_claims((3, {0: 2, 1: 2}, 1)), to_node_array(3))
    doubled = Net(["a", "b"], {"y": "y"}, [Unit("y", 1, {"a": 2, "b": 2})])
    assert verify_with_proof(doubled, mplogic.read("a | b"), create_saved_proof(PORT, OR, segments=[segment]))


@pytest.mark.parametrize(
    ("saved_proof", "message"),
    [
        (
            create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims((3, *OR)), to_node_array(3))]),
            "step 1, about node 3",
        ),
        (
            create_saved_proof(
                PORT, AND, segments=[RewriteSegment(create_claims((3, *PORT), (3, *OR)), to_node_array(3))]
            ),
            "step 2, about node 3",
        ),
        (
            create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims((3, *PORT)), to_node_array(3))]),
            "reads itself",
        ),
        (
            create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims((0, {1: 1}, 1)), to_node_array(3))]),
            "step 1, about node 0",
        ),
        (
            create_saved_proof(
                PORT, AND, segments=[RewriteSegment(create_claims((4, *OR), linear=True), to_node_array(3))]
            ),
            "step 1, about node 4",
        ),
        (
            create_saved_proof(
                PORT, AND, segments=[RewriteSegment(create_claims((3, *AND), linear=True), to_node_array(3))]
            ),
            "step 1, about node 3",
        ),
        (create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims(), to_node_array(0, 3))]), "an input"),
        (create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims(), to_node_array(-1))]), "an input"),
        (
            create_saved_proof(PORT, AND, segments=[RewriteSegment(create_claims((1 << 40, *OR)), to_node_array(3))]),
            "does not exist",
        ),
        (
            create_saved_proof(
                PORT, AND, segments=[RewriteSegment(create_claims((4, {0: 1 << 62, 1: 1 << 62}, 1)), to_node_array(3))]
            ),
            "too large",
        ),
        (
            create_saved_proof(
                PORT, AND, segments=[SpliceSegment(create_claims(), create_claims(), to_node_array(0, 0, 0, 2))]
            ),
            "one equation",
        ),
        (
            create_saved_proof(
                PORT, AND, ({4: -1}, 0), segments=[RewriteSegment(create_claims((3, *OR)), to_node_array(3))]
            ),
            "loop",
        ),
        (
            create_saved_proof(({0: 1, 1: 1}, 2), OR, segments=[RewriteSegment(create_claims(), to_node_array(3))]),
            "not a node or its complement",
        ),
        (create_saved_proof(PORT, ({0: 1, 9: 1}, 1), segments=[]), "does not exist"),
        (
            create_saved_proof(PORT, OR, segments=[RewriteSegment(create_claims(), to_node_array(3))]),
            "starts from another source",
        ),
        (create_saved_proof(PORT, OR, segments=[]), "differs from the source"),
        (create_saved_proof(PORT, AND, segments=[], units=[0, 3]), "an input or unknown"),
    ],
)
def test_an_invalid_proof_that_or_equals_and_is_rejected_with_its_reason(saved_proof, message):
    verdict = verify_with_proof(OR_NET, mplogic.read("a & b"), saved_proof)
    assert verdict.status == "different" and message in verdict.notes[0]


def test_unused_nodes_are_left_out_of_the_topological_order():
    equations = unpack_premise(create_saved_proof(PORT, OR, AND, ({}, 0), segments=[]).premise, 2, 1)
    assert LinearForms(equations, 2, vetoes=False).sort_nodes() == [3]


def test_the_time_limit_applies_to_a_proof_without_segments():
    saved_proof = create_saved_proof(PORT, OR, segments=[])
    verdict = verify_by_proof(OR_NET, mplogic.read("a | b"), saved_proof, None, "normal", Deadline(1e-9))
    assert (verdict.status, verdict.method) == ("undecided", "when time ran out")


def test_splicing_takes_each_equation_from_the_list_that_is_named():
    first, second = create_claims((3, {0: 2, 1: 2}, 1)), create_claims((4, *OR), (3, {4: 1}, 1))
    segments = [
        SpliceSegment(first, second, to_node_array(0, 0, 0, 1)),
        RewriteSegment(create_claims(), to_node_array(4, 3)),
    ]
    relayed = Net(["a", "b"], {"y": "y"}, [Unit("h", 1, ["a", "b"]), Unit("y", 1, ["h"])])
    assert verify_with_proof(
        relayed, mplogic.read("a | b"), create_saved_proof(PORT, OR, segments=segments, units=[3, 4])
    )


def test_a_net_over_other_values_is_not_its_equations():
    source, bipolar = mplogic.read("a | b"), replace(OR_NET, domain="bipolar")
    proof = Proof.from_graph(source.logic, source.logic.kind > 0)
    assert proof.check_net(OR_NET, [3], vetoes=False) and not proof.check_net(bipolar, [3], vetoes=False)
    assert verify_with_proof(bipolar, source, create_saved_proof(PORT, OR, segments=[])).status == "different"


HALF_ADDERS = [AND, ({0: 1, 1: 1, 3: -2}, 1), OR, ({3: -1, 5: 1}, 1), ({0: -1, 1: -1}, -1), ({7: -1}, 0)]
"""Nodes 4 and 3 are the sum and carry of a and b. So are 6 and 8."""
TRUE_IDENTITY = Identity(
    old=[8, 6],
    new=[12, 16],
    blocks=[[3, 4]],
    moves=[Move(SUM, 4), Move(FLIP, 8), Move(CONE, 6, [0, 1]), Move(CONE, 8, [0, 1]), Move(CONE, 3, [0, 1])],
)


def replay_identity(identity):
    return replay_proof(create_saved_proof(PORT, *HALF_ADDERS, segments=[IdentitySegment(create_claims(), [identity])]))


def test_a_corrupted_identity_passes_only_if_it_is_still_true():
    value = [[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]]
    for terms, threshold in HALF_ADDERS:
        value.append([int(sum(w * value[x][row] for x, w in terms.items()) >= threshold) for row in range(4)])

    def evaluate_literals(literals):
        return [[bit ^ x & 1 for bit in value[x >> 1]] for x in literals]

    assert replay_identity(TRUE_IDENTITY).equations.source[0] == 8
    random, rejected_count = chance.Random(3), 0
    for _ in range(600):
        identity = corrupt_value(random, TRUE_IDENTITY)
        try:
            replay_identity(identity)
            assert min(identity.old + identity.new) >= 0 and evaluate_literals(identity.old) == evaluate_literals(
                identity.new
            )
        except InvalidProofError:
            rejected_count += 1
    assert rejected_count > 400


def test_a_node_of_a_block_is_linear_only_if_every_sum_makes_it_so():
    or_is_a_sum = Identity([10], [12], [[5], [3, 4]], [Move(SUM, 5), Move(CONE, 6, [0, 1])])
    with pytest.raises(InvalidProofError):
        replay_identity(or_is_a_sum)
