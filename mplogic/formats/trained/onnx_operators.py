"""ONNX's arithmetic operators on symbolic tensors, which are numpy arrays of `Value` objects.

Each function takes the `Arithmetic`, the node's attributes and its operands. An omitted operand is None.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import helper

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.trained.arithmetic import NON_NEGATIVE, POSITIVE, SIGN, Arithmetic, compute_normalization
from mplogic.formats.trained.onnx_windows import index_windows
from mplogic.formats.trained.piecewise import ONE, Value, to_fraction

Attributes = Mapping[str, Any]
Operator = Callable[..., np.ndarray]
_ZERO_VALUE = Value.from_number(0)


def is_symbolic(tensor: np.ndarray | None) -> bool:
    """Return whether `tensor` depends on the model's input."""
    return tensor is not None and tensor.dtype == object


def to_values(tensor: np.ndarray) -> np.ndarray:
    """Return `tensor` as a symbolic tensor."""
    if is_symbolic(tensor):
        return tensor
    limits.check_limit(tensor.size, limits.TENSOR_VALUES, "values in a tensor")
    return np.asarray(np.frompyfunc(Value.from_number, 1, 1)(tensor.astype(object)), object)


def _map_values(function: Callable[..., Value], *tensors: np.ndarray) -> np.ndarray:
    """Apply `function` to the elements of `tensors`, which are broadcast."""
    size = math.prod(np.broadcast_shapes(*(tensor.shape for tensor in tensors)))
    limits.check_limit(size, limits.TENSOR_VALUES, "values in a tensor")
    return np.asarray(np.frompyfunc(function, len(tensors), 1)(*map(to_values, tensors)), object)


def _define_elementwise(function: Callable[..., Value]) -> Operator:
    """Return the operator that applies `function(arithmetic, *values)` to each element."""
    return lambda arithmetic, _, *tensors: _map_values(lambda *values: function(arithmetic, *values), *tensors)


def _define_arithmetic(function: Callable[..., Value]) -> Operator:
    """Return the element-wise operator of `function`, for the types in which it neither wraps nor truncates."""

    def apply_operator(arithmetic: Arithmetic, attributes: Attributes, *tensors: np.ndarray) -> np.ndarray:
        for tensor in tensors:
            if tensor.dtype.kind in "iu" and (function is Arithmetic.divide_values or tensor.dtype.itemsize < 4):
                raise InputError(f"it computes in {tensor.dtype}, whose results are truncated")
        return _define_elementwise(function)(arithmetic, attributes, *tensors)

    return apply_operator


def _define_comparison(levels: tuple[int, int, int]) -> Operator:
    """Return the operator whose results are `levels` where the first operand is less than, equal to or above the
    second.
    """
    return _define_elementwise(lambda self, a, b: self.compare_with_zero(self.subtract_values(a, b), levels))


def _compute_minimum(arithmetic: Arithmetic, *values: Value) -> Value:
    return arithmetic.compute_maximum([value.apply_affine(-ONE) for value in values]).apply_affine(-ONE)


def _apply_clip(
    arithmetic: Arithmetic, attributes: Attributes, x: np.ndarray, low: Any = None, high: Any = None
) -> np.ndarray:
    for bound, name, operator in (low, "min", "Max"), (high, "max", "Min"):
        bound = attributes.get(name, bound)  # an attribute before opset 11
        if bound is not None and (is_symbolic(bound := np.asarray(bound)) or not np.isinf(bound).all()):
            x = OPERATORS[operator](arithmetic, {}, x, bound)
    return x


def _apply_cast(arithmetic: Arithmetic, attributes: Attributes, x: np.ndarray) -> np.ndarray:
    dtype = helper.tensor_dtype_to_np_dtype(attributes["to"])
    if dtype.kind == "b":
        return _map_values(lambda value: arithmetic.compare_with_zero(value, (1, 0, 1)), x)
    if dtype not in (np.float32, np.float64):
        for piece, end in (span for value in x.flat for span in value.iterate_spans()):
            bounds = [piece.slope * index + piece.intercept for index in (piece.start, end)]
            limit = np.iinfo(dtype) if dtype.kind in "iu" else np.iinfo(np.int8)
            if piece.slope % 1 or piece.intercept % 1 or min(bounds) < limit.min or max(bounds) > limit.max:
                raise InputError(f"a cast to {dtype} would change the values")
    return x


