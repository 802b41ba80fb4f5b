from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from mplogic.learning.separation import find_overlap


def combine_rows(rows, combination):
    return [
        sum(
            coefficient * Fraction(str(row[i]))
            for index, coefficient in combination.items()
            for row in [[*rows[index], 1]]
        )
        for i in range(len(rows[0]) + 1)
    ]


def test_just_104_functions_of_three_inputs_are_one_unit_and_the_others_get_a_proof():
    rows = np.array(list(product([0, 1], repeat=3)))
    overlaps = [find_overlap(rows, np.array(column)) for column in product([False, True], repeat=8)]
    assert overlaps.count(None) == 104  # Muroga's count of the threshold functions
    assert all(
        overlap.proved and combine_rows(rows, overlap.firing) == combine_rows(rows, overlap.silent)
        for overlap in overlaps
        if overlap
    )


def test_a_proof_on_decimal_samples_is_exact():
    random = np.random.default_rng(0)
    rows, fires = random.normal(size=(2000, 6)).round(3), random.random(2000) < 0.5
    overlap = find_overlap(rows, fires)
    assert overlap.proved and combine_rows(rows, overlap.firing) == combine_rows(rows, overlap.silent)
    assert fires[list(overlap.firing)].all() and not fires[list(overlap.silent)].any()


@pytest.mark.parametrize("dependent", [False, True])
def test_with_many_inputs_a_proof_needs_a_rigorous_error_bound(dependent):
    random = np.random.default_rng(0)
    rows, fires = random.normal(size=(500, 40)), random.random(500) < 0.5
    if dependent:
        rows[:, 0] = rows[:, 1] / 3 + rows[:, 2] / 7
    overlap = find_overlap(rows, fires)
    assert overlap.proved != dependent
    assert np.array(combine_rows(rows, overlap.firing), float) == pytest.approx(
        combine_rows(rows, overlap.silent), abs=1e-9
    )


def test_one_outlier_among_many_samples_is_found():
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    fires = rows.sum(axis=1) > 0
    assert find_overlap(rows, fires) is None
    outlier = int(abs(rows - 0.5).sum(axis=1).argmin())
    fires[outlier] = False
    assert outlier in find_overlap(rows, fires).silent


def test_barely_separable_classes_are_not_proved_to_overlap():
    overlap = find_overlap(np.array([[0, 0], [1, 1], [0.5, 0.5 + 1e-13]]), np.array([True, True, False]))
    assert overlap is None or not overlap.proved
