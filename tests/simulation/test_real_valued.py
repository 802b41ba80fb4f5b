import math

import numpy as np
import pytest

from mplogic.base.errors import InputError
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.real_valued import evaluate_real

DEFINITIONS = {
    "step": lambda x: 1 if x >= 0 else 0,
    "sign": lambda x: 1 if x > 0 else -1,
    "linear": lambda x: x,
    "piecewise": lambda x: 0 if x <= 0 else x if x <= 1 else 1,
    "logistic": lambda x: 1 / (1 + math.exp(-x)),
    "bipolar": lambda x: (1 - math.exp(-x)) / (1 + math.exp(-x)),
}


def create_single_unit_net(transfer, gain=1):
    unit = Unit("y", 1, [Synapse("x", 2), Synapse("stop", inhibits=True)], transfer=transfer, gain=gain)
    return Net(["x", "stop"], {"y": "y"}, [unit], domain="real")


@pytest.mark.parametrize("transfer", DEFINITIONS)
def test_a_transfer_function_follows_its_definition(transfer):
    points = [-20, -1, 0.25, 0.5, 0.6, 1, 20]
    actual = create_single_unit_net(transfer, gain=3).evaluate([[x, 0] for x in points]).ravel()
    assert actual == pytest.approx([DEFINITIONS[transfer](3 * (2 * x - 1)) for x in points])
    assert create_single_unit_net(transfer)(x=5, stop=1) == {"y": -1 if transfer in ("sign", "bipolar") else 0}


def test_a_stochastic_unit_fires_with_the_logistic_probability_and_repeats_with_a_seed():
    net, rows = create_single_unit_net("stochastic", gain=1 / 2), np.tile([1.0, 0], (20_000, 1))
    fired = evaluate_real(net, rows, seed=1)
    assert fired.mean() == pytest.approx(1 / (1 + math.exp(-1 / 2)), abs=0.01)
    assert (fired == evaluate_real(net, rows, seed=1)).all()


def test_a_sign_unit_classifies_apples_and_oranges():
    unit = Unit("apple", 0, map(Synapse, ["shape", "texture", "weight"], [0, 1, 0]), transfer="sign")
    net = Net(["shape", "texture", "weight"], {"apple": "apple"}, [unit])
    assert net.evaluate([[1, -1, -1], [1, 1, -1]]).tolist() == [[-1], [1]]


def test_layers_wider_than_a_block_match_matrix_arithmetic():
    random = np.random.default_rng(0)
    first, second, rows = random.normal(size=(300, 2)), random.normal(size=300), random.normal(size=(9000, 2))
    units = [Unit(f"h{n}", 0.1, map(Synapse, "ab", row), transfer="logistic") for n, row in enumerate(first)]
    top = Unit("y", 0, [Synapse(f"h{n}", weight) for n, weight in enumerate(second)], transfer="linear")
    net = Net(["a", "b"], {"y": "y"}, [top, *units], scaling={"b": Scaling(1, 2)})
    expected = 1 / (1 + np.exp(0.1 - (rows - [0, 1]) / [1, 2] @ first.T)) @ second
    assert net.evaluate(rows).ravel() == pytest.approx(expected)


def test_the_nearest_ball_is_the_one_whose_edge_is_nearest():
    def create_ball_unit(name, centre, radius, steepness):
        synapses = [Synapse("x", 2 * centre * steepness), Synapse("square", -steepness)]
        return Unit(name, (centre**2 - radius**2) * steepness, synapses)

    readout = Readout("side", {"left": "l", "right": "r"}, by="distance")
    net = Net(
        ["x"],
        {},
        [create_ball_unit("l", 0, 1, 1000), create_ball_unit("r", 10, 5, 1)],
        lifting=Lifting("square"),
        readouts=[readout],
    )
    rows = [[-1e9], [0], [2.9], [3.1], [6], [1e9]]
    assert net.predict(rows).tolist() == ["left"] * 3 + ["right"] * 3
    assert net.predict(rows, reject=True).tolist() == [None, "left", None, None, "right", None]


def test_no_cap_fires_beyond_the_sphere():
    net = Net(["x"], {"y": "y"}, [Unit("y", 1, ["x", "height"])], lifting=Lifting("height", 5))
    assert evaluate_real(net, [[3], [6]]).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[0, 0], [math.nan, 0]], r"rows\[1\]"), ([["1", "0"]], "numbers"), ([[1]], "shape"), ([[1e308, 0]], "overflows")],
)
def test_invalid_rows_are_rejected(rows, message):
    with pytest.raises(InputError, match=message):
        create_single_unit_net("linear").evaluate(rows)
