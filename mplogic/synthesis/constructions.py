"""The textbook constructions: one unit for each AND, OR and NOT of the source, or one for each true row."""

import re
from dataclasses import replace
from functools import cache, reduce

import numpy as np

from mplogic.base import limits
from mplogic.base.unique_names import make_name_unique
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import AND, FALSE, OR, TRUE, XOR, Graph
from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.buffers import limit_fanout
from mplogic.synthesis.cell_fitting import fit_to_cells
from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options

_MAX_TERM_LENGTH = 32


def build_gate_net(graph: Graph, options: Options) -> IndexedNet:
    """Return a net with one unit for each gate of `graph`.

    An XOR, or an inequality that violates the limits of `options`, is expanded into AND, OR and NOT.
    """
    builder = _GateNetBuilder(graph.input_count, options)
    return builder.build_net(builder.add_graph(graph, list(range(2, 2 * graph.input_count + 2, 2))))


def build_decoder_net(spec: Spec, options: Options) -> IndexedNet:
    """Return a net with a minterm unit for each true row of `spec`, and an OR of those units for each output.

    >>> from mplogic.spec.expressions import read_expressions
    >>> build_decoder_net(read_expressions("a ^ b"), Options()).units[0]
    IndexedUnit(terms=((1, 1),), threshold=1, vetoes=(0,))
    """
    from mplogic.simulation.bit_parallel import simulate_graph

    input_count = len(spec.inputs)
    limits.check_limit(input_count, limits.DECODER_INPUTS, "inputs of a decoder net, past values included")
    rows = create_input_words(input_count)
    on_set = simulate_graph(spec.logic, rows) & ~(
        simulate_graph(spec.dont_care, rows) if spec.dont_care else np.uint64(0)
    )
    limits.check_limit(int(np.bitwise_count(on_set).sum()), limits.EXPANDED_WIRES, "true values in the table")
    builder, columns, bits = (
        _GateNetBuilder(input_count, options),
        unpack_bits(on_set, 1 << input_count),
        unpack_bits(rows, 1 << input_count).T,
    )
    minterms = {row: builder.add_minterm(bits[row].tolist()) for row in np.flatnonzero(columns.any(axis=0)).tolist()}
    return builder.build_net([builder.add_or([minterms[row] for row in np.flatnonzero(on).tolist()]) for on in columns])


def name_minterm_units(net: Net) -> Net:
    """Return the decoder `net` with each hidden unit that detects one row named after its term, such as `ab'c`.

    If a term could exceed `_MAX_TERM_LENGTH` characters, the name is `m` and the row's index, such as `m5`.
    """
    separator = "" if all(re.fullmatch(r"[^\W\d_]\d*", name) for name in net.inputs) else "·"
    has_short_terms = len(separator.join(f"{name}'" for name in net.inputs)) <= _MAX_TERM_LENGTH
    used_names, names = {*net.levels, *net.outputs}, {}
    for unit in net.units:
        bits = {source: int(weight > 0 and not inhibits) for source, weight, inhibits, _ in unit.synapses}
        if (
            bits
            and bits.keys() == set(net.inputs)
            and unit.threshold == sum(bits.values())
            and unit.name not in net.outputs
        ):
            term = separator.join(name + "'" * (1 - bits[name]) for name in net.inputs)
            name = term if has_short_terms else f"m{int(''.join(str(bits[name]) for name in net.inputs), 2)}"
            names[unit.name] = make_name_unique(name, used_names)
            used_names.add(names[unit.name])
    units = (
        replace(
            unit,
            name=names.get(unit.name, unit.name),
            synapses=tuple(s._replace(source=names.get(s.source, s.source)) for s in unit.synapses),
        )
        for unit in net.units
    )
    return Net(net.inputs, {output: names.get(source, source) for output, source in net.outputs.items()}, units)


