"""Select a learning rule, train it, and score the net on its training samples."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.keywords import KeywordError, keep_annotations_unevaluated
from mplogic.base.messages import format_count, format_option, format_suggestion, is_command_line
from mplogic.base.option_validation import check_choice
from mplogic.learning.history import History
from mplogic.learning.samples import Samples
from mplogic.learning.separation import Overlap
from mplogic.net.net import Net
from mplogic.simulation.predict import predict_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RULES = ("perceptron", "hebb", "adaline", "backprop", "cover")
_MAX_NUMERIC_CLASSES = 30


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """A learned net, its history and its score on the training samples. It prints as the score and the notes."""

    net: Net
    history: History
    samples: Samples
    wrong: int | None
    """The number of misclassified samples, or None in regression."""
    rms_error: float | None
    """The root mean square error, or None in classification."""
    succeeded: bool
    """False if samples contradict each other, or one is misclassified although the rule should fit them all."""
    notes: tuple[str, ...]
    overlaps: Mapping[str, Overlap]
    """The proof for each output that is not linearly separable."""

    @property
    def score(self) -> str:
        sample_count = len(self.samples.rows)
        if self.wrong is None:
            return f"root mean square error {self.rms_error:.4g} on {format_count(sample_count, 'sample')}"
        return f"{sample_count - self.wrong:,} of {format_count(sample_count, 'sample')} right"

    @keep_annotations_unevaluated
    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Plot the samples and the net's decision boundary. Save the figure to `path`, if given."""
        from mplogic.diagrams.plots.learning_plots import plot_boundary

        if not self.samples.outputs:
            raise InputError("Hebb storage has no labels, so there is no boundary to plot")
        indices = self.samples.get_care_indices(0)
        return plot_boundary(self.net, self.samples.rows[indices], self.samples.columns[0][indices], path)

    @keep_annotations_unevaluated
    def plot_steps(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Plot the decision boundary after each sample that moved it. Save the figure to `path`, if given."""
        from mplogic.diagrams.plots.unit_plots import plot_steps

        return plot_steps(self.history, self.net, path)

    @keep_annotations_unevaluated
    def plot_errors(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Plot the error after each epoch. Save the figure to `path`, if given."""
        from mplogic.diagrams.plots.learning_plots import plot_errors

        return plot_errors(self.history, path)

    def __repr__(self) -> str:
        return "\n".join([self.score, *self.notes])


def _import_rule_class(rule: str, memory: bool) -> type[Any]:
    """Return the class of `rule`, one of `RULES`. Only its own module is imported, to keep start-up fast."""
    match rule:
        case "perceptron":
            from mplogic.learning.perceptron import PerceptronRule

            return PerceptronRule
        case "hebb":
            from mplogic.learning.hebb import HebbRule, HebbStorage

            return HebbStorage if memory else HebbRule
        case "adaline":
            from mplogic.learning.adaline import AdalineRule

            return AdalineRule
        case "backprop":
            from mplogic.learning.backprop import BackpropRule

            return BackpropRule
        case _:
            from mplogic.learning.covering import CoverRule

            return CoverRule


class Trainer:
    """A rule with its settings, whose names are validated before any samples are read.

    The arguments are those of `mplogic.learn`.
    """

    def __init__(self, rule: str, memory: bool, answers: str | None, seed: Any, settings: Mapping[str, Any]) -> None:
        check_choice(rule, "rule", RULES)
        check_choice(answers, "answers", (None, "classes", "numbers"))
        if memory and (answers or rule not in ("hebb", "cover")):
            rules = f"{format_option('rule', 'hebb')} or {format_option('rule', 'cover')}"
            raise InputError(f"{format_option('memory')} requires {rules}, and excludes {format_option('answers')}")
        self._rule_name, self._memory, self._answers = rule, memory, answers
        self.is_hebb_storage = memory and rule == "hebb"
        rule_class = _import_rule_class(rule, memory)
        field_names = {field.name for field in fields(rule_class)}
        if unknown := [name for name in settings if name not in field_names]:
            setting = format_option(unknown[0], flag=f"--no-{unknown[0]}" if unknown[0] in ("scale", "bias") else None)
            suffix = "" if is_command_line() else format_suggestion(unknown[0], field_names)
            raise KeywordError(
                f"{setting} is not a setting of {format_option('rule', rule)}{' as a memory' * memory}{suffix}"
            )
        seed_setting = {"random_state": seed} if seed is not None and "random_state" in field_names else {}
        self._rule = rule_class(**{**settings, **seed_setting})

    def fit_samples(self, samples: Samples) -> Training:
        """Train the rule on `samples`, and score the resulting net on them."""
        if self.is_hebb_storage and samples.outputs:
            raise InputError(f"Hebb storage has no labels, so it takes no {format_option('outputs')}")
        if self._memory and not self.is_hebb_storage and not samples.outputs:
            rows = samples.rows.astype(int) if samples.domain != "real" else samples.rows
            samples = replace(samples, outputs=samples.inputs, columns=list(rows.T))
        is_regression = not self._memory and self._is_regression(samples)
        contradiction = None if is_regression or not samples.outputs else samples.find_contradiction()
        result = self._rule.learn_numbers(samples) if is_regression else self._rule.learn(samples)
        pairs = zip(predict_columns(result.net, samples.rows), samples.columns or samples.rows.T, strict=True)
        care_mask = np.True_ if samples.care_mask is None else samples.care_mask
        misclassified_count = rms_error = None
        if is_regression:
            rms_error = float(
                np.sqrt(np.mean((np.array([predicted - expected for predicted, expected in pairs]) * care_mask) ** 2))
            )
        else:
            misclassified_count = int(
                (np.array([predicted != expected for predicted, expected in pairs]) & care_mask).any(axis=0).sum()
            )
        must_fit_all = self._rule_name in ("perceptron", "cover") or self._memory or samples.domain != "real"
        succeeded = not (contradiction or must_fit_all and misclassified_count)
        notes = tuple(filter(None, [contradiction, result.note, result.warning]))
        return Training(
            result.net, result.history, samples, misclassified_count, rms_error, succeeded, notes, result.overlaps
        )

    def _is_regression(self, samples: Samples) -> bool:
        """Return whether to learn numbers.

        Unless `answers` decides, a numeric column must have many or rarely repeated values.
        """

        def is_continuous(column: np.ndarray) -> bool:
            distinct_count = len(set(column.tolist()))
            has_many_values = distinct_count > _MAX_NUMERIC_CLASSES or 2 * distinct_count > len(column)
            return distinct_count > 2 and (has_many_values or column.dtype.kind == "f")

        supports_regression = hasattr(self._rule, "learn_numbers")
        columns = dict(zip(samples.outputs, samples.columns, strict=True))
        text_columns = [name for name, column in columns.items() if column.dtype.kind in "OU"]
        if self._answers == "numbers" and text_columns:
            raise InputError(
                f"{format_option('answers', 'numbers')} requires numeric labels, but {text_columns[0]!r} holds words"
            )
        if self._answers == "numbers" and not supports_regression:
            raise InputError(f"only adaline and backprop learn numbers, got {format_option('rule', self._rule_name)}")
        if self._answers or text_columns:
            return self._answers == "numbers"
        continuous_columns = [column for column in samples.columns if is_continuous(column)]
        if not supports_regression and any(column.dtype.kind == "f" for column in continuous_columns):
            raise InputError(
                f"the labels look like quantities, and {format_option('rule', self._rule_name)} learns classes; use "
                f"the rule adaline or backprop, or pass {format_option('answers', 'classes')}"
            )
        return supports_regression and bool(continuous_columns)
