"""Recover the net from the geometry of its schematic alone, without using the layout's data."""

import math
from collections import Counter
from itertools import combinations, pairwise

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mplogic.diagrams.drawing import Options, build_scene
from mplogic.diagrams.render.scene import Circle, Path, Scene, Text
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

ENDINGS = {"excites", "vetoes", "subtracts"}
NO_SHRINKING = settings(phases=[Phase.generate])
"""Shrinking a failure lays out thousands of nets, which takes minutes."""


@st.composite
def generate_nets(draw):
    inputs = [f"in_{c}" for c in "abcd"[: draw(st.integers(1, 4))]]
    names = [f"unit_{c}" for c in "abcdefgh"[: draw(st.integers(0, 8))]]
    has_delays, units = draw(st.booleans()), []
    for index, name in enumerate(names):
        synapses = []
        for _ in range(draw(st.sampled_from([0, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9]))):
            delay = draw(st.sampled_from([0, 0, 1, 12])) if has_delays else 0
            source = draw(st.sampled_from(inputs + (names if delay else names[:index])))
            weight = draw(st.sampled_from([1, 1, 2, -1, -255, None]))
            synapses.append(Synapse(source, weight or 1, weight is None, delay))
        units.append(Unit(name, draw(st.sampled_from([0, 1, 2, -17, 123456])), synapses))
    output_sources = draw(st.lists(st.sampled_from(inputs + names), min_size=1, max_size=4))
    return Net(inputs, {f"out_{c}": source for c, source in zip("abcd", output_sources, strict=False)}, units)


def get_bounds(mark):
    return Scene("", [mark]).compute_bounds()


def is_inside(point, box, tolerance=0.0):
    return (
        box.left - tolerance <= point[0] <= box.right + tolerance
        and box.top - tolerance <= point[1] <= box.bottom + tolerance
    )


def get_points(path):
    return [path.start, *(step[-1] for step in path.segments)]


def compute_distance(point, path):
    def to_segment(a, b):
        length = math.dist(a, b) ** 2 or 1
        fraction = min(max(((point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1])) / length, 0), 1)
        return math.dist(point, (a[0] + fraction * (b[0] - a[0]), a[1] + fraction * (b[1] - a[1])))

    return min(to_segment(a, b) for a, b in pairwise(get_points(path)))


class ParsedSchematic:
    def __init__(self, scene):
        def select_marks(*kinds):
            return [mark for mark in scene.marks if mark.style.name.split()[0] in kinds]

        self.texts = [mark for mark in scene.marks if isinstance(mark, Text)]
        self.wires, self.junctions, self.endings = select_marks("wire"), select_marks("fork"), select_marks(*ENDINGS)
        self.boxes = [get_bounds(mark) for mark in select_marks("delay")]
        self.units = {self.find_unit_name(box): box for box in map(get_bounds, select_marks("unit"))}

    def get_text_in(self, box):
        (text,) = [text.text for text in self.texts if is_inside((text.x, text.y), box)]
        return text.replace("−", "-")

    def find_unit_name(self, box):
        position = box.right, (box.top + box.bottom) / 2
        return min(
            (t for t in self.texts if t.text.startswith("unit_")), key=lambda t: math.dist((t.x, t.y), position)
        ).text

    def trace_signals(self):
        """Map each wire to its source signal and accumulated delay."""
        starts = {(box.right, (box.top + box.bottom) / 2): name for name, box in self.units.items()}
        starts |= {(0, text.y - 6): text.text for text in self.texts if text.text.startswith("in_")}
        signals = {wire: (starts[end], 0) for wire in self.wires for end in self.get_endpoints(wire) if end in starts}
        pending = list(signals)
        while pending:
            name, delay = signals[wire := pending.pop()]
            junctions = [
                (junction.x, junction.y)
                for junction in self.junctions
                if compute_distance((junction.x, junction.y), wire) < 0.1
            ]
            boxes = [box for box in self.boxes if any(is_inside(end, box) for end in self.get_endpoints(wire))]
            for other_wire in self.wires:
                if other_wire not in signals:
                    passed = [
                        box for box in boxes if any(is_inside(end, box) for end in self.get_endpoints(other_wire))
                    ]
                    if passed or any(compute_distance(junction, other_wire) < 0.1 for junction in junctions):
                        signals[other_wire] = name, delay + sum(int(self.get_text_in(box)[2:]) for box in passed)
                        pending.append(other_wire)
        return signals

    @staticmethod
    def get_endpoints(wire):
        return wire.start, wire.segments[-1][-1]

    def find_nearest_wire(self, position):
        """Return the wire that ends nearest to `position`, and its points from that end."""
        candidates = [(wire, points) for wire in self.wires for points in (get_points(wire), get_points(wire)[::-1])]
        return min(candidates, key=lambda candidate: math.dist(candidate[1][0], position))

    def trace_synapses(self):
        signals = self.trace_signals()
        for ending in self.endings:
            box = get_bounds(ending)
            position = (box.left + box.right) / 2, (box.top + box.bottom) / 2
            wire, points = self.find_nearest_wire(position)
            (unit,) = [name for name, body in self.units.items() if is_inside(position, body, 9)]
            lane = next(a[1] for a, b in pairwise(points) if a[1] == b[1])
            near = (t for t in self.texts if t.y == lane - 4 and 0 < self.units[unit].left - t.x < 35)
            weight = int(next((t.text.replace("−", "-") for t in near), 1))
            assert (weight < 0) == (ending.style.name == "subtracts")
            yield unit, Synapse(signals[wire][0], weight, isinstance(ending, Circle), signals[wire][1])


