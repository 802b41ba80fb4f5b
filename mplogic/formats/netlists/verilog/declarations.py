"""The first pass over a Verilog file: find its modules, select the top module, and parse declarations."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from mplogic.base import limits
from mplogic.base.messages import format_list, format_option, format_suggestion
from mplogic.formats.netlists.verilog.expressions import BitRange
from mplogic.formats.netlists.verilog.tokens import END, TokenStream, is_identifier
from mplogic.formats.source_file import SourceFile
from mplogic.net.interface import Port, list_bit_indices

_DIRECTIONS = ("input", "output", "inout")
_TYPES = ("wire", "tri", "uwire", "reg", "logic", "supply0", "supply1")
_DEFINITION_ENDS = {"module": "endmodule", "macromodule": "endmodule", "primitive": "endprimitive"}


@dataclass
class Declarations:
    """The ports and signals that one module declares, and the positions of its statements."""

    ports: dict[str, int] = field(default_factory=dict)
    """This maps each port, in header order, to its line number."""
    directions: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, BitRange] = field(default_factory=dict)
    statements: list[tuple[str, int]] = field(default_factory=list)
    """Each statement is (declared type, token index). The type is "" unless it is a declaration with a value."""
    signed_ports: set[str] = field(default_factory=set)

    def list_ports(self) -> tuple[Port, ...]:
        return tuple(
            Port(name, self.directions[name], self.ranges[name], name in self.signed_ports) for name in self.ports
        )


def find_modules(tokens: TokenStream) -> dict[str, range]:
    """Return each module's token indices after its name. Modules without ports are test benches, and are omitted."""
    lexemes, modules = tokens.lexemes, {}
    starts = [index for index, lexeme in enumerate(lexemes) if lexeme in ("module", "macromodule")]
    for start, end in zip(starts, [*starts[1:], len(lexemes) - 2], strict=False):
        tokens.position = start + 1
        name = tokens.parse_identifier()
        if name in modules:
            raise tokens.file.make_error(f"two modules are named {name!r}", tokens.lines[start])
        if tokens.peek_token() != ";" and (tokens.peek_token(), tokens.peek_token(1)) != ("(", ")"):
            modules[name] = range(tokens.position, end)
    if not modules:
        raise tokens.file.make_error("the file has no module with ports, such as: module gate(input a, output y);")
    return modules


def find_required_modules(tokens: TokenStream, modules: dict[str, range]) -> list[str]:
    """Return the top module's name, followed by the names of all modules under it.

    The top is the one that `--top` names, or that is never instantiated; of several, the one named like the file.
    """
    children = {
        name: find_instantiated_modules(tokens, span, modules) if len(modules) > 1 else []
        for name, span in modules.items()
    }
    included = {name for name, span in modules.items() if span.start in tokens.included_indices}
    required = [select_top_module(tokens.file, children, lambda name: name not in included)]
    seen = set(required)
    for name in required:
        required += [child for child in children[name] if child not in seen]
        seen.update(children[name])
    return required


def select_top_module(
    file: SourceFile, children: Mapping[str, Iterable[str]], is_preferred: Callable[[str], bool]
) -> str:
    """Return the top among the keys of `children`, which maps each module to those that it instantiates."""
    if (top := file.options.verilog.top) is not None:
        if top not in children:
            suggestion = format_suggestion(top, children) or f"; it has the {format_list('module', [*children], 10)}"
            raise file.make_error(f"the source has no module {top!r} with ports{suggestion}")
        return top
    instantiated = {child for name in children for child in children[name] if child != name}
    candidates = [name for name in children if name not in instantiated] or list(children)[:1]
    candidates = [*filter(is_preferred, candidates)] or candidates
    stem = os.path.splitext(os.path.basename(file.name))[0]
    if len(candidates) > 1 and stem not in children:
        formatted = ", ".join(candidates[:10])
        raise file.make_error(f"several modules could be the top ({formatted}); choose one with {format_option('top')}")
    return stem if len(candidates) > 1 else candidates[0]


