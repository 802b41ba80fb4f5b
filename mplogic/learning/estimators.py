"""The learning rules as scikit-learn estimators. After `fit`, each has its `net_` and its `history_`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from mplogic.base.errors import InputError, MissingDependencyError
from mplogic.learning import arrays
from mplogic.learning.adaline import AdalineRule
from mplogic.learning.backprop import BackpropRule
from mplogic.learning.covering import CoverRule
from mplogic.learning.hebb import HebbRule, HebbStorage
from mplogic.learning.perceptron import PerceptronRule
from mplogic.learning.rule_base import LearningResult, compute_unscaled_weights, to_json_labels
from mplogic.learning.samples import Samples
from mplogic.simulation.predict import predict_columns, stack_columns

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data
except ImportError:
    raise MissingDependencyError('the estimators need scikit-learn: run pip install ".[learn]" in a clone') from None

_Names = Sequence[str] | None


class ContradictionWarning(UserWarning):
    """Equal samples have different labels."""


class _Estimator(BaseEstimator):
    learn: Callable[[Samples], LearningResult]

    def _make_samples(self, X: Any, y: Any, inputs: _Names, outputs: _Names) -> Samples:
        """Validate scikit-learn's `X` and `y`, and return them as samples with the names `inputs` and `outputs`."""
        rows = self._validate_rows(X, reset=True)
        inputs = arrays.resolve_names(inputs, getattr(self, "feature_names_in_", None), "x", rows.shape[1], "inputs")
        if y is None:
            if self.__sklearn_tags__().target_tags.required:
                raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
            return Samples(inputs, rows, [], [])
        column_names = getattr(y, "columns", [getattr(y, "name", None)])
        label_array = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y")
        check_consistent_length(rows, label_array)
        self._is_single_column = label_array.ndim == 1
        return arrays.make_samples(
            rows,
            inputs,
            label_array,
            arrays.resolve_names(outputs, column_names, "y", label_array[0:1].size, "outputs"),
        )

    def _validate_rows(self, X: Any, reset: bool) -> np.ndarray:
        """Return `X` as a float matrix.

        `reset` is true in `fit`, where scikit-learn records the feature names and count.
        """
        try:
            return validate_data(self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=not reset)
        except ValueError as error:
            if "could not convert" in str(error):
                arrays.to_float_array(np.asarray(X, object))
            raise

    def _store_result(self, result: LearningResult) -> Self:
        """Set the fitted attributes from `result`, and issue its warning, if any."""
        self.net_, self.history_, self.overlaps_ = result.net, result.history, dict(result.overlaps)
        if result.warning:
            warnings.warn(result.warning, ConvergenceWarning, stacklevel=3)
        return self

    def _predict_columns(self, X: Any) -> list[np.ndarray]:
        check_is_fitted(self, "net_")
        return predict_columns(self.net_, self._validate_rows(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any, inputs: _Names = None, outputs: _Names = None) -> Self:
        """Learn the labels `y`, one column or several, of the rows `X`.

        `inputs` and `outputs` name the net's signals.
        """
        samples = self._make_samples(X, y, inputs, outputs)
        for column in samples.columns:
            if column.dtype.kind not in "biuU":
                check_classification_targets(column)
        if contradiction := samples.find_contradiction():
            warnings.warn(contradiction, ContradictionWarning, stacklevel=2)
        result, labels = self.learn(samples), [labels for labels, _ in samples.classes]
        self.classes_: Any = labels[0] if len(labels) == 1 else labels
        return self._store_result(result)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label of each row of `X`, in the shape that `y` had."""
        columns = self._predict_columns(X)
        for index, labels in enumerate(self.classes_ if len(columns) > 1 else [self.classes_]):
            if columns[index].dtype != object:  # An object array means that some rows were rejected.
                json_labels: np.ndarray = np.array(to_json_labels(labels))
                order = json_labels.argsort()
                columns[index] = labels[order[np.searchsorted(json_labels, columns[index], sorter=order)]]
        return columns[0] if self._is_single_column else stack_columns(columns)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the fraction of the rows of `X` whose labels all equal `y`. A rejected row counts as wrong."""
        predicted = self.predict(X)
        is_correct = predicted == np.asarray(y).reshape(predicted.shape)
        return float(np.average(is_correct.reshape(len(is_correct), -1).all(axis=1), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class _Regressor(RegressorMixin, _Estimator):
    learn_numbers: Callable[[Samples], LearningResult]

    def fit(self, X: Any, y: Any, inputs: _Names = None, outputs: _Names = None) -> Self:
        """Learn the numbers `y`, one column or several, for the rows `X`.

        `inputs` and `outputs` name the net's signals.
        """
        samples = self._make_samples(X, y, inputs, outputs)
        columns = [arrays.to_float_array(column[:, None])[:, 0] for column in samples.columns]
        return self._store_result(self.learn_numbers(Samples(samples.inputs, samples.rows, samples.outputs, columns)))

    def predict(self, X: Any) -> np.ndarray:
        columns = self._predict_columns(X)
        return columns[0] if self._is_single_column else stack_columns(columns)


class _OneLayer:
    """Exposes the weights of a single layer, as they apply to the unscaled inputs."""

    net_: Any

    @property
    def weights_(self) -> np.ndarray:
        """The weights, of shape (units, inputs)."""
        return compute_unscaled_weights(self.net_)[:, :-1]

    @property
    def thresholds_(self) -> np.ndarray:
        return compute_unscaled_weights(self.net_)[:, -1]


class Perceptron(PerceptronRule, _OneLayer, _Classifier):
    """The perceptron; see `PerceptronRule` for the parameters.

    On samples that are not linearly separable it warns, keeps its best weights and stores the proof in `overlaps_`.

    >>> model = Perceptron(rate=0.25, weights=[0, 0], threshold=0).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.weights_.tolist(), model.thresholds_.tolist()
    ([[0.5, 0.25]], [0.75])
    """


class Hebb(HebbRule, _OneLayer, _Classifier):
    """Supervised Hebbian learning; see `HebbRule` for the parameters.

    >>> Hebb().fit([[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, -1, -1, 1]).weights_.tolist()
    [[2.0, 2.0]]
    """


class Adaline(AdalineRule, _OneLayer, _Regressor):
    """Linear units that learn numbers; see `AdalineRule`.

    >>> Adaline(rate=1).fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(6).tolist()
    [21.0]
    """


class AdalineClassifier(AdalineRule, _OneLayer, _Classifier):
    """Linear units that learn classes, and output the sign of their sum; see `AdalineRule`."""


class Backprop(BackpropRule, _Classifier):
    """Layers of sigmoid units that learn classes; see `BackpropRule`.

    >>> rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Backprop().fit(rows, [0, 1, 1, 0]).predict(rows).tolist()
    [0, 1, 1, 0]
    """

    def predict_proba(self, X: Any) -> Any:
        """Return the outputs for each row of `X`, normalized to sum to 1.

        Several label columns give a list of arrays.
        """
        check_is_fitted(self, "net_")
        values = dict(
            zip(self.net_.outputs.values(), self.net_.evaluate(self._validate_rows(X, reset=False)).T, strict=True)
        )
        probabilities = []
        for readout in self.net_.readouts:
            last_output = values[readout.classes[-1][1][0]]
            table = (
                np.column_stack([values[units[0]] if units else 1 - last_output for _, units in readout.classes])
                + 1e-300
            )
            probabilities.append(table / table.sum(axis=1, keepdims=True))
        return probabilities[0] if len(probabilities) == 1 else probabilities


class BackpropRegressor(BackpropRule, _Regressor):
    """Sigmoid hidden layers and a linear output layer that learn numbers; see `BackpropRule`."""


class Cover(CoverRule, _Classifier):
    """Covering with caps; see `CoverRule`.

    >>> Cover(reject=True).fit([[0], [1], [5], [6]], ["low", "low", "high", "high"]).predict([[0.5], [1e6]]).tolist()
    ['low', None]
    """


class _Memory(_Estimator):
    def predict(self, X: Any) -> np.ndarray:
        """Return the pattern that each cue in `X` recalls, with shape (rows, columns)."""
        return stack_columns(self._predict_columns(X))


class HebbMemory(HebbStorage, _Memory):
    """Stores patterns of two values, and recalls them from noisy copies; see `HebbStorage`.

    >>> HebbMemory().fit([[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]]).predict([[1, 1, 1, 0, 0, 1]]).tolist()
    [[1, 1, 1, 0, 0, 0]]
    """

    def fit(self, X: Any, y: None = None, inputs: _Names = None) -> Self:
        return self._store_result(self.learn(self._make_samples(X, None, inputs, None)))


class CoverMemory(CoverRule, _Memory):
    """An associative memory of caps: a cue near a stored row recalls that row of `y`, or without `y` the row itself.

    >>> CoverMemory().fit([[0, 0], [4, 1], [1, 5]]).predict([[3.5, 1.2]]).tolist()
    [[4.0, 1.0]]
    """

    def fit(self, X: Any, y: Any = None, inputs: _Names = None, outputs: _Names = None) -> Self:
        samples = self._make_samples(X, y, inputs, outputs)
        if y is None:
            samples = Samples(samples.inputs, samples.rows, samples.inputs, list(samples.rows.T))
        if contradiction := samples.find_contradiction():
            warnings.warn(contradiction, ContradictionWarning, stacklevel=2)
        return self._store_result(self.learn(samples))
