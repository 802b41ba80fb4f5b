"""Algebraic factoring of sums of products: `ab + ac + bd + cd` becomes `(a + d)(b + c)`.

Local rewrites are slow to find such forms. The method is division by a kernel, as in SIS's quick factoring. A cube is a
set of literals.
"""

from collections import Counter

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import AND, FALSE, OR, THRESHOLD, XOR, Graph

Cube = frozenset[int]
_MAX_RECURSION_DEPTH = 60
_MAX_CUBES = 1000
"""Division is quadratic in the cube count, so a longer sum is factored in chunks of this size."""


def factor_graph(graph: Graph) -> Graph:
    """Return a graph equivalent to the combinational `graph`, with each OR of ANDs factored."""
    builder = GraphBuilder()
    literal_map = [FALSE, *(builder.create_input() for _ in range(graph.input_count))]
    products: dict[int, Cube] = {}
    start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()
    for node, kind in enumerate(graph.kind[len(literal_map) :].tolist(), len(literal_map)):
        span = slice(start[node], start[node + 1])
        literals = [literal_map[x >> 1] ^ (x & 1) for x in fanin[span]]
        if kind == OR:
            cubes = sorted({products.get(x, frozenset([x])) for x in literals}, key=sorted)
            sums = [
                _build_factored_sum(builder, cubes[offset : offset + _MAX_CUBES], 0)
                for offset in range(0, len(cubes), _MAX_CUBES)
            ]
            literal_map.append(builder.create_or(sums))
        elif kind == THRESHOLD:
            literal_map.append(builder.create_threshold(literals, weight[span], int(graph.threshold[node])))
        else:
            literal_map.append(builder.create_xor(literals) if kind == XOR else builder.create_and(literals))
        if kind == AND:
            products[literal_map[-1]] = frozenset(literals)
    return builder.build_graph(literal_map[x >> 1] ^ (x & 1) for x in graph.outputs.tolist())


def _build_factored_sum(builder: GraphBuilder, cubes: list[Cube], depth: int) -> int:
    """Add the factored OR of `cubes` to `builder` and return its literal. `depth` is the recursion depth."""
    terms = []
    while (
        depth < _MAX_RECURSION_DEPTH
        and frozenset() not in cubes
        and (literal := _find_most_frequent_literal(cubes)) is not None
    ):
        divisor = _find_kernel(cubes, literal)
        quotient = _divide_cubes(cubes, divisor)
        if len(quotient) > 1 and not frozenset.intersection(*quotient):
            divisor = _divide_cubes(cubes, quotient)
        else:
            quotient = [frozenset.intersection(*(cube for cube in cubes if literal in cube))]
            divisor = _divide_cubes(cubes, quotient)
        terms.append(
            builder.create_and(
                [_build_factored_sum(builder, quotient, depth + 1), _build_factored_sum(builder, divisor, depth + 1)]
            )
        )
        covered = {left | right for left in quotient for right in divisor}
        cubes = [cube for cube in cubes if cube not in covered]
    return builder.create_or(terms + [builder.create_and(sorted(cube)) for cube in cubes])


def _find_most_frequent_literal(cubes: list[Cube]) -> int | None:
    """Return the literal that occurs in the most `cubes`, or None if no literal occurs twice."""
    counts = Counter(literal for cube in cubes for literal in cube)
    literal = max(sorted(counts), key=counts.__getitem__, default=None)
    return literal if literal is not None and counts[literal] > 1 else None


def _find_kernel(cubes: list[Cube], literal: int | None) -> list[Cube]:
    """Divide `cubes` by `literal`, and then by the most frequent literal, until no two cubes have one in common."""
    while literal is not None:
        cubes = [cube - {literal} for cube in cubes if literal in cube]
        literal = _find_most_frequent_literal(cubes)
    return cubes


def _divide_cubes(cubes: list[Cube], divisor: list[Cube]) -> list[Cube]:
    """Return the algebraic quotient: the cubes whose product with every cube of `divisor` is in `cubes`."""
    cube_set = set(cubes)
    remainders = [cube - divisor[0] for cube in cubes if divisor[0] <= cube]
    return [
        remainder
        for remainder in remainders
        if all(
            remainder.isdisjoint(divisor_cube) and remainder | divisor_cube in cube_set for divisor_cube in divisor[1:]
        )
    ]
