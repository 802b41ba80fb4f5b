"""Evaluate combinational logic on one row, a batch of rows, or the whole truth table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.graph.bits import Words, count_words, get_row_mask, pack_bits, unpack_bits
from mplogic.graph.graph import Graph
from mplogic.net.net import Net
from mplogic.simulation.bit_parallel import get_program, iterate_table_blocks, simulate_graph
from mplogic.spec.spec import Source, to_spec
from mplogic.spec.table import TruthTable


def evaluate_row(source: Source, values: Sequence[Any], named_values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the outputs for one input row, given by position, by name, or as a single mapping or list in `values`."""
    if len(values) == 1 and isinstance(values[0], Mapping):
        named_values, values = {**values[0], **named_values}, []
    elif len(values) == 1 and isinstance(values[0], list | tuple | np.ndarray) and np.ndim(values[0]):
        values = list(values[0])
    if len(values) > len(source.inputs):
        raise InputError(f"{len(values)} values are too many for the {format_list('input', source.inputs)}")
    input_values = dict(zip(source.inputs, values, strict=False))
    if duplicates := [name for name in named_values if name in input_values]:
        raise InputError(f"the {format_list('input', duplicates)} got a value both by position and by name")
    input_values |= {str(name): value for name, value in named_values.items()}  # a sympy symbol stands for its name
    input_names = set(source.inputs)
    if unknown := [name for name in input_values if name not in input_names]:
        raise InputError(
            f"the net has no {format_list('input', unknown)}; it has the {format_list('input', source.inputs)}"
        )
    if missing := [name for name in source.inputs if name not in input_values]:
        raise InputError(f"no value was given for the {format_list('input', missing)}")
    if non_scalars := [name for name, value in input_values.items() if hasattr(value, "__len__") and np.ndim(value)]:
        raise InputError(
            f"input {non_scalars[0]} takes one value here; `evaluate` takes many rows, and `run` many steps"
        )
    row = evaluate_rows(source, np.array([[input_values[name] for name in source.inputs]], object))[0]
    return dict(zip(source.outputs, row.tolist(), strict=True))


def evaluate_rows(source: Source, rows: Any) -> np.ndarray:
    """Map (rows, inputs) `rows` to (rows, outputs). The columns of a mapping or data frame are matched by name.

    >>> from mplogic.net.unit import Unit
    >>> both = Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])])
    >>> evaluate_rows(both, [[0, 1], [1, 1]]).tolist()
    [[0], [1]]
    """
    if isinstance(source, Net) and source.model == "real":
        from mplogic.simulation.real_valued import evaluate_real

        return evaluate_real(source, rows)
    graph = _get_combinational_logic(source)
    bits = _convert_to_bits(source, _parse_matrix(source, rows))
    return unpack_bits(simulate_graph(graph, _pack_columns(bits)), len(bits)).T


def evaluate_packed(source: Source, words: Words) -> Words:
    """Map (inputs, words) `words` to (outputs, words), with 64 rows per word."""
    graph = _get_combinational_logic(source)
    if not (isinstance(words, np.ndarray) and words.dtype == np.uint64):
        raise InputError("words must be a numpy array of uint64; `evaluate` takes rows of 0 and 1")
    if words.ndim != 2 or len(words) != graph.input_count:
        raise InputError(
            f"words must have the shape ({graph.input_count}, words), with one row for each input, got {words.shape}"
        )
    return simulate_graph(graph, words)


def compute_truth_table(source: Source) -> TruthTable:
    """Return the complete truth table of `source` in memory."""
    spec = to_spec(source)
    limits.check_limit(len(spec.inputs), limits.TABLE_INPUTS, "inputs for a truth table")
    limits.check_limit(len(spec.outputs) << len(spec.inputs), limits.TABLE_CELLS, "cells in a truth table")
    blocks = table_blocks(spec)
    packed = np.empty((len(spec.outputs), count_words(1 << len(spec.inputs))), np.uint64)
    dont_care = None if spec.dont_care is None else np.empty_like(packed)
    for first_word, values, dont_care_block in blocks:
        if first_word:
            progress.report_progress("simulating", first_word / packed.shape[1])
        packed[:, first_word : first_word + values.shape[1]] = values
        if dont_care is not None and dont_care_block is not None:
            dont_care[:, first_word : first_word + values.shape[1]] = dont_care_block
    return TruthTable(spec.inputs, spec.outputs, packed, dont_care)


