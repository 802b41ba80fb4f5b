"""Write a net as a graph of the Neuromorphic Intermediate Representation (NIR). docs/spiking.md describes the graph.

Simulators rarely import NIR's `Threshold`, so a unit is a `LIF` neuron whose time constant is one step: in a forward
Euler step it keeps nothing of its earlier potential. They also require one threshold per population, so each unit's own
threshold becomes a bias. A clocked simulator delays the edge that closes a cycle by one step.
"""

import io
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError, MissingDependencyError
from mplogic.base.unique_names import generate_unused_names
from mplogic.formats.export.matrices import build_layers
from mplogic.formats.export.recurrent_layer import build_recurrent_layer
from mplogic.formats.signal_map import to_logic_net
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

if TYPE_CHECKING:
    import nir

_STEP_SECONDS = 1e-4
"""The time step that snnTorch assumes, and SpikingJelly's default."""
_TIME_CONSTANT = _STEP_SECONDS * (1 + 2**-22)
"""SpikingJelly requires more than one step. `limits.NIR_WEIGHT_SUM` keeps the residual potential from firing a unit."""
_FIRING_POTENTIAL = 0.5
"""Midway between the potentials 0 and 1, so that rounding and `>` or `>=` make no difference."""


def write_nir(net: Net) -> bytes:
    """Return a NIR file in which a delay of several steps is a chain of neurons."""
    return _serialize_graph(net, use_delay_nodes=False)


def write_nir_with_delays(net: Net) -> bytes:
    """Return a NIR file in which a delay of several steps is a `Delay` node."""
    return _serialize_graph(net, use_delay_nodes=True)


def _serialize_graph(net: Net, use_delay_nodes: bool) -> bytes:
    try:
        import nir
    except ImportError:
        raise MissingDependencyError(
            'to write NIR, run pip install ".[nir]" in a clone of mplogic, with Python 3.14'
        ) from None
    net = to_logic_net(net, "NIR")
    if not (net.inputs and net.outputs):
        raise InputError(
            f"a NIR graph needs an input and an output, and the net has no {'out' if net.inputs else 'in'}put"
        )
    builder = _GraphBuilder(nir, net)
    if net.has_delays:
        net = _emulate_start_values(net)
        last_node = builder.add_recurrent_population(net if use_delay_nodes else _expand_long_delays(net))
    else:
        last_node = "input"
        for index, layer in enumerate(build_layers(net)):
            last_node = builder.add_population(f"_{index}", last_node, layer.weights, layer.thresholds, layer.names)
    buffer = io.BytesIO()
    nir.write(buffer, builder.build_graph(last_node))
    return buffer.getvalue()


