from itertools import product
from random import Random

import numpy as np
import pytest

import mplogic
from mplogic import InputError, Net, Synapse, Unit
from tests.random_sequential import create_random_rows, create_random_sequential_net, simulate_net


def simulate_arrays(arrays, rows):
    history = []
    for step, row in enumerate(rows):
        history.append(np.concatenate([row, np.zeros(len(arrays["names_0"]))]))
        signals = [history[step - delay] if delay <= step else arrays["starts_0"] for delay in arrays["delays_0"]]
        history[step][len(row) :] = sum(map(np.matmul, arrays["weights_0"], signals)) >= arrays["thresholds_0"]
    return [values[arrays["output_indices_0"]].tolist() for values in history]


@pytest.mark.parametrize("max_delay", [1, 4])
def test_a_pipeline_gives_a_layer_for_each_step(max_delay):
    net = mplogic.compile("y = (a ^ b) & c; z = c; one = 1", timing="stepped", optimize="none", max_delay=max_delay)
    layers = net.to_matrices()
    assert len(layers) == net.latency
    for a, b, c in product([0, 1], repeat=3):
        values = np.array([a, b, c])
        for layer in layers:
            values = layer.weights @ values >= layer.thresholds
        assert values.tolist() == [(a ^ b) & c, c, 1]


@pytest.mark.parametrize("seed", range(8))
def test_the_recurrent_layer_gives_the_values_of_the_net(seed, tmp_path):
    rng = Random(seed)
    net = mplogic.compile(create_random_sequential_net(rng), timing="stepped", max_delay=2, optimize="none")
    net.save(tmp_path / "net.npz")
    rows = create_random_rows(rng, 20, 2)
    assert simulate_arrays(dict(np.load(tmp_path / "net.npz")), rows) == simulate_net(net, rows)


def test_paths_of_different_delays_are_not_a_pipeline():
    net = Net(["a"], ["y"], [Unit("y", 2, [Synapse("a", delay=1), Synapse("a", delay=2)])], latency=2)
    (layer,) = net.to_matrices()
    assert (layer.delays.tolist(), layer.weights.tolist()) == ([1, 2], [[[1, 0]], [[1, 0]]])


def test_a_recurrent_layer_rejects_a_unit_that_is_read_without_delay():
    net = Net(["a"], ["y"], [Unit("h", 1, ["a", Synapse("y", delay=1)]), Unit("y", 1, "h")])
    with pytest.raises(InputError, match="'y' reads 'h' without one"):
        net.to_matrices()
