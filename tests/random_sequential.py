"""Random sequential specs and nets, and reference simulators that follow the definitions directly."""

from mplogic import Net, Spec, Synapse, Unit
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import AND, OR, XOR


def create_random_machine(rng, inputs=2, registers=4, gates=7, outputs=2):
    """Return a spec whose registers and outputs may read inputs, constants, registers, gates and their complements."""
    builder = GraphBuilder()
    signals = [builder.create_input() for _ in range(inputs)]
    delays = [builder.create_delay(rng.randrange(2)) for _ in range(registers)]
    signals += delays

    def draw_literal():
        return rng.choice(signals if rng.random() < 0.97 else [0]) ^ (rng.random() < 0.35)

    for _ in range(gates):
        gate = rng.choice([builder.create_and, builder.create_or, builder.create_xor])
        signals.append(gate([draw_literal() for _ in range(rng.choice([2, 2, 3]))]))
    for delay in delays:
        builder.connect_delay(delay, draw_literal())
    logic = builder.build_graph([draw_literal() for _ in range(outputs)])
    return Spec(tuple(f"x{i}" for i in range(inputs)), tuple(f"y{i}" for i in range(outputs)), logic)


def create_random_sequential_net(rng, inputs=2, units=5, max_delay=3):
    sources = [f"x{i}" for i in range(inputs)] + [f"u{i}" for i in range(units)]
    net_units = []
    for index in range(inputs, len(sources)):
        synapses = []
        for source_index in rng.choices(range(len(sources)), k=rng.randint(1, 3)):
            delay = rng.randint(source_index >= index, max_delay)
            is_veto = rng.random() < 0.2
            synapses.append(Synapse(sources[source_index], 1 if is_veto else rng.choice([-1, 1, 1, 2]), is_veto, delay))
        net_units.append(Unit(sources[index], rng.randint(0, 2), synapses, rng.randrange(2)))
    return Net(sources[:inputs], {"y": sources[-1], "z": rng.choice(sources)}, net_units)


def create_random_rows(rng, steps, inputs):
    return [[rng.randrange(2) for _ in range(inputs)] for _ in range(steps)]


def simulate_graph(graph, rows):
    """Return the outputs of the sequential `graph` at each step, given one of `rows` per step."""
    state, output_rows = graph.initial.tolist(), []
    for row in rows:
        values = [0, *row, *state]

        def read_literals(literals, values=values):
            return [values[x >> 1] ^ (x & 1) for x in literals.tolist()]

        for node in range(graph.first_gate, graph.node_count):
            bits = read_literals(graph.fanin[graph.start[node] : graph.start[node + 1]])
            values.append({AND: int(all(bits)), OR: int(any(bits)), XOR: sum(bits) % 2}[graph.kind[node]])
        output_rows.append(read_literals(graph.outputs))
        state = read_literals(graph.delayed)
    return output_rows


def simulate_net(net, rows):
    """Return the outputs of `net` at each step, given one of `rows` per step."""
    history = []
    start_values = dict.fromkeys(net.inputs, 0) | {unit.name: unit.start for unit in net.units}
    for step, row in enumerate(rows):
        history.append(dict(zip(net.inputs, row, strict=True)))
        for unit in net.ordered_units:
            synapse_values = [
                (s, (history[step - s.delay] if s.delay <= step else start_values)[s.source]) for s in unit.synapses
            ]
            excited = sum(s.weight * bit for s, bit in synapse_values if not s.inhibits) >= unit.threshold
            history[step][unit.name] = int(excited and not any(bit for s, bit in synapse_values if s.inhibits))
    return [[values[source] for source in net.outputs.values()] for values in history]


def simulate_with_timing(net, rows):
    """Return the response of `net` to each of `rows`, compensating for its latency and period."""
    held_rows = [row for row in rows for _ in range(net.period)] + [[0] * len(net.inputs)] * net.latency
    return simulate_net(net, held_rows)[net.latency :: net.period][: len(rows)]
