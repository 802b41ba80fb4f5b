"""Measure a net's error rate under stuck-at faults and weight variation."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_integer, check_range, check_seed
from mplogic.graph.bits import ONES, create_input_words, pack_bits, unpack_bits
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS, VETO_LEVEL
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.clocked import ClockedSimulator
from mplogic.simulation.predict import predict_rows
from mplogic.simulation.real_stepping import center_thresholds, simulate_real_steps
from mplogic.simulation.real_valued import parse_real_rows
from mplogic.simulation.stepping import simulate_bit_steps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_BATCH_WORDS = 1 << 22
_MAX_PRINTED_UNITS = 40


class Stuck(NamedTuple):
    """The fraction of test cases with a wrong output when the unit is stuck off, and when it is stuck on."""

    off: float
    on: float


class Varied(NamedTuple):
    """The error rates under random weight variation."""

    mean: float
    worst: float
    """The fraction of test cases with a wrong output: `mean` over all trials, and `worst` in the worst trial."""
    flawless: float
    """The fraction of trials without any error."""


@dataclass(frozen=True)
class Damage:
    """The error rates of a net with each unit stuck, and with varied weights."""

    stuck: Mapping[str, Stuck]
    varied: Mapping[float, Varied]
    """The result for each percentage of variation."""
    method: str
    """A description of the test cases."""

    @keep_annotations_unevaluated
    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Plot the error rates. Save the figure to `path`, if given."""
        from mplogic.diagrams.plots.damage_plots import plot_damage

        return plot_damage(self, path)

    def __str__(self) -> str:
        return "\n".join(self._format_lines())

    def _format_lines(self) -> Iterator[str]:
        yield f"how often an output is wrong, {self.method}"
        worst_units = sorted(self.stuck.items(), key=lambda item: -sum(item[1]))[:_MAX_PRINTED_UNITS]
        if worst_units:
            yield "  stuck off  stuck on  unit"
            yield from (f"  {off:9.1%}  {on:8.1%}  {name}" for name, (off, on) in worst_units)
            off, on = np.mean(list(self.stuck.values()), axis=0)
            truncation_note = f", of which the {len(worst_units)} most harmful are listed" * (
                len(worst_units) < len(self.stuck)
            )
            yield from [f"  {off:9.1%}  {on:8.1%}  mean of {len(self.stuck):,} units{truncation_note}"] * (
                len(self.stuck) > 1
            )
        for percent, (mean, worst_rate, flawless) in self.varied.items():
            yield (
                f"  weights within {percent:g}%: {mean:.1%} on average, {worst_rate:.1%} at worst, "
                f"and {flawless:.0%} of the trials had no error"
            )


def inject_faults(
    net: Net,
    rows: Any = None,
    *,
    vary: float | Iterable[float] = (),
    trials: int = 100,
    samples: int = 1024,
    steps: int = 32,
    seed: int | None = 0,
) -> Damage:
    """Return the error rates with each unit stuck off and on, and with randomly varied weights.

    For each percentage in `vary`, `trials` nets are drawn whose weights deviate by up to that much. The test cases are
    `rows` if given, else all input rows if there are at most `samples`, else `samples` random rows. A net with delays
    makes `samples` random runs of `steps` inputs, and each step is a test case.

    >>> inject_faults(Net(["a", "b"], {"y": "both"}, [Unit("both", 2, ["a", "b"])])).stuck["both"]
    Stuck(off=0.25, on=0.75)
    """
    percentages = list(vary) if isinstance(vary, Iterable) else [vary]
    _validate_options(net, percentages, {"trials": trials, "samples": samples, "steps": steps}, seed)
    generator = np.random.default_rng(seed)
    inputs, method = _generate_test_cases(net, rows, samples, steps, generator)
    expected = _compute_outputs(net, inputs)

    def measure_error_rate(units: Iterable[Unit]) -> float:
        return float((_compute_outputs(replace(net, units=tuple(units)), inputs) != expected).any(axis=1).mean())

    rates = (
        _simulate_stuck_faults(net, inputs)
        if net.model != "real"
        else [measure_error_rate(units) for units in _iterate_stuck_faults(net)]
    )
    stuck = {unit.name: Stuck(*rates[2 * index : 2 * index + 2]) for index, unit in enumerate(net.units)}
    varied = {}
    for percent in percentages:
        error_rates = np.array(
            [measure_error_rate(units) for units in _iterate_weight_variations(net, percent, trials, generator)]
        )
        varied[percent] = Varied(float(error_rates.mean()), float(error_rates.max()), float((error_rates == 0).mean()))
    return Damage(stuck, varied, method)


