from random import Random

import numpy as np
import pytest

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import GateBuilder, expand_gates
from mplogic.graph.graph import AND, XOR, create_two_input_graph
from tests.random_logic import create_random_graph, evaluate_graph_row, list_all_rows


@pytest.mark.parametrize("allow_xor", [True, False])
def test_expansion_preserves_the_function_and_hashes_its_two_input_gates(allow_xor):
    for seed in range(60):
        graph = create_random_graph(Random(seed), inputs=seed % 5, gates=12)
        gates = expand_gates(graph, allow_xor)
        kinds, pairs = gates.kind[gates.first_gate :].tolist(), gates.fanin.reshape(-1, 2).tolist()
        assert set(kinds) <= ({AND, XOR} if allow_xor else {AND})
        assert all(0 < a >> 1 < b >> 1 for a, b in pairs)
        assert len({(kind, *pair) for kind, pair in zip(kinds, pairs, strict=True)}) == len(kinds)
        assert all(
            evaluate_graph_row(gates, row) == evaluate_graph_row(graph, row) for row in list_all_rows(graph.input_count)
        )


@pytest.mark.parametrize(("count", "max_weight"), [(12, 3), (30, 255), (20, 1 << 55)])
def test_a_wide_inequality_is_exact_on_both_sides_of_its_threshold(count, max_weight):
    random = Random(count)
    for _ in range(8):
        weights, row = [random.randint(-max_weight, max_weight) for _ in range(count)], random.choices([0, 1], k=count)
        total, gates = sum(w * bit for w, bit in zip(weights, row, strict=True)), GateBuilder(count)
        graph = gates.build_graph(
            [gates.create_threshold(gates.inputs, weights, total + offset) for offset in (-1, 0, 1)]
        )
        assert evaluate_graph_row(graph, row) == [1, 1, 0]


@pytest.mark.parametrize(
    ("fanin", "expected_gate_count"), [([[4, 2], [6, 3]], 2), ([[4, 2], [2, 4]], 1), ([[4, 1], [6, 5]], 0)]
)
def test_an_and_inverter_graph_loses_only_duplicate_and_constant_gates(fanin, expected_gate_count):
    graph = create_two_input_graph(2, np.full(2, AND, np.uint8), np.array(fanin), np.array([6, 9]))
    gates = expand_gates(graph, allow_xor=False)
    assert gates.node_count - gates.first_gate == expected_gate_count
    assert all(evaluate_graph_row(gates, row) == evaluate_graph_row(graph, row) for row in list_all_rows(2))


def test_delays_survive_expansion():
    builder = GraphBuilder()
    x, state = builder.create_input(), builder.create_delay(initial=1)
    builder.connect_delay(state, builder.create_threshold([x, state], [1, -1], 1))
    gates = expand_gates(builder.build_graph([state]))
    assert (gates.input_count, gates.initial.tolist()) == (1, [1])
    assert [evaluate_graph_row(gates.to_combinational(), row) for row in list_all_rows(2)] == [
        [0, 0],
        [1, 0],
        [0, 1],
        [1, 0],
    ]
