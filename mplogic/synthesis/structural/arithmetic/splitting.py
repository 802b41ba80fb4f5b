"""Split units that exceed the limits by counting their inputs.

`sum >= threshold` is the top bit of `sum - threshold + 2**k`, so it is built like any other word, from a bit heap of
which only that bit is needed.
"""

from mplogic.synthesis.structural.arithmetic import heaps
from mplogic.synthesis.structural.arithmetic.block_planning import Block, is_counter_allowed
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.shared_counters import CounterModel, CounterSearch
from mplogic.synthesis.structural.arithmetic.styles import Style, build_heap
from mplogic.synthesis.structural.network.cost_model import Constraints
from mplogic.verification.certificate.identities import SUM, Identity, Move
from mplogic.verification.certificate.polynomials import ONE, Polynomial

_MAX_COUNTER_INPUTS = 255


def split_oversized_units(editor: NetworkEditor, nodes: list[int], style: Style) -> None:
    """Replace each of `nodes` by counters or adders within the constraints, and share counters among them."""
    constraints = editor.constraints
    words = [_create_word(editor, node) for node in nodes]
    sums = [dict(zip(*editor.equations[node][:2], strict=True)) for node in nodes]
    uses_blocks = style is not Style.SHALLOW and constraints.costs.unit > constraints.costs.synapse
    model = _create_counter_model(constraints) if uses_blocks and not len(constraints.cell_keys) else None
    search = CounterSearch(sums, model or CounterModel(3, 3, lambda _: 1), editor.rewriter.deadline)
    for literals, weights in search.generate_counters():
        heap: heaps.Heap = [
            [((literal,), 0) for literal in literals],
            *([] for _ in range(len(literals).bit_length() - 1)),
        ]
        block = Block(0, len(literals), len(heap), len(heap))
        counter = heaps.build_blocks(editor, heap, [block]) if model else heaps.build_adder_tree(editor, heap)
        for sum_index, weight in weights.items():
            _, polynomial, circuits = words[sum_index]
            for literal in literals:
                polynomial.add_number([literal], -weight)
            polynomial.add_number(counter.bits, weight)
            circuits.append(counter)
            for bit_position, bit in enumerate(counter.bits):
                search.add_term(sum_index, bit >> 1, weight << bit_position)
    identities = []
    for old_bits, polynomial, circuits in words:
        heap = heaps.make_heap(polynomial)
        is_needed = [False] * (len(heap) - 1) + [True]
        circuits.append(build_heap(editor, heap, is_needed, Style.BLOCKS if model else Style.ADDERS))
        moves = [move for circuit in circuits for move in circuit.moves]
        proof_blocks = [block for circuit in circuits for block in circuit.blocks]
        identities.append(Identity(old_bits, circuits[-1].bits, proof_blocks, moves[::-1]))
    editor.apply_identities(identities)


def _create_word(editor: NetworkEditor, node: int) -> tuple[list[int], Polynomial, list[heaps.HeapCircuit]]:
    """Create the lower bits of a word whose top bit is `node`. They have no fanout, and serve only the proof.

    Return the word, its value, and a list with the circuit that proves that value.
    """
    sources, weights, threshold, _ = editor.equations[node]
    min_sum, max_sum = sum([min(weight, 0) for weight in weights]), sum([max(weight, 0) for weight in weights])
    top = max(max_sum - threshold, threshold - min_sum - 1, 1).bit_length()
    bits, terms = [2 * node], [(2 * source, weight) for source, weight in zip(sources, weights, strict=True)]
    for bit_position in reversed(range(top)):
        terms.append((bits[-1], -2 << bit_position))
        bits.append(editor.create_node((terms, threshold - (1 << top) + (1 << bit_position))))
    polynomial = Polynomial(len(bits))
    polynomial.add_terms({frozenset([source]): weight for source, weight in zip(sources, weights, strict=True)})
    polynomial.add_terms({ONE: (1 << top) - threshold})
    circuit = heaps.HeapCircuit(bits[::-1], [[bit >> 1 for bit in bits]], [Move(SUM, bits[-1] >> 1)])
    return circuit.bits, polynomial, [circuit]


def _create_counter_model(constraints: Constraints) -> CounterModel | None:
    """Return the model of counters that take one unit per bit, or None if `constraints` allow none of three inputs."""
    sizes = [size for size in range(3, _MAX_COUNTER_INPUTS + 1) if is_counter_allowed(constraints, size)]
    target_fanin = min(constraints.max_fanin, constraints.max_active_weight)
    return CounterModel(max(sizes), target_fanin, int.bit_length) if sizes else None
