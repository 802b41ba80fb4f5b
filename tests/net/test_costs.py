from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.net.costs import compute_tolerance

weights = st.lists(st.integers(-9, 9).filter(bool) | st.sampled_from([1 << 40, -(1 << 41)]), max_size=7)


def compute_tolerance_exhaustively(weights, threshold):
    margins = [Fraction(1)]
    for pattern in product([0, 1], repeat=len(weights)):
        active = [weight for weight, on in zip(weights, pattern, strict=True) if on]
        if active:
            margins.append(abs(sum(active) - threshold + Fraction(1, 2)) / sum(map(abs, active)))
    return float(100 * min(margins))


@given(weights, st.integers(-12, 20))
def test_tolerance_is_the_minimum_margin_over_all_patterns(weights, threshold):
    assert compute_tolerance(weights, threshold) == pytest.approx(compute_tolerance_exhaustively(weights, threshold))


@given(st.lists(st.tuples(weights, st.integers(-5, 12)), min_size=1, max_size=6))
def test_net_tolerance_is_the_minimum_over_its_units(inequalities):
    inputs = list("abcdefg")
    units = [
        Unit(f"u{n}", threshold, map(Synapse, inputs, unit_weights))
        for n, (unit_weights, threshold) in enumerate(inequalities)
    ]
    net = Net(inputs, {unit.name: unit.name for unit in units}, units)
    assert net.costs.tolerance == pytest.approx(
        min(compute_tolerance_exhaustively(*inequality) for inequality in inequalities)
    )


def test_costs_count_vetoes_as_synapses_of_weight_one():
    hidden_unit = Unit("h", 3, [Synapse("a", 2), "b"])
    net = Net(["a", "b"], {"y": "y", "z": "a"}, [hidden_unit, Unit("y", 1, ["a", "b", Synapse("h", inhibits=True)])])
    assert net.costs == (2, 5, 2, 10, 2, 3, 2, pytest.approx(100 / 6))


def test_the_report_and_the_command_show_the_costs(cli):
    lines = [
        "1 unit, 2 synapses, depth 1; minimal",
        "weight sum 4, largest weight 1, fan-in 2, fan-out 1, tolerance 25%",
    ]
    for text in str(mplogic.compile("a & b").report), cli("compile", "a & b")[1]:
        assert all(line in text for line in lines)


def test_an_unmet_limit_is_reported_with_the_value_reached(cli):
    status, _, stderr = cli("compile", "a ^ b", "--max-depth", 1)
    assert status == 2 and "--max-depth 1" in stderr and "depth 2" in stderr


@pytest.mark.parametrize("option", [{"max_depth": 0}, {"max_fanout": 1.5}, {"tolerate": -1}, {"tolerate": "5"}])
def test_an_invalid_limit_is_rejected(option):
    [(name, value)] = option.items()
    with pytest.raises(mplogic.InputError, match=f"^{name} must be .+, got {value!r}$"):
        mplogic.compile("a & b", **option)
