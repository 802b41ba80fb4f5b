from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import mplogic
from mplogic import Adaline, AdalineClassifier, Hebb, HebbMemory, Perceptron
from mplogic.base.errors import InputError

PAIRS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("rate", ["0.1", "0.3", "1"])
def test_the_perceptron_history_matches_exact_fractions(rate):
    rows = list(product([0, 1], repeat=3))
    labels = [int(a and (b or not c)) for a, b, c in rows]
    weights, expected, mistakes = [Fraction(0)] * 4, [], 1
    while mistakes:
        mistakes = 0
        for row, label in zip(rows, labels, strict=True):
            total = sum(w * x for w, x in zip(weights, (*row, -1), strict=True))
            error = label - (total >= 0)
            weights = [w + Fraction(rate) * error * x for w, x in zip(weights, (*row, -1), strict=True)]
            mistakes += error != 0
            expected.append(
                (pytest.approx(float(total)), label - error, error, tuple(map(float, weights[:3])), float(weights[3]))
            )
    model = Perceptron(rate=float(rate), weights=[0, 0, 0], threshold=0).fit(rows, labels)
    assert [step[3:6] + step[-2:] for step in model.history_.steps[1:]] == expected
    assert mplogic.verify(model.net_, "x1 & (x2 | ~x3)")


def test_correct_initial_weights_are_unchanged():
    model = Perceptron(weights=[0.5, 0.5], threshold=0.75).fit(PAIRS, [0, 0, 0, 1])
    assert (model.weights_.tolist(), model.thresholds_.tolist(), model.history_.errors) == ([[0.5, 0.5]], [0.75], [0])


def test_the_perceptron_learns_the_apple_and_the_orange():
    fruit = [[1, -1, -1], [1, 1, -1]]
    model = Perceptron(rate=0.5, weights=[0.5, -1, -0.5], threshold=-0.5).fit(fruit, [-1, 1])
    assert model.history_.steps[1][3:] == (2.5, 1, -2, (-1, 1, 1), 1, (-0.5, 0, 0.5), 0.5)
    assert model.net_.evaluate(fruit).tolist() == [[-1], [1]]
    assert mplogic.verify(Perceptron(weights=[0, 1, 0], threshold=0).fit(fruit, [-1, 1]).net_, "y(x1, x2, x3) = x2")


def test_the_perceptron_learns_several_outputs():
    model = Perceptron().fit(PAIRS, [[0, 0], [0, 1], [0, 1], [1, 1]], inputs=["a", "b"], outputs=["both", "either"])
    assert mplogic.verify(model.net_, "both = a & b; either = a | b")


def test_on_xor_the_perceptron_stops_with_a_proof_and_its_best_weights():
    with pytest.warns(ConvergenceWarning, match="not linearly separable. These samples prove it"):
        model = Perceptron(epochs=10**9).fit(PAIRS, [0, 1, 1, 0])
    assert model.overlaps_ == {"y": ({1: 1, 2: 1}, {0: 1, 3: 1}, True)}
    assert model.score(PAIRS, [0, 1, 1, 0]) == 0.75


def test_too_few_epochs_are_not_reported_as_non_separability():
    with pytest.warns(ConvergenceWarning, match="more epochs"):
        assert not Perceptron(epochs=1, weights=0).fit(PAIRS, [0, 0, 0, 1]).overlaps_


def test_many_noisy_samples_leave_nearly_the_best_line():
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 5)) * [1, 10, 100, 1, 1] + 1000
    clean = (rows - 1000) @ [1, 0.1, 0.01, 0, -1] > 0.3
    with pytest.warns(ConvergenceWarning, match="not linearly separable"):
        model = Perceptron().fit(rows, clean ^ (random.random(20_000) < 0.05))
    assert model.score(rows, clean) > 0.95


def test_hebb_adds_each_input_times_its_target():
    model = Hebb().fit([[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, -1])
    assert [step[-2:] for step in model.history_.steps[1:]] == [((1, 1), -1), ((0, 2), 0), ((1, 1), 1), ((2, 2), 2)]
    assert mplogic.verify(Hebb().fit(PAIRS, [0, 1, 1, 1]).net_, "x1 | x2")


@pytest.mark.parametrize("low", [0, -1])
def test_hebb_storage_recalls_patterns_from_noisy_copies(low):
    random = np.random.default_rng(0)
    patterns = random.random((4, 64)) < 0.5
    cues = np.repeat(patterns, 25, axis=0) ^ (random.random((100, 64)) < 0.1)
    recalled = HebbMemory().fit(np.where(patterns, 1, low)).predict(np.where(cues, 1, low))
    assert (recalled == np.repeat(np.where(patterns, 1, low), 25, axis=0)).all(axis=1).mean() >= 0.97


def test_hebb_storage_warns_beyond_its_capacity():
    with pytest.warns(ConvergenceWarning, match="not recalled"):
        HebbMemory().fit(np.random.default_rng(0).integers(0, 2, (12, 16)))


def test_adaline_steps_match_a_manual_calculation():
    # u = (1, 2, -1): error 3, |u|^2 = 6. Then u = (2, 0, -1): output 0.75, error -1.75, |u|^2 = 5.
    model = Adaline(rate=0.5, epochs=1).fit([[1, 2], [2, 0]], [3, -1])
    assert [(step[5], *step[-2:]) for step in model.history_.steps[1:]] == [
        (3, (0.25, 0.5), -0.25),
        (-1.75, pytest.approx((-0.1, 0.5)), pytest.approx(-0.075)),
    ]


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-8), (0.1, 0.02)])
def test_adaline_recovers_the_taps_of_a_linear_filter(noise, tolerance):
    random, taps = np.random.default_rng(0), [0.5, -1.25, 2, 0.125]
    signal = random.normal(size=1000)
    recent = np.lib.stride_tricks.sliding_window_view(signal, 4)[:, ::-1]
    model = Adaline().fit(recent, np.convolve(signal, taps, "valid") + noise * random.normal(size=997))
    assert [synapse.weight for synapse in model.net_.units[0].synapses] == pytest.approx(taps, abs=tolerance)
    assert model.thresholds_ == pytest.approx([0], abs=tolerance)


def test_adaline_as_a_classifier_is_logic():
    assert mplogic.verify(AdalineClassifier().fit(PAIRS, [0, 0, 0, 1]).net_, "x1 & x2")


@pytest.mark.parametrize(
    "model",
    [Perceptron(rate=0), Perceptron(rate=1.5), Perceptron(epochs=0), Perceptron(weights=[1]), Adaline(rate=2)],
    ids=repr,
)
def test_a_setting_out_of_range_is_rejected(model):
    with pytest.raises(InputError, match="must be"):
        model.fit(PAIRS, [0, 0, 0, 1])
