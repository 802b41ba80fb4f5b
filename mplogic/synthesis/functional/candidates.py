"""The entry points of functional synthesis: candidate nets for a spec, and proofs of minimality."""

from dataclasses import replace
from typing import NamedTuple

from mplogic.base.deadline import Deadline
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import compute_rank_key, is_legal_net, is_legal_unit
from mplogic.synthesis.functional.blas_threads import limit_blas_threads
from mplogic.synthesis.functional.byte_tables import ByteTable, count_inputs
from mplogic.synthesis.functional.four_inputs.lookup import find_legal_minimal_net
from mplogic.synthesis.functional.lower_bounds import compute_lower_bound, count_distinct_outputs
from mplogic.synthesis.functional.reduced_spec import reduce_spec
from mplogic.synthesis.functional.single_unit import find_single_layer_net, find_single_unit
from mplogic.synthesis.functional.weight_minimization import minimize_weights
from mplogic.synthesis.functional.wide_specs import infer_verified_net
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.options import Options
from mplogic.verification.verdict import Verdict


class Candidate(NamedTuple):
    net: IndexedNet
    is_minimal: bool
    """True if it was proved that no net within the model and limits has fewer units."""
    verdict: Verdict | None = None
    """The proof of equivalence to the spec, if the method that found `net` already ran the verifier."""


def find_candidates(spec: Spec, options: Options, deadline: Deadline) -> list[Candidate]:
    """Return nets within the model and limits for a `spec` without delays. The list is empty if no method applies."""
    reduced, options = reduce_spec(spec), _add_implied_limits(options)
    if reduced is None:
        return _find_wide_candidates(spec, options, deadline)
    results = _find_table_candidates(reduced.targets, options, deadline)
    return [Candidate(reduced.expand_net(net), is_minimal) for net, is_minimal, _ in results]


def search_smaller_net(spec: Spec, best: IndexedNet, options: Options, deadline: Deadline) -> Candidate:
    """Return `best` or a better net for `spec`, and whether it is minimal.

    Any legal net is better than an illegal one.
    """
    reduced, unit_count, options = reduce_spec(spec), len(best.units), _add_implied_limits(options)
    if reduced is None:
        is_minimal = unit_count <= len(spec.outputs) and unit_count == count_distinct_outputs(spec)
        return Candidate(best, is_minimal and is_legal_net(best, options))
    if not len(reduced.targets):
        return Candidate(reduced.expand_net(IndexedNet(0, (), ())), True)
    if unit_count == 1 and is_optimal_for_goal(best, options):
        return Candidate(best, True)
    if (lookup_net := find_legal_minimal_net(reduced.targets, options)) and is_optimal_for_goal(lookup_net, options):
        if (expanded := reduced.expand_net(lookup_net)) != best:
            best = min(expanded, best, key=lambda net: compute_rank_key(net, options))
        return Candidate(best, len(best.units) == len(lookup_net.units))

    from mplogic.synthesis.functional.exact import run_exact_synthesis

    with limit_blas_threads():
        smaller, lower_bound = run_exact_synthesis(
            reduced.targets, best, compute_lower_bound(reduced.targets, options, unit_count), options, deadline
        )
    if smaller is not None:
        best = min(best, reduced.expand_net(smaller), key=lambda net: compute_rank_key(net, options))
    return Candidate(best, len(best.units) == lower_bound and is_legal_net(best, options))


def is_optimal_for_goal(minimal_net: IndexedNet, options: Options) -> bool:
    """Return whether `minimal_net`, which has the fewest units, is legal and also optimal for `options.optimize`."""
    if not minimal_net.units or not is_legal_net(minimal_net, options):
        return not minimal_net.units
    if options.optimize == "units":
        return not options.cells or len({cell.area for cell in options.cells}) == 1
    if options.optimize == "depth":
        return minimal_net.depth <= 2
    return options.optimize == "synapses" and len(minimal_net.units) == 1


def _add_implied_limits(options: Options) -> Options:
    """Return `options` with the fan-in and weight limits that its cells imply, to tighten searches and bounds."""
    if not options.cells:
        return options
    max_fanin = max(2, *(len(cell.weights) for cell in options.cells))
    weight = max([abs(weight) for cell in options.cells for weight in cell.weights], default=1)
    if options.tolerate:  # larger weights may be more tolerant
        weight = options.max_weight
    return replace(
        options, max_fanin=min(max_fanin, options.max_fanin or max_fanin), max_weight=min(weight, options.max_weight)
    )


@limit_blas_threads()
def _find_wide_candidates(spec: Spec, options: Options, deadline: Deadline) -> list[Candidate]:
    """Return at most one candidate for a `spec` that is too large to tabulate."""
    net, verdict = find_single_layer_net(spec, options), None
    if net is None or not is_legal_net(net, options):
        net, verdict = infer_verified_net(spec, options, deadline) or (None, None)
    return [] if net is None else [Candidate(net, len(net.units) == count_distinct_outputs(spec), verdict)]


def _find_table_candidates(targets: ByteTable, options: Options, deadline: Deadline) -> list[Candidate]:
    """Return candidates for the truth table `targets`, from the four-input table and from the searches."""
    if not len(targets):
        return [Candidate(IndexedNet(count_inputs(targets), (), ()), True)]
    lookup_net = find_legal_minimal_net(targets, options)
    if lookup_net is not None and is_optimal_for_goal(lookup_net, options):
        return [Candidate(lookup_net, True)]
    results = _search_table_candidates(targets, options, deadline)
    return results + ([] if lookup_net is None else [Candidate(minimize_weights(lookup_net, options), True)])


@limit_blas_threads()
def _search_table_candidates(targets: ByteTable, options: Options, deadline: Deadline) -> list[Candidate]:
    """Return at most one candidate for `targets`: a single unit, or the result of the heuristic search."""
    input_count = count_inputs(targets)
    if len(targets) == 1 and (unit := find_single_unit(targets[0], options)) and is_legal_unit(unit, options):
        return [Candidate(IndexedNet(input_count, (unit,), (input_count,)), True)]

    from mplogic.synthesis.functional.heuristic_search import list_depth_limits, search_table
    from mplogic.synthesis.functional.partial_net import UNLIMITED

    lower_bound = compute_lower_bound(targets, options, UNLIMITED)
    # A unit with a larger weight rarely meets `options.tolerate`, so the search excludes it.
    max_weight = min(options.max_weight, int(50 / options.tolerate)) if options.tolerate else options.max_weight
    for max_depth in list_depth_limits(options):
        best = search_table(targets, replace(options, max_weight=max_weight), max_depth, lower_bound, deadline)
        if best and is_legal_net(best := minimize_weights(best, options), options):
            return [Candidate(best, len(best.units) == lower_bound)]
    return []
