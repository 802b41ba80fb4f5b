"""Write DIMACS CNF for SAT solvers, using the Tseitin encoding of the net's gates."""

from collections.abc import Iterator

from mplogic.formats.signal_map import replace_unprintable, to_logic_net
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import AND, Graph
from mplogic.net.net import Net


def write_dimacs(net: Net) -> Iterator[str]:
    """Return `net` as chunks of DIMACS text whose last clause asserts that at least one output is 1.

    The variables are the inputs, the outputs, then the internal gates. The inputs determine all other variables, so
    there is one solution per input row that satisfies the last clause.
    """
    return _generate_lines(net, expand_gates(to_logic_net(net, "DIMACS", supports_delays=False).logic))


def _generate_lines(net: Net, graph: Graph) -> Iterator[str]:
    """Yield the Tseitin encoding of `graph`, the two-input gates of `net`, asserting that some output is on."""
    input_count, output_count = len(net.inputs), len(net.outputs)
    kinds = graph.kind[graph.first_gate :].tolist()
    false_variable = graph.node_count + output_count
    variables = [false_variable, *range(1, input_count + 1), *range(input_count + output_count + 1, false_variable)]
    cnf_literals = [sign * variable for variable in variables for sign in (1, -1)]
    yield from (f"c input {index} {replace_unprintable(name)}\n" for index, name in enumerate(net.inputs, 1))
    yield from (
        f"c output {index} {replace_unprintable(name)}\n" for index, name in enumerate(net.outputs, input_count + 1)
    )
    yield "c The last clause asks that some output is on.\n"
    yield f"p cnf {false_variable} {4 * len(kinds) - kinds.count(AND) + 2 * output_count + 2}\n{-false_variable} 0\n"
    fanins = iter([cnf_literals[literal] for literal in graph.fanin.tolist()])
    for y, kind, a, b in zip(variables[graph.first_gate :], kinds, fanins, fanins, strict=True):
        if kind == AND:
            yield f"{-y} {a} 0\n{-y} {b} 0\n{y} {-a} {-b} 0\n"
        else:
            yield f"{-y} {a} {b} 0\n{-y} {-a} {-b} 0\n{y} {-a} {b} 0\n{y} {a} {-b} 0\n"
    for y, literal in enumerate(graph.outputs.tolist(), input_count + 1):
        yield f"{-y} {cnf_literals[literal]} 0\n{y} {-cnf_literals[literal]} 0\n"
    yield " ".join(map(str, [*range(input_count + 1, input_count + output_count + 1), 0])) + "\n"
