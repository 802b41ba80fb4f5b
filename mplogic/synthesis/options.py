"""The options of a compile, and their validation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, get_args

from mplogic.base.errors import InputError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice, check_integer, check_range, check_time_limit

if TYPE_CHECKING:
    from mplogic.net.cells import Library
    from mplogic.net.net import Net

Model = Literal["mp", "threshold"]
Goal = Literal["units", "depth", "synapses", "weights", "none"]
Effort = Literal["fast", "normal", "high", "max"]
Timing = Literal["instant", "stepped"]
Construction = Literal["gates", "decoder", "minsky"]

_MIN_VALUES = {"max_fanin": 2, "max_weight": 1, "max_depth": 1, "max_fanout": 2, "max_delay": 1, "max_latency": 0}
_MAX_TOLERANCE = 25
"""The tolerance, in percent, of a two-input AND with unit weights, from which every net can be built."""


@keep_annotations_unevaluated
@dataclass(frozen=True)
class Options:
    """The model, goal and limits of a compile. `synthesis/constraints.py` checks and ranks nets against them."""

    model: Model = "mp"
    optimize: Goal = "units"
    effort: Effort = "normal"
    max_fanin: int | None = None
    """The maximum number of synapses into one unit, inhibitory ones included."""
    max_weight: int = 255
    """The maximum absolute weight. Thresholds are not limited."""
    timing: Timing = "instant"
    time_limit: float | None = None
    """The number of seconds after which the search returns its best net."""
    max_depth: int | None = None
    max_fanout: int | None = None
    """The maximum number of synapses that read one unit or input."""
    tolerate: float | None = None
    """The percentage by which every weight may deviate without changing an output: see `compute_tolerance`."""
    cells: Library | None = None
    """The library to which every unit must belong. With it, the goal "units" minimizes the total area."""
    construction: Construction | None = None
    """A textbook construction to build without optimization. The goal "none" alone selects "gates"."""
    max_delay: int | None = None
    """The maximum number of steps that a synapse takes with stepped timing. None means 1."""
    max_latency: int | None = None
    min_threshold: int | None = None
    """The minimum threshold of a unit. `synthesis/min_threshold.py` enforces it after the search."""
    seed: int = 0
    jobs: int | None = None
    """The number of cores to use. None means all that the process may use."""
    initial: Net | None = field(default=None, repr=False, compare=False)
    """A net to start from. Its report holds the proof that it equals the source."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers run the search at effort "max"."""
    on_improvement: Callable[[Net], None] | None = field(default=None, repr=False, compare=False)
    """At effort "max", this is called with proved nets as the search goes, each better than the previous one."""

    def __post_init__(self) -> None:
        for name, choices in ("model", Model), ("optimize", Goal), ("effort", Effort), ("timing", Timing):
            check_choice(getattr(self, name), name, get_args(choices))
        if self.construction is not None:
            check_choice(self.construction, "construction", get_args(Construction))
            if self.optimize not in ("units", "none"):
                raise InputError(
                    f"{format_option('construction', self.construction)} builds an unoptimized net, "
                    f"so it cannot be combined with {format_option('optimize', self.optimize)}"
                )
            object.__setattr__(self, "optimize", "none")
        for name, min_value in _MIN_VALUES.items():
            if getattr(self, name) is not None or name == "max_weight":
                check_integer(getattr(self, name), name, min_value)
        check_integer(self.seed, "seed", 0)
        if self.jobs is not None:
            check_integer(self.jobs, "jobs", 1)
        for name in "scheduler", "on_improvement":
            if getattr(self, name) is not None and self.effort != "max":
                raise InputError(f"{format_option(name)} requires {format_option('effort', 'max')}")
        if self.max_delay is not None and self.timing != "stepped":
            raise InputError(
                f"{format_option('max_delay', self.max_delay)} requires {format_option('timing', 'stepped')}"
            )
        if self.min_threshold is not None:  # a relay's weight must reach its threshold
            check_integer(self.min_threshold, "min_threshold", 1, self.max_weight)
            if self.cells:
                raise InputError(
                    f"{format_option('min_threshold', self.min_threshold)} cannot be combined with "
                    f"{format_option('cells', self.cells.name)}, since each cell has its own threshold"
                )
        if self.tolerate is not None:
            check_range(self.tolerate, "tolerate", f"[0, {_MAX_TOLERANCE}]", "percentage")
        check_time_limit(self.time_limit)

    @keep_annotations_unevaluated
    def convert_improvements(self, convert: Callable[[Net], Net]) -> Options:
        """Return these options for an inner compile, whose nets pass through `convert` to `on_improvement`."""
        callback = self.on_improvement
        return replace(self, on_improvement=lambda net: callback(convert(net))) if callback else self
