"""Convert a net to a `graphviz.Digraph` without positions, to edit, save as DOT or lay out with Graphviz."""

from itertools import pairwise

import graphviz

from mplogic.base import progress
from mplogic.diagrams.activity import Activity
from mplogic.diagrams.render.fonts import FONT_FAMILIES
from mplogic.diagrams.render.graphviz_process import escape_label, run_graphviz
from mplogic.diagrams.render.typography import escape_unprintable, format_display_number
from mplogic.diagrams.schematic import symbols
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_ARROWHEADS = {"excites": "normal", "vetoes": "odot", "subtracts": "tee"}
_MAX_FULL_LAYOUT_SPAN, _MAX_LAYERED_SPAN = 5_000, 12_000
"""The total edge span, in layers, above which `dot` gets `_FAST_LAYOUT_ATTRIBUTES`, and above which `sfdp` is used."""
_FAST_LAYOUT_ATTRIBUTES = {"nslimit": "1", "nslimit1": "1", "mclimit": "0.1", "remincross": "false", "splines": "line"}
_PNG_INCHES, _PNG_DPI = 40, 150


def to_graphviz(
    net: Net, show_names: bool = True, activity: Activity | None = None, caption: str = ""
) -> graphviz.Digraph:
    """Return `net` as a graph, with hidden units' names if `show_names` is true and the values of `activity` if given.

    Inputs are the nodes `i0`, `i1`, ..., units `u0`, ... and outputs `o0`, ..., so no name is parsed as DOT.

    >>> net = Net(["a"], {"y": "y"}, [Unit("y", 0, [Synapse("a", inhibits=True)])])
    >>> [line.strip() for line in to_graphviz(net).body if "odot" in line]
    ['i0 -> u0 [arrowhead=odot color="#c8450c"]']
    """
    inputs = {name: f"i{index}" for index, name in enumerate(net.input_signals)}
    node_ids = inputs | {unit.name: f"u{index}" for index, unit in enumerate(net.units)}
    graph = graphviz.Digraph(
        "net",
        graph_attr={"rankdir": "LR", "nodesep": "0.35", "ranksep": "0.7", "pad": "0.15", "fontname": FONT_FAMILIES},
        node_attr={"shape": "plaintext", "width": "0", "height": "0", "margin": "0.06", "fontname": FONT_FAMILIES},
        edge_attr={"fontsize": "12", "fontname": FONT_FAMILIES, "color": symbols.COLOURS["excites"]},
    )
    with graph.subgraph(graph_attr={"rank": "source"}) as column:
        for name in inputs:
            column.node(
                node_ids[name],
                _format_label(name, format_display_number(activity.raw_inputs[name]) if activity else None),
            )
        for above, below in pairwise(inputs.values()):
            column.edge(above, below, style="invis")
    with graph.subgraph(graph_attr={"rank": "sink"}) as column:
        for index, (output, source) in enumerate(net.outputs.items()):
            column.node(f"o{index}", _format_label(output, activity.format_value(source) if activity else None))
    graph.attr("node", shape="circle", width="0.55", margin="0.03", **_get_body_attributes(None))
    for unit in net.units:
        graph.node(
            node_ids[unit.name],
            **_get_unit_attributes(unit, show_names and net.outputs.get(unit.name) != unit.name, activity),
        )
        for synapse in unit.synapses:
            graph.edge(node_ids[synapse.source], node_ids[unit.name], **_get_synapse_attributes(synapse, activity))
    for index, source in enumerate(net.outputs.values()):
        graph.edge(
            node_ids[source], f"o{index}", **_get_synapse_attributes(Synapse(source), activity), arrowhead="none"
        )
    if caption:
        graph.attr(label=_format_label(caption))
    return graph


def render_net_graph(graph: graphviz.Digraph, net: Net, format: str) -> bytes:
    """Render `graph` of `net` in `format`. The layout is layered, or force-directed if that would take minutes."""
    levels = net.levels
    span = sum(abs(levels[unit.name] - levels[s.source]) or 1 for unit in net.units for s in unit.synapses)
    span += sum(net.depth + 1 - levels[source] for source in net.outputs.values())
    if span > _MAX_LAYERED_SPAN:
        graph.engine = "sfdp"
        graph.attr(overlap="scale", outputorder="edgesfirst")
    elif span > _MAX_FULL_LAYOUT_SPAN:
        graph.attr(**_FAST_LAYOUT_ATTRIBUTES)
    if format == "png":
        graph.attr(size=str(_PNG_INCHES), dpi=str(_PNG_DPI))
    progress.report_progress("laying out the net")
    return run_graphviz(graph, format)


def _format_label(text: str, value: str | None = None) -> str:
    return escape_label(escape_unprintable(text) + ("" if value is None else f" = {value}"))


def _get_body_attributes(state: str | None) -> dict[str, str]:
    """Return the node attributes of a unit in `state`, which is a key of `symbols.BODIES`."""
    style = symbols.BODIES[state]
    return {"style": "filled" + ",dashed" * style.dashed, "fillcolor": style.fill or "", "penwidth": f"{style.width:g}"}


def _get_unit_attributes(unit: Unit, show_name: bool, activity: Activity | None) -> dict[str, str]:
    notes = [unit.name] * show_name + [unit.transfer] * (unit.transfer != "step") + symbols.format_unit_settings(unit)
    if activity and (unit.name, 0) in activity.distributions:
        notes.append(activity.format_unit_sum(unit.name))
    attributes = {"label": _format_label(format_display_number(unit.threshold))} | (
        {"xlabel": _format_label(", ".join(notes))} if notes else {}
    )
    return attributes | _get_body_attributes(activity.get_state(unit.name)) if activity else attributes


def _get_synapse_attributes(synapse: Synapse, activity: Activity | None) -> dict[str, str]:
    ending = symbols.get_ending(synapse)
    attributes = {} if ending == "excites" else {"arrowhead": _ARROWHEADS[ending], "color": symbols.COLOURS[ending]}
    if annotations := [format_display_number(synapse.weight)] * (synapse.weight != 1) + [f"(t−{synapse.delay})"] * bool(
        synapse.delay
    ):
        attributes["label"] = _format_label(" ".join(annotations))
    if activity and activity.is_signal_on(synapse.source, synapse.delay):
        attributes["penwidth"] = "2.6"
    return attributes
