"""Unit counts for generated designs of each kind whose structure the passes recover."""

import itertools

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.base.deadline import Deadline
from mplogic.formats.native.proof import get_proof
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.verification.certificate.identities import BDD
from mplogic.verification.certificate.segments import IdentitySegment
from mplogic.verification.proof_replay import verify_by_proof
from mplogic.verification.verdict import Verdict
from tests.random_netlists import assert_within_limits, build_spec, evaluate_by_definition


def compile_design(source, **options):
    """Return the net for `source`, asserting that it is proved, within the limits, and equal on random rows."""
    net = mplogic.compile(source, model="threshold", **options)
    assert net.report.verdict.status == "proved"
    assert_within_limits(net, "threshold", options.get("max_fanin"), options.get("max_weight", 255))
    rows = np.random.default_rng(0).random((300, len(net.inputs))) < np.linspace(0, 1, 300)[:, None]
    assert np.array_equal(evaluate_by_definition(net, rows), evaluate_rows(source, rows))
    return net


def read_module(ports, body):
    return mplogic.read(f"module m({ports});\n{body}\nendmodule\n")


def read_counter_loop(width, term, threshold):
    return read_module(
        f"input [{width - 1}:0] x, output y",
        f"integer i; reg [9:0] t; localparam [63:0] W = 64'h6A09E667F3BCC908;\n"
        f"always @* begin t = 0; for (i = 0; i < {width}; i = i + 1) t = t + {term}; end\n"
        f"assign y = t >= {threshold};",
    )


def create_layer(weights, thresholds):
    inputs = [f"x{index}" for index in range(weights.shape[1])]
    units = [
        Unit(f"y{index}", int(threshold), [Synapse(x, int(w)) for x, w in zip(inputs, row, strict=True)])
        for index, (row, threshold) in enumerate(zip(weights, thresholds, strict=True))
    ]
    return Net(inputs, {unit.name: unit.name for unit in units}, units)


def create_lookup(builder, inputs, table, output_count):
    """Return the output literals of `table[row]`, as sums of minterms."""
    minterms = [
        builder.create_and([x ^ 1 ^ row >> index & 1 for index, x in enumerate(inputs)]) for row in range(len(table))
    ]
    return [
        builder.create_or([x for x, y in zip(minterms, table, strict=True) if y >> bit & 1])
        for bit in range(output_count)
    ]


@pytest.mark.parametrize(
    ("width", "term", "threshold"), [(23, "x[i]", 9), (40, "(x[i] == W[i])", 22), (20, "x[i] * (1 + i % 3)", 17)]
)
def test_a_counter_loop_with_a_comparison_is_one_unit(width, term, threshold):
    assert len(compile_design(read_counter_loop(width, term, threshold)).units) == 1


def test_a_comparison_of_sums_is_one_unit():
    source = read_module("input [5:0] a, b, c, output y", "wire [6:0] s = a + b; assign y = s > c;")
    assert len(compile_design(source).units) == 1


def test_a_carry_with_exponential_weights_is_left_to_the_adders():
    source = read_module("input [15:0] a, b, c, d, output [17:0] y", "assign y = a + b + c + d;")
    assert len(compile_design(mplogic.compile(source, optimize="none")).units) <= 22


def test_a_saved_bdd_move_proves_only_its_own_source(tmp_path, monkeypatch):
    source = read_counter_loop(70, "x[i]", 31)
    net = compile_design(source, effort="fast")
    net.save(tmp_path / "net.proof")
    assert "rewrite" in mplogic.verify(net, source, proof=tmp_path / "net.proof").method
    proof = get_proof(net)
    index, segment = next((i, x) for i, x in enumerate(proof.segments) if isinstance(x, IdentitySegment))
    identity = segment.identities[0]
    assert [move.kind for move in identity.moves] == [BDD]
    move = identity.moves[0]
    # The search for a counterexample after a rejection would take most of the time.
    monkeypatch.setattr("mplogic.verification.proof_replay.compare_sources", lambda *_: Verdict("undecided", ""))
    for corrupted in (
        identity._replace(new=[identity.new[0] ^ 1]),
        identity._replace(moves=[move._replace(leaves=move.leaves[1:])]),
    ):
        segments = list(proof.segments)
        segments[index] = segment._replace(identities=[corrupted])
        verdict = verify_by_proof(net, source, proof._replace(segments=tuple(segments)), None, "normal", Deadline())
        assert not verdict and "an identity could not be proved" in verdict.method


