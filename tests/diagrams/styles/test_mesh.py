import xml.etree.ElementTree as ET

import pytest

from mplogic.base.errors import InputError
from mplogic.diagrams.drawing import Options, build_scene, draw_net, render_net
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


@pytest.fixture
def dense_net():
    """Six inputs, five hidden units and one output. The weights from the inputs run from -14.5 to 14.5."""
    inputs = [f"in{i}" for i in range(6)]
    hidden = [Unit(f"h{j}", j, [Synapse(x, 6 * j + i - 14.5) for i, x in enumerate(inputs)]) for j in range(5)]
    return Net(inputs, {"out": "y"}, [*hidden, Unit("y", 7, [unit.name for unit in hidden], transfer="logistic")])


def extract_texts(svg):
    return {text.text for text in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


def test_dense_layers_are_a_mesh_with_a_line_for_each_synapse(dense_net):
    lines = [mark.style for mark in build_scene(dense_net, Options()).marks[: dense_net.synapse_count]]
    weights = [synapse.weight for unit in dense_net.units for synapse in unit.synapses]
    assert [style.dashed for style in lines] == [weight < 0 for weight in weights]
    widths = [width for _, width in sorted(zip(map(abs, weights), (style.width for style in lines), strict=True))]
    assert widths == sorted(widths) and widths[0] < widths[-1]
    assert {*dense_net.inputs, "out", "7"} <= extract_texts(render_net(dense_net, ".svg", legend=True))


def test_the_plain_style_and_shown_values_keep_every_weight(dense_net):
    assert "−14.5" not in extract_texts(render_net(dense_net, ".svg"))
    assert "−14.5" in extract_texts(render_net(dense_net, ".svg", style="plain"))
    assert "−14.5" in extract_texts(render_net(dense_net, ".svg", values=dict.fromkeys(dense_net.inputs, 0)))
    assert "−14.5" in render_net(dense_net, ".html")


def test_a_mesh_is_rejected_for_unlayered_nets_and_html(dense_net, xor_net, full_adder_net, latch_net):
    for net in xor_net, full_adder_net, latch_net:
        with pytest.raises(InputError, match="needs layers"):
            render_net(net, ".svg", style="mesh")
    with pytest.raises(InputError, match="shows no signals"):
        render_net(dense_net, ".html", style="mesh")


def test_a_mesh_compiles_with_latex(dense_net, run_tool, tmp_path):
    draw_net(dense_net, tmp_path / "net.tex")
    run_tool("pdflatex", "-halt-on-error", "net.tex")
    assert "in5" in run_tool("pdftotext", "net.pdf", "-")
