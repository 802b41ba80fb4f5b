"""Convert a layout to pixels: column positions, and wires with their junctions, delays, weights and endings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from mplogic.diagrams.render.scene import Circle, Mark, Point, Text, create_polyline, move_towards
from mplogic.diagrams.render.typography import estimate_text_width, format_display_number
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.layout.model import Hyperedge, Plan, Slot, Terminal
from mplogic.diagrams.schematic.symbols import RADIUS, Body
from mplogic.net.unit import Synapse

ROW_PITCH = 22
_TRACK_PITCH, _CORNER_RADIUS, _WEIGHT_SIZE = 14, 9, 14
_APPROACH_LENGTH = 46
"""The distance left of a unit's centre at which its lanes are still horizontal."""
_MAX_CIRCLE_FANIN = 7
"""More synapses than this do not fit around a circle."""
_APPROACH_ANGLES = 0, 32, 61, 90
"""The angle in degrees at which a lane meets its unit, by row offset, for evenly spaced endings."""

Signal = tuple[str, int]
"""A signal's name and its delay in steps."""
SignalStateGetter = Callable[[Signal], tuple[bool | None, str]]
"""Returns whether a signal is on (None if that is not shown), and the tag of its marks."""
SynapseAddresser = Callable[[str, Synapse], str]
"""Returns the address by which the HTML page finds a synapse of the named unit."""


class Column(NamedTuple):
    """The x coordinates of the parts of a column, from left to right."""

    left: float
    weights: float
    """Delay boxes end here, and weights begin."""
    centre: float
    right: float
    """The first track of the next channel."""


