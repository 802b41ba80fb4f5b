"""Replace the gates of each word with a newly built bit heap."""

from collections.abc import Iterable

from mplogic.synthesis.structural.arithmetic import heaps
from mplogic.synthesis.structural.arithmetic.adders import AdderRegistry
from mplogic.synthesis.structural.arithmetic.backward_rewriting import BackwardRewriter, WordPolynomial
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.reference_adders import try_restore_adder_tree
from mplogic.synthesis.structural.arithmetic.styles import Style, try_build_heap
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.verification.certificate.identities import Identity

_MIN_RETRY_WIDTH = 6
"""Minimum width of a word whose rewriting is retried after an explosion."""
_MAX_REMAINING_GATES_PER_BIT = 10
_MIN_GATES_PER_BIT, _CREDIT_PER_GATE, _RETRY_WORK_FACTOR = 3, 0.8, 10
"""Minimum MFFC size of a word to repair. Each of its gates is credited in advance as `_CREDIT_PER_GATE` saved units."""


class WordRebuilder:
    """Builds new circuits for words, and collects the identities that replace the old ones."""

    def __init__(self, editor: NetworkEditor, style: Style, budget: AdaptiveBudget) -> None:
        self.changed = False
        self.replaced_nodes: set[int] = set()
        """The nodes that become dead at the next `apply_identities`."""
        self._editor, self._style, self._budget = editor, style, budget
        self._identities: list[Identity] = []
        self._polynomial_cache: dict[Word, WordPolynomial | None] = {}

    def repair_words(self, degrees: dict[Word, int], adders: AdderRegistry, budget: AdaptiveBudget) -> None:
        """Rewrite the words in `degrees` backward, and restore an adder tree under each one whose rewriting explodes.

        `degrees` maps words that appear to be polynomials in the inputs to their degree. Such words justify extra work.
        """
        editor, visited = self._editor, set[int]()
        for word in sorted(degrees, key=self._get_priority, reverse=True):
            bits = [x >> 1 for x in word]
            if (
                len(word) < _MIN_RETRY_WIDTH
                or not budget.has_work
                or not all(editor.refs[x] and x not in visited for x in bits)
            ):
                continue
            visited.update(mffc_nodes := editor.collect_mffc(bits))
            if len(mffc_nodes) < _MIN_GATES_PER_BIT * len(word):
                continue
            budget.credit_savings(_CREDIT_PER_GATE * len(mffc_nodes))
            rewriter = BackwardRewriter(editor, word, self.replaced_nodes)
            extracted = rewriter.extract_polynomial(budget)
            if rewriter.has_exploded or len(mffc_nodes) - len(
                extracted.removed_nodes if extracted else ()
            ) > _MAX_REMAINING_GATES_PER_BIT * len(word):
                if try_restore_adder_tree(editor, adders, word, degrees[word], budget):
                    self.changed, self._polynomial_cache = True, {}
                    continue
                extracted = rewriter.extract_polynomial(budget, _RETRY_WORK_FACTOR)
            self._polynomial_cache[word] = extracted

    def make_exact(self, word: Word) -> Word:
        """Rebuild `word` as an adder tree that cannot overflow, and return its new bits, or `word` if that fails.

        Rewriting may show that a word is a sum only modulo its range, which is too weak for a word that reads it.
        """
        if not (extracted := self.extract_polynomial(word)):
            return word
        heap = heaps.make_heap(extracted.polynomial)
        if heaps.compute_max_sum(heap) >> len(word) or heaps.count_adders(heap) > extracted.freed_units:
            return word
        return self._record_identity(word, extracted, heaps.build_adder_tree(self._editor, heap))

    def rebuild_words(self, words: Iterable[Word]) -> None:
        """Build a new circuit for each of `words` where that is estimated to be cheaper."""
        for word in sorted(dict.fromkeys(words), key=self._get_priority, reverse=True):
            extracted = self.extract_polynomial(word)
            if extracted and (circuit := try_build_heap(self._editor, word, extracted, self._style)):
                self._record_identity(word, extracted, circuit)

    def apply_identities(self) -> None:
        """Replace the old bits of each rebuilt word with its new bits."""
        if self._identities:
            self._editor.apply_identities(self._identities)
            self.changed, self.replaced_nodes, self._identities, self._polynomial_cache = True, set(), [], {}

    def _get_priority(self, word: Word) -> tuple[int, int]:
        """Rank wide words first, then outputs.

        A word with a known polynomial precedes a slightly wider sum inside it.
        """
        return len(word) + 2 * bool(self._polynomial_cache.get(word)), sum(
            x >> 1 in self._editor.output_nodes for x in word
        )

    def _record_identity(self, word: Word, extracted: WordPolynomial, circuit: heaps.HeapCircuit) -> Word:
        """Schedule the replacement of `word` with `circuit`, and return the new bits."""
        self._identities.append(
            Identity(list(word), circuit.bits, circuit.blocks, circuit.moves[::-1] + extracted.moves)
        )
        self.replaced_nodes.update(extracted.removed_nodes)
        self._budget.credit_savings(extracted.freed_units)
        return tuple(circuit.bits)

    def extract_polynomial(self, word: Word) -> WordPolynomial | None:
        """Return the polynomial of `word`, or None. If the greedy order explodes, retry in level order."""
        if not self._editor.refs[word[-1] >> 1] or not self.replaced_nodes.isdisjoint(
            [literal >> 1 for literal in word]
        ):
            return None
        if word in self._polynomial_cache and (
            not (cached := self._polynomial_cache[word]) or self.replaced_nodes.isdisjoint(cached.removed_nodes)
        ):
            return cached
        results = []
        for level_order in False, True:
            if self._budget.has_work:
                rewriter = BackwardRewriter(self._editor, word, self.replaced_nodes, level_order)
                results.append(rewriter.extract_polynomial(self._budget))
                if not rewriter.has_exploded or len(word) < _MIN_RETRY_WIDTH:
                    break
        return max(filter(None, results), key=lambda extracted: extracted.freed_units, default=None)
