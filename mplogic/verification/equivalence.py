"""The entry point of equivalence checking for two sources."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mplogic.base import deadline
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InternalError
from mplogic.base.messages import format_list
from mplogic.base.option_validation import check_choice
from mplogic.graph.assembly import GraphComposer
from mplogic.graph.bits import create_input_words, pack_bits
from mplogic.graph.graph import AND, XOR, Graph
from mplogic.net.net import Net
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.spec.spec import Source, Spec, to_spec
from mplogic.verification.miter import BUDGETS, StopCondition, decide_miter
from mplogic.verification.port_matching import PortMatching, match_ports
from mplogic.verification.verdict import Verdict

_MAX_CONFIRMED_UNITS = 10_000
"""In a larger cone, the reference simulator would take longer than the search.

Bit-parallel simulation still confirms the counterexample.
"""


def verify_equivalence(
    left: Source,
    right: Source,
    outputs: Iterable[str] | None = None,
    effort: str = "normal",
    time_limit: Deadline | float | None = None,
) -> Verdict:
    """Prove that two sources agree outside their don't cares, or find an input on which they differ.

    `outputs` names the outputs to compare, or is None for all. The verdict is undecided if the budget of `effort` or
    `time_limit` is exhausted. `time_limit` is in seconds, or a running deadline. If it is None, the search stops when
    the current job is overdue.

    >>> from mplogic.net.unit import Unit
    >>> both, either = (Net(["a", "b"], {"y": "y"}, [Unit("y", threshold, ["a", "b"])]) for threshold in (2, 1))
    >>> print(verify_equivalence(both, either))
    different at output y
      input: a=0 b=1
      left:  y=0
      right: y=1
    """
    check_choice(effort, "effort", BUDGETS)
    should_stop = _create_stop_condition(time_limit)
    return compare_sources(left, right, match_ports(left, right, outputs), effort, should_stop)


def compare_sources(
    left: Source, right: Source, matching: PortMatching, effort: str, should_stop: StopCondition
) -> Verdict:
    """Return the verdict of `verify_equivalence` for two sources whose ports are already matched."""
    if is_sequential(left) or is_sequential(right):
        from mplogic.verification.sequential.comparison import compare_sequential

        return compare_sequential(left, right, matching, effort, should_stop)
    specs = to_spec(left), to_spec(right)
    if 0 < len(matching.inputs) <= 6 and _are_equal_in_one_word(specs, matching):
        return Verdict("proved", f"on all {1 << len(matching.inputs)} rows", notes=matching.notes)
    # Sweeping keeps the earlier of two equivalent nodes, and a source's gates are simpler than a net's units.
    miter = _build_miter(specs, matching, left_first=not isinstance(left, Net) or isinstance(right, Net))
    result = decide_miter(miter, effort, should_stop)
    if result.row is None:
        return Verdict(result.status, result.method, notes=matching.notes)
    if (verdict := confirm_counterexample(left, right, matching, result.row)) is None:
        raise InternalError("simulation does not confirm a counterexample")
    return verdict


def _create_stop_condition(time_limit: Deadline | float | None) -> StopCondition:
    """Return a test for the expiry of `time_limit`: a deadline, seconds, or None for the current job's deadline."""
    if time_limit is None:
        job_deadline = deadline.get_current_deadline()
        return lambda: job_deadline.overdue
    limit = time_limit if isinstance(time_limit, Deadline) else Deadline(time_limit)
    return lambda: limit.expired


def is_sequential(source: Source) -> bool:
    """Return whether `source` has delays, a latency or a period."""
    return source.has_delays or (source.latency, source.period) != (0, 1)


def _are_equal_in_one_word(specs: tuple[Spec, Spec], matching: PortMatching) -> bool:
    """Return whether the outputs of at most 6 inputs are equal on every row, including don't cares.

    This is faster than building a miter.
    """
    words = create_input_words(len(matching.inputs))
    left, right = (
        simulate_graph(spec.logic, words[inputs])[outputs] for spec, inputs, outputs in _list_sides(specs, matching)
    )
    return bool((left == right).all())


