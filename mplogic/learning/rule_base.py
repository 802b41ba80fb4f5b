"""The basis of all learning rules: training targets, stopping criteria and construction of the resulting net."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.unique_names import make_name_unique
from mplogic.learning.history import History
from mplogic.learning.samples import Samples
from mplogic.learning.scaling import Scaler
from mplogic.learning.separation import Overlap
from mplogic.net.coding import Label, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.predict import build_boundary_weights


class DivergenceError(InputError):
    """The weights grew without bound."""


class LearningResult(NamedTuple):
    net: Net
    history: History
    warning: str | None = None
    """Why training ended before the rule converged, or None."""
    overlaps: Mapping[str, Overlap] = MappingProxyType({})
    """The proof for each output that is not linearly separable."""
    note: str | None = None
    """An informational message about the training, or None."""


class Target(NamedTuple):
    """One output unit to train, for the label column with the index `column`. `label` is None in regression."""

    name: str
    expected: np.ndarray
    """For each sample, whether the unit should fire, or the number that it should output."""
    column: int
    label: Label | None = None


class NameAllocator:
    """Allocates unit names that no input or other unit has."""

    def __init__(self, used_names: Iterable[str]) -> None:
        self._used_names = set(used_names)

    def allocate_name(self, name: str) -> str:
        """Reserve and return `name`, with underscores appended until it is unused."""
        name = make_name_unique(name, self._used_names)
        self._used_names.add(name)
        return name


def make_class_targets(samples: Samples) -> list[Target]:
    """Return one target for a column with two labels, which fires for the second, and otherwise one per label."""
    targets, names = [], NameAllocator(samples.outputs)
    for column, (name, (labels, codes)) in enumerate(zip(samples.outputs, samples.classes, strict=True)):
        limits.check_limit(len(labels) * len(codes), limits.LEARNED_ANSWERS, f"classes of {name!r} times samples")
        json_labels = to_json_labels(labels)
        if len(json_labels) == 2:
            target_name = (
                name
                if json_labels[0] in (0, -1) and json_labels[1] == 1
                else names.allocate_name(f"{name}={json_labels[1]}")
            )
            targets.append(Target(target_name, codes == 1, column, json_labels[1]))
        else:
            targets += [
                Target(names.allocate_name(f"{name}={x}"), codes == code, column, x)
                for code, x in enumerate(json_labels)
            ]
    return targets


def make_regression_targets(samples: Samples) -> list[Target]:
    return [Target(name, samples.columns[index].astype(float), index) for index, name in enumerate(samples.outputs)]


def to_json_labels(labels: np.ndarray) -> list[Label]:
    """Return `labels` as the Python scalars that a net file can hold."""
    python_labels = [label.item() if isinstance(label, np.generic) else label for label in labels.tolist()]
    return [label if type(label) in (str, int, float, bool) else str(label) for label in python_labels]


def make_dense_units(
    names: Sequence[str], sources: Sequence[str], weights: np.ndarray, transfer: str
) -> Iterator[Unit]:
    """Yield a unit for each row of `weights`: a weight per source, then the threshold. Zero weights get no synapse."""
    for name, (*row, threshold) in zip(names, (weights + 0.0).tolist(), strict=True):
        synapses = [Synapse(source, weight) for source, weight in zip(sources, row, strict=True) if weight]
        yield Unit(name, threshold, synapses, transfer=transfer)


def make_layer_names(samples: Samples, targets: Sequence[Target], sizes: Sequence[int]) -> list[list[str]]:
    """Return the unit names of layers of the given `sizes`. The last layer is named after `targets`."""
    names = NameAllocator(samples.inputs)
    output_units = [names.allocate_name(target.name) for target in targets]
    prefixes = ["h"] if len(sizes) == 2 else [f"h{depth}_" for depth in range(1, len(sizes))]
    hidden = zip(prefixes, sizes, strict=False)
    return [*([names.allocate_name(f"{prefix}{n + 1}") for n in range(size)] for prefix, size in hidden), output_units]


def build_layered_net(
    samples: Samples, targets: Sequence[Target], layers: Sequence[tuple[np.ndarray, str]], scaler: Scaler
) -> Net:
    """Return the net of `layers`, each a (weights, transfer function) pair. The last layer computes `targets`."""
    names = make_layer_names(samples, targets, [len(weights) for weights, _ in layers])
    sources, output_units, units = samples.inputs, names[-1], list[Unit]()
    for unit_names, (weights, transfer) in zip(names, layers, strict=True):
        units += make_dense_units(unit_names, sources, weights, transfer)
        sources = unit_names
    readouts = []
    if targets[0].label is not None:
        units_by_label = {
            (target.column, target.label): [unit] for target, unit in zip(targets, output_units, strict=True)
        }
        for column, (name, (labels, _)) in enumerate(zip(samples.outputs, samples.classes, strict=True)):
            readouts.append(Readout(name, [(x, units_by_label.get((column, x), [])) for x in to_json_labels(labels)]))
    outputs = {target.name: unit for target, unit in zip(targets, output_units, strict=True)}
    scaling = scaler.to_scalings(samples.inputs)
    return Net(samples.inputs, outputs, units, domain=samples.domain, scaling=scaling, readouts=readouts)


def compute_unscaled_weights(net: Net) -> np.ndarray:
    """Return the weights of the single-layer `net` for unscaled inputs.

    They have shape (units, inputs + 1), thresholds last.
    """
    offsets, scales = np.array([net.scaling.get(name, Scaling()) for name in net.inputs], float).T
    weights = build_boundary_weights(net, [unit.name for unit in net.units]).T / scales
    return np.column_stack([weights, [unit.threshold for unit in net.units] + weights @ offsets])


def has_stalled(errors: Sequence[float], max_stall_epochs: int, min_improvement: float = 1e-4) -> bool:
    """Return whether the last `max_stall_epochs` epochs reduced the error by less than the fraction `min_improvement`.

    To save time, the test runs only at intervals, and returns False in between.
    """
    is_due = len(errors) > max_stall_epochs and len(errors) % max(max_stall_epochs // 4, len(errors) // 100, 1) == 0
    return is_due and min(errors[-max_stall_epochs:]) >= (1 - min_improvement) * min(errors[:-max_stall_epochs])


def format_tolerance_warning(errors: Sequence[float], tolerance: float | None) -> str | None:
    """Return a warning if the last of `errors` exceeds a non-zero `tolerance`, else None."""
    if not tolerance or errors[-1] <= tolerance:
        return None
    return f"the error is {errors[-1]:.4g} after epoch {len(errors):,}, which is above the tolerance of {tolerance:g}"