@pytest.mark.parametrize(("max_fanin", "max_units"), [(16, 16), (8, 40)])
def test_a_wide_neuron_is_split_into_counters(max_fanin, max_units):
    neuron = create_layer(np.random.default_rng(1).choice([-1, 1], (1, 50)), [2])
    assert len(compile_design(neuron, max_fanin=max_fanin).units) <= max_units


def test_the_neurons_of_a_layer_share_counters():
    layer = create_layer(np.random.default_rng(2).choice([-1, 1], (6, 40)), [0, 1, -1, 2, 0, 3])
    assert len(compile_design(layer, max_fanin=16).units) <= 51


@pytest.mark.parametrize(("options", "max_units"), [({}, 102), ({"max_fanin": 6}, 108)])
def test_a_crc_costs_the_same_as_a_loop_and_as_rows(options, max_units):
    def build_crc(builder, inputs, is_flat):
        state = [{index} if is_flat else x for index, x in enumerate(inputs[:16])]
        xor = set.symmetric_difference if is_flat else lambda a, b: builder.create_xor([a, b])
        for index in range(16, 32):
            feedback = xor(state[-1], {index} if is_flat else inputs[index])
            state = [feedback, *(xor(x, feedback) if 0x8BB7 >> bit & 1 else x for bit, x in enumerate(state[:-1], 1))]
        return [builder.create_xor([inputs[index] for index in sorted(row)]) for row in state] if is_flat else state

    for is_flat in False, True:
        spec = build_spec(32, lambda builder, inputs, is_flat=is_flat: build_crc(builder, inputs, is_flat))
        assert len(compile_design(spec, **options).units) <= max_units


def test_copies_of_a_table_cost_about_as_much_as_the_table_alone():
    table = np.random.default_rng(3).permutation(32).tolist()
    single = compile_design(build_spec(5, lambda builder, inputs: create_lookup(builder, inputs, table, 5)))

    def build_copies(builder, inputs):
        groups = [list(group) for group in itertools.batched(inputs, 5, strict=True)]
        return [y for index, x in enumerate(groups) for y in create_lookup(builder, x[:: 1 - index % 2 * 2], table, 5)]

    assert len(compile_design(build_spec(30, build_copies)).units) <= 6 * (len(single.units) + 1)


@pytest.mark.parametrize(
    ("ports", "assignment", "max_units"),
    [
        ("input [19:0] a, b, input s, output [19:0] y", "s ? a - b : a + b", 47),
        ("input [5:0] a, b, c, d, input s, output [11:0] y", "s ? a * b : c * d", 76),  # 69 to 72, by seed
    ],
)
def test_exclusive_operators_share_their_adders(ports, assignment, max_units):
    assert len(compile_design(read_module(ports, f"assign y = {assignment};")).units) <= max_units


def test_a_shuffled_table_of_a_product_costs_as_much_as_the_product():
    rng = np.random.default_rng(4)
    table = [(row >> 5) * (row & 31) for row in range(1 << 10)]

    def build_table(builder, inputs):
        return rng.permutation(create_lookup(builder, rng.permutation(inputs).tolist(), table, 10)).tolist()

    product = compile_design(read_module("input [4:0] a, b, output [9:0] y", "assign y = a * b;"))
    assert len(compile_design(build_spec(10, build_table)).units) <= len(product.units) + 2
