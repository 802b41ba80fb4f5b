"""Convert equations back to logic: compare them with the units of a net, or build their logic graph."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from mplogic.base.deadline import Deadline
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import Graph
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.verification.certificate.segments import InvalidProofError
from mplogic.verification.certificate.steps import Steps
from mplogic.verification.certificate.structural_hashing import (
    CONSTANT,
    ORDER_ERROR_MESSAGE,
    LinearForm,
    StructuralHasher,
)

_VETO_WEIGHT = -(1 << 200)


class Delay(NamedTuple):
    """A delay line from one of the last outputs of a circuit back to one of its last inputs."""

    steps: int
    initial: int


class NumberedNet(NamedTuple):
    """A net cut at its delays. Its signals are numbered: the inputs, the outputs of the delay lines, and the units."""

    inequalities: list[UnitInequality[int]]
    output_signals: list[int]
    """The signal of each output, followed by the signal that enters each delay line."""
    delays: list[Delay]


def number_signals(net: Net) -> NumberedNet:
    """Return `net`, which must have step units and integer weights, with indices instead of signal names."""
    units = net.ordered_units
    delayed_signals = (
        {(s.source, s.delay): None for unit in units for s in unit.synapses if s.delay} if net.has_delays else {}
    )
    signals = [*((name, 0) for name in net.inputs), *delayed_signals, *((unit.name, 0) for unit in units)]
    signal_index, start_values = (
        {signal: index for index, signal in enumerate(signals)},
        {unit.name: int(unit.start) for unit in units},
    )
    return NumberedNet(
        [UnitInequality.from_unit(unit, lambda source, delay: signal_index[source, delay]) for unit in units],
        [signal_index[name, 0] for name in (*net.outputs.values(), *(source for source, _ in delayed_signals))],
        [Delay(steps, start_values.get(source, 0)) for source, steps in delayed_signals],
    )


class LinearForms:
    """The equations as inequalities, `sum >= 0`, with linear nodes replaced by their sums.

    If `vetoes` is true, a weight that alone keeps a node off does so through each term of such a sum.
    A node's form is built on first use, which raises `InvalidProofError` once `deadline` has passed.
    """

    def __init__(self, equations: Steps, input_count: int, vetoes: bool, deadline: Deadline | None = None) -> None:
        self._equations, self._deadline = equations, deadline
        self._input_count, self._vetoes = input_count, vetoes
        self._linear_nodes = set(np.flatnonzero(equations.linear).tolist())
        self._linear_sums: dict[int, LinearForm] = {}
        self._terms: dict[int, LinearForm] = {}

    def matches_net(
        self,
        nodes: Sequence[int],
        inputs: Iterable[int],
        inequalities: Iterable[UnitInequality[int]],
        output_pairs: Iterable[tuple[int, int]],
    ) -> bool:
        """Return whether a net's `inequalities` are the equations of the topologically sorted `nodes`.

        `inputs` has the node of each of the net's inputs, or a higher index if it has none. `output_pairs` pairs
        outputs of the equations with signals of the net. One `StructuralHasher` identifies both sides, so the names and
        the order of the units do not matter.
        """
        signal_ids = {signal: 2 * node for signal, node in enumerate(inputs)}
        node_ids = {node: 2 * node for node in range(self._input_count)}
        hasher = StructuralHasher(max([2 * self._input_count, *signal_ids.values()]) + 2)
        try:
            for node in nodes:
                node_ids[node] = hasher.assign_id(self._compute_margin(node, self._vetoes), node_ids)
            for weights, threshold, vetoes in inequalities:
                form = weights | dict.fromkeys(vetoes, _VETO_WEIGHT) | {CONSTANT: -threshold}
                signal_ids[len(signal_ids)] = hasher.assign_id(form, signal_ids)
            return all(
                hasher.assign_id(self._compute_margin(self._input_count + output, vetoes=False), node_ids)
                == signal_ids[signal]
                for output, signal in output_pairs
            )
        except InvalidProofError:
            return False

    def matches_forms(self, nodes: Sequence[int], other: LinearForms, output_count: int) -> bool:
        """Return whether `nodes` give the same outputs as the used nodes of `other`.

        Both must be in topological order.
        """
        ports = range(self._input_count, self._input_count + output_count)
        hasher, output_ids = StructuralHasher(2 * self._input_count), []
        for forms, units in (self, nodes), (other, other._list_used_nodes(ports.stop)):
            node_ids = {node: 2 * node for node in range(self._input_count)}
            for node in units:
                node_ids[node] = hasher.assign_id(forms._compute_margin(node, forms._vetoes), node_ids)
            output_ids.append([hasher.assign_id(forms._compute_margin(port, vetoes=False), node_ids) for port in ports])
        return output_ids[0] == output_ids[1]

    def sort_nodes(self) -> list[int]:
        """Return the nodes that some equation reads, except inputs, in topological order. Only they can form a loop."""
        terms = {node: self._get_terms(node) for node in self._list_used_nodes(self._input_count)}
        try:
            order = TopologicalSorter(terms).static_order()
            return [node for node in order if node >= self._input_count]
        except CycleError:
            raise InvalidProofError("its equations form a loop") from None

    def build_graph(self, nodes: Iterable[int], output_count: int, delays: Sequence[Delay]) -> Graph:
        """Return the logic of `nodes`, which are in topological order, with `delays` closing the feedback loops.

        `output_count` includes the port of each delay line.
        """
        builder, input_count = GraphBuilder(), self._input_count
        node_literals = {node: builder.create_input() for node in range(input_count - len(delays))}
        registers = [builder.create_delay(initial) for _, initial in delays]
        for register, (steps, initial) in zip(registers, delays, strict=True):
            node_literals[len(node_literals)] = builder.create_delay_line(register, steps - 1, initial)
        for node in nodes:
            node_literals[node] = _build_gate(builder, self.build_inequality(node), node_literals)
        ports = range(input_count, input_count + output_count)
        output_literals = [
            _build_gate(builder, self.build_inequality(port, is_port=True), node_literals) for port in ports
        ]
        primary_output_count = output_count - len(delays)
        for register, entry in zip(registers, output_literals[primary_output_count:], strict=True):
            builder.connect_delay(register, entry)
        return builder.build_graph(output_literals[:primary_output_count])

    def build_inequality(self, node: int, is_port: bool = False) -> UnitInequality[int]:
        """Return the unit that `node` denotes, over inputs and non-linear nodes. A port has no vetoes."""
        vetoes = self._vetoes and not is_port
        form = self._compute_margin(node, vetoes)
        inhibitors = dict.fromkeys(_find_vetoes(form) if vetoes else ())
        weights = {x: weight for x, weight in form.items() if weight and x != CONSTANT and x not in inhibitors}
        return UnitInequality(weights, -form[CONSTANT], [*inhibitors])

    def _list_used_nodes(self, first_node: int) -> list[int]:
        """Return the nodes from `first_node` on that some equation reads, in ascending order."""
        sources = self._equations.source
        return np.unique(sources[sources >= first_node]).tolist()

    def _get_terms(self, node: int) -> LinearForm:
        """Return the node's sum minus its threshold, with linear nodes not yet replaced."""
        if self._deadline and self._deadline.expired:
            raise InvalidProofError("the time limit was reached")
        if node not in self._terms:
            equations = self._equations
            form = self._terms[node] = {CONSTANT: -equations.threshold.item(node)}
            span = slice(equations.start.item(node), equations.start.item(node + 1))
            for source, weight in zip(equations.source[span].tolist(), equations.weight[span].tolist(), strict=True):
                form[source] = form.get(source, 0) + weight
        return self._terms[node]

    def _compute_margin(self, node: int, vetoes: bool) -> LinearForm:
        """Return the node's sum minus its threshold, over non-linear nodes."""
        if not self._input_count <= node < len(self._equations.subject):
            raise InvalidProofError("one of its units is an input or unknown")
        terms = self._get_terms(node)
        if self._linear_nodes.isdisjoint(terms):
            return terms
        self._resolve_linear_nodes(terms)
        return self._expand_linear_nodes(terms | dict.fromkeys(_find_vetoes(terms), _VETO_WEIGHT) if vetoes else terms)

    def _resolve_linear_nodes(self, form: LinearForm) -> None:
        """Compute and cache the sum of every linear node that `form` reads."""
        pending, visited = list(self._linear_nodes.intersection(form)), set()
        while pending:
            node = pending.pop()
            if node in self._linear_sums:
                continue
            terms = self._get_terms(node)
            unresolved = [
                source for source in self._linear_nodes.intersection(terms) if source not in self._linear_sums
            ]
            if not unresolved:
                self._linear_sums[node] = self._expand_linear_nodes(terms)
                self._linear_sums[node][CONSTANT] += 1
                if max(map(abs, self._linear_sums[node].values())) >> 100:
                    raise InvalidProofError("the sum of a linear node is too large")
            elif node in visited:
                raise InvalidProofError("its linear nodes form a loop")
            else:
                visited.add(node)
                pending += [node, *unresolved]

    def _expand_linear_nodes(self, form: LinearForm) -> LinearForm:
        """Return `form` with each linear node replaced by its sum, which must already be cached."""
        linear = self._linear_nodes.intersection(form)
        expanded = {source: weight for source, weight in form.items() if source not in linear}
        for node in linear:
            for source, weight in self._linear_sums[node].items():
                expanded[source] = expanded.get(source, 0) + form[node] * weight
        return {source: weight for source, weight in expanded.items() if weight or source == CONSTANT}


def _find_vetoes(form: LinearForm) -> list[int]:
    """Return the sources whose weight alone makes `form >= 0` false."""
    veto_bound = min(0, -sum([weight for weight in form.values() if weight > 0]) - min(form[CONSTANT], 0))
    return [source for source, weight in form.items() if weight < veto_bound and source != CONSTANT]


def _build_gate(builder: GraphBuilder, inequality: UnitInequality[int], node_literals: Mapping[int, int]) -> int:
    """Return the literal of a unit, built as `Net.logic` builds it so that both sides of a miter share their gates."""
    weights, threshold, vetoes = inequality
    if not all(source in node_literals for source in (*weights, *vetoes)):
        raise InvalidProofError(ORDER_ERROR_MESSAGE)
    # An AND is much faster to expand.
    if len(weights) == 2 and set(weights.values()) <= {1, -1} and threshold == inequality.max_sum:
        excited = builder.create_and([node_literals[source] ^ (weight < 0) for source, weight in weights.items()])
    else:
        excited = builder.create_threshold([node_literals[source] for source in weights], weights.values(), threshold)
    return builder.create_and([excited, *(node_literals[veto] ^ 1 for veto in vetoes)]) if vetoes else excited
