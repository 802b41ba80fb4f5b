"""Read and write .th files, the threshold gate lists of Nian-Ze Lee and Jie-Hong Jiang's tool.

A free-text first line is followed by `.model`, `.input` and `.output`. Each unit is `.threshold SOURCE... NAME` and a
line of weights that ends with the threshold. `CONST1` is the constant 1. Each output is a one-input unit, and these are
listed first.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.names import assign_port_names
from mplogic.formats.netlists.netlist import make_multiple_driver_error, make_undriven_error, sort_topologically
from mplogic.formats.signal_map import SignalMap, replace_unprintable, to_logic_net
from mplogic.formats.source_file import SourceFile
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_CONSTANT_ONE = "CONST1"
_MAX_WEIGHT_SUM = (1 << 31) - 1
"""The tool that defines the format reads and adds weights as C's `int`."""
_MISTYPED_KEYWORD = re.compile(r"(?i)\.|\W*(?:in|out)puts?\b")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}(?:\.0*)?")


class _Gate(NamedTuple):
    """A `.threshold` statement. `numbers` holds one weight per source, then the threshold."""

    sources: list[str]
    line: int
    numbers: list[int]


def read_threshold_list(file: SourceFile) -> Net:
    """Return the net in a .th file. An output unit that only buffers its source becomes a direct connection.

    >>> data = b"OR\\n.input a b\\n.output y\\n.threshold n y\\n1 1\\n.threshold a b n\\n1 1 1\\n"
    >>> read_threshold_list(SourceFile("or.th", data))
    <Net inputs=2 outputs=1 units=1 depth=1>
    """
    inputs, outputs, gates = _parse_statements(file)
    order = list(sort_topologically(file, gates, [_CONSTANT_ONE, *inputs]))
    for name, line in outputs:
        if name not in gates and name not in inputs:
            raise make_undriven_error(file, name, line, gates)
    fanin_signals = {source for gate in gates.values() for source in gate.sources}
    buffer_sources = {
        name: gates[name].sources[0]
        for name, _ in outputs
        if name in gates
        and name not in fanin_signals
        and gates[name].numbers == [1, 1]
        and gates[name].sources != [_CONSTANT_ONE]
    }
    names = assign_port_names([name for name, _ in outputs], "outputs", [])
    output_sources = {port: buffer_sources.get(name, name) for port, (name, _) in zip(names, outputs, strict=True)}
    return Net(
        list(inputs), output_sources, [_create_unit(name, gates[name]) for name in order if name not in buffer_sources]
    )


def _create_unit(name: str, gate: _Gate) -> Unit:
    """Return the unit for `gate`, with the weights of `CONST1` folded into its threshold."""
    terms = list(zip(gate.sources, gate.numbers, strict=False))
    threshold = gate.numbers[-1] - sum(weight for source, weight in terms if source == _CONSTANT_ONE)
    return Unit(
        name, threshold, [Synapse(source, weight) for source, weight in terms if weight and source != _CONSTANT_ONE]
    )


def _parse_statements(file: SourceFile) -> tuple[dict[str, int], list[tuple[str, int]], dict[str, _Gate]]:
    """Return the inputs and the outputs, each with its line number, and the gates by name."""
    inputs: dict[str, int] = {}
    outputs: list[tuple[str, int]] = []
    gates: dict[str, _Gate] = {}

    def check_definition(name: str, line: int) -> None:
        if name == _CONSTANT_ONE:
            raise file.make_error(f"{_CONSTANT_ONE} is reserved for the constant 1, so it cannot be defined", line)
        if name in inputs or name in gates:
            raise make_multiple_driver_error(
                file, name, inputs.get(name) or gates[name].line, line, is_input=name in inputs
            )

    statements = [
        (line, tokens) for line, text in enumerate(file.lines, 1) if (tokens := text.partition("#")[0].split())
    ]
    rows, has_model, has_ended = iter(statements[_has_title(statements) :]), False, False
    for line, (keyword, *names) in rows:
        keyword = keyword.lower()
        if has_ended or (has_model and keyword == ".model"):
            raise file.make_error("a .th file holds one model, and nothing follows its .end", line)
        if keyword == ".threshold" and names:
            check_definition(names[-1], line)
            gates[names[-1]] = _Gate(names[:-1], line, _parse_weights(file, len(names), *next(rows, (line, []))))
        elif keyword in (".input", ".inputs"):
            for name in names:
                check_definition(name, line)
                inputs[name] = line
        elif keyword in (".output", ".outputs"):
            outputs += [(name, line) for name in names]
        elif keyword == ".model":
            has_model = True
        elif keyword == ".end":
            has_ended = True
        else:
            expected = "expected .input, .output, or .threshold with a unit's sources and name"
            raise file.make_error(f"{expected}; only the first line is free text", line)
    if not outputs:
        raise file.make_error("the file has no outputs: it needs a line that begins with .output")
    return inputs, outputs, gates


def _has_title(statements: list[tuple[int, list[str]]]) -> bool:
    """Return whether the first statement is the format's free first line, and not a possibly mistyped declaration."""
    if len(statements) < 2:
        return False
    first, second = statements[0][1][0], statements[1][1][0]
    return not _MISTYPED_KEYWORD.match(first) or (first[0] != "." and second.lower() == ".model")


def _parse_weights(file: SourceFile, count: int, line: int, tokens: list[str]) -> list[int]:
    """Return `tokens` as `count` integers: a unit's weights, then its threshold."""
    if len(tokens) != count or not all(map(_INTEGER.fullmatch, tokens)):
        raise file.make_error(f"the unit needs a line of integers: {count - 1} for weights, then its threshold", line)
    numbers = [int(token.partition(".")[0]) for token in tokens]
    limits.check_limit(
        sum(map(abs, numbers)), limits.WEIGHT_SUM, "as the sum of one unit's weights", file.get_location(line)
    )
    return numbers


def write_threshold_list(net: Net) -> Iterator[str]:
    """Return `net` as chunks of .th text. The format has no vetoes, so each becomes a negative weight."""
    net = to_logic_net(net, "a .th file", supports_delays=False)
    for unit in net.units:
        weights, threshold, _ = UnitInequality.from_unit(unit, lambda source, _: source).eliminate_vetoes()
        if (total := sum(map(abs, [threshold, *weights.values()]))) > _MAX_WEIGHT_SUM:
            message = f"a .th file holds 32-bit numbers, and those of unit {unit.name!r} add up to {total:,}"
            raise InputError(f"{message}; compile the net, which keeps weights small, or write .json or .v")
    return _generate_lines(
        net, SignalMap(net, lambda name: re.sub(r"^\.", "_", replace_unprintable(name, " #")), reserved=[_CONSTANT_ONE])
    )


def _generate_lines(net: Net, signal_map: SignalMap) -> Iterator[str]:
    yield "Threshold logic gate list written by mplogic.\n.model net\n"
    yield f"{' '.join(['.input', *signal_map.inputs])}\n{' '.join(['.output', *signal_map.outputs])}\n"
    yield from (f".threshold {source} {port}\n1 1\n" for port, source in signal_map.outputs.items())
    for unit in net.ordered_units:
        weights, threshold, _ = signal_map.build_inequality(unit).eliminate_vetoes()
        if not weights:
            weights, threshold = {_CONSTANT_ONE: 1}, threshold + 1
        yield f".threshold {' '.join(weights)} {signal_map.signal_names[unit.name]}\n"
        yield f"{' '.join(map(str, weights.values()))} {threshold}\n"
