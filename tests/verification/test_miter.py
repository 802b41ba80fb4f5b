from functools import reduce
from random import Random

import numpy as np
import pytest

from mplogic.graph.assembly import GraphComposer
from mplogic.graph.gates import GateBuilder, expand_gates
from mplogic.graph.graph import XOR
from mplogic.verification import bdd, miter
from mplogic.verification.miter import Budget, decide_miter
from mplogic.verification.sweeping import Sweeper
from tests.random_logic import create_random_graph, evaluate_graph_row, list_all_rows


def never_stop():
    return False


def generate_miters():
    """Yield miters of graphs and their and-inverter forms, half with a fault, and whether the sides differ."""
    for seed in range(100):
        random = Random(seed)
        graph = create_random_graph(random, 5, 25)
        other = expand_gates(graph, allow_xor=False)
        fanin = other.fanin.copy()
        if seed % 2 and len(fanin):
            fanin[random.randrange(len(fanin))] ^= 1
        other, assembly, inputs = other._replace(fanin=fanin), GraphComposer(5), np.arange(2, 12, 2)
        joined = assembly.build_graph(
            assembly.create_gates(XOR, assembly.add_graph(graph, inputs), assembly.add_graph(other, inputs))
        )
        yield (
            expand_gates(joined),
            any(evaluate_graph_row(graph, row) != evaluate_graph_row(other, row) for row in list_all_rows(5)),
        )


def decide_by_sweeping(gates):
    sweeper = Sweeper(gates, 10_000, never_stop)
    sweeper.run_pass(1)
    return not len(sweeper.build_reduced_graph().outputs), sweeper.row


def decide_by_bdd(gates):
    proved, row = bdd.decide_outputs(gates, 10_000, never_stop)
    return set(proved) == set(gates.outputs.tolist()), row


@pytest.mark.parametrize("method", [decide_by_sweeping, decide_by_bdd])
def test_each_method_agrees_with_brute_force(method, monkeypatch):
    # Without random simulation, the solver must refute the false candidates.
    monkeypatch.setattr(Sweeper, "_simulate_random_rows", lambda _: None)
    expected_results = []
    for gates, differ in generate_miters():
        proved, row = method(gates)
        assert any(evaluate_graph_row(gates, row)) if differ else proved and row is None
        expected_results.append(differ)
    assert 10 < sum(expected_results) <= 50


def build_multiplier(gates, left, right):
    total = [0] * (len(left) + len(right))
    for shift, x in enumerate(left):
        carry = 0
        for position, y in enumerate([*right, 0], shift):
            old, bit = total[position], gates.create_and(x, y)
            total[position], carry = (
                gates.create_xor(gates.create_xor(old, bit), carry),
                gates.create_majority(old, bit, carry),
            )
    return total


def build_commutativity_miter(width, extra_inputs=0):
    gates = GateBuilder(2 * width + extra_inputs)
    a, b = gates.inputs[:width], gates.inputs[width : 2 * width]
    return gates, list(map(gates.create_xor, build_multiplier(gates, a, b), build_multiplier(gates, b, a)))


def test_outputs_of_few_inputs_are_tried_on_every_row_when_the_solver_fails():
    gates, outputs = build_commutativity_miter(10, extra_inputs=50)
    forwards, backwards = (reduce(gates.create_and, gates.inputs[::direction]) for direction in (1, -1))
    result = decide_miter(gates.build_graph([*outputs, gates.create_xor(forwards, backwards)]))
    assert result.status == "proved" and "every row" in result.method


def test_wide_parities_in_different_orders_are_proved_by_diagrams():
    gates = GateBuilder(120)
    ordered, shuffled = (
        reduce(gates.create_xor, gates.inputs),
        reduce(gates.create_xor, Random(0).sample(gates.inputs, 120)),
    )
    assert decide_miter(gates.build_graph([gates.create_xor(ordered, shuffled)]))[:2] == (
        "proved",
        "by SAT sweeping and decision diagrams",
    )


def test_a_hard_problem_is_undecided_the_same_way_each_time(monkeypatch):
    monkeypatch.setitem(miter.BUDGETS, "fast", Budget(100, 10**6, 1_000))
    gates, outputs = build_commutativity_miter(9)
    monkeypatch.setattr(miter, "_TRIVIAL_SIMULATION_WORK", 0)
    monkeypatch.setattr(miter, "_CHEAP_SIMULATION_WORK", 0)
    first, second = (decide_miter(gates.build_graph(outputs), "fast") for _ in range(2))
    assert first == second
    assert first.status == "undecided" and "budget" in first.method


def test_a_stopped_search_is_undecided():
    for width in 12, 30:
        gates, outputs = build_commutativity_miter(width)
        assert decide_miter(gates.build_graph(outputs), should_stop=lambda: True).status == "undecided"
