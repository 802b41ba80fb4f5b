"""Recognize logic that is a single inequality, such as a counter loop followed by a comparison.

A root whose cone is rich in XORs, and yet unate in every leaf, probably compares a sum. Its BDD over the leaves is
then small for any arrangement of the adders. That BDD gives the weights, and it is also the proof.
"""

from collections import Counter
from collections.abc import Collection
from itertools import combinations
from random import Random

from mplogic.synthesis.structural.arithmetic.bdd_weights import find_weights
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.comparison_stages import GATE_WORK, make_simulator
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.styles import is_oversized
from mplogic.synthesis.structural.network.cost_model import MAX_SPLIT_WEIGHT_SUM
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates
from mplogic.verification.certificate.cone_bdds import MAX_BDD_NODES, build_cone_bdds
from mplogic.verification.certificate.identities import BDD, Identity, Move

_MIN_XORS, _MIN_XOR_LEVEL, _MIN_XORS_PER_LEAF = 8, 2, 0.6
_MAX_CHILD_FRACTION = 0.8
"""A root is tried only if no node that it dominates accounts for more than this fraction of its XORs."""
_MIN_LEAVES, _MAX_LEAVES, _MAX_TERM_LEAVES = 8, 1024, 4
_BASE_ROWS, _PROBED_LEAVES, _MIN_SENSITIVE_LEAVES = 256, 40, 3
_BDD_NODES_PER_GATE, _BDD_NODE_WORK = 1_000, 100
_UNITS_PER_GATE, _INITIAL_CREDIT = 0.2, 5


def replace_inequalities(editor: NetworkEditor, gates: SmallGates, budget: AdaptiveBudget) -> bool:
    """Replace each cone that compares a sum by one node, which may exceed the limits. Return whether there was any."""
    xors = {node for node, _ in gates.xors}
    identities, random, recognized = [], Random(0), set[int]()
    boundary = {node for node in editor.order if len(editor.equations[node].sources) > 3}
    boundary.update(range(editor.constraints.input_count))
    budget.credit_savings(_INITIAL_CREDIT)
    for root in _find_roots(editor, xors) if len(xors) >= _MIN_XORS else ():
        if not budget.has_work:
            break
        mffc, tried_sizes = editor.collect_mffc([root], boundary), set()
        for stops in boundary | recognized, boundary, None:
            nodes = set(mffc if stops is None else editor.collect_cone([root], stops))
            budget.consume_work(GATE_WORK * len(nodes))
            if len(nodes) in tried_sizes or len(nodes & xors) < _MIN_XORS:
                continue
            tried_sizes.add(len(nodes))
            if identity := _recognize_inequality(editor, root, nodes, xors, random, budget):
                if 2 * len(mffc) > len(nodes) or not is_oversized(editor, identity.new[0] >> 1):
                    identities.append(identity)
                    recognized.add(root)
                break
    if identities:
        editor.apply_identities(identities)
    return bool(identities)


def _find_roots(editor: NetworkEditor, xors: set[int]) -> list[int]:
    """Return the nodes at which many `xors` reconverge, in topological order, and then outputs behind several."""
    counts, max_child_counts, xor_levels = Counter[int](), Counter[int](), [0] * len(editor.equations)
    for node, dominator in zip(editor.order, editor.find_post_dominators(), strict=True):
        xor_levels[node] = max([xor_levels[x] for x in editor.equations[node].sources], default=0) + (node in xors)
        if count := counts[node] + (node in xors):
            counts[dominator] += count
            max_child_counts[dominator] = max(max_child_counts[dominator], count)
    roots = [
        x for x in editor.order if counts[x] >= _MIN_XORS and max_child_counts[x] <= _MAX_CHILD_FRACTION * counts[x]
    ]
    roots += [x for x in sorted(editor.output_nodes) if xor_levels[x] >= _MIN_XOR_LEVEL]
    return [root for root in dict.fromkeys(roots) if root not in xors]