def _build_miter(specs: tuple[Spec, Spec], matching: PortMatching, left_first: bool) -> Graph:
    """Return a graph with an output for each output pair, true where the two differ and neither is a don't care."""
    assembly = GraphComposer(len(matching.inputs))
    values, care_masks = [], []
    for spec, inputs, outputs in _list_sides(specs, matching)[:: 1 if left_first else -1]:
        values.append(assembly.add_graph(spec.logic, 2 * inputs + 2)[outputs])
        if spec.dont_care is not None:
            care_masks.append(assembly.add_graph(spec.dont_care, 2 * inputs + 2)[outputs] ^ 1)
    differences = assembly.create_gates(XOR, *values)
    for care_mask in care_masks:
        differences = assembly.create_gates(AND, differences, care_mask)
    return assembly.build_graph(differences)


def confirm_counterexample(left: Source, right: Source, matching: PortMatching, row: list[int]) -> Verdict | None:
    """Simulate two combinational sources on `row`. Return a "different" verdict, or None if they agree there."""
    words, side_outputs = pack_bits(np.array(row, np.uint8).reshape(-1, 1)), []
    for spec, inputs, outputs in _list_sides((to_spec(left), to_spec(right)), matching):
        values = (simulate_graph(spec.logic, words[inputs])[:, 0] & 1).tolist()
        dont_cares = (
            [0] * len(values) if spec.dont_care is None else simulate_graph(spec.dont_care, words[inputs])[:, 0] & 1
        )
        side_outputs.append(
            {spec.outputs[index]: None if dont_cares[index] else values[index] for index in outputs.tolist()}
        )
    left_outputs, right_outputs = side_outputs
    differing = [
        name for (name, a), b in zip(left_outputs.items(), right_outputs.values(), strict=True) if {a, b} == {0, 1}
    ]
    if not differing:
        return None
    _confirm_with_reference(left, [row[index] for index in matching.left_inputs], left_outputs, right_outputs)
    _confirm_with_reference(right, [row[index] for index in matching.right_inputs], right_outputs, left_outputs)
    counterexample = dict(zip(matching.inputs, row, strict=True))
    return Verdict(
        "different",
        f"at {format_list('output', differing)}",
        counterexample,
        left_outputs,
        right_outputs,
        matching.notes,
    )


def _confirm_with_reference(
    source: Source, bits: list[int], output_values: Mapping[str, Any], other_values: Mapping[str, Any]
) -> None:
    """Check the shallowest differing output of a net with the reference simulator, on the input values `bits`.

    Raises `InternalError` if it contradicts `output_values`.
    """
    if not isinstance(source, Net):
        return
    from mplogic.net.cone import extract_cone

    differing = [
        name for (name, a), b in zip(output_values.items(), other_values.values(), strict=True) if {a, b} == {0, 1}
    ]
    name = min(differing, key=lambda output: source.levels[source.outputs[output]])
    if len((cone_net := extract_cone(source, [name])).units) <= _MAX_CONFIRMED_UNITS:
        from mplogic.simulation.reference import evaluate_bits

        if evaluate_bits(cone_net, bits)[name] != output_values[name]:
            raise InternalError("the units do not confirm a counterexample")


def _list_sides(specs: tuple[Spec, Spec], matching: PortMatching) -> list[tuple[Spec, np.ndarray, np.ndarray]]:
    """Return each spec with its input and output indices from `matching`."""
    indices = (matching.left_inputs, matching.left_outputs), (matching.right_inputs, matching.right_outputs)
    return [
        (spec, np.array(inputs, np.int64), np.array(outputs, np.int64))
        for spec, (inputs, outputs) in zip(specs, indices, strict=True)
    ]
