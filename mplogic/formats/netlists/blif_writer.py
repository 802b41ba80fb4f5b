"""Write BLIF: one table per unit of small fan-in, two-input gates for other units, and one latch per step of delay."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mplogic.formats.netlists.cubes import compute_prime_cubes
from mplogic.formats.signal_map import SignalMap, format_metadata_comments, replace_unprintable, to_logic_net
from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import AND
from mplogic.net.net import Net

_MAX_TABLE_INPUTS = 12  # Yosys rejects tables with more inputs.


class _Template(NamedTuple):
    """A unit's tables as a `str.format` template. Its fields are the unit, its sources, then the internal signals."""

    text: str
    internal_count: int


def write_blif(net: Net) -> Iterator[str]:
    """Return `net` as chunks of BLIF text.

    >>> from mplogic.net.unit import Unit
    >>> print(*write_blif(Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", "b"])])), sep="")
    .model net
    .inputs a b
    .outputs y
    .names a b y
    1- 1
    -1 1
    .end
    <BLANKLINE>
    """
    net = to_logic_net(net, "BLIF")
    return _generate_lines(net, SignalMap(net, _sanitize_name, merged_kinds=["inputs", "units"]))


def _sanitize_name(name: str) -> str:
    """Return `name` as a valid BLIF name. Yosys reserves names that begin with `$`."""
    return "_" * name.startswith("$") + replace_unprintable(name, " #\\")


def _generate_lines(net: Net, signal_map: SignalMap) -> Iterator[str]:
    """Yield `net` as BLIF text, with the signal names of `signal_map`."""
    yield from (f"# {comment}\n" for comment in format_metadata_comments(net, signal_map.inputs, signal_map.outputs))
    yield f".model net\n{' '.join(['.inputs', *signal_map.inputs])}\n{' '.join(['.outputs', *signal_map.outputs])}\n"
    edge = f" {'fe' if signal_map.clock.falling else 're'} {signal_map.clock.name}" if signal_map.clock else ""
    yield from (f".latch {source} {signal}{edge} {start}\n" for signal, source, start in signal_map.registers)
    get_template, prefix, gate_count = cache(_create_template), signal_map.allocator.find_unused_prefix("g"), 0
    for unit in net.ordered_units:
        weights, threshold, vetoes = signal_map.build_inequality(unit)
        text, internal_count = get_template(tuple(weights.values()), threshold, len(vetoes))
        gates = [f"{prefix}{number}" for number in range(gate_count, gate_count + internal_count)]
        yield text.format(signal_map.signal_names[unit.name], *weights, *vetoes, *gates)
        gate_count += internal_count
    yield from (f".names {source} {port}\n1 1\n" for port, source in signal_map.outputs.items() if port != source)
    yield ".end\n"


def _create_template(weights: tuple[int, ...], threshold: int, veto_count: int) -> _Template:
    """Return the template for a unit: a single table if its cover is small enough, otherwise two-input gates."""
    input_count = len(weights) + veto_count
    cubes = compute_prime_cubes(weights, threshold) if input_count <= _MAX_TABLE_INPUTS else None
    if cubes is None:
        return _create_gate_template(weights, threshold, veto_count)
    rows = [cube + "0" * veto_count for cube in cubes]
    if not rows or not rows[0].strip("-"):
        return _Template(_format_constant(bool(rows)), 0)
    return _Template(_format_table(list(range(1, input_count + 1)), 0, rows), 0)


def _create_gate_template(weights: tuple[int, ...], threshold: int, veto_count: int) -> _Template:
    """Return the template for a unit expanded into two-input gates. Its field indices are the gate graph's nodes."""
    gates = GateBuilder(len(weights) + veto_count)
    output_literal = gates.create_threshold(gates.inputs[: len(weights)], weights, threshold)
    for veto in gates.inputs[len(weights) :]:
        output_literal = gates.create_and(output_literal, veto ^ 1)
    if output_literal < 2:
        return _Template(_format_constant(bool(output_literal)), 0)
    graph, tables = gates.build_graph([output_literal]), []
    kinds, pairs = graph.kind[graph.first_gate :].tolist(), graph.fanin.reshape(-1, 2).tolist()
    for node, (kind, (a, b)) in enumerate(zip(kinds, pairs, strict=True), graph.first_gate):
        values = [(1, 1)] if kind == AND else [(0, 1), (1, 0)]
        tables.append(_format_table([a >> 1, b >> 1], node, [f"{x ^ a & 1}{y ^ b & 1}" for x, y in values]))
    return _Template(
        "".join([*tables, _format_table([output_literal >> 1], 0, ["10"[output_literal & 1]])]), len(kinds)
    )


def _format_table(sources: list[int], signal: int, rows: list[str]) -> str:
    """Return a `.names` table with the on-set `rows`. `sources` and `signal` are template field indices."""
    return f".names {' '.join([f'{{{field}}}' for field in [*sources, signal]])}\n" + "".join(
        f"{row} 1\n" for row in rows
    )


def _format_constant(value: bool) -> str:
    return ".names {0}\n" + "1\n" * value