class Wiring:
    """The wires of `plan`. `extra_widths` and `note_widths` are each unit's extra width and axon text width."""

    def __init__(
        self, plan: Plan, extra_widths: Mapping[str, float], note_widths: Mapping[str, float], mark_delays: bool
    ) -> None:
        self._plan, self._extra_widths, self._mark_delays = plan, extra_widths, mark_delays
        self._return_delays = self._find_shared_return_delays() if mark_delays else {}
        self.columns = self._position_columns(note_widths)

    def get_body(self, slot: Slot) -> Body:
        extra_height = (slot.half_height - 2) * ROW_PITCH if len(slot.lanes) > _MAX_CIRCLE_FANIN else 0
        return Body(self.columns[slot.column].centre, slot.row * ROW_PITCH, extra_height, self._extra_widths[slot.name])

    def build_marks(
        self, get_signal_state: SignalStateGetter, get_address: SynapseAddresser | None = None
    ) -> list[Mark]:
        """Return the wires that are off, then the other wires, then their junctions, endings, delays and weights.

        With `get_address`, each synapse also gets the marks that the HTML page needs to show a changed weight.
        """
        pieces: dict[Signal, list[list[Point]]] = defaultdict(list)
        junctions: list[Mark] = []
        annotations: list[Mark] = []
        for hyperedge in self._plan.hyperedges:
            signal = hyperedge.name, self._get_carried_delay(hyperedge)
            lines, points = self._route_branches(hyperedge)
            pieces[signal] += lines
            on, tag = get_signal_state(signal)
            junctions += [Circle(symbols.JUNCTIONS[on], *point, 3.7 if on else 3.1, tag) for point in points]
            for sink in hyperedge.sinks:
                annotations += self._draw_annotations(hyperedge, sink, get_signal_state, get_address)
                if sink.synapse and self._get_lane_delay(hyperedge, sink):
                    box = self.columns[sink.slot.column].weights - 12, sink.row * ROW_PITCH
                    pieces[hyperedge.name, sink.synapse.delay].append([box, *self._route_approach(sink, sink.synapse)])
        wires = [
            create_polyline(symbols.WIRES[on], polyline, _CORNER_RADIUS, tag)
            for (on, tag), lines in zip(map(get_signal_state, pieces), pieces.values(), strict=True)
            for polyline in join_polylines(lines)
        ]
        return [*sorted(wires, key=lambda wire: wire.style != symbols.WIRES[False]), *junctions, *annotations]

    def _find_shared_return_delays(self) -> dict[str, int]:
        """Return the delay of each feedback signal whose readers share one, to draw on the return wire."""
        delays = defaultdict(set)
        for hyperedge in self._plan.hyperedges:
            for sink in hyperedge.sinks:
                if sink.synapse and hyperedge.root.slot.kind == "return":
                    delays[hyperedge.name].add(sink.synapse.delay)
        return {name: min(reader_delays) for name, reader_delays in delays.items() if len(reader_delays) == 1}

    def _get_carried_delay(self, hyperedge: Hyperedge) -> int:
        """Return the delay that the signal has already passed when it enters `hyperedge`."""
        return self._return_delays.get(hyperedge.name, 0) if hyperedge.root.slot.kind == "return" else 0

    def _get_lane_delay(self, hyperedge: Hyperedge, terminal: Terminal) -> int:
        """Return the delay to draw on the lane of the synapse at `terminal`, or 0 for none."""
        return (
            terminal.synapse.delay - self._get_carried_delay(hyperedge) if terminal.synapse and self._mark_delays else 0
        )

    def _position_columns(self, note_widths: Mapping[str, float]) -> list[Column]:
        """Return the x coordinates of each column. `note_widths` has the width of the text at each unit's axon."""
        channels: list[list[Hyperedge]] = [[] for _ in self._plan.columns]
        for hyperedge in self._plan.hyperedges:
            channels[hyperedge.channel].append(hyperedge)
        columns = [Column(0, 0, 0, 24)]
        for slots, hyperedges in zip(self._plan.columns[1:], channels, strict=False):
            sinks = [(hyperedge, sink) for hyperedge in hyperedges for sink in hyperedge.sinks]
            last_track = max([hyperedge.track or 0 for hyperedge in hyperedges], default=0)
            has_detours = any(terminal.detour for hyperedge in hyperedges for terminal in hyperedge.terminals)
            left = columns[-1].right + last_track * _TRACK_PITCH + (28 if has_detours else 15)
            delay = max([self._get_lane_delay(hyperedge, sink) for hyperedge, sink in sinks], default=0)
            weights = left + (symbols.compute_delay_width(delay) + 8 if delay else 0)
            max_weight_width = max(
                [estimate_text_width(_format_weight(sink), _WEIGHT_SIZE) for _, sink in sinks], default=0
            )
            centre = weights + math.ceil(max_weight_width) + _APPROACH_LENGTH
            axon_lengths = [
                self._extra_widths[slot.name] + max(note_widths[slot.name] + 16, 20)
                for slot in slots
                if slot.kind == "unit"
            ]
            columns.append(Column(left, weights, centre, centre + RADIUS + math.ceil(max(axon_lengths, default=0))))
        return columns

    def _route_branches(self, hyperedge: Hyperedge) -> tuple[list[list[Point]], list[Point]]:
        """Return the polylines and junctions of `hyperedge`: a trunk, and a branch to each inner terminal."""
        top, *branches, bottom = sorted(
            (self._route_branch(hyperedge, terminal) for terminal in hyperedge.terminals),
            key=lambda branch: branch[0][1],
        )
        junctions = sorted({branch[0] for branch in branches})
        if top[0] in junctions:
            branches, top = [*branches, top], top[:1]
        if bottom[0] in junctions:
            branches, bottom = [*branches, bottom], bottom[:1]
        return [top[::-1] + bottom, *branches], junctions

    def _route_branch(self, hyperedge: Hyperedge, terminal: Terminal) -> list[Point]:
        """Return the polyline from the track of `hyperedge` to `terminal`."""
        slot, y = terminal.slot, terminal.row * ROW_PITCH
        column, track = (
            self.columns[slot.column],
            self.columns[hyperedge.channel].right + (hyperedge.track or 0) * _TRACK_PITCH,
        )
        points: list[Point] = [(track, y)]
        if terminal.detour:
            points = [(track, y + ROW_PITCH / 2), (column.left - 18, y + ROW_PITCH / 2), (column.left - 4, y)]
        if self._get_lane_delay(hyperedge, terminal):
            return [*points, (column.weights - 12, y)]
        if terminal.synapse:
            return points + self._route_approach(terminal, terminal.synapse)
        if slot.kind == "unit":
            return [*points, (self.get_body(slot).box.right, y)]
        return [*points, (column.left if slot.kind == "output" else column.centre, y)]

    def _compute_port(self, terminal: Terminal) -> tuple[Point, Point]:
        """Return the points where the lane of `terminal` bends towards its unit and where it meets the rim."""
        body, y = self.get_body(terminal.slot), terminal.row * ROW_PITCH
        hub = body.x, min(max(y, body.y - body.extra_height), body.y + body.extra_height)
        rise, run = abs(y - hub[1]), _APPROACH_LENGTH - 2.0
        if rise:
            slope = _APPROACH_ANGLES[abs(terminal.offset) - round(body.extra_height / ROW_PITCH)]
            run = min(run, rise / math.tan(math.radians(slope)))
        bend = hub[0] - run, y
        return bend, move_towards(hub, bend, RADIUS)

    def _route_approach(self, terminal: Terminal, synapse: Synapse) -> list[Point]:
        """Return the last segment of a lane, from its bend to the ending of `synapse`."""
        bend, rim = self._compute_port(terminal)
        return [bend, move_towards(rim, bend, symbols.get_ending_length(symbols.get_ending(synapse)))]

    def _draw_annotations(
        self,
        hyperedge: Hyperedge,
        sink: Terminal,
        get_signal_state: SignalStateGetter,
        get_address: SynapseAddresser | None,
    ) -> Iterator[Mark]:
        """Yield the delay box, ending and weight at `sink`; with `get_address`, also the opposite sign's ending."""
        column, y = self.columns[sink.slot.column], sink.row * ROW_PITCH
        if sink.slot.kind == "return" and hyperedge.root.slot.kind == "unit" and hyperedge.name in self._return_delays:
            delay = self._return_delays[hyperedge.name]
            yield from symbols.draw_delay_box(delay, column.centre - symbols.compute_delay_width(delay) / 2, y)
        if not sink.synapse:
            return
        if delay := self._get_lane_delay(hyperedge, sink):
            yield from symbols.draw_delay_box(delay, column.weights - 8 - symbols.compute_delay_width(delay), y)
        bend, rim = self._compute_port(sink)
        ending = symbols.get_ending(sink.synapse)
        on, tag = get_signal_state((hyperedge.name, sink.synapse.delay))
        address_suffix = f" {get_address(sink.slot.name, sink.synapse)}" if get_address and ending != "vetoes" else ""
        yield symbols.draw_ending(ending, rim, bend, on, tag + address_suffix)
        if address_suffix:
            opposite_ending: symbols.Ending = "excites" if ending == "subtracts" else "subtracts"
            yield symbols.draw_ending(opposite_ending, rim, bend, on, f"{tag}{address_suffix} alternate")
        if (weight := _format_weight(sink)) or address_suffix:
            style = symbols.NEGATIVE if ending == "subtracts" else symbols.LABEL
            clearance = _CORNER_RADIUS if sink.offset > 0 and sink.stretch > 0 else 0  # avoids a long rising wire
            x = column.centre - _APPROACH_LENGTH + 2 - clearance
            yield Text(style, x, y - 4, weight, _WEIGHT_SIZE, "end", tag=address_suffix and f"weight{address_suffix}")


