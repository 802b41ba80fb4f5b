"""A Python-level view of a network for the arithmetic passes, with equations in lists and proof steps written singly.

A literal is `2 * node`, plus 1 if it is complemented.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from mplogic.graph.and_builder import HashingAndBuilder
from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.network import network, transactions
from mplogic.synthesis.structural.network.network import DEFINITION_WINDOW, Network
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.verification.certificate.identities import Identity
from mplogic.verification.certificate.polynomials import Equation, extract_equations
from mplogic.verification.certificate.replay import ReplayContext, create_replay_context, replay_steps
from mplogic.verification.certificate.solver import MAX_CONFLICTS
from mplogic.verification.certificate.steps import NO_WINDOW

FALSE, TRUE = -2, -1
"""The constant literals, each the complement of the other."""
_PROOF_ATTEMPT_WORK = 100_000
Inequality = tuple[Iterable[tuple[int, int]], int]
"""The (literal, weight) pairs and the threshold of `sum(weight * literal) >= threshold`."""


class NetworkEditor(HashingAndBuilder):
    """Creates and redefines the nodes of `rewriter.net`, and records a proof step for each change."""

    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(FALSE)
        self.rewriter, self.constraints = rewriter, rewriter.net.constraints
        self.equations: list[Equation] = []
        """The current equation of each node."""
        self.order: list[int] = []
        """The live nodes other than inputs and ports, in topological order, as of the last `update_topology`."""
        self.position: list[int] = []
        """The index of each node in `order`, or -1."""
        self.refs: list[int] = []
        self.outputs: list[int] = []
        """The literal of each output port."""
        self.output_nodes: set[int] = set()
        """The nodes that drive outputs."""
        self._replay: ReplayContext | None = None
        self._work = 0
        self._load_network()

    @property
    def net(self) -> Network:
        return self.rewriter.net

    def update_topology(self) -> bool:
        """Recompute `order`, `position` and `refs`. Return False if the edits have created a cycle."""
        self.rewriter.run_kernel(transactions.recompute_liveness)
        self._load_order()
        return network.is_sorted(self.net)

    def apply_identities(self, identities: list[Identity]) -> None:
        """Replace the old bits of each identity with its new bits. Node numbers are preserved."""
        self.rewriter.apply_identities(identities)
        self._load_network()

    def create_node(self, inequality: Inequality) -> int:
        """Create a node that computes `inequality`, and return its literal."""
        self.equations.append(equation := _to_equation(inequality, linear=False))
        self.refs.append(0)
        if "levels" in self.__dict__:
            self.levels.append(1 + max([self.levels[source] for source in equation.sources], default=0))
        self._ensure_capacity(len(equation.sources))
        node = network.create_node(self.net)
        self.net.definition[node] = self._write_step(node, equation, DEFINITION_WINDOW)
        return 2 * node

    def redefine_node(self, literal: int, inequality: Inequality, leaves: Sequence[int], linear: bool = False) -> None:
        """Redefine `literal` as `inequality`, unchecked. The caller guarantees that a window over `leaves` proves it.

        If `linear` is true, the node is also marked as equal to its weighted sum, so that it needs no unit.
        """
        equation = self.equations[literal >> 1] = _to_equation(inequality, linear, literal & 1)
        window = self._write_window(equation, leaves)
        self.net.definition[literal >> 1] = self._write_step(literal >> 1, equation, window)

    def try_redefine(
        self, literal: int, inequality: Inequality, method: int | Sequence[int], linear: bool = False
    ) -> bool:
        """Redefine `literal` as `inequality` if the equivalence can be proved, and return whether it was.

        `method` is a conflict limit for the SAT solver, or the leaves of a window. `linear` is as in `redefine_node`.
        """
        equation, savepoint = _to_equation(inequality, linear, literal & 1), transactions.create_savepoint(self.net)
        self._ensure_capacity(len(equation.sources))
        window = NO_WINDOW if isinstance(method, int) else self._write_window(equation, method)
        step, net = self._write_step(literal >> 1, equation, window), self.net
        if self._replay is None or self._replay.definition is not net.definition:
            self._replay = create_replay_context(len(net.definition), 0)._replace(definition=net.definition)
        replay_state = self._replay._replace(
            conflict_limit=min(method, MAX_CONFLICTS) if isinstance(method, int) else 0
        )
        replay_state.state.work, replay_state.state.window = 0, NO_WINDOW
        is_proved = (
            self.rewriter.select_kernel(replay_steps)(
                net.steps, replay_state, self.constraints.input_count, step, step + 1
            )
            > step
        )
        self._work += _PROOF_ATTEMPT_WORK + replay_state.solver.state.work + replay_state.sums.state.work
        if is_proved:
            self.equations[literal >> 1] = equation
        else:
            transactions.discard_steps(net, savepoint)
        return is_proved

    def pop_proof_work(self) -> int:
        """Return the work that `try_redefine` has done since the last call, and reset the counter."""
        work, self._work = self._work, 0
        return work

    def roll_back(self, savepoint: transactions.Savepoint) -> None:
        """Undo the steps since `savepoint`. If `update_topology` has run since then, the caller must run it again."""
        net = self.net
        steps = np.arange(savepoint.steps, net.used.steps)[::-1]
        redefined = dict(zip(net.steps.subject[steps].tolist(), net.previous_step[steps].tolist(), strict=True))
        redefined = {node: step for node, step in redefined.items() if node < savepoint.nodes}
        for node, equation in zip(
            redefined, extract_equations(network.get_steps(net), list(redefined.values())), strict=True
        ):
            net.definition[node], self.equations[node] = redefined[node], equation
        del self.equations[savepoint.nodes :], self.refs[savepoint.nodes :]
        del self.__dict__.get("levels", [])[savepoint.nodes :]
        self._and_gates = {pair: literal for pair, literal in self._and_gates.items() if literal >> 1 < savepoint.nodes}
        transactions.discard_steps(net, savepoint)

    def get_conjuncts(self, literal: int) -> tuple[int, int] | None:
        """Return the two literals whose AND is `literal`, or None if it is no two-input AND."""
        sources, weights, threshold, _ = self.equations[literal >> 1]
        if len(sources) != 2 or abs(weights[0] * weights[1]) != 1:
            return None
        first, second, flip = int(weights[0] < 0), int(weights[1] < 0), literal & 1
        if threshold + first + second != 2 - flip:
            return None
        return 2 * sources[0] + (first ^ flip), 2 * sources[1] + (second ^ flip)

    def collect_cone(self, roots: Iterable[int], leaves: Collection[int] = ()) -> list[int]:
        """Return `roots` and their transitive fanin, excluding `leaves`, in topological order."""
        cone, seen, pending = [], set(), list(roots)[::-1]
        while pending:
            if (node := pending.pop()) < 0:
                cone.append(~node)
            elif node not in seen:
                seen.add(node)
                pending += [~node, *(source for source in self.equations[node].sources if source not in leaves)]
        return cone

    def get_single_fanouts(self) -> Integers:
        """Return, per node, its only fanout gate, or else the node itself, as of the last `update_topology`."""
        nodes = np.arange(len(self.position))
        reader = self.net.term_owner[self.net.first_fanout[nodes]]
        return np.where((self.net.ref_count[nodes] == 1) & (reader >= self.constraints.ports_end), reader, nodes)

    def list_fanouts(self, node: int) -> list[int]:
        """Return the gates that read `node`, as of the last `update_topology`."""
        net, fanouts = self.net, []
        term = net.first_fanout.item(node) if self.refs[node] else -1
        while term >= 0:
            fanouts.append(net.term_owner.item(term))
            term = net.next_fanout.item(term)
        return [fanout for fanout in fanouts if fanout >= self.constraints.ports_end]

    def find_post_dominators(self) -> list[int]:
        """Return, for each node of `order`, the nearest other node on all its paths to the outputs, or -1."""
        end = len(self.order)
        position, dominator = self.position, [-1] * end + [end]
        for index in reversed(range(end)):
            if (node := self.order[index]) in self.output_nodes:
                dominator[index] = end
            for source in self.equations[node].sources:
                if (source_index := position[source]) >= 0:
                    left, right = index, max(dominator[source_index], index)
                    while left != right and right != end:
                        left, right = min(dominator[left], right), max(dominator[left], right)
                    dominator[source_index] = right
        return list(map([*self.order, -1].__getitem__, dominator[:end]))

    def collect_mffc(self, roots: Iterable[int], leaves: Collection[int] = ()) -> list[int]:
        """Return `roots` and the nodes that only they need, excluding `leaves`."""
        mffc_nodes, remaining_refs = list(roots), dict[int, int]()
        remaining_refs.update(dict.fromkeys(mffc_nodes, 0))
        for node in mffc_nodes:
            for source in self.equations[node].sources:
                remaining_refs[source] = remaining_refs.get(source, self.refs[source]) - 1
                if remaining_refs[source] == 0 and source >= self.constraints.ports_end and source not in leaves:
                    mffc_nodes.append(source)
        return mffc_nodes

    def create_full_adder(self, a: int, b: int, c: int) -> tuple[int, int]:
        """Return the sum and carry literals of a full adder of seven gates. `c` has the shortest path to both."""
        half_sum = self.create_xor(a, b)
        return self.create_xor(half_sum, c), self.create_or(self.create_and(a, b), self.create_and(half_sum, c))

    def create_threshold(self, terms: Sequence[tuple[int, int]], threshold: int) -> int:
        """Return the literal of `sum(weight * literal) >= threshold` in two-input gates.

        `terms` must be few, with positive weights.
        """
        if not 0 < threshold <= sum(weight for _, weight in terms):
            return TRUE if threshold <= 0 else FALSE
        (literal, weight), *remaining_terms = terms
        return self.create_or(
            self.create_threshold(remaining_terms, threshold),
            self.create_and(literal, self.create_threshold(remaining_terms, threshold - weight)),
        )

    def get_inequality(self, literal: int) -> Inequality:
        """Return the inequality that defines `literal`, for use as the definition of an equivalent node."""
        if literal >> 1 < self.constraints.ports_end:
            return make_conjunction([literal])
        sources, weights, threshold, _ = self.equations[literal >> 1]
        sign = 1 - 2 * (literal & 1)
        terms = [(2 * source, sign * weight) for source, weight in zip(sources, weights, strict=True)]
        return terms, 1 - threshold if literal & 1 else threshold

    @cached_property
    def levels(self) -> list[int]:
        """Per node: the longest path from an input, in two-input gates, as of the last `update_topology`."""
        level = [0] * len(self.equations)
        for node in self.order:
            sources = self.equations[node].sources
            level[node] = (len(sources) > 1) + (len(sources) == 3) + max([level[x] for x in sources], default=0)
        return level

    @cached_property
    def depths(self) -> list[int]:
        """Per node: the longest path to an output, in nodes, as of the last `update_topology`."""
        depth = [0] * len(self.equations)
        for node in reversed(self.order):
            for source in self.equations[node].sources:
                depth[source] = max(depth[source], depth[node] + 1)
        return depth

    def _append_and(self, a: int, b: int) -> int:
        return self.create_node(make_conjunction([a, b]))

    def _load_network(self) -> None:
        self.equations = extract_equations(network.get_steps(self.net), self.net.definition[: self.net.used.nodes])
        ports = self.equations[self.constraints.input_count : self.constraints.ports_end]
        self.outputs = [2 * port.sources[0] + (port.weights[0] < 0) for port in ports]
        self.output_nodes = {literal >> 1 for literal in self.outputs}
        self._load_order()

    def _load_order(self) -> None:
        for name in "levels", "depths":
            self.__dict__.pop(name, None)
        order = self.net.order[: self.net.state.live_count]
        order = order[order >= self.constraints.ports_end]
        position = np.full(len(self.equations), -1)
        position[order] = np.arange(len(order))
        self.order, self.position, self.refs = (
            order.tolist(),
            position.tolist(),
            self.net.ref_count[: len(position)].tolist(),
        )

    def _ensure_capacity(self, term_count: int) -> None:
        if term_count > network.MAX_MOVE_STEPS or not network.has_capacity(self.net):
            self.rewriter.net = network.ensure_capacity(self.net, term_count + len(self.equations) // 4)

    def _write_window(self, equation: Equation, leaves: Sequence[int]) -> int:
        """Store a proof window over `leaves`, plus the sources of a linear `equation`, and return its handle."""
        self._ensure_capacity(len(equation.sources) + len(leaves))
        window = network.begin_proof_window(self.net, len(leaves))
        for node in *leaves, *[source for source in equation.sources if equation.linear and source not in leaves]:
            network.add_window_node(self.net, window, node)
        return window

    def _write_step(self, node: int, equation: Equation, window: int) -> int:
        """Append the step that defines `node` as `equation`, proved by `window`, and return its index."""
        net, first = self.net, self.net.used.terms
        net.used.terms = last = first + len(equation.sources)
        net.steps.source[first:last], net.steps.weight[first:last] = equation.sources, equation.weights
        return network.write_step(net, node, equation.threshold, window, equation.linear)


def make_conjunction(literals: Sequence[int]) -> Inequality:
    """Return the inequality of the AND of `literals`."""
    return [(literal, 1) for literal in literals], len(literals)


def _to_equation(inequality: Inequality, linear: bool, negated: int = 0) -> Equation:
    """Convert `inequality` over literals to an equation over nodes, complemented if `negated` is 1."""
    terms, threshold = inequality
    weights: dict[int, int] = {}
    for literal, weight in terms:
        if literal & 1:
            threshold, weight = threshold - weight, -weight
        if literal >= 0:
            weights[literal >> 1] = weights.get(literal >> 1, 0) + weight
    sources = [source for source, weight in weights.items() if weight]
    sign = 1 - 2 * negated
    return Equation(sources, [sign * weights[x] for x in sources], 1 - threshold if negated else threshold, linear)