def find_instantiated_modules(tokens: TokenStream, span: range, modules: dict[str, range]) -> list[str]:
    """Return the names in `modules` that the tokens in `span` instantiate."""
    lexemes = tokens.lexemes
    name_indices = (
        index for index in span if lexemes[index].removeprefix("\\") in modules and lexemes[index - 1] not in (".", ":")
    )
    instance_indices = (
        index for index in name_indices if lexemes[index + 1] in ("#", "(") or is_identifier(lexemes[index + 1])
    )
    return list(dict.fromkeys(lexemes[index].removeprefix("\\") for index in instance_indices))


def check_directives(tokens: TokenStream) -> None:
    """Raise `NotStructuralError` for any compiler directive, since macros and conditionals can change any construct."""
    for lexeme, line in zip(tokens.lexemes, tokens.lines, strict=True):
        if lexeme[:1] == "`":
            raise tokens.make_unsupported_error(lexeme, line)


def check_top_level(tokens: TokenStream) -> None:
    """Raise `NotStructuralError` for text outside modules and user-defined primitives, which needs Yosys."""
    lexemes, index = tokens.lexemes, 0
    while lexeme := lexemes[index]:
        tokens.position = index
        if lexeme == ";":
            index += 1
            continue
        if lexeme not in _DEFINITION_ENDS:
            raise tokens.make_syntax_error("'module'")
        try:
            end = lexemes.index(_DEFINITION_ENDS[lexeme], index)
        except ValueError:
            tokens.position = len(lexemes) - 3
            raise tokens.make_syntax_error(repr(_DEFINITION_ENDS[lexeme])) from None
        index = end + (3 if lexemes[end + 1] == ":" else 1)


def describe_unused_modules(tokens: TokenStream, required: list[str]) -> list[str]:
    """Return a note that lists the modules of the main file that are not in `required`, whose first item is the top."""
    lexemes, used = tokens.lexemes, set(required)
    starts = (index for index, lexeme in enumerate(lexemes) if lexeme in ("module", "macromodule"))
    names = (lexemes[index + 1].removeprefix("\\") for index in starts if index not in tokens.included_indices)
    unused = [name for name in names if name not in used]
    return [format_unused_note(required[0], unused)] if unused else []


def format_unused_note(top: str, unused_modules: list[str]) -> str:
    return f"the module {top} is read; it does not use the {format_list('module', unused_modules)}"


def describe_unused_macros(file: SourceFile, texts: Iterable[str]) -> list[str]:
    """Return a note that lists the macros of `--define` that none of the unpreprocessed `texts` mentions."""
    names = [name for name, _ in file.options.verilog.defines]
    words = {word for text in texts for word in re.findall(r"[\w$]+", text)} if names else set()
    unused = [name for name in names if name not in words]
    return [f"the source does not use the {format_list('macro', unused)}"] if unused else []


def parse_declarations(tokens: TokenStream, start: int) -> Declarations:
    """Return the declarations of the module whose name ends at token index `start`."""
    module = Declarations()
    tokens.position = start
    if tokens.peek_token() == "#":
        raise tokens.make_unsupported_error("a parameter")
    tokens.expect_token("(")
    if tokens.peek_token() in _DIRECTIONS:
        _parse_declaration(tokens, module, in_header=True)
    while not module.directions and (not module.ports or tokens.accept_token(",")):
        _add_port(tokens, module, tokens.parse_identifier())
    tokens.expect_token(")")
    tokens.expect_token(";")
    while not tokens.accept_token("endmodule"):
        if tokens.peek_token() in _DIRECTIONS + _TYPES:
            _parse_declaration(tokens, module, in_header=False)
            tokens.expect_token(";")
        elif not tokens.accept_token(";"):
            module.statements.append(("", tokens.position))
            _skip_statement(tokens)
    for port, line in module.ports.items():
        if port not in module.directions:
            raise tokens.file.make_error(f"the port {port!r} is declared as neither input nor output", line)
    return module


