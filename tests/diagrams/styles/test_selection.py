"""Tests of the textbook styles. The wiring is read back from the marks, and compared with the net."""

import itertools
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

import mplogic
from mplogic import InputError, Net, Synapse, Unit
from mplogic.diagrams.drawing import Options, build_scene, render_net
from mplogic.diagrams.render.scene import Circle, Text
from mplogic.diagrams.styles.selection import select_style

CIRCUITS = Path(__file__).parents[3] / "circuits"


def list_texts(net, **options):
    return [mark for mark in build_scene(net, Options(**options)).marks if isinstance(mark, Text)]


def list_labels(net, **options):
    return [text.text + text.subscript for text in list_texts(net, **options)]


def get_default_style(net, has_values=False):
    return select_style(net, None, has_values, False).name


@pytest.fixture(scope="module")
def decoder():
    return mplogic.compile("a ^ b ^ c ^ d ^ e", construction="decoder")


@pytest.fixture(scope="module")
def minsky():
    return mplogic.compile(CIRCUITS / "timed/thirds.csv", construction="minsky")


def test_a_decoder_of_17_units_fits_a_slide(decoder):
    frame = build_scene(decoder, Options()).compute_frame()
    assert frame.width <= 1280 and frame.height <= 720


def test_the_marks_above_each_term_of_a_crossbar_spell_that_term(decoder):
    marks = build_scene(decoder, Options()).marks
    crossings = [mark for mark in marks if isinstance(mark, Circle) and mark.radius == 5]
    terms = [text for text in list_texts(decoder) if text.text.replace("'", "") == "abcde"]
    assert len(terms) == 16
    for term in terms:
        column = sorted((mark for mark in crossings if abs(mark.x - term.x) < 10), key=lambda mark: mark.y)
        assert term.text == "".join(x + "'" * ("vetoes" in m.style.name) for x, m in zip("abcde", column, strict=False))


def test_a_crossbar_shows_the_one_term_that_fires(decoder):
    marks = build_scene(decoder, Options(values=dict(zip("abcde", [1, 0, 1, 1, 0], strict=True)))).marks
    term, _ = [mark for mark in marks if mark.style.name == "unit fires"]
    assert [m.text for m in marks if isinstance(m, Text) and 0 < m.x - term.x < 10 and m.y > term.y] == ["ab'cde'"]


def test_a_grid_has_a_column_for_each_state_and_a_row_for_each_symbol(minsky, tmp_path):
    minsky.save(tmp_path / "net.json")
    texts = {text.text: text for text in list_texts(mplogic.load(tmp_path / "net.json"))}
    for state, symbol in itertools.product(["R0", "R1", "R2"], "01"):
        assert abs(texts[f"{state}_{symbol}"].x - texts[state].x) < 10
        assert 0 < texts[f"{state}_{symbol}"].y - texts[f"= {symbol}"].y < 100


@pytest.mark.parametrize("source", ["regex:^a(b|c)*", "regex:101", CIRCUITS / "timed/serial_adder.logic"])
@pytest.mark.parametrize("options", [{}, {"timing": "stepped"}, {"model": "threshold"}])
def test_minskys_net_is_a_grid(source, options):
    net = mplogic.compile(source, construction="minsky", **options)
    assert get_default_style(net) == "grid"
    assert sum(mark.style.name == "unit" for mark in build_scene(net, Options()).marks) == len(net.units)


def test_symmetric_weights_share_a_line_on_a_ring():
    net = mplogic.read(CIRCUITS / "timed/hopfield.net")
    assert get_default_style(net) == "ring"
    weights = [text.text for text in list_texts(net) if text.style.name.endswith("weight")]
    assert sorted(weights) == ["2", "2", "−1", "−1", "−2", "−2"]


def test_a_ring_keeps_unequal_weights_and_delays_apart():
    units = [Unit("p", 1, [Synapse("q", 3, delay=1)]), Unit("q", 1, [Synapse("p", -4, delay=2), Synapse("x", 5)])]
    assert {"3, t−1", "−4, t−2", "5", "x"} <= set(list_labels(Net(["x"], ["p"], units), style="ring"))


def test_lateral_inhibition_is_one_layer_unless_values_are_shown():
    net = mplogic.load(CIRCUITS / "timed/winner_takes_all.json")
    assert len({mark.y for mark in build_scene(net, Options()).marks if mark.style.name == "unit"}) == 1
    assert (get_default_style(net), get_default_style(net, has_values=True)) == ("layer", "plain")


def test_a_hebbian_memory_is_its_sum_of_outer_products():
    patterns = 2 * np.loadtxt(CIRCUITS / "letters.csv", int, delimiter=",", skiprows=1) - 1
    net = mplogic.learn(CIRCUITS / "letters.csv", "hebb", memory=True).net
    numbers = [text for text in list_texts(net) if text.text.lstrip("−").isdigit()]
    cells = [int(text.text.replace("−", "-")) for text in sorted(numbers, key=lambda text: (text.y, text.x))]
    assert cells == (patterns.T @ patterns - 3 * np.eye(25, dtype=int)).ravel().tolist()


def test_a_matrix_may_have_more_synapses_than_a_schematic(recwarn):
    net = mplogic.learn(np.random.default_rng(0).integers(0, 2, (3, 64)), "hebb", memory=True).net
    assert "symmetric" in render_net(net, ".svg") and not recwarn


def test_the_general_unit_has_symbolic_weights_and_a_bias_input():
    labels = list_labels(mplogic.read(CIRCUITS / "general_unit.net"), style="symbolic")
    assert {"x0", "= −1", "w0", "= T", "x1", "w1", "xn", "wn", "Σ", "f", "y"} <= set(labels)
    net = Net(["a", "b"], ["y"], [Unit("y", 0.75, {"a": 0.5, "b": -2})])
    assert "w1 = 0.5, w2 = −2, T = 0.75, f is step." in list_labels(net, style="symbolic", legend=True)


@pytest.mark.parametrize("style", ["crossbar", "grid", "layer", "ring", "matrix", "symbolic"])
def test_a_style_names_the_structure_that_a_net_lacks(style):
    with pytest.raises(InputError, match=f"style='{style}' needs"):
        render_net(Net(["a"], {"y": "a"}, []), ".svg", style=style)


@pytest.mark.parametrize("style", ["crossbar", "layer", "ring", "matrix"])
def test_names_stay_text(style):
    name = "<b>&\\end{x}"
    net = Net([name], ["y"], [Unit("h", 1, [name]), Unit("y", 1, ["h"])])
    assert name in ET.fromstring(render_net(net, ".svg", style=style)).itertext()
    assert "\\end{x}" not in render_net(net, ".tikz", style=style)


def test_the_symbolic_unit_and_the_grid_compile_with_latex(minsky, run_tool, tmp_path):
    minsky.draw(tmp_path / "grid.tex")
    mplogic.draw(CIRCUITS / "general_unit.net", tmp_path / "unit.tex", style="symbolic")
    for name, expected in ("grid", "R2"), ("unit", "threshold"):
        run_tool("pdflatex", "-halt-on-error", f"{name}.tex")
        assert expected in run_tool("pdftotext", f"{name}.pdf", "-")
