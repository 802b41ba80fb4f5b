"""Draw the state diagram of an automaton, and the state transition graph of a `Dynamics`."""

import os
from collections import defaultdict
from typing import Any

import graphviz

from mplogic.base import files, limits
from mplogic.base.errors import MplogicError
from mplogic.base.option_validation import check_extension
from mplogic.diagrams.render.fonts import FONT_FAMILIES
from mplogic.diagrams.render.graphviz_process import escape_label, run_graphviz
from mplogic.simulation.automata import Automaton
from mplogic.spec.state_encoding import ANY_STATE, UNSPECIFIED_STATE
from mplogic.verification.dynamics import Dynamics

EXTENSIONS = (".svg", ".png", ".pdf", ".dot")
_SLIDE_SIZE, _DOTS_PER_INCH = "12,6.75!", "160"
"""A graph of up to `_MAX_SCALED_STATES` is scaled to this size in inches, which is 1920 by 1080 pixels in PNG."""
_MAX_SCALED_STATES = 64
_MAX_RANKED_STATES = 16
"""More states than this get a force-directed layout, since left-to-right ranks would form a tall strip."""


def draw_states(system: Dynamics | Automaton, path: str | os.PathLike[str]) -> None:
    """Write the state graph of `system` to `path`, whose extension selects the format."""
    extension = os.path.splitext(path)[1].lower()
    check_extension(extension, EXTENSIONS, path)
    graph = build_state_graph(system)
    if _count_states(system) <= _MAX_SCALED_STATES:
        graph.graph_attr |= {"size": _SLIDE_SIZE} | ({"dpi": _DOTS_PER_INCH} if extension == ".png" else {})
    files.write_atomically(path, run_graphviz(graph, extension[1:]))


def build_mime_bundle(system: Dynamics | Automaton) -> dict[str, Any]:
    """Return the notebook representations of `system` by MIME type: only text if the graph cannot be rendered."""
    try:
        return {"image/svg+xml": run_graphviz(build_state_graph(system), "svg").decode(), "text/plain": str(system)}
    except MplogicError:
        return {"text/plain": str(system)}


def build_state_graph(system: Dynamics | Automaton) -> graphviz.Digraph:
    """Return the state diagram of `system`. Raise `LimitError` beyond `limits.DRAWN_STATES` states."""
    limits.check_limit(_count_states(system), limits.DRAWN_STATES, "states in the state graph")
    graph = graphviz.Digraph(
        "states",
        graph_attr={"fontname": FONT_FAMILIES, "fontsize": "11", "rankdir": "LR", "pad": "0.2"},
        node_attr={"fontname": FONT_FAMILIES, "fontsize": "14", "style": "filled", "fillcolor": "white"},
        edge_attr={"fontname": FONT_FAMILIES, "fontsize": "13", "arrowsize": "0.7"},
    )
    legend_lines = _add_successors(graph, system) if isinstance(system, Dynamics) else _add_transitions(graph, system)
    graph.graph_attr["label"] = escape_label(
        "\n".join([" ", *[f"state: {' '.join(system.bits)}"] * bool(system.bits), *legend_lines])
    )
    return graph


def _count_states(system: Dynamics | Automaton) -> int:
    return system.state_count if isinstance(system, Dynamics) else len(system.states)


def _add_successors(graph: graphviz.Digraph, system: Dynamics) -> list[str]:
    """Add an edge from each state to its successors, shade the attractors, and return the lines of the legend."""
    import networkx

    transitions = system.transitions(limits.DRAWN_STATES)
    cycle_states = set().union(*networkx.attracting_components(networkx.DiGraph(transitions)))
    states = dict.fromkeys(state for state, _ in transitions if state != UNSPECIFIED_STATE)
    node_ids = {state: f"s{index}" for index, state in enumerate(states)}
    graph.graph_attr |= {"nodesep": "0.15", "ranksep": "2" if system.order == "random" else "0.35", "pack": "12"}
    graph.node_attr |= {"shape": "box", "style": "rounded,filled", "height": "0.3", "width": "0.4", "margin": "0.06"}
    if len(states) > _MAX_RANKED_STATES:
        graph.graph_attr |= {"layout": "neato", "overlap": "false", "sep": "+5", "packmode": "graph"}
        graph.graph_attr |= {"outputorder": "edgesfirst", "fontsize": "22"}
    for state in states:
        attributes = {"fillcolor": "#ffd980", "penwidth": "1.6"} if state in cycle_states else {}
        graph.node(
            node_ids[state], escape_label(state), **attributes, peripheries="2" if state == system.start else None
        )
    graph.edges((node_ids[state], node_ids[successor]) for state, successor in transitions if successor in node_ids)
    input_lines = [f"held: {' '.join(f'{name}={value}' for name, value in system.inputs.items())}"] * bool(
        system.inputs
    )
    input_lines += ["each arrow updates one bit"] * (system.order == "random")
    return [*input_lines, "shaded: equilibria and cycles" + "; double border: the start" * (system.start is not None)]


def _add_transitions(graph: graphviz.Digraph, automaton: Automaton) -> list[str]:
    """Add the states, a start arrow and `inputs / outputs` edges, and return the lines of the legend."""
    table, node_ids = automaton.table, {state: f"s{index}" for index, state in enumerate(automaton.states)}
    is_acceptor = bool(table.accepting) and len(automaton.outputs) == 1
    labels: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for state, rows in table.group_rows_by_state().items():
        for row in rows:
            labels[state, row.next][
                automaton.format_input(row) if is_acceptor else f"{automaton.format_input(row)} / {row.outputs}"
            ] = None
    limits.check_limit(sum(map(len, labels.values())), limits.DRAWN_SYNAPSES, "transitions in the state diagram")
    graph.graph_attr |= {"nodesep": "0.35", "ranksep": "0.45"}
    graph.node_attr |= {"shape": "circle" if max(map(len, node_ids)) <= 6 else "ellipse", "margin": "0.03"}
    graph.node("start", shape="point", style="invis")
    for state, name in node_ids.items():
        graph.node(name, escape_label(state), peripheries="2" if state in table.accepting else None)
    graph.edge("start", node_ids[table.start])
    for (state, next_state), texts in labels.items():
        if next_state != ANY_STATE:
            graph.edge(node_ids[state], node_ids[next_state], escape_label((", " if is_acceptor else "\n").join(texts)))
    input_heading = "letter" if table.letters else " ".join(automaton.inputs)
    return [
        f"arrows: {input_heading}; double ring: accepting"
        if is_acceptor
        else f"arrows: {input_heading} / {' '.join(automaton.outputs)}"
    ]
