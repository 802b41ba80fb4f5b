"""Boolean functions as integer sums of threshold functions, which take one level regardless of the term count.

A literal is `2 * node`, plus 1 if it is complemented. A term is a cube (an AND of literals) times an optional core (any
other threshold function). That product is again one unit, so two sums can be multiplied if at most one has cores.
"""

from collections.abc import Iterable

Weights = tuple[tuple[int, int], ...]
"""(literal, positive weight) pairs."""
Core = tuple[Weights, int] | None
"""The weights and threshold of a threshold function, or None for constant true."""
Term = tuple[frozenset[int], Core]
Sum = dict[Term, int]
"""The coefficient of each term."""

ONE: Term = frozenset(), None


def make_threshold_sum(weights: Iterable[tuple[int, int]], threshold: int) -> Sum:
    """Return `sum(weight * literal) >= threshold` as a sum of at most one term. Weights may be negative or repeat.

    >>> make_threshold_sum([(2, 2), (4, 1), (6, -1)], 2)
    {(frozenset({2}), (((4, 1), (7, 1)), 1)): 1}
    """
    signed_weights: dict[int, int] = {}
    for literal, weight in weights:
        if literal & 1:
            literal, weight, threshold = literal ^ 1, -weight, threshold - weight
        signed_weights[literal] = signed_weights.get(literal, 0) + weight
    threshold -= sum([weight for weight in signed_weights.values() if weight < 0])
    if threshold <= 0:
        return {ONE: 1}
    positive_weights = [
        (literal + (weight < 0), min(abs(weight), threshold)) for literal, weight in signed_weights.items() if weight
    ]
    slack = sum([weight for _, weight in positive_weights]) - threshold
    if slack < 0:
        return {}
    cube = frozenset([literal for literal, weight in positive_weights if weight > slack])
    threshold -= sum([weight for _, weight in positive_weights if weight > slack])
    core_weights = sorted(
        [(literal, min(weight, threshold)) for literal, weight in positive_weights if weight <= slack]
    )
    return {(cube, (tuple(core_weights), threshold) if threshold > 0 else None): 1}


def to_inequality(term: Term) -> tuple[Weights, int]:
    """Return the weights and threshold of the unit that computes `term`."""
    cube, core = term
    weights, threshold = core or ((), 0)
    cube_weight = sum([weight for _, weight in weights]) - threshold + 1
    return (*weights, *[(literal, cube_weight) for literal in sorted(cube)]), threshold + cube_weight * len(cube)


def compute_max_weight(core: tuple[Weights, int]) -> int:
    """Return the largest weight in the product of `core` and any cube."""
    weights = [weight for _, weight in core[0]]
    return max(*weights, sum(weights) - core[1] + 1)


def is_unit(term: Term) -> bool:
    """Return whether `term` needs a unit, being neither a constant nor a literal."""
    return len(term[0]) > 1 or term[1] is not None


def complement_term(term: Term) -> Sum:
    """Return the complement of `term` as a sum of at most one term."""
    weights, threshold = to_inequality(term)
    return make_threshold_sum([(literal, -weight) for literal, weight in weights], 1 - threshold)


def make_majority(term: Term, first: int, second: int) -> Sum:
    """Return the majority of `term` and the literals `first` and `second`, as a sum of at most one term."""
    weights, threshold = to_inequality(term)
    scale = max(threshold, sum([weight for _, weight in weights]) - threshold + 1)
    return make_threshold_sum([*weights, (first, scale), (second, scale)], threshold + scale)


def make_parity(literals: list[int]) -> Sum:
    """Return the XOR of `literals`: their count, minus 2 for each positive even number that it reaches."""
    unit_weights = [(literal, 1) for literal in literals]
    literal_count: Sum = {(frozenset([literal]), None): 1 for literal in literals}
    return combine_sums(
        (1, literal_count),
        *[(-2, make_threshold_sum(unit_weights, even)) for even in range(2, len(unit_weights) + 1, 2)],
    )


def combine_sums(*scaled_sums: tuple[int, Sum]) -> Sum:
    """Return the linear combination of the (factor, sum) pairs in `scaled_sums`."""
    total: Sum = {}
    for factor, terms in scaled_sums:
        for term, coefficient in terms.items():
            total[term] = total.get(term, 0) + factor * coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def complement_sum(terms: Sum) -> Sum:
    """Return `1 - terms`."""
    return combine_sums((1, {ONE: 1}), (-1, terms))


def multiply_sums(left: Sum, right: Sum, shared_nodes: frozenset[int]) -> Sum:
    """Return the product of two sums, of which at most one has cores. `shared_nodes` are the nodes that both read."""
    if not shared_nodes:
        return {(a | b, p or q): m * n for (a, p), m in left.items() for (b, q), n in right.items()}
    total: Sum = {}
    contradictions = [frozenset([2 * node, 2 * node + 1]) for node in shared_nodes]
    for (a, p), m in left.items():
        for (b, q), n in right.items():
            cube, core = a | b, p or q
            if not any(map(cube.issuperset, contradictions)):
                for term in _cofactor_core(cube, core) if core else [(cube, None)]:
                    total[term] = total.get(term, 0) + m * n
    return _merge_terms({term: coefficient for term, coefficient in total.items() if coefficient}, shared_nodes)


def _cofactor_core(cube: frozenset[int], core: tuple[Weights, int]) -> list[Term]:
    """Return `cube` times `core` cofactored by `cube`, as a list of at most one term."""
    weights, threshold = core
    free_weights = [(literal, weight) for literal, weight in weights if literal not in cube and literal ^ 1 not in cube]
    if len(free_weights) == len(weights):
        return [(cube, core)]
    threshold -= sum([weight for literal, weight in weights if literal in cube])
    return [
        (cube | implied_cube, reduced_core)
        for implied_cube, reduced_core in make_threshold_sum(free_weights, threshold)
    ]


def _merge_terms(terms: Sum, nodes: frozenset[int]) -> Sum:
    """Simplify `terms` in place by `ax + ax' = a` and `a - ax = ax'`, for each `x` in `nodes`, and return it."""
    literals = {2 * node + phase for node in nodes for phase in (0, 1)}
    pending = list(terms)
    while pending and len(terms) > 1:
        cube, core = term = pending.pop()
        for literal in cube & literals if term in terms else ():
            parent = cube - {literal}, core
            sibling = parent[0] | {literal ^ 1}, core
            if terms.get(sibling) == terms[term] and parent not in terms:
                terms[parent] = terms.pop(sibling)
                pending.append(parent)
            elif terms.get(parent) == -terms[term] and sibling not in terms:
                terms[sibling] = terms.pop(parent)
                pending.append(sibling)
            else:
                continue
            del terms[term]
            break
    return terms
