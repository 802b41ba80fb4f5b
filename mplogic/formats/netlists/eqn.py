"""Read EQN, the equation format of SIS and ABC."""

import re
from collections.abc import Iterator
from functools import partial

from mplogic.base import limits
from mplogic.formats.netlists.formulas import BINARY_OPERATORS, FormulaText
from mplogic.formats.netlists.netlist import GATES, Netlist
from mplogic.formats.source_file import SourceFile
from mplogic.graph.builder import GraphBuilder
from mplogic.spec.spec import Spec

_NAME = r"[^\s=;,!~'*&+|^()]++"
_TOKEN = re.compile(rf"(?P<name>{_NAME})|\S")
_STATEMENT = re.compile(rf"\s*+({_NAME})\s*+=([^;]*+)(;?)")
_SEPARATORS = re.compile(r"[\s;]*+")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
_CONSTANTS = {"0": 0, "1": 1}
_NOT_SIGNALS = {*BINARY_OPERATORS, "!", *_CONSTANTS}


def read_eqn(file: SourceFile) -> Spec:
    """Return the spec in an .eqn file.

    Without `INORDER` the inputs are the undefined signals, and without `OUTORDER` the outputs are the unread ones.

    >>> spec = read_eqn(SourceFile("nand.eqn", b"both = ab * c; y = !both;"))
    >>> spec.inputs, spec.outputs
    (('ab', 'c'), ('y',))
    """
    source, netlist = FormulaText(file), Netlist(file)
    port_adders = {"INORDER": netlist.add_input, "OUTORDER": netlist.add_output}
    statements = list(_iterate_statements(source))
    # In a file that has the upper-case keyword, as all of ABC's do, `inorder` is a signal.
    caseless_keywords = port_adders.keys() - {statement[1] for statement in statements}
    declared = set()
    for statement in statements:
        name, line = statement[1], source.find_line(statement.start(1))
        name = name.upper() if name.upper() in caseless_keywords else name
        tokens = _TOKEN.finditer(source.text, *statement.span(2))
        if name in port_adders:
            declared.add(name)
            for count, token in enumerate(tokens, 1):
                if token[0] in _NOT_SIGNALS or not token["name"]:
                    raise source.make_error(f"expected a signal name or ';', but found {token[0]!r}", token.start())
                limits.check_limit(count, limits.PORTS, f"names in {name}", file.get_location(line))
                port_adders[name](token[0], line)
        elif name in _CONSTANTS:
            raise source.make_error(f"{name} is a constant, so it cannot be defined", statement.start(1))
        else:
            postfix = list(source.parse_formula(tokens, statement.end(2), "signal"))
            fanins = [word for word in postfix if word not in _NOT_SIGNALS]
            netlist.add_gate(name, partial(_build_formula, postfix), fanins, line)
    read_signals = {fanin: line for fanins, line, _ in netlist.gates.values() for fanin in fanins}
    for signal, line in () if "INORDER" in declared else read_signals.items():
        if signal not in netlist.gates:
            netlist.add_input(signal, line)
    for signal, (_, line, _) in () if "OUTORDER" in declared else netlist.gates.items():
        if signal not in read_signals:
            netlist.add_output(signal, line)
    return netlist.build_spec()


def _iterate_statements(source: FormulaText) -> Iterator[re.Match[str]]:
    if control := _CONTROL_CHARACTER.search(source.text):
        cause = "starts a terminal colour code" if control[0] == "\x1b" else "is a control character"
        raise source.make_error(f"{control[0]!r} {cause}; save the file as plain text", control.start())
    offset = 0
    while (separators := _SEPARATORS.match(source.text, offset)) and separators.end() < len(source.text):
        if not (statement := _STATEMENT.match(source.text, separators.end())):
            raise source.make_error("expected an equation such as y = a * !b; or # and a comment", separators.end())
        if not statement[3]:
            raise source.make_error("this statement has no closing ';', so the file may be truncated", separators.end())
        yield statement
        offset = statement.end()


def _build_formula(postfix: list[str], builder: GraphBuilder, literals: list[int]) -> int:
    """Return the literal of the formula `postfix`, whose signals have `literals`. A chain of operands is one gate."""
    fanins = iter(literals)
    stack: list[tuple[str, list[int]]] = []

    def pop_literal() -> int:
        kind, operands = stack.pop()
        return GATES[kind](builder, operands)

    for word in postfix:
        if word == "!":
            stack.append(("not", [pop_literal()]))
        elif word in BINARY_OPERATORS:
            kind, right = BINARY_OPERATORS[word][1], pop_literal()
            if stack[-1][0] != kind:
                stack.append((kind, [pop_literal()]))
            stack[-1][1].append(right)
        else:
            stack.append(("buf", [_CONSTANTS[word] if word in _CONSTANTS else next(fanins)]))
    return pop_literal()
