"""The second pass over a Verilog module: convert its gates, assignments, registers and instances to a netlist."""

from collections.abc import Collection, Hashable, Mapping
from functools import lru_cache
from string import ascii_uppercase

from mplogic.formats.netlists.hierarchy import Instance, Module, make_missing_module_error
from mplogic.formats.netlists.netlist import GATES, Operator, Register, build_buffer
from mplogic.formats.netlists.verilog import keywords
from mplogic.formats.netlists.verilog.declarations import Declarations
from mplogic.formats.netlists.verilog.elaboration import Elaborator, ExpansionBudget
from mplogic.formats.netlists.verilog.expressions import Expression, ExpressionParser, get_literal_bits, list_signals
from mplogic.formats.netlists.verilog.tokens import TokenStream, is_identifier
from mplogic.formats.netlists.yosys_cells import OUTPUT_PINS, add_yosys_cell, is_yosys_cell

_GATE_KINDS = {"&": "and", "|": "or", "^": "xor"}


class StatementParser:
    """Parses the statements of one module. `module_declarations` describes the modules that it may instantiate."""

    def __init__(
        self,
        tokens: TokenStream,
        declarations: Declarations,
        module_declarations: Mapping[str, Declarations],
        budget: ExpansionBudget,
    ):
        self._tokens = tokens
        self._declarations = declarations
        self._module_declarations = module_declarations
        self._module = Module(tokens.file)
        self._parser = ExpressionParser(tokens, declarations.ranges)
        self._elaborator = Elaborator(self._module, budget)
        self._initial_values: dict[Hashable, tuple[int | None, int]] = {}

    def parse_module(self) -> Module:
        """Return the module's netlist. Vector ports are in declaration order, so bit 3 of `[3:0]` comes first."""
        tokens, module = self._tokens, self._module
        for port, line in self._declarations.ports.items():
            bits = list_signals(port, self._declarations.ranges[port])
            self._elaborator.consume_budget(4 * len(bits))
            for signal in reversed(bits):
                (module.add_input if self._declarations.directions[port] == "input" else module.add_output)(
                    signal, line
                )
        for kind, tokens.position in self._declarations.statements:
            self._elaborator.line = tokens.line
            self._parse_initializer(kind) if kind else self._parse_statement()
        for signal, (start, line) in self._initial_values.items():
            if signal not in module.registers:
                raise tokens.make_unsupported_error("a start value for something other than a register", line)
            module.registers[signal] = module.registers[signal]._replace(initial=start)
        if tokens.init_attribute_line and any(register.initial is None for register in module.registers.values()):
            raise tokens.make_unsupported_error("a start value in an attribute", tokens.init_attribute_line)
        return module

    def _parse_initializer(self, declared_type: str) -> None:
        """Parse a declaration with a value, which drives a wire or initializes a register."""
        if declared_type.startswith("supply"):
            for signal in self._parse_target():
                self._module.add_gate(
                    signal, GATES["and" if declared_type == "supply1" else "or"], [], self._elaborator.line
                )
        else:
            self._parse_initial_value() if declared_type in ("reg", "logic") else self._parse_assignment()
        if self._tokens.peek_token() not in (",", ";", ")"):
            raise self._tokens.make_syntax_error("';'")

    def _parse_statement(self) -> None:
        """Parse one `always`, `initial` or `assign` statement, or one list of gate or module instances."""
        tokens = self._tokens
        lexeme = tokens.consume_token()
        if lexeme in ("always", "always_ff"):
            return self._parse_always()
        if lexeme == "initial":
            self._parse_initial_value()
            return tokens.expect_token(";")
        if lexeme == "assign" or lexeme in GATES:
            tokens.skip_delay()
        while True:
            self._elaborator.line = tokens.line
            if lexeme == "assign":
                self._parse_assignment()
            else:
                self._parse_primitive(lexeme) if lexeme in GATES else self._parse_instance(lexeme.removeprefix("\\"))
            if not tokens.accept_token(","):
                return tokens.expect_token(";")

    def _parse_assignment(self) -> None:
        if self._try_parse_simple_gate():
            return
        targets = self._parse_target()
        self._tokens.expect_token("=")
        self._connect_signals(
            targets, self._elaborator.elaborate_expression(self._parser.parse_expression(), len(targets))
        )

    def _try_parse_simple_gate(self) -> bool:
        """Parse an assignment such as `y = a & ~b;` over scalars and return True, or consume nothing and return False.

        This is a fast path: most generated netlists contain nothing else.
        """
        lexemes, ranges, index = self._tokens.lexemes, self._declarations.ranges, self._tokens.position
        if lexemes[index + 1] != "=":
            return False
        identifiers, operator = [lexemes[index]], ""
        negations: list[bool] = []
        index += 1
        while not negations or (lexemes[index] == (operator := operator or lexemes[index]) and operator in _GATE_KINDS):
            negations.append(lexemes[index + 1] == "~")
            identifiers.append(lexemes[index + 1 + negations[-1]])
            index += 2 + negations[-1]
        if lexemes[index] != ";" or not all(map(is_identifier, identifiers)):
            return False
        names = [lexeme.removeprefix("\\") for lexeme in identifiers]
        if any(map(ranges.get, names)):
            return False
        self._module.add_gate(
            names[0],
            _create_gate_operator(_GATE_KINDS.get(operator, "buf"), tuple(negations)),
            names[1:],
            self._elaborator.line,
        )
        self._tokens.position = index
        return True

    def _parse_initial_value(self) -> None:
        targets = self._parse_target()
        self._tokens.expect_token("=")
        value = self._parser.parse_expression()
        if value.operator != "number":
            raise self._tokens.make_unsupported_error("a start value that is not a plain number")
        for signal, bit in zip(targets, get_literal_bits(value).ljust(len(targets), "0"), strict=False):
            self._initial_values[signal] = None if bit == "x" else int(bit), self._elaborator.line

    def _parse_always(self) -> None:
        """Parse the rest of an edge-triggered `always` block, which may hold only nonblocking assignments."""
        tokens = self._tokens
        if not (
            tokens.accept_token("@")
            and tokens.accept_token("(")
            and (edge := tokens.accept_token("posedge", "negedge"))
        ):
            raise tokens.make_unsupported_error("an always block without a clock")
        clock_signal = self._elaborate_terminal(self._parser.parse_expression())
        clock = self._module.add_anonymous_gate(
            GATES["buf" if edge == "posedge" else "not"], [clock_signal], tokens.line
        )
        tokens.expect_token(")")
        if not tokens.accept_token("begin"):
            return self._parse_nonblocking_assignment(clock)
        while not tokens.accept_token("end"):
            self._parse_nonblocking_assignment(clock)

    def _parse_nonblocking_assignment(self, clock: Hashable) -> None:
        """Parse `target <= expression;`, and add a register on `clock` for each bit of the target."""
        tokens = self._tokens
        line = self._elaborator.line = tokens.line
        targets = self._parse_target()
        tokens.expect_token("<=")
        tokens.skip_delay()
        for signal, source in zip(
            targets, self._elaborator.elaborate_expression(self._parser.parse_expression(), len(targets)), strict=True
        ):
            if signal in self._module.registers:
                raise tokens.make_unsupported_error("a second assignment to a register", line)
            self._module.add_register(Register(signal, source, None, clock, line))
        tokens.expect_token(";")

    def _parse_primitive(self, kind: str) -> None:
        """Parse a gate of `kind`. It drives its first terminal, but `buf` and `not` drive all but the last."""
        tokens = self._tokens
        if is_identifier(tokens.peek_token()):
            tokens.consume_token()
        tokens.expect_token("(")
        terminals = [self._parser.parse_expression()]
        while tokens.accept_token(","):
            terminals.append(self._parser.parse_expression())
        tokens.expect_token(")")
        if len(terminals) < 2:
            raise tokens.file.make_error(
                f"a gate needs an output and then its inputs, as in {kind} (y, a)", tokens.line
            )
        output_end = -1 if kind in ("buf", "not") else 1
        sources = [self._elaborate_terminal(node) for node in terminals[output_end:]]
        for node in terminals[:output_end]:
            self._module.add_gate(
                self._get_target_signals(self._require_single_bit(node))[0], GATES[kind], sources, self._elaborator.line
            )

    def _parse_instance(self, name: str) -> None:
        """Parse one instance of the module or Yosys cell `name`, and add it to the current module."""
        tokens, line = self._tokens, self._elaborator.line
        if tokens.peek_token() == "#":
            raise tokens.make_unsupported_error("a parameter")
        if is_identifier(tokens.peek_token()):
            tokens.consume_token()
        tokens.expect_token("(")
        if name not in self._module_declarations and is_yosys_cell(name):
            return self._parse_yosys_cell(name, line)
        if name not in self._module_declarations and name in keywords.ALL:
            raise tokens.make_unsupported_error(repr(name), line)
        if name not in self._module_declarations:
            raise make_missing_module_error(tokens.file, name, line)
        child = self._module_declarations[name]
        connections: list[tuple[Hashable, Hashable]] = []
        for port, node in self._parse_connections(name, child.ports).items():
            bits = list_signals(port, child.ranges[port])
            self._elaborator.consume_budget(len(bits))
            if child.directions[port] == "input":
                connections += zip(bits, self._elaborator.elaborate_expression(node, len(bits)), strict=True)
            else:
                targets = self._get_target_signals(node)
                connections += zip(bits, targets, strict=False)
                self._connect_signals(targets[len(bits) :], [self._elaborator.zero] * (len(targets) - len(bits)))
        self._module.instances.append(Instance(name, connections, line))

    def _parse_yosys_cell(self, name: str, line: int) -> None:
        if self._tokens.peek_token() != ".":
            raise self._tokens.file.make_error(f"connect the pins of {name} by name, as in .A(a)", line)
        pins = {
            pin: self._get_target_signals(self._require_single_bit(node))[0]
            if pin in OUTPUT_PINS
            else self._elaborate_terminal(node)
            for pin, node in self._parse_connections(name, [*ascii_uppercase, "AD"]).items()
        }
        add_yosys_cell(self._module, name, pins, line)

    def _parse_connections(self, name: str, ports: Collection[str]) -> dict[str, Expression]:
        """Parse named or positional connections to the `ports` of module `name`, up to `)`. Omit unconnected ports."""
        tokens, positional_ports = self._tokens, iter(ports)
        connected: dict[str, Expression | None] = {}
        while not connected or tokens.accept_token(","):
            by_name = tokens.accept_token(".")
            port = tokens.parse_identifier() if by_name else next(positional_ports, None)
            if port is None:
                raise tokens.file.make_error(f"{name!r} has only {len(ports)} ports", tokens.line)
            if port in connected or port not in ports:
                problem = "is connected twice" if port in connected else f"is not a port of {name!r}"
                raise tokens.file.make_error(f"{port!r} {problem}", tokens.line)
            if by_name:
                tokens.expect_token("(")
            connected[port] = None if tokens.peek_token() in (",", ")") else self._parser.parse_expression()
            if by_name:
                tokens.expect_token(")")
        tokens.expect_token(")")
        return {port: node for port, node in connected.items() if node}

    def _elaborate_terminal(self, node: Expression) -> Hashable:
        """Return the signal for the gate input `node`, which must be one bit wide or an unsized number."""
        return self._elaborator.elaborate_expression(node if node.signed else self._require_single_bit(node), 1)[0]

    def _require_single_bit(self, node: Expression) -> Expression:
        if node.width != 1:
            raise self._tokens.file.make_error(f"a gate's terminal is one bit, not {node.width}", self._elaborator.line)
        return node

    def _parse_target(self) -> list[Hashable]:
        return self._get_target_signals(self._parser.parse_target())

    def _get_target_signals(self, node: Expression) -> list[Hashable]:
        """Return the signals of the assignment target `node`, least significant first."""
        self._elaborator.consume_budget(3 * node.width)
        targets: list[Hashable] = []
        pending = [node]
        while pending:
            node = pending.pop()
            if node.operator == "wires":
                targets += node.operands[:]
            elif node.operator == "join" and node.operands[0] == 1:
                pending += node.operands[:0:-1]
            else:
                raise self._tokens.file.make_error("only wires can be driven, not an expression", self._elaborator.line)
        return targets

    def _connect_signals(self, targets: list[Hashable], sources: list[Hashable]) -> None:
        for signal, source in zip(targets, sources, strict=True):
            self._module.add_gate(signal, build_buffer, [source], self._elaborator.line)


@lru_cache
def _create_gate_operator(kind: str, negations: tuple[bool, ...]) -> Operator:
    """Return the operator `GATES[kind]`, with each input complemented where `negations` is true."""
    return lambda builder, literals: GATES[kind](
        builder, [x ^ is_negated for x, is_negated in zip(literals, negations, strict=True)]
    )
