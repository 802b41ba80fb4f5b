"""Assign each slot a row: relax it towards its neighbours, then shift groups of slots to straighten wires."""

from collections.abc import Iterator

from mplogic.diagrams.schematic.layout.model import Hyperedge, Plan, Slot, Terminal

_BEND_COST, _JOG_COST = 3.0, 2.0
"""The cost of a bend, in rows of vertical wire, and the extra cost if it moves a wire by only one row."""
_CENTRING_COST = 0.04
"""The cost per squared row difference of a link, which centres a unit among its sources."""
_STRETCH_COST, _ASYMMETRY_COST = 0.25, 3.0
"""The costs of moving a lane outwards, and into the centre row."""
_MAX_STRETCH = 3
_MAX_PASSES, _WORK_BUDGET = 8, 150_000
"""The maximum number of straightening passes, and of hyperedge sinks that they evaluate in total."""


def assign_rows(plan: Plan) -> float:
    """Assign each slot a row, keeping the order of each column, and return the wiring cost."""
    _relax_rows(plan)
    _straighten_wires(plan)
    for hyperedge in plan.hyperedges:
        for sink in hyperedge.sinks:
            sink.stretch = _compute_stretch(plan, hyperedge.root.row, sink)
    return sum(_compute_wire_cost(plan, hyperedge) for hyperedge in plan.hyperedges)


def _get_min_distance(upper: Slot, lower: Slot) -> int:
    """Return the minimum number of rows between the centres of two adjacent slots."""
    return upper.half_height + lower.half_height + 1 + (upper.kind == lower.kind == "unit")


def _relax_rows(plan: Plan) -> None:
    """Move each column in turn to the rows that minimize the squared row differences of its links."""
    links: dict[Slot, list[tuple[Slot, int, int]]] = {slot: [] for column in plan.columns for slot in column}
    for hyperedge in plan.hyperedges:
        for sink in hyperedge.sinks:
            weight = 1 if sink.synapse else 4
            links[sink.slot].append((hyperedge.root.slot, -sink.offset, weight))
            links[hyperedge.root.slot].append((sink.slot, sink.offset, weight))
    rows = dict.fromkeys(links, 0.0)
    for sweep in range(12):
        for column in plan.columns[:: -1 if sweep % 2 else 1]:
            weights = [sum(weight for _, _, weight in links[slot]) or 0.01 for slot in column]
            target_rows = [
                sum((rows[other] + row_difference) * weight for other, row_difference, weight in links[slot]) / total
                for slot, total in zip(column, weights, strict=True)
            ]
            rows.update(zip(column, _enforce_spacing(column, target_rows, weights), strict=True))
    for column in plan.columns:
        for above, slot in zip([None, *column], column, strict=False):
            slot.row = (
                max(round(rows[slot]), above.row + _get_min_distance(above, slot)) if above else round(rows[slot])
            )


def _enforce_spacing(column: list[Slot], target_rows: list[float], weights: list[float]) -> list[float]:
    """Return the rows nearest to `target_rows` that keep the slots apart, by isotonic regression."""
    min_offsets = [0]
    for upper, lower in zip(column, column[1:], strict=False):
        min_offsets.append(min_offsets[-1] + _get_min_distance(upper, lower))
    pools: list[tuple[float, float, int]] = []
    for target, min_offset, weight in zip(target_rows, min_offsets, weights, strict=False):
        mean, count = target - min_offset, 1
        while pools and pools[-1][0] >= mean:
            last_mean, last_weight, last_count = pools.pop()
            mean = (mean * weight + last_mean * last_weight) / (weight + last_weight)
            weight, count = weight + last_weight, count + last_count
        pools.append((mean, weight, count))
    shifts = [mean for mean, _, count in pools for _ in range(count)]
    return [shift + min_offset for shift, min_offset in zip(shifts, min_offsets, strict=False)]


def _straighten_wires(plan: Plan) -> None:
    """Try each move, and keep those that lower the wiring cost."""
    work = 0
    for _ in range(_MAX_PASSES):
        costs = {hyperedge: _compute_wire_cost(plan, hyperedge) for hyperedge in plan.hyperedges}
        improved = False
        for group, step in _enumerate_moves(plan):
            shifts = _propagate_shift(plan, group, step)
            _apply_shifts(shifts, 1)
            touched = dict.fromkeys([hyperedge for slot in shifts for hyperedge in slot.hyperedges])
            changed = {hyperedge: _compute_wire_cost(plan, hyperedge) for hyperedge in touched}
            if sum(changed.values()) < sum(map(costs.__getitem__, touched)) - 1e-6:
                costs |= changed
                improved = True
            else:
                _apply_shifts(shifts, -1)
            if (work := work + sum([len(hyperedge.sinks) for hyperedge in touched])) > _WORK_BUDGET:
                return
        if not improved:
            return


