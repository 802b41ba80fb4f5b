from itertools import product

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mplogic
from mplogic import Cover, CoverMemory
from mplogic.learning.estimators import ContradictionWarning

METHODS = ["wide", "alternating", "classic"]


def make_spirals(steps):
    angle, radius = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    points = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([points, -points]), np.repeat([0, 1], len(steps))


@pytest.mark.parametrize(
    ("method", "max_caps", "min_accuracy"), [("wide", 20, 0.97), ("alternating", 65, 0.88), ("classic", 80, 0.88)]
)
def test_two_spirals_need_few_caps_and_generalize(method, max_caps, min_accuracy):
    model = Cover(method=method).fit(*make_spirals(np.arange(97)))
    assert model.score(*make_spirals(np.arange(97))) == 1
    assert sum(unit.name.startswith("cap") for unit in model.net_.units) <= max_caps
    assert model.score(*make_spirals(np.arange(96) + 0.5)) >= min_accuracy
    far_points = [[radius * np.cos(angle), radius * np.sin(angle)] for radius in (30, 1e9) for angle in range(12)]
    assert set(model.net_.predict(far_points, reject=True)) == {None}


def test_a_classic_cap_ends_midway_between_the_classes():
    points = np.array([0.0, 1, 4])
    net = Cover(method="classic", scale=False).fit(points[:, None], ["a", "a", "b"]).net_
    lifted = np.column_stack([points, np.sqrt(net.lifting.radius**2 - points**2)])
    (name,) = dict(net.readouts[0].classes)["b"]
    cap = next(unit for unit in net.units if unit.name == name)
    assert [synapse.weight for synapse in cap.synapses] == pytest.approx(lifted[2])
    assert cap.threshold == pytest.approx((lifted[2] @ lifted[2] + lifted[2] @ lifted[1]) / 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_far_point_goes_to_the_nearest_cap_or_is_rejected(method):
    rows, labels = [[0], [1], [5], [6], [10], [11]], list("aabbcc")
    assert Cover(method=method, reject=True).fit(rows, labels).predict([[-1e6], [5.5]]).tolist() == [None, "b"]
    if method == "classic":
        assert Cover(method=method).fit(rows, labels).predict([[-1e6], [1e6]]).tolist() == ["a", "c"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(60, 1), (80, 3), (1300, 2)])
def test_every_sample_fires_the_output_of_its_own_class_and_no_other(method, shape):
    random = np.random.default_rng(1)
    rows = random.normal(size=shape)
    labels = np.digitize(rows[:, 0] + random.normal(size=len(rows)) * 60 / len(rows), [-0.5, 0.5])
    assert (Cover(method=method).fit(rows, labels).net_.evaluate(rows) == np.eye(3)[labels]).all()


def test_a_huge_outlier_causes_no_misclassification():
    rows = np.vstack([np.random.default_rng(0).normal(size=(50, 2)), [1e6, 1e6]])
    assert Cover().fit(rows, rows[:, 0] > 0).score(rows, rows[:, 0] > 0) == 1


def test_a_covered_truth_table_is_logic():
    rows = np.array(list(product([0, 1], repeat=4)))
    assert mplogic.verify(Cover().fit(rows, rows.sum(axis=1) % 2).net_, "x1 ^ x2 ^ x3 ^ x4")


def test_equal_samples_with_different_labels_are_named_and_the_majority_wins():
    with pytest.warns(ContradictionWarning, match="row 0 and row 2 have equal inputs but different labels, a and b"):
        model = Cover().fit([[0.0], [1], [-0.0], [0]], list("aabb"))
    assert model.predict([[0], [1]]).tolist() == ["b", "a"]


@pytest.mark.parametrize("method", ["wide", "classic"])
def test_the_memory_recalls_more_patterns_than_it_has_inputs(method):
    random = np.random.default_rng(0)
    patterns, targets = random.integers(0, 2, (40, 32)), random.integers(0, 5, (40, 3))
    cues = patterns ^ (random.random(patterns.shape).argsort(axis=1) < 2)
    assert (CoverMemory(method=method).fit(patterns).predict(cues) == patterns).all()
    assert (CoverMemory(method=method).fit(patterns, targets).predict(cues) == targets).all()


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_it_comes_within_three_points_of_the_nearest_neighbour_with_a_tenth_of_the_units(name):
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    baselines = KNeighborsClassifier(1), make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    result = cross_validate(Cover(), rows, labels, return_estimator=True)
    assert (
        result["test_score"].mean()
        >= max(cross_val_score(baseline, rows, labels).mean() for baseline in baselines) - 0.03
    )
    assert max(len(model.net_.units) for model in result["estimator"]) <= 0.8 * len(rows) / 10


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", METHODS)
def test_the_memory_recalls_a_stored_pattern_on_a_tie(method, seed):
    patterns, cues = [[1, -1], [-1, 1], [1, 1]], list(product([-2, -1, 0, 1, 2], repeat=2))
    memory = CoverMemory(method=method, random_state=seed).fit(patterns)
    assert all(row in patterns for row in memory.predict(cues).tolist())


@pytest.mark.parametrize("extension", ["json", "net", "onnx"])
def test_a_saved_memory_breaks_ties_in_the_same_way(tmp_path, extension):
    patterns, cues = [[1, -1], [-1, 1], [1, 1]], np.array([[-1.0, -1.0], [-2.0, -2.0]])
    path = tmp_path / f"memory.{extension}"
    if extension == "onnx":
        onnxruntime = pytest.importorskip("onnxruntime")
    CoverMemory(method="classic").fit(patterns).net_.save(path)
    if extension == "onnx":
        session = onnxruntime.InferenceSession(path)
        recalled = np.column_stack(session.run(None, {session.get_inputs()[0].name: cues})[-2:])
    else:
        recalled = mplogic.load(path).predict(cues)
    assert all(row in patterns for row in recalled.tolist())
