"""Evaluate an ONNX graph on symbolic inputs, one node at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count
from mplogic.formats.trained.argmax import create_argmax
from mplogic.formats.trained.arithmetic import Arithmetic
from mplogic.formats.trained.onnx_operators import OPERATORS, Attributes, is_symbolic, to_values

_LAYOUT_OPERATORS = {"Concat", "Expand", "Flatten", "Gather", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}
"""These only move the elements of their first operand, or for `Concat` of all operands."""
_CONSTANT_OPERATORS = {"Constant", "ConstantOfShape", "DequantizeLinear", "Pow", "Reciprocal", "ReduceMean", "Sqrt"}
"""These are supported only on constants, such as the weights before their quantization."""
_QUANTIZERS = {"BipolarQuant", "Quant", "IntQuant"}
"""The operators of QONNX, which Brevitas exports."""
_QONNX_DOMAINS = {"qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"}
_SUPPORTED_OPERATORS = {*OPERATORS, *_LAYOUT_OPERATORS, *_CONSTANT_OPERATORS}.union(
    ["ArgMax", "CastLike", "Dropout", "Identity", "LogSoftmax", "Pad", "Shape", "Softmax"]
)


class _Scores(NamedTuple):
    """The result of a softmax or an argmax. Only the order of `values`, a vector of scores, determines it."""

    values: np.ndarray
    is_index: bool = False
    select_last: bool = False


class Interpreter:
    """Evaluates a graph of the version `opset` on one row. `batch_size` is the declared size of the batch axis."""

    def __init__(self, arithmetic: Arithmetic, opset: int, batch_size: int) -> None:
        self._arithmetic, self._opset, self._batch_size = arithmetic, opset, batch_size
        self.notes: list[str] = []

    def run_graph(self, graph: onnx.GraphProto, inputs: Mapping[str, np.ndarray]) -> list[int]:
        """Return the bits of the outputs of `graph`, whose input tensors are `inputs`."""
        for node in graph.node:
            is_standard = node.domain in ("", "ai.onnx") and node.op_type in _SUPPORTED_OPERATORS
            if not is_standard and not (node.domain in _QONNX_DOMAINS and node.op_type in _QUANTIZERS):
                raise InputError(f"{_describe_node(node)}: the operator {node.op_type} is not supported")
        tensors: dict[str, Any] = {"": None, **inputs}
        layers = {name: f"input {name!r}" for name in inputs}
        for tensor in graph.initializer:
            with self._locate_errors(layers.setdefault(tensor.name, f"initializer {tensor.name!r}")):
                tensors[tensor.name] = _check_numeric(numpy_helper.to_array(tensor))
        for index, node in enumerate(graph.node):
            progress.report_progress("folding layers", index / len(graph.node))
            producers = [layers[name] for name in node.input if _is_unquantized(tensors[name])]
            with self._locate_errors(_describe_node(node), producers):
                if any(node.output[1:]) and (node.op_type != "Dropout" or _is_used(graph, node.output[1])):
                    raise InputError("only its first output is supported")
                attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
                result = self._apply_operator(node.op_type, [tensors[name] for name in node.input], attributes)
            tensors[node.output[0]] = result
            is_inherited = producers and node.op_type not in ("Relu", "Clip", "Abs")
            layers[node.output[0]] = producers[0] if is_inherited and _is_unquantized(result) else _describe_node(node)
        has_index = any(getattr(tensors[info.name], "is_index", False) for info in graph.output)
        bits = []
        for info in graph.output:
            with self._locate_errors(layers[info.name]):
                bits += self._convert_output(info.name, tensors[info.name], has_index)
        return bits

    @contextmanager
    def _locate_errors(self, layer: str, producers: Sequence[str] = ()) -> Iterator[None]:
        """Prefix errors and notes with `layer`. `producers` are the layers that made its inputs piecewise linear."""
        self._arithmetic.near_tie_count = 0
        try:
            yield
        except InputError as error:
            cause = f"; it comes from {producers[0]}" if producers and "not quantized" in error.message else ""
            raise type(error)(f"{layer}: {error.message}{cause}") from None
        except (ValueError, TypeError, IndexError, KeyError, RuntimeError, ArithmeticError) as error:
            # numpy and the reference evaluator reject the shapes, axes and types that the ONNX checker lets through.
            raise InputError(f"{layer}: its operands or attributes are invalid ({error})") from None
        if self._arithmetic.near_tie_count:
            self.notes.append(
                f"{layer}: {format_count(self._arithmetic.near_tie_count, 'comparison')} can be within rounding error "
                "of a tie, where a floating-point runtime may differ from the net's exact result"
            )

    def _apply_operator(self, operator: str, operands: list[Any], attributes: Attributes) -> Any:
        x = operands[0] if operands else None
        if operator == "Dropout" and any(flag is not None and flag.any() for flag in operands[2:]):
            raise InputError("it is in training mode; export the model for inference")
        if operator in ("Identity", "Dropout"):
            return x
        if operator in ("Softmax", "LogSoftmax", "ArgMax"):
            return self._rank_scores(operator, x, attributes)
        if any(isinstance(operand, _Scores) for operand in operands):
            if getattr(x, "is_index", False) and operator in ("Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"):
                return x
            raise InputError("it reads the result of a softmax or an argmax, which must be the last layer")
        if operator in _QUANTIZERS:
            return self._apply_quantizer(operands, attributes)
        if operator == "Shape":
            return np.array(operands[0].shape[attributes.get("start") : attributes.get("end")], np.int64)
        if operator == "CastLike":
            dtype = np.dtype(np.float32) if is_symbolic(operands[1]) else operands[1].dtype
            return self._apply_operator("Cast", [x], {"to": helper.np_dtype_to_tensor_dtype(dtype)})
        if not any(map(is_symbolic, operands)):
            return self._evaluate_constants(operator, operands, attributes)
        if operator in OPERATORS:
            return OPERATORS[operator](self._arithmetic, attributes, *operands)
        if operator in _CONSTANT_OPERATORS:
            raise InputError(f"the operator {operator} is supported only on constants")
        return self._move_values(operator, operands, attributes)

    def _evaluate_constants(self, operator: str, operands: Sequence[Any], attributes: Attributes) -> np.ndarray:
        """Return the result of ONNX's reference implementation of `operator`, after checking its size."""
        from onnx.reference import ReferenceEvaluator

        names = ["" if operand is None else f"x{index}" for index, operand in enumerate(operands)]
        node = helper.make_node(operator, names, ["y"], **attributes)
        feeds = {name: operand for name, operand in zip(names, operands, strict=True) if name}
        if feeds:
            limits.check_limit(self._infer_size(node, feeds), limits.IMPORTED_SYNAPSES, "values in a constant")
        with np.errstate(all="ignore"):
            results: Any = ReferenceEvaluator(node, opsets={"": self._opset}).run(None, feeds)
        return _check_numeric(np.asarray(results[0]))

    def _infer_size(self, node: onnx.NodeProto, feeds: Mapping[str, np.ndarray]) -> int:
        """Return the number of elements in the output of `node` for the input tensors `feeds`."""
        types = {
            name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feeds.items()
        }
        data = {name: numpy_helper.from_array(array) for name, array in feeds.items() if array.ndim <= 1}
        schema = onnx.defs.get_schema(node.op_type, self._opset)
        try:
            result = onnx.shape_inference.infer_node_outputs(
                schema, node, types, data, opset_imports=[helper.make_opsetid("", self._opset)]
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise ValueError(error) from None
        return math.prod(dimension.dim_value for dimension in result["y"].tensor_type.shape.dim) if result else 0

    def _move_values(self, operator: str, operands: list[Any], attributes: Attributes) -> np.ndarray:
        """Apply an operator that only moves values, by applying it to their indices."""
        operands, attributes = operands.copy(), dict(attributes)
        data_indices = range(len(operands)) if operator == "Concat" else range(1)
        padding = np.zeros(1)
        if operator == "Pad":  # the index 0 selects the padding
            padding = operands[2] if len(operands) > 2 and operands[2] is not None else attributes.pop("value", 0.0)
            operands[2:3] = [None] * len(operands[2:3])
        values = to_values(np.ravel(padding)[:1]).tolist()
        for index in data_indices:
            tensor = to_values(operands[index])
            operands[index] = np.arange(len(values), len(values) + tensor.size, dtype=float).reshape(tensor.shape)
            values += tensor.flat
        if any(map(is_symbolic, operands)):
            raise InputError("its shape, axes or indices must be constant")
        if operator == "Reshape" and self._batch_size > 1 and operands[1][:1].tolist() == [self._batch_size]:
            operands[1] = np.array([1, *operands[1][1:]])
        indices = self._evaluate_constants(operator, operands, attributes).astype(np.int64)
        limits.check_limit(indices.size, limits.TENSOR_VALUES, "values in a tensor")
        return np.asarray(np.array(values, object)[indices], object)

    def _apply_quantizer(self, operands: list[Any], attributes: Attributes) -> np.ndarray:
        """Apply QONNX's `BipolarQuant(x, scale)` or `Quant(x, scale, zero_point, bit_width)`, as standard operators."""

        def apply_node(operator: str, *arguments: Any) -> np.ndarray:
            tensors = [np.array(x, np.float32) if isinstance(x, int) else x for x in arguments]
            return self._apply_operator(operator, tensors, {})

        x, scale, *integer_operands = operands
        if not integer_operands:
            return apply_node("Mul", apply_node("Where", apply_node("Less", x, 0), -1, 1), scale)
        zero_point, bit_width = integer_operands[0], float(integer_operands[1].item())
        is_signed, is_narrow = attributes.get("signed", 1), attributes.get("narrow", 0)
        if attributes.get("rounding_mode", b"ROUND").upper() not in (b"ROUND", b"HALF_EVEN"):
            raise InputError(f"rounding_mode must be ROUND, got {attributes['rounding_mode'].decode()}")
        if bit_width not in range(1, 17):
            raise InputError(f"bit_width must be an integer from 1 to 16, got {bit_width:g}")
        scaled, level_count = apply_node("Add", apply_node("Div", x, scale), zero_point), 1 << int(bit_width)
        if is_signed and bit_width == 1:
            levels = apply_node("Where", apply_node("Less", scaled, 0), -1, 1)
        else:
            low = is_narrow - level_count // 2 if is_signed else 0
            high = level_count // 2 - 1 if is_signed else level_count - 1 - is_narrow
            levels = apply_node("Round", apply_node("Min", apply_node("Max", scaled, low), high))
        return apply_node("Mul", apply_node("Sub", levels, zero_point), scale)

    def _rank_scores(self, operator: str, x: Any, attributes: Attributes) -> _Scores:
        """Apply `Softmax` or `LogSoftmax`, which preserve the order of the scores `x`, or `ArgMax`."""
        if isinstance(x, _Scores) and x.is_index:
            raise InputError("it reads the result of an argmax, which must be the last layer")
        values = x.values if isinstance(x, _Scores) else to_values(x)
        axis = attributes.get("axis", 0 if operator == "ArgMax" else 1 if self._opset < 13 else -1)
        if values.shape[axis] != values.size:
            raise InputError(f"its axis {axis} must span all scores of a row, whose shape is {list(values.shape)}")
        return _Scores(values, operator == "ArgMax", bool(attributes.get("select_last_index")))

    def _convert_output(self, name: str, tensor: np.ndarray | _Scores, has_index: bool) -> list[int]:
        """Return the bits of the output `tensor`. `has_index` is true if some output of the model is an argmax."""
        scores = tensor if isinstance(tensor, _Scores) else _Scores(to_values(tensor))
        values = scores.values.ravel().tolist()
        if not isinstance(tensor, _Scores):
            steps = [value.tabulate_values(limits.ACTIVATION_LEVELS) for value in values]
            levels = {piece.intercept for step in steps if step for piece in step.pieces}
            if all(steps) and (levels <= {0, 1} or levels <= {-1, 1}):
                return [self._arithmetic.create_bit(value) for value in values]
            if all(value.is_step_function for value in values) and levels <= {-1, 0, 1}:
                raise InputError(f"output {name!r} can be -1, 0 or 1, so it is not a bit; compare it with 0")
        if not scores.is_index:
            if has_index:
                self.notes.append(f"output {name!r} is omitted, since it holds scores; the argmax is kept")
                return []
            if len(values) < 2 or len(values) not in scores.values.shape or any(value.pieces[1:] for value in values):
                raise InputError(f"output {name!r} is neither bits nor class scores; end the model with a step")
            self.notes.append(f"output {name!r} holds scores, so the net computes their argmax")
        return create_argmax(self._arithmetic, values, scores.select_last)


def _describe_node(node: onnx.NodeProto) -> str:
    return f"layer {node.name or next(iter(node.output), '')!r} ({node.op_type})"


def _is_used(graph: onnx.GraphProto, name: str) -> bool:
    return any(name in node.input for node in graph.node) or any(info.name == name for info in graph.output)


def _is_unquantized(tensor: Any) -> bool:
    """Return whether `tensor` has a value that is neither affine nor a step function."""
    if not isinstance(tensor, np.ndarray) or not is_symbolic(tensor):
        return False
    return any(value.pieces[1:] and not value.is_step_function for value in tensor.flat)


def _check_numeric(array: np.ndarray) -> np.ndarray:
    """Return the constant `array`. Raise `InputError` if it holds strings or complex numbers."""
    if array.dtype.kind in "OUSc":
        raise InputError("its values must be real numbers")
    return array
