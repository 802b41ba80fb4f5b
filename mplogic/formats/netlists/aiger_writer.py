"""Write AIGER, binary and ASCII. Delays become latches, and a start value of 1 uses the reset field of version 1.9."""

import numpy as np

from mplogic.formats.names import NameAllocator
from mplogic.formats.signal_map import format_metadata_comments, replace_unprintable, to_logic_net
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import Graph, Integers
from mplogic.net.net import Net


def write_binary_aiger(net: Net) -> bytes:
    """Return `net` as the contents of a .aig file.

    >>> from mplogic.net.unit import Unit
    >>> write_binary_aiger(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]))
    b'aig 3 2 0 1 1\\n6\\n\\x02\\x02i0 a\\ni1 b\\no0 y\\n'
    """
    graph, gates = _build_aig(net)
    text = "".join(
        [_format_header("aig", graph), *_format_latches(graph), *(f"{literal}\n" for literal in graph.outputs.tolist())]
    )
    return text.encode() + _encode_varints(-np.diff(gates).reshape(-1)) + _format_symbols(net).encode()


def write_ascii_aiger(net: Net) -> str:
    """Return `net` as the contents of a .aag file."""
    graph, gates = _build_aig(net)
    inputs = [f"{2 * node}\n" for node in range(1, graph.input_count + 1)]
    latches = [f"{2 * node} {line}" for node, line in enumerate(_format_latches(graph), graph.input_count + 1)]
    outputs = [f"{literal}\n" for literal in graph.outputs.tolist()]
    gate_lines = ("%d %d %d\n" * len(gates)) % tuple(gates.reshape(-1).tolist())
    return "".join([_format_header("aag", graph), *inputs, *latches, *outputs, gate_lines, _format_symbols(net)])


def _build_aig(net: Net) -> tuple[Graph, Integers]:
    """Return the and-inverter graph of `net`, and a row per gate: its literal, then its fanins, descending."""
    graph = expand_gates(to_logic_net(net, "AIGER").logic, allow_xor=False)
    gate_literals = 2 * np.arange(graph.first_gate, graph.node_count)
    return graph, np.column_stack([gate_literals, np.sort(graph.fanin.reshape(-1, 2))[:, ::-1]])


def _format_header(magic: str, graph: Graph) -> str:
    port_counts = f"{graph.input_count} {graph.delay_count} {len(graph.outputs)}"
    return f"{magic} {graph.node_count - 1} {port_counts} {graph.node_count - graph.first_gate}\n"


def _format_latches(graph: Graph) -> list[str]:
    """Return one line per latch, with its next-state literal and, unless it is 0, its reset value."""
    pairs = zip(graph.delayed.tolist(), graph.initial.tolist(), strict=True)
    return [f"{literal} 1\n" if start else f"{literal}\n" for literal, start in pairs]


def _encode_varints(numbers: Integers) -> bytes:
    """Return `numbers` encoded as unsigned LEB128."""
    shifted = numbers[:, None] >> np.arange(0, int(numbers.max(initial=1)).bit_length(), 7)
    is_emitted = shifted > 0
    is_emitted[:, 0] = True
    return (shifted & 127 | (shifted > 127) << 7)[is_emitted].astype(np.uint8).tobytes()


def _format_symbols(net: Net) -> str:
    """Return the symbol table and the comment section.

    ABC rejects an output that has an input's name but a different value, so such an output is renamed.
    """
    inputs = set(net.inputs)
    distinct_outputs = [name for name, source in net.outputs.items() if name != source or name not in inputs]
    unique_names = NameAllocator().allocate_names(
        [*net.inputs, *distinct_outputs], lambda name: replace_unprintable(name).strip() or "_"
    )
    file_names = dict(zip(net.inputs, unique_names, strict=False)) | dict(
        zip(distinct_outputs, unique_names[len(inputs) :], strict=True)
    )
    lines = [f"i{index} {name}" for index, name in enumerate(unique_names[: len(inputs)])]
    lines += [f"o{index} {file_names[name]}" for index, name in enumerate(net.outputs)]
    comments = format_metadata_comments(net, unique_names[: len(inputs)], [file_names[name] for name in net.outputs])
    return "".join(f"{line}\n" for line in lines + ["c"] * bool(comments) + comments)
