"""Read the .bench format of the ISCAS benchmarks, and the lookup tables that ABC writes in it."""

import re

from mplogic.base import limits
from mplogic.formats.netlists.netlist import GATES, Netlist, Operator, Register, build_and, build_or
from mplogic.formats.source_file import SourceFile
from mplogic.graph.builder import GraphBuilder
from mplogic.spec.spec import Spec

_NAME = r"[^\s(),=]++"
_PORT = re.compile(rf"(?i)(input|output)\s*+\(\s*+({_NAME})\s*+\)")
_GATE = re.compile(rf"({_NAME})\s*+=\s*+(\w++)\s*+(\w++)?\s*+(?:\(([^()=]*+)\))?")
_GATES: dict[str, Operator] = GATES | {
    "buff": GATES["buf"],
    "inv": GATES["not"],
    "nxor": GATES["xnor"],
    "vdd": build_and,
    "gnd": build_or,
}
_FANIN_COUNTS = {"buf": 1, "buff": 1, "not": 1, "inv": 1, "dff": 1, "vdd": 0, "gnd": 0}


def read_bench(file: SourceFile) -> Spec:
    """Return the spec in a .bench file. A DFF starts at 0.

    >>> read_bench(SourceFile("not.bench", b"INPUT(a)\\nOUTPUT(y)\\ny = NOT(a)\\n")).inputs
    ('a',)
    """
    netlist = Netlist(file)
    for line_number, line in enumerate(file.lines, 1):
        text = line.partition("#")[0].strip().removesuffix(";").rstrip()
        if gate := _GATE.fullmatch(text):
            _add_gate(netlist, gate, line_number)
        elif port := _PORT.fullmatch(text):
            (netlist.add_input if port[1].lower() == "input" else netlist.add_output)(port[2], line_number)
        elif text:
            raise file.make_error(
                "expected INPUT(a), OUTPUT(y), a gate such as y = AND(a, b), or # and a comment", line_number
            )
    return netlist.build_spec()


def _add_gate(netlist: Netlist, gate: re.Match[str], line: int) -> None:
    """Add to `netlist` the gate or register in `gate`, a match of `_GATE` on line number `line`."""
    signal, gate_name, table, arguments = gate.groups("")
    kind, file = gate_name.lower(), netlist.file
    sources = arguments.replace(",", " ").split()
    if kind == "lut":
        return netlist.add_gate(signal, _parse_lut(file, table, len(sources), line), sources, line)
    if kind == "dffrse":  # ABC writes every register in this form.
        if table or len(sources) != 5 or set(sources[1:]) != {"gnd"}:
            raise file.make_error("DFFRSE is supported as ABC writes it: q = DFFRSE(d, gnd, gnd, gnd, gnd)", line)
        return netlist.add_register(Register(signal, sources[0], None, None, line))
    if table or (kind not in _GATES and kind != "dff"):
        supported = "AND, NAND, OR, NOR, XOR, XNOR, NOT, BUFF, DFF and LUT"
        raise file.make_error(
            f"the gate {f'{gate_name} {table}'.strip()} is not supported; the supported gates are {supported}", line
        )
    if len(sources) != _FANIN_COUNTS.get(kind, len(sources) or 1) or arguments.count(",") >= max(len(sources), 1):
        expected = {0: "no input", 1: "one input", None: "one or more inputs, between commas"}[_FANIN_COUNTS.get(kind)]
        raise file.make_error(f"{gate_name} takes {expected}", line)
    if kind == "dff":
        return netlist.add_register(Register(signal, sources[0], 0, None, line))
    return netlist.add_gate(signal, _GATES[kind], sources, line)


def _parse_lut(file: SourceFile, table: str, input_count: int, line: int) -> Operator:
    """Return the operator for the hexadecimal truth table `table`.

    Bit `row` of the table is the output for that row. The first input is the least significant bit of `row`.
    """
    if (
        input_count > limits.LUT_INPUTS
        or not re.fullmatch("(?i)0x[0-9a-f]+", table)
        or int(table, 16) >> max(1 << input_count, 4)
    ):
        message = f"a LUT has at most {limits.LUT_INPUTS} inputs and a bit for each row, as in y = LUT 0x8 (a, b)"
        raise file.make_error(message, line)
    table_value, row_count = int(table, 16), 1 << input_count
    if row_count < 4 and table_value >> row_count and table_value >> row_count != table_value % (1 << 4 - row_count):
        raise file.make_error(f"the table {table} has more bits than the LUT's {row_count} rows", line)
    on_set = [row for row, bit in enumerate(f"{int(table, 16):b}"[::-1][: 1 << input_count]) if bit == "1"]

    def build_lut(builder: GraphBuilder, literals: list[int]) -> int:
        minterms = [
            build_and(builder, [literal ^ (~row >> bit_position & 1) for bit_position, literal in enumerate(literals)])
            for row in on_set
        ]
        return build_or(builder, minterms)

    return build_lut
