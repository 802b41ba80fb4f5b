"""The arithmetic pass: find words, extract the polynomial of each, and rebuild it where that is cheaper."""

from collections.abc import Callable
from enum import Enum
from functools import partial

import numpy as np

from mplogic.base.gc_control import pause_gc
from mplogic.synthesis.structural.arithmetic import adders
from mplogic.synthesis.structural.arithmetic.block_recognition import linearize_lowest_bits
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.comparison_stages import apply_carry_lookahead
from mplogic.synthesis.structural.arithmetic.comparisons import find_comparisons, find_constant_comparisons
from mplogic.synthesis.structural.arithmetic.corner_signatures import CornerSignatures
from mplogic.synthesis.structural.arithmetic.editor import FALSE, NetworkEditor
from mplogic.synthesis.structural.arithmetic.equalities import rewrite_equalities
from mplogic.synthesis.structural.arithmetic.inequalities import replace_inequalities
from mplogic.synthesis.structural.arithmetic.linear_maps import rebuild_linear_maps
from mplogic.synthesis.structural.arithmetic.operator_sharing import share_operators
from mplogic.synthesis.structural.arithmetic.splitting import split_oversized_units
from mplogic.synthesis.structural.arithmetic.styles import Style, is_oversized
from mplogic.synthesis.structural.arithmetic.word_detection import FiniteDifferenceSearch, find_ripple_words
from mplogic.synthesis.structural.arithmetic.word_rebuilder import WordRebuilder
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.drivers import LOCAL_GATE_PARAMS, resubstitute_gates
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates, find_small_gates

__all__ = ["Style", "rebuild_arithmetic", "split_wide_units"]
_WORK_PER_GATE = 12_000
"""The work that the pass takes per gate even if it finds nothing."""
_MAX_ROUNDS = 4
_CLEANUP_WORK_PER_GATE, _CLEANUP_PARAMS = 5_000, LOCAL_GATE_PARAMS._replace(max_replaced_gates=1)


class _Outcome(Enum):
    UNCHANGED = "nothing was gained, and the edits are discarded"
    DONE = "words were rebuilt"
    REPEAT = "the structure changed, and must be analyzed again"


@pause_gc()
def rebuild_arithmetic(original: Rewriter, style: Style, max_work: float) -> Rewriter:
    """Return a copy of the gates `original` with sums and XORs rebuilt in `style`, or `original` if nothing is gained.

    `max_work` bounds each search, which uses only a small fraction of it unless it saves units. The result may have
    nodes for `split_wide_units`.
    """
    if _WORK_PER_GATE * original.unit_count > max_work:
        return original
    rewriter, make_budget = original, partial(AdaptiveBudget, max_work, original.unit_count, original.deadline)
    for round_index in range(_MAX_ROUNDS):
        editor, may_repeat = NetworkEditor(rewriter.fork_copy(0)), round_index < _MAX_ROUNDS - 1
        gates = find_small_gates(editor.rewriter)
        if may_repeat and replace_inequalities(editor, gates, make_budget()):
            outcome = _Outcome.REPEAT
        elif original.use_jit:
            outcome = _rebuild_words(editor, gates, style, make_budget, may_repeat)
        else:
            break
        if outcome is _Outcome.UNCHANGED:
            break
        editor.rewriter.verify_and_compact()
        if rewriter.proof and not editor.rewriter.proof:
            break
        rewriter = editor.rewriter
        if outcome is _Outcome.DONE:
            break
        resubstitute_gates(rewriter, _CLEANUP_WORK_PER_GATE * rewriter.unit_count, _CLEANUP_PARAMS)
    return rewriter


@pause_gc()
def split_wide_units(rewriter: Rewriter, style: Style) -> None:
    """Split the nodes of the compacted `rewriter` that exceed the limits on one unit."""
    net = rewriter.net
    if len(nodes := np.flatnonzero(np.diff(net.steps.start[: net.used.nodes + 1]) > 2)):
        editor = NetworkEditor(rewriter)
        if oversized := [node for node in nodes.tolist() if is_oversized(editor, node)]:
            with rewriter.track_pass("splitting"):
                split_oversized_units(editor, oversized, style)
                adders.decompose_adders(editor)
                rewriter.verify_and_compact()


def _rebuild_words(
    editor: NetworkEditor, gates: SmallGates, style: Style, make_budget: Callable[[], AdaptiveBudget], may_share: bool
) -> _Outcome:
    """Rebuild the words and the linear maps of `editor`. If `may_share`, stop once operators have been shared."""
    signatures = CornerSignatures(editor)
    full_adders = adders.find_full_adders(gates)
    has_wide_majorities = any(len(editor.equations[node].sources) > 2 for node, _ in gates.majorities)
    adders.redefine_adders(editor, full_adders, trees={})
    restructured_adders = adders.find_restructured_adders(editor, gates, full_adders, signatures, make_budget())
    linearize_lowest_bits(editor, make_budget())
    registry = adders.AdderRegistry(editor, full_adders + restructured_adders)
    comparisons = find_comparisons(editor, registry, gates, signatures, make_budget())
    registry.add_missing_sums(gates)

    degrees = {
        word: degree for degree in (2, 1) for word in FiniteDifferenceSearch(signatures, degree).find_words(editor)
    }
    all_adders = registry.live_adders + adders.find_half_adders(gates, editor)
    words = [*degrees, *find_ripple_words(editor, all_adders)]
    constant_comparisons = find_constant_comparisons(editor, registry, words, signatures, make_budget())
    rebuilder = WordRebuilder(editor, style, make_budget())
    if may_share and share_operators(
        editor, [*words, *(x.word for x in comparisons)], rebuilder.extract_polynomial, style
    ):
        adders.decompose_adders(editor)
        return _Outcome.REPEAT
    rebuilder.repair_words(degrees, registry, make_budget())
    words += [rebuilder.make_exact(word) for word in constant_comparisons if word in degrees]
    rebuilder.apply_identities()
    rebuilder.rebuild_words([*constant_comparisons.values(), *(comparison.word for comparison in comparisons), *words])
    if style is Style.SHALLOW:
        apply_carry_lookahead(
            editor,
            registry,
            [comparison for comparison in comparisons if comparison.word[-1] >> 1 not in rebuilder.replaced_nodes],
        )
    rebuilder.apply_identities()

    has_equalities = style is not Style.ADDERS and rewrite_equalities(editor, gates)
    if not editor.update_topology():
        return _Outcome.UNCHANGED
    adder_nodes = {adder.sum_literal >> 1 for adder in all_adders if adder.carry != FALSE}
    has_linear_maps = rebuild_linear_maps(editor, gates, adder_nodes, style, make_budget())
    has_words = rebuilder.changed or has_wide_majorities or restructured_adders or comparisons or constant_comparisons
    if not (has_words or has_equalities or has_linear_maps):
        return _Outcome.UNCHANGED
    adders.decompose_adders(editor)
    return _Outcome.DONE
