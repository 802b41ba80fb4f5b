"""Exploiting the source's don't cares at any input count, by turning them into observability don't cares.

Each output is ANDed with its care signal, which also becomes an output so that it keeps its function. After gate
resubstitution these masks are removed. A mask, like each gate of a care signal, reads one extra input. That keeps it
intact, since only two-input gates are resubstituted, and excludes it as a divisor, since it will be removed.
"""

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import FALSE, TRUE, Graph
from mplogic.graph.subgraphs import remove_dangling
from mplogic.synthesis.structural.network import network
from mplogic.synthesis.structural.network.network import Network
from mplogic.verification.certificate.polynomials import extract_equations


def add_masks(logic: Graph, dont_care: Graph) -> Graph:
    """Return a graph with one extra input, whose outputs are those of `logic`, masked, and then the care signals."""
    builder = GraphBuilder()
    *inputs, extra_input = [builder.create_input() for _ in range(logic.input_count + 1)]
    outputs = builder.add_graph(logic, inputs)
    gates = expand_gates(dont_care, allow_xor=False)
    literal = [FALSE, *inputs]
    for a, b in gates.fanin.reshape(-1, 2).tolist():
        literal.append(
            builder.create_threshold([literal[a >> 1] ^ a & 1, literal[b >> 1] ^ b & 1, extra_input], [1, 1, 1], 3)
        )
    cares = [
        literal[dont_care_literal >> 1] ^ dont_care_literal & 1 ^ 1 for dont_care_literal in gates.outputs.tolist()
    ]
    masks = [
        output if care == TRUE else builder.create_threshold([output, care, extra_input], [1, 1, 1], 3)
        for output, care in zip(outputs, cares, strict=True)
    ]
    return builder.build_graph(masks + cares)


def remove_masks(net: Network) -> Graph:
    """Return logic that equals each original output on its care set, from a compacted network of `add_masks` gates."""
    constraints, builder = net.constraints, GraphBuilder()
    equations = extract_equations(network.get_steps(net), range(net.used.nodes))
    literal = {node: builder.create_input() for node in range(constraints.input_count - 1)} | {
        constraints.input_count - 1: TRUE
    }

    def create_gate(node: int, fixed: dict[int, int]) -> int:
        sources, weights, threshold, _ = equations[node]
        return builder.create_threshold([fixed.get(source, literal[source]) for source in sources], weights, threshold)

    for node in range(constraints.ports_end, net.used.nodes):
        literal[node] = create_gate(node, {})
    ports, outputs = equations[constraints.input_count : constraints.ports_end], []
    for port, care in zip(ports, ports[len(ports) // 2 :], strict=False):
        (driver,), care_assignment = port.sources, {care.sources[0]: TRUE if care.weights[0] > 0 else FALSE}
        outputs.append(
            (literal[driver] if driver < constraints.input_count else create_gate(driver, care_assignment))
            ^ (port.weights[0] < 0)
        )
    return remove_dangling(builder.build_graph(outputs))
