"""Write Verilog with one inequality per unit and one register per step of delay."""

from collections.abc import Callable, Iterator

from mplogic.formats.netlists.verilog.identifiers import format_identifier
from mplogic.formats.netlists.verilog.module_header import ModuleHeader, ScalarHeader
from mplogic.formats.signal_map import to_logic_net
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net

_MAX_CHAIN_LENGTH = 32  # Longer operator chains are parenthesized into a tree, because compilers recurse along them.


def write_verilog(net: Net) -> Iterator[str]:
    """Return `net` as chunks of a Verilog module, which has the header `net.module` or else is named `net`.

    >>> from mplogic.net.unit import Unit
    >>> print(*write_verilog(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])])), sep="")
    module net (
      input a,
      input b,
      output y
    );
      assign y = a + b >= 2;
    endmodule
    <BLANKLINE>
    """
    writer = ModuleWriter(net)
    return writer.generate_lines(writer.format_assignment)


class ModuleWriter:
    """Writes a net's module: its header, registers and outputs. The caller supplies the statement for each unit."""

    def __init__(self, net: Net) -> None:
        self.net = to_logic_net(net, "Verilog")
        self.header = ModuleHeader(self.net, net.module) if net.module else ScalarHeader(self.net)
        self.signal_map = self.header.signal_map

    def generate_lines(self, format_unit: Callable[[str, UnitInequality[str]], str]) -> Iterator[str]:
        """Yield the module's text.

        `format_unit(signal, inequality)` returns the statement that drives a unit's signal, and declares it unless it
        is in `header.output_signals`.
        """
        header, signal_map = self.header, self.signal_map
        yield from header.generate_header()
        yield from (f"  reg {format_identifier(signal)} = 1'b{start};\n" for signal, _, start in signal_map.registers)
        yield from (
            format_unit(signal_map.signal_names[unit.name], signal_map.build_inequality(unit))
            for unit in self.net.ordered_units
        )
        yield from header.generate_output_assignments()
        if header.clock:
            yield f"  always @({'negedge' if header.clock.falling else 'posedge'} {header.clock.name}) begin\n"
            yield from (
                f"    {format_identifier(signal)} <= {header.format_register_input(source)};\n"
                for signal, source, _ in signal_map.registers
            )
            yield "  end\n"
        yield "endmodule\n"

    def format_assignment(self, signal: str, inequality: UnitInequality[str]) -> str:
        return (
            f"  {'assign' if signal in self.header.output_signals else 'wire'} {format_identifier(signal)} = "
            f"{format_inequality(inequality, is_sized=bool(self.net.module))};\n"
        )


def format_inequality(inequality: UnitInequality[str], is_sized: bool = False) -> str:
    """Return `inequality` as an expression. Negative terms move to the right side, since a sum of wires is unsigned.

    If `is_sized`, the numbers have the least width that holds the sums, which simulates faster.
    """
    weights, threshold, vetoes = inequality
    negated_vetoes = [f"!{format_identifier(veto)}" for veto in vetoes]
    if not weights:
        return join_terms(" && ", negated_vetoes or ["1'b1"]) if threshold <= 0 else "1'b0"
    bit_width = max(inequality.max_sum - min(threshold, 0), max(threshold, 0) - inequality.min_sum).bit_length()
    size_prefix = f"{bit_width}'d" if is_sized or bit_width > 31 else ""  # An unsized number has 32 bits.
    sides: tuple[list[str], list[str]] = [], []
    for source, weight in weights.items():
        sides[weight < 0].append(
            format_identifier(source) if abs(weight) == 1 else f"{size_prefix}{abs(weight)}*{format_identifier(source)}"
        )
    sides[threshold >= 0].append(f"{size_prefix}{abs(threshold)}")
    comparison = " >= ".join(join_terms(" + ", side or ["0"]) for side in sides)
    return join_terms(" && ", [f"({comparison})", *negated_vetoes]) if negated_vetoes else comparison


def join_terms(operator: str, terms: list[str]) -> str:
    """Join `terms` with `operator`, in nested groups of at most `_MAX_CHAIN_LENGTH`."""
    while len(terms) > _MAX_CHAIN_LENGTH:
        terms = [
            f"(\n    {operator.join(terms[start : start + _MAX_CHAIN_LENGTH])})"
            for start in range(0, len(terms), _MAX_CHAIN_LENGTH)
        ]
    return operator.join(terms)