@NO_SHRINKING
@given(generate_nets(), st.sampled_from(["plain", "classic"]))
def test_tracing_the_wires_recovers_the_net(net, style):
    parsed = ParsedSchematic(build_scene(net, Options(style=style)))
    drawn = list(parsed.trace_synapses())
    if any("one step" in text.text for text in parsed.texts):
        drawn = [(unit, synapse._replace(delay=1)) for unit, synapse in drawn]
    assert Counter(drawn) == Counter((unit.name, synapse) for unit in net.units for synapse in unit.synapses)
    assert {name: int(parsed.get_text_in(box)) for name, box in parsed.units.items()} == {
        unit.name: unit.threshold for unit in net.units
    }
    outputs = sorted((text for text in parsed.texts if text.text.startswith("out_")), key=lambda text: text.text)
    signals = parsed.trace_signals()
    assert [(t.text, signals[parsed.find_nearest_wire((t.x, t.y - 6))[0]]) for t in outputs] == [
        (output, (source, 0)) for output, source in net.outputs.items()
    ]
    inputs = sorted((text for text in parsed.texts if text.text.startswith("in_")), key=lambda text: text.y)
    assert tuple(text.text for text in inputs) == net.inputs


def is_overlapping(first, second):
    return (
        first.left < second.right
        and second.left < first.right
        and first.top < second.bottom
        and second.top < first.bottom
    )


@NO_SHRINKING
@given(generate_nets(), st.booleans())
def test_no_text_touches_another_or_a_wire_or_an_ending(net, active):
    values = dict.fromkeys(net.inputs, 1) if active else None
    parsed = ParsedSchematic(build_scene(net, Options(values=values)))
    boxes = [get_bounds(text) for text in parsed.texts]
    assert not any(is_overlapping(*pair) for pair in combinations(boxes, 2))
    free = [box for box, text in zip(boxes, parsed.texts, strict=True) if not text.text.startswith("t−")]
    strokes = [Path(wire.style, a, ((b,),)) for wire in parsed.wires for a, b in pairwise(get_points(wire))]
    assert not any(
        is_overlapping(text, second) for second in map(get_bounds, strokes + parsed.endings) for text in free
    )


@NO_SHRINKING
@given(generate_nets())
def test_no_two_wires_run_along_each_other(net):
    wires = ParsedSchematic(build_scene(net, Options())).wires
    for axis in 0, 1:
        runs = sorted(
            (a[axis], *sorted([a[1 - axis], b[1 - axis]]))
            for wire in wires
            for a, b in pairwise(get_points(wire))
            if a[axis] == b[axis] and a != b
        )
        assert all(first[0] != second[0] or first[2] <= second[1] + 1e-6 for first, second in pairwise(runs))


def test_a_chain_runs_straight():
    net = Net(["a"], {"y": "q"}, [Unit("p", 1, ["a"]), Unit("q", 1, ["p"])])
    wires = [mark for mark in build_scene(net, Options()).marks if mark.style.name == "wire"]
    assert len({y for wire in wires for _, y in get_points(wire)}) == 1


def test_units_that_inhibit_each_other_share_a_column():
    units = [Unit(name.upper(), 1, [name, Synapse(rival, inhibits=True, delay=1)]) for name, rival in ("aB", "bA")]
    marks = build_scene(Net(["a", "b"], {"A": "A", "B": "B"}, units), Options()).marks
    assert len({mark.x for mark in marks if mark.style.name == "unit"}) == 1