def _get_weight_rows(arithmetic: Arithmetic, weights: np.ndarray) -> list[list[float]]:
    """Return the constant matrix `weights` as lists, and record the precision of its type."""
    if is_symbolic(weights):
        raise InputError("its weights must be constant")
    arithmetic.builder.check_synapses(int(np.count_nonzero(weights)))
    if weights.dtype.kind in "iub":
        arithmetic.precision = 63
        return weights.tolist()
    arithmetic.precision = {2: 11, 4: 24}.get(weights.dtype.itemsize, 53)
    for number in weights[~np.isfinite(weights)][:1]:
        to_fraction(float(number))
    return weights.astype(np.float64).tolist()


def _apply_matmul(arithmetic: Arithmetic, _: Attributes, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if is_symbolic(weights) and not is_symbolic(x) and max(x.ndim, weights.ndim) <= 2:
        return _apply_matmul(arithmetic, {}, weights.T, x.T).T
    if not x.ndim or weights.ndim not in (1, 2) or x.shape[-1] != len(weights):
        raise InputError(f"the shapes {list(x.shape)} and {list(weights.shape)} are not those of a dense layer")
    kernels = _get_weight_rows(arithmetic, weights.reshape(len(weights), -1).T)
    windows = np.arange(x.size).reshape(-1, len(weights)).tolist()
    sums = arithmetic.compute_weighted_sums(to_values(x).ravel().tolist(), windows, kernels)
    return np.array(sums, object).T.reshape(x.shape[:-1] + weights.shape[1:])


def _apply_gemm(
    arithmetic: Arithmetic, attributes: Attributes, a: np.ndarray, b: np.ndarray, c: np.ndarray | None = None
) -> np.ndarray:
    a, b = a.T if attributes.get("transA") else a, b.T if attributes.get("transB") else b
    alpha, beta = (to_fraction(attributes.get(name, 1)) for name in ("alpha", "beta"))
    return _map_values(
        lambda product, bias: arithmetic.add_values(product.apply_affine(alpha), bias.apply_affine(beta)),
        _apply_matmul(arithmetic, {}, a, b),
        np.zeros(()) if c is None else c,
    )


def _apply_convolution(
    arithmetic: Arithmetic, attributes: Attributes, x: np.ndarray, weights: np.ndarray, biases: np.ndarray | None = None
) -> np.ndarray:
    group_count = attributes.get("group", 1)
    if x.ndim < 3 or weights.ndim != x.ndim or x.shape[:2] != (1, group_count * weights.shape[1]):
        raise InputError(f"its input {list(x.shape)} does not match its weights {list(weights.shape)}")
    windows = index_windows(x.shape[2:], weights.shape[2:], attributes)
    arithmetic.builder.check_synapses(weights.size * math.prod(windows.shape[:-1]))
    # Each window spans the channels of a group. The index -1 selects the zero that follows their values.
    padded = windows.reshape(-1, 1, windows.shape[-1])
    indices = np.where(padded < 0, -1, padded + math.prod(x.shape[2:]) * np.arange(weights.shape[1])[:, None])
    sums = []
    for channels, kernels in zip(np.split(to_values(x)[0], group_count), np.split(weights, group_count), strict=True):
        sums += arithmetic.compute_weighted_sums(
            [*channels.flat, _ZERO_VALUE],
            indices.reshape(len(indices), -1).tolist(),
            _get_weight_rows(arithmetic, kernels.reshape(len(kernels), -1)),
        )
    result = np.array(sums, object)
    if biases is not None:
        result = _map_values(arithmetic.add_values, result, biases.reshape(len(weights), 1))
    return result.reshape(1, len(weights), *windows.shape[:-1])


def _apply_max_pool(arithmetic: Arithmetic, attributes: Attributes, x: np.ndarray) -> np.ndarray:
    windows = index_windows(x.shape[2:], attributes.get("kernel_shape", x.shape[2:]), attributes)
    arithmetic.builder.reserve_synapses(windows.size * math.prod(x.shape[:2]))
    if (windows.max(axis=-1) < 0).any():
        raise InputError("one of its windows contains only padding")
    maxima = [
        arithmetic.compute_maximum(channel[window[window >= 0]].tolist())
        for channel in x.reshape(math.prod(x.shape[:2]), -1)
        for window in windows.reshape(-1, windows.shape[-1])
    ]
    return np.array(maxima, object).reshape(x.shape[:2] + windows.shape[:-1])


def _apply_reduce_sum(arithmetic: Arithmetic, attributes: Attributes, x: np.ndarray, axes: Any = None) -> np.ndarray:
    axes = attributes.get("axes", [] if axes is None else axes.tolist())
    if not axes and attributes.get("noop_with_empty_axes"):
        return x
    axes = axes or list(range(x.ndim))
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    rows = moved.reshape(*moved.shape[: -len(axes)], -1)
    sums = _apply_matmul(arithmetic, {}, rows, np.ones(rows.shape[-1], np.float32))
    return np.expand_dims(sums, axes) if attributes.get("keepdims", 1) else sums


def _apply_normalization(_: Arithmetic, attributes: Attributes, x: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
    if attributes.get("training_mode"):
        raise InputError("it is in training mode; export the model for inference")
    if x.ndim < 2 or any(is_symbolic(parameter) or parameter.shape != x.shape[1:2] for parameter in parameters):
        raise InputError("its scale, bias, mean and variance must be constants with one value for each channel")
    scales, shifts, means, variances = (parameter.astype(np.float64).tolist() for parameter in parameters)
    epsilon = attributes.get("epsilon", float(np.float32(1e-5)))
    result = x.copy()
    for channel, (factor, offset) in enumerate(compute_normalization(scales, shifts, means, variances, epsilon)):
        result[:, channel].flat = [value.apply_affine(factor, offset) for value in x[:, channel].flat]
    return result


OPERATORS: dict[str, Operator] = {
    "Add": _define_arithmetic(Arithmetic.add_values),
    "Sub": _define_arithmetic(Arithmetic.subtract_values),
    "Mul": _define_arithmetic(Arithmetic.multiply_values),
    "Div": _define_arithmetic(Arithmetic.divide_values),
    "Neg": _define_elementwise(lambda _, x: x.apply_affine(-ONE)),
    "Abs": _define_elementwise(lambda self, x: self.multiply_values(x, x.compute_sign(SIGN))),
    "Max": _define_elementwise(lambda self, *values: reduce(lambda a, b: self.compute_maximum([a, b]), values)),
    "Min": _define_elementwise(lambda self, *values: reduce(lambda a, b: _compute_minimum(self, a, b), values)),
    "Relu": _define_elementwise(lambda self, x: self.compute_maximum([x, _ZERO_VALUE])),
    "Clip": _apply_clip,
    "Round": _define_elementwise(lambda _, x: x.round_to_even(limits.ACTIVATION_LEVELS)),
    "Sign": _define_elementwise(lambda self, x: self.compare_with_zero(x, SIGN)),
    "Greater": _define_comparison(POSITIVE),
    "GreaterOrEqual": _define_comparison(NON_NEGATIVE),
    "Less": _define_comparison((1, 0, 0)),
    "LessOrEqual": _define_comparison((1, 1, 0)),
    "Equal": _define_comparison((0, 1, 0)),
    "Not": _define_elementwise(lambda _, x: x.apply_affine(-ONE, ONE)),
    "Where": _define_elementwise(Arithmetic.select_value),
    "Cast": _apply_cast,
    "MatMul": _apply_matmul,
    "Gemm": _apply_gemm,
    "Conv": _apply_convolution,
    "ReduceSum": _apply_reduce_sum,
    "MaxPool": _apply_max_pool,
    "GlobalMaxPool": _apply_max_pool,
    "BatchNormalization": _apply_normalization,
}
