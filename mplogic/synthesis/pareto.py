"""Design-space exploration: compile one source with several goals and limits, and keep the Pareto front."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from mplogic.base import deadline, progress
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_option, is_command_line
from mplogic.net.costs import HEADINGS, format_cost
from mplogic.net.net import Net

DEFAULT_COSTS = ("units", "synapses", "depth", "weights", "tolerance")
_GOALS = ("units", "depth", "synapses", "weights")
_LIMIT_SWEEPS = {
    "tolerance": ("tolerate", (2, 5, 10, 20)),
    "max_fanin": ("max_fanin", (16, 6, 3, 2)),
    "max_fanout": ("max_fanout", (16, 6, 3)),
    "max_weight": ("max_weight", (16, 4, 1)),
}
"""For each cost that is not a goal, the option that limits it and the values to try."""
_DEPTH_LIMIT_COUNT = 3


class Choice(NamedTuple):
    """A net, and the options that `compile` needs, in addition to the fixed ones, to reproduce it."""

    net: Net
    options: dict[str, Any]

    def get_cost(self, name: str) -> float:
        assert self.net.report
        costs = self.net.costs.to_dict()
        costs |= {"area": self.net.report.area, "latency": self.net.latency, "period": self.net.period}
        return float(costs[name])


@dataclass(frozen=True, repr=False)
class Tradeoffs(Sequence[Net]):
    """The Pareto-optimal nets with respect to `costs`, in ascending order of the first cost."""

    choices: tuple[Choice, ...]
    costs: tuple[str, ...]
    beaten: tuple[Choice, ...]
    """The other nets that were found: dominated ones and duplicates."""

    def __len__(self) -> int:
        return len(self.choices)

    @overload
    def __getitem__(self, index: int) -> Net: ...
    @overload
    def __getitem__(self, index: slice) -> list[Net]: ...
    def __getitem__(self, index: int | slice) -> Net | list[Net]:
        return [choice.net for choice in self.choices][index]

    def __repr__(self) -> str:
        """Return a table of the nets, their costs and their options."""
        rows = [["net", *map(HEADINGS.__getitem__, self.costs)]]
        option_texts = ["options"]
        for number, choice in enumerate(self.choices, self.first_number):
            rows.append([str(number), *(format_cost(name, choice.get_cost(name)) for name in self.costs)])
            option_texts.append(
                (" " if is_command_line() else ", ").join(format_option(*pair) for pair in choice.options.items())
            )
            option_texts[-1] += "  (not proved)" * (not _is_proved(choice))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([*map(str.rjust, row, widths), text]) for row, text in zip(rows, option_texts, strict=True)
        )

    @property
    def first_number(self) -> int:
        """The number of the first net: 1 on the command line, and 0 in Python."""
        return int(is_command_line())

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Plot the first cost against each of the others. The extension of `path` selects the format."""
        from mplogic.diagrams.plots.pareto import draw_tradeoffs

        draw_tradeoffs(self, path)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.plots.pareto import build_mime_bundle

        return build_mime_bundle(self)


