"""Write GraphML for yEd, Gephi, Cytoscape and networkx: one node per input and unit, and one edge per synapse."""

import json
from collections.abc import Iterator
from html import escape

from mplogic.formats.names import NameAllocator
from mplogic.formats.signal_map import replace_unprintable
from mplogic.net.net import Net

_NUMBER_PLACEHOLDER = "number"
_ATTRIBUTE_TYPES = {
    "graph": {"shown": "string", "latency": "int", "period": "int", "domain": "string", "readouts": "string"},
    "node": {
        **dict.fromkeys(["label", "kind", "output", "transfer"], "string"),
        **dict.fromkeys(["threshold", "start", "gain"], _NUMBER_PLACEHOLDER),
        **dict.fromkeys(["offset", "scale", "radius"], "double"),
    },
    "edge": {"weight": _NUMBER_PLACEHOLDER, "inhibits": "boolean", "delay": "int"},
}


def write_graphml(net: Net) -> Iterator[str]:
    """Return `net` as chunks of GraphML text.

    The attributes are named as in `Net.graph`. The graph attribute "shown" maps each output to its node, as JSON.
    """
    signals = [*net.input_signals, *(unit.name for unit in net.units)]
    node_ids = dict(zip(signals, NameAllocator().allocate_names(signals, replace_unprintable), strict=True))
    is_integral = net.model != "real" and all(unit.gain % 1 == 0 for unit in net.units)
    number_type = int if is_integral else float
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for element_kind, keys in _ATTRIBUTE_TYPES.items():
        for key, attribute_type in keys.items():
            attribute_type = attribute_type.replace(_NUMBER_PLACEHOLDER, "long" if is_integral else "double")
            yield f'  <key id="{key}" for="{element_kind}" attr.name="{key}" attr.type="{attribute_type}"/>\n'
    outputs_json = json.dumps({output: node_ids[source] for output, source in net.outputs.items()})
    readouts = json.dumps([[r.name, r.classes, r.by, r.reject] for r in net.readouts]) if net.readouts else None
    graph_data = _format_data(
        shown=outputs_json, latency=net.latency, period=net.period, domain=net.domain, readouts=readouts
    )
    yield f'  <graph id="net" edgedefault="directed">{graph_data}\n'
    yield from _generate_nodes(net, node_ids, number_type)
    synapses = ((unit.name, synapse) for unit in net.units for synapse in unit.synapses)
    for index, (target, (source, weight, inhibits, delay)) in enumerate(synapses):
        data = _format_data(weight=number_type(weight), inhibits="true" if inhibits else "false", delay=delay)
        yield (
            f'    <edge id="e{index}" source="{escape(node_ids[source])}" '
            f'target="{escape(node_ids[target])}">{data}</edge>\n'
        )
    yield "  </graph>\n</graphml>\n"


def _generate_nodes(net: Net, node_ids: dict[str, str], number_type: type) -> Iterator[str]:
    """Yield the `<node>` elements. `node_ids` maps signal names to ids, and `number_type` is `int` or `float`."""
    outputs: dict[str, list[str]] = {}
    for output, source in net.outputs.items():
        outputs.setdefault(source, []).append(replace_unprintable(output))

    def format_node(name: str, **values: object) -> str:
        data = _format_data(label=node_ids[name], output=", ".join(outputs.get(name, ())) or None, **values)
        return f'    <node id="{escape(node_ids[name])}">{data}</node>\n'

    for name in net.inputs:
        scaling = net.scaling.get(name)
        yield format_node(name, kind="input", **({"offset": scaling.offset, "scale": scaling.scale} if scaling else {}))
    if net.lifting:
        yield format_node(net.lifting.name, kind="lifted", radius=net.lifting.radius)
    for unit in net.units:
        numbers = {
            "threshold": number_type(unit.threshold),
            "start": number_type(unit.start),
            "gain": number_type(unit.gain),
        }
        yield format_node(unit.name, kind="unit", transfer=unit.transfer, **numbers)


def _format_data(**values: object) -> str:
    """Return one `<data>` element for each of `values` that is not None."""
    return "".join(
        [f'<data key="{key}">{escape(str(value), False)}</data>' for key, value in values.items() if value is not None]
    )
