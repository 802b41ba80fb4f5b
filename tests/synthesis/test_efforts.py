"""Efforts, initial nets and checkpoints."""

import pytest

import mplogic
from mplogic import InputError, Net, Unit
from mplogic.synthesis import efforts
from tests.random_netlists import create_table_network

SOURCE = create_table_network(5)


@pytest.fixture(autouse=True)
def shorten_high_effort(monkeypatch):
    monkeypatch.setitem(efforts.LOOP_BUDGETS, "high", efforts.LOOP_BUDGETS["high"]._replace(max_work=3e8))
    for effort in "normal", "high":
        monkeypatch.setitem(efforts.PART_LIMITS, effort, efforts.PartLimits(0))


class SearchStopped(Exception):
    pass


def collect_improvements(source, count, **options):
    """Return the first `count` nets that a search at effort max reports."""
    nets = []

    def add_net(net):
        nets.append(net)
        if len(nets) == count:
            raise SearchStopped

    with pytest.raises(SearchStopped):
        mplogic.compile(source, effort="max", on_improvement=add_net, time_limit=60, **options)
    return nets


def test_more_effort_is_never_worse_and_does_not_depend_on_jobs():
    fast, normal, high = (mplogic.compile(SOURCE, effort=effort) for effort in ("fast", "normal", "high"))
    assert len(fast.units) >= len(normal.units) >= len(high.units)
    assert mplogic.compile(SOURCE, effort="high", jobs=1).units == high.units


def test_checkpoints_are_proved_and_each_is_better():
    first, second = collect_improvements(SOURCE, 2, model="threshold", max_fanin=3)
    assert (second.costs.units, second.depth, second.costs.synapses) < (
        first.costs.units,
        first.depth,
        first.costs.synapses,
    )
    assert all(
        net.report.verdict and net.costs.max_fanin <= 3 and mplogic.verify(SOURCE, net) for net in (first, second)
    )


def test_a_stepped_net_has_checkpoints_too():
    (net,) = collect_improvements("y = a ^ b ^ c", 1, timing="stepped")
    assert net.latency and mplogic.verify("y = a ^ b ^ c", net)


def test_effort_max_ends_at_a_minimal_net_and_writes_it(cli):
    status, output, _ = cli("compile", "a ^ b", "--effort", "max", "-o", "net.json")
    assert status == 0 and "minimal" in output
    assert mplogic.load("net.json").provenance.options["effort"] == "max"


@pytest.mark.parametrize("options", [{"model": "mp"}, {"model": "threshold", "cells": "majority"}])
def test_a_net_within_the_limits_is_never_made_worse(options, tmp_path):
    good = mplogic.compile(SOURCE, **options)
    assert len(mplogic.compile(SOURCE, effort="fast", **options).units) > len(good.units)
    for source, initial in (SOURCE, good), (good, None):
        net = mplogic.compile(source, initial=initial, effort="fast", **options)
        assert len(net.units) <= len(good.units) and net.report.verdict and mplogic.verify(SOURCE, net)
        net.save(tmp_path / "net.proof")
        assert mplogic.verify(source, net, proof=tmp_path / "net.proof")


def test_an_initial_net_with_delays_is_never_made_worse():
    good = mplogic.compile(source := "y = a(t-1) ^ b(t-2) ^ y(t-1)", model="threshold")
    net = mplogic.compile(source, model="threshold", initial=good, effort="fast")
    assert len(net.units) <= len(good.units) and mplogic.verify(source, net)


def test_an_initial_net_beyond_the_limits_is_not_returned():
    wide = Net(["c", "b", "a"], {"y": "y"}, [Unit("y", 3, ["a", "b", "c"])])
    assert mplogic.compile("y = a & b & c", initial=wide, max_fanin=2).costs[:2] == (2, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"initial": Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", "b"])])}, "must equal the source"),
        ({"initial": Net(["a", "c"], {"y": "y"}, [Unit("y", 2, ["a", "c"])])}, "only one of them has 'b'"),
        ({"initial": 3}, "must be a net or its file"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "requires effort='max'"),
    ],
)
def test_invalid_search_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        mplogic.compile("y = a & b", **options)


def test_the_initial_file_is_not_overwritten(cli):
    mplogic.compile("y = a & b").save("net.json")
    status, _, errors = cli("compile", "y = a & b", "--initial", "net.json", "-o", "net.json")
    assert status == 2 and "overwritten" in errors