def explore_tradeoffs(
    compile_source: Callable[..., Net], fixed_options: dict[str, Any], by: Iterable[str] | str | None
) -> Tradeoffs:
    """Return the Pareto front of the nets that `compile_source(**options)` gives for several goals and limits.

    `fixed_options` apply to every net. `by` names the costs to compare, and None selects `DEFAULT_COSTS`.
    """
    if "optimize" in fixed_options:
        raise InputError(
            f"explore does not accept {format_option('optimize', fixed_options['optimize'])}, because it tries every "
            f"goal"
        )
    costs = _parse_cost_names(by, fixed_options)
    current_deadline, choices, errors = deadline.get_current_deadline(), list[Choice](), list[InputError]()

    def run_trials(trials: list[dict[str, Any]], reserved_count: int) -> None:
        """Compile with each of `trials`, reserving an equal part of the time for `reserved_count` later compiles."""
        for index, trial in enumerate(trials):
            if choices and current_deadline.expired:
                return
            progress.report_progress(f"exploring, with {format_count(len(choices), 'net')} so far")
            seconds_left = current_deadline.remaining_seconds
            try:
                net = compile_source(
                    **fixed_options
                    | trial
                    | {"time_limit": seconds_left and seconds_left / (len(trials) - index + reserved_count)}
                )
                choices.append(Choice(net, trial))
            except InputError as error:  # a limit was not met
                errors.append(error)

    run_trials([{"optimize": goal} for goal in _GOALS if goal in ("units", *costs)], reserved_count=_DEPTH_LIMIT_COUNT)
    if not choices:
        raise errors[0]
    run_trials(list(_generate_tighter_limits(choices, costs)), reserved_count=0)
    if by is None:
        costs += tuple(name for name in ("latency", "period") if len({choice.get_cost(name) for choice in choices}) > 1)
    scores = [_compute_score(choice, costs) for choice in choices]
    front = [
        n
        for n, score in enumerate(scores)
        if score not in scores[:n] and not any(_is_dominating(s, score) for s in scores)
    ]
    beaten = tuple(choice for n, choice in enumerate(choices) if n not in front)
    return Tradeoffs(tuple(choices[n] for n in sorted(front, key=scores.__getitem__)), costs, beaten)


def _parse_cost_names(by: Iterable[str] | str | None, fixed_options: dict[str, Any]) -> tuple[str, ...]:
    """Return the canonical cost names in `by` (a sequence or comma-separated string), or the defaults for None."""
    has_area = fixed_options.get("cells") is not None
    if by is None:
        return ("area",) * has_area + DEFAULT_COSTS
    allowed = [name for name in HEADINGS if has_area or name != "area"]
    canonical_names = {_normalize_name(text): name for name in allowed for text in (name, HEADINGS[name])}
    names = [str(name) for name in (by.split(",") if isinstance(by, str) else by)]
    costs = tuple(dict.fromkeys(canonical_names.get(_normalize_name(name), "") for name in names))
    if "" in costs or len(costs) < 2:
        raise InputError(
            f"{format_option('by')} must name two or more of {', '.join(allowed)}; got {','.join(names)!r}"
        )
    return costs


def _normalize_name(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _generate_tighter_limits(choices: list[Choice], costs: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Yield the limits on `costs` that the first of `choices` violates, which are thus tighter than the fixed ones."""
    first = choices[0]
    if "depth" in costs:
        min_depth, max_depth = min(choice.get_cost("depth") for choice in choices), first.get_cost("depth")
        depths = {
            round(min_depth * (max_depth / min_depth) ** (step / _DEPTH_LIMIT_COUNT))
            for step in range(_DEPTH_LIMIT_COUNT)
            if min_depth
        }
        yield from ({"max_depth": depth} for depth in sorted(depths, reverse=True) if depth < max_depth)
    for cost, (name, values) in _LIMIT_SWEEPS.items():
        sign = -1 if cost == "tolerance" else 1
        yield from ({name: step} for step in values if cost in costs and sign * step < sign * first.get_cost(cost))


def _is_proved(choice: Choice) -> bool:
    return bool(choice.net.report and choice.net.report.verdict)


def _compute_score(choice: Choice, costs: tuple[str, ...]) -> tuple[float, ...]:
    """Return the `costs` of `choice`, each to be minimized.

    The last entry keeps an unproved net from dominating a proved one.
    """
    return *(choice.get_cost(name) * (-1 if name == "tolerance" else 1) for name in costs), not _is_proved(choice)


def _is_dominating(score: tuple[float, ...], other_score: tuple[float, ...]) -> bool:
    """Return whether `score` is at most `other_score` in every entry, and less in at least one."""
    return score != other_score and all(a <= b for a, b in zip(score, other_score, strict=True))
