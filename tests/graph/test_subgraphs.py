from random import Random

import numpy as np

from mplogic.graph.assembly import GraphComposer
from mplogic.graph.subgraphs import extract_cone
from tests.random_logic import create_random_graph, evaluate_graph_row, list_all_rows


def test_joined_graphs_compute_their_composition():
    for seed in range(20):
        inner, outer = create_random_graph(Random(seed), 3, 8), create_random_graph(Random(-seed), 4, 8)
        composer = GraphComposer(3)
        composed = composer.build_graph(composer.add_graph(outer, composer.add_graph(inner, np.array([6, 3, 4]))))
        for a, b, c in list_all_rows(3):
            assert evaluate_graph_row(composed, [a, b, c]) == evaluate_graph_row(
                outer, evaluate_graph_row(inner, [c, 1 - a, b])
            )


def test_a_cone_computes_its_outputs_from_the_inputs_it_keeps():
    for seed in range(20):
        graph = create_random_graph(Random(seed), 5, 6)
        subgraph, inputs = extract_cone(graph, graph.outputs[:2].tolist(), 5)
        assert all(
            evaluate_graph_row(subgraph, [row[i] for i in inputs]) == evaluate_graph_row(graph, row)[:2]
            for row in list_all_rows(5)
        )
        assert not inputs or extract_cone(graph, graph.outputs[:2].tolist(), len(inputs) - 1) is None
