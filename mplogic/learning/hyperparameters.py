"""Validate and interpret the hyperparameters that several rules share."""

import reprlib
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.option_validation import check_choice
from mplogic.learning.history import MAX_TABLE_SAMPLES
from mplogic.learning.samples import Samples


def make_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(1 << 31)
    try:
        return np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise InputError(f"the seed must be an integer of at least 0, got {random_state!r}") from None


def make_initial_weights(weights: Any, thresholds: Any, unit_count: int, source_count: int) -> np.ndarray:
    """Return initial values of shape (unit_count, source_count + 1), with the thresholds last. None stands for 0.

    One row or number is broadcast to every unit. A flat list holds the weights of each unit in order.
    """
    initial = np.zeros((unit_count, source_count + 1))
    try:
        if weights is not None:
            if np.shape(weights) == (unit_count * source_count,):
                weights = np.reshape(weights, (unit_count, source_count))
            if np.ndim(weights) and np.shape(weights)[-1] != source_count:
                raise ValueError
            initial[:, :-1] = weights
        if thresholds is not None:
            initial[:, -1] = thresholds
    except TypeError, ValueError:
        subject = f"each of the {unit_count} units" if unit_count > 1 else "the unit"
        raise InputError(
            f"the initial values must be {source_count} weights and one threshold for {subject}, got weights "
            f"{reprlib.repr(weights)} and threshold {reprlib.repr(thresholds)}"
        ) from None
    if not np.isfinite(initial).all():
        raise InputError(f"the initial weights and thresholds must be finite, got {initial[~np.isfinite(initial)][0]}")
    return initial


def get_shuffle_generator(
    samples: Samples, shuffle: bool | str, random: np.random.Generator
) -> np.random.Generator | None:
    """Return `random` if `samples` are to be shuffled, else None. "auto" shuffles more than `MAX_TABLE_SAMPLES`."""
    check_choice(shuffle, "shuffle", ("auto", True, False))
    return random if (len(samples.rows) > MAX_TABLE_SAMPLES if shuffle == "auto" else shuffle) else None
