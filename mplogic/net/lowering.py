"""Lower units to the logic graph."""

from collections.abc import Iterable, Sequence

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import Graph
from mplogic.net.unit import Unit


def lower_units(inputs: Sequence[str], units: Sequence[Unit], outputs: Iterable[str]) -> Graph:
    """Return the logic graph of step `units` with integer weights, in topological order, for the signals `outputs`.

    Each source that is read with a delay gets one shift register, as long as its longest delay.
    """
    builder = GraphBuilder()
    current = {name: builder.create_input() for name in inputs}
    start = dict.fromkeys(inputs, 0) | {unit.name: int(unit.start) for unit in units}
    delayed_sources = dict.fromkeys(synapse.source for unit in units for synapse in unit.synapses if synapse.delay)
    previous = {name: builder.create_delay(start[name]) for name in delayed_sources}
    for unit in units:
        literals, weights, vetoes = [], [], []
        for source, weight, inhibits, delay in unit.synapses:
            literal = (
                builder.create_delay_line(previous[source], delay - 1, start[source]) if delay else current[source]
            )
            if inhibits:
                vetoes.append(literal ^ 1)
            else:
                literals.append(literal)
                weights.append(weight)
        excited = builder.create_threshold(literals, map(int, weights), int(unit.threshold))
        current[unit.name] = builder.create_and([excited, *vetoes]) if vetoes else excited
    for name, register in previous.items():
        builder.connect_delay(register, current[name])
    return builder.build_graph(current[name] for name in outputs)