def check_signed_ports(tokens: TokenStream, module: Declarations, span: range, is_top: bool) -> None:
    """Raise `NotStructuralError` if a port's sign can affect the logic. A select of a signed port is unsigned."""
    if not module.signed_ports:
        return
    lexemes = tokens.lexemes
    start = min([lexemes.index(";", span.start), *(index for _, index in module.statements)])
    for index in range(start, span.stop):
        if not is_top or (lexemes[index].removeprefix("\\") in module.signed_ports and lexemes[index + 1] != "["):
            raise tokens.make_unsupported_error("'signed'", tokens.lines[index])


def _skip_statement(tokens: TokenStream) -> None:
    """Advance past one statement. Raise `NotStructuralError` if it contains control flow or nested blocks."""
    lexeme = tokens.peek_token()
    if lexeme == END:
        raise tokens.make_syntax_error("'endmodule'")
    if not is_identifier(lexeme) and lexeme not in STATEMENT_KEYWORDS:
        raise (
            tokens.make_unsupported_error(repr(lexeme))
            if lexeme.isidentifier()
            else tokens.make_syntax_error("a statement")
        )
    terminator = tokens.skip_past(";", "begin", "if", "case", "casez", "casex", "for")
    if terminator == "begin":
        terminator = tokens.skip_past("end", "begin", "if", "case", "casez", "casex", "for")
    if terminator not in (";", "end"):
        raise tokens.make_unsupported_error(repr(terminator))


STATEMENT_KEYWORDS = ("assign", "always", "initial", "and", "nand", "or", "nor", "xor", "xnor", "buf", "not")


def _parse_declaration(tokens: TokenStream, module: Declarations, in_header: bool) -> None:
    """Add a comma-separated list of names to `module`. If `in_header`, each may have its own direction and type."""
    is_first = True
    while is_first or tokens.accept_token(","):
        if is_first or (in_header and tokens.peek_token() in _DIRECTIONS):
            direction, kind = tokens.accept_token(*_DIRECTIONS), tokens.accept_token(*_TYPES)
            is_signed = in_header and tokens.peek_token(1) == "[" and tokens.accept_token("signed")
            bit_range = _parse_range(tokens)
        is_first, index, line = False, tokens.position, tokens.line
        if direction == "inout":
            raise tokens.file.make_error("inout ports are not supported: a port is an input or an output", line)
        name = tokens.parse_identifier()
        if module.ranges.setdefault(name, bit_range) != bit_range or (direction and name in module.directions):
            raise tokens.file.make_error(f"{name!r} is declared twice", line)
        if in_header:
            _add_port(tokens, module, name)
            module.signed_ports.update([name] if is_signed else [])
        if direction:
            module.directions[name] = direction
            if name not in module.ports:
                raise tokens.file.make_error(
                    f"the {direction} {name!r} is missing from the module's list of ports", line
                )
        if tokens.peek_token() == "=" or kind.startswith("supply"):
            module.statements.append((kind or "wire", index))
            _skip_initializer(tokens)


def _add_port(tokens: TokenStream, module: Declarations, name: str) -> None:
    if name in module.ports:
        raise tokens.file.make_error(f"the port {name!r} is listed twice", tokens.line)
    module.ports[name] = tokens.line


def _parse_range(tokens: TokenStream) -> BitRange:
    """Parse an optional `[left:right]`, and return None if there is none."""
    if tokens.peek_token() == "signed":
        raise tokens.make_unsupported_error("'signed'")
    if not tokens.accept_token("["):
        return None
    left = tokens.parse_index()
    tokens.expect_token(":")
    right = tokens.parse_index()
    tokens.expect_token("]")
    limits.check_limit(
        len(list_bit_indices(left, right)),
        limits.VECTOR_BITS,
        "bits in one vector",
        tokens.file.get_location(tokens.line),
    )
    return left, right


def _skip_initializer(tokens: TokenStream) -> None:
    depth = 0
    while (lexeme := tokens.peek_token()) not in (END, ";") and (depth or lexeme not in (",", ")")):
        depth += (lexeme in ("(", "{")) - (lexeme in (")", "}"))
        tokens.consume_token()
