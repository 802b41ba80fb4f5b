"""Convert a net to an ONNX model. Each level gathers only the signals that it reads, so size is linear in synapses."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base.errors import MissingDependencyError
from mplogic.formats.export.onnx_graph import OnnxGraphBuilder, Terms
from mplogic.formats.names import NameAllocator
from mplogic.formats.signal_map import reject_delays
from mplogic.net.coding import Readout, Scaling
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE, TRANSFERS, VETO_LEVEL
from mplogic.net.unit import Synapse, Unit

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8
_OUTSIDE_RADIUS = ("off the sphere",)
"""This signal is 1 where the input lies outside the lifting radius. It vetoes the units that read the lifted signal."""


def write_onnx(net: Net) -> bytes:
    return to_onnx(net).SerializeToString()


def to_onnx(net: Net) -> onnx.ModelProto:
    """Return a model that maps "inputs" (rows, inputs) to "outputs" (rows, outputs) and one label tensor per readout.

    The tensors of a logic net are float32. Those of other nets are float64, so that the results match mplogic's.
    """
    try:
        from onnx import helper
    except ImportError:
        raise MissingDependencyError('to write ONNX, run pip install ".[onnx]" in a clone of mplogic') from None
    reject_delays(net, "ONNX")
    builder = _ModelBuilder(net)
    allocator = NameAllocator(["inputs", "outputs"])
    results = {"outputs": (builder.add_outputs(), builder.io_dtype, [len(net.outputs)])} if net.outputs else {}
    results |= {allocator.allocate_name(readout.name): (*builder.add_labels(readout), []) for readout in net.readouts}
    model_proto = helper.make_model(
        builder.graph.build_graph(builder.io_dtype, len(net.inputs), results),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="mplogic",
    )
    helper.set_model_props(model_proto, {"inputs": json.dumps(net.inputs), "outputs": json.dumps(list(net.outputs))})
    return model_proto


class _ModelBuilder:
    """Adds the inputs and units of `net` to `graph`. `io_dtype` is the type of the model's inputs and outputs."""

    def __init__(self, net: Net) -> None:
        self._net = net
        self._is_logic = net.model != "real" and not net.readouts
        self._voters = {name for readout in net.readouts for _, names in readout.classes for name in names}
        units = [_convert_vetoes_to_weights(unit) for unit in net.units] if self._is_logic else net.units
        self.io_dtype = np.float32 if self._is_logic else np.float64
        self.graph = OnnxGraphBuilder(_select_exact_dtype(units) if self._is_logic else np.float64)
        self._add_inputs()
        for _, batch in groupby(sorted(units, key=self._get_batch_key), self._get_batch_key):
            self._add_units(list(batch))

    def _get_batch_key(self, unit: Unit) -> tuple[int, str]:
        """Return the sort key of `unit`. Units with equal keys are evaluated by the same nodes."""
        return self._net.levels[unit.name], unit.transfer

    def add_outputs(self) -> str:
        """Return the tensor of the net's outputs."""
        return self.graph.add_cast(self.graph.gather_signals(list(self._net.outputs.values())), self.io_dtype)

    def _add_inputs(self) -> None:
        """Bind the scaled inputs and the lifted signal to tensors."""
        net, graph, add_node = self._net, self.graph, self.graph.add_node
        rows = graph.add_cast("inputs")
        if net.scaling:
            offsets, scales = zip(*(net.scaling.get(name, Scaling()) for name in net.inputs), strict=True)
            rows = add_node("Div", add_node("Sub", rows, offsets), scales)
        graph.bind_signals(net.inputs, rows)
        if net.lifting:
            lifted = graph.sum_rows(add_node("Mul", rows, rows), keep_dims=True)
            if net.lifting.radius is not None:
                squared_height = add_node("Sub", net.lifting.radius**2, lifted)
                graph.bind_signals([_OUTSIDE_RADIUS], graph.add_cast(add_node("Less", squared_height, 0)))
                lifted = add_node("Sqrt", add_node("Max", squared_height, 0))
            graph.bind_signals([net.lifting.name], lifted)

    def _add_units(self, units: list[Unit]) -> None:
        """Add `units`, which share a level and a transfer function, with the semantics of the real-valued simulator."""
        graph, add_node, transfer = self.graph, self.graph.add_node, units[0].transfer
        terms: list[Terms] = [[(s.source, s.weight) for s in unit.synapses if not s.inhibits] for unit in units]
        thresholds = [unit.threshold for unit in units]
        operands, columns = graph.gather_operands(terms)
        sums = graph.add_weighted_sums(operands, columns, terms)
        if self._is_logic:
            return graph.bind_signals(
                [unit.name for unit in units], graph.add_cast(add_node("GreaterOrEqual", sums, thresholds))
            )
        sums = add_node("Sub", sums, thresholds)
        if transfer in ("step", "sign"):
            magnitudes = graph.add_weighted_sums(
                add_node("Abs", operands), columns, [[(x, abs(w)) for x, w in unit_terms] for unit_terms in terms]
            )
            tolerance = add_node("Mul", add_node("Add", magnitudes, np.abs(thresholds)), ROUNDING_TOLERANCE)
            sums = add_node("Mul", sums, graph.add_cast(add_node("Greater", add_node("Abs", sums), tolerance)))
        gains = [unit.gain for unit in units]
        values = self._apply_transfer(transfer, sums if set(gains) == {1} else add_node("Mul", sums, gains))
        if vetoed := self._add_veto_mask(units):
            values = add_node("Where", vetoed, TRANSFERS[transfer].vetoed_value, values)
        graph.bind_signals([unit.name for unit in units], values)
        if not self._voters.isdisjoint(unit.name for unit in units):
            fires = add_node("GreaterOrEqual" if transfer == "step" else "Greater", sums, 0)
            fires = add_node("And", fires, add_node("Not", vetoed)) if vetoed else fires
            graph.bind_signals([("sum", unit.name) for unit in units], sums)
            graph.bind_signals([("fires", unit.name) for unit in units], graph.add_cast(fires))
        return None

    def _add_veto_mask(self, units: list[Unit]) -> str | None:
        """Return a Boolean (rows, units) tensor of active vetoes, or None if `units` have no vetoes."""
        graph, lifting = self.graph, self._net.lifting
        lifted_name = lifting.name if lifting and lifting.radius is not None else None
        vetoes: list[Terms] = [
            [(s.source if s.inhibits else _OUTSIDE_RADIUS, 1) for s in unit.synapses if _can_veto(s, lifted_name)]
            for unit in units
        ]
        if not any(vetoes):
            return None
        operands, columns = graph.gather_operands(vetoes)
        return graph.add_node(
            "Greater",
            graph.add_weighted_sums(
                graph.add_cast(graph.add_node("GreaterOrEqual", operands, VETO_LEVEL)), columns, vetoes
            ),
            0,
        )

    def _apply_transfer(self, transfer: str, excitation: str) -> str:
        """Return the transfer function named `transfer` applied to the tensor `excitation`."""
        cast, add_node = self.graph.add_cast, self.graph.add_node
        if transfer == "step":
            return cast(add_node("GreaterOrEqual", excitation, 0))
        if transfer == "sign":
            return add_node("Sub", add_node("Mul", cast(add_node("Greater", excitation, 0)), 2), 1)
        if transfer == "piecewise":
            return add_node("Clip", excitation, 0, 1)
        if transfer == "bipolar":
            return add_node("Tanh", add_node("Div", excitation, 2))
        if transfer == "linear":
            return excitation
        probability = add_node("Sigmoid", excitation)
        return (
            probability
            if transfer == "logistic"
            else cast(add_node("Less", add_node("RandomUniformLike", probability), probability))
        )

    def add_labels(self, readout: Readout) -> tuple[str, Any]:
        """Return the tensor of the labels that `predict` gives for `readout`, and its dtype. A rejected row gets ""."""
        from mplogic.simulation.predict import list_voters

        graph, add_node, pairs = self.graph, self.graph.add_node, list_voters(self._net, readout)
        voters, voter_classes = (
            [unit.name for unit, _ in pairs],
            np.array([class_index for _, class_index in pairs], int),
        )
        default_class = next((index for index, (_, names) in enumerate(readout.classes) if not names), None)
        can_reject = readout.reject and default_class is None
        labels = np.array(readout.labels)
        if can_reject or len(set(map(type, readout.labels))) > 1 or labels.dtype.kind not in "bif":
            labels = np.array([*map(str, readout.labels), ""], object)
        if not voters:
            return add_node(
                "Gather", graph.add_constant(labels), graph.add_cast(graph.sum_rows(graph.add_zero_column()), np.int64)
            ), labels.dtype
        sums, fires = (graph.gather_signals([(kind, name) for name in voters]) for kind in ("sum", "fires"))
        scores = self._add_boundary_distances(voters, sums) if readout.by == "distance" else sums
        none_fires = add_node("Less", graph.sum_rows(fires, keep_dims=True), 1)
        masked_scores = add_node("Where", add_node("Or", add_node("Greater", fires, 0), none_fires), scores, -np.inf)
        class_indices = add_node("Gather", graph.add_constant(voter_classes), add_node("ArgMax", masked_scores, axis=1))
        if default_class is not None or can_reject:
            class_indices = add_node(
                "Where",
                none_fires,
                graph.add_constant(np.array(-1 if default_class is None else default_class)),
                class_indices,
            )
        return add_node(
            "Gather", graph.add_constant(labels), add_node("Reshape", class_indices, graph.add_constant(np.array([-1])))
        ), labels.dtype

    def _add_boundary_distances(self, voters: list[str], sums: str) -> str:
        """Return each row's signed distance (on a sphere, an angle) to the boundary of each unit in `voters`.

        `sums` is the tensor of those units' weighted sums minus their thresholds.
        """
        from mplogic.simulation.predict import build_boundary_weights

        net, graph, add_node, tiny = self._net, self.graph, self.graph.add_node, np.finfo(float).tiny
        thresholds_by_name = {unit.name: unit.threshold for unit in net.units}
        weights, thresholds = (
            build_boundary_weights(net, voters),
            np.array([thresholds_by_name[name] for name in voters], float),
        )
        weighted_sums = add_node("Add", sums, thresholds)
        if net.lifting and (radius := net.lifting.radius) is not None:
            weight_norms, points = np.maximum(np.linalg.norm(weights, axis=0), tiny), graph.gather_signals(net.inputs)
            point_norms = add_node(
                "Max", add_node("Sqrt", graph.sum_rows(add_node("Mul", points, points), keep_dims=True)), radius
            )
            cosine = add_node("Clip", add_node("Div", add_node("Div", weighted_sums, weight_norms), point_norms), -1, 1)
            return add_node(
                "Sub", np.arccos(np.clip(thresholds / weight_norms / radius, -1, 1)), self._add_arccos(cosine)
            )
        curvature = weights[-1] if net.lifting else np.zeros(len(voters))
        squared_norms = (weights[: len(net.inputs)] ** 2).sum(axis=0)
        point_gradient = add_node(
            "Sqrt", add_node("Max", add_node("Add", add_node("Mul", weighted_sums, 4 * curvature), squared_norms), 0)
        )
        boundary_gradient = np.sqrt(np.maximum(squared_norms + 4 * curvature * thresholds, 0))
        return add_node(
            "Div", add_node("Mul", sums, 2), add_node("Max", add_node("Add", point_gradient, boundary_gradient), tiny)
        )

    def _add_arccos(self, cosine: str) -> str:
        """Return the arccosine of the tensor `cosine`.

        ONNX Runtime has inverse trigonometric functions only in float32. The half-angle formula preserves seven digits.
        """
        cast, add_node = self.graph.add_cast, self.graph.add_node
        half_angle_sine = cast(add_node("Sqrt", add_node("Div", add_node("Sub", 1, cosine), 2)), np.float32)
        return add_node("Mul", cast(add_node("Asin", half_angle_sine)), 2)


def _can_veto(synapse: Synapse, lifted_name: str | None) -> bool:
    """Return whether `synapse` is a veto, or has a nonzero weight from the lifted signal `lifted_name`."""
    return synapse.inhibits or (synapse.source == lifted_name and synapse.weight != 0)


def _convert_vetoes_to_weights(unit: Unit) -> Unit:
    weights, threshold, _ = UnitInequality.from_unit(unit, lambda source, _: source).eliminate_vetoes()
    return Unit(unit.name, threshold, [Synapse(*term) for term in weights.items()])


def _select_exact_dtype(units: Iterable[Unit]) -> type:
    """Return the narrowest dtype that represents every weighted sum of `units` exactly."""
    max_magnitude = max(
        [abs(unit.threshold) + sum([abs(s.weight) for s in unit.synapses]) for unit in units], default=0
    )
    return np.float32 if max_magnitude <= 1 << 24 else np.float64 if max_magnitude <= 1 << 53 else np.int64
