"""Specs for the synthesis tests, and independent checks of the compiled nets."""

import numpy as np

from mplogic.graph.builder import GraphBuilder
from mplogic.spec.spec import Spec

MODELS = ["mp", "threshold"]


def build_spec(input_count, build_outputs):
    """Return the spec whose output literals are `build_outputs(builder, inputs)`."""
    builder = GraphBuilder()
    outputs = build_outputs(builder, [builder.create_input() for _ in range(input_count)])
    names = tuple(f"x{i}" for i in range(input_count)), tuple(f"y{i}" for i in range(len(outputs)))
    return Spec(*names, builder.build_graph(outputs))


def create_random_spec(seed, input_count, gate_count):
    rng = np.random.default_rng(seed)

    def build_outputs(builder, signals):
        for _ in range(gate_count):
            recent = signals[-int(rng.choice([6, 20, 200])) :]
            literals = [int(x) ^ int(rng.integers(2)) for x in rng.choice(recent, rng.choice([2, 2, 2, 3, 5]))]
            kind = rng.integers(10)
            if kind < 8:
                signals.append(
                    [builder.create_and, builder.create_or, builder.create_and, builder.create_xor][kind % 4](literals)
                )
            elif kind == 8:
                signals.append(builder.create_ite(literals[0], literals[1], signals[-1]))
            else:
                signals.append(builder.create_threshold(literals, rng.integers(-9, 10, len(literals)).tolist(), 1))
        return [int(x) ^ int(rng.integers(2)) for x in rng.choice([0, *signals], 1 + gate_count // 6)]

    return build_spec(input_count, build_outputs)


def create_table_network(seed, input_count=40, table_count=24):
    """Return a network of random four-input tables as sums of minterms, which leaves much for a search to find."""
    rng = np.random.default_rng(seed)

    def build_outputs(builder, signals):
        for _ in range(table_count):
            sources = rng.choice(signals[-input_count:], 4, replace=False).tolist()
            rows = rng.choice(16, rng.integers(5, 12), replace=False).tolist()
            minterms = [builder.create_and([x ^ row >> bit & 1 for bit, x in enumerate(sources)]) for row in rows]
            signals.append(builder.create_or(minterms))
        return signals[-table_count // 2 :]

    return build_spec(input_count, build_outputs)


def evaluate_by_definition(net, rows):
    """Return the outputs of `net` on `rows`, computed without the simulator."""
    values = dict(zip(net.inputs, np.array(rows, np.int64).T, strict=True))
    for unit in net.ordered_units:
        excitation = sum((s.weight * values[s.source] for s in unit.synapses if not s.inhibits), np.zeros(len(rows)))
        inhibition = sum(values[s.source] for s in unit.synapses if s.inhibits)
        values[unit.name] = ((excitation >= unit.threshold) & (inhibition == 0)).astype(np.int64)
    return np.array([values[name] for name in net.outputs.values()]).T


def assert_within_limits(net, model, max_fanin=None, max_weight=255):
    for unit in net.units:
        assert len(unit.synapses) <= (max_fanin or len(unit.synapses))
        for synapse in unit.synapses:
            assert isinstance(synapse.weight, int) and 0 < abs(synapse.weight) <= max_weight
            assert synapse.weight > 0 if model == "mp" else not synapse.inhibits
