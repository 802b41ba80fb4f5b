import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic import Circuit, InputError, Net, Synapse, Unit

INPUTS = ["a", "b", "c"]
BITS = st.lists(st.integers(0, 1), min_size=6, max_size=6)


@st.composite
def generate_timed_net(draw):
    """Nets with vetoes, feedback and start values. The outputs are named like the inputs, so that they chain."""
    names, units = ["u0", "u1", "u2", "u3"], []
    for index, name in enumerate(names):
        synapses = []
        for source in draw(st.lists(st.sampled_from(INPUTS + names), max_size=3)):
            delay, weight = draw(st.integers(source in names[index:], 2)), draw(st.integers(-2, 2))
            synapses.append(Synapse(source, weight or 1, weight == 0, delay))
        units.append(Unit(name, draw(st.integers(-1, 2)), synapses, draw(st.integers(0, 1))))
    return Net(INPUTS, {name: draw(st.sampled_from(INPUTS + names)) for name in INPUTS}, units)


def run_net(net, inputs):
    return {name: values.tolist() for name, values in net.run(inputs).outputs.items()}


@pytest.fixture
def adder_net(full_adder_net):
    circuit, carry, total = Circuit("adder"), 0, []
    for index, (a, b) in enumerate(zip(circuit.add_input("a", 70), circuit.add_input("b", 70), strict=True)):
        outputs = circuit.instantiate(full_adder_net, f"bit{index}", a=a, b=b, cin=carry)
        carry = outputs["cout"]
        total.append(outputs["sum"])
    circuit.add_output("y", [*total, carry])
    return circuit.build_net()


@given(generate_timed_net(), generate_timed_net(), st.fixed_dictionaries(dict.fromkeys(INPUTS, BITS)))
def test_a_chain_runs_like_its_parts_in_turn(first, second, inputs):
    assert run_net(first.chain(second), inputs) == run_net(second, run_net(first, inputs))


@given(generate_timed_net(), st.integers(0, 1), st.integers(0, 1), BITS)
def test_fixed_inputs_equal_constant_ones(net, a, b, c):
    fixed = net.fix_inputs(a=a, b=b)
    assert fixed.inputs == ("c",)
    assert run_net(fixed, {"c": c}) == run_net(net, {"a": [a] * 6, "b": [b] * 6, "c": c})


def test_words_have_any_width(adder_net):
    assert adder_net.evaluate_words(a=2**70 - 1, b=5) == {"y": 2**70 + 4}
    assert adder_net.evaluate_words(a=range(3), b=2**69) == {"y": [2**69, 2**69 + 1, 2**69 + 2]}
    assert adder_net.fix_inputs(b=9).evaluate_words(a=3) == {"y": 12}
    assert adder_net.fix_inputs(a=1, b=9).evaluate_words() == {"y": 10}
    assert "module adder (\n  input wire [69:0] a," in adder_net.to_verilog()


def test_words_follow_the_declared_order_and_sign():
    net = mplogic.compile("module m(input signed [0:2] a, output signed [5:3] y); assign y = a[0:2]; endmodule")
    assert net.evaluate_words(a=range(-4, 4)) == {"y": list(range(-4, 4))}
    assert net.chain(net, a="y").rename(a="x").evaluate_words(x=-3) == {"y": -3}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"a": 2**70, "b": 0}, "must be a 70-bit unsigned integer"),
        ({"a": -1, "b": 0}, "must be a 70-bit unsigned integer"),
        ({"a": 1.5, "b": 0}, "must be an integer"),
        ({"a": 1}, "no value was given for the input b"),
        ({"a": 1, "b": 1, "z": 1}, "no input 'z'"),
        ({"a": 1, "b": 1, "a[0]": 1}, "got two values"),
        ({"a": [1], "b": [1, 2]}, "equal length"),
    ],
)
def test_an_invalid_word_is_rejected(adder_net, words, message):
    with pytest.raises(InputError, match=message):
        adder_net.evaluate_words(words)


def test_feedback_through_a_register(adder_net):
    bits = [f"[{index}]" for index in range(70)]
    units = [Unit(f"q{bit}", 1, [Synapse(f"d{bit}", delay=1)]) for bit in bits]
    circuit = Circuit()
    total = circuit.instantiate(adder_net, "add", a=circuit.add_input("x", 70), b="register.q")["y"]
    circuit.instantiate(Net([f"d{bit}" for bit in bits], [u.name for u in units], units), "register", d=total[:70])
    circuit.add_output("total", "add.y")
    assert circuit.build_net().evaluate_words(x=[3, 4, 50]) == {"total": list(itertools.accumulate([3, 4, 50]))}


def test_renaming_swaps_names_and_avoids_hidden_units(xor_net):
    renamed = xor_net.rename(a="both", b="a", y="z")
    assert (renamed.inputs, tuple(renamed.outputs)) == (("both", "a"), ("z",))
    assert mplogic.verify(renamed, "z = both ^ a")
    for names, message in ({"a": "b"}, "two of the inputs"), ({"q": "r"}, "no input, output or unit 'q'"):
        with pytest.raises(InputError, match=message):
            xor_net.rename(names)


def test_a_learned_net_is_renamed_with_its_readouts():
    net = mplogic.learn([[0, 0, "no"], [5, 9, "yes"]], "perceptron").net
    renamed = net.rename({name: f"new_{name}" for name in [*net.inputs, *(unit.name for unit in net.units)]})
    assert renamed.predict([[0, 0], [5, 9]]).tolist() == ["no", "yes"]


def test_a_chain_shares_free_inputs_and_keeps_unused_outputs(full_adder_net, xor_net):
    net = full_adder_net.chain(xor_net, b="cout")
    assert mplogic.verify(net, "sum = a ^ b ^ cin; y = a ^ maj(a, b, cin)")
    with pytest.raises(InputError, match="connect them by keywords"):
        xor_net.chain(full_adder_net)


@pytest.mark.parametrize(
    ("connections", "message"),
    [
        ({"a": "x"}, "nothing drives the input b of instance 'u'"),
        ({"a": "x", "b": "z"}, "driven by 'z', which the circuit does not have"),
        ({"a": "x", "b": ["x", "x"]}, "has width 1, but its driver has width 2"),
        ({"a": "x", "b": 2}, "1-bit unsigned"),
        ({"a": "x", "b": "x", "c": "x"}, "has no input 'c'"),
        ({"a": "x", "b": "u.y"}, "has no delay"),
    ],
)
def test_an_invalid_connection_is_rejected(xor_net, connections, message):
    circuit = Circuit()
    circuit.add_input("x")
    circuit.instantiate(xor_net, "u", connections)
    with pytest.raises(InputError, match=message):
        circuit.build_net()


def test_a_net_with_latency_is_rejected():
    with pytest.raises(InputError, match="has latency"):
        Circuit().instantiate(mplogic.compile("a ^ b", timing="stepped"), "u")


def test_a_chain_keeps_the_clock_of_its_modules():
    net = mplogic.compile("module m(input k, d, output reg q = 0); always @(negedge k) q <= d; endmodule")
    shifter = net.chain(net, d="q")
    assert shifter.evaluate_words(d=[1, 0, 0, 0]) == {"q": [0, 0, 1, 0]}
    assert "always @(negedge k)" in shifter.to_verilog()
