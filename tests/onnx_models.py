"""Build ONNX models for tests, and compare imported nets with ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import mplogic


class ModelBuilder:
    """Builds a chain of nodes over the input "x" of `shape`, which excludes the batch axis."""

    def __init__(self, *shape, seed=0):
        self.random, self.shape = np.random.default_rng(seed), shape
        self.nodes, self.constants, self.tensor = [], [], "x"

    def add_node(self, operator, *operands, **attributes):
        """Apply `operator` to the last result and `operands`, which are tensor names or constants."""
        names = [self.tensor]
        for operand in operands:
            if not isinstance(operand, str):
                array = np.asarray(operand, np.int64 if isinstance(operand, list) else np.float32)
                self.constants.append(numpy_helper.from_array(array, operand := f"c{len(self.constants)}"))
            names.append(operand)
        self.tensor = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [self.tensor], self.tensor, **attributes))
        return self

    def add_dense(self, input_count, unit_count, levels=(-1, 1)):
        return self.add_node("MatMul", self.random.choice(levels, (input_count, unit_count)))

    def add_normalization(self, channel_count):
        parameters = self.random.normal(size=(3, channel_count))
        return self.add_node("BatchNormalization", *parameters, self.random.uniform(1, 9, channel_count))

    def add_argmax(self, **attributes):
        return self.add_node("ArgMax", axis=1, keepdims=0, **attributes)

    def save_model(self, path, batch_size=None, **save_options):
        output_type = onnx.TensorProto.INT64 if self.tensor.startswith("argmax") else onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            self.nodes,
            "model",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [batch_size, *self.shape])],
            [helper.make_tensor_value_info(self.tensor, output_type, [None] * (1 + output_type % 7))],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
        onnx.save(model, path, **save_options)
        return path


def build_binarized_model(*widths, seed=0):
    """Return a dense network with batch normalization after each layer, sign activations and an argmax."""
    builder = ModelBuilder(widths[0], seed=seed)
    for input_count, unit_count in zip(widths, widths[1:], strict=False):
        if builder.nodes:
            builder.add_node("Sign")
        builder.add_dense(input_count, unit_count).add_normalization(unit_count)
    return builder.add_argmax()


def run_model(path, rows, domain="bipolar"):
    """Return the first output of ONNX Runtime for `rows` of bits."""
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = runtime.InferenceSession(str(path), options)
    (info,) = session.get_inputs()
    values = 2 * rows.astype(np.float32) - 1 if domain == "bipolar" else rows.astype(np.float32)
    return session.run(None, {info.name: values.reshape(-1, *info.shape[1:])})[0]


def assert_matches_runtime(path, domain="bipolar", row_count=1000):
    """Compare the net of the model at `path` with ONNX Runtime on random rows, and return the net."""
    net = mplogic.read(path, domain=domain)
    rows = np.random.default_rng(1).integers(0, 2, (row_count, len(net.inputs)))
    result = run_model(path, rows, domain)
    expected = np.eye(len(net.outputs))[result] if result.dtype == np.int64 else result.reshape(row_count, -1) > 0
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_array_equal(net.evaluate(rows), expected)
    return net
