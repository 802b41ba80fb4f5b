from random import Random

import pytest

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import expand_gates
from tests.random_logic import evaluate_graph_row, list_all_rows


def build_nested_sums(random, input_count, unit_count):
    """Return a graph whose units read multiples of earlier units and of their sums, whether or not those cancel."""
    builder = GraphBuilder()
    pool = [builder.create_input() for _ in range(input_count)]
    sums = []
    for _ in range(unit_count):
        terms = [(random.choice(pool) ^ random.getrandbits(1), random.choice([1, 1, 2, -1])) for _ in range(3)]
        for unit, earlier in random.sample(sums[-4:], min(len(sums), random.randint(1, 2))):
            multiple = random.choice([1, 1, 2, -1, -3])
            terms += [(x, multiple * w) for x, w in earlier] + [(unit, random.choice([-2 * multiple, -4, 1]))]
        threshold = sum(weight for _, weight in terms) // 2 + random.randint(0, 1)
        pool.append(builder.create_threshold(*zip(*terms, strict=True), threshold))
        sums.append((pool[-1], terms))
    return builder.build_graph(pool[input_count:])


def test_reducing_a_sum_preserves_the_function_of_its_unit():
    for seed in range(50):
        graph = build_nested_sums(Random(seed), 5, 7)
        gates = expand_gates(graph)
        assert all(evaluate_graph_row(gates, row) == evaluate_graph_row(graph, row) for row in list_all_rows(5))


@pytest.mark.parametrize("width", [9, 41, 201])
def test_a_flattened_chain_of_full_adders_expands_to_a_chain_of_full_adders(width):
    builder = GraphBuilder()
    terms, carries = [(builder.create_input(), 1)], []
    for _ in range(width // 2):
        terms += (builder.create_input(), 1), (builder.create_input(), 1)
        carries.append(builder.create_threshold(*zip(*terms, strict=True), 2))
        terms.append((carries[-1], -2))
    gates = expand_gates(builder.build_graph(carries))
    assert gates.node_count - gates.first_gate <= 6 * len(carries)
