"""Random combinations of goals and limits, checked independently of the code under test."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mplogic.base.deadline import Deadline
from mplogic.net.cells import MAJORITY
from mplogic.synthesis.functional.candidates import find_candidates, search_smaller_net
from mplogic.synthesis.options import Options

XOR3, FULL_ADDER = [0, 1, 1, 0, 1, 0, 0, 1], [[0, 1, 1, 0, 1, 0, 0, 1], [0, 0, 0, 1, 0, 1, 1, 1]]


def list_active_weights(weights):
    """Return the weights of the active synapses for each input pattern."""
    return [[w for w, on in zip(weights, bits, strict=True) if on] for bits in product([0, 1], repeat=len(weights))]


def satisfies_limits(net, options):
    level, readers = [0] * net.input_count, Counter()
    for terms, threshold, vetoes in net.units:
        sources, weights = [*(x for x, _ in terms), *vetoes], [weight for _, weight in terms]
        level.append(max([level[x] + 1 for x in sources], default=0))
        readers.update(sources)
        deviation = (options.tolerate or 0) / 100
        if any(
            abs(sum(on) - threshold + 0.5) < deviation * sum(map(abs, on)) - 1e-9 for on in list_active_weights(weights)
        ):
            return False
        true_rows = sum(sum(on) >= threshold for on in list_active_weights(weights))
        if options.cells and (len(sources) > 3 or (len(sources) == 3 and true_rows != 4) or set(weights) - {1, -1}):
            return False
    shallow = max(level[x] for x in net.outputs) <= (options.max_depth or 99)
    return shallow and max(readers.values(), default=0) <= (options.max_fanout or 99)


@settings(max_examples=60)
@given(
    st.integers(0, 1 << 32),
    st.builds(
        Options,
        model=st.sampled_from(["mp", "threshold"]),
        optimize=st.sampled_from(["units", "depth", "synapses", "weights"]),
        max_fanin=st.none() | st.integers(2, 4),
        max_depth=st.none() | st.integers(1, 4),
        max_fanout=st.none() | st.integers(2, 3),
        tolerate=st.sampled_from([None, 5, 12]),
        cells=st.sampled_from([None, None, MAJORITY]),
    ),
)
def test_every_net_satisfies_every_limit(build_table_spec, assert_implements, seed, options):
    rng = np.random.default_rng(seed)
    table = rng.choice(3, (rng.integers(1, 3), 1 << rng.integers(2, 5)), p=[0.45, 0.45, 0.1])
    spec = build_table_spec(table)
    results = find_candidates(spec, options, Deadline())
    for candidate in results:
        assert satisfies_limits(candidate.net, options)
    unlimited = find_candidates(spec, Options(options.model), Deadline())[0].net
    for initial_net in [candidate.net for candidate in results[:1]] or [unlimited]:
        best, minimal, _ = search_smaller_net(spec, initial_net, options, Deadline())
        if best is not unlimited or minimal:
            assert_implements(best, table, options)
            assert satisfies_limits(best, options)


@pytest.mark.parametrize(
    ("table", "limits", "units"),
    [(FULL_ADDER, {"cells": MAJORITY}, 3), (XOR3, {"max_fanin": 3, "max_depth": 2, "max_weight": 1}, 3)],
)
def test_the_exact_search_finds_the_known_net_within_limits(build_table_spec, table, limits, units):
    spec, options = build_table_spec(table), Options("threshold", effort="high", **limits)
    unlimited = find_candidates(spec, Options("threshold"), Deadline())[0].net
    best = search_smaller_net(spec, unlimited, options, Deadline()).net
    assert len(best.units) == units and satisfies_limits(best, options)


def test_a_net_is_minimal_within_a_depth_limit(synthesize, build_table):
    parity = build_table(4, 1, lambda row: row.bit_count() & 1)
    free, shallow = (synthesize(parity, model="threshold", max_depth=depth) for depth in (None, 2))
    assert (len(free.net.units), len(shallow.net.units), shallow.net.depth) == (3, 3, 2) and shallow.is_minimal


def test_no_net_is_reported_minimal_if_larger_weights_would_need_fewer_units(synthesize):
    """A three-input AND tolerates 16% with weights of 1, but 19% with larger ones."""
    best = synthesize([0] * 7 + [1], model="threshold", tolerate=18)
    assert best is None or not best.is_minimal or len(best.net.units) == 1
