import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

import mplogic
from mplogic.base.errors import InputError
from mplogic.learning import estimators

CLASSIFIERS = [
    estimators.Perceptron(),
    estimators.Hebb(),
    estimators.AdalineClassifier(epochs=10),
    estimators.Backprop(epochs=40),
    estimators.Cover(method="classic"),
]
NON_CLASSIFIERS = [estimators.Adaline(epochs=10), estimators.BackpropRegressor(epochs=40), estimators.HebbMemory()]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [*CLASSIFIERS, *NON_CLASSIFIERS, estimators.Cover(), estimators.CoverMemory(method="classic")], ids=repr
)
def test_scikit_learn_accepts_it(model, monkeypatch):
    # The checks test the interface on random labels, for which Cover's repeated attempts only take time.
    monkeypatch.setattr("mplogic.learning.covering._MAX_SEEDS", 2)
    monkeypatch.setattr("mplogic.learning.covering._MAX_COVERINGS", 1)
    results = check_estimator(model)
    assert sum(result["status"] == "passed" for result in results) >= 35


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_the_saved_net_alone_gives_the_labels_and_the_seed_fixes_it(model, tmp_path):
    rows, codes = make_blobs(60, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    rows, labels = rows * [1e-3, 1e3] + 50, np.array(["ant", "bee", "蝉"])[codes]
    net = clone(model).fit(rows, labels).net_
    net.save(tmp_path / "net.json")
    assert mplogic.load(tmp_path / "net.json") == net == clone(model).fit(rows, labels).net_
    assert (mplogic.load(tmp_path / "net.json").predict(rows) == labels).all()


def test_columns_of_labels_keep_their_own_types():
    labels = np.array([["low", 3], ["high", 7]], object)
    assert estimators.Perceptron().fit([[0], [1]], labels).predict([[0], [1]]).tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([[0, 1], [np.nan, 2]], [0, 1], "row 1: the value of 'x1' is missing"),
        ([[0, 1], [1, "tall"]], [0, 1], "row 1, column 1: 'tall' is not a number"),
        ([[0], [1], [2]], [0, 1, np.nan], "row 2: the value of 'y' is missing"),
        ([[0], [1], [2]], ["a", None, "b"], "row 1: the label is missing"),
        ([[0], [1]], ["a", "a"], "only one class: from row 0 to row 1"),
    ],
)
def test_invalid_samples_are_located(rows, labels, message):
    with pytest.raises(InputError, match=message):
        estimators.Perceptron().fit(rows, labels)
