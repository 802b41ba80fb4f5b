"""Simulate a net or a spec through time."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.keywords import accept_keywords
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice, check_seed
from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.graph.graph import Graph
from mplogic.net.lowering import lower_units
from mplogic.net.net import Net
from mplogic.simulation.clocked import ClockedSimulator
from mplogic.simulation.runs import Run
from mplogic.simulation.stimulus import parse_signal_values, parse_stimulus, validate_names
from mplogic.spec.spec import Source, Spec

Order = Literal["together", "random"]


@accept_keywords()
def run_source(
    source: Source,
    inputs: Any = None,
    steps: int | None = None,
    *,
    order: Order = "together",
    seed: int | None = 0,
    start: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    units: bool = False,
    random: bool = False,
) -> Run:
    """Simulate `source` from its start state, and return the recorded signals.

    Args:
        source: The net or spec.
        inputs: A mapping from each input to text such as "0110", a sequence, one constant value, or a (runs, steps)
            array. It may also be a (steps, inputs) or (runs, steps, inputs) array or, if the inputs are letters, a word
            such as "abba", which turns on one of them at each step. If None, every input is 0.
        steps: The step count. Sequences are truncated to it, or padded with 0.
        order: With "random", units update one at a time in a random order, and a synapse with a delay of 1 reads its
            source's latest value.
        seed: The random seed for `order`, `random` and stochastic units.
        start: Start values that override those of the named units: one value, or one for each run.
        temperature: If given, every step unit becomes stochastic at this temperature.
        units: Whether to record the hidden units too.
        random: Whether omitted inputs get random bits.

    >>> from mplogic.net.unit import Synapse, Unit
    >>> memory = Net(["set"], {"q": "q"}, [Unit("q", 1, [Synapse("set", delay=1), Synapse("q", delay=1)])])
    >>> run_source(memory, {"set": "0100"})["q"].tolist()
    [0, 0, 1, 1]
    """
    check_choice(order, "order", ("together", "random"))
    check_seed(seed)
    net = source if isinstance(source, Net) else None
    needs_unit_updates = bool(start) or order == "random" or temperature is not None
    if not net and (units or needs_unit_updates):
        raise InputError("order, start, temperature and units need a net of units; compile the source first")
    is_binary = not net or net.model != "real"
    output_sources = set(net.outputs.values()) if net else set()
    hidden = [unit.name for unit in net.units if unit.name not in output_sources] if net and units else []
    signal_count = len(source.inputs) + len(hidden) + len(source.outputs)
    inputs = _add_random_inputs(source, {} if inputs is None else inputs, steps, is_binary, seed) if random else inputs
    input_array, is_batch = parse_stimulus(source.inputs, inputs, steps, is_binary, signal_count)
    if net and (needs_unit_updates or not is_binary):
        from mplogic.simulation.real_stepping import apply_temperature, simulate_real_steps

        net = net if temperature is None else apply_temperature(net, temperature)
        start_values = _parse_start_values(net, start or {}, is_binary)
        is_batch |= any(value.ndim for value in start_values.values())
        input_array = _broadcast_runs(input_array, start_values, signal_count)
        values = simulate_real_steps(
            net, input_array, [*hidden, *net.outputs.values()], start_values, order == "random", seed
        )
        values = values.astype(np.uint8) if is_binary else values
    else:
        logic = lower_units(net.inputs, net.ordered_units, [*hidden, *net.outputs.values()]) if net and hidden else None
        values = simulate_bit_steps(logic or source.logic, input_array)

    def split_signals(names: Sequence[str], array: np.ndarray) -> dict[str, np.ndarray]:
        return {name: array[:, index].T if is_batch else array[:, index, 0] for index, name in enumerate(names)}

    outputs = split_signals(list(source.outputs), values[:, len(hidden) :])
    run_count, table = input_array.shape[2] if is_batch else None, None if isinstance(source, Net) else source.table
    return Run(
        split_signals(source.inputs, input_array),
        outputs,
        split_signals(hidden, values),
        len(input_array),
        run_count,
        table,
    )


def needs_units(options: Mapping[str, Any]) -> bool:
    """Return whether these `options` of `run_source` refer to units, so that a spec must be compiled first."""
    needs_unit_updates = options.get("order") == "random" or options.get("temperature") is not None
    return bool(needs_unit_updates or options.get("units") or options.get("start"))


def _add_random_inputs(
    source: Source, explicit_inputs: Any, steps: int | None, is_binary: bool, seed: int | None
) -> dict[str, Any]:
    """Return `explicit_inputs` with random values for every omitted input."""
    if not isinstance(explicit_inputs, Mapping):
        raise InputError(f"with {format_option('random', True)}, give the other inputs by name")
    if not explicit_inputs and steps is None:
        raise InputError(f"{format_option('random')} needs a number of {format_option('steps')}")
    inputs = {**dict.fromkeys(source.inputs, 0), **explicit_inputs}
    values, is_batch = parse_stimulus(source.inputs, inputs, steps, is_binary, len(inputs))
    generator = np.random.default_rng(seed)
    levels = np.array([-1 if getattr(source, "domain", "") == "bipolar" else 0, 1], np.int8)
    columns = {
        name: values[:, index].T
        if name in explicit_inputs
        else levels[generator.integers(0, 2, values[:, index].T.shape, np.uint8)]
        for index, name in enumerate(source.inputs)
    }
    if not explicit_inputs and isinstance(source, Spec) and source.reads_letters:
        word = generator.integers(0, len(columns), (1, len(values)))
        columns = {name: word == index for index, name in enumerate(columns)}
    return columns if is_batch else {name: column[0] for name, column in columns.items()}


def simulate_bit_steps(graph: Graph, inputs: np.ndarray) -> np.ndarray:
    """Map (steps, inputs, runs) bits to the (steps, outputs, runs) bits of `graph`."""
    step_count, input_count, run_count = inputs.shape
    packed = pack_bits(inputs.reshape(step_count * input_count, run_count))
    words = ClockedSimulator(graph).run_steps(packed.reshape(step_count, input_count, packed.shape[1]))
    return unpack_bits(words.reshape(step_count * len(graph.outputs), packed.shape[1]), run_count).reshape(
        *words.shape[:2], run_count
    )


def _parse_start_values(net: Net, start: Mapping[str, Any], is_binary: bool) -> dict[str, np.ndarray]:
    validate_names(start, [unit.name for unit in net.units], "unit")
    return {name: parse_signal_values(name, values, is_binary) for name, values in start.items()}


def _broadcast_runs(inputs: np.ndarray, start_values: Mapping[str, np.ndarray], signal_count: int) -> np.ndarray:
    """Return `inputs` broadcast to as many runs as there are start values."""
    run_shapes = {value.shape for value in start_values.values() if value.ndim} | {inputs.shape[2:]} - {(1,)}
    if len(run_shapes) > 1 or any(len(shape) > 1 for shape in run_shapes):
        raise InputError(f"{format_option('start')} must give each unit one value, or one for each run")
    run_count = run_shapes.pop()[0] if run_shapes else 1
    limits.check_limit(
        len(inputs) * run_count * signal_count, limits.RUN_VALUES, "values to record (runs x steps x signals)"
    )
    return np.broadcast_to(inputs, (*inputs.shape[:2], run_count))
