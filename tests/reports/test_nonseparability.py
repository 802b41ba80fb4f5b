import itertools

import numpy as np
import pytest

import mplogic
from mplogic import TruthTable


def test_only_outputs_that_need_more_than_one_unit_get_rows():
    lines = mplogic.why_not_one_unit("one = a & (b | ~c); two = a & b | c & d", model="threshold").splitlines()
    assert lines[0].startswith("two is not one unit") and lines[-1].startswith("Found no reason why one cannot")
    assert sum(line.startswith("  two=") for line in lines) >= 4 and not any("one=" in line for line in lines)


def test_nand_is_one_unit_with_signed_weights_but_not_with_vetoes():
    assert mplogic.why_not_one_unit("~(a & b)").splitlines() == [
        "y is one unit with weights of either sign (model='threshold'), but not with vetoes.",
        "  y=1: a=1 b=0",
        "  y=0: a=1 b=1",
        "Turning b on turns y off, which no positive weight can do. That takes an inhibitor.",
        "But an inhibitor vetoes whenever it is on, and b does not:",
        "  y=1: a=0 b=1",
    ]


@pytest.mark.parametrize("inputs", [3, 4])
def test_a_reason_is_given_exactly_where_no_unit_with_vetoes_fits(inputs):
    rows = np.array(list(itertools.product([0, 1], repeat=inputs)))
    sums = rows @ np.array(list(itertools.product([-99, 0, 1, 2, 3], repeat=inputs))).T
    units = np.unique(np.hstack([sums >= threshold for threshold in range(14)]).T, axis=0)
    rng = np.random.default_rng(inputs)
    for _ in range(150):
        column = rng.choice([0, 1, -1], len(rows), p=[0.2, 0.2, 0.6])
        fits = ((units == column) | (column < 0)).all(axis=1).any()
        table = TruthTable.from_values("".join("01-"[value] for value in column))
        assert mplogic.why_not_one_unit(table).startswith("Found no reason") == fits