def _recognize_inequality(
    editor: NetworkEditor, root: int, nodes: set[int], xors: set[int], random: Random, budget: AdaptiveBudget
) -> Identity | None:
    """Return the identity of `root` with a new inequality over the fanins of `nodes`, or None if there is none."""
    fanins = {source for node in nodes for source in editor.equations[node].sources} - nodes
    if not _MIN_LEAVES <= len(fanins) <= min(_MAX_LEAVES, len(nodes & xors) / _MIN_XORS_PER_LEAF):
        return None
    leaves = _merge_private_leaves(editor, editor.collect_cone([root], fanins), fanins)
    cone = editor.collect_cone([root], leaves)
    budget.consume_work(3 * GATE_WORK * len(cone))
    if len(leaves) < _MIN_LEAVES or not _seems_threshold(editor, cone, sorted(leaves), random):
        return None
    ordered_leaves, max_nodes = _order_leaves(editor, root, leaves), min(_BDD_NODES_PER_GATE * len(cone), MAX_BDD_NODES)
    diagrams = build_cone_bdds(editor.equations, [2 * root], ordered_leaves, max_nodes)
    solution = diagrams and find_weights(diagrams, len(leaves), MAX_SPLIT_WEIGHT_SUM // 2)
    if not solution or sum(map(abs, solution[0])) > MAX_SPLIT_WEIGHT_SUM:
        budget.consume_work(_BDD_NODE_WORK * max_nodes)
        return None
    budget.credit_savings(_UNITS_PER_GATE * len(cone))
    terms = [(2 * leaf, weight) for leaf, weight in zip(ordered_leaves, solution[0], strict=True)]
    return Identity([2 * root], [editor.create_node((terms, solution[1]))], [], [Move(BDD, root, ordered_leaves)])


def _merge_private_leaves(editor: NetworkEditor, cone: list[int], leaves: set[int]) -> set[int]:
    """Return `leaves`, with each small group that enters `cone` through one node replaced by that node.

    Such nodes are the terms of a sum of products or XORs. If there are only a few, `leaves` is returned unchanged.
    """
    fanout_counts = Counter([source for node in cone for source in editor.equations[node].sources])
    subcones = {leaf: frozenset([leaf]) for leaf in leaves}
    merged = set(leaves)
    for node in cone:
        sources = editor.equations[node].sources
        if all(source in subcones for source in sources):
            fanin_cone = frozenset[int]().union(*map(subcones.__getitem__, sources))
            if len(fanin_cone & leaves) <= _MAX_TERM_LEAVES and len(fanin_cone) <= 4 * _MAX_TERM_LEAVES:
                subcones[node] = fanin_cone | {node}
                internal_edges = sum(len(editor.equations[x].sources) for x in subcones[node] - leaves)
                if internal_edges == sum(fanout_counts[x] for x in fanin_cone):
                    merged -= fanin_cone
                    merged.add(node)
    return merged if 4 * len(merged) < 3 * len(leaves) else leaves


def _seems_threshold(editor: NetworkEditor, cone: list[int], leaves: list[int], random: Random) -> bool:
    """Return whether, on random rows, the root of `cone` is unate in sampled `leaves` whose effects are ordered.

    In a threshold function the heavier of two leaves flips the root wherever the lighter does.
    """
    probed = random.sample(leaves, min(len(leaves), _PROBED_LEAVES))
    block = (1 << _BASE_ROWS) - 1
    all_ones, quarter = (1 << _BASE_ROWS * (len(probed) + 1)) - 1, (1 << _BASE_ROWS // 4) - 1
    signatures = {}
    for leaf in leaves:  # A quarter of the rows is sparse and a quarter dense, for thresholds far from the mean.
        bits, bias = random.getrandbits(_BASE_ROWS), random.getrandbits(_BASE_ROWS)
        signatures[leaf] = (bits & ~(bias & quarter) | bias & quarter << _BASE_ROWS // 4) * (all_ones // block)
    for index, leaf in enumerate(probed, 1):
        signatures[leaf] ^= block << _BASE_ROWS * index
    values, sensitivities = make_simulator(editor, cone, all_ones)(signatures), []
    for index, leaf in enumerate(probed, 1):
        if changed := (values ^ values >> _BASE_ROWS * index) & block:
            differs = (values ^ signatures[leaf]) & block
            if differs & changed not in (0, changed):
                return False
            # The second mask has the rows where flipping the leaf moves the sum towards the threshold, but not across.
            sensitivities.append((changed, (differs if differs & changed else block ^ differs) & ~changed))
    is_ordered = not any(a[0] & b[1] and b[0] & a[1] for a, b in combinations(sensitivities, 2))
    return is_ordered and len(sensitivities) >= _MIN_SENSITIVE_LEAVES


def _order_leaves(editor: NetworkEditor, root: int, leaves: Collection[int]) -> list[int]:
    """Return `leaves` in depth-first order from `root`, deeper fanin first, which is the order of an accumulation."""
    ordered, visited, stack = [], set(), [root]
    while stack:
        if (node := stack.pop()) not in visited:
            visited.add(node)
            if node in leaves:
                ordered.append(node)
            else:
                stack += sorted(editor.equations[node].sources, key=editor.levels.__getitem__)
    return ordered
