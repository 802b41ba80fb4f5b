from pathlib import Path
from random import Random

import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.verification.sequential.induction import merge_equivalent_registers
from mplogic.verification.sequential.unrolling import WorkBudget
from tests.random_sequential import (
    create_random_machine,
    create_random_rows,
    create_random_sequential_net,
    simulate_graph,
    simulate_net,
    simulate_with_timing,
)

CIRCUITS = Path(__file__).parents[3] / "circuits" / "timed"
MODELS = ["mp", "threshold"]


def satisfies_options(net, model="mp", max_fanin=None, max_weight=255, timing="instant", **_):
    synapses = [synapse for unit in net.units for synapse in unit.synapses]
    return (
        all(s.weight > 0 if model == "mp" else not s.inhibits for s in synapses)
        and all(abs(s.weight) <= max_weight and (timing == "instant" or s.delay == 1) for s in synapses)
        and all(len(unit.synapses) <= (max_fanin or 1000) for unit in net.units)
    )


@pytest.mark.parametrize("timing", ["instant", "stepped"])
@pytest.mark.parametrize("seed", range(40))
def test_a_compiled_state_machine_matches_its_source(seed, timing):
    rng = Random(seed)
    spec = create_random_machine(rng, inputs=rng.randint(0, 2), registers=rng.randint(1, 5))
    limits = rng.choice([{}, {}, {"max_fanin": 2, "max_weight": 1}, {"optimize": "none"}])
    options = {"model": rng.choice(MODELS), "timing": timing, "effort": "fast", **limits}
    net = mplogic.compile(spec, **options)
    assert net.report.verdict and satisfies_options(net, **options)
    for _ in range(4):
        rows = create_random_rows(rng, 12, len(spec.inputs))
        assert simulate_with_timing(net, rows) == simulate_graph(spec.logic, rows)


@pytest.mark.parametrize("timing", ["instant", "stepped"])
@pytest.mark.parametrize("seed", range(10))
def test_long_delays_and_start_values_are_preserved(seed, timing):
    rng = Random(seed)
    source, rows = create_random_sequential_net(rng), create_random_rows(rng, 30, 2)
    assert simulate_with_timing(mplogic.compile(source, timing=timing, effort="fast"), rows) == simulate_net(
        source, rows
    )


@pytest.mark.parametrize("model", MODELS)
def test_heat_and_cold_takes_the_four_units_of_the_paper_and_no_latency(model):
    net = mplogic.compile(CIRCUITS / "heat_and_cold.logic", timing="stepped", model=model)
    assert len(net.units) <= 4 and (net.latency, net.period) == (0, 1)


def test_a_delay_costs_no_unit_however_long():
    net = mplogic.compile("y(t) = a(t-50000) & b(t-1)")
    assert [sorted(synapse.delay for synapse in unit.synapses) for unit in net.units] == [[1, 50000]]


def test_an_output_that_is_a_register_needs_no_relay():
    assert len(mplogic.compile("q(t+1) = (q(t) | a(t)) & b(t)", model="threshold").units) == 1


def test_registers_that_always_agree_are_merged():
    source_text = "_p(t) = _p(t-1) ^ x; _q(t) = x & ~_q(t-1) | ~x & _q(t-1); y = _p(t-1) & ~_q(t-1) | z"
    net = mplogic.compile(source_text)
    assert not net.units and net.outputs["y"] == "z"


@pytest.mark.parametrize("seed", range(10))
def test_merging_registers_keeps_the_behaviour(seed):
    rng = Random(seed)
    graph, rows = create_random_machine(rng, registers=8, gates=6, outputs=4).logic, create_random_rows(rng, 60, 2)
    assert simulate_graph(merge_equivalent_registers(graph, WorkBudget(1e6, None)), rows) == simulate_graph(graph, rows)


def test_readers_share_relays():
    net = mplogic.compile("p(t) = x(t-4) & a(t-1); q(t) = x(t-3) & a(t-1)", timing="stepped")
    assert (len(net.units), net.latency) == (2 + 3, 0)


def test_logic_without_delays_gets_the_latency_of_its_depth():
    net = mplogic.compile("(a & b) | c", timing="stepped", optimize="none")
    assert (len(net.units), net.latency, net.period) == (3, 2, 1)


def test_a_loop_of_two_units_takes_two_steps_for_each_input():
    net = mplogic.compile("q(t) = q(t-1) ^ x(t)", timing="stepped", model="threshold")
    assert net.period == 2 and "2 steps" in net.report.notes[-1]


def test_a_unit_has_the_name_of_the_variable_that_it_gives():
    net = mplogic.compile(CIRCUITS / "serial_adder.logic")
    assert mplogic.dynamics(net).bits == mplogic.dynamics(CIRCUITS / "serial_adder.logic").bits == ("_carry",)


def test_a_ring_of_registers_keeps_its_pattern():
    ring = Net([], {"y": "a"}, [Unit("a", 1, [Synapse("b", delay=2)], 1), Unit("b", 1, [Synapse("a", delay=1)])])
    for timing in "instant", "stepped":
        assert simulate_with_timing(mplogic.compile(ring, timing=timing), [[]] * 6) == [[0], [0], [1]] * 2


@pytest.mark.parametrize("seed", range(4))
def test_abc_proves_the_written_net_equal_to_a_netlist_with_registers(seed, run_tool, tmp_path):
    mplogic.compile(create_random_machine(Random(seed), 3, 5, 14, 3), optimize="none").save(tmp_path / "source.blif")
    mplogic.compile(tmp_path / "source.blif", effort="fast").save(tmp_path / "net.blif")
    assert "Networks are equivalent" in run_tool("berkeley-abc", "-q", "dsec source.blif net.blif")


PARITY = "odd(t) = odd(t-1) ^ x(t)"


@pytest.mark.parametrize(
    "options", [{}, {"timing": "stepped"}, {"timing": "stepped", "max_fanin": 2, "effort": "fast"}]
)
@pytest.mark.parametrize("source", [PARITY, "y = (a ^ b) & c"])
def test_a_stepped_net_keeps_its_timing_when_it_is_compiled_again(source, options):
    spec = mplogic.read(source)
    recompiled = mplogic.compile(mplogic.compile(spec, timing="stepped"), **options)
    rows = create_random_rows(Random(0), 20, len(spec.inputs))
    assert recompiled.latency and simulate_with_timing(recompiled, rows) == simulate_graph(spec.logic, rows)


@pytest.mark.parametrize("extension", ["blif", "v", "aig", "aag"])
def test_a_netlist_brings_the_timing_back(extension, tmp_path):
    net, path = mplogic.compile(PARITY, timing="stepped"), tmp_path / f"net.{extension}"
    with pytest.warns(UserWarning, match="latency of 2 and period of 2"):
        net.save(path)
    assert mplogic.verify(path, PARITY) and mplogic.verify(mplogic.compile(path), PARITY)
