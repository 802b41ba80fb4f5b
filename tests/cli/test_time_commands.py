import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

MEMORY = "q(t) = (set(t-1) | q(t-1)) & ~reset(t-1)"


def test_run_prints_csv_with_a_row_for_each_step(cli):
    status, out, _ = cli("run", MEMORY, "--set", "set=100", "--set", "reset=010", "--format", "csv")
    assert (status, out) == (0, "t,reset,set,q\n0,0,1,0\n1,1,0,1\n2,0,0,0\n")


def test_run_shows_a_waveform(cli):
    assert cli("run", "regex:11", "--set", "x=011")[1] == "t  0  1  2\nx  ___██████\ny  ______███\n"


def test_random_inputs_repeat_with_their_seed(cli):
    argv = "run", "y = a & b", "--set", "a=1", "--random", "--steps", "64", "--json", "--seed"
    first, repeated, other = (json.loads(cli(*argv, seed)[1]) for seed in (1, 1, 2))
    assert first == repeated != other and first["outputs"]["y"] == first["inputs"]["b"]


def test_run_reports_the_latency(cli):
    assert "1 step after" in cli("run", "a & b", "--timing", "stepped", "--set", "a=10", "--set", "b=1")[2]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run", MEMORY, "--set", "set=01", "--set", "reset=011"], "reset has 3, set has 2"),
        (["run", MEMORY, "--set", "set"], "--set takes a name"),
        (["run", "y(t) = ~y(t-1)"], "--steps"),
        (["run", "y(t) = ~y(t-1)", "--steps", "10000000000000"], "the limit is"),
        (["run", "y(t) = ~y(t-1)", "--steps", "4", "-o", "run.gif"], ".vcd"),
        (["run", "y(t) = x(t+1)", "--set", "x=01"], "x"),
        (["run", "ping(t) = pong(t) & x; pong(t) = ping(t)", "--set", "x=01"], "pong"),
        (["dynamics", MEMORY, "--set", "set=01"], "held at one value"),
        (["damage", "a & b", "--vary", "nan"], "percentage"),
    ],
)
def test_invalid_input_is_rejected(cli, argv, message):
    status, out, err = cli(*argv)
    assert (status, out) == (2, "") and message in err


def test_dynamics_lists_both_states_of_a_memory_and_draws_them(cli, tmp_path):
    status, out, _ = cli("dynamics", MEMORY, "--json", "-o", "states.dot")
    assert status == 0 and [result["states"] for result in json.loads(out)["attractors"]] == [["0"], ["1"]]
    assert "s1 -> s1" in (tmp_path / "states.dot").read_text()


def test_damage_reports_each_unit(cli):
    assert json.loads(cli("damage", "y = a | b", "--json")[1])["stuck"] == {"y": {"off": 0.75, "on": 0.25}}


def test_a_printed_counterexample_can_be_pasted_into_set(cli):
    sources = "y(t) = a(t-1) & b", "y(t) = a(t-1) & b & a"
    pasted = cli("verify", *sources)[1].partition("input:")[2].splitlines()[0]
    left, right = (json.loads(cli("run", source, "--set", pasted, "--json")[1])["outputs"] for source in sources)
    assert left != right


def test_a_run_is_saved_as_a_timing_diagram(cli):
    assert cli("run", MEMORY, "--set", "set=0100,reset=0001", "-o", "run.svg", "-o", "run.tikz")[0] == 0
    texts = {text.text for text in ET.parse("run.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert texts == {"t", "0", "1", "2", "3", "set", "reset", "q"}


def test_the_equilibria_of_a_hebbian_memory_are_its_patterns_and_their_negatives(cli):
    Path("patterns.csv").write_text("a,b,c,d,e,f,g,h\n1,1,1,1,0,0,0,0\n1,0,1,0,1,0,1,0\n")
    cli("learn", "patterns.csv", "--rule", "hebb", "--memory", "-o", "memory.json")
    result = json.loads(cli("dynamics", "memory.json", "--json")[1])
    assert {attractor["states"][0] for attractor in result["attractors"]} == {
        "11110000",
        "00001111",
        "10101010",
        "01010101",
    }
    assert "0, 0.5 or 1" in cli("dynamics", "memory.json", "--set", "a=2")[2]


def test_damage_to_a_learned_net_is_measured_on_a_table(cli):
    Path("data.csv").write_text("x,size\n1.5,big\n2.5,big\n3.5,big\n-4,small\n")
    cli("learn", "data.csv", "--rule", "perceptron", "-o", "net.json")
    assert "--data" in cli("damage", "net.json")[2]
    result = json.loads(cli("damage", "net.json", "--data", "data.csv", "--json")[1])
    assert result["stuck"] == {"size=small": {"off": 0.25, "on": 0.75}}
