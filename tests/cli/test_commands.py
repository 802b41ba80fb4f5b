import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import mplogic
from mplogic import api
from mplogic.cli.main import COMMANDS
from mplogic.synthesis.report import PassReport, Report


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_examples(cli, command):
    status, out, _ = cli(command, "--help")
    assert status == 0 and f"  mplogic {command} " in out.partition("examples:")[2]
    assert cli("help", command)[1] == out


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["complie", "a"], "did you mean compile"),
        (["compile"], "SOURCE"),
        (["compile", "a", "and", "b"], "in quotes"),
        (["compile", "a", "--optimise", "none"], "did you mean --optimize"),
        (["compile", "a", "--model", "-x"], "'-x'"),
        (["compile", "a & b", "--max-fanin", "1"], "--max-fanin must be an integer of at least 2, got 1"),
        (["compile", "a & b", "--max-weight", "-3"], "--max-weight must be an integer of at least 1, got -3"),
        (["compile", "a & b", "--time-limit", "nan"], "--time-limit must be a number of seconds above 0, got nan"),
        (["compile", "a & & b"], "column 5"),
        (["compile", "a", "-o", "net.jsn"], ".json"),
        (["compile", "a", "-o", "ok.json", "-o", "nowhere/net.svg"], "no directory nowhere"),
        (["table", "a", "--json", "--format", "csv"], "not both"),
        (["verify", "-", "-"], "standard input"),
        (["verify", "p = a; q = b", "p = a; r = b"], "--outputs"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cli, argv, cause):
    status, out, err = cli(*argv)
    assert (status, out, err.count("error: ")) == (2, "", 1) and cause in err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("text", ["-a", "-(a)", "!a", "~a", "-a & -a"])
def test_an_expression_may_begin_like_an_option(cli, text):
    assert cli("table", text, "--format", "csv")[:2] == (0, "a,y\n0,1\n1,0\n")


def test_compile_prints_the_reading_the_units_the_size_and_the_verdict(cli):
    status, out, err = cli("compile", "A·B'")
    lines = out.splitlines()
    assert (status, err) == (0, "") and lines[0].startswith("read as: y = ")
    assert lines[2] == "  y  fires when A >= 1, unless B"
    assert lines[4].startswith("1 unit, 2 synapses, depth 1")
    assert lines[5].startswith("weight sum 3") and lines[6].startswith("proved equal to the source")


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_the_printed_rules_are_the_net(cli, model):
    out = cli("compile", "y = (2a + b - c >= 2) ^ d", "--model", model)[1]
    rules = re.findall(r"  (\w+) +fires (?:when (.*?))?(?:,? ?unless ([\w ]*\w).*)?\n", out)
    for row in range(16):
        values = {name: row >> bit & 1 for bit, name in enumerate("abcd")}
        for name, inequality, vetoes in rules:
            values[name] = eval(inequality or "1", {}, values) and not eval(vetoes or "0", {}, values)
        assert values["y"] == eval("(2*a + b - c >= 2) ^ d", {}, values)


def test_explain_shows_the_rows_that_rule_out_one_unit(cli):
    assert "y is not one unit" in cli("compile", "a ^ b", "--explain")[1]
    assert "not one unit" not in cli("compile", "a & b", "--explain")[1]


def test_a_large_net_is_summarized(cli):
    out = cli("compile", "; ".join(f"y{i} = a{i} & b{i}" for i in range(200)))[1]
    assert "200 units" in out and "-o net.json" in out and out.count("\n") < 20


def test_compile_writes_every_file_and_reports_as_json(cli):
    status, out, _ = cli("compile", "a ^ b", "-o", "x.svg", "-o", "x.json", "-ox.blif", "--json")
    result = json.loads(out)
    assert (status, result["units"], result["verdict"]["status"]) == (0, 2, "proved")
    assert result["net"] == json.loads(Path("x.json").read_text())
    assert "<svg" in Path("x.svg").read_text()
    assert cli("verify", "x.blif", "a & ~b | ~a & b")[0] == 0


def test_the_source_is_never_overwritten(cli):
    Path("and.blif").write_text(text := ".model m\n.inputs a b\n.outputs y\n.names a b y\n11 1\n.end\n")
    Path("link.blif").symlink_to("and.blif")
    for target in "./and.blif", "link.blif":
        status, _, err = cli("compile", "and.blif", "-o", target)
        assert status == 2 and "source" in err
    assert Path("and.blif").read_text() == text


def test_an_unproved_net_is_written_with_status_3(cli, monkeypatch):
    net = mplogic.compile("a & b")
    unproved = mplogic.Net(net.inputs, net.outputs, net.units, report=Report(mplogic.Verdict("undecided", "so far")))
    monkeypatch.setattr(api, "compile", lambda *_, **__: unproved)
    status, out, _ = cli("compile", "a & b", "-o", "net.json")
    assert status == 3 and "not proved" in out and mplogic.load("net.json") == net


def test_verify_shows_where_two_sources_differ(cli):
    status, out, _ = cli("verify", "a | b", "a ^ b", "--draw", "where.svg")
    assert status == 1 and out.splitlines()[1:] == ["  input: a=1 b=1", "  left:  y=1", "  right: y=0"]
    assert Path("where.svg").exists()
    assert json.loads(cli("verify", "a | b", "a ^ b", "--json")[1])["counterexample"] == {"a": 1, "b": 1}


def test_outputs_leaves_out_what_only_one_side_has(cli):
    assert cli("verify", "s = a ^ b; c = a & b", "c = b & a; d = a", "--outputs", "c")[0] == 0


@pytest.mark.parametrize("view", [[], ["--explain"], ["--karnaugh"]])
def test_each_view_of_a_table_comes_as_json(cli, view):
    status, out, _ = cli("table", "first ^ second", "--json", *view)
    assert status == 0 and "first" in str(json.loads(out))


def test_a_name_cannot_inject_terminal_escapes(cli):
    Path("n.json").write_text(
        '{"format": "mplogic-net", "version": 1, "inputs": ["\\u001b[2J"], "outputs": {"y": "\\u001b[2J"}, "units": []}'
    )
    assert "\x1b" not in cli("table", "n.json", "--inputs", "a")[2]


def test_verbose_lists_the_passes_on_standard_error(cli, monkeypatch):
    net = mplogic.compile("a ^ b")
    passes = PassReport("mapping", 1200, 900, 0.5), PassReport("walk", 900, 3, 12.25)
    monkeypatch.setattr(api, "compile", lambda *_, **__: net.with_report(replace(net.report, passes=passes)))
    assert "walk" not in "".join(cli("compile", "a ^ b")[1:])
    rows = [line.split() for line in cli("compile", "a ^ b", "--verbose")[2].splitlines()]
    assert rows[-2:] == [["mapping", "1,200", "900", "0.50"], ["walk", "900", "3", "12.25"]]
