"""Covering (Zhang Ling and Zhang Bo, 1998): cover each class with caps that contain no other class, and OR them."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError, MissingDependencyError
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice, check_range
from mplogic.learning import hyperparameters, rule_base, scaling
from mplogic.learning.caps import BallFitter, Cap, fit_centred_cap
from mplogic.learning.history import History
from mplogic.learning.rule_base import LearningResult
from mplogic.learning.samples import Samples
from mplogic.learning.scaling import Scaler
from mplogic.net.coding import Lifting, Readout
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.predict import predict_columns

_SEED_WORK, _MAX_SEEDS, _MULTI_SEED_CAPS = 10_000, 48, 12
"""Each cap is the best of several seeds. The first caps of a small data set try the most seeds."""
_COVERING_WORK, _MAX_COVERINGS = 1_000, 3
"""One poor cap can leave fragments that need many more, so a small data set is covered several times."""


class _CoverEntry(NamedTuple):
    """A cap of a covering, the earlier caps that veto it, and the number of samples that it newly covers."""

    cap: Cap
    seed: int
    """The index of the sample from which the cap grew, and whose labels it predicts."""
    vetoed_by: list[int]
    covered_count: int


@dataclass(eq=False, repr=False, kw_only=True)
class CoverRule:
    """Add caps until every sample is in a cap of its own class.

    Args:
        method: "classic" centres each cap on a sample, on the sphere to which the samples are lifted. "alternating"
            also lets a cap contain samples of earlier caps, which then veto it. "wide" also moves and grows each cap,
            as a ball, while it keeps the margin.
        margin: For "wide", the distance from a cap's boundary to the samples, as a fraction of half the median distance
            between classes. The default is 0.25 to 0.55, growing with the number of inputs.
        radius: If given, each distinct sample gets a ball of this Euclidean radius, in the units of the inputs, and a
            point in no ball is rejected. Where balls overlap, the nearest sample decides. It excludes `method`,
            `margin` and `scale`.
        reject: Whether a point in no cap gets None, instead of the label of the nearest cap.
        scale: Whether to scale the inputs to a common range, or "auto" to do so unless they are bits.
        random_state: The random seed.
    """

    method: str = "wide"
    margin: float | None = None
    radius: float | None = None
    reject: bool = False
    scale: bool | str = "auto"
    random_state: Any = 0

    def learn(self, samples: Samples) -> LearningResult:
        check_choice(self.method, "method", ("wide", "alternating", "classic"))
        check_choice(self.reject, "reject", (True, False))
        check_choice(self.scale, "scale", ("auto", True, False))
        if self.margin is not None:
            check_range(self.margin, "margin", "(0, 1]")
        if self.radius is not None:
            return self._learn_fixed_balls(samples, self.radius)
        if self.method == "wide" and not find_spec("scipy"):
            raise MissingDependencyError('covering with wide caps needs scipy: run pip install ".[learn]" in a clone')
        retained, codes = _deduplicate_samples(samples)
        scaler = self._choose_scaler(samples)
        points = scaler.scale_rows(samples.rows[retained])
        squares = np.einsum("ij,ij->i", points, points)
        radius = None if self.method == "wide" else 1.25 * float(np.sqrt(squares.max())) or 1.0
        lifted = np.column_stack([points, squares if radius is None else np.sqrt(radius**2 - squares)])
        random = hyperparameters.make_generator(self.random_state)
        best = list(self._generate_caps(lifted, codes, random))
        for _ in range(min(_COVERING_WORK // len(retained), _MAX_COVERINGS) - 1 if self.method == "wide" else 0):
            candidate = list(islice(self._generate_caps(lifted, codes, random), len(best)))
            if len(candidate) == len(best):
                break
            best = candidate
        caps = [entry._replace(seed=int(retained[entry.seed])) for entry in best]
        net = self._build_net(samples, caps, scaler, radius)
        return LearningResult(net, _make_history(samples, caps), _find_misclassified(net, samples, retained))

    def _learn_fixed_balls(self, samples: Samples, radius: float) -> LearningResult:
        """Cover each distinct sample with a ball of `radius` that is centred on it."""
        check_range(radius, "radius", "(0, inf)")
        conflicts = {"method": self.method != "wide", "margin": self.margin is not None, "scale": self.scale is True}
        if conflict := next(filter(conflicts.get, conflicts), None):
            raise InputError(
                f"{format_option('radius')} fixes every cap, so it cannot be combined with {format_option(conflict)}"
            )
        retained, codes = _deduplicate_samples(samples)
        retained, codes = np.sort(retained), codes[retained.argsort()]
        limits.check_limit(len(retained) * (len(samples.inputs) + 1), limits.LEARNED_SYNAPSES, "synapses")
        scaler = self._choose_scaler(samples)._replace(scales=np.ones(len(samples.inputs)))
        points = scaler.scale_rows(samples.rows[retained])
        caps = [
            _CoverEntry(Cap(np.append(2 * point, -1), float(point @ point - min(radius, 1e150) ** 2)), seed, [], 1)
            for seed, point in zip(retained.tolist(), points, strict=True)
        ]
        net, (distance, pair) = self._build_net(samples, caps, scaler, None), _find_closest_pair(points, codes)
        note = (
            f"the balls of {' and '.join(map(samples.format_location, retained[pair]))} overlap, and there the nearer "
            f"sample decides; with a radius under {distance / 2:.6g}, no balls of different classes do"
        )
        return LearningResult(
            net,
            _make_history(samples, caps),
            _find_misclassified(net, samples, retained),
            note=note if distance <= 2 * radius else None,
        )

    def _choose_scaler(self, samples: Samples) -> Scaler:
        """Scale each input to the same range. Standardising would overweight a nearly constant input."""
        if not self.scale or self.scale == "auto" and samples.domain != "real":
            return scaling.make_identity_scaler(len(samples.inputs))
        low, high = samples.rows.min(axis=0), samples.rows.max(axis=0)
        # Balls are translation invariant but most precise near the origin, so an outlier must not shift it.
        centre = np.median(samples.rows, axis=0) if self.method == "wide" else (low + high) / 2
        return Scaler(centre, np.where(high > low, (high - low) / 2, 1))

    def _generate_caps(
        self, lifted: np.ndarray, codes: np.ndarray, random: np.random.Generator
    ) -> Iterator[_CoverEntry]:
        """Yield caps until all samples, given as `lifted` points with the classes `codes`, are covered."""
        points, is_wide = np.ascontiguousarray(lifted[:, :-1]), self.method == "wide"
        # In high dimensions almost any samples are separable, so only a wide margin generalizes.
        margin = self.margin or 0.25 + 0.3 * min(points.shape[1] / 50, 1)
        fitter = (
            BallFitter(points, codes, margin * _estimate_class_distance(points, codes, random) / 2) if is_wide else None
        )
        seed_count = min(max(_SEED_WORK // len(codes), 1), _MAX_SEEDS)
        covering_cap, cap_count = np.full(len(codes), -1), 0
        while (uncovered := covering_cap < 0).any():
            progress.report_progress(f"covering: {cap_count:,} caps", 1 - uncovered.mean())
            seeds = random.permutation(np.flatnonzero(uncovered))[
                : seed_count if cap_count < _MULTI_SEED_CAPS else min(seed_count, 4)
            ]
            seed, ball = int(seeds[0]), None
            if fitter:
                seed = _choose_seed(fitter, seeds, uncovered)
                ball = fitter.fit_ball(seed, uncovered, refine=True)
            positives = codes == codes[seed]
            if ball is None:
                negatives = (
                    ~positives & uncovered
                    if self.method != "classic" and (~positives & uncovered).any()
                    else ~positives
                )
                cap = fit_centred_cap(lifted, seed, positives & uncovered, negatives, on_sphere=not is_wide)
                ball = cap, lifted @ cap.weights >= cap.threshold
            cap, is_inside = ball
            covered = is_inside & uncovered & positives
            covered[seed] = (
                True  # Guarantees termination even if rounding excludes the seed; `_find_misclassified` reports that.
            )
            vetoed_by = np.unique(covering_cap[is_inside & ~positives & ~uncovered]).tolist()
            covering_cap[covered], cap_count = cap_count, cap_count + 1
            limits.check_limit(cap_count * lifted.shape[1], limits.LEARNED_SYNAPSES, "synapses")
            yield _CoverEntry(cap, seed, vetoed_by, int(covered.sum()))

    def _build_net(self, samples: Samples, caps: list[_CoverEntry], scaler: Scaler, radius: float | None) -> Net:
        targets, names = rule_base.make_class_targets(samples), rule_base.NameAllocator(samples.inputs)
        lifting = Lifting(names.allocate_name("|x|²" if radius is None else "height"), radius)
        outputs = {target.name: names.allocate_name(target.name) for target in targets}
        cap_names = np.array([names.allocate_name(f"cap{index + 1}") for index in range(len(caps))], object)
        weights = np.array([[*entry.cap.weights, entry.cap.threshold] for entry in caps])
        cap_units, units = (
            rule_base.make_dense_units(list(cap_names), [*samples.inputs, lifting.name], weights, "step"),
            [],
        )
        for unit, entry in zip(cap_units, caps, strict=True):
            vetoes = [Synapse(name, inhibits=True) for name in cap_names[entry.vetoed_by]]
            units.append(Unit(unit.name, unit.threshold, [*unit.synapses, *vetoes]))
        seeds = [entry.seed for entry in caps]
        for target in targets:
            members = cap_names[target.expected[seeds]]
            if len(members) == 1:
                outputs[target.name] = members[0]
            else:
                units.append(Unit(outputs[target.name], 1, members))
        readouts = []
        for name, (labels, codes) in zip(samples.outputs, samples.classes, strict=True):
            classes = [(x, cap_names[codes[seeds] == code]) for code, x in enumerate(rule_base.to_json_labels(labels))]
            reject = bool(self.reject) or self.radius is not None
            readouts.append(Readout(name, [pair for pair in classes if len(pair[1])], "distance", reject))
        coding: dict[str, Any] = {"domain": samples.domain, "scaling": scaler.to_scalings(samples.inputs)}
        return Net(samples.inputs, outputs, units, lifting=lifting, readouts=readouts, **coding)


def _deduplicate_samples(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of one sample per distinct input, with the most common labels, and its joint class code."""
    label_codes = np.column_stack([codes for _, codes in samples.classes])
    joint_codes = np.unique(label_codes, axis=0, return_inverse=True)[1].ravel()
    rows = np.arange(len(joint_codes)) if samples.care_mask is None else np.flatnonzero(samples.care_mask.any(axis=0))
    pairs = samples.first_equal[rows] * len(joint_codes) + joint_codes[rows]
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    ranked = rows[first[np.lexsort([first, -counts])]]
    retained = ranked[np.unique(samples.first_equal[ranked], return_index=True)[1]]
    if len(np.unique(joint_codes[retained])) < 2:
        raise InputError(
            samples.find_contradiction() or "there is only one class among the samples that are not don't cares"
        )
    return retained, joint_codes[retained]


