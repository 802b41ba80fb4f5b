"""Finding the controls of multiplexer networks, and rebuilding each network from one decision diagram.

Local rewrites cannot do this: the trees of a shifter share their gates only if all of them change at once.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mplogic.base.gc_control import pause_gc
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.multiplexers.cofactors import find_region
from mplogic.synthesis.structural.multiplexers.lifting import lift_multiplexers
from mplogic.synthesis.structural.multiplexers.trees import Diagram, build_diagram, plan_diagram
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.network.transactions import create_savepoint

_MIN_SELECT_FANOUT, _MAX_SELECTS, _MAX_LIFTED_SELECTS = 8, 200, 16
_MAX_CUT_LEAVES, _MAX_CUT_EXPANSIONS = 6, 24
_MAX_CONTROLS, _MAX_COFACTORS = 8, 1 << 25
_MAX_FAILURES = 6
"""The search ends after this many sets of controls that gain nothing."""
_MIN_MULTIPLEXERS, _MIN_DATA_INPUTS = 4, 3
_MIN_SAVED_FRACTION = 0.1
"""A diagram must save this fraction of the gates that it replaces, and of one sum of products for each multiplexer.
Resubstitution removes other redundancy, and keeps more of the source's structure."""
_CONFLICT_LIMIT = 5_000

type _Cut = frozenset[int]


class _Plan(NamedTuple):
    saved_gates: int
    controls: _Cut
    roots: list[int]
    diagram: Diagram


@pause_gc()
def rebuild_multiplexers(original: Rewriter) -> Rewriter:
    """Return a copy of the compacted gates `original` with smaller multiplexer networks, or else `original`."""
    fanouts = original.net.ref_count[: original.net.used.nodes]
    selects = [
        x for x in np.argsort(-fanouts, kind="stable")[:_MAX_SELECTS].tolist() if fanouts[x] >= _MIN_SELECT_FANOUT
    ]
    if not selects:
        return original
    editor, weights = NetworkEditor(original.fork_copy(0)), Counter[_Cut]()
    is_lifted = lift_multiplexers(editor, selects[:_MAX_LIFTED_SELECTS])
    cuts = {select: list(_generate_cuts(editor, select)) for select in selects}
    for select in selects:
        weights.update(dict.fromkeys(cuts[select], editor.refs[select]))
    source_cuts = {select: max(cuts[select], key=lambda cut: (weights[cut], -len(cut))) for select in selects}
    used_controls, failure_count = set[int](), 0
    for seed in sorted(dict.fromkeys(source_cuts.values()), key=lambda cut: -weights[cut] * len(cut)):
        if failure_count == _MAX_FAILURES or original.deadline.expired:
            break
        if seed <= used_controls:
            continue
        if (plan := _find_best_plan(editor, seed, source_cuts)) and _apply_plan(editor, plan):
            used_controls |= plan.controls
        else:
            failure_count += 1
    if not (used_controls or is_lifted):
        return original
    editor.rewriter.verify_and_compact()
    return editor.rewriter


def _generate_cuts(editor: NetworkEditor, root: int) -> Iterator[_Cut]:
    """Yield small cuts of `root`, each from the previous one by expanding the leaf that enlarges it least."""
    cut = frozenset([root])
    for _ in range(_MAX_CUT_EXPANSIONS):
        yield cut
        gates = sorted([leaf for leaf in cut if leaf >= editor.constraints.ports_end], reverse=True)
        expansions = [cut.union(editor.equations[gate].sources) - {gate} for gate in gates]
        if not expansions or len(cut := min(expansions, key=len)) > _MAX_CUT_LEAVES:
            return


def _find_best_plan(editor: NetworkEditor, controls: _Cut, source_cuts: dict[int, _Cut]) -> _Plan | None:
    """Return the best plan for `controls`, or for a superset with the controls of the next stages.

    `source_cuts` has, for each node of high fan-out, the cut that it is most likely decoded from.
    """
    net, best, stale_count = editor.net, None, 0
    terms = np.flatnonzero(_mark_live_terms(editor))
    sources, readers = net.steps.source[terms], net.term_owner[terms]
    while len(controls) <= _MAX_CONTROLS and net.used.nodes << len(controls) <= _MAX_COFACTORS and stale_count < 2:
        row, cofactors = find_region(editor.rewriter, sorted(controls))
        data = np.sort(cofactors.clip(-1), axis=1)
        data_counts = np.append((np.diff(data, axis=1, prepend=-1) != 0).sum(axis=1), 0)[row]
        is_boundary = row[readers] < 0
        roots = np.unique(sources[is_boundary & (data_counts[sources] >= _MIN_DATA_INPUTS)]).tolist()
        stale_count += 1
        if len(roots) >= _MIN_MULTIPLEXERS:
            diagram = plan_diagram(cofactors[row[roots]], sorted(controls))
            leaves = {*controls, *np.unique(cofactors[row[roots]] >> 1).tolist()}
            old_count = min(len(editor.collect_mffc(roots, leaves)), (2 * data_counts[roots] - 1).sum())
            plan = _Plan(old_count - diagram.gate_count, controls, roots, diagram)
            if plan.saved_gates >= max(_MIN_SAVED_FRACTION * old_count, 1.02 * best.saved_gates if best else 0):
                best, stale_count = plan, 0
        next_gates, data_nodes = readers[is_boundary & (data_counts[sources] >= 2)], cofactors[row[roots]].clip(0) >> 1
        if not (next_cut := _find_next_cut(editor, next_gates, data_nodes, controls, source_cuts)):
            break
        controls |= next_cut
    return best


def _mark_live_terms(editor: NetworkEditor) -> np.ndarray:
    """Return, for each term of the network's steps, whether it belongs to the current step of a live node."""
    net, step_count = editor.net, editor.net.used.steps
    subjects = net.steps.subject[:step_count]
    is_live = (net.definition[subjects] == np.arange(step_count)) & (net.ref_count[subjects] > 0)
    return np.repeat(is_live, np.diff(net.steps.start[: step_count + 1]))


def _find_next_cut(
    editor: NetworkEditor, readers: np.ndarray, data: np.ndarray, controls: _Cut, source_cuts: dict[int, _Cut]
) -> _Cut | None:
    """Return the cut whose selects most often meet the multiplexers: in their `readers`, or just below their `data`."""
    gates = np.unique(data).tolist()
    for _ in range(3):
        gates = [*{source for x in gates if x not in source_cuts for source in editor.equations[x].sources}, *gates]
    neighbors = [source for gate in {*readers.tolist(), *gates} for source in editor.equations[gate].sources]
    counts = Counter([source_cuts[x] for x in neighbors if x in source_cuts and not source_cuts[x] <= controls])
    return next((cut for cut, count in counts.most_common(1) if count >= _MIN_SELECT_FANOUT), None)


def _apply_plan(editor: NetworkEditor, plan: _Plan) -> bool:
    """Redefine the roots of `plan`. Return False, with no change, if one of them is not proved."""
    savepoint = create_savepoint(editor.net)
    for root, literal in zip(plan.roots, build_diagram(editor, plan.diagram), strict=True):
        if not editor.try_redefine(2 * root, ([(literal, 1)], 1), _CONFLICT_LIMIT):
            editor.roll_back(savepoint)
            return False
    return editor.update_topology()
