import math

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mplogic import Backprop, BackpropRegressor
from mplogic.learning.backprop import Layers
from mplogic.learning.rule_base import DivergenceError

PAIRS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.mark.parametrize("hidden", ["logistic", "bipolar"])
@pytest.mark.parametrize(("output", "cross_entropy"), [("logistic", False), ("logistic", True), ("linear", False)])
def test_the_gradient_matches_finite_differences(hidden, output, cross_entropy):
    random = np.random.default_rng(0)
    layers = Layers([3, 4, 3, 2], [hidden, hidden, output], cross_entropy, np.float64)
    start = random.normal(size=layers.parameters.shape)
    data = random.normal(size=(5, 3)), random.random((5, 2)), random.random((5, 2)) < 0.8

    def compute_loss(parameters):
        layers.parameters[:] = parameters
        return layers.compute_gradient(*data)

    slopes = [(compute_loss(start + step) - compute_loss(start - step)) / 2e-6 for step in 1e-6 * np.eye(len(start))]
    compute_loss(start)
    assert layers.gradient == pytest.approx(slopes, abs=1e-7)


def test_the_classic_rule_steps_as_the_textbook_formulas_do():
    w, t, v, u = 0.3, 0.1, -0.4, 0.2
    model = Backprop(method="classic", rate=0.5, epochs=1, weights=[[[w]], [[v]]], threshold=[[t], [u]])
    for x, expected in (2, 1), (-1, 0):
        h = 1 / (1 + math.exp(t - w * x))
        y = 1 / (1 + math.exp(u - v * h))
        output_delta = (expected - y) * y * (1 - y)
        hidden_delta = output_delta * v * h * (1 - h)
        w, t, v, u = (
            w + 0.5 * hidden_delta * x,
            t - 0.5 * hidden_delta,
            v + 0.5 * output_delta * h,
            u - 0.5 * output_delta,
        )
    units = model.fit([[2], [-1]], [1, 0]).net_.units
    assert [n for unit in units for n in (unit.synapses[0].weight, unit.threshold)] == pytest.approx([w, t, v, u])
    assert model.history_.steps[-1][-2:] == (pytest.approx((w, v)), pytest.approx((t, u)))


@pytest.mark.parametrize("settings", [{}, {"random_state": 1}, {"method": "classic"}, {"transfer": "bipolar"}])
def test_it_learns_xor(settings):
    assert Backprop(**settings).fit(PAIRS, XOR).net_.evaluate(PAIRS).ravel() == pytest.approx(XOR, abs=0.1)


def test_it_learns_a_curve_with_a_large_offset_and_scale():
    x = np.linspace(-3, 3, 60)[:, None]
    expected = 1e6 + 500 * np.sin(x[:, 0])
    assert BackpropRegressor().fit(x, expected).predict(x) == pytest.approx(expected, abs=15)


def test_divergence_is_an_error():
    with pytest.raises(DivergenceError, match="lower the rate"):
        BackpropRegressor(method="classic", rate=50).fit(PAIRS, XOR)


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_it_comes_within_two_points_of_scikit_learn(name):
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    baseline = make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0))
    assert cross_val_score(Backprop(), *data).mean() >= cross_val_score(baseline, *data).mean() - 0.02
