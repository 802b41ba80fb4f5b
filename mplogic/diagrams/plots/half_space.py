"""A unit as a half-space, with one axis per source signal and one point per input pattern."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.diagrams.activity import find_two_valued_signals
from mplogic.diagrams.render.typography import escape_unprintable, format_display_number
from mplogic.net.coding import Scaling
from mplogic.net.integer_weights import to_decimal_fraction
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE, TRANSFERS, VETO_LEVEL
from mplogic.net.unit import Unit

CUBE_EDGES = [(corner, corner | 1 << axis) for corner in range(8) for axis in range(3) if not corner >> axis & 1]
MAX_EXHAUSTIVE_SIGNALS = 10
"""With more signals than this, a random sample of their patterns is drawn."""
_MAX_DENOMINATOR = 100
_MAX_EQUATION_TERMS = 6


class HalfSpace(NamedTuple):
    title: str
    axes: Sequence[str]
    points: np.ndarray
    """The input patterns, with shape (points, axes)."""
    fires: np.ndarray
    weights: np.ndarray
    threshold: float
    """The threshold as it is drawn. The unit fires where the weighted sum exceeds it."""
    bounds: np.ndarray
    """The minimum and maximum on each axis, with shape (axes, 2)."""
    at_corners: bool
    """Whether the points are corners of `bounds`, because every signal is two-valued."""
    is_reachable: np.ndarray
    """For each point, whether some input of the net produces it."""
    annotations: Sequence[str] = ()
    fires_at_threshold: bool = True
    probabilities: np.ndarray | None = None
    """For a stochastic unit, the probability that it fires at each point."""

    @property
    def sum(self) -> str:
        """The weighted sum as a formula.

        >>> HalfSpace("", ["a", "b"], *[None] * 2, np.array([-1, 2.5]), *[None] * 4).sum
        '−a + 2.5·b'
        """
        terms = [(weight, name) for weight, name in zip(self.weights.tolist(), self.axes, strict=True) if weight]
        parts = [
            f"{'−' if w < 0 else '+'} {'' if abs(w) == 1 else format_display_number(abs(w)) + '·'}{name}"
            for w, name in terms
        ]
        text = " ".join(parts if len(parts) <= _MAX_EQUATION_TERMS else [*parts[: _MAX_EQUATION_TERMS - 2], "+ …"])
        return "0" if not parts else text[2:] if text[0] == "+" else "−" + text[2:]

    @property
    def equation(self) -> str:
        exact = f"{self.threshold:.10g}".replace("-", "−")
        return f"{self.sum} = {exact if len(exact) <= 7 else format_display_number(self.threshold)}"


def compute_drawn_threshold(weights: Sequence[float], threshold: float, transfer: str) -> float:
    """Return the threshold to draw for integer inputs: halfway to the next sum, if a sum can equal `threshold`.

    >>> compute_drawn_threshold([1, 1], 2, "step"), compute_drawn_threshold([0.5, 0.5], 1, "step")
    (1.5, 0.75)
    >>> compute_drawn_threshold([1, 1], 1.5, "step")
    1.5
    """
    denominator = math.lcm(*(to_decimal_fraction(weight).denominator for weight in weights))
    if (
        transfer not in ("step", "sign")
        or denominator > _MAX_DENOMINATOR
        or to_decimal_fraction(threshold) * denominator % 1
    ):
        return threshold
    return threshold + (0.5 if transfer == "sign" else -0.5) / denominator


def list_box_corners(bounds: np.ndarray) -> np.ndarray:
    """Return the corners of the box `bounds` in truth-table order, with shape (corners, axes)."""
    axis_count = len(bounds)
    bits = np.arange(1 << axis_count)[:, None] >> np.arange(axis_count)[::-1] & 1
    return np.where(bits, bounds[:, 1], bounds[:, 0])


def intersect_plane_with_box(bounds: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Return the polygon where a plane cuts the box `bounds`. `excess` is sum minus threshold at each corner."""
    corners = list_box_corners(bounds)
    crossed_edges = [(a, b) for a, b in CUBE_EDGES if (excess[a] < 0) != (excess[b] < 0)]
    vertices = np.array(
        [corners[a] + (corners[b] - corners[a]) * excess[a] / (excess[a] - excess[b]) for a, b in crossed_edges]
    )
    if len(vertices) < 3:
        return np.zeros((0, 3))
    centred = (vertices - vertices.mean(axis=0)) / np.ptp(bounds, axis=1)
    x_axis, y_axis, _ = np.linalg.svd(centred)[2]
    return vertices[np.argsort(np.arctan2(centred @ y_axis, centred @ x_axis))]


