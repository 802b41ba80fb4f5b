"""Compare an answer with the source, and list the rows on which they differ."""

from dataclasses import replace
from typing import Any

import numpy as np

import mplogic
from mplogic import api
from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_list
from mplogic.diagrams.counterexample import build_counterexample_options
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.net.net import Net
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.spec.spec import Source, to_spec
from mplogic.spec.table_layout import Grid
from mplogic.verification.equivalence import is_sequential
from mplogic.verification.port_matching import match_ports
from playground.engine.compilation import MAX_TABLE_LINES, describe_net, serialize_grid
from playground.engine.inputs import OptionFields, attribute_errors, parse_options, read_text

_STATUS_BY_GRADE = {"right": "proved", "wrong": "different", "undecided": "undecided"}


def compare_answer(source: str, options: OptionFields, answer: str, requires_net: bool = False) -> dict[str, Any]:
    """Return the verdict on `answer`, its diagram, and the `ports` of `source`. If blank, it gets only those.

    With `requires_net`, the answer is graded as by `mplogic grade`, and otherwise compared as by `mplogic verify`.
    """
    reading, compile_options = parse_options(options)
    with attribute_errors("source"):
        key = read_text(source, **reading)
    ports = {"ports": f"{format_list('input', key.inputs, 24)}; {format_list('output', list(key.outputs), 24)}"}
    if not answer.strip():
        return ports
    with attribute_errors("answer"):
        if requires_net:
            return ports | _grade_net(key, answer, compile_options.get("model", "mp"))
        return ports | _verify_answer(key, read_text(answer), reading.get("outputs"))


def _verify_answer(key: Source, answer: Source, outputs: str | None) -> dict[str, Any]:
    verdict = api.verify(key, answer, outputs=outputs)
    net = answer if isinstance(answer, Net) else replace(api.compile(answer, optimize="none"), report=None)
    result: dict[str, Any] = {
        "status": verdict.status,
        "text": f"proved equal {verdict.method}" if verdict else f"{verdict.status} {verdict.method}",
        "notes": verdict.notes,
    }
    if verdict.status != "different":
        return result | {"diagram": describe_net(net)}
    result["diagram"] = describe_net(net, values=build_counterexample_options(net, verdict, "right")["values"])
    return result | (_list_differing_rows(key, answer) or {"counterexample": list(verdict.format_difference())})


def _list_differing_rows(key: Source, answer: Source) -> dict[str, Any] | None:
    """Return the count and the table of the rows that differ, or None if the sources have no enumerable table."""
    matching = match_ports(key, answer, list(key.outputs))
    input_count = len(matching.inputs)
    if is_sequential(key) or is_sequential(answer) or input_count > limits.GRADED_INPUTS:
        return None
    words, row_count = create_input_words(input_count), 1 << input_count
    columns, care_mask = [], np.ones((len(matching.left_outputs), row_count), bool)
    for spec, inputs, outputs in (
        (to_spec(key), list(matching.left_inputs), list(matching.left_outputs)),
        (to_spec(answer), list(matching.right_inputs), list(matching.right_outputs)),
    ):
        columns.append(unpack_bits(simulate_graph(spec.logic, words[inputs])[outputs], row_count))
        if spec.dont_care is not None:
            care_mask &= unpack_bits(simulate_graph(spec.dont_care, words[inputs])[outputs], row_count) == 0
    indices = np.flatnonzero(((columns[0] != columns[1]) & care_mask).any(axis=0))
    listed_indices = indices[: MAX_TABLE_LINES + 1]
    cells = np.vstack(
        [
            unpack_bits(words, row_count)[:, listed_indices].astype(str),
            *(np.where(care_mask[:, listed_indices], column[:, listed_indices].astype(str), "-") for column in columns),
        ]
    )
    names = [list(key.outputs)[index] for index in matching.left_outputs]
    grid = Grid(
        [*matching.inputs, *(f"expected {name}" for name in names), *(f"your {name}" for name in names)],
        cells.T.tolist(),
        "|".join("c" * count for count in (input_count, len(names), len(names))),
    )
    return {"text": f"different on {len(indices):,} of {format_count(row_count, 'row')}", "rows": serialize_grid(grid)}


def _grade_net(key: Source, answer: str, model: str) -> dict[str, Any]:
    net = read_text(answer, read_as="net")
    (grade,) = mplogic.grade(key, [net], model=model)
    assert isinstance(grade, mplogic.Grade)
    if grade.net is None:
        raise grade.error or InputError("the net cannot be graded")
    has_failing_row = grade.rows and not (grade.net.has_delays or key.has_delays) and grade.net.domain == "binary"
    values = dict(zip(grade.net.inputs, grade.rows[0].inputs.values(), strict=True)) if has_failing_row else None
    return {
        "status": _STATUS_BY_GRADE[grade.verdict],
        "text": grade.summary,
        "notes": grade.notes,
        "counterexample": [str(row) for row in grade.rows[:MAX_TABLE_LINES]],
        "diagram": describe_net(grade.net, values=values),
    }
