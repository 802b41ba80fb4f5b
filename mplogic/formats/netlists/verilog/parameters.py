"""The parameters of the top module: override them on reading, and declare them as fixed on writing."""

import re
from collections.abc import Iterator, Mapping

from mplogic.base.messages import format_list, format_option, format_suggestion
from mplogic.formats.netlists.verilog.preprocessing import apply_edits, make_edit
from mplogic.formats.netlists.verilog.tokens import TokenStream, is_identifier
from mplogic.net.interface import PARAMETER_NUMBER

_OPENERS = ("(", "[", "{", "begin", "function", "task")
_CLOSERS = (")", "]", "}", "end", "endfunction", "endtask")
_FIXED_PARAMETER = re.compile(
    rf"^  parameter (\w[\w$]*|\\\S+ ) = ({PARAMETER_NUMBER.pattern}); "
    r"if \(\1 !== \2 && \1 !== \$signed\(\2\)\) parameter_differs_from_compiled_value \w+ \(\);$",
    re.MULTILINE,
)


def format_fixed_parameter(identifier: str, value: str, instance_name: str) -> str:
    """Return a declaration that accepts only the override `value`. Any other instantiates an undefined module."""
    condition = f"{identifier} !== {value} && {identifier} !== $signed({value})"  # Yosys does not report the sign.
    check = f"if ({condition}) parameter_differs_from_compiled_value {instance_name} ();"
    return f"  parameter {identifier} = {value}; {check}\n"


def extract_fixed_parameters(text: str) -> tuple[str, dict[str, str]]:
    """Return `text` without the declarations of `format_fixed_parameter`, and the value of each of them.

    Only the first module is searched, since that is where mplogic writes them.
    """
    header, separator, remainder = text.partition("endmodule")
    if "parameter_differs_from_compiled_value" not in header:
        return text, {}
    values = {name.removeprefix("\\").strip(): value for name, value in _FIXED_PARAMETER.findall(header)}
    return _FIXED_PARAMETER.sub("", header) + separator + remainder, values


def find_parameters(tokens: TokenStream, span: range) -> dict[str, range]:
    """Return the token indices after the name of each parameter of the module at `span`: `=` and the default value.

    >>> from mplogic.formats.source_file import SourceFile
    >>> tokens = TokenStream(SourceFile("m.v", b"module m #(parameter [1:0] A = f(1, 2), B = 3) (input a);"))
    >>> find_parameters(tokens, range(2, len(tokens.lexemes)))
    {'A': range(11, 18), 'B': range(20, 22)}
    """
    parameters = {}
    for item in _iterate_declarations(tokens.lexemes, span):
        equals = next((index for index in item if tokens.lexemes[index] == "="), item.stop)
        if is_identifier(name := tokens.lexemes[equals - 1]):
            parameters[name.removeprefix("\\")] = range(equals, item.stop)
    return parameters


def override_parameters(tokens: TokenStream, top: str, span: range, values: Mapping[str, str]) -> str:
    """Return the text with `values` in place of the defaults of the module `top`, which is at `span`."""
    parameters = find_parameters(tokens, span)
    for name in values:
        if name not in parameters:
            suggestion = (
                format_suggestion(name, parameters) or f"; it has the {format_list('parameter', [*parameters])}"
            )
            message = f"{format_option('parameter')} names {name!r}, which is not a parameter of {top!r}{suggestion}"
            raise tokens.file.make_error(message, tokens.lines[span.start])
    edits = [
        make_edit(tokens, default.start - 1, default.stop, f"{tokens.lexemes[default.start - 1]} = {values[name]}")
        for name, default in parameters.items()
        if name in values
    ]
    return apply_edits(tokens.text, edits)


def format_parameter_value(value: str) -> str:
    """Return a parameter value of Yosys JSON as a Verilog number. A string is the number that its bytes spell.

    >>> [format_parameter_value(value) for value in (f"{8:032b}", "1111", "1x", "AB")]
    ['8', "4'hf", "2'b1x", "16'h4142"]
    """
    if not re.fullmatch("[01xz]+", value):
        text = value[:-1] if re.fullmatch("[01xz]* +", value) else value  # Yosys appends a space to such a string.
        value = "".join(f"{byte:08b}" for byte in text.encode(errors="replace") or b"\0")
    if set(value) & set("xz"):
        return f"{len(value)}'b{value}"
    return str(int(value, 2)) if len(value) == 32 and value[0] == "0" else f"{len(value)}'h{int(value, 2):x}"


def _iterate_declarations(lexemes: list[str], span: range) -> Iterator[range]:
    """Yield the tokens of each comma-separated item in the module's parameter list and `parameter` statements."""
    header_depth = int("#" in lexemes[span.start : span.start + 1])
    depth, item_depth, start, is_overridable = 0, header_depth, None, True
    for index in span:
        lexeme = lexemes[index]
        if start is not None and depth == item_depth and lexeme in (",", ";", ")"):
            if is_overridable:
                yield range(start, index)
            start = index + 1 if lexeme == "," else None
        depth += (lexeme in _OPENERS) - (lexeme in _CLOSERS)
        if header_depth and index == span.start + 1:
            start = index + 1
        elif lexeme in ("parameter", "localparam") and (depth == 0 or start == index):
            start, item_depth, is_overridable = index + 1, depth, lexeme == "parameter"
