import itertools
from pathlib import Path

import networkx
import numpy as np
import pytest

import mplogic
from mplogic import InputError, Net, Synapse, Unit

TIMED = Path(__file__).parents[2] / "circuits" / "timed"


def build_state_graph(weights, thresholds):
    """Return the graph of single updates, by the definition."""
    graph = networkx.DiGraph()
    for bits in itertools.product([0, 1], repeat=len(weights)):
        for index, value in enumerate(weights @ bits >= thresholds):
            graph.add_edge(*("".join(map(str, x)) for x in (bits, (*bits[:index], int(value), *bits[index + 1 :]))))
    return graph


@pytest.mark.parametrize("seed", range(30))
def test_attractors_and_basins_agree_with_networkx(seed):
    random = np.random.default_rng(seed)
    names = list("abcdef"[: 2 + seed % 5])
    weights, thresholds = random.choice([-2, -1, 1, 2], (len(names),) * 2), random.integers(-1, 2, len(names))
    units = [
        Unit(name, threshold, [Synapse(x, weight, delay=1) for x, weight in zip(names, row, strict=True)])
        for name, row, threshold in zip(names, weights.tolist(), thresholds.tolist(), strict=True)
    ]
    graph = build_state_graph(weights, thresholds)
    reaching = {frozenset(c): networkx.ancestors(graph, min(c)) | c for c in networkx.attracting_components(graph)}
    basins = {c: len(states.difference(*(reaching[x] for x in reaching if x != c))) for c, states in reaching.items()}
    result = mplogic.dynamics(Net([], names, units), order="random")
    assert {frozenset(attractor.states): attractor.basin for attractor in result.attractors} == basins
    assert result.ambiguous_count == len(graph) - sum(basins.values())
    assert {edge for edge in result.graph.edges if len(set(edge)) > 1} == {e for e in graph.edges if len(set(e)) > 1}


def test_symmetric_weights_oscillate_only_when_updated_together():
    together, random = (mplogic.dynamics(TIMED / "hopfield.net", order=order) for order in ("together", "random"))
    assert together.cycles and not random.cycles
    assert [x.states for x in random.equilibria] == [x.states for x in together.equilibria] == [("0011",), ("1100",)]


def test_a_hebbian_memory_updates_one_unit_from_the_latest_values():
    net = mplogic.learn([[1, 1, 0]], "hebb", memory=True).net
    assert set(mplogic.dynamics(net, order="random").graph["100"]) == {"110"}
    assert set(mplogic.dynamics(net, order="random").graph["011"]) == {"001"}


@pytest.mark.parametrize(("source", "message"), [("oscillator.logic", r"y\(t-1\)"), ("thirds.csv", "has no bits")])
def test_a_state_without_independent_bits_is_rejected(source, message):
    with pytest.raises(InputError, match=message):
        mplogic.dynamics(TIMED / source, order="random")


@pytest.mark.slow
def test_the_compiled_kernel_finds_the_two_equilibria_of_a_ring_of_copies():
    result = mplogic.dynamics("; ".join(f"x{i}(t) = x{(i + 1) % 17}(t-1)" for i in range(17)), order="random")
    assert [(x.states, x.basin) for x in result.attractors] == [(("0" * 17,), 1), (("1" * 17,), 1)]
