"""Convert a spec or a net to sympy expressions.

A sympy expression is a tree, which can be exponentially larger than a graph with shared gates. The size is therefore
computed first, and an expression too large to print is never built.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import sympy

from mplogic.base import limits
from mplogic.base.unique_names import make_name_unique
from mplogic.graph.graph import AND, OR, THRESHOLD, XOR, Graph
from mplogic.spec.spec import Source
from mplogic.spec.symbolic.operators import Delay

_LIMIT_SUFFIX = " or more for sympy (a netlist file can hold them)"
_MAX_PRODUCTS = 128
"""A unit whose sum of products has more terms than this stays an inequality."""
_CLASSES = {AND: sympy.And, OR: sympy.Or, XOR: sympy.Xor}


class _Gate(NamedTuple):
    kind: int
    literals: list[int]
    weights: Sequence[int] = ()
    threshold: int = 0
    products: list[list[int]] | None = None
    """For a THRESHOLD gate, the minimal sets of literals that reach the threshold. None if there are too many."""


def to_sympy(source: Source) -> dict[str, Any]:
    """Return an expression in And, Or, Xor and Not for each output of `source`. A wide unit stays an inequality.

    Past values are written with `Delay`. An internal signal that is delayed gets its own entry, such as `_d1`.

    >>> from mplogic.spec.expressions import read_expressions
    >>> to_sympy(read_expressions("2a + b + c >= 3"))
    {'y': a & (b | c)}
    """
    graph = source.logic
    roots = dict(zip(source.outputs, graph.outputs.tolist(), strict=True))
    leaves = [sympy.false, *map(sympy.Symbol, source.inputs), *_build_delays(graph, source.inputs, roots)]
    gates = _collect_gates(graph, list(roots.values()))
    _check_size(gates, list(roots.values()))
    expressions = dict(enumerate(leaves))

    def get_expression(literal: int) -> Any:
        return sympy.Not(expressions[literal >> 1]) if literal & 1 else expressions[literal >> 1]

    for node, gate in gates.items():
        if gate.kind != THRESHOLD:
            expressions[node] = _CLASSES[gate.kind](*map(get_expression, gate.literals))
        elif gate.products is not None:
            shared = set(gate.literals).intersection(*gate.products)
            remaining_products = (
                sympy.And(*(get_expression(x) for x in product if x not in shared)) for product in gate.products
            )
            expressions[node] = sympy.And(*map(get_expression, shared), sympy.Or(*remaining_products))
        else:
            bits = (sympy.Piecewise((1, get_expression(x)), (0, True)) for x in gate.literals)
            total = sympy.Add(*(weight * bit for weight, bit in zip(gate.weights, bits, strict=True)))
            expressions[node] = sympy.Ge(total, gate.threshold, evaluate=False)
    return {name: get_expression(literal) for name, literal in roots.items()}


def _build_delays(graph: Graph, inputs: Sequence[str], roots: dict[str, int]) -> list[Any]:
    """Return a `Delay` for each register of `graph`. Add each unnamed signal that is delayed to `roots`."""
    limits.check_limit(graph.delay_count, limits.SYMPY_SIZE, "delays for sympy")
    used_names = {*inputs, *roots}
    name_by_literal = {x: name for name, x in roots.items() if name not in inputs}
    name_by_literal |= {2 * node: name for node, name in enumerate(inputs, 1)}
    delays: list[Any] = []
    for driver, start in zip(graph.delayed.tolist(), graph.initial.tolist(), strict=True):
        index = (driver >> 1) - 1 - len(inputs)
        if (
            driver not in name_by_literal
            and not driver & 1
            and 0 <= index < len(delays)
            and delays[index].args[2] == start
        ):
            signal, steps, _ = delays[index].args
            delays.append(Delay(signal, steps + 1, start))
            continue
        if driver not in name_by_literal:
            name = make_name_unique(f"_d{len(delays) + 1}", used_names)
            name_by_literal[driver], roots[name] = name, driver
        delays.append(Delay(sympy.Symbol(name_by_literal[driver]), 1, start))
    return delays


def _collect_gates(graph: Graph, roots: list[int]) -> dict[int, _Gate]:
    """Return the gates in the cones of the literals `roots`, keyed by node, in topological order."""
    start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()

    @cache
    def get_gate(node: int) -> _Gate:
        span, kind = slice(start[node], start[node + 1]), int(graph.kind[node])
        if kind == THRESHOLD:
            return _normalize_threshold_gate(fanin[span], weight[span], int(graph.threshold[node]))
        return _Gate(kind, fanin[span])

    used, gates, operand_count = {literal >> 1 for literal in roots}, {}, 0
    for node in reversed(range(graph.first_gate, graph.node_count)):
        if node not in used:
            continue
        kind, literals, pending = get_gate(node).kind, [], get_gate(node).literals[::-1]
        while pending:  # sympy would flatten nested gates of one kind too, but repeatedly at each level
            limits.check_limit(operand_count := operand_count + 1, 2 * limits.SYMPY_SIZE, "operands" + _LIMIT_SUFFIX)
            x = pending.pop()
            if kind != THRESHOLD and not x & 1 and get_gate(x >> 1).kind == kind:
                pending += get_gate(x >> 1).literals
            else:
                literals.append(x)
        gates[node] = get_gate(node)._replace(literals=literals)
        used.update(literal >> 1 for literal in literals)
    return dict(reversed(gates.items()))


def _normalize_threshold_gate(literals: list[int], weights: list[int], threshold: int) -> _Gate:
    """Return the inequality with positive weights in descending order, or the equivalent AND or OR."""
    merged: dict[int, int] = defaultdict(int)
    for literal, weight in zip(literals, weights, strict=True):
        merged[literal ^ (weight < 0)] += abs(weight)
        threshold -= min(weight, 0)
    literals = sorted((x for x in merged if merged[x]), key=lambda x: -merged[x])
    weights = [merged[x] for x in literals]
    if not 0 < threshold <= sum(weights):
        return _Gate(AND if threshold <= 0 else OR, [])
    if weights[-1] >= threshold or sum(weights[:-1]) < threshold:
        return _Gate(OR if weights[-1] >= threshold else AND, literals)
    return _Gate(THRESHOLD, literals, weights, threshold, _enumerate_products(literals, weights, threshold))


def _enumerate_products(literals: list[int], weights: list[int], threshold: int) -> list[list[int]] | None:
    """Return the minimal sets of `literals` that reach `threshold`, or None if there are more than `_MAX_PRODUCTS`.

    `weights` must be positive and in descending order.
    """
    suffix_sums = list(accumulate(reversed(weights), initial=0))[::-1]
    products: list[list[int]] = []
    pending: list[tuple[list[int], int, int]] = [([], 0, threshold)]
    while pending and len(products) + len(pending) <= _MAX_PRODUCTS:  # each pending entry yields at least one product
        product, index, deficit = pending.pop()
        while deficit > 0:
            if suffix_sums[index + 1] >= deficit:
                if len(pending) > _MAX_PRODUCTS:
                    return None
                pending.append((product.copy(), index + 1, deficit))
            product.append(literals[index])
            index, deficit = index + 1, deficit - weights[index]
        products.append(product)
    return None if pending else products


def _check_size(gates: dict[int, _Gate], roots: list[int]) -> None:
    """Raise `LimitError` if the expression trees of the literals `roots` would be too large or too deep for sympy."""
    size: dict[int, int] = {}
    depth: dict[int, int] = {}
    for node, gate in gates.items():
        operands = [x for product in gate.products for x in product] if gate.products else gate.literals
        size[node] = sum(size.get(x >> 1, 1) for x in operands)
        depth[node] = max([depth.get(x >> 1, 0) for x in operands], default=0) + (2 if gate.kind == THRESHOLD else 1)
        limits.check_limit(size[node], limits.SYMPY_SIZE, "symbols" + _LIMIT_SUFFIX)
        limits.check_limit(depth[node], limits.SYMPY_DEPTH, "levels" + _LIMIT_SUFFIX)
    limits.check_limit(sum(size.get(x >> 1, 1) for x in roots), limits.SYMPY_SIZE, "symbols" + _LIMIT_SUFFIX)
