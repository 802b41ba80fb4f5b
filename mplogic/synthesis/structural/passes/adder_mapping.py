"""Mapping full adders and XOR trees to units, before cut mapping would split them."""

from mplogic.synthesis.structural.arithmetic.adders import Adder, find_full_adders, redefine_adders
from mplogic.synthesis.structural.arithmetic.editor import FALSE, Inequality, NetworkEditor
from mplogic.synthesis.structural.arithmetic.parities import find_xor_trees
from mplogic.synthesis.structural.network.cost_model import is_unit_allowed
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.gate_recognition import find_small_gates


def map_adders(rewriter: Rewriter) -> None:
    """Rewrite the full adders and XOR trees of `rewriter` as units, if the constraints allow a majority of three."""
    constraints = rewriter.net.constraints
    if rewriter.deadline.expired or not is_unit_allowed(
        constraints, [1, 1, 1], 2, any_phase=not constraints.has_vetoes
    ):
        return
    editor, gates = NetworkEditor(rewriter), find_small_gates(rewriter)
    adders = find_full_adders(gates)
    if not is_unit_allowed(constraints, [1, 1, 1, -2], 1):
        editor.constraints = constraints._replace(max_fanin=4, max_weight=2)  # which gives trees of three leaves
        for root, (leaves, flip, _) in find_xor_trees(editor, gates.xors, {x.sum_literal >> 1 for x in adders}).items():
            adders.append(Adder(tuple([2 * leaf for leaf in leaves]), 2 * root + flip, FALSE))
        _map_to_majorities(editor, adders)
    else:
        # Counting many inputs at once takes few units, but many synapses and much weight, and lowers the tolerance.
        max_count_inputs = (
            constraints.max_active_weight // 2
            if constraints.costs.unit > constraints.costs.synapse and not len(constraints.cell_keys)
            else 3
        )
        editor.constraints = constraints._replace(
            max_fanin=min(constraints.max_fanin, max_count_inputs + max_count_inputs.bit_length() - 1)
        )
        redefine_adders(
            editor, adders, find_xor_trees(editor, gates.xors, {adder.sum_literal >> 1 for adder in adders})
        )
    editor.update_topology()


def _map_to_majorities(editor: NetworkEditor, adders: list[Adder]) -> None:
    """Rewrite each adder as three majorities, with `sum = maj(~carry, c, maj(a, b, ~c))` for its latest input `c`."""
    adder_by_node = {x >> 1: adder for adder in adders for x in (adder.sum_literal, adder.carry) if x != FALSE}
    for node in sorted(adder_by_node, key=editor.position.__getitem__, reverse=True):
        inputs, total, carry = adder_by_node[node]
        (a, b, c), leaves = sorted(inputs, key=lambda x: editor.position[x >> 1]), [x >> 1 for x in inputs]
        if node == total >> 1:
            carry = editor.create_node(_create_majority(a, b, c)) if carry == FALSE else carry
            editor.redefine_node(
                total, _create_majority(carry ^ 1, c, editor.create_node(_create_majority(a, b, c ^ 1))), leaves
            )
        else:
            editor.redefine_node(carry, _create_majority(a, b, c), leaves)


def _create_majority(*literals: int) -> Inequality:
    return [(literal, 1) for literal in literals], 2
