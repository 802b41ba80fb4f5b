import gc
from random import Random

import numpy as np
import pytest

from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.graph.gates import GateBuilder
from mplogic.simulation import bit_parallel
from tests.random_logic import (
    create_random_graph,
    create_random_net,
    evaluate_graph_row,
    evaluate_net_row,
    list_all_rows,
)


@pytest.fixture(params=["integers", "arrays", "compiled", "threads"])
def simulate_rows(request, monkeypatch):
    """Return a function that simulates rows on one execution path.

    It repeats them to reach that path, and compares the copies.
    """
    monkeypatch.setattr(bit_parallel, "_should_use_jit", lambda *_: request.param in ("compiled", "threads"))
    if request.param == "threads":
        monkeypatch.setattr(bit_parallel, "_MIN_THREADED_WORK", 0)
        monkeypatch.setattr(bit_parallel, "_WORK_PER_SLICE", 1)

    def run_rows(graph, rows):
        repeats = 1 if request.param == "integers" else 19_000 // len(rows)
        columns = np.tile(np.array(rows, np.uint8).T, repeats)
        outputs = unpack_bits(bit_parallel.simulate_graph(graph, pack_bits(columns)), columns.shape[1]).T.reshape(
            repeats, len(rows), -1
        )
        assert (outputs == outputs[0]).all()
        return outputs[0].tolist()

    return run_rows


def test_gates_follow_their_definitions(simulate_rows):
    for seed in range(40):
        graph = create_random_graph(Random(seed), inputs=seed % 6, gates=seed)
        rows = list_all_rows(graph.input_count)
        assert simulate_rows(graph, rows) == [evaluate_graph_row(graph, row) for row in rows]


@pytest.mark.parametrize(("fanin", "weight"), [(4, 1), (8, 5), (40, 255), (6, 1 << 58)])
def test_units_follow_the_unit_rule_whatever_their_weights(simulate_rows, fanin, weight):
    for seed in range(8):
        net, rows = create_random_net(Random(seed), 6, 12, fanin, weight), list_all_rows(6)
        assert simulate_rows(net.logic, rows) == [evaluate_net_row(net, row) for row in rows]


def test_blocks_of_the_table_count_up_without_a_gap():
    gates = GateBuilder(23)
    first, second, last = gates.inputs[0], gates.inputs[1], gates.inputs[-1]
    blocks = list(
        bit_parallel.iterate_table_blocks(
            bit_parallel.get_program(gates.build_graph([gates.create_and(first, last), second]))
        )
    )
    assert len(blocks) > 2
    row = np.arange(1 << 23, dtype=np.uint32)
    assert (
        np.hstack([outputs for _, (outputs,) in blocks]) == pack_bits(np.array([row >> 22 & row, row >> 21 & 1]))
    ).all()


def test_a_program_is_cached_for_the_lifetime_of_its_graph():
    graph = create_random_graph(Random(0), 3, 5)
    gc.collect()
    initial_size = len(bit_parallel._program_cache)
    assert bit_parallel.get_program(graph) is bit_parallel.get_program(graph)
    assert bit_parallel.get_program(graph._replace(outputs=graph.outputs[:1].copy())).output_count == 1
    del graph
    assert len(bit_parallel._program_cache) == initial_size
