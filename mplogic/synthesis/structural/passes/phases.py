"""Changing the phase in which a signal is produced or read, in the `threshold` model. Weights only change sign."""

from mplogic.synthesis.structural.network.network import (
    DEFINITION_WINDOW,
    INACCESSIBLE,
    Network,
    accumulate_term,
    add_term,
    add_window_node,
    begin_proof_window,
    count_terms,
    create_node,
    draw_integer,
    get_terms,
    get_threshold,
    has_capacity,
    is_linear,
    write_leaf_window,
)
from mplogic.synthesis.structural.network.transactions import define_node
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MAX_FANOUTS = 100


def complement_node(net: Network, node: int) -> bool:
    """Make the fanouts of `node` read a new unit for its complement. Return whether all of them were rewritten."""
    if is_linear(net, node) or count_terms(net, node) > MAX_TABLE_LEAVES or net.ref_count[node] > _MAX_FANOUTS:
        return False
    complement, window = create_node(net), begin_proof_window(net, count_terms(net, node))
    for term in get_terms(net, node):
        add_term(net, net.steps.source[term], -net.steps.weight[term])
        add_window_node(net, window, net.steps.source[term])
    net.required[complement] = net.required[node]
    define_node(net, complement, 1 - get_threshold(net, node), DEFINITION_WINDOW)
    while net.first_fanout[node] >= 0 and has_capacity(net):
        _substitute_complement(net, net.term_owner[net.first_fanout[node]], net.first_fanout[node], complement, window)
    return net.first_fanout[node] < 0


def invert_source(net: Network, root: int) -> bool:
    """Make `root` read a random source through an inverter, which others may share. Return False below two sources."""
    if count_terms(net, root) < 2:
        return False
    term = get_terms(net, root).start + draw_integer(net, count_terms(net, root))
    source = net.steps.source[term]
    if _is_inverter(net, source):
        inverted = net.steps.source[get_terms(net, source).start]
        _substitute_complement(net, root, term, inverted, write_leaf_window(net, inverted))
        return True
    other = net.first_fanout[source]
    for _ in range(_MAX_FANOUTS):
        if other < 0 or _is_inverter(net, net.term_owner[other]):
            break
        other = net.next_fanout[other]
    if other >= 0 and _is_inverter(net, net.term_owner[other]) and net.access[net.term_owner[other]] != INACCESSIBLE:
        inverter = net.term_owner[other]
    else:
        inverter = create_node(net)
        add_term(net, source, -1)
        define_node(net, inverter, 0, DEFINITION_WINDOW)
    _substitute_complement(net, root, term, inverter, write_leaf_window(net, source))
    return True


def _is_inverter(net: Network, node: int) -> bool:
    return count_terms(net, node) == 1 and net.steps.weight[get_terms(net, node).start] < get_threshold(net, node) <= 0


def _substitute_complement(net: Network, fanout: int, replaced_term: int, complement: int, window: int) -> None:
    """Make `fanout` read `complement` instead of the source of `replaced_term`, justified by `window`."""
    weight = net.steps.weight[replaced_term]
    for term in get_terms(net, fanout):
        if term != replaced_term:
            add_term(net, net.steps.source[term], net.steps.weight[term])
    accumulate_term(net, complement, -weight)
    define_node(net, fanout, get_threshold(net, fanout) - weight, window, is_linear(net, fanout))
