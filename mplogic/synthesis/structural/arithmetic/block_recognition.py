"""Recognize blocks of units that give the bits of one weighted sum, as in a saved net; see `block_planning`."""

import numpy as np

from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import Inequality, NetworkEditor

_MAX_FITTED_LEAVES, _FIT_WORK_PER_ENTRY = 11, 100


def linearize_lowest_bits(editor: NetworkEditor, budget: AdaptiveBudget) -> None:
    """Redefine the lowest bit of each block as a linear node: the weighted sum minus the higher bits.

    Each bit of a block reads the previous bit and all of that bit's fanins.
    """
    leaves_by_bit: dict[int, list[int]] = {}
    for node in editor.order:
        sources, weights, _, linear = editor.equations[node]
        if len(sources) <= 2 or linear or not budget.has_work:
            continue
        higher_bit = max(sources, key=editor.position.__getitem__)
        higher_sources, higher_weights, _, _ = editor.equations[higher_bit]
        if set(sources) != {higher_bit, *higher_sources}:
            continue
        leaves = leaves_by_bit[node] = leaves_by_bit.get(higher_bit, higher_sources)
        terms = dict(zip(sources, weights, strict=True))
        if abs(terms.pop(higher_bit)) == 2 and terms == dict(zip(higher_sources, higher_weights, strict=True)):
            inequality: Inequality | None = editor.get_inequality(2 * node)
        else:  # The weights of a narrow unit have been minimized, and no longer show the sum.
            inequality = _fit_linear_form(editor, node, leaves, budget) if len(leaves) <= _MAX_FITTED_LEAVES else None
        if inequality and editor.try_redefine(2 * node, inequality, leaves, linear=True):
            budget.credit_savings(len(sources))
        budget.consume_work(editor.pop_proof_work())


def _fit_linear_form(editor: NetworkEditor, root: int, leaves: list[int], budget: AdaptiveBudget) -> Inequality | None:
    """Return `root` as an exact integer sum of its fanins, in the form of a linear node, or None."""
    rows = np.arange(1 << len(leaves))
    values = {leaf: rows >> index & 1 for index, leaf in enumerate(leaves)}
    for node in editor.collect_cone([root], leaves):
        sources, weights, threshold, _ = editor.equations[node]
        values[node] = (np.array(weights) @ [values[source] for source in sources] >= threshold).astype(np.int64)
    features = np.array([*(values[source] for source in sources), np.ones_like(rows)])
    budget.consume_work(_FIT_WORK_PER_ENTRY * features.size)
    coefficients = np.rint(np.linalg.lstsq(features @ features.T, features @ values[root])[0]).astype(np.int64)
    if (coefficients @ features != values[root]).any():
        return None
    return list(zip([2 * x for x in sources], coefficients.tolist(), strict=False)), 1 - int(coefficients[-1])
