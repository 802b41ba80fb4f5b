"""Load and validate an ONNX file, and convert its graph to a net."""

import json
import math
import os
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location, MissingDependencyError
from mplogic.base.option_validation import check_choice
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.trained.ports import name_ports
from mplogic.net.net import Net

if TYPE_CHECKING:
    import onnx

_MIN_OPSET = 9
"""The first opset with `Sign` and `Where`. Earlier ones also have other rules for broadcasting and normalization."""


def read_onnx(file: SourceFile) -> Net:
    """Return the net of the ONNX model in `file`."""
    try:
        import onnx
    except ImportError:
        raise MissingDependencyError('to read ONNX, run pip install ".[onnx]" in a clone of mplogic') from None
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(file.data)
    except DecodeError:
        raise file.make_error("this is not an ONNX model, or it is truncated") from None
    try:
        if os.path.isfile(file.name):
            _load_external_data(model, os.path.dirname(os.path.abspath(file.name)))
        return convert_model(model, file.options)
    except InputError as error:
        raise type(error)(error.message, Location(file.name)) from None


def convert_model(model: onnx.ModelProto, options: ReadOptions) -> Net:
    """Return a net over bits that computes `model` in exact arithmetic."""
    import onnx.inliner

    from mplogic.formats.trained.arithmetic import Arithmetic
    from mplogic.formats.trained.onnx_interpreter import Interpreter

    check_choice(options.domain or "binary", "domain", ("binary", "bipolar"))
    opset = _validate_model(model)
    graph = (onnx.inliner.inline_local_functions(model) if model.functions else model).graph
    constant_names = {tensor.name for tensor in graph.initializer}
    input_infos = [info for info in graph.input if info.name not in constant_names]
    shapes = [_get_input_shape(info) for info in input_infos]
    sizes = [math.prod(shape) for shape, _ in shapes]
    limits.check_limit(sum(sizes), limits.TENSOR_VALUES, "inputs")
    if not sizes or not graph.output:
        raise InputError("the model must have at least one input and one output")
    arithmetic = Arithmetic(sum(sizes), options.domain or "binary")
    parts = np.split(np.array(arithmetic.inputs, object), np.cumsum(sizes)[:-1])
    inputs = {info.name: part.reshape(shape) for info, part, (shape, _) in zip(input_infos, parts, shapes, strict=True)}
    interpreter = Interpreter(arithmetic, opset, batch_size=shapes[0][1])
    bits = interpreter.run_graph(graph, inputs)
    for note in interpreter.notes:
        warnings.warn(note, stacklevel=2)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    input_names = name_ports("inputs", sum(sizes), _parse_names(metadata.get("inputs"), sum(sizes)), options.inputs)
    output_names = name_ports("outputs", len(bits), _parse_names(metadata.get("outputs"), len(bits)), options.outputs)
    return arithmetic.builder.build_net(input_names, dict(zip(output_names, bits, strict=True)))


def _iterate_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    """Yield the initializers of `model`, and the tensors that are attributes of its nodes."""
    yield from model.graph.initializer
    for scope in (model.graph, *model.functions):
        yield from (attribute.t for node in scope.node for attribute in node.attribute if attribute.HasField("t"))


def _load_external_data(model: onnx.ModelProto, directory: str) -> None:
    """Copy into `model` the tensors that are stored in other files, which must be inside its `directory`."""
    from onnx import checker, external_data_helper

    byte_count = 0
    for tensor in filter(external_data_helper.uses_external_data, _iterate_tensors(model)):
        try:
            info = external_data_helper.ExternalDataInfo(tensor)
            path = os.path.realpath(os.path.join(directory, info.location))
            if os.path.commonpath([path, os.path.realpath(directory)]) != os.path.realpath(directory):
                raise ValueError(f"{info.location!r} is outside the model's directory")
            byte_count += info.length or os.path.getsize(path)
            limits.check_limit(byte_count, limits.FILE_BYTES, "bytes of external data")
            files.register_input(path)
            external_data_helper.load_external_data_for_tensor(tensor, directory)
        except (OSError, ValueError, checker.ValidationError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"cannot read the external data of tensor {tensor.name!r}: {error}") from None
        tensor.data_location = tensor.DEFAULT


def _validate_model(model: onnx.ModelProto) -> int:
    """Return the opset version of `model`. Raise `InputError` if it violates the specification or is incomplete."""
    from onnx import checker

    for tensor in _iterate_tensors(model):
        if tensor.data_location == tensor.EXTERNAL:
            raise InputError(f"tensor {tensor.name!r} has external data, so the model must be given as an .onnx file")
    if model.graph.sparse_initializer:
        raise InputError("sparse initializers are not supported")
    try:
        checker.check_model(model)
    except (checker.ValidationError, ValueError) as error:
        raise InputError(f"this is not a valid ONNX model: {' '.join(str(error).split())}") from None
    opset = max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0)
    if opset < _MIN_OPSET:
        raise InputError(f"the model's opset must be at least {_MIN_OPSET}, got {opset}")
    return opset


def _get_input_shape(info: onnx.ValueInfoProto) -> tuple[list[int], int]:
    """Return the shape of one row of the input `info`, and the declared batch size, which is 0 if it is dynamic.

    The first of several axes is the batch axis, and has the size 1 in the result.
    """
    sizes = [dimension.dim_value for dimension in info.type.tensor_type.shape.dim]
    shape = [1, *sizes[1:]] if len(sizes) > 1 else sizes
    if not shape or min(shape) < 1:
        raise InputError(f"input {info.name!r} must be a tensor with a fixed size on every axis but the batch axis")
    return shape, sizes[0] if len(sizes) > 1 else 1


def _parse_names(text: str | None, port_count: int) -> list[str] | None:
    """Return the `port_count` names in the metadata `text` that `to_onnx` writes, or None if it has another form."""
    try:
        names = json.loads(text or "null")
    except ValueError, RecursionError:
        return None
    is_valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return names if is_valid and len(names) == len(set(names)) == port_count else None
