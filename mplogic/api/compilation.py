"""Compiling a source to a net."""

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Unpack

from mplogic.api.options import get_compile_keywords, pop_options
from mplogic.api.reading import load, read
from mplogic.base.deadline import Deadline
from mplogic.base.keywords import COMPILE_OPTIONS, READING_OPTIONS, accept_keywords

if TYPE_CHECKING:
    from mplogic.net.cells import Library
    from mplogic.net.net import Net
    from mplogic.sources import ReadKeywords
    from mplogic.spec.spec import Source
    from mplogic.synthesis.options import Construction, Effort, Goal, Model, Timing
    from mplogic.synthesis.pareto import Tradeoffs


@accept_keywords(READING_OPTIONS)
def compile(
    source: Any,
    *,
    model: Model = "mp",
    optimize: Goal = "units",
    effort: Effort = "normal",
    max_fanin: int | None = None,
    max_weight: int = 255,
    max_depth: int | None = None,
    max_fanout: int | None = None,
    tolerate: float | None = None,
    cells: Library | str | os.PathLike[str] | None = None,
    construction: Construction | None = None,
    timing: Timing = "instant",
    max_delay: int | None = None,
    max_latency: int | None = None,
    min_threshold: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    initial: Net | str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    on_improvement: Callable[[Net], None] | None = None,
    **reading: Unpack[ReadKeywords],
) -> Net:
    """Return a small net that implements `source`.

    The net is verified against the source: `net.report.verdict` is true if it was proved equal. If no net meets a
    constraint, an `InputError` reports the best value reached.

    Args:
        source: Any source that `read` accepts.
        model: "mp" for positive weights and vetoing inhibitors, or "threshold" for weights of either sign.
        optimize: The cost to minimize: "units", "depth", "synapses" or "weights". "none" builds the logic as written.
        effort: The search effort: "fast", "normal", "high", or "max" to search until `time_limit` or Ctrl-C.
        max_fanin: Maximum number of synapses into a unit.
        max_weight: Maximum absolute weight.
        max_depth: Maximum number of units on a path from an input to an output.
        max_fanout: Maximum number of synapses out of a unit or input.
        tolerate: The weight error, from 0 to 25 percent, under which the net must stay correct.
        cells: The library to which every unit must belong: "majority", a library file or a `Library`.
        construction: An unoptimized textbook construction to build: "gates", "decoder" or "minsky".
        timing: "instant", or "stepped" for a delay of at least one step on every synapse.
        max_delay: Maximum number of steps that a synapse takes with stepped timing. The default is 1.
        max_latency: Maximum number of steps by which the outputs lag those of the source.
        min_threshold: Minimum threshold of a unit. 1 forbids units that fire without input.
        time_limit: Seconds after which the search returns its best net so far.
        seed: The random seed of the search.
        jobs: The number of cores to use. The default is all that the process may use.
        initial: A net, or its file, to start from. It must be proved equal to the source. If it meets the model and
            the limits, the result is never worse.
        scheduler: At effort "max", the address of a Dask scheduler whose workers run the search.
        on_improvement: At effort "max", a function to call with each better net as the search goes. Each is proved.
        **reading: The keywords of `read`.

    >>> net = compile("a & b")
    >>> len(net.units), net.units[0].threshold, bool(net.report.verdict)
    (1, 2, True)
    """
    from mplogic.jit.threads import limit_cores
    from mplogic.synthesis.compilation import compile_source
    from mplogic.synthesis.options import Options

    if cells is not None:
        from mplogic.formats.netlists.cell_library import load_library

        cells = load_library(cells, reading.get("encoding"))
    options = Options(
        model,
        optimize,
        effort,
        max_fanin,
        max_weight,
        timing,
        time_limit,
        max_depth,
        max_fanout,
        tolerate,
        cells,
        construction,
        max_delay=max_delay,
        max_latency=max_latency,
        min_threshold=min_threshold,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        on_improvement=on_improvement,
    )
    with Deadline(time_limit).make_current(), limit_cores(jobs):
        parsed_source = read(source, **reading)
        return compile_source(
            parsed_source, options, load(initial) if isinstance(initial, str | os.PathLike) else initial
        )


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS)
def explore(source: Any, *, by: Iterable[str] | str | None = None, **options: Any) -> Tradeoffs:
    """Compile `source` for each goal and under tighter constraints, and return the Pareto-optimal nets.

    The result is a sequence of nets that prints as a table and has a `draw` method.

    Args:
        source: Any source that `read` accepts.
        by: The costs to compare, named as in `Net.costs`. The default is units, synapses, depth, weights and tolerance.
        **options: The keywords of `read` and `compile`, which apply to every net. `time_limit` is the total for all
            nets.

    >>> [(len(net.units), net.depth) for net in explore("a & b & c", by=["units", "max_fanin"])]
    [(1, 1), (2, 2)]
    """
    from functools import partial

    from mplogic.synthesis.pareto import explore_tradeoffs

    compile_options = pop_options(options, get_compile_keywords())
    if compile_options.get("cells") is not None:
        from mplogic.formats.netlists.cell_library import load_library

        compile_options["cells"] = load_library(compile_options["cells"], options.get("encoding"))
    with Deadline(compile_options.get("time_limit")).make_current() as deadline:
        parsed_source = read(source, **options)
        with deadline.catch_interrupt():
            return explore_tradeoffs(partial(compile, parsed_source), compile_options, by)


def to_net(source: Any, **options: Any) -> Net:
    """Return `source` as a net, compiling it unless it is a net and `options` has no keyword of `compile`."""
    from mplogic.net.net import Net

    compile_options = pop_options(options, get_compile_keywords())
    with Deadline(compile_options.get("time_limit")).make_current():
        parsed_source = read(source, **options)
        net = (
            parsed_source
            if isinstance(parsed_source, Net) and not compile_options
            else compile(parsed_source, **compile_options)
        )
    if net is not parsed_source and net.report and not net.report.verdict:
        warnings.warn(f"the proof of the net is {net.report.verdict}", stacklevel=4)
    return net


def read_or_compile(source: Any, options: dict[str, Any]) -> Source:
    """Return `source` compiled if `options` has a keyword of `compile`, and otherwise only read."""
    return read(source, **options) if options.keys().isdisjoint(get_compile_keywords()) else to_net(source, **options)
