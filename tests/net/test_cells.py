"""Test cell matching against an exhaustive search over input permutations and negations."""

import itertools
import pickle
import random

import pytest

from mplogic.base.errors import InputError
from mplogic.net.cells import MAJORITY, Cell, Library
from mplogic.net.unit import Synapse, Unit

LIBRARY = Library(
    "test",
    [
        *MAJORITY,
        Cell("nor2", (-1, -1), 0, 0.5),
        Cell("and_not", (1, -1), 1, 2),
        Cell("or_and", (1, 2, 1), 2, 3),
        Cell("gated_or", (3, -7, 4), 2, 1.5),
        Cell("and4", (1, 1, 1, 1), 4, 4),
    ],
)
ROWS = [dict(zip("pqrs", row, strict=True)) for row in itertools.product((0, 1), repeat=4)]


def compute_truth_column(cell, sources, negated):
    pins = list(zip(cell.weights, sources, negated, strict=True))
    return [sum(w * (row[name] ^ flip) for w, name, flip in pins) >= cell.threshold for row in ROWS]


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_a_unit_matches_the_smallest_cell_with_its_function(model):
    min_areas = {(False,) * 16: 0, (True,) * 16: 0}
    for cell in sorted(LIBRARY, key=lambda cell: cell.area):
        for sources in itertools.permutations("pqrs", len(cell.pins)):
            for negated in itertools.product((0, 1) if model == "threshold" else (0,), repeat=len(sources)):
                min_areas.setdefault(tuple(compute_truth_column(cell, sources, negated)), cell.area)
    rng, matched_names = random.Random(0), set()
    for _ in range(1500):
        synapses = [
            Synapse(name, inhibits=True) if rng.random() < 0.15 else Synapse(name, rng.choice([-2, -1, 1, 1, 2, 3]))
            for name in rng.choices("pqrs", k=rng.randint(0, 5))
        ]
        unit = Unit("y", rng.randint(-1, 5), synapses)
        fires = [
            sum(s.weight * row[s.source] for s in synapses if not s.inhibits) >= unit.threshold
            and not any(row[s.source] for s in synapses if s.inhibits)
            for row in ROWS
        ]
        match = LIBRARY.match(unit, model)
        assert (match and match.cell.area) == min_areas.get(tuple(fires))
        if match:
            assert compute_truth_column(match.cell, [name for name, _ in match.sources], match.negated) == fires
            assert model == "threshold" or not any(match.negated)
            matched_names.add(match.cell.name)
    assert matched_names >= {"zero", "one", "maj3", "or_and", "gated_or", "nor2", "inv"}


def test_a_source_at_two_delays_takes_two_pins():
    match = MAJORITY.match(Unit("y", 2, [Synapse("a", delay=1), Synapse("a", delay=2)]), "mp")
    assert (match.cell.name, match.sources) == ("and2", (("a", 1), ("a", 2)))


def test_a_library_pickles_and_hashes():
    assert {pickle.loads(pickle.dumps(MAJORITY))} == {MAJORITY}


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: Cell("c", (2, 1), 2), "'b' never changes"),
        (lambda: Cell("c", (0.5, 0.5), 1), "must be integers"),
        (lambda: Cell("c", (1,), 1, -1), "area"),
        (lambda: Cell("c", (1,) * 17, 9), "limit is 16"),
        (lambda: Cell("c", (1, 1), 1, pins=("a", "a")), "distinct pin name"),
        (lambda: Library("l", [Cell("c", (1,), 1)] * 2), "two cells"),
        (lambda: Library("l", []), "one or more"),
    ],
)
def test_an_invalid_cell_is_rejected(make, message):
    with pytest.raises(InputError, match=message):
        make()
