"""Assemble the interactive page from the diagram, the net as JSON, and the scripts and styles in `assets/`."""

import json
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from mplogic.base import limits
from mplogic.diagrams.activity import find_two_valued_signals
from mplogic.diagrams.render.scene import Scene
from mplogic.diagrams.render.svg import to_svg
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.diagrams.schematic import symbols
from mplogic.graph.graph import AND, FALSE, OR, THRESHOLD, XOR, Graph
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE, TRANSFERS, VETO_LEVEL
from mplogic.simulation.predict import MAX_SETTLING_STEPS

_COLOURS = {
    "foreground": (symbols.BLACK, "#e6ebf2"),
    "background": (symbols.WHITE, "#161b22"),
    "muted": (symbols.GREY, "#a3aebc"),
    "faint": (symbols.LIGHT_GREY, "#626d7b"),
    "surface": (symbols.LIGHT_BLUE, "#212934"),
    "active": (symbols.AMBER, "#7d5c00"),
    "veto": (symbols.VERMILION, "#ff9160"),
    "accent": (symbols.BLUE, "#6cb6ff"),
    "border": ("#dde2e9", "#323c49"),
}
"""The CSS variables, each with its colour in the light and in the dark scheme."""
_SCRIPTS = "simulator", "formatting", "numbers", "probability", "exercise", "tables", "viewport", "embedding", "page"
_GATE_KINDS = {AND: "and", OR: "or", XOR: "xor", THRESHOLD: "threshold"}


class ExerciseFeedback(NamedTuple):
    """The content that turns the page into feedback on an exercise. All of it is shown as plain text."""

    title: str
    comments: Sequence[str]
    source_text: str
    """The student's submission."""
    expected_table: Sequence[str] | None = None
    """For each output, a string with 0, 1 or - for each row of the truth table."""
    expected_outputs: Sequence[int | None] | None = None
    """For a wrong net, the expected value of each wrong output on the initial inputs; None for the others."""
    model: str | None = None
    """The model that a changed net must satisfy: "mp" or "threshold"."""
    max_latency: int | None = None
    """If the initial inputs are held constant, the step from which the outputs must equal `expected_outputs`."""


def render_page(
    scene: Scene | None,
    net: Net | None = None,
    rows: Sequence[Sequence[float]] = (),
    feedback: ExerciseFeedback | None = None,
) -> str:
    """Return a self-contained HTML file with the inputs `rows` per step. Without `net`, it only pans and zooms."""
    expectations: dict[str, Any] = {
        "expectedTable": feedback and feedback.expected_table,
        "expectedOutputs": feedback and feedback.expected_outputs,
        "model": feedback and feedback.model,
        "maxLatency": feedback and feedback.max_latency,
    }
    data = _serialize_net(net) | {"inputSequence": rows} | expectations if net else None
    names = [readout.name for readout in net.readouts] or list(net.outputs) if net else []
    title = feedback.title if feedback else ", ".join(names[:8]) + ", …" * (len(names) > 8)
    return Template(_read_asset("page.html")).substitute(
        title=escape(escape_unprintable(title) or "A net"),
        description=escape(scene.description if scene else ""),
        feedback=_render_feedback(feedback) if feedback else "",
        colours=format_colour_rules(),
        style=_read_asset("page.css"),
        svg=to_svg(scene, tagged=True) if scene else "",
        # Escaping "<" prevents a name from closing the script element or opening a comment in it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(_read_asset(f"{name}.js") for name in _SCRIPTS) if scene else "",
    )


def format_colour_rules() -> str:
    """Return the CSS that defines the colour variables, and applies them to the light colours of a diagram."""
    variables = " ".join(f"--{name}: light-dark({light}, {dark});" for name, (light, dark) in _COLOURS.items())
    replacements = (
        f':where(svg [{attribute}="{light}"]) {{ {attribute}: var(--{name}); }}'
        for name, (light, _) in _COLOURS.items()
        for attribute in ("fill", "stroke")
    )
    return "\n".join([f":root {{ color-scheme: light dark; {variables} }}", *replacements])


@cache
def _read_asset(name: str) -> str:
    return (Path(__file__).with_name("assets") / name).read_text(encoding="utf-8")