def _find_closest_pair(points: np.ndarray, codes: np.ndarray) -> tuple[float, list[int]]:
    """Return the distance between the closest two `points` with different `codes`, and their indices."""
    squares, pairs = np.einsum("ij,ij->i", points, points), []
    for row in range(len(points)):
        progress.report_progress("looking for overlapping balls", row / len(points))
        distance, nearest = _find_nearest_negative(points, squares, codes, row)
        pairs.append((distance, [row, nearest]))
    return min(pairs)


def _find_nearest_negative(points: np.ndarray, squares: np.ndarray, codes: np.ndarray, row: int) -> tuple[float, int]:
    """Return the distance and index of the point of another class that is nearest to `points[row]`.

    `squares` has the squared norm of each point.
    """
    nearest = int(np.where(codes != codes[row], squares - 2 * (points @ points[row]), np.inf).argmin())
    return float(np.linalg.norm(points[nearest] - points[row])), nearest


def _estimate_class_distance(points: np.ndarray, codes: np.ndarray, random: np.random.Generator) -> float:
    """Return the median distance from a sample to the nearest sample of another class."""
    squares, rows = np.einsum("ij,ij->i", points, points), random.permutation(len(points))[:300]
    distances = [_find_nearest_negative(points, squares, codes, row)[0] for row in rows]
    return max(float(np.median(distances)), 1e-300)


