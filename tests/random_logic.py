"""Random combinational graphs and nets, and reference evaluators that use only Python integers."""

import itertools

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import AND, OR, XOR
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


def list_all_rows(input_count):
    return [list(row) for row in itertools.product([0, 1], repeat=input_count)]


def create_random_graph(rng, inputs, gates, outputs=4):
    """Return a graph with gates of every kind and fan-in, which may read constants and repeat a literal."""
    builder = GraphBuilder()
    signals = [0] + [builder.create_input() for _ in range(inputs)]
    for _ in range(gates):
        literals = [rng.choice(signals) ^ rng.getrandbits(1) for _ in range(rng.choice([0, 1, 2, 2, 2, 3, 3, 9]))]
        weights = [rng.randint(-3, 3) for _ in literals]
        threshold = sum(weights) // 2 + rng.randint(0, 1)
        kind = rng.choice([builder.create_and, builder.create_or, builder.create_xor, None, None])
        signals.append(kind(literals) if kind else builder.create_threshold(literals, weights, threshold))
    output_literals = signals[-outputs // 2 :] + rng.choices(signals, k=outputs)
    return builder.build_graph([x ^ rng.getrandbits(1) for x in output_literals[:outputs]])


def evaluate_graph_row(graph, row):
    values = [0, *row]
    for node in range(graph.first_gate, graph.node_count):
        span = slice(graph.start[node], graph.start[node + 1])
        bits = [values[x >> 1] ^ (x & 1) for x in graph.fanin[span].tolist()]
        total = sum(weight * bit for weight, bit in zip(graph.weight[span].tolist(), bits, strict=True))
        rules = {AND: all(bits), OR: any(bits), XOR: total % 2}
        values.append(int(rules.get(graph.kind[node], total >= graph.threshold[node])))
    return [values[x >> 1] ^ (x & 1) for x in graph.outputs.tolist()]


def create_random_net(rng, inputs, units, fanin=8, weight=5):
    """Return a net in which every unit is an output, and has a threshold near the middle of its range."""
    names = [f"x{i}" for i in range(inputs)]
    net_units = []
    for index in range(units):
        sources = rng.choices(names, k=rng.randint(0, fanin) if names else 0)
        synapses = [Synapse(source, rng.randint(-weight, weight) or 1) for source in sources]
        threshold = sum(synapse.weight for synapse in synapses) // 2 + rng.randint(0, 1)
        vetoes = [Synapse(rng.choice(names), inhibits=True)] if names and rng.random() < 0.2 else []
        net_units.append(Unit(f"u{index}", threshold, synapses + vetoes))
        names.append(f"u{index}")
    return Net(names[:inputs], {unit.name: unit.name for unit in net_units}, net_units)


def evaluate_net_row(net, row):
    values = dict(zip(net.inputs, row, strict=True))
    for unit in net.ordered_units:
        total = sum(s.weight * values[s.source] for s in unit.synapses if not s.inhibits)
        vetoed = any(values[s.source] for s in unit.synapses if s.inhibits)
        values[unit.name] = int(total >= unit.threshold and not vetoed)
    return [values[source] for source in net.outputs.values()]
