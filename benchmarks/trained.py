"""Importing a binarized network, and `solve`, as whole processes and through Python. The peer is ONNX Runtime."""

import itertools
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import BenchmarkContext, Row, build_mplogic_command, time_call, time_process
from mplogic import api


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    for widths, distances in ((64, 32, 16, 10), (1, 4)), ((784, 256, 256, 10), (2, 3)):
        path = write_model(widths, bench.random)
        yield Row(f"import {path}", time_call(lambda path=path: api.read(path, domain="bipolar"), 3, False))
        net, rows = api.read(path, domain="bipolar"), bench.random.integers(0, 2, (10_000, widths[0]))
        timing = time_call(lambda net=net, rows=rows: net.evaluate(rows).argmax(axis=1), 1, False)
        if find_spec("onnxruntime"):
            peer = time_call(lambda path=path, rows=rows: _run_model(path, rows), 1, False)
            note = f"{np.sum(timing.result == peer.result):,} rows agree"
            yield Row("its first evaluation, on 10,000 rows", timing, "ONNX Runtime", peer, note)
        near, condition = "".join(map(str, rows[0])), f"~y{net.evaluate(rows[:1]).argmax()}"
        for distance in distances:  # a count is the worst case of robustness, since it cannot stop at a solution
            flags = "--domain", "bipolar", "--near", near, "--distance", str(distance), "--count"
            process = time_process(build_mplogic_command("solve", path, condition, *flags), 2, (0, 1))
            note = f"{str(process and process.result).strip()} rows change the class"
            yield Row(f"`solve --count` at distance {distance}", process, note=note)
    total = " + ".join(f"x{index}" for index in range(100))
    yield Row("count 50 of 100 inputs", time_call(lambda: api.solve(f"{total} == 50", count=True), 2, False))


def write_model(widths: tuple[int, ...], random: np.random.Generator) -> str:
    """Write a dense network with random weights of -1 and 1, batch normalization and an argmax. Return its path."""
    import onnx
    from onnx import helper, numpy_helper

    nodes, arrays = [], {}
    for layer, (input_count, unit_count) in enumerate(itertools.pairwise(widths)):
        parameters = {f"{name}{layer}": random.normal(size=unit_count) for name in ("scale", "bias", "mean")}
        parameters[f"variance{layer}"] = random.uniform(1, 9, unit_count)
        arrays |= parameters | {f"weights{layer}": random.choice([-1, 1], (input_count, unit_count))}
        nodes += [
            helper.make_node("MatMul", [f"x{layer}", f"weights{layer}"], [f"sum{layer}"]),
            helper.make_node("BatchNormalization", [f"sum{layer}", *parameters], [f"score{layer}"]),
            helper.make_node("Sign", [f"score{layer}"], [f"x{layer + 1}"]),
        ]
    nodes[-1] = helper.make_node("ArgMax", nodes[-1].input, ["label"], axis=1, keepdims=0)
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, [None, widths[0]])],
        [helper.make_tensor_value_info("label", onnx.TensorProto.INT64, [None])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()],
    )
    path = "-".join(map(str, widths)) + ".onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def _run_model(path: str, rows: np.ndarray) -> np.ndarray:
    import onnxruntime

    return onnxruntime.InferenceSession(path).run(None, {"x0": (2 * rows - 1).astype(np.float32)})[0]