def _choose_seed(fitter: BallFitter, seeds: np.ndarray, uncovered: np.ndarray) -> int:
    """Return the seed whose ball contains the most `uncovered` samples, breaking ties by the widest margin."""
    if len(seeds) == 1:
        return int(seeds[0])
    scores, hit_counts = {}, np.zeros(len(uncovered), int)
    for seed in seeds.tolist():
        if hit_counts[seed] < 3:  # A seed that is already inside three balls is unlikely to give a better one.
            ball = fitter.fit_ball(seed, uncovered, refine=False)
            scores[seed] = ((ball[1] & uncovered).sum(), -np.linalg.norm(ball[0].weights)) if ball else (0, 0)
            hit_counts += ball[1] if ball else 0
    return max(scores, key=scores.__getitem__)


def _make_history(samples: Samples, caps: list[_CoverEntry]) -> History:
    history = History("samples left", stage="cap", columns=["cap", "grown from", "class", "covers", "left"])
    uncovered_count = sum(entry.covered_count for entry in caps)
    for number, (_, seed, _, covered_count) in enumerate(caps, 1):
        uncovered_count -= covered_count
        history.errors.append(uncovered_count)
        if history.is_recording:
            labels = tuple(column[seed] for column in samples.columns)
            history.steps.append((number, samples.format_location(seed), labels, covered_count, uncovered_count))
    return history


def _find_misclassified(net: Net, samples: Samples, retained: np.ndarray) -> str | None:
    """Evaluate `net` on the `retained` samples, and return a message about the first misclassified one, or None."""
    mismatch_mask = np.zeros(len(retained), bool)
    for predicted, (labels, codes) in zip(predict_columns(net, samples.rows[retained]), samples.classes, strict=True):
        mismatch_mask |= predicted != np.array(rule_base.to_json_labels(labels), object)[codes[retained]]
    if not mismatch_mask.any():
        return None
    return (
        f"{samples.format_location(retained[mismatch_mask.argmax()])} is too close to a sample of another class for a "
        f"cap to separate them"
    )