def join_polylines(pieces: list[list[Point]]) -> list[list[Point]]:
    """Return `pieces` joined wherever exactly two share an endpoint, so that no seam is visible.

    >>> join_polylines([[(0, 0), (1, 0)], [(2, 2), (1, 0)], [(5, 5), (6, 6)]])
    [[(0, 0), (1, 0), (2, 2)], [(5, 5), (6, 6)]]
    """
    pieces_by_endpoint = defaultdict(list)
    for index, piece in enumerate(pieces):
        pieces_by_endpoint[piece[0]].append(index)
        pieces_by_endpoint[piece[-1]].append(index)
    polylines, remaining = [], set(range(len(pieces)))
    for index, piece in enumerate(pieces):
        if index not in remaining:
            continue
        remaining.remove(index)
        polyline = list(piece)
        for _ in "forwards", "backwards":
            while len(pieces_by_endpoint[polyline[-1]]) == 2 and (
                adjacent := remaining.intersection(pieces_by_endpoint[polyline[-1]])
            ):
                remaining -= adjacent
                next_piece = pieces[adjacent.pop()]
                polyline += next_piece[1:] if next_piece[0] == polyline[-1] else next_piece[-2::-1]
            polyline.reverse()
        polylines.append(polyline)
    return polylines


def _format_weight(terminal: Terminal) -> str:
    """Return the weight of the synapse at `terminal` as text, or "" if it is 1 or there is no synapse."""
    return format_display_number(terminal.synapse.weight) if terminal.synapse and terminal.synapse.weight != 1 else ""
