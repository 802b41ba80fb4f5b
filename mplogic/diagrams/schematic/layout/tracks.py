"""Assign each hyperedge a vertical track in its channel."""

from typing import NamedTuple

from mplogic.diagrams.schematic.layout.model import Hyperedge, Plan

_OVERLAP_COST = 1_000
"""The cost of two hyperedges on one row. A crossing costs 1."""


class _Span(NamedTuple):
    """A hyperedge, with the rows on which it meets the left and right sides of its channel."""

    hyperedge: Hyperedge
    left: set[int]
    right: set[int]
    top: int
    bottom: int


def assign_tracks(plan: Plan) -> int:
    """Order each channel's hyperedges from left to right. Return the crossing count plus a detour penalty."""
    channels: list[list[_Span]] = [[] for _ in plan.columns[1:]]
    for hyperedge in plan.hyperedges:
        hyperedge.track = None
        for terminal in hyperedge.terminals:
            terminal.detour = False
        left = {terminal.row for terminal in hyperedge.terminals if terminal.slot.column == hyperedge.channel}
        right = {terminal.row for terminal in hyperedge.terminals if terminal.slot.column != hyperedge.channel}
        channels[hyperedge.channel].append(_Span(hyperedge, left, right, min(left | right), max(left | right)))
    return sum(map(_route_channel, channels))


def _route_channel(spans: list[_Span]) -> int:
    """Assign tracks and detours to the `spans` of one channel, and return their cost."""
    straight = [span.top for span in spans if span.top == span.bottom]
    order = _order_spans([span for span in spans if span.top < span.bottom])
    cost = 0
    for index, span in enumerate(order):
        earlier = [other for other in order[:index] if other.top <= span.bottom and span.top <= other.bottom]
        span.hyperedge.track = 1 + max([other.hyperedge.track or 0 for other in earlier], default=-1)
        cost += sum(span.top < row < span.bottom for row in straight)
        for other in earlier:
            cost += _compute_pair_cost(other, span) % _OVERLAP_COST
            for terminal in other.hyperedge.terminals:
                if terminal.slot.column != other.hyperedge.channel and terminal.row in span.left:
                    terminal.detour = True
                    cost += 3
    return cost


def _order_spans(spans: list[_Span]) -> list[_Span]:
    """Return `spans` from left to right, by repeatedly removing each and inserting it where it costs least."""
    order: list[_Span] = []
    for span in spans * (3 if len(spans) < 60 else 2):
        order = [other for other in order if other is not span]
        best = position = cost = 0
        for index, other in enumerate(order, 1):
            if other.top <= span.bottom and span.top <= other.bottom:
                cost += _compute_pair_cost(other, span) - _compute_pair_cost(span, other)
            if cost < best:
                best, position = cost, index
        order.insert(position, span)
    return order


def _compute_pair_cost(first: _Span, second: _Span) -> int:
    """Return the cost of placing the track of `first` to the left of that of `second`."""
    crossings = sum(second.top <= row <= second.bottom for row in first.right)
    crossings += sum(first.top <= row <= first.bottom for row in second.left)
    return crossings + _OVERLAP_COST * len(first.right & second.left)
