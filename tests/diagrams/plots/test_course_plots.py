"""Tests of the plots of transfer functions, recall and damage."""

import numpy as np
import pytest

import mplogic

DEFINITIONS = {
    "step": lambda x: x >= 0,
    "sign": lambda x: np.where(x > 0, 1, -1),
    "linear": lambda x: x,
    "piecewise": lambda x: np.minimum(np.maximum(x, 0), 1),
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "bipolar": lambda x: (1 - np.exp(-x)) / (1 + np.exp(-x)),
    "stochastic": lambda x: 1 / (1 + np.exp(-x)),
}


def test_each_graph_follows_the_definition_of_its_function():
    figure = mplogic.plot(transfer="all", gain=2)
    for axes, (name, function) in zip(figure.axes, DEFINITIONS.items(), strict=True):
        x, y = np.hstack([line.get_data() for line in axes.lines if len(line.get_xdata()) > 2])
        assert axes.get_title().startswith(name) and np.allclose(y, function(2 * x))


def test_the_probability_is_plotted_against_the_sum_and_the_temperature():
    left, right = mplogic.plot(temperature=[0.5, 2]).axes
    assert [line.get_label() for line in left.lines] == ["0.5", "2"]
    x, y = left.lines[0].get_data()
    assert np.allclose(y, 1 / (1 + np.exp(-x / 0.5)))
    temperature, y = right.lines[0].get_data()
    assert np.allclose(y, 1 / (1 + np.exp(-float(right.lines[0].get_label()) / temperature)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one of"),
        ({"source": "a", "transfer": "step"}, "exactly one of"),
        ({"transfer": "step", "sphere": True}, "do not apply"),
        ({"temperature": 1, "gain": 2}, "requires transfer"),
        ({"transfer": "stepp"}, "transfer must be one of"),
        ({"temperature": 0}, "temperature must be"),
    ],
)
def test_options_that_do_not_apply_are_rejected(options, message):
    with pytest.raises(mplogic.InputError, match=message):
        mplogic.plot(**options)


def test_a_memory_plots_each_cue_above_its_pattern():
    net = mplogic.learn([[1, 1, 0, 0], [0, 0, 1, 1]], "cover", memory=True, radius=1).net
    panels = mplogic.plot(net, data=[[1, 1, 0, 1], [1, 0, 1, 0]]).axes
    assert [panels[index].collections[0].get_array().tolist() for index in (0, 2)] == [
        [[1, 1], [0, 1]],
        [[1, 1], [0, 0]],
    ]
    assert [axes.get_xlabel() for axes in panels[2:]] == ["1 value changed", "rejected"]


def test_damage_has_a_bar_for_each_fault():
    bars, variation = mplogic.damage("a & b", vary=10).plot().axes
    assert [bar.get_width() for bar in bars.patches] == [25, 75]
    assert variation.lines[0].get_xydata().tolist() == [[10, 0]]
