"""Observability at word level: the literals that mask a node, and substitutions that no output observes."""

from collections.abc import Collection

from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor

_MAX_DEPTH, _MAX_FANOUT, _MAX_IMPLIED_LITERALS = 12, 6, 16
_CONFLICT_LIMIT, _MAX_COPIES_PER_NODE = 300, 16


class GuardFinder:
    """Finds guards on the paths from nodes to the outputs, except for paths through `ignored_nodes`."""

    def __init__(self, editor: NetworkEditor, ignored_nodes: Collection[int]) -> None:
        self._editor, self._ignored_nodes = editor, ignored_nodes
        self._guards: dict[int, frozenset[int] | None] = {}

    def find_guards(self, node: int, depth: int = 0) -> frozenset[int] | None:
        """Return literals that must all be true for `node` to affect an output, or None if it has no such path."""
        editor = self._editor
        if node in editor.output_nodes or depth == _MAX_DEPTH or editor.refs[node] > _MAX_FANOUT:
            return frozenset()
        if node not in self._guards:
            guards = None
            for fanout in editor.list_fanouts(node):
                if fanout not in self._ignored_nodes and guards != frozenset():
                    path_guards = self._list_side_literals(fanout, node) | (
                        self.find_guards(fanout, depth + 1) or set()
                    )
                    guards = frozenset(path_guards) if guards is None else guards & path_guards
            self._guards[node] = guards
        return self._guards[node]

    def _list_side_literals(self, gate: int, fanin: int) -> set[int]:
        """Return the literal that lets `fanin` through the two-input `gate`, and some literals that it implies."""
        get_conjuncts = self._editor.get_conjuncts
        literals = [x for x in get_conjuncts(2 * gate) or get_conjuncts(2 * gate + 1) or () if x >> 1 != fanin]
        for literal in literals:
            literals += get_conjuncts(literal) or () if len(literals) < _MAX_IMPLIED_LITERALS else ()
        return set(literals)


def try_substitute_unobserved(
    editor: NetworkEditor, replacements: dict[int, int], ignored_nodes: Collection[int]
) -> bool:
    """Make the fanouts of each node in `replacements`, except `ignored_nodes`, read its literal instead.

    A fanout whose function would change is copied, until the SAT solver proves that the change is masked. Return False,
    possibly after some fanouts were redefined, if it reaches an output or too many nodes.
    """
    replacements, max_count = dict(replacements), _MAX_COPIES_PER_NODE * len(replacements)
    for node in editor.order[min([editor.position[node] for node in replacements], default=len(editor.order)) :]:
        sources, weights, threshold, linear = editor.equations[node]
        if node not in ignored_nodes and not replacements.keys().isdisjoint(sources):
            terms = [(replacements.get(x, 2 * x), weight) for x, weight in zip(sources, weights, strict=True)]
            if not editor.try_redefine(2 * node, (terms, threshold), _CONFLICT_LIMIT, linear):
                if node in editor.output_nodes or len(replacements) > max_count:
                    return False
                replacements[node] = editor.create_node((terms, threshold))
    return True
