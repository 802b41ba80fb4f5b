import numpy as np
import pytest

from mplogic.base.deadline import Deadline
from mplogic.graph.builder import GraphBuilder
from mplogic.spec.spec import Spec
from mplogic.synthesis.functional.candidates import find_candidates, search_smaller_net
from mplogic.synthesis.options import Options
from tests import random_netlists


def _build_spec(table):
    """Return a spec for `table` as a multiplexer tree, whose structure reveals nothing.

    An entry of 2 is a don't care.
    """
    input_count = table.shape[1].bit_length() - 1
    graphs = []
    for value in 1, 2:
        builder = GraphBuilder()
        inputs = [builder.create_input() for _ in range(input_count)]
        level = [[int(entry == value) for entry in output] for output in table.tolist()]
        for x in reversed(inputs):
            level = [
                [a if a == b else builder.create_ite(x, b, a) for a, b in zip(o[::2], o[1::2], strict=True)]
                for o in level
            ]
        graphs.append(builder.build_graph([output[0] for output in level]))
    names = tuple(f"x{i}" for i in range(input_count)), tuple(f"y{i}" for i in range(len(table)))
    return Spec(*names, graphs[0], graphs[1] if (table == 2).any() else None)


def _assert_implements(net, table, options):
    """Assert that `net`, evaluated by the definition of a unit, computes `table` within the model and limits."""
    rows = np.arange(table.shape[1])
    signals = [rows >> bit & 1 for bit in reversed(range(net.input_count))]
    for terms, threshold, vetoes in net.units:
        assert len(terms) + len(vetoes) <= (options.max_fanin or 999)
        assert all(0 < abs(weight) <= options.max_weight for _, weight in terms)
        assert all(weight > 0 for _, weight in terms) if options.model == "mp" else not vetoes
        fires = sum((weight * signals[x] for x, weight in terms), 0 * rows) >= threshold
        signals.append(1 * (fires & (sum((signals[x] for x in vetoes), 0 * rows) == 0)))
    for signal, target in zip(net.outputs, table, strict=True):
        assert ((signals[signal] == target) | (target == 2)).all()


@pytest.fixture(scope="session")
def build_table_spec():
    return lambda table: _build_spec(np.atleast_2d(table))


@pytest.fixture(scope="session")
def assert_implements():
    return lambda net, table, options: _assert_implements(net, np.atleast_2d(table), options)


@pytest.fixture(scope="session")
def synthesize():
    """Provide a function that returns the checked best candidate for a truth table after exact synthesis, or None."""

    def synthesize_table(table, build_initial_net=None, **settings):
        table, options = np.atleast_2d(table), Options(**settings)
        spec = _build_spec(table)
        results = find_candidates(spec, options, Deadline())
        for candidate in results:
            _assert_implements(candidate.net, table, options)
        if build_initial_net is None and not results:
            return None
        best = search_smaller_net(
            spec, build_initial_net(spec, options) if build_initial_net else results[0].net, options, Deadline()
        )
        _assert_implements(best.net, table, options)
        return best

    return synthesize_table


@pytest.fixture(scope="session")
def build_table():
    """Provide a function that tabulates the bits of `function(row)`, the highest first. None is a don't care."""

    def tabulate_function(input_count, output_count, function):
        values = [function(row) for row in range(1 << input_count)]
        return np.array(
            [[2 if v is None else v >> bit & 1 for v in values] for bit in reversed(range(output_count))], np.uint8
        )

    return tabulate_function


@pytest.fixture(scope="session")
def build_wide_spec():
    return random_netlists.build_spec