def is_firing(points: np.ndarray, weights: np.ndarray, threshold: float, transfer: str) -> np.ndarray:
    """Return whether the evaluator fires the unit at each of `points`. A smooth unit fires above `threshold`."""
    excess, tolerance = points @ weights - threshold, ROUNDING_TOLERANCE * (abs(points) @ abs(weights) + abs(threshold))
    return excess >= -tolerance if transfer == "step" else excess > tolerance


def build_half_space(net: Net, unit: Unit, signal_values: Mapping[str, np.ndarray], is_exhaustive: bool) -> HalfSpace:
    """Return the half-space of `unit`. `signal_values` has each signal's values on some unscaled input rows.

    If `is_exhaustive`, these are all rows, so a pattern that is not among them is marked unreachable.
    """
    weights: dict[tuple[str, int, bool], float] = {}
    threshold, annotations = float(unit.threshold), []
    for source, weight, inhibits, delay in sorted(unit.synapses, key=lambda synapse: synapse.inhibits):
        offset, scale = net.scaling.get(source, Scaling())
        key = source, delay, bool(inhibits)
        weights[key] = weights.get(key, 0) + (0 if inhibits else weight / scale)
        threshold += 0 if inhibits else weight * offset / scale
    names = [escape_unprintable(source) + (f"(t−{delay})" if delay else "") for source, delay, _ in weights]
    vetoes, weight_vector = np.array([key[2] for key in weights], bool), np.array(list(weights.values()), float)

    off_values = dict.fromkeys(net.inputs if net.domain != "real" else (), -1 if net.domain == "bipolar" else 0)
    off_values |= {
        u.name: TRANSFERS[u.transfer].vetoed_value for u in net.units if u.name in find_two_valued_signals(net)
    }
    at_corners = all(source in off_values or inhibits for source, _, inhibits in weights)
    row_count = len(next(iter(signal_values.values()), ()))
    observed = (
        np.array([signal_values[s] >= VETO_LEVEL if veto else signal_values[s] for s, _, veto in weights], float)
        .reshape(len(weights), row_count)
        .T
    )
    if at_corners:
        bounds = np.array([(0 if veto else off_values[source], 1) for source, _, veto in weights], float).reshape(-1, 2)
        points = _sample_corners(bounds)
        annotations += [f"{len(points):,} random patterns are shown"] * (len(bounds) > MAX_EXHAUSTIVE_SIGNALS)
        observed_patterns = set(map(tuple, observed.tolist()))
        is_reachable = np.array([not is_exhaustive or tuple(point) in observed_patterns for point in points.tolist()])
    else:
        points, is_reachable = observed, np.ones(len(observed), bool)
        bounds = np.column_stack([observed.min(axis=0), observed.max(axis=0)])
        bounds += np.where(bounds[:, :1] == bounds[:, 1:], [-1, 1], 0)

    fires = is_firing(points, weight_vector, threshold, unit.transfer) & ~points[:, vetoes].any(axis=1)
    plotted_threshold = (
        compute_drawn_threshold(weight_vector.tolist(), threshold, unit.transfer) if at_corners else threshold
    )
    if plotted_threshold != threshold:
        annotations.append(
            f"the threshold {format_display_number(threshold)} is drawn at {plotted_threshold:.10g}".replace("-", "−")
        )
    if vetoes.any():
        max_sum = float(np.maximum(*(bounds.T * weight_vector)).sum())
        weight_vector[vetoes] = veto_weight = min(math.floor(plotted_threshold - max_sum - 1e-9), -1)
        annotations.append(f"a veto is drawn as the weight {format_display_number(veto_weight)}")
    if unit.transfer == "stochastic":
        annotations.append("a stochastic unit: it fires with p = 0.5 here")
    elif unit.transfer not in ("step", "sign"):
        annotations.append(f"a {unit.transfer} unit: the sum equals the threshold here")
    space = HalfSpace(
        escape_unprintable(unit.name),
        names,
        points,
        fires,
        weight_vector,
        plotted_threshold,
        bounds,
        at_corners,
        is_reachable,
        annotations,
    )
    if unit.transfer != "stochastic":
        return space
    probabilities = TRANSFERS["stochastic"].function((points @ weight_vector - threshold) * unit.gain)
    return space._replace(probabilities=probabilities * ~points[:, vetoes].any(axis=1))


def _sample_corners(bounds: np.ndarray) -> np.ndarray:
    """Return all corners of `bounds`, or a random sample if there are more than `MAX_EXHAUSTIVE_SIGNALS` axes."""
    if len(bounds) <= MAX_EXHAUSTIVE_SIGNALS:
        return list_box_corners(bounds)
    bits = np.random.default_rng(0).random((1 << MAX_EXHAUSTIVE_SIGNALS, len(bounds))) < 0.5
    return np.where(bits, bounds[:, 1], bounds[:, 0])