class _GateNetBuilder:
    """Builds a net gate by gate, sharing equal units.

    It uses the literals of a graph in which signal `s` is node `s + 1`.
    """

    def __init__(self, input_count: int, options: Options) -> None:
        self.units: dict[IndexedUnit, int] = {}
        self._input_count = input_count
        self._options = options
        self._is_legal_gate = cache(
            lambda kind, width: is_legal_unit(_create_gate_unit(kind, list(range(width))), options)
        )

    def build_net(self, outputs: list[int]) -> IndexedNet:
        """Return the net whose outputs are the literals `outputs`, fitted to the cell library and the fan-out limit."""
        signals = tuple(self.materialize_literal(literal) for literal in outputs)
        net = IndexedNet(self._input_count, tuple(self.units), signals)
        return limit_fanout(fit_to_cells(net, self._options), self._options)

    def add_minterm(self, bits: list[int]) -> int:
        """Return a literal that is true only if the inputs equal `bits`."""
        ones, zeros = ([signal for signal, bit in enumerate(bits) if bit == value] for value in (1, 0))
        unit = IndexedUnit(tuple((signal, 1) for signal in ones), len(ones), tuple(zeros))
        if self._options.model == "threshold":
            unit = IndexedUnit(tuple((signal, 2 * bit - 1) for signal, bit in enumerate(bits)), len(ones))
        if is_legal_unit(unit, self._options):
            return 2 * self._add_unit(unit) + 2
        return self._add_gate(AND, [2 * signal + 3 - bit for signal, bit in enumerate(bits)])

    def add_or(self, literals: list[int]) -> int:
        """Return the OR of `literals`, which is a separate unit even for a single literal."""
        if len(literals) == 1 and self._is_legal_gate(OR, 1):
            return 2 * self._add_unit(_create_gate_unit(OR, [self.materialize_literal(literals[0])])) + 2
        return self._add_gate(OR, literals)

    def add_graph(self, graph: Graph, inputs: list[int]) -> list[int]:
        """Add the gates of `graph` over the literals `inputs`, and return its output literals."""
        start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()
        live_nodes = {literal >> 1 for literal in graph.outputs.tolist()}
        for node in reversed(range(graph.first_gate, graph.node_count)):
            if node in live_nodes:
                live_nodes.update(literal >> 1 for literal in fanin[start[node] : start[node + 1]])
        literal_map = dict(enumerate([FALSE, *inputs]))
        for node in sorted(live_nodes - literal_map.keys()):
            span = slice(start[node], start[node + 1])
            literals, kind = [literal_map[x >> 1] ^ (x & 1) for x in fanin[span]], graph.kind[node]
            if kind == XOR:
                literal_map[node] = reduce(self._add_xor, literals) if literals else FALSE
            elif kind in (AND, OR):
                literal_map[node] = self._add_gate(kind, literals)
            else:
                literal_map[node] = self._add_inequality(literals, weight[span], int(graph.threshold[node]))
        return [literal_map[x >> 1] ^ (x & 1) for x in graph.outputs.tolist()]

    def materialize_literal(self, literal: int) -> int:
        """Return a signal equal to `literal`, adding a constant or an inverter if necessary."""
        if literal in (FALSE, TRUE):
            return self._add_unit(IndexedUnit((), int(literal == FALSE)))
        positive_signal = (literal >> 1) - 1
        if not literal & 1:
            return positive_signal
        return self._add_unit(
            IndexedUnit((), 0, (positive_signal,))
            if self._options.model == "mp"
            else IndexedUnit(((positive_signal, -1),), 0)
        )

    def _add_unit(self, unit: IndexedUnit) -> int:
        return self.units.setdefault(unit, self._input_count + len(self.units))

    def _add_gate(self, kind: int, literals: list[int]) -> int:
        """Return a literal for the AND or OR (`kind`) of `literals`, as a tree if one unit would be illegal."""
        literals = list(dict.fromkeys(literals))
        if len(literals) < 2:
            return literals[0] if literals else TRUE if kind == AND else FALSE
        width = self._find_max_fanin(kind, len(literals))
        if not width and self._is_legal_gate(AND + OR - kind, 2):  # a library may have only the other gate
            return self._add_gate(AND + OR - kind, [literal ^ 1 for literal in literals]) ^ 1
        if len(literals) > (width := width or 2):
            return self._add_gate(
                kind, [self._add_gate(kind, literals[i : i + width]) for i in range(0, len(literals), width)]
            )
        return (
            2 * self._add_unit(_create_gate_unit(kind, [self.materialize_literal(literal) for literal in literals])) + 2
        )

    def _find_max_fanin(self, kind: int, fanin: int) -> int:
        """Return the largest legal input count, from 2 to `fanin`, of an AND or OR (`kind`).

        Return 0 if there is none.
        """
        options = self._options
        fanin = min(fanin, options.max_fanin or fanin, limits.CELL_INPUTS if options.cells else fanin)
        if options.tolerate and kind == AND:  # all weights may decrease at once, by at most 1/2 in total
            fanin = min(fanin, int(50 / options.tolerate) + 1)
        return next((width for width in range(fanin, 1, -1) if self._is_legal_gate(kind, width)), 0)

    def _add_xor(self, a: int, b: int) -> int:
        return self._add_gate(OR, [self._add_gate(AND, [a, b ^ 1]), self._add_gate(AND, [a ^ 1, b])])

    def _add_inequality(self, literals: list[int], weights: list[int], threshold: int) -> int:
        """Return a literal for `sum(weight * literal) >= threshold`: one unit if that is legal, and gates otherwise."""
        terms, bound = [], threshold
        for literal, weight in zip(literals, weights, strict=True):
            if weight < 0 and self._options.model == "mp":
                literal, weight, bound = literal ^ 1, -weight, bound - weight
            if weight:
                terms.append((literal, weight))
        if is_legal_unit(IndexedUnit(tuple(terms), bound), self._options):
            return (
                2
                * self._add_unit(
                    IndexedUnit(tuple((self.materialize_literal(x), weight) for x, weight in terms), bound)
                )
                + 2
            )
        gates = GateBuilder(len(literals))
        return self.add_graph(gates.build_graph([gates.create_threshold(gates.inputs, weights, threshold)]), literals)[
            0
        ]


def _create_gate_unit(kind: int, signals: list[int]) -> IndexedUnit:
    """Return the AND or OR (`kind`) of `signals`, with unit weights."""
    return IndexedUnit(tuple((signal, 1) for signal in signals), len(signals) if kind == AND else 1)