def _validate_options(net: Net, percentages: list[Any], counts: Mapping[str, int], seed: int | None) -> None:
    check_seed(seed)
    for name, count in counts.items():
        check_integer(count, name, 1)
    for percent in percentages:
        check_range(percent, "vary", "[0, 100]", "percentage")
    if any(unit.transfer == "stochastic" for unit in net.units):
        raise InputError("damage cannot be measured in a net with stochastic units, because its outputs are random")


def _generate_test_cases(
    net: Net, rows: Any, samples: int, steps: int, generator: np.random.Generator
) -> tuple[np.ndarray, str]:
    """Return the (steps, inputs, runs) test inputs, and their description."""
    input_count = len(net.inputs)
    if rows is not None:
        row_array = parse_real_rows(net, rows)
        if net.has_delays or not len(row_array) or (net.model != "real" and not np.isin(row_array, (0, 1)).all()):
            raise InputError(
                f"{format_option('rows', flag='--data')} requires a net without delays and at least one row, with "
                f"only 0 and 1 if the net is logic"
            )
        return row_array.T[None].astype(float if net.model == "real" else np.uint8), f"on {len(row_array):,} given rows"
    if net.domain == "real":
        raise InputError(
            f"the net takes real numbers, so it needs samples: give {format_option('rows', flag='--data')}"
        )
    run_length = net.latency + net.period * steps if net.has_delays else 1
    limits.check_limit(
        run_length * samples * (input_count + len(net.outputs) + 1), limits.RUN_VALUES, "values in all the runs"
    )
    if not net.has_delays and input_count < samples.bit_length():
        bits, method = (
            unpack_bits(create_input_words(input_count), 1 << input_count)[None],
            f"on all {1 << input_count:,} rows",
        )
    else:
        bits = generator.integers(0, 2, (-(-run_length // net.period), input_count, samples), np.uint8)
        bits = bits.repeat(net.period, axis=0)[:run_length]
        method = f"in {samples:,} random runs of {steps:,} inputs" if net.has_delays else f"on {samples:,} random rows"
    return 2.0 * bits - 1 if net.domain == "bipolar" else bits, method


def _compute_outputs(net: Net, inputs: np.ndarray) -> np.ndarray:
    """Return a (steps, columns, runs) array of a classifier's labels, or else of whether each output is on."""
    if net.readouts and not net.has_delays:
        return predict_rows(net, inputs[0].T).reshape(inputs.shape[2], -1).T[None]
    if net.model != "real":
        return simulate_bit_steps(net.logic, inputs)[net.latency :: net.period]
    output_sources = list(net.outputs.values())
    return simulate_real_steps(net, inputs, output_sources, {}, False, None)[net.latency :: net.period] >= VETO_LEVEL


def _iterate_stuck_faults(net: Net) -> Iterator[list[Unit]]:
    """Yield the net's units with each unit in turn stuck off, and then stuck on."""
    for index, unit in enumerate(net.units):
        progress.report_progress("injecting stuck-at faults", index / len(net.units))
        transfer = "sign" if TRANSFERS[unit.transfer].vetoed_value < 0 else "step"
        for threshold in 1, -1:
            yield [*net.units[:index], Unit(unit.name, threshold, (), unit.start, transfer), *net.units[index + 1 :]]


def _iterate_weight_variations(
    net: Net, percent: float, trials: int, generator: np.random.Generator
) -> Iterator[list[Unit]]:
    """Yield the net's units `trials` times, with each weight changed at random by up to `percent` percent."""
    units = center_thresholds(net)
    for trial in range(trials):
        progress.report_progress(f"varying the weights by {percent:g}%", trial / trials)
        factors = iter((1 + generator.uniform(-percent, percent, net.synapse_count) / 100).tolist())
        yield [
            replace(
                u, synapses=tuple(s if s.inhibits else s._replace(weight=s.weight * next(factors)) for s in u.synapses)
            )
            for u in units
        ]


def _simulate_stuck_faults(net: Net, inputs: np.ndarray) -> list[float]:
    """Return the error rate of each stuck-at fault of a logic net, by parallel fault simulation.

    Each fault has its own words, in which extra inputs select the stuck unit and its value.
    """
    step_count, input_count, run_count = inputs.shape
    grid_size = math.isqrt(len(net.units)) + 1
    simulator = ClockedSimulator(_add_fault_selectors(net, grid_size).logic)
    words = pack_bits(inputs.reshape(step_count * input_count, run_count)).reshape(
        step_count, input_count, -(-run_count // 64)
    )
    valid_mask = pack_bits(np.ones((1, run_count), np.uint8))[0]
    expected = ClockedSimulator(net.logic).run_steps(words)[net.latency :: net.period]
    batch_size = max(
        1, _MAX_BATCH_WORDS // (step_count * len(valid_mask) * (input_count + 2 * grid_size + len(net.outputs)))
    )
    rates: list[float] = []
    for first_fault in range(0, 2 * len(net.units), batch_size):
        progress.report_progress("injecting stuck-at faults", first_fault / (2 * len(net.units)))
        faults = np.arange(first_fault, min(first_fault + batch_size, 2 * len(net.units)))
        grid_indices = np.arange(grid_size)[:, None]
        selector_bits = np.vstack(
            [faults & 1, faults // 2 // grid_size == grid_indices, faults // 2 % grid_size == grid_indices]
        )
        selector_words = (selector_bits.astype(np.uint64) * ONES).repeat(len(valid_mask), axis=1)
        selector_words = np.broadcast_to(selector_words, (step_count, *selector_words.shape))
        outputs = simulator.run_steps(np.concatenate([np.tile(words, len(faults)), selector_words], axis=1))[
            net.latency :: net.period
        ]
        mismatches = np.bitwise_or.reduce(outputs ^ np.tile(expected, len(faults)), axis=1).reshape(
            len(expected), len(faults), -1
        )
        rates += (np.bitwise_count(mismatches & valid_mask).sum(axis=(0, 2)) / (len(expected) * run_count)).tolist()
    return rates


def _add_fault_selectors(net: Net, grid_size: int) -> Net:
    """Return `net` with extra inputs: the stuck value, and a one-hot row and column that select the stuck unit."""
    inputs = [f"net {name}" for name in net.inputs]
    inputs += ["value", *(f"{axis} {index}" for axis in ("row", "column") for index in range(grid_size))]
    unit_index = {unit.name: index for index, unit in enumerate(net.units)}
    units = []
    for unit in net.ordered_units:
        name, (row, column) = unit.name, divmod(unit_index[unit.name], grid_size)
        selectors = [f"row {row}", f"column {column}"]
        original_synapses = [synapse._replace(source=f"net {synapse.source}") for synapse in unit.synapses]
        units += [
            Unit(f"selected {name}", 2, selectors),
            Unit(f"on {name}", 2, [f"selected {name}", "value"]),
            Unit(
                f"fault-free {name}", unit.threshold, [*original_synapses, Synapse(f"selected {name}", inhibits=True)]
            ),
            Unit(f"net {name}", 1, [f"fault-free {name}", f"on {name}"], unit.start),
        ]
    return Net(inputs, {name: f"net {source}" for name, source in net.outputs.items()}, units)
