"""The reference simulator, which evaluates one input row unit by unit on a net's networkx graph.

It shares only the transfer functions with the batch simulators, so it can confirm their results independently.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx
import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, is_command_line
from mplogic.net.cone import find_used_inputs
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE, TRANSFERS, VETO_LEVEL, apply_transfer
from mplogic.simulation.probability import ScenarioSimulator
from mplogic.simulation.stimulus import parse_stimulus, validate_names

_RESULT_KEYS = "value", "history", "sum", "vetoed", "probability", "mean"


class UnitTrace(NamedTuple):
    """The evaluation of one unit on one input row."""

    terms: list[float]
    """Weight times value, for each synapse that is not inhibitory."""
    active_inhibitors: int
    """The number of inhibitory synapses that are on."""
    value: float


class ReferenceSimulator:
    """Simulates `graph`, which is `net.graph`, step by step. `history` has each signal's value at every step so far.

    >>> from mplogic.net.unit import Unit
    >>> ReferenceSimulator(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, {"a": 2, "b": -1})])).simulate_step([1, 1])
    {'y': UnitTrace(terms=[2, -1], active_inhibitors=0, value=0)}
    """

    def __init__(self, net: Net) -> None:
        self.graph = graph = net.graph
        self.history: dict[str, list[float]] = {node: [] for node in graph}
        self._inputs, self._is_integer = net.inputs, net.model != "real"
        self._generator: np.random.Generator | None = None
        combinational_graph = networkx.DiGraph()
        combinational_graph.add_nodes_from(graph)
        combinational_graph.add_edges_from(
            (source, unit) for source, unit, delay in graph.edges(data="delay") if not delay
        )
        # Ties are broken as in `run`, so that stochastic units draw the same random numbers.
        rank = {node: (net.levels[node], position) for position, node in enumerate(graph)}
        order = networkx.lexicographical_topological_sort(combinational_graph, rank.get)
        self._units = [
            (
                node,
                graph.nodes[node],
                [(source, e) for source, edges in graph.pred[node].items() for e in edges.values()],
            )
            for node in order
            if graph.nodes[node]["kind"] == "unit"
        ]

    def simulate_step(self, row: Sequence[float]) -> dict[str, UnitTrace]:
        """Advance one step with the input values `row`, and return the trace of every unit."""
        current_values = self._compute_input_signals(row)
        traces = {}
        for name, unit, synapses in self._units:
            traces[name] = self._evaluate_unit(unit, synapses, current_values)
            current_values[name] = traces[name].value
        for name, value in current_values.items():
            self.history[name].append(value)
        return traces

    def clear_history(self) -> None:
        """Reset the simulation to before step 0."""
        for values in self.history.values():
            values.clear()

    def _compute_input_signals(self, row: Sequence[float]) -> dict[str, float]:
        scaling, lifting = self.graph.graph["scaling"], self.graph.graph["lifting"]
        signals = dict(zip(self._inputs, map(int, row) if self._is_integer else row, strict=True))
        for name, (offset, scale) in scaling.items():
            signals[name] = (signals[name] - offset) / scale
        if lifting:
            height = sum(value * value for value in signals.values())
            if lifting.radius is not None:
                height = math.sqrt(squared_height) if (squared_height := lifting.radius**2 - height) >= 0 else math.nan
            signals[lifting.name] = height
        return signals

    def _evaluate_unit(
        self, unit: Mapping[str, Any], synapses: Iterable[tuple[str, Any]], current_values: Mapping[str, float]
    ) -> UnitTrace:
        """Return the trace of the node attributes `unit`, whose `synapses` are pairs of source and edge attributes."""
        terms, active_inhibitors = [], 0
        for source, edge in synapses:
            value = self._get_delayed_value(source, edge["delay"]) if edge["delay"] else current_values[source]
            if edge["inhibits"]:
                active_inhibitors += value >= VETO_LEVEL
            elif value != value:  # NaN, the height of a point outside the lifting sphere, vetoes units that weight it
                active_inhibitors += edge["weight"] != 0
            else:
                terms.append(int(edge["weight"]) * value if self._is_integer else edge["weight"] * value)
        value = int(sum(terms) >= int(unit["threshold"])) if self._is_integer else self._apply_transfer(unit, terms)
        return UnitTrace(
            terms, int(active_inhibitors), TRANSFERS[unit["transfer"]].vetoed_value if active_inhibitors else value
        )

    def _get_delayed_value(self, source: str, delay: int) -> float:
        values = self.history[source]
        start = self.graph.nodes[source].get("start", 0)
        return values[-delay] if delay <= len(values) else int(start) if self._is_integer else start

    def _apply_transfer(self, unit: Mapping[str, Any], terms: list[float]) -> float:
        margin, transfer = sum(terms) - unit["threshold"], unit["transfer"]
        if not math.isfinite(margin):
            raise InputError("a unit's sum overflows: the inputs or weights are too large, or the net diverges")
        if transfer in ("step", "sign") and abs(margin) <= ROUNDING_TOLERANCE * (
            sum(map(abs, terms)) + abs(unit["threshold"])
        ):
            margin = 0
        if transfer == "stochastic":
            self._generator = self._generator or np.random.default_rng(0)
        return float(apply_transfer(transfer, np.array(margin * unit["gain"], float), self._generator))


def build_annotated_graph(net: Net, rows: Iterable[Sequence[float]]) -> networkx.MultiDiGraph:
    """Return `net.graph` after simulating `rows`, with `value` on each node and `sum` and `vetoed` on each unit.

    In a net with delays, each node also has the `history` of its values.
    """
    simulator, traces = ReferenceSimulator(net), {}
    for row in rows:
        traces = simulator.simulate_step(row)
    for node, data in simulator.graph.nodes(data=True):
        data["value"] = simulator.history[node][-1]
        if net.has_delays:
            data["history"] = simulator.history[node]
        if node in traces:
            data.update(sum=sum(traces[node].terms), vetoed=bool(traces[node].active_inhibitors))
    return simulator.graph


def simulate_network(net: Net | networkx.DiGraph, values: Mapping[Any, Any]) -> networkx.DiGraph:
    """Return the annotated graph of a net for the input `values`, or a copy of a user's graph with the same attributes.

    Where `value` is one random draw, the node also has its `mean` and the `probability` that it is on.
    """
    parsed_net = net if isinstance(net, Net) else Net.from_networkx(net)
    rows = parse_input_steps(parsed_net, {str(name): value for name, value in values.items()}).tolist()
    annotated = build_annotated_graph(parsed_net, rows)
    for (name, delay), distribution in ScenarioSimulator(parsed_net).find_random_signals(rows).values.items():
        if not delay:
            annotated.nodes[name].update(probability=distribution.probability, mean=distribution.mean)
    if isinstance(net, Net):
        return annotated
    graph_copy = net.copy()
    for node, data in graph_copy.nodes(data=True):
        attributes = annotated.nodes[str(node)]
        if {"value", "probability", "mean"} <= data.keys():  # the result of an earlier call, for another input
            del data["probability"], data["mean"]
        data.update({key: attributes[key] for key in _RESULT_KEYS if key in attributes})
    return graph_copy


def parse_input_steps(net: Net, values: Mapping[str, Any]) -> np.ndarray:
    """Return `values` as a (steps, inputs) array. Unused inputs may be omitted.

    Each input has one value, or a sequence if `net` has delays.
    """
    validate_names(values, net.inputs, "input")
    if missing := [name for name in find_used_inputs(net) if name not in values]:
        example = f"; for instance, --set {missing[0]}=0" * is_command_line()
        raise InputError(f"no value is given for the {format_list('input', missing)}{example}")
    if net.domain == "real":  # "10" is ten here, and not two steps
        values = {name: f"{value}," if isinstance(value, str) else value for name, value in values.items()}
    all_values = dict.fromkeys(net.inputs, 0) | dict(values)
    input_array, is_batch = parse_stimulus(
        net.inputs, all_values, None if net.inputs else 1, net.domain == "binary", len(net.levels)
    )
    if is_batch or not len(input_array):
        raise InputError(
            "the input values must be a single run of at least one step; `run` and `evaluate` take batches"
        )
    if len(input_array) > 1 and not net.has_delays:
        raise InputError(f"the net has no delays, so each input takes one value, got {len(input_array)}")
    return input_array[:, :, 0]


def evaluate_bits(net: Net, bits: Sequence[int]) -> dict[str, int]:
    """Return the outputs of a two-valued combinational net for the input `bits`.

    For bipolar signals, 0 stands for -1.
    """
    simulator = ReferenceSimulator(net)
    simulator.simulate_step([2 * bit - 1 for bit in bits] if net.domain == "bipolar" else bits)
    return {output: int(simulator.history[source][0] >= VETO_LEVEL) for output, source in net.outputs.items()}
