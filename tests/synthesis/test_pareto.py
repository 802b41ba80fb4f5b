import json
from itertools import permutations
from xml.etree import ElementTree

import pytest

import mplogic

PARITY = "a ^ b ^ c ^ d"


def test_no_net_dominates_another_and_each_is_reproducible():
    front = mplogic.explore(PARITY, model="threshold", by="units, fan-in")
    costs = [(len(net.units), max(len(unit.synapses) for unit in net.units)) for net in front]
    assert costs[0][0] == 3 and costs[-1][1] == 2 and costs == sorted(costs)
    assert not any(a[0] <= b[0] and a[1] <= b[1] for a, b in permutations(costs, 2))
    for net, options in front.choices:
        assert mplogic.verify(net, PARITY) and mplogic.compile(PARITY, model="threshold", **options) == net


def test_fixed_limits_hold_for_every_net_and_an_unmet_limit_is_reported():
    assert {net.costs.max_fanin for net in mplogic.explore("a & b & c | d", max_fanin=2)} == {2}
    with pytest.raises(mplogic.InputError, match="depth 2"):
        mplogic.explore("a ^ b", max_depth=1)


def test_a_time_limit_leaves_at_least_one_proved_net():
    assert [bool(net.report.verdict) for net in mplogic.explore(PARITY, time_limit=1e-6)] == [True]


def test_a_net_without_units_can_be_plotted(tmp_path):
    mplogic.explore("a").draw(tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg")


def test_the_command_lists_plots_and_saves(cli, tmp_path):
    arguments = "explore", "a & b & c", "--by", "units,fanin"
    status, out, _ = cli(*arguments, "--plot", "p.svg", "-o", "n{}.json")
    rows = [line.split() for line in out.splitlines()]
    assert status == 0 and rows[1:] == [["1", "1", "3", "--optimize", "units"], ["2", "2", "2", "--max-fanin", "2"]]
    assert [len(mplogic.load(tmp_path / f"n{number}.json").units) for number in (1, 2)] == [1, 2]
    assert "fan-in" in (tmp_path / "p.svg").read_text()
    entries = json.loads(cli(*arguments, "--json", "--pick", 2, "-o", "one.json")[1])
    assert entries[1]["options"] == {"max_fanin": 2} and len(mplogic.load(tmp_path / "one.json").units) == 2


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["-o", "n.json"], "--pick N"),
        (["--pick", 9, "-o", "n.json"], "the list has"),
        (["--by", "speed,units"], "--by"),
    ],
)
def test_the_command_rejects_invalid_arguments(cli, tmp_path, arguments, expected_message):
    status, _, err = cli("explore", "a & b", *arguments)
    assert status == 2 and expected_message in err and not list(tmp_path.iterdir())
