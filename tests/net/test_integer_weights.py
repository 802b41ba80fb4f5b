from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic.base.errors import InputError
from mplogic.net.coding import Lifting, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.real_valued import evaluate_real

NUMBERS = (
    st.integers(-9, 9).map(lambda n: n / 10)
    | st.integers(-6, 6).map(lambda n: n / 3)
    | st.floats(-2, 2).filter(lambda x: abs(x) > 1e-6)
)
BITS = np.array(list(product([0, 1], repeat=3)))


@st.composite
def generate_two_valued_nets(draw):
    lifting = draw(st.sampled_from([None, Lifting("square")]))
    names, units = ["a", "b", "c"], []
    for name in "uvw":
        sources = draw(st.lists(st.sampled_from(names + ["square"] * bool(lifting)), max_size=4))
        synapses = [Synapse(source, draw(NUMBERS)) for source in sources]
        synapses += [
            Synapse(source, inhibits=True) for source in draw(st.lists(st.sampled_from(names[1:]), max_size=1))
        ]
        units.append(Unit(name, draw(NUMBERS), synapses, transfer=draw(st.sampled_from(["step", "sign"]))))
        names.append(name)
    scaling = draw(st.sampled_from([{}, {"a": Scaling(0.5, 0.5)}, {"a": Scaling(0, 3)}]))
    domain = draw(st.sampled_from(["binary", "bipolar"]))
    return Net(names[:3], {name: name for name in "uvw"}, units, domain=domain, scaling=scaling, lifting=lifting)


@given(generate_two_valued_nets())
def test_integer_weights_fire_exactly_when_the_real_ones_do(net):
    integer_net = net.to_integers()
    rows = 2 * BITS - 1 if net.domain == "bipolar" else BITS
    assert integer_net.model != "real"
    assert (integer_net.evaluate(BITS) == (evaluate_real(net, rows) > 0)).all()


@pytest.mark.parametrize(("weights", "threshold"), [((0.5, 0.5), 0.75), ((0.1, 0.7), 0.8), ((0.1, 0.2), 0.1 * 3)])
def test_decimal_weights_give_and_despite_rounding(weights, threshold):
    net = Net(["a", "b"], {"y": "y"}, [Unit("y", threshold, map(Synapse, "ab", weights))])
    assert net(1, 1) == {"y": 1}
    assert mplogic.verify(net, "a & b")
    assert str(net.to_sympy()["y"]) == "a & b"
    assert mplogic.compile(net).model == "mp"


def test_a_weight_left_over_from_rounding_still_breaks_ties():
    unit = Unit("y", 0, [Synapse("a", 0.7), Synapse("b", -1e-30)])
    assert mplogic.verify(Net(["a", "b"], {"y": "y"}, [unit]), "a | ~b")


def test_a_unit_too_wide_to_enumerate_is_still_exact():
    random = np.random.default_rng(0)
    weights, rows = random.integers(-99, 100, 40), random.integers(0, 2, (2000, 40))
    names = [f"x{n}" for n in range(40)]
    net = Net(names, {"y": "y"}, [Unit("y", 0.07, map(Synapse, names, weights / 100))])
    expected = [Fraction(int(total), 100) >= Fraction(7, 100) for total in rows @ weights]
    assert net.to_integers().evaluate(rows).ravel().tolist() == net.evaluate(rows).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("unit", "options", "message"),
    [
        (Unit("y", 0, ["a"], transfer="logistic"), {}, "is logistic"),
        (Unit("y", 0, ["a"]), {"domain": "real"}, "real numbers"),
        (Unit("y", 0, ["h"]), {"lifting": Lifting("h", 2)}, "sphere"),
        (Unit("y", 0, [Synapse("y", delay=1)], transfer="sign"), {}, "before step 0"),
    ],
)
def test_a_non_boolean_net_is_rejected_with_the_reason(unit, options, message):
    with pytest.raises(InputError, match=message):
        Net(["a"], {"y": "y"}, [unit], **options).to_integers()
