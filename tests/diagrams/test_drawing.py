import json
import os
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import graphviz
import pytest
from matplotlib.image import imread

import mplogic
from mplogic.base import limits
from mplogic.base.errors import InputError, MissingDependencyError, OutputError
from mplogic.diagrams.drawing import EXTENSIONS, DrawingWarning, draw_net, render_net
from mplogic.diagrams.render import fonts, graphviz_process
from mplogic.net.coding import Lifting, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


def extract_texts(svg):
    return ["".join(text.itertext()) for text in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def create_wire_net(name):
    return Net([name], {"y": name}, [])


@pytest.fixture
def large_net():
    count = limits.DRAWN_UNITS + 1
    units = [Unit(f"u{i}", 1, [f"x{i}", f"u{i - 1}" if i else "x1"]) for i in range(count)]
    return Net([f"x{i}" for i in range(count)], {"last": units[-1].name, "the early": "u9"}, units)


@pytest.fixture
def no_programs_or_fonts(monkeypatch, tmp_path):
    """Hide all external programs and system fonts."""
    (settings := tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("FONTCONFIG_FILE", str(settings))


def test_names_appear_as_typed_in_svg(special_name_net, special_names):
    assert set(special_names) <= set(extract_texts(render_net(special_name_net, ".svg")))


def test_names_appear_as_typed_when_graphviz_lays_out_the_dot_file(special_name_net, special_names):
    rendered = extract_texts(
        graphviz_process.run_graphviz(graphviz.Source(render_net(special_name_net, ".dot")), "svg")
    )
    assert set(special_names) <= set(rendered)


def test_names_appear_as_typed_in_pdf(special_name_net, special_names, run_tool, tmp_path):
    draw_net(special_name_net, tmp_path / "net.pdf")
    rendered = run_tool("pdftotext", "-raw", "net.pdf", "-")
    assert [name for name in special_names if name not in rendered] == []


def test_latex_compiles_to_one_page_with_the_names_as_typed(special_name_net, special_names, run_tool, tmp_path):
    draw_net(special_name_net, tmp_path / "net.tex", legend=True, values=dict.fromkeys(special_name_net.inputs, 1))
    run_tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "net.tex")
    rendered = run_tool("pdftotext", "-raw", "net.pdf", "-")
    assert rendered.count("\f") == 1
    # TeX draws an underscore as a rule, and sets its own spaces.
    assert [name for name in special_names if re.sub("[_ ]", "", name) not in re.sub(r"[_\s]", "", rendered)] == []


def test_tikz_pictures_compile_side_by_side_in_a_document(xor_net, latch_net, run_tool, tmp_path):
    learned = Net(["θ", "x1"], {"é": "y"}, [Unit("y", -0.5, [Synapse("θ", -1.25), "x1"], transfer="stochastic")])
    draw_net(xor_net, tmp_path / "a.tikz", style="classic", values={"a": 1, "b": 1})
    draw_net(latch_net, tmp_path / "b.tikz", legend=True)
    draw_net(learned, tmp_path / "c.tikz")
    body = r"\input{a.tikz} \input{b.tikz} \input{c.tikz}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{tikz}}\begin{{document}}{body}\end{{document}}"
    )
    assert "Missing character" not in run_tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    assert "vetoed" in run_tool("pdftotext", "paper.pdf", "-")


def test_a_letter_and_a_number_become_a_subscript_unless_two_names_would_look_alike():
    svg = render_net(Net(["x1", "z₂", "k1", "k_1"], {"y": "x1"}, []), ".svg")
    assert re.findall(r">(\w+)<tspan[^>]*>(\w+)<", svg) == [("x", "1"), ("z", "2")]
    assert {"k1", "k_1"} <= set(extract_texts(svg))


def test_a_control_character_is_shown_as_an_escape():
    assert r"a\x01\n" in extract_texts(render_net(create_wire_net("a\x01\n"), ".svg"))


def test_set_values_show_sums_vetoes_and_outputs(xor_net, full_adder_net):
    assert {"2 ≥ 2", "vetoed", "y = 0"} <= set(extract_texts(render_net(xor_net, ".svg", values={"a": 1, "b": 1})))
    rendered = extract_texts(render_net(full_adder_net, ".svg", values={"a": 1, "b": 0, "cin": True}))
    assert {"2 ≥ 2", "0 < 1", "sum = 0", "cout = 1"} <= set(rendered)


