import csv
import io
from pathlib import Path

import numpy as np
import pytest

import mplogic

CIRCUITS = Path(__file__).parents[2] / "circuits"
BIPOLAR_OR = [[1, 1, 1], [1, -1, 1], [-1, 1, 1], [-1, -1, -1]]
DELTA_RULE_SETTINGS = {"method": "plain", "weights": [0.1, 0.1], "threshold": -0.1, "rate": 0.1}


def get_steps(training):
    return [dict(zip(training.history.columns, step, strict=True)) for step in training.history.steps]


def test_the_function_learns_what_the_command_does(cli, tmp_path):
    cli("learn", CIRCUITS / "fruit.csv", "--rule", "backprop", "--hidden", "2", "--seed", "3", "-o", "net.json")
    training = mplogic.learn(CIRCUITS / "fruit.csv", "backprop", hidden=2, seed=3)
    assert training.net == mplogic.load("net.json") and training.succeeded and training.wrong == 0
    assert mplogic.predict("net.json", CIRCUITS / "fruit.csv").tolist() == ["orange", "apple"]
    training.plot(tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").stat().st_size


def test_labels_are_the_last_column_or_a_separate_argument():
    inline = mplogic.learn([[1, 5, "low"], [9, 5, "high"]], "perceptron", inputs="x,z", outputs="level")
    separate = mplogic.learn(
        np.array([[1, 5], [9, 5]]), "perceptron", labels=["low", "high"], inputs="x,z", outputs="level"
    )
    assert inline.net == separate.net and mplogic.predict(separate, [[0, 5], [10, 5]]).tolist() == ["low", "high"]


def test_a_data_frame_is_read_by_its_names():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"kind": ["p", "p", "q"], "a": [1, 2, 8], "b": [3, 3, 4]})
    training = mplogic.learn(frame, "perceptron", outputs="kind")
    assert training.net.inputs == ("a", "b")
    assert mplogic.predict(training, frame[["b", "kind", "a"]]).tolist() == ["p", "p", "q"]


@pytest.mark.parametrize(
    ("data", "rule", "options", "message"),
    [
        ("a & b", "hebb", {"epochs": 3}, "epochs= is not a setting of rule='hebb'"),
        ("a & b", "guess", {}, "^rule must be one of perceptron, .+, got 'guess'$"),
        ("a & b", "hebb", {"labels": [0, 1]}, "rows in memory"),
        ([[0, 1], [1]], "hebb", {}, "equal length"),
        ([[0], [1]], "hebb", {"labels": [0]}, "each of the 2 rows"),
        ([["x", 0], [1, 1]], "hebb", {}, "'x' is not a number"),
        (BIPOLAR_OR, "adaline", {"method": "plain", "rate": 0.9}, "diverged"),
    ],
)
def test_errors_name_python_keywords(data, rule, options, message):
    with pytest.raises(mplogic.InputError, match=message):
        mplogic.learn(data, rule, **options)


def test_delta_rule_steps_match_a_manual_calculation():
    _, first, second, *_ = get_steps(mplogic.learn(BIPOLAR_OR, "adaline", **DELTA_RULE_SETTINGS))
    assert first["change"] == pytest.approx((0.07, 0.07)) and first["T"] == pytest.approx(-0.17)
    assert second["error"] == pytest.approx(0.83) and second["new weights"] == pytest.approx((0.253, 0.087))


def test_the_delta_rule_chooses_a_stable_default_rate():
    training = mplogic.learn([[x, 2.5 * x - 1] for x in range(9)], "adaline", method="plain")
    assert training.net.predict([[100]]) == pytest.approx(249, abs=0.01)


