"""The reference simulator, and the batch simulators compared with it."""

import random
from dataclasses import replace

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mplogic
from mplogic import InputError, Lifting, Net, Scaling, Synapse, Unit
from mplogic.net.transfer import TRANSFERS
from mplogic.simulation.reference import ReferenceSimulator
from tests.random_logic import create_random_net

seeds = st.integers(0, 1 << 32)


def simulate_reference(net, rows):
    simulator = ReferenceSimulator(net)
    for row in rows.tolist():
        simulator.simulate_step(row)
    return np.array([simulator.history[source] for source in net.outputs.values()]).T


def add_random_delays(net, generator):
    names = [*net.inputs, *(unit.name for unit in net.units)]

    def delay_synapse(synapse):
        return synapse._replace(source=generator.choice(names), delay=generator.randint(1, 3))

    def mutate_unit(unit):
        synapses = [delay_synapse(synapse) if generator.random() < 0.3 else synapse for synapse in unit.synapses]
        return replace(unit, synapses=synapses, start=generator.getrandbits(1))

    return replace(net, units=tuple(map(mutate_unit, net.units)))


def test_a_user_graph_is_copied_and_annotated():
    graph = networkx.DiGraph([(0, "both"), (1, "both"), (0, "y"), (1, "y"), ("both", "y", {"inhibits": True})])
    networkx.set_node_attributes(graph, {"both": 2, "y": 1}, "threshold")
    annotated = mplogic.simulate(graph, {0: 1, 1: 1})
    assert type(annotated) is networkx.DiGraph and "value" not in graph.nodes["y"]
    assert annotated.nodes["y"] == {"threshold": 1, "sum": 2, "vetoed": True, "value": 0}
    assert mplogic.simulate(annotated, {0: 1, 1: 0}).nodes["y"] == {
        "threshold": 1,
        "sum": 1,
        "vetoed": False,
        "value": 1,
    }


def test_with_delays_the_graph_shows_the_last_step():
    memory = Net(["set"], ["q"], [Unit("q", 1, [Synapse("set", delay=1), Synapse("q", delay=1)])])
    node = mplogic.simulate(memory, set="0100").nodes["q"]
    assert (node["history"], node["sum"], node["value"]) == ([0, 0, 1, 1], 1, 1)


@pytest.mark.parametrize("values", [{"a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 0, "c": 0}, {"a": "01", "b": 0}])
def test_invalid_values_are_rejected(values):
    with pytest.raises(InputError):
        mplogic.simulate("a & b", **values)


@given(seed=seeds, weight=st.sampled_from([1, 5, 300, 1 << 55]), fanin=st.sampled_from([2, 8, 40]))
def test_the_bit_parallel_engine_agrees(seed, weight, fanin):
    net = create_random_net(random.Random(seed), inputs=7, units=12, fanin=fanin, weight=weight)
    rows = np.random.default_rng(seed).integers(0, 2, (70, 7))
    assert net.evaluate(rows).tolist() == simulate_reference(net, rows).tolist()


@settings(max_examples=2, deadline=None)
@given(seed=seeds)
def test_the_compiled_kernel_agrees_on_a_large_batch(seed):
    net = create_random_net(random.Random(seed), inputs=20, units=300)
    rows = np.random.default_rng(seed).integers(0, 2, (1 << 16, 20), np.uint8)
    assert net.evaluate(rows)[::2001].tolist() == simulate_reference(net, rows[::2001]).tolist()


@given(seed=seeds)
def test_stepping_agrees(seed):
    generator = random.Random(seed)
    net = add_random_delays(create_random_net(generator, inputs=3, units=8, fanin=4), generator)
    rows = np.random.default_rng(seed).integers(0, 2, (20, 3))
    assert np.array(list(net.run(rows).outputs.values())).T.tolist() == simulate_reference(net, rows).tolist()


@given(seed=seeds, radius=st.sampled_from([None, 2.0]))
def test_the_engine_for_real_numbers_agrees(seed, radius):
    generator = random.Random(seed)
    net = add_random_delays(create_random_net(generator, inputs=3, units=8, fanin=4, weight=2), generator)
    units = [replace(u, threshold=generator.uniform(-1, 1), transfer=generator.choice([*TRANSFERS])) for u in net.units]
    net = Net(
        ["x0", "x1"], net.outputs, units, domain="real", scaling={"x0": Scaling(1, 2)}, lifting=Lifting("x2", radius)
    )
    rows = np.random.default_rng(seed).normal(size=(5, 2))
    assert np.allclose(np.array(list(net.run(rows).outputs.values())).T, simulate_reference(net, rows))