def _render_feedback(feedback: ExerciseFeedback) -> str:
    """Return the HTML section with the comments and the submitted text of `feedback`."""

    def escape_text(lines: str) -> str:
        return escape("\n".join(map(escape_unprintable, lines.expandtabs().splitlines())))

    comments_html = "".join(
        f"<{tag}>{escape_text(comment)}</{tag}>"
        for comment in feedback.comments
        for tag in ["pre" if "\n" in comment else "p"]
    )
    submission_html = (
        f"<div><h2>Your answer</h2><pre>{escape_text(feedback.source_text)}</pre></div>"
        if feedback.source_text.strip()
        else ""
    )
    return f'<section id="feedback"><div>{comments_html}</div>{submission_html}</section>'


def _serialize_net(net: Net) -> dict[str, Any]:
    """Return `net` as JSON data, indexed like the diagram's tags. Weights are strings, to keep integers exact."""
    names = [*net.input_signals, *(unit.name for unit in net.units)]
    indices = {name: position for position, name in enumerate(names)}
    two_valued = find_two_valued_signals(net)

    def serialize_number(value: float) -> str:
        return repr(float(value)) if value % 1 or abs(value) > 1e100 else str(int(value))

    units = [
        {
            "signal": indices[unit.name],
            "threshold": serialize_number(unit.threshold),
            "synapses": [
                {
                    "source": indices[source],
                    "weight": serialize_number(weight),
                    "inhibits": bool(inhibits),
                    "delay": int(delay),
                }
                for source, weight, inhibits, delay in unit.synapses
            ],
            "start": float(unit.start),
            "transfer": unit.transfer,
            "gain": float(unit.gain),
            "vetoedValue": TRANSFERS[unit.transfer].vetoed_value,
        }
        for unit in net.ordered_units
    ]
    readouts = [
        {
            "name": escape_unprintable(readout.name),
            "classes": [
                {"label": escape_unprintable(str(label)), "units": [indices[u] for u in unit_names]}
                for label, unit_names in readout.classes
            ],
            "by": readout.by,
            "reject": bool(readout.reject),
        }
        for readout in net.readouts
    ]
    return {
        "signals": [
            {"name": escape_unprintable(n), "level": net.levels[n], "graded": n not in two_valued} for n in names
        ],
        "scalings": [list(map(float, net.scaling.get(name, (0, 1)))) for name in net.inputs],
        "outputs": [
            {"name": escape_unprintable(output), "source": indices[source]} for output, source in net.outputs.items()
        ],
        "units": units,
        "readouts": readouts,
        "lifting": net.lifting and {"radius": net.lifting.radius and float(net.lifting.radius)},
        "domain": net.domain,
        "exact": net.model != "real",
        "hasDelays": net.has_delays,
        "onThreshold": VETO_LEVEL,
        "roundingTolerance": ROUNDING_TOLERANCE,
        "maxSettlingSteps": MAX_SETTLING_STEPS,
        "maxDigits": limits.NUMBER_DIGITS,
        "dontCare": _serialize_dont_cares(net),
    }


def _serialize_dont_cares(net: Net) -> dict[str, Any] | None:
    """Return the don't cares of the source that `net` was compiled from, with the state that they depend on."""
    spec = net.report and net.report.partial_spec
    if not spec or spec.dont_care is None or tuple(spec.inputs) != tuple(net.inputs):
        return None
    literals = dict(zip(spec.outputs, spec.dont_care.outputs.tolist(), strict=True))
    return {
        "graph": _serialize_graph(spec.dont_care, [literals.get(name, FALSE) for name in net.outputs]),
        "nextState": _serialize_graph(spec.logic, spec.logic.delayed.tolist()),
        "initialState": spec.logic.initial.tolist(),
        "latency": net.latency,
        "period": net.period,
    }


def _serialize_graph(graph: Graph, output_literals: list[int]) -> dict[str, Any]:
    """Return the gates of `graph` and `output_literals` as JSON data. Without outputs, the gates are omitted."""
    gates = []
    for node in range(graph.first_gate, graph.node_count if output_literals else 0):
        edges = slice(graph.start[node], graph.start[node + 1])
        gate: dict[str, Any] = {"kind": _GATE_KINDS[graph.kind[node]], "literals": graph.fanin[edges].tolist()}
        if graph.kind[node] == THRESHOLD:
            gate |= {"weights": list(map(str, graph.weight[edges])), "threshold": str(graph.threshold[node])}
        gates.append(gate)
    return {"gates": gates, "outputs": output_literals}