@pytest.mark.parametrize("rule", ["perceptron", "hebb", "adaline", "backprop"])
def test_the_change_is_the_difference_of_the_weights(rule):
    settings = {"method": "classic", "hidden": 2, "epochs": 3} if rule == "backprop" else {}
    recorded = get_steps(mplogic.learn("a & b", rule, **settings))
    for before, after in zip(recorded, recorded[1:], strict=False):
        assert np.add(before["new weights"], after["change"]) == pytest.approx(after["new weights"])
        assert np.add(before["T"], after["T change"]) == pytest.approx(after["T"])


def test_the_history_comes_in_every_table_format(cli):
    arguments = "learn", "a | b", "--rule", "perceptron", "--rate", "0.5", "--weights", "0,0", "--threshold", "0.25"
    row = list(csv.DictReader(io.StringIO(cli(*arguments, "--history", "--format", "csv")[1])))[2]
    assert [row[name] for name in ("a", "b", "change b", "weight b", "T")] == ["0", "1", "0.5", "0.5", "-0.25"]
    assert "| (0, 0.5) | -0.5 | (0, 0.5) | -0.25 |" in cli(*arguments, "--format", "markdown")[1]
    assert cli(*arguments, "--format", "latex")[1].endswith("\\end{tabular}\n")


@pytest.mark.parametrize("arguments", ["backprop --method classic --hidden 2 --epochs 2", "cover", "adaline"])
def test_every_history_fills_its_csv_columns(cli, arguments):
    header, *rows = csv.reader(io.StringIO(cli("learn", "a ^ b", "--rule", *arguments.split(), "--format", "csv")[1]))
    assert rows and {len(row) for row in rows} == {len(set(header))}


def test_hebb_prints_the_recoding_between_history_and_net(cli):
    out = cli("learn", "a & b", "--rule", "hebb", "--history")[1]
    assert out.index("(2, 2)") < out.index("read 0 as -1") < out.index("sign(4*a + 4*b - 6)")


@pytest.mark.parametrize("seed", range(8))
def test_two_hidden_units_learn_xor_from_any_seed(seed):
    assert mplogic.learn("a ^ b", "backprop", hidden=2, seed=seed).succeeded


def test_failed_back_propagation_suggests_settings():
    training = mplogic.learn("a ^ b", "backprop", hidden=1, restarts=1)
    assert not training.succeeded and "best of 2 attempts; try more hidden units (hidden=2)" in training.notes[0]


def test_every_view_of_a_bipolar_net_shows_its_minus_one_or_says_what_stands_for_it(cli):
    cli("learn", CIRCUITS / "bipolar_or.csv", "--rule", "hebb", "-o", "net.json")
    table = cli("table", "net.json", "--format", "csv")[1]
    assert table == "x1,x2,t\n-1,-1,-1\n-1,1,1\n1,-1,1\n1,1,1\n"
    assert "-1 -1 | -1\n-1  1 |  1\n" in cli("table", "net.json")[1]
    explained_rows = csv.DictReader(io.StringIO(cli("table", "net.json", "--explain", "--format", "csv")[1]))
    assert [",".join([row["x1"], row["x2"], row["t"]]) for row in explained_rows] == table.split()[1:]
    Path("table.csv").write_text(table)
    assert cli("verify", "net.json", "table.csv")[0] == 0
    for arguments in ["table", "net.json", "--karnaugh"], ["verify", "net.json", "x1 & x2"]:
        assert "0 stands for" in cli(*arguments)[2]


def test_a_data_frame_may_hold_row_numbers_and_truth_words():
    columns = {"编号": [1, 2, 3, 4], "a": list("FFTT"), "b": ["no", "yes"] * 2, "door": ["shut"] * 3 + ["open"]}
    frame = pytest.importorskip("pandas").DataFrame(columns)
    with pytest.warns(UserWarning, match="编号 was read as row numbers"):
        net = mplogic.learn(frame, "perceptron").net
    assert net.inputs == ("a", "b")
    assert mplogic.predict(net, frame).tolist() == columns["door"]
    assert mplogic.predict(net, [["on", "on"], ["on", "off"]]).tolist() == ["open", "shut"]
