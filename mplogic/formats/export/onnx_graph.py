"""Build an ONNX graph whose tensors have the shape (rows, signals) and are connected by sparse weighted sums."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import onnx

Terms = Sequence[tuple[Hashable, float]]
"""The terms of one weighted sum are (signal, weight) pairs."""
_MAX_ENTRIES_PER_WEIGHT = 4
"""A dense matrix is used if it has at most this many entries per weight."""


class OnnxGraphBuilder:
    """Builds a graph that computes in `dtype`. Tensors are passed by name, and the only graph input is "inputs"."""

    def __init__(self, dtype: type) -> None:
        self._dtype = dtype
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._signal_locations: dict[Hashable, tuple[str, int]] = {}
        self._widths: dict[str, int] = {}

    def add_node(self, op_type: str, *operands: Any, **attributes: Any) -> str:
        """Add a node and return its output tensor. Each operand that is not a tensor name becomes a constant."""
        from onnx import helper

        names = [
            operand if isinstance(operand, str) else self.add_constant(np.asarray(operand, self._dtype))
            for operand in operands
        ]
        self._nodes.append(helper.make_node(op_type, names, [name := f"/{len(self._nodes)}"], **attributes))
        return name

    def add_constant(self, array: np.ndarray) -> str:
        from onnx import numpy_helper

        self._constants.append(numpy_helper.from_array(array, name := f"/c{len(self._constants)}"))
        return name

    def add_cast(self, tensor: str, dtype: type | None = None) -> str:
        """Return `tensor` cast to `dtype`, which defaults to the graph's type."""
        return self.add_node("Cast", tensor, to=_get_element_type(dtype or self._dtype))

    def sum_rows(self, tensor: str, keep_dims: bool = False) -> str:
        """Return the sum of `tensor` over its last axis."""
        return self.add_node("ReduceSum", tensor, self.add_constant(np.array([-1])), keepdims=int(keep_dims))

    def add_zero_column(self) -> str:
        """Return a tensor of zeros with the shape (rows, 1)."""
        return self.sum_rows(self.add_node("Mul", self.add_cast("inputs"), 0), keep_dims=True)

    def bind_signals(self, signals: Sequence[Hashable], tensor: str) -> None:
        """Record that `signals` are the columns of `tensor`, in order."""
        self._signal_locations.update((signal, (tensor, column)) for column, signal in enumerate(signals))
        self._widths[tensor] = len(signals)

    def gather_signals(self, signals: Sequence[Hashable]) -> str:
        """Return a tensor whose columns are `signals`, in order."""
        tensor, columns = self.gather_operands([[(signal, 1) for signal in signals]])
        return self._select_columns(tensor, [columns[signal] for signal in signals], len(columns))

    def gather_operands(self, sums: Sequence[Terms]) -> tuple[str, dict[Hashable, int]]:
        """Return one tensor with every signal that `sums` read, and a map from each signal to its column."""
        signals_by_tensor: dict[str, dict[int, Hashable]] = defaultdict(dict)
        for signal, _ in (term for terms in sums for term in terms):
            tensor, column = self._signal_locations[signal]
            signals_by_tensor[tensor][column] = signal
        parts = [
            self._select_columns(tensor, sorted(columns), self._widths[tensor])
            for tensor, columns in signals_by_tensor.items()
        ]
        order = [columns[column] for columns in signals_by_tensor.values() for column in sorted(columns)]
        return self._concatenate_columns(parts or [self.add_zero_column()]), {
            signal: column for column, signal in enumerate(order)
        }

    def add_weighted_sums(self, tensor: str, columns: Mapping[Hashable, int], sums: Sequence[Terms]) -> str:
        """Return a (rows, sums) tensor of `sums`, whose operands are the `columns` of `tensor`.

        If the weight matrix would be mostly zeros, sums of similar length are grouped and gather their terms instead.
        """
        width = max(len(columns), 1)
        if width * len(sums) <= _MAX_ENTRIES_PER_WEIGHT * sum(max(len(terms), 1) for terms in sums):
            matrix: np.ndarray = np.zeros((width, len(sums)), self._dtype)
            for index, terms in enumerate(sums):
                for signal, weight in terms:
                    matrix[columns[signal], index] += weight
            return self.add_node("MatMul", tensor, matrix)
        groups: dict[int, list[int]] = defaultdict(list)
        for index, terms in enumerate(sums):
            groups[len(terms).bit_length() // 2].append(index)
        parts = [self._add_sparse_sums(tensor, columns, [sums[index] for index in group]) for group in groups.values()]
        order = np.argsort([index for group in groups.values() for index in group])
        return self._select_columns(self._concatenate_columns(parts), order.tolist(), len(sums))

    def _add_sparse_sums(self, tensor: str, columns: Mapping[Hashable, int], sums: Sequence[Terms]) -> str:
        shape = len(sums), max(1, *map(len, sums))
        sources: np.ndarray = np.zeros(shape, np.int32)
        weights: np.ndarray = np.zeros(shape, self._dtype)
        for index, terms in enumerate(sums):
            sources[index, : len(terms)] = [columns[signal] for signal, _ in terms]
            weights[index, : len(terms)] = [weight for _, weight in terms]
        products = self.add_node("Mul", self.add_node("Gather", tensor, self.add_constant(sources), axis=1), weights)
        return self.add_node("MatMul", products, np.ones(shape[1]))  # ReduceSum would round large integers.

    def _select_columns(self, tensor: str, columns: list[int], width: int) -> str:
        """Return the given `columns` of `tensor`, which has `width` columns."""
        if len(columns) == width and columns == list(range(width)):
            return tensor
        return self.add_node("Gather", tensor, self.add_constant(np.array(columns, np.int32)), axis=1)

    def _concatenate_columns(self, parts: list[str]) -> str:
        return self.add_node("Concat", *parts, axis=1) if parts[1:] else parts[0]

    def build_graph(
        self, dtype: type, input_count: int, results: Mapping[str, tuple[str, Any, list[int]]]
    ) -> onnx.GraphProto:
        """Return the graph, whose input tensor has the type `dtype`.

        `results` maps each graph output's name to its tensor, its dtype and its shape after the row axis.
        """
        from onnx import helper

        nodes = self._nodes + [helper.make_node("Identity", [result[0]], [name]) for name, result in results.items()]
        input_infos = [helper.make_tensor_value_info("inputs", _get_element_type(dtype), ["rows", input_count])]
        output_infos = [
            helper.make_tensor_value_info(name, _get_element_type(result_dtype), ["rows", *shape])
            for name, (_, result_dtype, shape) in results.items()
        ]
        return helper.make_graph(nodes, "net", input_infos, output_infos, self._constants)


def _get_element_type(dtype: Any) -> int:
    from onnx import helper

    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
