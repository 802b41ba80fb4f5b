"""Convert long gate chains to trees, as carry lookahead does for an adder (Brent and Kung, 1982).

A block of stages with early side inputs either kills, generates or propagates its late chain input. Two lookahead
signals compute which in advance, so the block shrinks to one stage. The blocks then form a shorter chain for the next
round. Signals inside a block still ripple from its start.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from mplogic.graph.and_builder import HashingAndBuilder
from mplogic.synthesis.structural.depth.gate_view import (
    GateView,
    Inequality,
    create_node,
    find_window_leaves,
    make_gate_view,
    write_definition,
)
from mplogic.synthesis.structural.network import network
from mplogic.synthesis.structural.network.cost_model import Constraints
from mplogic.synthesis.structural.network.network import Network
from mplogic.synthesis.structural.network.rewriter import Rewriter

AND, XOR, MAJORITY = range(3)
_FALSE, _TRUE = -2, -1
"""The constant literals, each the complement of the other."""


class _LookaheadParams(NamedTuple):
    max_side_inputs: int
    """Maximum number of side inputs in a block."""
    min_saving: int
    """Minimum number of side inputs that a block must remove from the path of its chain input."""
    critical_fraction: float
    """A node is critical if it lies on a path with at least this fraction of the maximum length."""
    max_length_ratio: float
    """A round is accepted only if it reduces the maximum length to this fraction."""


_WIDE_UNIT_PARAMS, _NARROW_UNIT_PARAMS = _LookaheadParams(12, 6, 0.6, 0.9), _LookaheadParams(4, 1, 0.9, 0.98)
"""Parameters for units that can absorb many stages each, so that only long chains matter, and for units that cannot."""


class _Stage(NamedTuple):
    """`literal` is the AND, XOR or majority of the literals `chain_input`, which arrives last, and `side_inputs`."""

    kind: int
    literal: int
    chain_input: int
    side_inputs: tuple[int, ...]


def apply_lookahead(rewriter: Rewriter) -> Rewriter:
    """Return the compacted gate network `rewriter` after every round that shortens its longest chain enough."""
    chains = _ChainAnalysis(make_gate_view(rewriter), rewriter.net.constraints)
    while not rewriter.deadline.expired and (blocks := chains.select_blocks()):
        trial = rewriter.fork_copy(0)
        _bypass_blocks(trial, chains.gates, blocks)
        trial_chains = _ChainAnalysis(make_gate_view(trial), rewriter.net.constraints)
        if trial_chains.max_length > chains.params.max_length_ratio * chains.max_length:
            break
        rewriter, chains = trial, trial_chains
    return rewriter


def _bypass_blocks(rewriter: Rewriter, gates: GateView, blocks: list[list[_Stage]]) -> None:
    """Redefine the last stage of each block with lookahead logic, then verify and compact the network."""
    rewriter.net = network.ensure_capacity(rewriter.net, sum(8 * len(block) + 8 for block in blocks))
    builder = _StageBuilder(rewriter.net)
    # Go in reverse topological order, so that the cone of each step is unchanged since it was matched.
    for block in sorted(blocks, key=lambda block: -block[-1].literal):
        cut = {block[0].chain_input >> 1, *[side_input >> 1 for stage in block for side_input in stage.side_inputs]}
        root = block[-1].literal
        builder.redefine_node(root, _build_bypass(builder, block), find_window_leaves(gates, root >> 1, cut, len(cut)))
    rewriter.verify_and_compact()


class _ChainAnalysis:
    """Each node as a stage, and its arrival time: the number of stages on the longest path to it."""

    def __init__(self, gates: GateView, constraints: Constraints) -> None:
        self.gates, self.params = (
            gates,
            _WIDE_UNIT_PARAMS if min(constraints.max_fanin, constraints.max_weight) >= 8 else _NARROW_UNIT_PARAMS,
        )
        self._arrival = [0] * len(gates.sources)
        self._stages: dict[int, _Stage] = {}
        self._fanins = list(gates.sources)
        for node in gates.nodes:
            if stage := self._match_stage(node):
                self._stages[node] = stage
                self._fanins[node] = [literal >> 1 for literal in (stage.chain_input, *stage.side_inputs)]
            self._arrival[node] = 1 + max([self._arrival[source] for source in self._fanins[node]], default=0)
        self.max_length = max([self._arrival[literal >> 1] for literal in gates.output_literals], default=0)

    def select_blocks(self) -> list[list[_Stage]]:
        """Return disjoint blocks to bypass, each from its first stage to its last. Longer chains take priority."""
        used_nodes: set[int] = set()
        blocks = []
        for node in sorted(self._find_critical_nodes(), key=self._arrival.__getitem__, reverse=True):
            if block := self._find_block(node, used_nodes):
                blocks.append(block)
                used_nodes.update([stage.literal >> 1 for stage in block])
        return blocks

    def _match_stage(self, node: int) -> _Stage | None:
        """Return `node` as a stage, or None if it is no AND, XOR or usable majority."""
        gates = self.gates
        if node in gates.xors:
            kind, literal, operands = XOR, 2 * node, gates.xors[node]
        elif node in gates.majorities and self.params is _WIDE_UNIT_PARAMS:
            kind, literal, operands = MAJORITY, 2 * node, gates.majorities[node]
        elif node in gates.ands:
            kind, literal, operands = AND, gates.definitions[node][0], gates.ands[node]
        else:
            return None
        *side_inputs, chain_input = sorted(operands, key=lambda operand: self._arrival[operand >> 1])
        return _Stage(kind, literal, chain_input, tuple(side_inputs))

    def _find_critical_nodes(self) -> list[int]:
        output_distance = {literal >> 1: 0 for literal in self.gates.output_literals}
        for node in reversed(self.gates.nodes):
            for source in self._fanins[node] if node in output_distance else ():
                output_distance[source] = max(output_distance.get(source, 0), output_distance[node] + 1)
        min_length = self.params.critical_fraction * self.max_length
        return [node for node, distance in output_distance.items() if self._arrival[node] + distance >= min_length]

    def _find_block(self, node: int, used_nodes: set[int]) -> list[_Stage]:
        """Return the longest block ending at `node` that saves enough with timely lookahead signals, or `[]`."""
        stages: list[_Stage] = []
        best: list[_Stage] = []
        side_count = lookahead_arrival = 0
        while node in self._stages and node not in used_nodes:
            stage = self._stages[node]
            side_count += len(stage.side_inputs)
            if side_count > self.params.max_side_inputs or (stages and (stage.kind == XOR) != (stages[0].kind == XOR)):
                break
            lookahead_arrival = max(lookahead_arrival, self._arrival[stage.side_inputs[-1] >> 1] + len(stages))
            stages.insert(0, stage)
            node = stage.chain_input >> 1
            if (
                lookahead_arrival <= self._arrival[node]
                and side_count - (1 if _is_uniform(stages) else 2) >= self.params.min_saving
            ):
                best = list(stages)
        return best


def _is_uniform(block: list[_Stage]) -> bool:
    """Return whether `block` is a single wide XOR, AND or OR."""
    return block[0].kind == XOR or (
        all(stage.kind == AND for stage in block)
        and all(stage.literal == successor.chain_input for stage, successor in pairwise(block))
    )


class _StageBuilder(HashingAndBuilder):
    """Creates two-input gates over literals in a network, with structural hashing."""

    def __init__(self, net: Network) -> None:
        super().__init__(_FALSE)
        self._net = net
        self._operands: dict[int, tuple[int, int]] = {}

    def _append_and(self, a: int, b: int) -> int:
        node = create_node(self._net, _make_and_inequality(a, b, False))
        self._operands[node] = a, b
        return 2 * node

    def create_xor(self, a: int, b: int) -> int:
        """Return the literal of `a ^ b`, built as `a & ~b | ~a & b`."""
        return self.create_or(self.create_and(a, b ^ 1), self.create_and(a ^ 1, b))

    def create_stage(self, kind: int, chain_input: int, side_inputs: tuple[int, ...]) -> int:
        """Return the literal of the AND, XOR or majority, according to `kind`, of `chain_input` and `side_inputs`."""
        if kind == AND:
            return self.create_and(chain_input, *side_inputs)
        if kind == XOR:
            return self.create_xor(chain_input, *side_inputs)
        first, second = side_inputs
        return self.create_majority(first, second, chain_input)

    def redefine_node(self, old: int, new: int, window: list[int]) -> None:
        """Redefine the literal `old` with the gate of the literal `new`, unless `new` is no gate of this builder."""
        if operands := self._operands.get(new >> 1):
            write_definition(self._net, old >> 1, _make_and_inequality(*operands, bool((old ^ new) & 1)), window)


def _make_and_inequality(a: int, b: int, inverted: bool) -> Inequality:
    """Return the inequality of the AND of the literals `a` and `b`, or of their NAND if `inverted` is true."""
    sign, threshold = -1 if inverted else 1, 2 - (a & 1) - (b & 1)
    return tuple([(x >> 1, -sign if x & 1 else sign) for x in (a, b)]), 1 - threshold if inverted else threshold


def _build_bypass(builder: _StageBuilder, block: list[_Stage]) -> int:
    """Build the last stage of `block` from lookahead signals and the chain input, and return its literal.

    `low` and `high` are the cofactors of the stages so far for `chain_input` equal to 0 and 1.
    """
    chain_input = previous = block[0].chain_input
    low, high = _FALSE, _TRUE
    for stage in block:
        if stage.chain_input != previous:
            chain_input, low, high = chain_input ^ 1, high ^ 1, low ^ 1
        low = builder.create_stage(stage.kind, low, stage.side_inputs)
        high = low ^ 1 if stage.kind == XOR else builder.create_stage(stage.kind, high, stage.side_inputs)
        previous = stage.literal
    if block[0].kind == XOR:
        return builder.create_stage(XOR, chain_input, (low,))
    if any(stage.kind == MAJORITY for stage in block):
        return builder.create_stage(MAJORITY, chain_input, (low, high))
    return builder.create_or(
        low, builder.create_and(chain_input, reduce(builder.create_and, _collect_propagate_inputs(block), _TRUE))
    )


def _collect_propagate_inputs(block: list[_Stage]) -> list[int]:
    """Return the side inputs that can force the last literal of `block` to 0. A 1 propagates if all of them are 1."""
    side_inputs: list[int] = []
    inverted, expected = 0, block[-1].literal
    for stage in reversed(block):
        inverted ^= stage.literal ^ expected
        side_inputs += [] if inverted else stage.side_inputs
        expected = stage.chain_input
    return side_inputs[::-1]
