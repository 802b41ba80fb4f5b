"""Moving multiplexers from the inputs of wide units to their outputs: `f(s ? a : b)` becomes `s ? f(a) : f(b)`.

A comparator of selected words is copied for a few units. The words then feed only the next multiplexers, with which
they merge: a tree of maxima becomes one selection.
"""

from collections import Counter

import numpy as np

from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.multiplexers.cofactors import find_region
from mplogic.synthesis.structural.network.transactions import create_savepoint

_MIN_WIDE_FANIN = 5
_MIN_GAIN_RATIO = 2
"""The units that lifting may save must be at least this multiple of those that it adds."""
_CONFLICT_LIMIT = 5_000


def lift_multiplexers(editor: NetworkEditor, selects: list[int]) -> bool:
    """Lift the multiplexers of each of `selects` where that saves units. Return whether any were lifted."""
    is_changed, wide_nodes = False, _list_wide_nodes(editor)
    for select in selects if wide_nodes else ():
        row, cofactors = find_region(editor.rewriter, [select])
        nodes = np.flatnonzero(np.append((cofactors >= 0).all(axis=1), False)[row])
        multiplexers = dict(zip(nodes.tolist(), cofactors[row[nodes]].tolist(), strict=True))
        readers = [x for x in wide_nodes if sum([source in multiplexers for source in editor.equations[x].sources]) > 1]
        is_profitable = readers and _is_profitable(editor, readers, multiplexers)
        if is_profitable and _try_lift(editor, select, readers, multiplexers):
            is_changed, wide_nodes = True, _list_wide_nodes(editor)
    return is_changed


def _list_wide_nodes(editor: NetworkEditor) -> list[int]:
    return [node for node in editor.order if len(editor.equations[node].sources) >= _MIN_WIDE_FANIN]


def _is_profitable(editor: NetworkEditor, readers: list[int], multiplexers: dict[int, list[int]]) -> bool:
    """Return whether copying `readers` frees enough `multiplexers`: two units if unused, one if read only once."""
    lost_refs = Counter([source for reader in readers for source in editor.equations[reader].sources])
    saved_units = sum([max(2 - editor.refs[x] + count, 0) for x, count in lost_refs.items() if x in multiplexers])
    added_units = sum([1 + 2 * (editor.refs[reader] > lost_refs[reader]) for reader in readers])
    return saved_units >= _MIN_GAIN_RATIO * added_units


def _try_lift(editor: NetworkEditor, select: int, readers: list[int], cofactors: dict[int, list[int]]) -> bool:
    """Redefine each of `readers` as a multiplexer of its two cofactors. Return False, with no change, on failure."""
    savepoint = create_savepoint(editor.net)
    for reader in readers:
        sources, weights, threshold, _ = editor.equations[reader]
        columns = zip(*[cofactors.get(source, [2 * source] * 2) for source in sources], strict=True)
        low, high = cofactors[reader] = [editor.create_node((zip(x, weights, strict=True), threshold)) for x in columns]
        products = editor.create_and(2 * select + 1, low), editor.create_and(2 * select, high)
        if not editor.try_redefine(2 * reader, ([(product, 1) for product in products], 1), _CONFLICT_LIMIT):
            editor.roll_back(savepoint)
            return False
    return editor.update_topology()
