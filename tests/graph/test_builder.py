import pytest

from mplogic.base.errors import LimitError
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.graph.builder import GraphBuilder
from mplogic.simulation.bit_parallel import simulate_graph


def compute_output_columns(graph):
    graph = graph.to_combinational()
    table = unpack_bits(simulate_graph(graph, create_input_words(graph.input_count)), 1 << graph.input_count)
    return ["".join(map(str, column)) for column in table.tolist()]


def test_an_input_added_after_a_gate_still_comes_before_it():
    builder = GraphBuilder()
    a, b = builder.create_input(), builder.create_input()
    parity = builder.create_xor([a, b])
    graph = builder.build_graph([builder.create_ite(builder.create_input(), parity, a ^ 1)])
    assert compute_output_columns(graph) == ["10110100"]


def test_identical_gates_are_shared_and_nothing_else_is_simplified():
    builder = GraphBuilder()
    a = builder.create_input()
    assert builder.create_and([a, a]) == builder.create_and([a, a]) != a


def test_delays_of_one_signal_share_a_line_of_registers():
    builder = GraphBuilder()
    a = builder.create_input()
    graph = builder.build_graph(
        [builder.create_delay_line(a, 2, initial=1), builder.create_delay_line(a, 1, initial=1)]
    )
    assert graph.initial.tolist() == [1, 1]
    assert compute_output_columns(graph) == ["01010101", "00110011", "00001111", "00110011"]


def test_an_included_graph_reads_the_given_literals():
    inner = GraphBuilder()
    graph = inner.build_graph([inner.create_threshold([inner.create_input(), inner.create_input()], [2, -1], 2)])
    outer = GraphBuilder()
    a, b = outer.create_input(), outer.create_input()
    assert compute_output_columns(outer.build_graph(outer.add_graph(graph, [b, a ^ 1]))) == ["0001"]


def test_weights_that_could_overflow_are_refused():
    builder = GraphBuilder()
    with pytest.raises(LimitError):
        builder.create_threshold([builder.create_input(), builder.create_input()], [1 << 62, 1 << 62], 1)