class _GraphBuilder:
    """Collects the nodes and edges of the NIR graph for `net`."""

    def __init__(self, nir_module: ModuleType, net: Net) -> None:
        self._nir, self._net = nir_module, net
        self._nodes = {"input": self._nir.Input(np.array([len(net.inputs)]))}
        self._edges: list[tuple[str, str]] = []

    def add_population(
        self, suffix: str, source: str, weights: np.ndarray, thresholds: np.ndarray, names: tuple[str, ...]
    ) -> str:
        """Add neurons that compute `weights @ source >= thresholds`, and return the name of their node."""
        _check_row_sums(np.abs(weights).sum(axis=1) + np.abs(thresholds))
        affine = self._nir.Affine(weights.astype(np.float32), (1 - thresholds).astype(np.float32))
        parameters = {"tau": _TIME_CONSTANT, "r": 1, "v_leak": 0, "v_threshold": _FIRING_POTENTIAL, "v_reset": 0}
        arrays = {name: np.full(len(names), value, np.float32) for name, value in parameters.items()}
        neurons = self._nir.LIF(**arrays, metadata={"names": list(names)})
        return self._add_node(f"neurons{suffix}", neurons, self._add_node(f"affine{suffix}", affine, source))

    def add_recurrent_population(self, net: Net) -> str:
        """Add one neuron for each input and unit of `net`, and return the name of the node that selects the outputs.

        The neuron of an input fires in the same step as the input, so that the recurrent edge delays it like a unit.
        """
        layer, input_count = build_recurrent_layer(net), len(net.inputs)
        _check_row_sums(np.abs(layer.weights).sum(axis=(0, 2)) + np.abs(layer.thresholds))
        size = input_count + len(layer.names)
        limits.check_limit(size * size * len(layer.delays), limits.MATRIX_ENTRIES, "entries in the weight matrices")
        weights = np.pad(layer.weights.astype(np.float32), [(0, 0), (input_count, 0), (0, 0)])
        weights_by_delay = dict(zip(layer.delays.tolist(), weights, strict=True))
        input_weights = np.eye(size, input_count) + weights_by_delay.pop(0, np.zeros((1, size)))[:, :input_count]
        thresholds = np.concatenate([np.ones(input_count), layer.thresholds])
        neurons = self.add_population("", "input", input_weights, thresholds, (*net.inputs, *layer.names))
        for delay, matrix in weights_by_delay.items():
            # The sources have a node of their own, since snnTorch 1.0 fails on a cycle of only two nodes.
            sources = np.flatnonzero(matrix.any(axis=0))
            node = self._add_selection(f"sources_{delay}", neurons, sources, size)
            if delay > 1:
                delay_node = self._nir.Delay(np.full(len(sources), (delay - 1) * _STEP_SECONDS, np.float32))
                node = self._add_node(f"delay_{delay}", delay_node, node)
            node = self._add_node(f"recurrent_{delay}", self._nir.Linear(matrix[:, sources]), node)
            self._edges.append((node, neurons))
        return self._add_selection("readout", neurons, layer.output_indices, size)

    def build_graph(self, last_node: str) -> nir.NIRGraph:
        """Return the graph whose output is that of `last_node`."""
        net = self._net
        self._add_node("output", self._nir.Output(np.array([len(net.outputs)])), last_node)
        timing = {"dt": _STEP_SECONDS, "latency": net.latency, "period": net.period}
        return self._nir.NIRGraph(
            self._nodes, self._edges, {"inputs": list(net.inputs), "outputs": list(net.outputs), **timing}
        )

    def _add_selection(self, name: str, source: str, indices: np.ndarray, source_size: int) -> str:
        """Add a node that passes on the entries `indices` of the node `source`, and return its `name`."""
        return self._add_node(
            name, self._nir.Linear((indices[:, None] == np.arange(source_size)).astype(np.float32)), source
        )

    def _add_node(self, name: str, node: Any, source: str) -> str:
        self._nodes[name] = node
        self._edges.append((source, name))
        return name


def _check_row_sums(row_sums: np.ndarray) -> None:
    limits.check_limit(int(row_sums.max(initial=0)), limits.NIR_WEIGHT_SUM, "as the weight sum of one neuron in NIR")


def _emulate_start_values(net: Net) -> Net:
    """Return an equivalent of `net` in which every start value is 0, since NIR has no initial spikes.

    A new unit fires from step 0 on. Through a delay of `d`, its complement is thus 1 for the first `d` steps, which are
    those in which a synapse with that delay delivers the start value.
    """
    started_names = {unit.name for unit in net.units if unit.start}
    if not started_names:
        return net
    always_on = next(generate_unused_names("on", {*net.inputs, *net.outputs, *(unit.name for unit in net.units)}))
    units = [Unit(always_on, 0)]
    for unit in net.units:
        terms, threshold, _ = UnitInequality.from_unit(unit, lambda source, delay: (source, delay)).eliminate_vetoes()
        synapses = [Synapse(source, weight, delay=delay) for (source, delay), weight in terms.items()]
        offsets = [
            Synapse(always_on, -s.weight, delay=s.delay) for s in synapses if s.delay and s.source in started_names
        ]
        units.append(Unit(unit.name, threshold + sum(s.weight for s in offsets), [*synapses, *offsets]))
    return replace(net, units=tuple(units))


def _expand_long_delays(net: Net) -> Net:
    """Return an equivalent of `net`, whose start values must be 0, with relays in place of each delay above 1."""
    chains = {name: [name] for name in (*net.inputs, *(unit.name for unit in net.units))}
    new_names, relays = generate_unused_names("delay", {*chains, *net.outputs}), list[Unit]()

    def shorten_synapse(synapse: Synapse) -> Synapse:
        chain = chains[synapse.source]
        while len(chain) < synapse.delay:
            limits.check_limit(len(relays) ** 2, limits.MATRIX_ENTRIES, "or more entries in the weight matrices")
            relays.append(Unit(next(new_names), 1, [Synapse(chain[-1], delay=1)]))
            chain.append(relays[-1].name)
        return synapse._replace(source=chain[synapse.delay - 1], delay=1) if synapse.delay else synapse

    units = [replace(unit, synapses=tuple(map(shorten_synapse, unit.synapses))) for unit in net.units]
    return replace(net, units=(*units, *relays))
