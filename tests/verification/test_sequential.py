from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import FALSE
from mplogic.synthesis.options import Options
from mplogic.synthesis.sequential.retiming_graph import fold_relays
from mplogic.synthesis.sequential.stepped_timing import apply_stepped_timing
from mplogic.verification.sequential import comparison
from mplogic.verification.sequential.forward_retiming import retime_forward
from mplogic.verification.sequential.induction import merge_equivalent_signals
from mplogic.verification.sequential.retiming_check import UnitOrigin, find_retiming_error
from mplogic.verification.sequential.search import SearchResult
from mplogic.verification.sequential.unrolling import WorkBudget
from tests.random_sequential import (
    create_random_machine,
    create_random_rows,
    create_random_sequential_net,
    simulate_graph,
    simulate_net,
    simulate_with_timing,
)

CIRCUITS = Path(__file__).parents[2] / "circuits" / "timed"


@pytest.fixture(params=["every method", "SAT alone"])
def methods(request, monkeypatch):
    """Also run without reachability, which decides small machines before the other methods are tried."""
    if request.param == "SAT alone":
        monkeypatch.setattr(comparison, "search_reachable_states", lambda *_: SearchResult())
        monkeypatch.setitem(comparison._WORK_BUDGETS, "normal", 30_000)
    return request.param


def inject_fault(net, random):
    index = random.randrange(len(net.units))
    unit = net.units[index]
    change = random.choice([{"threshold": unit.threshold + 1}, {"start": 1 - unit.start}])
    return replace(net, units=(*net.units[:index], replace(unit, **change), *net.units[index + 1 :]))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("delay", "N2(t) = N1(t-1)"),
        ("or", "N3(t) = N1(t-1) | N2(t-1)"),
        ("and", "N3(t) = N1(t-1) & N2(t-1)"),
        ("and_not", "N3(t) = N1(t-1) & ~N2(t-1)"),
        ("heat_and_cold", CIRCUITS / "heat_and_cold.logic"),
        ("summation", "N2(t) = N1(t-1) & N1(t-2)"),
        ("learning", "_met(t) = _met(t-1) | N1(t) & N2(t); N3(t) = N2(t-1) | N1(t-1) & _met(t-2)"),
    ],
)
def test_the_1943_nets_equal_their_formulas(name, formula, methods):
    assert mplogic.verify(CIRCUITS / f"1943_{name}.json", formula)


@pytest.mark.parametrize("seed", range(30))
def test_the_answer_and_the_shortest_sequence_agree_with_brute_force(seed, methods):
    random = Random(seed)
    net = create_random_sequential_net(random, inputs=1, units=4)
    other, horizon = inject_fault(net, random), 7
    steps = [
        step
        for rows in product([[0], [1]], repeat=horizon)
        for step, (left_outputs, right_outputs) in enumerate(
            zip(simulate_net(net, rows), simulate_net(other, rows), strict=True)
        )
        if left_outputs != right_outputs
    ]
    verdict = mplogic.verify(net, other)
    if not steps:
        assert verdict.status != "different" or len(verdict.counterexample["x0"]) > horizon
        return
    rows = [[bit] for bit in verdict.counterexample["x0"]]
    assert len(rows) == min(steps) + 1
    for side, outputs in (net, verdict.left), (other, verdict.right):
        assert [list(row) for row in zip(*outputs.values(), strict=True)] == simulate_net(side, rows)


@pytest.mark.parametrize("seed", range(8))
def test_latency_and_period_are_allowed_for(seed):
    random = Random(seed)
    spec = create_random_machine(random)
    net = mplogic.compile(spec, timing="stepped", optimize="none")
    assert mplogic.verify(spec, net) and mplogic.verify(net, spec)
    faulty_net = inject_fault(net, random)
    verdict = mplogic.verify(spec, faulty_net)
    if not verdict:
        rows = [list(row) for row in zip(*verdict.counterexample.values(), strict=True)]
        left_outputs, right_outputs = simulate_graph(spec.logic, rows), simulate_with_timing(faulty_net, rows)
        assert left_outputs[:-1] == right_outputs[:-1] and left_outputs[-1] != right_outputs[-1]


def test_a_latency_that_is_claimed_wrongly_is_a_difference():
    delayed_net = Net(["a"], {"y": "y"}, [Unit("y", 1, [Synapse("a", delay=1)])], latency=2)
    verdict = mplogic.verify("y = a", delayed_net)
    assert verdict.status == "different" and verdict.left != verdict.right


def create_counter_source(bit_count, output_expression):
    lines = [f"_q{i}(t) = _q{i}(t-1) ^ _c{i}; _c{i + 1} = _c{i} & _q{i}(t-1)" for i in range(bit_count)]
    return "\n".join(["_c0 = tick", *lines, f"y = {output_expression}"])


def test_a_difference_after_hundreds_of_steps_is_found():
    verdict = mplogic.verify(create_counter_source(9, "_c9"), "y = tick & ~tick")
    assert verdict.counterexample == {"tick": (1,) * 512}


def test_induction_proves_what_has_too_many_states_to_visit():
    source = create_counter_source(40, "_c40")
    for timing in "instant", "stepped":
        verdict = mplogic.verify(source, mplogic.compile(source, optimize="none", timing=timing))
        assert verdict and "induction" in verdict.method


def test_long_delays_are_compared_without_unrolling_them():
    assert mplogic.verify("y(t) = x(t-5000) & a", "y(t) = a & x(t-5000)")


def test_undecided_says_how_many_steps_were_checked():
    verdict = mplogic.verify(create_counter_source(40, "_c40"), "y = tick & ~tick", effort="fast")
    assert verdict.status == "undecided" and "steps" in verdict.method


@pytest.mark.parametrize("seed", range(25))
def test_moving_and_merging_registers_keeps_the_behaviour(seed):
    random = Random(seed)
    graph = create_random_machine(random, registers=6, gates=10, outputs=1).logic
    retimed = retime_forward(graph, random.randint(1, 4))
    reduced = merge_equivalent_signals(expand_gates(retimed), random.choice([1, 2]), WorkBudget(1e6, None))
    for _ in range(5):
        rows = create_random_rows(random, 15, 2)
        assert simulate_graph(graph, rows) == simulate_graph(retimed, rows) == simulate_graph(reduced, rows)


def test_a_candidate_that_simulation_cannot_refute_is_not_merged_without_proof():
    rare = mplogic.read("y(t) = " + " & ".join(f"{'~' * (i % 3 == 0)}x{i % 5}(t-{i})" for i in range(1, 60))).logic
    assert merge_equivalent_signals(expand_gates(rare), 1, WorkBudget(1e6, None)).outputs[0] != FALSE


@pytest.mark.parametrize("seed", range(60))
def test_the_retiming_check_passes_no_net_that_differs(seed):
    random = Random(seed)
    before = create_random_sequential_net(random, max_delay=2)
    after, origins = apply_stepped_timing(fold_relays(before), Options())
    assert find_retiming_error(before, after, origins) is None
    for faulty_net in [inject_fault(after, random) for _ in range(4) if after.units] + [
        replace(after, latency=after.latency + 1)
    ]:
        assert find_retiming_error(before, faulty_net, origins) or mplogic.verify(before, faulty_net)


def test_the_retiming_check_names_a_wrong_start_value():
    def create_memory(start):
        return Net(["a"], {"y": "q"}, [Unit("q", 1, ["a", Synapse("q", delay=1)], start)])

    assert "starts with the wrong value" in find_retiming_error(
        create_memory(0), create_memory(1), {"q": UnitOrigin("q", 0)}
    )
