"""The layout pipeline: columns, slot order, rows and tracks."""

from collections.abc import Iterator
from itertools import combinations

from mplogic.diagrams.schematic.layout.columns import assign_columns
from mplogic.diagrams.schematic.layout.model import Plan, build_plan
from mplogic.diagrams.schematic.layout.ordering import Order, apply_order, find_candidate_orders
from mplogic.diagrams.schematic.layout.rows import assign_rows
from mplogic.diagrams.schematic.layout.tracks import assign_tracks
from mplogic.net.net import Net

_CROSSING_COST, _OUTPUT_INVERSION_COST = 2.5, 8
"""The costs of a crossing and of two outputs in inverted order, in rows of vertical wire."""
_MAX_ORDERS, _ROUTING_BUDGET, _SWAP_BUDGET = 4, 400, 2_000
"""The budgets let a smaller net route and compare more orders, since each of its bends is more visible."""


def compute_layout(net: Net) -> Plan:
    """Return a deterministic plan of `net` in which every slot has a row and every hyperedge a track.

    >>> from mplogic.net.unit import Unit
    >>> plan = compute_layout(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]))
    >>> [[slot.name for slot in column] for column in plan.columns]
    [['a', 'b'], ['y'], ['y']]
    """
    plan = build_plan(net, assign_columns(net))
    size = 1 + sum(len(hyperedge.sinks) for hyperedge in plan.hyperedges)
    orders = find_candidate_orders(plan)[: max(1, min(_MAX_ORDERS, _ROUTING_BUDGET // size))]
    _route_order(
        plan, _select_best_order(plan, orders, _SWAP_BUDGET // size**2) if size < _ROUTING_BUDGET // 2 else orders[0]
    )
    return plan


def _select_best_order(plan: Plan, orders: list[Order], max_swaps: int) -> Order:
    """Return the order with the lowest routing cost, among `orders` and up to `max_swaps` neighbours of the best."""
    rank = {output: position for position, output in enumerate(orders[0][-1])}

    def compute_cost(order: Order) -> float:
        return _route_order(plan, order) + _OUTPUT_INVERSION_COST * sum(
            rank[a] > rank[b] for a, b in combinations(order[-1], 2)
        )

    costs = {order: compute_cost(order) for order in orders}
    for _ in range(max_swaps):
        neighbours = _enumerate_adjacent_swaps(min(costs, key=costs.__getitem__))
        if (order := next((order for order in neighbours if order not in costs), None)) is None:
            break
        costs[order] = compute_cost(order)
    return min(costs, key=costs.__getitem__)


def _enumerate_adjacent_swaps(order: Order) -> Iterator[Order]:
    """Yield the orders one adjacent swap from `order`, which minimizes only an estimate of the cost."""
    for index, column in enumerate(order[1:-1], 1):
        for position in range(1, len(column)):
            swapped = (*column[: position - 1], column[position], column[position - 1], *column[position + 1 :])
            inner = (*order[:index], swapped, *order[index + 1 : -1])
            # Outputs follow their units, because a crossing just before them makes their labels ambiguous.
            yield (*inner, tuple(sorted(order[-1], key=lambda output: inner[-1].index(output.hyperedges[0].root.slot))))


def _route_order(plan: Plan, order: Order) -> float:
    """Route `plan` with its slots in `order`, and return the cost."""
    apply_order(plan, order)
    return assign_rows(plan) + _CROSSING_COST * assign_tracks(plan)
