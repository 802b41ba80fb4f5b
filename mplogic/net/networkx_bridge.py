"""Convert nets to and from networkx graphs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from reprlib import repr as brief
from typing import Any

import networkx

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_UNIT_KEYS = ("threshold", "start", "transfer", "gain")
_SYNAPSE_KEYS = ("weight", "inhibits", "delay")
_NET_KEYS = ("latency", "period", "domain", "scaling", "lifting", "readouts", "clock", "module")
_SCALING_KEYS = ("offset", "scale")
_NODE_KEYS = ("kind", "output", "value", "history", "sum", "vetoed")
"""The attributes for a node's role and for the results of `mplogic.simulate`."""
_UNIT_KINDS = ("unit", "neuron", "hidden", "output")
_SYNAPSE_KEY_SET = frozenset(_SYNAPSE_KEYS)
_INHIBITORY_KEYS = ("inhibits", "inhibit", "inhibitory", "inhibitor", "veto", "vetoes")
_EDGE_KINDS = {"inhibitory": True, "inhibitor": True, "veto": True, "excitatory": False}
_DRAWING_KEYS = frozenset(
    """arrowhead arrowsize color colour comment description edge edge_default fillcolor fontcolor fontname fontsize
    graph graphics height id key label layer level name node node_default penwidth pos position rankdir shape size
    style subset title tooltip viz width x xlabel y""".split()  # noqa: SIM905
)


def to_networkx(net: Net) -> networkx.MultiDiGraph:
    """Return `net` as a graph whose attributes are the fields of the net, its units and its synapses.

    Each node has a `kind`: "input", "lifted" or "unit".

    >>> graph = to_networkx(Net(["a"], {"y": "n"}, [Unit("n", 0, [Synapse("a", inhibits=True)])]))
    >>> graph.nodes["n"]["threshold"], graph.edges["a", "n", 0], graph.graph["outputs"]
    (0, {'weight': 1, 'inhibits': True, 'delay': 0}, {'y': 'n'})
    """
    graph = networkx.MultiDiGraph(
        outputs=dict(net.outputs),
        latency=net.latency,
        period=net.period,
        domain=net.domain,
        scaling=dict(net.scaling),
        lifting=net.lifting,
        readouts=net.readouts,
        clock=net.clock,
        module=net.module,
    )
    graph.add_nodes_from(net.inputs, kind="input")
    graph.add_nodes_from([net.lifting.name] if net.lifting else [], kind="lifted")
    graph.add_nodes_from((unit.name, _get_unit_attributes(unit)) for unit in net.units)
    for unit in net.units:
        for synapse in unit.synapses:
            graph.add_edge(
                synapse.source, unit.name, weight=synapse.weight, inhibits=synapse.inhibits, delay=synapse.delay
            )
    return graph


def from_networkx(graph: networkx.DiGraph) -> Net:
    """Return the net that `graph` describes. A node with a `threshold` is a unit, and any other is an input.

    Without `graph.graph["outputs"]`, the outputs are the nodes marked `output`, or else the units without fanout.
    Drawing attributes and those that start with `_` are ignored. Any other unknown attribute raises `InputError`, since
    it may have been meant to change the net's behaviour.
    """
    if not isinstance(graph, networkx.DiGraph):
        raise InputError(f"graph must be a networkx DiGraph or MultiDiGraph, got {type(graph).__name__}")
    _check_keys(graph.graph, [*_NET_KEYS, "inputs", "outputs", "shown"], "the graph")
    settings = _select_keys(graph.graph, _NET_KEYS)
    inputs, units = [], []
    for node, data in graph.nodes(data=True):
        kind, description = data.get("kind"), f"node {node!r}"
        if kind not in (None, "input", "lifted", *_UNIT_KINDS):
            raise InputError(
                f"{description}: 'kind' must be 'input' or 'unit', got {kind!r}; to inhibit, give an edge inhibits=True"
            )
        if kind in _UNIT_KINDS or graph.in_degree(node) or "threshold" in data:
            if kind in ("input", "lifted"):
                raise InputError(
                    f"{description} is marked as an input, so it cannot have a threshold or incoming edges"
                )
            if "threshold" not in data:
                raise InputError(f"{description} is a unit, so it needs a 'threshold'")
            _check_keys(data, [*_UNIT_KEYS, *_NODE_KEYS], description)
            synapses = [_parse_edge(*edge) for edge in graph.in_edges(node, data=True)]
            start, transfer, gain = data.get("start", 0), data.get("transfer", "step"), data.get("gain", 1)
            units.append(Unit(str(node), data["threshold"], synapses, start, transfer, gain))
        elif kind == "lifted":
            _check_keys(data, ["radius", *_NODE_KEYS], description)
            settings["lifting"] = settings.get("lifting") or Lifting(str(node), data.get("radius"))
        else:
            _check_keys(
                data, [*_SCALING_KEYS, *_NODE_KEYS], f"{description}, which has no 'threshold' and so is an input,"
            )
            inputs.append(str(node))
            if _select_keys(data, _SCALING_KEYS):
                scaling = Scaling(data.get("offset", 0), data.get("scale", 1))
                settings["scaling"] = {**settings.get("scaling", {}), str(node): scaling}
    ordered_inputs = [str(node) for node in graph.graph.get("inputs", inputs)]
    if sorted(ordered_inputs) != sorted(inputs):
        raise InputError(
            f"the graph's 'inputs' must list the nodes without a threshold: the {format_list('input', inputs)}"
        )
    if isinstance(settings.get("readouts"), str):
        settings["readouts"] = [Readout(*readout) for readout in _parse_json_attribute(settings, "readouts")]
    return Net(
        ordered_inputs,
        _find_outputs(graph),
        units,
        latency=settings.get("latency", 0),
        period=settings.get("period", 1),
        domain=settings.get("domain", "binary"),
        scaling=settings.get("scaling"),
        lifting=settings.get("lifting"),
        readouts=settings.get("readouts", ()),
        clock=settings.get("clock"),
        module=settings.get("module"),
    )


