"""Queries for the inputs that meet a condition."""

from typing import TYPE_CHECKING, Any, Unpack

from mplogic.base.deadline import Deadline
from mplogic.base.errors import InputError
from mplogic.base.keywords import READING_OPTIONS, accept_keywords
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice, check_integer

if TYPE_CHECKING:
    from mplogic.sources import ReadKeywords
    from mplogic.synthesis.options import Effort
    from mplogic.verification.queries.solutions import Solutions


@accept_keywords(READING_OPTIONS)
def solve(
    source: Any,
    condition: Any = None,
    *,
    count: bool = False,
    all: bool = False,
    near: Any = None,
    distance: int | None = None,
    effort: Effort = "normal",
    time_limit: float | None = None,
    **reading: Unpack[ReadKeywords],
) -> Solutions:
    """Find an input of `source` that makes `condition` true. The status "none" is a proof that there is none.

    Args:
        source: Any source without delays that `read` accepts.
        condition: An expression over the source's inputs and outputs, as text or any other source with one output.
            The default is the source's only output.
        count: Count the solutions exactly.
        all: List every solution.
        near: One value for each input: a string of bits, an array, or a mapping by name.
        distance: The maximum number of inputs in which a solution differs from `near`.
        effort: The budget: "fast", "normal" or "high".
        time_limit: Seconds after which the status is "undecided".
        **reading: The keywords of `read`, for `source`.

    >>> solve("s = a ^ b ^ c; k = maj(a, b, c)", "s & k").assignment
    {'a': 1, 'b': 1, 'c': 1}
    >>> solve("a | b", count=True).count, solve("a & b & c", near="000", distance=2).status
    (3, 'none')
    """
    from dataclasses import replace

    from mplogic import sources
    from mplogic.sources.queries import parse_center, read_condition
    from mplogic.spec.spec import to_spec
    from mplogic.verification.miter import BUDGETS
    from mplogic.verification.queries.ball import Ball
    from mplogic.verification.queries.query import answer_query

    check_choice(effort, "effort", BUDGETS)
    check_choice(count, "count", (False, True))
    check_choice(all, "all", (False, True))
    if count and all:
        raise InputError(f"{format_option('count')} and {format_option('all')} exclude each other")
    if (near is None) != (distance is None):
        raise InputError(f"{format_option('near')} and {format_option('distance')} must be given together")
    if distance is not None:
        check_integer(distance, "distance", 0)
    with Deadline(time_limit).make_current() as deadline:
        spec = to_spec(sources.read(source, **reading))
        if spec.is_timed:
            raise InputError("the source has delays or a latency, and solve takes only combinational logic")
        ball = None if distance is None else Ball(parse_center(near, spec.inputs), int(distance))
        parsed = None if condition is None else read_condition(condition, spec)
        goal: Any = "count" if count else "all" if all else "one"
        solutions = answer_query(spec, parsed, ball, goal, effort, lambda: deadline.expired)
    return replace(solutions, notes=(*(parsed.notes if parsed else ()), *solutions.notes))