def table_blocks(source: Source) -> Iterator[tuple[int, Words, Words | None]]:
    """Iterate over the truth table of `source` in blocks, without holding all of it in memory.

    Each item is the index of its first word, a slice of `TruthTable.packed`, and a slice of `TruthTable.dont_care` or
    None.
    """
    spec = to_spec(source)
    limits.check_limit(len(spec.inputs), limits.STREAMED_TABLE_INPUTS, "inputs for a truth table")
    programs = [get_program(graph) for graph in (_get_combinational_logic(spec), spec.dont_care) if graph is not None]
    mask = get_row_mask(len(spec.inputs))

    def iterate_blocks() -> Iterator[tuple[int, Words, Words | None]]:
        for first_word, (values, *dont_care_block) in iterate_table_blocks(*programs):
            yield (
                (first_word, values & ~dont_care_block[0] & mask, dont_care_block[0] & mask)
                if dont_care_block
                else (first_word, values & mask, None)
            )

    return iterate_blocks()


def every_unit(net: Net) -> Net:
    """Return `net` with every input and unit as an output of the same name, so that evaluation shows all signals.

    >>> from mplogic.net.unit import Unit
    >>> every_unit(Net(["a", "b"], {"y": "both"}, [Unit("both", 2, ["a", "b"])]))(a=1, b=0)
    {'a': 1, 'b': 0, 'both': 0}
    """
    names = *net.inputs, *(unit.name for unit in net.units)
    return replace(net, outputs={name: name for name in names}, readouts=(), report=None)


def _get_combinational_logic(source: Source) -> Graph:
    if source.has_delays:
        raise InputError("this logic has delays, so its outputs depend on the past; step it through time with `run`")
    return source.logic


def _parse_matrix(source: Source, rows: Any) -> np.ndarray:
    """Return `rows` as a (rows, inputs) array, without validating its values."""
    input_count = len(source.inputs)
    by_name = isinstance(rows, Mapping) or (hasattr(rows, "columns") and any(isinstance(c, str) for c in rows.columns))
    if by_name and (missing := [name for name in source.inputs if name not in rows]):
        raise InputError(f"there is no column for the {format_list('input', missing)}")
    try:
        if by_name:
            matrix = np.array([np.asarray(rows[name]) for name in source.inputs]).T
        else:
            matrix = np.asarray(list(rows) if isinstance(rows, Iterator) else rows)
    except ValueError:
        raise InputError(f"the {'columns' if by_name else 'rows'} must all have the same length") from None
    if matrix.shape == (0,):
        return matrix.reshape(0, input_count)
    if matrix.ndim != 2 or matrix.shape[1] != input_count:
        suggestion = "; for one row, call the net itself" if matrix.shape == (input_count,) else ""
        raise InputError(
            f"rows for the {format_list('input', source.inputs)} must have the shape (rows, {input_count}), got "
            f"{matrix.shape}{suggestion}"
        )
    return matrix


def _convert_to_bits(source: Source, matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` as uint8. Raises `InputError` for any value other than 0 and 1."""
    kind = matrix.dtype.kind
    if kind == "b" or not matrix.size or (kind in "iu" and matrix.max() <= 1 and (kind == "u" or matrix.min() >= 0)):
        return matrix.astype(np.uint8, copy=False)
    ones = matrix == 1
    invalid_cells = np.argwhere(~(ones | (matrix == 0)))
    if len(invalid_cells):
        row, column = invalid_cells[0].tolist()
        row_text = f" in row {row}" if len(matrix) > 1 else ""
        value = matrix.item(row, column)
        message = f"input {source.inputs[column]} is {value!r}{row_text}, but logic takes only 0 and 1"
        raise InputError(
            message + '; build the net with domain="real" to give it other numbers' * isinstance(value, Real)
        )
    return ones.view(np.uint8)


def _pack_columns(bits: np.ndarray) -> Words:
    """Pack (rows, inputs) `bits` into (inputs, words), transposing in blocks that fit the CPU cache."""
    if len(bits) <= 4096 or bits.T.flags.c_contiguous:
        return pack_bits(bits.T)
    block_rows = max(1024, (1 << 18) // bits.shape[1] // 64 * 64)
    return np.hstack(
        [
            pack_bits(np.ascontiguousarray(bits[first_row : first_row + block_rows].T))
            for first_row in range(0, len(bits), block_rows)
        ]
    )
