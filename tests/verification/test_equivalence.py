from dataclasses import replace
from random import Random

import pytest

import mplogic
from mplogic.base.errors import InputError
from mplogic.graph.gates import GateBuilder, expand_gates
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.sources import read
from mplogic.spec.spec import Spec, to_spec
from mplogic.verification.equivalence import verify_equivalence
from tests.random_logic import create_random_net, evaluate_net_row, list_all_rows


def expand_to_gates(net):
    return replace(to_spec(net), logic=expand_gates(net.logic, allow_xor=False))


def inject_fault(net, random):
    units = list(net.units)
    unit = units[index := random.randrange(len(units))]
    units[index] = Unit(unit.name, unit.threshold + random.choice([-1, 1]), unit.synapses)
    return replace(net, units=tuple(units))


def assert_counterexample(verdict, left, right):
    row = [verdict.counterexample[name] for name in left.inputs]
    assert verdict.status == "different" and not verdict
    assert (
        list(verdict.left.values())
        == evaluate_net_row(left, row)
        != evaluate_net_row(right, row)
        == [*verdict.right.values()]
    )


def test_small_nets_agree_with_brute_force():
    for seed in range(60):
        net = create_random_net(Random(seed), seed % 7, 6)
        faulty = inject_fault(net, Random(seed))
        assert verify_equivalence(net, expand_to_gates(net))
        if all(evaluate_net_row(net, row) == evaluate_net_row(faulty, row) for row in list_all_rows(len(net.inputs))):
            assert verify_equivalence(net, faulty)
        else:
            assert_counterexample(verify_equivalence(net, faulty), net, faulty)


@pytest.mark.parametrize("units", [30, 400])
def test_wide_nets_are_proved_and_their_injected_faults_are_found(units):
    detected_count = 0
    for seed in range(4):
        net = create_random_net(Random(seed), 60, units)
        faulty = inject_fault(net, Random(seed))
        assert verify_equivalence(expand_to_gates(net), net)
        if not (verdict := verify_equivalence(expand_to_gates(net), faulty)):
            assert_counterexample(verdict, net, faulty)
            detected_count += 1
    assert detected_count >= 3


@pytest.mark.parametrize("units", [1, 400])
def test_a_fault_that_one_input_in_two_to_the_forty_exposes_is_found(units):
    random = Random(units)
    net, trigger_row = create_random_net(random, 40, units), random.choices([0, 1], k=40)
    synapses = [Synapse(name, inhibits=not bit) for name, bit in zip(net.inputs, trigger_row, strict=True)]
    last = net.units[-1].name
    trap = [
        Unit("trap", sum(trigger_row), synapses),
        Unit("both", 2, ["trap", last]),
        Unit("flipped", 1, ["trap", last, Synapse("both", inhibits=True)]),
    ]
    faulty = Net(net.inputs, {**net.outputs, last: "flipped"}, [*net.units, *trap])
    verdict = verify_equivalence(expand_to_gates(net), faulty)
    assert_counterexample(verdict, net, faulty)
    assert list(verdict.counterexample.values()) == trigger_row


@pytest.mark.parametrize("extra_inputs", [0, 60])
def test_the_dont_cares_of_either_side_are_respected(extra_inputs):
    gates = GateBuilder(2 + extra_inputs)
    a, b, *others = gates.inputs
    b = gates.create_threshold([b, *others], [1] * (1 + extra_inputs), 1 + extra_inputs)
    names = ("a", "b", *(f"x{i}" for i in range(extra_inputs)))

    def create_spec(value, dont_care=None):
        return Spec(
            names, ("y", "z"), gates.build_graph([value, a]), dont_care and gates.build_graph([dont_care, dont_care])
        )

    or_literal, xor_literal = gates.create_or(a, b), gates.create_xor(a, b)
    assert verify_equivalence(create_spec(or_literal, gates.create_and(a, b)), create_spec(xor_literal))
    assert verify_equivalence(create_spec(or_literal), create_spec(xor_literal, a))
    assert verify_equivalence(create_spec(0, a), create_spec(1, a ^ 1))
    assert verify_equivalence(create_spec(or_literal, a ^ 1), create_spec(xor_literal)).counterexample == dict.fromkeys(
        names, 1
    )


def test_a_verdict_shows_the_input_both_sides_and_dont_cares():
    gates = GateBuilder(1)
    table = Spec(("a",), ("y", "z"), gates.build_graph([2, 2]), gates.build_graph([0, 1]))
    verdict = verify_equivalence(table, read("z = 1; y = a & b"))
    assert str(verdict) == "different at output y\n  input: a=1 b=0\n  left:  y=1 z=-\n  right: y=0 z=1"
    assert verdict.notes == ("only the second source has the input b",)


def test_names_decide_the_pairing_not_the_order():
    assert verify_equivalence(read("y = a & ~b; z = b", inputs=["b", "a"]), read("z = b; y = ~b & a"))
    assert verify_equivalence(read("p = a"), read("q = a & b | a & ~b"))
    assert verify_equivalence(read("y = a; z = b"), read("y = a; z = ~b; w = a"), outputs=["y"])


@pytest.mark.parametrize("option", [{"effort": "heroic"}, {"time_limit": 0}, {"time_limit": "1"}])
def test_an_invalid_option_is_rejected(option):
    with pytest.raises(InputError):
        verify_equivalence(read("a"), read("a"), **option)


def test_a_counterexample_that_the_units_do_not_confirm_is_not_reported():
    net = mplogic.Net(["a", "b"], ["y"], [mplogic.Unit("y", 2, ["a", "b"])])
    vars(net)["logic"] = read("a | b").logic  # as a fault in the lowering would leave it
    with pytest.raises(mplogic.InternalError, match="units do not confirm"):
        mplogic.verify(net, "a & b")
