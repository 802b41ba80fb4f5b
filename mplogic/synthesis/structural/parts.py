"""Give each dense part with few inputs, such as an S-box, the search that it would get as a source of its own.

Parts that differ only in the order or the phases of their inputs and outputs are solved once.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from functools import cache
from typing import NamedTuple

from mplogic.graph.graph import Graph
from mplogic.net.inequality import UnitInequality
from mplogic.synthesis.efforts import PartLimits
from mplogic.synthesis.functional.byte_tables import compute_table
from mplogic.synthesis.functional.canonical_form import canonicalize_table
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor, make_conjunction
from mplogic.synthesis.structural.network import transactions
from mplogic.synthesis.structural.network.conversion import to_graph
from mplogic.synthesis.structural.network.levels import recompute_levels
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.min_cuts import create_cut_search, find_dense_cuts

type PartSolver = Callable[[Graph], IndexedNet | None]
"""Returns a net for a part, or None if the structural passes would do about as well on its gates."""
_MAX_LOCAL_FANOUT = 32
"""Many parts share the leaves of higher fan-out, so their fanouts are searched only once."""


class _Part(NamedTuple):
    leaves: list[int]
    outputs: list[int]
    """Literals, as are `leaves`, in the order and the phases of the canonical form."""
    gate_count: int


def replace_parts(original: Rewriter, solve_part: PartSolver, limits: PartLimits) -> Rewriter:
    """Return a copy of the gates `original` with parts replaced by the nets of `solve_part`, or `original`."""
    search, min_gates = create_cut_search(original.net.used.nodes), limits.min_gate_fraction * original.unit_count
    original.run_kernel(recompute_levels)
    cuts = search.cuts[: original.run_kernel(find_dense_cuts, search)]
    cuts, min_gates = (
        cuts[(cuts[:, 0] >= limits.min_part_gates) & (cuts[:, 1] < original.net.constraints.input_count)],
        max(min_gates, limits.min_gates),
    )
    if cuts[:, 0].sum() < min_gates:
        return original
    editor, covered, parts_by_table = NetworkEditor(original.fork_copy(0)), set[int](), defaultdict(list)
    get_closure = cache(lambda leaves: _collect_closure(editor, leaves, frozenset()))
    for _, size, *leaves in sorted(cuts.tolist(), reverse=True):
        shared_closure = get_closure(tuple([x for x in sorted(leaves[:size]) if editor.refs[x] > _MAX_LOCAL_FANOUT]))
        if covered.isdisjoint(
            gates := _collect_closure(editor, leaves[:size], shared_closure).difference(leaves[:size])
        ):
            covered |= gates
            table, part = _describe_part(editor, sorted(leaves[:size]), gates)
            parts_by_table[table].append(part)
    groups = sorted(parts_by_table.values(), key=lambda parts: -sum(part.gate_count for part in parts))
    changed, failure_count = False, 0
    for parts in groups[: limits.max_searches]:
        if sum(part.gate_count for part in parts) < min_gates or failure_count == limits.max_failures:
            break
        parts = _restore_phases(editor, parts)
        net = (
            None
            if original.deadline.expired
            else solve_part(to_graph(editor.equations, parts[0].outputs, parts[0].leaves))
        )
        inserted = [_try_insert_net(editor, part, net) for part in parts] if net else []
        changed, failure_count = changed or any(inserted), failure_count + (not any(inserted))
    if not changed:
        return original
    editor.rewriter.verify_and_compact()
    return editor.rewriter


def _collect_closure(editor: NetworkEditor, leaves: Sequence[int], subset: Set[int]) -> set[int]:
    """Return `leaves` and the gates that depend on the inputs only through them. `subset` is that for some of them."""
    closure, queue = {*leaves, *subset}, [leaf for leaf in leaves if leaf not in subset]
    for node in queue:
        for fanout in editor.list_fanouts(node):
            if fanout not in closure and closure.issuperset(editor.equations[fanout].sources):
                closure.add(fanout)
                queue.append(fanout)
    return closure


def _describe_part(editor: NetworkEditor, leaves: list[int], gates: set[int]) -> tuple[tuple[int, bytes], _Part]:
    """Return the canonical truth table of the closure `gates` of `leaves`, as a key, and the part."""
    outputs = [x for x in sorted(gates) if x in editor.output_nodes or not gates.issuperset(editor.list_fanouts(x))]
    table = compute_table(to_graph(editor.equations, [2 * x for x in outputs], [2 * x for x in leaves]))
    canonical, transform = canonicalize_table(table)
    part = _Part(
        [2 * leaves[index] + flip for index, flip in transform.inputs],
        [2 * outputs[index] + flip for index, flip in transform.outputs],
        len(gates),
    )
    return (len(leaves), canonical.tobytes()), part


def _restore_phases(editor: NetworkEditor, parts: list[_Part]) -> list[_Part]:
    """Return `parts` with phases such that the first reads plain leaves, and gives each output as it is mostly read."""

    def is_read_complemented(node: int) -> bool:
        if node in editor.output_nodes:
            return 2 * node not in editor.outputs
        equations = [editor.equations[fanout] for fanout in editor.list_fanouts(node)]
        return sum(weights[sources.index(node)] for sources, weights, _, _ in equations) < 0

    leaf_flips = [x & 1 for x in parts[0].leaves]
    output_flips = [x & 1 ^ is_read_complemented(x >> 1) for x in parts[0].outputs]
    return [
        _Part(list(map(int.__xor__, leaves, leaf_flips)), list(map(int.__xor__, outputs, output_flips)), gate_count)
        for leaves, outputs, gate_count in parts
    ]


def _try_insert_net(editor: NetworkEditor, part: _Part, net: IndexedNet) -> bool:
    """Redefine the outputs of `part` by the units of `net`. Return False, with no change, if that is unproved."""
    savepoint, leaves = transactions.create_savepoint(editor.net), [x >> 1 for x in part.leaves]
    literals, pending = list(part.leaves), dict(zip(part.outputs, net.outputs, strict=True))
    is_proved = True
    for unit in net.units:
        weights, threshold, _ = UnitInequality(dict(unit.terms), unit.threshold, list(unit.vetoes)).eliminate_vetoes()
        inequality = [(literals[signal], weight) for signal, weight in weights.items()], threshold
        if (output := next((x for x, signal in pending.items() if signal == len(literals)), None)) is None:
            literals.append(editor.create_node(inequality))
        else:
            is_proved = is_proved and editor.try_redefine(output, inequality, leaves)
            literals.append(output)
            del pending[output]
    if is_proved and all(editor.try_redefine(x, make_conjunction([literals[y]]), leaves) for x, y in pending.items()):
        return True
    editor.roll_back(savepoint)
    return False
