"""Transfer functions, which map a unit's excitation, `gain * (weighted sum - threshold)`, to its output."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Transfer(NamedTuple):
    function: Callable[[np.ndarray], np.ndarray]
    """Maps the excitation to the output or, for a stochastic unit, to the firing probability."""
    vetoed_value: int
    """The output while the unit is vetoed."""
    is_two_valued: bool = False


def _compute_logistic(x: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # On overflow, 1 / inf is the correct result.
        return 1 / (1 + np.exp(-x))


TRANSFERS = {
    "step": Transfer(lambda x: np.where(x >= 0, 1.0, 0.0), 0, is_two_valued=True),
    "sign": Transfer(lambda x: np.where(x > 0, 1.0, -1.0), -1, is_two_valued=True),
    "linear": Transfer(np.copy, 0),
    "piecewise": Transfer(lambda x: np.clip(x, 0.0, 1.0), 0),
    "logistic": Transfer(_compute_logistic, 0),
    "bipolar": Transfer(lambda x: np.tanh(x / 2), -1),
    "stochastic": Transfer(_compute_logistic, 0, is_two_valued=True),
}


class Alias(NamedTuple):
    """A transfer function under the name that another book gives it."""

    transfer: str
    gain: int = 1
    fires_at_zero: bool = False
    """Whether the output is 1 at an excitation of 0, where that of `sign` is -1."""


ALIASES = {
    **dict.fromkeys(["heaviside", "hardlim"], Alias("step")),
    **dict.fromkeys(["sgn", "signum"], Alias("sign")),
    "hardlims": Alias("sign", fires_at_zero=True),
    "purelin": Alias("linear"),
    "satlin": Alias("piecewise"),
    **dict.fromkeys(["sigmoid", "logsig"], Alias("logistic")),
    **dict.fromkeys(["tanh", "tansig"], Alias("bipolar", gain=2)),
}

ROUNDING_TOLERANCE = 2.0**-47
"""A sum equals the threshold if they differ by less than this fraction of its terms, so 0.1 + 0.7 reaches 0.8."""
VETO_LEVEL = 0.5
"""An inhibitory synapse vetoes when its source is at least this value."""


def apply_transfer(transfer: str, excitation: np.ndarray, random: np.random.Generator | None = None) -> np.ndarray:
    """Return the outputs of units with the function `transfer` for `excitation`. Only stochastic units use `random`.

    >>> apply_transfer("sign", np.array([-2.0, 0.0, 2.0])).tolist()
    [-1.0, -1.0, 1.0]
    """
    value = TRANSFERS[transfer].function(excitation)
    if transfer == "stochastic":
        return (np.random.default_rng(random).random(value.shape) < value).astype(float)
    return value
