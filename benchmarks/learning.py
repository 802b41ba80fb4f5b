"""Learning against scikit-learn: training time at equal epochs and shape, memory, and cross-validated accuracy."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import datasets, linear_model
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import (
    BenchmarkContext,
    Row,
    build_mplogic_command,
    build_python_command,
    time_call,
    time_process,
)
from mplogic.learning.estimators import Backprop, Cover, Perceptron

_SAMPLE_COUNT, _EPOCHS, _COVER_SAMPLE_COUNT = 100_000, 10, 20_000


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # every run reaches its epoch limit, and both libraries warn of that
        yield from _benchmark_training(bench)
        yield from _benchmark_covering(bench)
        yield from _benchmark_accuracy(bench)
    peer = "from sklearn.linear_model import Perceptron; Perceptron().fit([[0,0],[0,1],[1,0],[1,1]], [0,0,0,1])"
    timing = time_process(build_mplogic_command("learn", "a & b", "--rule", "perceptron"))
    yield Row("learn AND, whole process", timing, "scikit-learn", time_process(build_python_command(peer)))


def _benchmark_training(bench: BenchmarkContext) -> Iterator[Row]:
    seed = bench.seed
    for inputs, classes in (20, 2), (50, 5):
        rows, labels = datasets.make_classification(
            _SAMPLE_COUNT, inputs, n_informative=10, n_classes=classes, random_state=seed
        )
        pairs: dict[str, tuple[Any, Any]] = {
            "perceptron": (Perceptron(epochs=_EPOCHS), linear_model.Perceptron(max_iter=_EPOCHS, tol=None))
        }
        for hidden in (32,), (100,):
            pairs[f"backprop with {hidden[0]} hidden"] = (
                Backprop(hidden=hidden, epochs=_EPOCHS, batch=200, tolerance=0),
                MLPClassifier(hidden, max_iter=_EPOCHS, batch_size=200, n_iter_no_change=_EPOCHS, random_state=seed),
            )
        for name, models in pairs.items():
            timing, peer_timing = (
                time_call(partial(model.fit, rows, labels), 3, trace_memory=False) for model in models
            )
            assert len(models[0].history_.errors) == models[1].n_iter_ == _EPOCHS
            label = f"{name}: {_SAMPLE_COUNT:,} x {inputs}, {classes} classes, {_EPOCHS} epochs"
            note = "training accuracy {:.1%} against {:.1%}".format(*(model.score(rows, labels) for model in models))
            yield Row(label, timing, type(models[1]).__name__, peer_timing, note)


def _benchmark_covering(bench: BenchmarkContext) -> Iterator[Row]:
    """Time covering in whole processes, so that the peak memory is what a user would see."""
    problems = {
        "overlapping moons": datasets.make_moons(_COVER_SAMPLE_COUNT, noise=0.25, random_state=bench.seed),
        "20 inputs": datasets.make_classification(_COVER_SAMPLE_COUNT, 20, n_informative=10, random_state=bench.seed),
    }
    for name, (rows, labels) in problems.items():
        np.savetxt("samples.csv", np.column_stack([rows, labels]), "%.8g", ",")
        timing = time_process(build_mplogic_command("learn", "samples.csv", "--rule", "cover", "-o", "net.json"), 1)
        yield Row(
            f"cover {_COVER_SAMPLE_COUNT:,} samples: {name}",
            timing,
            note=str(timing and timing.result).splitlines()[-2],
        )


def _benchmark_accuracy(bench: BenchmarkContext) -> Iterator[Row]:
    folds = StratifiedKFold(5, shuffle=True, random_state=bench.seed)
    for name in "iris", "wine", "digits", "breast_cancer":
        rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        validate = partial(cross_validate, X=rows, y=labels, cv=folds, return_estimator=True)
        for model, peer in (
            (Cover(), KNeighborsClassifier(1)),
            (Backprop(), MLPClassifier(max_iter=1000, random_state=0)),
        ):
            runs = [time_call(partial(validate, estimator), 1, trace_memory=False) for estimator in (model, peer)]
            results: list[Any] = [*(run.result for run in runs), validate(make_pipeline(StandardScaler(), peer))]
            accuracy, peer_accuracy, scaled_accuracy = (result["test_score"].mean() for result in results)
            units = max(len(fitted.net_.units) for fitted in results[0]["estimator"])
            note = (
                f"{accuracy:.1%} with up to {units} units, against {peer_accuracy:.1%}, or {scaled_accuracy:.1%} on "
                f"standardised inputs"
            )
            yield Row(f"{type(model).__name__}: 5 folds of {name}", runs[0], type(peer).__name__, runs[1], note)
