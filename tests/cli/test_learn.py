import io
import json
from pathlib import Path

import pytest

CIRCUITS = Path(__file__).parents[2] / "circuits"


@pytest.mark.parametrize("rule", ["perceptron", "hebb", "adaline", "backprop", "cover"])
def test_every_rule_learns_the_fruit_and_predicts_it(cli, rule):
    assert cli("learn", CIRCUITS / "fruit.csv", "--rule", rule, "-o", "net.json", "-o", "net.dot")[0] == 0
    assert cli("predict", "net.json", CIRCUITS / "fruit.csv")[:2] == (0, "orange\napple\n")


def test_a_net_learned_from_logic_is_proved_equal_to_it(cli):
    source = "s = a ^ b ^ c; carry = maj(a, b, c); never = a & ~a"
    assert cli("learn", source, "--rule", "cover", "-o", "net.json")[0] == 0
    assert cli("verify", "net.json", source)[0] == 0


def test_dont_cares_need_not_be_learned(cli):
    Path("table.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,-\n")
    assert cli("learn", "table.csv", "--rule", "perceptron")[0] == 0


def test_xor_is_not_learnable_and_the_best_net_is_kept(cli):
    status, out, err = cli("learn", "a ^ b", "--rule", "perceptron", "-o", "net.json")
    assert (status, "3 of 4 samples right" in out, "y=1: a=0 b=1" in err) == (1, True, True)
    assert Path("net.json").exists()


def test_contradicting_lines_are_named(cli):
    Path("data.csv").write_text("x,y\n1.5,p\n2,q\n\n1.5,q\n")
    status, _, err = cli("learn", "data.csv", "--rule", "cover")
    assert (status, "line 2 and line 5 have equal inputs" in err) == (1, True)


def test_a_far_point_is_rejected_on_request(cli, monkeypatch):
    result = json.loads(cli("learn", CIRCUITS / "spirals.csv", "--rule", "cover", "-o", "net.json", "--json")[1])
    assert result["wrong"] == 0 and result["units"] <= 21
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"y,x\n6.5,0\n500,500\n")))
    assert cli("predict", "net.json", "-", "--reject")[1] == "first\n?\n"


def test_quantities_are_learned_as_numbers(cli):
    Path("line.csv").write_text("x,y\n" + "".join(f"{x},{2.5 * x - 1}\n" for x in range(9)))
    assert "y = linear(2.5*x - 1)" in cli("learn", "line.csv", "--rule", "adaline", "-o", "net.json")[1]
    Path("new.csv").write_text("x\n100\n")
    assert float(cli("predict", "net.json", "new.csv")[1]) == pytest.approx(249)
    assert "look like quantities" in cli("learn", "line.csv", "--rule", "cover")[2]


@pytest.mark.parametrize("rule", ["hebb", "cover"])
def test_a_memory_recalls_a_corrupted_letter(cli, rule):
    header, letter, *_ = (CIRCUITS / "letters.csv").read_text().splitlines()
    Path("cue.csv").write_text(f"{header}\n0,0{letter[3:-1]}1\n")
    assert cli("learn", CIRCUITS / "letters.csv", "--rule", rule, "--memory", "-o", "net.json")[0] == 0
    assert cli("predict", "net.json", "cue.csv")[1] == letter + "\n"


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--rule", "hebb", "--epochs", "3"], "--epochs is not a setting of --rule hebb"),
        (["--rule", "perceptron", "--weights", "1,2,3"], "2 weights"),
        (["--rule", "backprop", "--hidden", "0"], "--hidden must be an integer of at least 1, got 0"),
        (["--rule", "backprop", "--weights", "1,2,3"], "give --hidden"),
        (
            ["--rule", "backprop", "--hidden", "2", "--weights", "1,2,3"],
            "initial weights must be a flat list of 6 values",
        ),
        (["--rule", "cover", "--plot", "plot.gif"], ".svg .png .pdf"),
        (["--rule", "backprop", "--method", "classic", "--answers", "numbers", "--rate", "99"], "diverged"),
    ],
)
def test_invalid_settings_are_rejected_and_nothing_is_written(cli, argv, message):
    status, _, err = cli("learn", "a & b", "-o", "net.json", *argv)
    assert (status, message in err, Path("net.json").exists()) == (2, True, False)


def test_a_step_of_back_propagation_follows_from_start_values_on_the_command_line(cli):
    Path("two.csv").write_text("a,b,y\n1,0,1\n0,1,0\n")
    start = ["--hidden", "2", "--weights", "0.1,0.2,0.3,0.4,0.5,0.6", "--threshold", "0.1,0.3,0.55"]
    argv = ["--rule", "backprop", "--method", "classic", "--rate", "1", "--epochs", "1", "--history", "--json"]
    step = json.loads(cli("learn", "two.csv", *argv, *start)[1])["steps"][0]
    # Every sum equals its threshold, so each unit gives 1/2 at a slope of 1/4, and the output's delta is 1/8.
    first, second = 0.5 / 32, 0.6 / 32
    assert step["new weights"] == pytest.approx([0.1 + first, 0.2, 0.3 + second, 0.4, 0.5 + 1 / 16, 0.6 + 1 / 16])
    assert step["T"] == pytest.approx([0.1 - first, 0.3 - second, 0.55 - 1 / 8])


def test_each_output_takes_its_own_start_weights(cli):
    start = ["--weights", "1,1,3,3", "--threshold", "2,1"]
    out = cli("learn", "p = a & b; q = a | b", "--rule", "perceptron", *start)[1]
    assert "p = step(a + b - 2)" in out and "q = step(3*a + 3*b - 1)" in out


def test_a_tap_that_the_filter_lacks_is_exactly_zero(cli):
    rows = [(a / 7, b / 3, c / 9) for a in range(-2, 3) for b in range(-2, 3) for c in range(-1, 2)]
    Path("taps.csv").write_text("a,b,c,y\n" + "".join(f"{a},{b},{c},{0.5 * a - 0.3 * c}\n" for a, b, c in rows))
    assert "y = linear(0.5*a - 0.3*c)\n" in cli("learn", "taps.csv", "--rule", "adaline")[1]
