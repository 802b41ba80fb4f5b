"""Imported ONNX models agree with ONNX Runtime, or are rejected with the name of a layer."""

import random
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest

import mplogic
from mplogic import InputError, LimitError
from tests.onnx_models import ModelBuilder, assert_matches_runtime, build_binarized_model, run_model
from tests.random_logic import create_random_net

EXPORTED_DIRECTORY = Path(__file__).parent / "exported"
pytestmark = pytest.mark.filterwarnings("ignore:.*within rounding error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("domain", ["binary", "bipolar"])
@pytest.mark.parametrize("seed", range(3))
def test_normalization_folds_into_thresholds(path, seed, domain):
    net = assert_matches_runtime(build_binarized_model(16, 12, 9, 4, seed=seed).save_model(path), domain)
    assert net.model != "real" and net.depth == 4 and len(net.units) <= 12 + 9 + 6 + 4


@pytest.mark.slow
def test_large_network_matches_runtime(path):
    assert_matches_runtime(build_binarized_model(784, 256, 256, 10).save_model(path), row_count=10_000)


@pytest.mark.parametrize("select_last", [0, 1])
def test_sign_is_zero_at_a_tie_and_argmax_breaks_ties(path, select_last):
    builder = ModelBuilder(10).add_dense(10, 6, (-1, 0, 1)).add_node("Sign").add_dense(6, 4, (-1, 0, 1))
    with warnings.catch_warnings(action="error"):
        assert_matches_runtime(builder.add_argmax(select_last_index=select_last).save_model(path))


ACTIVATIONS = {
    "step": lambda b: b.add_node("GreaterOrEqual", 0.0).add_node("Cast", to=1),
    "less": lambda b: b.add_node("Less", 0.25).add_node("Not").add_node("Cast", to=1),
    "where": lambda b: b.add_node("Greater", 0.0).add_node("Where", 0.5, -0.5),
    "hardtanh": lambda b: b.add_node("Clip", -1.0, 1.0).add_node("Sign"),
    "ternary": lambda b: b.add_node("Clip", -1.0, 1.0).add_node("Round"),
    "two bits": lambda b: b.add_node("Round").add_node("Clip", 0.0, 3.0),
    "double sign": lambda b: b.add_node("Sign").add_node("Add", 0.1).add_node("Sign"),
    "rectified": lambda b: b.add_node("Sign").add_node("Relu"),
    "band": lambda b: b.add_node("Abs").add_node("Sub", 0.7).add_node("Neg").add_node("Div", 3.0).add_node("Sign"),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation_matches_runtime(path, name):
    builder = ACTIVATIONS[name](ModelBuilder(12).add_dense(12, 8).add_normalization(8))
    weights, biases = builder.random.choice([-1, 0, 1], (4, 8)), builder.random.normal(size=4) / 20
    builder.add_node("Gemm", weights, biases, transB=1, alpha=0.5, beta=2.0).add_node("Softmax").add_argmax()
    assert_matches_runtime(builder.save_model(path))


def test_residual_connection_matches_runtime(path):
    builder = ModelBuilder(8).add_dense(8, 8).add_normalization(8).add_node("Sign").add_node("Add", "x")
    assert_matches_runtime(builder.add_dense(8, 3).add_argmax().save_model(path))


@pytest.mark.parametrize("seed", range(16))
def test_convolution_and_pooling_match_runtime(path, seed):
    builder, rng = ModelBuilder(2, 7, 6, seed=seed), random.Random(seed)
    geometry = [{"pads": [1, 0, 1, 1]}, {"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}, {"dilations": [2, 1]}]
    group_count = rng.choice([1, 2])
    weights = builder.random.choice([-1, 0, 1], (4, 2 // group_count, 2, 3)) * builder.random.uniform(
        0.5, 2, (4, 1, 1, 1)
    )
    builder.add_node("Pad", [0, 0, 1, 0, 0, 0, 0, 1], -1.0)
    strides = rng.choice([[1, 1], [2, 1]])
    builder.add_node(
        "Conv", weights, builder.random.normal(size=4) - 2, group=group_count, strides=strides, **geometry[seed % 4]
    )
    pooling = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": rng.getrandbits(1), "pads": [seed % 2] * 4}
    if seed < 8:
        builder.add_node("MaxPool", **pooling).add_normalization(4).add_node("Sign")
    else:
        builder.add_normalization(4).add_node("Sign").add_node("MaxPool", **pooling)
    assert_matches_runtime(
        builder.add_node("Transpose", perm=[0, 2, 3, 1]).add_node("Flatten").save_model(path), row_count=200
    )


@pytest.mark.filterwarnings("ignore:.*holds scores")
@pytest.mark.parametrize("name", ["mlp_dynamo", "cnn_script", "ste_dynamo"])
def test_model_exported_by_pytorch_matches_runtime(name):
    model_path = EXPORTED_DIRECTORY / f"{name}.onnx"
    rows = np.random.default_rng(0).integers(0, 2, (2000, 64))
    result = run_model(model_path, rows)
    labels = result if result.ndim == 1 else result.argmax(axis=1)
    np.testing.assert_array_equal(mplogic.read(model_path, domain="bipolar").evaluate(rows), np.eye(10)[labels])


def test_model_exported_by_brevitas_matches_its_recorded_classes():
    recorded = np.load(EXPORTED_DIRECTORY / "brevitas_classes.npz")
    with pytest.warns(UserWarning, match="holds scores, so the net computes their argmax"):
        net = mplogic.read(EXPORTED_DIRECTORY / "brevitas.onnx", domain="bipolar")
    np.testing.assert_array_equal(net.evaluate(recorded["rows"]), np.eye(10)[recorded["classes"]])


@pytest.mark.parametrize("seed", range(8))
def test_saved_net_is_read_back(path, seed):
    net = create_random_net(random.Random(seed), 5, 12)
    net.save(path)
    loaded = mplogic.load(path)
    assert (loaded.inputs, list(loaded.outputs)) == (net.inputs, list(net.outputs)) and mplogic.verify(loaded, net)
    assert mplogic.read(net.to_onnx(), domain="binary") == loaded


def test_fixed_batch_size_is_read_as_one_row(path, tmp_path):
    builder = ModelBuilder(2, 3).add_node("Reshape", [4, -1]).add_dense(6, 3).add_argmax()
    expected = ModelBuilder(6).add_dense(6, 3).add_argmax().save_model(tmp_path / "flat.onnx")
    assert mplogic.verify(builder.save_model(path, batch_size=4), expected)


def test_inexact_tie_is_reported(path):
    builder = ModelBuilder(6).add_dense(6, 2, (-0.3, 0.3)).add_node("Greater", 0.0).add_node("Cast", to=1)
    with pytest.warns(UserWarning, match="'greater1'.*2 comparisons can be within rounding error"):
        mplogic.read(builder.save_model(path), domain="bipolar")


def test_command_compiles_and_names_ports(cli, path):
    build_binarized_model(5, 4, 2).save_model(path)
    assert (
        cli("compile", path, "--domain", "bipolar", "--outputs", "cat,dog", "--effort", "fast", "-o", "n.json")[0] == 0
    )
    assert mplogic.verify("n.json", mplogic.read(path, domain="bipolar", outputs="cat,dog"))
    assert "--domain applies only to" in cli("table", "a & b", "--domain", "bipolar")[2]


REJECTED_MODELS = {
    "'tanh1' .Tanh.: the operator Tanh is not supported": lambda b: b.add_node("Tanh"),
    "'mul1' .Mul.: it multiplies two values": lambda b: b.add_node("Mul", b.tensor),
    "'div1' .Div.: its divisor": lambda b: b.add_node("Div", 0.0),
    "'add1' .Add.: a parameter is nan": lambda b: b.add_node("Add", np.nan),
    "'matmul1' .MatMul.: the shapes": lambda b: b.add_dense(3, 3),
    "'add1' .Add.: its operands or attributes are invalid": lambda b: b.add_node("Add", np.ones(3)),
    "'sign1' .Sign.: output 'sign1' can be -1, 0 or 1": lambda b: b.add_node("Sign"),
    "'argmax1' .ArgMax.: its axis 0": lambda b: b.add_node("ArgMax"),
    "'matmul2' .MatMul.: it reads the result of a softmax": lambda b: b.add_node("Softmax").add_dense(4, 4),
    "'cast2' .Cast.: a cast to int64": lambda b: b.add_node("Mul", 0.3).add_node("Cast", to=7),
    "'matmul2' .* not quantized; it comes from layer 'relu1'": lambda b: b.add_node("Relu").add_dense(4, 4),
    "'batchnormalization1'.*must be positive": lambda b: b.add_node("BatchNormalization", *-np.ones((4, 4))),
    "cannot be made exact": lambda b: b.add_node("Sign").add_node("MatMul", np.diag([1e30, 1, 1, 1])).add_argmax(),
}


@pytest.mark.parametrize("message", REJECTED_MODELS)
def test_inexact_model_is_rejected_with_its_layer(path, message):
    REJECTED_MODELS[message](ModelBuilder(600).add_dense(600, 4)).save_model(path)
    with pytest.raises(InputError, match=f"model.onnx: layer .*{message}"):
        mplogic.read(path, domain="bipolar")


@pytest.mark.parametrize(
    "builder",
    [
        ModelBuilder(1 << 40).add_node("Sign"),
        ModelBuilder(4).add_node("Expand", [1 << 40, 4]),
        ModelBuilder(1, 64, 64).add_node("Conv", np.ones((64, 1, 9, 9))),
        ModelBuilder(4).add_dense(4, 5000).add_argmax(),
    ],
)
def test_oversized_model_is_rejected(path, builder):
    with pytest.raises(LimitError):
        mplogic.read(builder.save_model(path))


def test_external_data_must_be_in_the_model_directory(tmp_path):
    (tmp_path / "inner").mkdir()
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    path = build_binarized_model(8, 4, 3).save_model(tmp_path / "model.onnx", **options)
    assert_matches_runtime(path)
    model = onnx.load(path, load_external_data=False)
    for location in "../weights.bin", str(tmp_path / "weights.bin"), "missing.bin":
        model.graph.initializer[0].external_data[0].value = location
        (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match="cannot read the external data of tensor 'c0'"):
            mplogic.read(tmp_path / "inner/model.onnx")


@pytest.mark.filterwarnings("ignore")
def test_corrupted_file_is_read_or_rejected(path):
    data, rng, rejected_count = build_binarized_model(3, 2, 2).save_model(path).read_bytes(), random.Random(0), 0
    for _ in range(300):
        index = rng.randrange(len(data))
        path.write_bytes(data[:index] + rng.choice([b"", bytes([rng.randrange(256)]) + data[index + 1 :]]))
        try:
            assert mplogic.read(path).outputs
        except InputError:
            rejected_count += 1
    assert 150 < rejected_count < 300
