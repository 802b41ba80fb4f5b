from itertools import product
from pathlib import Path
from random import Random

import pytest

import mplogic
from tests.random_sequential import create_random_machine, create_random_rows, simulate_graph, simulate_with_timing

THIRDS = Path(__file__).parents[2] / "circuits/timed/thirds.csv"


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_the_decoder_net_has_a_unit_for_each_true_row_and_an_or_for_each_output(model):
    net = mplogic.compile("s = a ^ b ^ c; carry = maj(a, b, c)", construction="decoder", model=model)
    assert (len(net.units), net.depth, net.model) == (7 + 2, 2, model)
    for a, b, c in product([0, 1], repeat=3):
        assert net(a, b, c) == {"s": (a + b + c) % 2, "carry": (a + b + c) // 2}


def test_a_dont_care_gets_no_decoder():
    assert len(mplogic.compile("f(a, b) = Σ(1) + d(2, 3)", construction="decoder").units) == 2


def test_a_construction_cannot_be_combined_with_a_goal():
    with pytest.raises(mplogic.InputError, match="construction='decoder' .* cannot be combined with optimize='depth'"):
        mplogic.compile("a ^ b", construction="decoder", optimize="depth")


def test_minskys_net_has_a_unit_for_each_state_and_symbol():
    net = mplogic.compile(THIRDS, construction="minsky")
    assert [unit.name for unit in net.units] == ["R0_0", "R0_1", "R1_0", "R1_1", "R2_0", "R2_1", "y"]


def test_a_stepped_automaton_takes_one_step_for_each_symbol():
    net, bits = mplogic.compile(THIRDS, timing="stepped"), "110100111"
    assert (net.period, len(net.units)) == (1, 7)
    assert simulate_with_timing(net, [[int(bit)] for bit in bits]) == [
        [int(int(bits[:n], 2) % 3 == 0)] for n in range(1, 10)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_any_machine_has_a_minsky_net_of_period_one(seed):
    rng = Random(seed)
    spec, rows = create_random_machine(rng, inputs=rng.randint(0, 2), registers=3), create_random_rows(rng, 20, 2)
    rows = [row[: len(spec.inputs)] for row in rows]
    options = {"model": rng.choice(["mp", "threshold"]), "timing": rng.choice(["instant", "stepped"])}
    net = mplogic.compile(spec, construction="minsky", **options)
    assert (
        net.period == 1 and net.report.verdict and simulate_with_timing(net, rows) == simulate_graph(spec.logic, rows)
    )


def test_overlapping_transitions_fire_exactly_one_pair(tmp_path):
    (tmp_path / "m.kiss2").write_text(".i 2\n.o 2\n1- * a 1-\n-1 a a -1\n00 a b 00\n0- b b 00\n11 b * -0\n")
    net = mplogic.compile(tmp_path / "m.kiss2", construction="minsky")
    run = net.run(create_random_rows(Random(0), 50, 2), units=True)
    assert (sum(run.units.values()) == 1).all()


@pytest.mark.parametrize("model", ["mp", "threshold"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [("a ^ b", ["a'b", "ab'"]), ("hot & ~wet", ["hot·wet'"]), (f"{'a_' * 16} & ~wet", ["m2"])],
)
def test_a_decoder_unit_is_named_after_its_term(source, expected, model):
    assert [unit.name for unit in mplogic.compile(source, construction="decoder", model=model).units] == [
        *expected,
        "y",
    ]
