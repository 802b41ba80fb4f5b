from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.simulation import fault_injection as module
from mplogic.simulation.fault_injection import inject_faults
from tests.random_sequential import simulate_net

AND_NET = Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])])


@pytest.mark.parametrize("real", [False, True])
def test_stuck_at_error_rates_match_brute_force(real, monkeypatch):
    monkeypatch.setattr(module, "_MAX_BATCH_WORDS", 50)
    net = mplogic.compile("s = a ^ b ^ c; k = a & b | c & (a | b)", optimize="none")
    if real:
        net = replace(net, units=[replace(unit, threshold=unit.threshold - 0.25) for unit in net.units])
    rows, result = list(product([0, 1], repeat=3)), inject_faults(net)
    for unit, on in product(net.units, [0, 1]):
        stuck = replace(net, units=[Unit(u.name, 1 - on) if u is unit else u for u in net.units])
        mismatches = [a != b for a, b in zip(simulate_net(net, rows), simulate_net(stuck, rows), strict=True)]
        assert result.stuck[unit.name][on] == np.mean(mismatches)


def test_a_net_with_delays_is_compared_at_every_step():
    delayed_net = Net(["a", "b"], {"y": "y"}, [Unit("y", 2, [Synapse("a", delay=1), Synapse("b", delay=1)])])
    assert inject_faults(delayed_net, steps=2, samples=5000).stuck["y"] == pytest.approx((1 / 8, 7 / 8), abs=0.02)


def test_the_error_rate_of_varied_weights_follows_from_the_margin():
    varied = inject_faults(AND_NET, vary=[20, 50], trials=800).varied
    assert varied[20] == (0, 0, 1)
    # Two weights, each uniform from 0.5 to 1.5, sum to less than 1.5 one time in eight, and spoil one row in four.
    assert varied[50] == pytest.approx((1 / 32, 1 / 4, 7 / 8), rel=0.25)


def test_a_real_valued_net_is_tested_on_explicit_rows():
    above = Net(["x"], {"y": "y"}, [Unit("y", 2.5, ["x"])], domain="real")
    rows = [[Random(seed).uniform(0, 2)] for seed in range(3)] + [[7.5]]
    assert inject_faults(above, rows).stuck["y"] == (0.25, 0.75)
    with pytest.raises(mplogic.InputError, match="needs samples"):
        inject_faults(above)
