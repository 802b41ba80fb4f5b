"""`Net.from_matrices` and the .npz reader."""

import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

import mplogic
from mplogic import InputError, LimitError, Net, Scaling, Unit
from tests.random_logic import create_random_net, list_all_rows


@pytest.mark.parametrize("seed", range(10))
def test_from_matrices_inverts_to_matrices(seed, tmp_path):
    net = create_random_net(random.Random(seed), 5, 10)
    net.save(tmp_path / "net.npz")
    for restored in Net.from_matrices(net.to_matrices(), net.inputs), mplogic.load(tmp_path / "net.npz"):
        assert mplogic.verify(restored, net)
        assert {unit.name for unit in restored.units} == {unit.name for unit in net.units}


def test_recurrent_layer_is_restored(latch_net, tmp_path):
    latch_net.save(tmp_path / "net.npz")
    restored = Net.from_matrices(latch_net.to_matrices(), latch_net.inputs, ["q"])
    assert mplogic.verify(restored, latch_net) and mplogic.load(tmp_path / "net.npz") == restored
    with pytest.raises(InputError, match="layer 0: weights must have the shape"):
        Net.from_matrices([latch_net.to_matrices()[0]._replace(delays=[1])])


def test_real_valued_net_is_restored():
    units = [
        Unit("h", 0.2, {"a": 0.5, "b": -1.5}, transfer="logistic", gain=2),
        Unit("y", 0, ["h", "a"], transfer="linear"),
    ]
    net = Net(["a", "b"], ["y"], units, domain="real", scaling={"a": Scaling(3, 8)})
    rows = np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_allclose(Net.from_matrices(net.to_matrices(), domain="real").evaluate(rows), net.evaluate(rows))


def evaluate_with_decimals(layers, row):
    """Return the class of a bipolar `row`, in arithmetic of 100 digits."""
    values = [2 * bit - 1 for bit in row]
    with localcontext(prec=100):
        for layer in layers:
            columns = zip(
                *(layer[key].tolist() for key in ("weights", "scales", "shifts", "means", "variances")), strict=True
            )
            scores = [
                Decimal(scale) * (int(np.dot(weights, values)) - Decimal(mean)) / Decimal(variance).sqrt()
                + Decimal(shift)
                for weights, scale, shift, mean, variance in columns
            ]
            values = [1 if score > 0 else -1 for score in scores]
    return scores.index(max(scores))


@pytest.mark.parametrize("seed", range(20))
def test_normalization_and_argmax_are_exact(seed, tmp_path):
    """Small integer parameters give exact ties, zero scales and negative scales."""
    rng = np.random.default_rng(seed)
    layers = [
        {
            "weights": rng.integers(-1, 2, (rows, columns)),
            **{key: rng.integers(-2, 3, rows) for key in ("scales", "shifts", "means")},
            "variances": rng.choice([1, 4, 16] if seed % 2 else rng.uniform(1, 9, 99), rows),
            "transfers": transfer,
        }
        for rows, columns, transfer in [(8, 6, "sign"), (4, 8, "argmax")]
    ]
    rows, net = list_all_rows(6), Net.from_matrices(layers, domain="bipolar")
    np.testing.assert_array_equal(net.evaluate(rows), np.eye(4)[[evaluate_with_decimals(layers, row) for row in rows]])
    np.savez(
        tmp_path / "net.npz", **{f"{key}_{i}": value for i, layer in enumerate(layers) for key, value in layer.items()}
    )
    assert mplogic.read(tmp_path / "net.npz", domain="bipolar") == net


def test_threshold_is_exact_below_float_resolution():
    # The float `2**0.5` exceeds sqrt(2) by less than half an ulp, so the exact value is slightly negative.
    layer = {"weights": [[2]], "variances": 2, "shifts": -(2**0.5), "transfers": "step"}
    assert Net.from_matrices([layer])(1) == {"y0": 0}


@pytest.mark.parametrize(
    "layers, message",
    [
        ([], "non-empty list"),
        ([{"weight": [[1]]}], "layer 0: there is no field 'weight'; did you mean 'weights'"),
        ([([1, 1], [1])], "layer 0: weights must be a matrix"),
        ([([[1, 1]], [1, 2])], "layer 0: thresholds must be one value"),
        ([([[1, np.nan]], [1])], "layer 0: weights must be finite"),
        ([([[1], [1, 2]], 1)], "layer 0: the rows of weights"),
        ([([[1, 1]], 1), ([[1, 1]], 1)], "layer 1: weights must have one row for each unit"),
        ([{"weights": [[1]], "transfers": "relu"}], "layer 0: transfers must be one of"),
        ([{"weights": [[1]], "transfers": "argmax"}, ([[1]], 1)], "layer 0: argmax must be"),
        ([{"weights": [[1]], "variances": 0}], "layer 0: variance . epsilon must be positive"),
        ([{"weights": [[1, 1e-30]], "variances": 1, "thresholds": 1}], "layer 0: its sums cannot be made exact"),
        ([{"weights": [[1]], "variances": 1, "transfers": "logistic"}], "normalization and argmax need"),
    ],
)
def test_invalid_layers_are_rejected(layers, message):
    with pytest.raises(InputError, match=message):
        Net.from_matrices(layers)


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"weights_0": np.array([{}], object)}, "pickled objects"),
        ({"w": np.ones((1, 1))}, "array 'w' must be named"),
        ({"weights_1": np.ones((1, 1))}, "layer 0: it has no weights"),
        ({"weights_0": np.ones((1, 1)), "inputs": ["a", "b"]}, "names for 2"),
    ],
)
def test_invalid_archive_is_rejected(arrays, message, tmp_path):
    np.savez(tmp_path / "net.npz", **arrays)
    with pytest.raises(InputError, match=f"net.npz: .*{message}"):
        mplogic.read(tmp_path / "net.npz")


def test_archive_size_is_checked_before_allocation(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "net.npz", weights_0=np.zeros((100, 100)))
    monkeypatch.setattr("mplogic.base.limits.FILE_BYTES", 10_000)
    with pytest.raises(LimitError, match="80,000 bytes of arrays"):
        mplogic.read(tmp_path / "net.npz")


def test_truncated_archive_is_rejected(tmp_path, xor_net):
    xor_net.save(path := tmp_path / "net.npz")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a valid .npz archive"):
        mplogic.read(path)