def _parse_edge(source: Any, target: Any, data: Mapping[str, Any]) -> Synapse:
    """Return the synapse for an edge with the attributes `data`.

    Raise `InputError` if they are unknown or ambiguous.
    """
    description = f"edge {source!r} -> {target!r}"
    if data.keys() <= _SYNAPSE_KEY_SET:
        return _create_synapse(source, data)
    kind_keys = [key for key in ("kind", "type") if str(data.get(key)).lower() in _EDGE_KINDS]
    _check_keys(data, [*_SYNAPSE_KEYS, *_INHIBITORY_KEYS, *kind_keys], description)
    inhibitory_flags = [
        *_select_keys(data, _INHIBITORY_KEYS).values(),
        *(_EDGE_KINDS[data[key].lower()] for key in kind_keys),
    ]
    if any(flag != inhibitory_flags[0] for flag in inhibitory_flags):
        raise InputError(f"{description} is marked both as inhibitory and as excitatory; give just 'inhibits'")
    has_inhibitory_label = str(data.get("label")).lower() in (*_INHIBITORY_KEYS, "inhibition", "-")
    if (
        not inhibitory_flags
        and "weight" not in data
        and (has_inhibitory_label or data.get("arrowhead") in ("odot", "dot", "tee"))
    ):
        raise InputError(f"{description} is drawn as inhibitory; set 'inhibits' to true or false")
    return _create_synapse(source, {**data, "inhibits": inhibitory_flags[0]} if inhibitory_flags else data)


def _create_synapse(source: Any, data: Mapping[str, Any]) -> Synapse:
    return Synapse(str(source), data.get("weight", 1), data.get("inhibits", False), data.get("delay", 0))


def _find_outputs(graph: networkx.DiGraph) -> dict[str, str]:
    outputs = _parse_json_attribute(graph.graph, "shown") if "shown" in graph.graph else graph.graph.get("outputs")
    if outputs is None:
        nodes = graph.nodes(data=True)
        outputs = [node for node, data in nodes if data.get("output") or data.get("kind") == "output"]
        outputs = outputs or [node for node, data in nodes if "threshold" in data and not graph.out_degree(node)]
    elif isinstance(outputs, str) or not isinstance(outputs, Iterable):
        outputs = [outputs]
    pairs = outputs.items() if hasattr(outputs, "items") else [(node, node) for node in outputs]
    return {str(name): str(node) for name, node in pairs}


def _parse_json_attribute(data: Mapping[str, Any], key: str) -> Any:
    """Decode `data[key]`, which mplogic's GraphML stores as JSON."""
    try:
        return json.loads(data[key])
    except TypeError, ValueError:
        raise InputError(f"the graph's {key!r} is not the JSON that mplogic writes into GraphML") from None


def _check_keys(data: Mapping[Any, Any], allowed_keys: Sequence[str], description: str) -> None:
    """Raise `InputError` if `data` has an unsupported attribute. `description` names its owner in the message."""
    for key, value in data.items():
        if key not in allowed_keys and key not in _DRAWING_KEYS and not str(key).startswith("_") and value is not None:
            suggested_keys = ", ".join(
                [
                    name
                    for name in dict.fromkeys(allowed_keys)
                    if name not in (*_NODE_KEYS, *_INHIBITORY_KEYS[1:], "shown")
                ]
            )
            suggestion = f"it may have {suggested_keys}. To keep {key!r} as a comment, name it '_{key}'"
            raise InputError(f"{description} has the unsupported attribute {key}={brief(value)}; {suggestion}")


def _select_keys(data: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: data[name] for name in names if name in data}


def _get_unit_attributes(unit: Unit) -> dict[str, Any]:
    return {
        "kind": "unit",
        "threshold": unit.threshold,
        "start": unit.start,
        "transfer": unit.transfer,
        "gain": unit.gain,
    }