def test_a_net_with_delays_is_shown_at_the_last_step(latch_net):
    assert {"q = 0", "Shown at step t = 2."} <= set(
        extract_texts(render_net(latch_net, ".svg", values={"set": "010", "reset": "100"}))
    )
    assert "q = 1" in extract_texts(render_net(latch_net, ".svg", values={"set": "0100", "reset": "1000"}))


def test_a_learned_net_shows_its_numbers_and_how_it_takes_its_inputs():
    unit = Unit("y", 0.123456, [Synapse("x", 2.0), Synapse("|x|²", -0.25)], transfer="linear")
    net = Net(["x"], {"y": "y"}, [unit], domain="real", scaling={"x": Scaling(4, 3)}, lifting=Lifting("|x|²"))
    rendered = extract_texts(render_net(net, ".svg", values={"x": "10"}))
    assert {"0.123", "−0.25", "= 10", "= 4", "y = 2.88", "x enters as (x − 4) / 3."} <= set(rendered)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": {"a": 1}}, "no value is given for the input b"),
        ({"values": {"a": 1, "b": 0, "c": 1}}, "no input 'c'"),
        ({"values": {"a": 2, "b": 0}}, "must be 0 or 1, got 2"),
        ({"values": {"a": "01", "b": "11"}}, "no delays"),
        ({"values": [1, 0]}, "must map each input"),
        ({"outputs": ["z"]}, "not an output"),
        ({"style": "fancy"}, "plain, classic"),
        ({"colour": "red"}, "not an option"),
    ],
)
def test_an_invalid_option_is_named_and_leaves_the_file_unchanged(xor_net, tmp_path, options, message):
    (path := tmp_path / "net.svg").write_text("earlier")
    with pytest.raises(InputError, match=message):
        draw_net(xor_net, path, **options)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_an_empty_net_and_a_net_of_wires_and_constants_can_be_drawn(extension):
    assert render_net(Net([], {}, []), extension)
    assert render_net(
        Net(["a", "unused"], {"y": "a", "z": "a", "one": "one"}, [Unit("one", 0)]), extension, values={"a": 1}
    )


def test_a_counterexample_is_drawn_with_what_the_other_side_gives(xor_net, tmp_path):
    mplogic.draw_difference("z = a | b", xor_net, tmp_path / "net.svg")
    rendered = extract_texts((tmp_path / "net.svg").read_text())
    assert {"vetoed", "y = 0", "Counterexample: the other side gives y = 1."} <= set(rendered)


def test_a_sequential_counterexample_is_drawn_after_the_latency(tmp_path):
    delayed_net = Net(["a", "b"], {"y": "y"}, [Unit("y", 2, [Synapse("a", delay=1), Synapse("b", delay=1)])], latency=1)
    mplogic.draw_difference(delayed_net, "y(t) = a(t) & b(t) & ~a(t-1)", tmp_path / "net.svg")
    rendered = extract_texts((tmp_path / "net.svg").read_text())
    assert {"y = 1", "Counterexample: the other side gives y = 0.", "Shown at step t = 2."} <= set(rendered)


def test_a_large_net_gets_a_summary_that_names_an_output_which_fits(large_net):
    with pytest.warns(DrawingWarning, match="outputs='the early' draws 10 units"):
        rendered = extract_texts(render_net(large_net, ".svg"))
    assert sum(map(int, filter(str.isdigit, rendered))) == len(large_net.units)


def test_one_output_of_a_large_net_is_drawn_without_the_inputs_that_it_ignores(large_net):
    rendered = extract_texts(render_net(large_net, ".svg", outputs=["the early"]))
    assert {"u9", "x9", "191 unused inputs are left out."} <= set(rendered)
    assert {"u10", "x10"}.isdisjoint(rendered)


def test_the_dot_file_holds_every_synapse_whatever_the_size(large_net):
    assert len(re.findall(r"-> u\d+", render_net(large_net, ".dot"))) == large_net.synapse_count


def test_graphviz_sees_three_different_endings(xor_net, full_adder_net):
    def get_arrowheads(net):
        return {
            edge.get("arrowhead")
            for edge in json.loads(graphviz_process.run_graphviz(net.to_graphviz(), "dot_json"))["edges"]
        }

    assert get_arrowheads(xor_net) - get_arrowheads(full_adder_net) == {"odot"}
    assert get_arrowheads(full_adder_net) - get_arrowheads(xor_net) == {"tee"}


def test_the_picture_does_not_depend_on_the_hash_seed(latch_net, tmp_path):
    latch_net.save(tmp_path / "net.json")
    code = "import mplogic; mplogic.load('net.json').draw('net.svg')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert (tmp_path / "net.svg").read_text(encoding="utf-8") == render_net(latch_net, ".svg")