def _enumerate_moves(plan: Plan) -> Iterator[tuple[list[Slot], int]]:
    """Yield groups of slots, each with a shift that would straighten or shorten one link. Long wires come first."""
    links = [(hyperedge.root, sink) for hyperedge in plan.hyperedges for sink in hyperedge.sinks]
    tried = set()
    for root, sink in sorted(links, key=lambda link: link[1].synapse is not None):
        for moved, fixed in (sink, root), (root, sink):
            for through_units in False, True:
                if row_difference := fixed.row - moved.row:
                    group = _find_aligned_slots(moved.slot, through_units)
                    for step in row_difference, 1 if row_difference > 0 else -1:
                        if moved.row != fixed.row and (move := (frozenset(group), step)) not in tried:
                            tried.add(move)
                            yield group, step


def _find_aligned_slots(slot: Slot, through_units: bool) -> list[Slot]:
    """Return the slots joined to `slot` by straight wires. Synapses are followed only if `through_units` is true."""
    group = {slot: None}
    pending = [slot]
    while pending:
        current = pending.pop()
        for hyperedge in current.hyperedges:
            root = hyperedge.root.slot
            for sink in hyperedge.sinks:
                if (
                    (current is root or current is sink.slot)
                    and sink.row == root.row
                    and (through_units or not sink.synapse)
                ):
                    other = sink.slot if current is root else root
                    if other not in group:
                        group[other] = None
                        pending.append(other)
    return list(group)


def _propagate_shift(plan: Plan, group: list[Slot], step: int) -> dict[Slot, int]:
    """Return the shift of each slot if `group` moves by `step` rows and displaces the slots that it would overlap."""
    sign = 1 if step > 0 else -1
    shifts = dict.fromkeys(group, step)
    for slot in group:
        while neighbour := _get_neighbour(plan, slot, sign):
            overlap = _get_min_distance(slot, neighbour) - sign * (neighbour.row - slot.row - shifts[slot])
            if overlap <= abs(shifts.get(neighbour, 0)):
                break
            shifts[neighbour], slot = sign * overlap, neighbour
    return shifts


def _apply_shifts(shifts: dict[Slot, int], sign: int) -> None:
    """Apply `shifts` if `sign` is 1, and undo them if it is -1."""
    for slot, shift in shifts.items():
        slot.row += sign * shift


def _get_neighbour(plan: Plan, slot: Slot, sign: int) -> Slot | None:
    """Return the slot below `slot` if `sign` is 1 or above it if -1, or None at the end of the column."""
    column, rank = plan.columns[slot.column], slot.rank + sign
    return column[rank] if 0 <= rank < len(column) else None


def _compute_stretch(plan: Plan, root_row: int, sink: Terminal) -> int:
    """Return the rows that lane `sink` can move to align with `root_row`, outwards or to a free centre, or 0."""
    slot, outwards = sink.slot, 1 if sink.offset > 0 else -1
    distance = (root_row - slot.row - sink.offset) * outwards
    if not sink.offset or not -1 <= distance <= _MAX_STRETCH:
        return 0
    if distance == -1:
        sources = {lane.synapse.source for lane in slot.lanes if lane.synapse and abs(lane.offset) == 1}
        return -outwards if abs(sink.offset) == 1 and len(slot.lanes) % 2 == 0 and len(sources) == 2 else 0
    if abs(sink.offset) < slot.half_height:
        return 0
    neighbour = _get_neighbour(plan, slot, outwards)
    # A neighbouring unit may stretch equally far towards this one.
    required_distance = (
        _get_min_distance(slot, neighbour) + (2 * distance - 1 if neighbour.kind == "unit" else distance)
        if neighbour
        else 0
    )
    return distance * outwards if not neighbour or abs(neighbour.row - slot.row) >= required_distance else 0


def _compute_wire_cost(plan: Plan, hyperedge: Hyperedge) -> float:
    """Return the cost of the bends and vertical wire of `hyperedge`, in rows of vertical wire."""
    root = top = bottom = hyperedge.root.slot.row
    total = 0.0
    for sink in hyperedge.sinks:
        row = sink.slot.row + sink.offset
        if row == root:
            continue
        if sink.offset and abs(row - root) <= _MAX_STRETCH and (stretch := _compute_stretch(plan, root, sink)):
            total += _ASYMMETRY_COST if root == sink.slot.row else _STRETCH_COST * stretch**2
        else:
            total += _CENTRING_COST * min((row - root) ** 2, 100) + (_BEND_COST if sink.synapse else 2 * _BEND_COST)
            top, bottom = min(top, row), max(bottom, row)
    return total + bottom - top + _JOG_COST * (bottom - top == 1)
