"""Tests of rules without a bias, of covering with a chosen radius, and of the winner-take-all circuit."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import mplogic

CIRCUITS = Path(__file__).parents[2] / "circuits"


def test_a_perceptron_without_a_bias_learns_the_textbook_fruit_weights():
    rows = [[1, -1, -1], [1, 1, -1]]
    model = mplogic.Perceptron(bias=False, weights=[0, 0, 0], rate=0.5).fit(rows, [0, 1])
    assert (model.weights_.tolist(), model.thresholds_.tolist()) == ([[0, 1, 0]], [0])


@pytest.mark.parametrize("rule", [mplogic.Perceptron, mplogic.Hebb, mplogic.AdalineClassifier])
def test_without_a_bias_scaled_inputs_keep_the_boundary_through_the_origin(rule):
    rows = np.random.default_rng(0).uniform(20, 90, (60, 2))
    rows = rows[abs(rows[:, 0] - rows[:, 1]) > 10]
    assert rule(bias=False).fit(rows, rows[:, 0] > rows[:, 1]).thresholds_.tolist() == [0]


@pytest.mark.parametrize("threshold", [-1, 0, 1])
def test_the_perceptron_says_exactly_when_a_fixed_threshold_cannot_work(threshold):
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weight_grid = itertools.product(np.arange(-2, 2.1, 0.25), repeat=2)
    possible = {tuple(rows @ weights >= threshold) for weights in weight_grid}
    for labels in itertools.product([False, True], repeat=4):
        if sum(labels) in (1, 3) or sum(labels) == 2 and labels[0] != labels[3]:  # linearly separable
            training = mplogic.learn(rows, "perceptron", labels=np.array(labels), bias=False, threshold=threshold)
            assert training.net.units[0].threshold == threshold
            assert training.succeeded == (labels in possible) == ("needs a bias" not in repr(training))


@pytest.mark.parametrize("radius", [0.5, 3])
def test_a_cue_recalls_the_nearest_pattern_within_the_radius(radius):
    random = np.random.default_rng(1)
    patterns, cues = 1000 + random.uniform(0, 6, (8, 2)), 1000 + random.uniform(-3, 9, (500, 2))
    distances = np.linalg.norm(cues[:, None] - patterns, axis=2)
    expected = [patterns[row.argmin()].tolist() if row.min() <= radius else [None, None] for row in distances]
    assert mplogic.CoverMemory(radius=radius).fit(patterns).predict(cues).tolist() == expected


def test_a_ball_includes_its_boundary_and_an_overlap_is_noted():
    training = mplogic.learn([[0, 0, 0, 0], [1, 1, 1, 1]], "cover", memory=True, radius=1)
    assert training.net.predict([[0, 1, 0, 0]]).tolist() == [[0, 0, 0, 0]]
    assert "row 0 and row 1 overlap" in training.notes[0] and "under 1," in training.notes[0]


@pytest.mark.parametrize("options", [{"radius": 0}, {"radius": 1, "method": "classic"}, {"radius": 1, "margin": 0.5}])
def test_invalid_radius_options_are_rejected(options):
    with pytest.raises(mplogic.InputError, match="radius"):
        mplogic.learn([[0], [1]], "cover", memory=True, **options)


def test_the_strongest_held_input_takes_all():
    rows = np.array(list(itertools.permutations([0, 0.1, 0.7, 0.9, 0.91, 1], 3)))
    run = mplogic.run(CIRCUITS / "timed/winner_takes_all.json", rows[:, None].repeat(60, axis=1))
    assert np.column_stack([run[y][:, -1] for y in ("y1", "y2", "y3")]).tolist() == np.eye(3)[rows.argmax(1)].tolist()