def test_png_has_glyphs_without_graphviz_or_fonts(no_programs_or_fonts, tmp_path):
    def count_dark_pixels(name):
        draw_net(create_wire_net(name), tmp_path / "net.png")
        return (imread(tmp_path / "net.png")[..., 0] < 0.5).sum()

    # Missing-glyph boxes would give both names the same number of dark pixels.
    assert count_dark_pixels("BBBB") > 2 * count_dark_pixels("....")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have such fonts")
def test_a_name_that_no_font_has_is_reported(no_programs_or_fonts):
    with pytest.warns(DrawingWarning, match="no font .* 开 关"):
        assert "开关" in extract_texts(render_net(create_wire_net("开关"), ".svg"))
    assert fonts.find_missing_characters("Straße θ Ж") == ""


def test_without_any_graphviz_only_png_and_pdf_fail_and_say_what_to_install(
    xor_net, no_programs_or_fonts, monkeypatch, tmp_path
):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: cannot open shared object file')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="libX11.*apt install graphviz"):
        draw_net(xor_net, tmp_path / "net.png")
    assert not (tmp_path / "net.png").exists()
    assert "both" in extract_texts(render_net(xor_net, ".svg"))


def test_graphviz_is_stopped_at_the_time_limit():
    edges = " ".join(f"{a} -> {(a * b) % 997}" for a in range(997) for b in (2, 3, 5))
    with pytest.raises(OutputError, match="within 0.2 seconds"):
        graphviz_process.run_graphviz(graphviz.Digraph(body=[edges]), "svg", timeout=0.2)


def test_a_net_over_the_wire_length_limit_gets_a_summary_that_suggests_graphviz():
    inputs = [f"x{i}" for i in range(600)]
    units = [Unit(f"u{i}", 1, [*inputs[3 * i : 3 * i + 3], f"u{i - 1}" if i else "x9"]) for i in range(200)]
    with pytest.warns(DrawingWarning, match="for all, layout='graphviz'"):
        render_net(Net(inputs, {"y": "u199"}, units), ".svg")


def test_a_net_without_inputs_can_be_shown_running():
    blinker = Net([], {"y": "y"}, [Unit("y", 0, [Synapse("y", inhibits=True, delay=1)])])
    assert "y = 1" in extract_texts(render_net(blinker, ".svg", values={}))


def test_a_page_initializes_a_scaled_input_to_its_offset():
    net = Net(["kg"], {"y": "y"}, [Unit("y", 0, ["kg"])], domain="real", scaling={"kg": Scaling(71.234, 9)})
    assert "[[71.2]]" in render_net(net, ".html")


def test_outputs_may_be_listed_in_one_text(full_adder_net):
    assert render_net(full_adder_net, ".svg", outputs="cout, sum") == render_net(
        full_adder_net, ".svg", outputs=["cout", "sum"]
    )


def test_graphviz_gets_a_digraph_with_a_node_for_each_signal(xor_net):
    graph = xor_net.to_graphviz(values={"a": 1, "b": 1})
    assert isinstance(graph, graphviz.Digraph)
    assert sum("->" in line and "invis" not in line for line in graph.body) == xor_net.synapse_count + len(
        xor_net.outputs
    )
    assert {"a = 1", "y = 0"} <= set(
        extract_texts(render_net(xor_net, ".svg", layout="graphviz", values={"a": 1, "b": 1}).decode())
    )


def test_names_stay_text_in_the_layout_by_graphviz():
    names = ["<b>x</b>", 'a"];b', "c\\N\\", "d&amp;", "node", "e:f"]
    net = Net(names, {"y": "y"}, [Unit("y", 1, names)])
    assert set(names) <= set(extract_texts(render_net(net, ".svg", layout="graphviz").decode()))


@pytest.mark.parametrize("units", [210, 300, 500])
def test_graphviz_lays_out_a_net_that_is_too_large_for_columns(units):
    chain = [Unit(f"u{i + 1}", 2, [f"u{i}", *(["u0"] if i % 6 == 1 else [])]) for i in range(units)]
    picture = render_net(Net(["u0"], {"y": f"u{units}"}, chain), ".svg", layout="graphviz").decode()
    assert extract_texts(picture).count("2") == units


@pytest.mark.parametrize(
    ("extension", "options"), [(".html", {}), (".svg", {"legend": True}), (".svg", {"style": "classic"})]
)
def test_the_graphviz_layout_rejects_unsupported_options(xor_net, extension, options):
    with pytest.raises(InputError, match="layout="):
        render_net(xor_net, extension, layout="graphviz", **options)
