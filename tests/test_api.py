"""The Python API accepts the same options as the commands."""

import pytest

import mplogic
from mplogic.cli.main import main


def test_a_picture_takes_the_options_for_reading_and_compiling(tmp_path):
    picture = mplogic.draw("~(EN·RST)", inputs="EN,RST", model="threshold", caption="one unit")
    assert "units=1" in repr(picture) and "one unit" in picture._repr_svg_()
    picture.save(tmp_path / "net.svg")
    assert (tmp_path / "net.svg").read_text(encoding="utf-8") == picture.svg


def test_a_run_compiles_when_an_option_asks_for_it():
    inputs = {"a": "1000", "b": "0000"}
    assert mplogic.run("y = a ^ b", inputs)["y"].tolist() == [1, 0, 0, 0]
    assert mplogic.run("y = a ^ b", inputs, timing="stepped")["y"].tolist() == [0, 0, 1, 0]
    assert len(mplogic.run("y = a ^ b", inputs, units=True).units) == 1
    record = mplogic.run("y = EN + RST", {"EN": 0}, 30, input_names="EN,RST", random=True)
    assert record["y"].tolist() == record["RST"].tolist() and 0 < record["y"].sum() < 30


def test_damage_and_dynamics_accept_reading_and_compile_options():
    assert len(mplogic.damage("y = ~(a & b); z = a ^ b", outputs="y", model="threshold").stuck) == 1
    assert len(mplogic.dynamics("p(t+1) = ~p; q(t+1) = q", outputs="p", optimize="units").attractors) == 1
    with pytest.warns(UserWarning, match="does not change the source's own states"):
        mplogic.dynamics("p(t+1) = ~p", model="threshold")


@pytest.mark.parametrize("flag", ["explain", "karnaugh"])
def test_the_explanations_are_those_of_the_command(flag, capsys):
    assert main(["table", "a ^ b", f"--{flag}", "--format", "markdown"]) == 0
    out, err = capsys.readouterr()
    assert out == getattr(mplogic, flag)("a ^ b", "markdown") + "\n"
    assert ("compiled first, to 2 units" in err) == (flag == "explain")


def test_an_error_names_the_keyword_in_python_and_the_flag_in_a_command(capsys):
    assert main(["draw", "a & b", "--max-fanin", "1", "-o", "net.svg"]) == 2
    assert "--max-fanin must be an integer of at least 2, got 1" in capsys.readouterr().err
    with pytest.raises(mplogic.InputError, match="^max_fanin must be an integer of at least 2, got 1"):
        mplogic.draw("a & b", max_fanin=1)


@pytest.mark.parametrize(
    "name, arguments",
    [
        *[
            (name, ["a"])
            for name in ["read", "compile", "explore", "truth_table", "to_sympy", "explain", "karnaugh", "draw", "plot"]
        ],
        *[(name, ["a"]) for name in ["why_not_one_unit", "run", "dynamics", "automaton", "damage", "load"]],
        *[(name, ["a", "b"]) for name in ["verify", "draw_difference", "predict", "grade"]],
    ],
)
def test_a_mistyped_keyword_gets_a_suggestion(name, arguments):
    with pytest.raises(mplogic.InputError, match=f"'encodng' is not an option of {name}; did you mean 'encoding'"):
        getattr(mplogic, name)(*arguments, encodng="gbk")


def test_a_forwarded_keyword_is_validated():
    with pytest.raises(TypeError, match="did you mean 'seed'"):
        mplogic.compile("a").run("01", sead=1)
    with pytest.raises(mplogic.InputError, match="did you mean 'epochs'"):
        mplogic.learn("a & b", "perceptron", epoch=3)
