"""Tests of categories, remarks and missing values in files and in memory, and of predicting one row."""

import io

import pandas
import pytest

import mplogic
from mplogic import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WEATHER = "sky,wind,play\nsunny,weak,yes\nsunny,strong,no\nrain,weak,no\ncloudy,weak,yes\ncloudy,strong,yes\n"
INPUTS = ("sky=cloudy", "sky=rain", "sky=sunny", "wind=strong", "wind=weak")
LABELS = ["yes", "no", "no", "yes", "yes"]


def add_column(text, name, cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(text.splitlines(), [name, *cells], strict=True))


@pytest.fixture(params=["file", "frame"])
def make_table(request, tmp_path):
    def write_file(text):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return tmp_path / "data.csv"

    return write_file if request.param == "file" else lambda text: pandas.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def net():
    return mplogic.learn(pandas.read_csv(io.StringIO(WEATHER)), "perceptron").net


def test_a_saved_net_predicts_from_categories(make_table, tmp_path):
    with pytest.warns(UserWarning, match="holds categories"):
        training = mplogic.learn(
            make_table(WEATHER.replace("sunny,strong", "Sunny,strong", 1) + "sunny,weak,yes"), "perceptron"
        )
    assert training.net.inputs == INPUTS
    assert training.samples.rows[1].tolist() == [0, 0, 1, 1, 0]
    training.net.save(tmp_path / "weather.net")
    assert mplogic.predict(mplogic.read(tmp_path / "weather.net"), make_table(WEATHER)).tolist() == LABELS


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Remarks", ["", "ok", "", "", "ok"]),
        ("备注", ["", "", "", "", "重测"]),
        ("why", ["it was warm", "far too windy", "", "the sun came out", "we went anyway"]),
    ],
)
def test_remarks_are_neither_label_nor_input(make_table, name, cells):
    with pytest.warns(UserWarning, match=f"{name} was read as remarks"):
        samples = mplogic.learn(make_table(add_column(WEATHER, name, cells)), "perceptron").samples
    assert (tuple(samples.inputs), list(samples.outputs)) == (INPUTS, ["play"])


def test_a_numeric_column_named_note_is_a_label(make_table):
    assert list(mplogic.learn(make_table(add_column(WEATHER, "Note", "12212")), "cover").samples.outputs) == ["Note"]


def test_a_column_of_identifiers_is_left_out_unless_declared(make_table):
    table = make_table(add_column(WEATHER, "day", ["D1", "D2", "D3", "D4", "D5"]))
    assert mplogic.learn(table, "hebb", outputs="play").net.inputs == INPUTS
    assert "day=D5" in mplogic.learn(table, "hebb", outputs="play", categories="day").net.inputs


def test_numeric_codes_are_categories_if_declared(make_table):
    table = make_table("doors,size,kind\n2,1,a\n4,1,b\n5,2,a\n")
    net = mplogic.learn(table, "perceptron", categories="doors").net
    assert net.inputs == ("doors=2", "doors=4", "doors=5", "size")
    assert mplogic.predict(net, [[4.0, 1.0]]).tolist() == ["b"]


@pytest.mark.parametrize("row", ["?,weak,no", "rain,,no", "rain,weak,"])
def test_a_row_with_a_missing_value_is_an_error_unless_skipped(make_table, row):
    table = make_table(WEATHER.replace("rain,", f"{row}\nrain,"))
    with pytest.raises(InputError, match="(line 4|row 2).*missing"):
        mplogic.learn(table, "perceptron")
    with pytest.warns(UserWarning, match="skipped (line 4|row 2) as incomplete"):
        training = mplogic.learn(table, "perceptron", skip_missing=True)
    assert (training.net.inputs, training.samples.columns[0].tolist()) == (INPUTS, LABELS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass,kind\n2kg,a\n3kg,b\n", "not a finite number"),
        ("class,a,b\nx1,1,2\nx2,3,4\n", "may be the label or an input"),
        ("a,kind\n?,p\n1,?\n", "every row has a missing value"),
    ],
)
def test_an_ambiguous_table_is_rejected(tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        mplogic.learn(tmp_path / "data.csv", "perceptron", skip_missing=True)


def test_a_table_of_categories_needs_no_header(tmp_path, net):
    (path := tmp_path / "data.csv").write_text(WEATHER.partition("\n")[2])
    assert mplogic.learn(path, "perceptron").samples.columns[0].tolist() == LABELS
    path.write_text("rain,strong\n")
    assert mplogic.predict(net, path).tolist() == ["no"]


@pytest.mark.parametrize("row", ["rain,weak", "Rain weak", "wind=weak, sky=rain", {"sky": "rain", "wind": "weak"}])
def test_one_row_is_predicted(net, row):
    assert mplogic.predict(net, row).tolist() == ["no"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("rian,weak", "did you mean 'rain'"),
        ("rain,weak,no", "has 3 values"),
        ("sky=rain", "no value for the input wind"),
        ("sky=rain,weak", "must name each"),
        ("sky=rain,wnd=weak", "did you mean 'wind'"),
    ],
)
def test_an_invalid_row_is_rejected_with_its_cause(net, row, message):
    with pytest.raises(InputError, match=message):
        mplogic.predict(net, row)


@pytest.mark.parametrize(("row", "expected"), [("10", 1), ("1,1", 0), ("yes no", 1), ("b=1;a=0", 0)])
def test_one_row_of_bits_is_predicted(row, expected):
    assert mplogic.predict(mplogic.learn("a & ~b", "perceptron"), row).tolist() == [expected]
