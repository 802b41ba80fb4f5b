"""Write a covering to the network as proof steps.

Each used slot starts as a copy of its gate, and is then redefined as its form, in reverse topological order. The gates
are left unchanged, so the check of each step finds the cone from which the form was derived.
"""

from mplogic.synthesis.structural.depth import algebra
from mplogic.synthesis.structural.depth.algebra import ONE, Term
from mplogic.synthesis.structural.depth.choices import SUM, MappingChoices
from mplogic.synthesis.structural.depth.covering import Covering
from mplogic.synthesis.structural.depth.forms import Form
from mplogic.synthesis.structural.depth.gate_view import (
    GateView,
    Inequality,
    create_node,
    find_window_leaves,
    write_definition,
)
from mplogic.synthesis.structural.network import network, transactions
from mplogic.synthesis.structural.network.cost_model import INFEASIBLE, VETO
from mplogic.synthesis.structural.network.network import Network
from mplogic.synthesis.structural.network.rewriter import Rewriter


def write_cover(rewriter: Rewriter, gates: GateView, choices: MappingChoices, cover: Covering) -> None:
    """Replace the gates of `rewriter` with the options that `cover` selected from `choices`."""
    option_indices = (cover.choice - cover.first_option[:-1]).tolist()
    used_slots = [(slot, option_indices[slot]) for slot in cover.refs.nonzero()[0].tolist()]
    forms = [(slot, choices.slots[slot].forms[choice]) for slot, choice in used_slots if choices.slots[slot].forms]
    capacity = 2 * (len(used_slots) + len(gates.output_literals)) + sum(
        (2 + len(form.terms)) * (1 + len(form.cut.leaves) // 4) for _, form in forms
    )
    writer = _CoverWriter(network.ensure_capacity(rewriter.net, capacity), choices)
    for slot, choice in used_slots:
        writer.create_slot_node(slot, choice)
    for port, (slot, literal) in enumerate(
        zip(choices.outputs, gates.output_literals, strict=True), rewriter.net.constraints.input_count
    ):
        write_definition(writer.net, port, (((writer.slot_nodes[slot][0], 1),), 1), [literal >> 1], linear=True)
    for slot, form in reversed(forms):
        writer.redefine_slot(
            slot,
            form,
            find_window_leaves(gates, choices.slots[slot].literal >> 1, form.cut.leaves, form.cut.path_count),
        )
    rewriter.net = writer.net
    while not rewriter.verify_and_compact():
        rewriter.net = network.ensure_capacity(rewriter.net, rewriter.net.used.terms)
        has_changed = rewriter.run_kernel(_materialize_sums)
        assert has_changed, "a form violates the constraints even without inlined sums"


class _CoverWriter:
    def __init__(self, net: Network, choices: MappingChoices) -> None:
        self.net, self._choices = net, choices
        self.slot_nodes: dict[int, tuple[int, int]] = {}
        """Per slot: its node, and the original literal that the node equals."""
        self._nodes: dict[Inequality, int] = {}

    def create_slot_node(self, slot: int, choice: int) -> None:
        """Create the node of `slot` for its option `choice`: a copy of its gate, a buffer or a forwarded node."""
        literal, (cost, _, fanins) = self._choices.slots[slot].literal, self._choices.options[slot][choice]
        if self._choices.slots[slot].forms:
            self.slot_nodes[slot] = (
                create_node(self.net, self._make_inequality([(literal, 1, (literal >> 1, literal & ~1))], 1)),
                literal,
            )
        elif cost:
            self.slot_nodes[slot] = (
                create_node(self.net, self._make_inequality([(literal, 1, self.slot_nodes[fanins[0]])], 1)),
                literal,
            )
        else:
            self.slot_nodes[slot] = self.slot_nodes[fanins[0]] if fanins else (literal >> 1, literal)

    def redefine_slot(self, slot: int, form: Form, leaves: list[int]) -> None:
        """Redefine the node of `slot` as `form`, proved by a window over `leaves`."""
        node = self.slot_nodes[slot][0]
        if self._choices.slots[slot].kind != SUM:
            write_definition(
                self.net, node, self._make_term_inequality(form, *form.terms) if form.terms else ((), 1), leaves
            )
            return
        weights: dict[int, int] = {}
        threshold = 1
        for term, coefficient in form.terms.items():
            if term == ONE:
                threshold -= coefficient
                continue
            if (
                algebra.is_unit(term) or self.net.constraints.has_vetoes
            ):  # In the `mp` model a literal may need an inverter.
                unit = self._make_term_inequality(form, term)
                source = self._nodes[unit] = self._nodes.get(unit) or create_node(self.net, unit)
            else:
                (literal,) = term[0]
                source, phase = self.slot_nodes[self._choices.get_source_slot(form, literal, False)]
                if phase != literal:
                    threshold, coefficient = threshold - coefficient, -coefficient
            weights[source] = weights.get(source, 0) + coefficient
        write_definition(
            self.net, node, (tuple([pair for pair in weights.items() if pair[1]]), threshold), leaves, linear=True
        )

    def _make_term_inequality(self, form: Form, term: Term) -> Inequality:
        """Return the inequality of one `term` of `form` over the nodes of its source slots."""
        weights, threshold = algebra.to_inequality(term)
        get_source_slot = self._choices.get_source_slot
        return self._make_inequality(
            [(x, weight, self.slot_nodes[get_source_slot(form, x, x in term[0])]) for x, weight in weights], threshold
        )

    def _make_inequality(self, weights: list[tuple[int, int, tuple[int, int]]], threshold: int) -> Inequality:
        """Return an inequality over nodes, given (literal, weight, entry of `slot_nodes`) triples.

        An entry may hold the complement of its literal, which is then read by a negative weight or a veto.
        """
        terms = []
        for literal, weight, (source, phase) in weights:
            if phase != literal:
                weight, threshold = VETO if self.net.constraints.has_vetoes else -weight, threshold - weight
            terms.append((source, weight))
        return tuple(sorted(terms)), threshold


def _materialize_sums(net: Network) -> bool:
    """Convert to units the linear nodes that make a fanout exceed the constraints. Return whether there were any."""
    has_changed = False
    for node in net.order[: net.state.live_count]:
        if transactions.compute_flat_cost(net, node, transactions.flatten_node(net, node)) == INFEASIBLE:
            for term in network.get_terms(net, node):
                source = net.steps.source[term]
                if network.is_linear(net, source):
                    for inner in network.get_terms(net, source):
                        network.add_term(net, net.steps.source[inner], net.steps.weight[inner])
                    network.define_without_update(
                        net, source, network.get_threshold(net, source), network.DEFINITION_WINDOW
                    )
                    has_changed = True
    return has_changed
