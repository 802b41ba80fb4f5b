"""Remove synthesis pragmas, assertions and print statements from preprocessed Verilog before Yosys parses it.

A construct is removed only after it has been parsed to its end. Line numbers are preserved.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile

from mplogic.formats.netlists.verilog.expressions import Recursion, run_trampoline
from mplogic.formats.netlists.verilog.tokens import END, INCLUDE_MARKERS, TOKEN, TokenStream, is_identifier

_ASSERTION_KEYWORDS = ("assert", "assume", "cover", "restrict")
_PRINT_TASK = re.compile(r"\$f?(?:display|write|monitor|strobe)[bho]?")
_REPORTING_TASKS = ("$info", "$warning", "$error", "$fatal", "$stop", "$finish")
_DECLARATION_KEYWORDS = ("function", "input", "reg", "integer", "real", "time", "parameter", "localparam", "signed")
_Edit = tuple[int, int, str]
"""An edit is the start and end offsets of a span of text, and its replacement."""


def remove_line_directives(text: str) -> str:
    """Remove the directives that do not affect the logic, and after which Yosys would discard the rest of the line.

    >>> remove_line_directives("`celldefine wire a;")
    '  wire a;'
    """
    directive = re.compile(r"`timescale\s.*|`(?:end)?celldefine")
    return TOKEN.sub(lambda match: " " if directive.fullmatch(match[0]) else match[0], text) if "`" in text else text


def remove_translate_off(tokens: TokenStream) -> tuple[str, list[int]]:
    """Return the text without its `translate_off` regions, and the line on which each region starts."""
    edits: list[_Edit] = []
    lines: list[int] = []
    start = None
    for index, lexeme in enumerate(tokens.lexemes):
        if lexeme == "`translate_on":
            edits.append(make_edit(tokens, index if start is None else start, index + 1, " "))
            start = None
        elif lexeme == "`translate_off" and start is None:
            start = index
            lines.append(tokens.lines[index])
    if start is not None:
        raise tokens.file.make_error("this translate_off comment has no matching translate_on", lines[-1])
    return apply_edits(tokens.text, edits), lines


def remove_case_pragmas(tokens: TokenStream, is_system_verilog: bool = True, keep_full_case: bool = False) -> str:
    """Return the text without `parallel_case`, `full_case`, `unique` and `priority`.

    These let Yosys build logic that differs from simulation. With `keep_full_case`, a case that is declared full stays
    so. Unless `is_system_verilog`, `unique` and `priority` are identifiers.

    >>> from mplogic.formats.source_file import SourceFile
    >>> remove_case_pragmas(TokenStream(SourceFile("m.sv", b"unique case (s) // synopsys parallel_case")))
    '  case (s) // synopsys hint'
    """
    lexemes, edits = tokens.lexemes, []
    for index, lexeme in enumerate(lexemes if is_system_verilog else ()):
        if lexeme in ("unique", "unique0", "priority") and lexemes[index + 1] in ("case", "casex", "casez", "if"):
            is_full = keep_full_case and lexemes[index + 1] != "if" and lexeme != "unique0"
            edits.append(make_edit(tokens, index, index + 1, "(* full_case *)" if is_full else " "))
        elif lexeme == "always_comb":  # Yosys then infers any latch, which is reported with its line number.
            edits.append(make_edit(tokens, index, index + 1, "always @*"))
    text = apply_edits(tokens.text, edits)
    pragma = re.compile("parallel_case" if keep_full_case else "parallel_case|full_case")

    def disable_pragma(match: re.Match[str]) -> str:
        return pragma.sub("hint", match[0]) if match[0].startswith(("//", "/*", "(*")) else match[0]

    return TOKEN.sub(disable_pragma, text) if "_case" in text else text


def remove_assertions(tokens: TokenStream, is_system_verilog: bool = True) -> tuple[str, bool]:
    """Return the text with trivial assertions and no print statements, and whether it had any assertion.

    Yosys parses only the simplest forms of either. Unless `is_system_verilog`, keywords such as `cover` are
    identifiers.

    >>> from mplogic.formats.source_file import SourceFile
    >>> remove_assertions(TokenStream(SourceFile("m.sv", b'assert (a) else $error("no"); $display(a);')))
    ('assert (1); begin end', True)
    """
    edits: list[_Edit] = []
    has_assertions = False
    impure_functions = _find_impure_functions(tokens.lexemes)
    tokens.position = 0
    while lexeme := tokens.consume_token():
        start = tokens.position - 1
        if lexeme[0] == "$" and _PRINT_TASK.fullmatch(lexeme):
            _skip_task_arguments(tokens, lexeme)
            replacement = "begin end"
        elif is_system_verilog and lexeme in _ASSERTION_KEYWORDS:
            replacement, has_assertions = _skip_assertion(tokens, lexeme), True
        elif is_system_verilog and lexeme in ("property", "sequence") and _skip_declaration(tokens, lexeme):
            replacement = " "
        else:
            continue
        for index in range(start + 1, tokens.position):
            if tokens.lexemes[index] in impure_functions and tokens.lexemes[index + 1] == "(":
                message = (
                    f"the function {tokens.lexemes[index]} modifies a non-local variable, so call it outside {lexeme}"
                )
                raise tokens.file.make_error(message, tokens.lines[index])
        edits.append(make_edit(tokens, start, tokens.position, replacement))
    return apply_edits(tokens.text, edits), has_assertions


def rename_module(tokens: TokenStream, old_name: str, new_name: str) -> str:
    """Return the text with `new_name` in the header and the end label of the module `old_name`."""
    lexemes = tokens.lexemes
    indices = (
        index
        for index, lexeme in enumerate(lexemes)
        if lexeme.removeprefix("\\") == old_name
        and (lexemes[index - 1] in ("module", "macromodule") or lexemes[index - 2 : index] == ["endmodule", ":"])
    )
    return apply_edits(tokens.text, [make_edit(tokens, index, index + 1, new_name) for index in indices])


def _find_impure_functions(lexemes: list[str]) -> set[str]:
    """Return the names of the functions that modify a non-local variable, directly or through another function."""
    bodies: dict[str, list[str]] = {}
    start = None
    for index, lexeme in enumerate(lexemes):
        if lexeme == "function":
            start = index
        elif lexeme == "endfunction" and start is not None:
            body, start = lexemes[start:index], None
            header = [*_remove_brackets(body), ";"]
            name = next(name for name, successor in pairwise(header) if successor in ("(", ";"))
            bodies.setdefault(name, []).extend(header)
    impure = {name for name, body in bodies.items() if _modifies_nonlocal(body)}
    while callers := {name for name, body in bodies.items() if name not in impure and not impure.isdisjoint(body)}:
        impure |= callers
    return impure


def _remove_brackets(lexemes: list[str]) -> Iterator[str]:
    """Yield `lexemes` without ranges and selects."""
    depth = 0
    for lexeme in lexemes:
        depth += lexeme == "["
        if not depth:
            yield lexeme
        depth -= lexeme == "]"


def _modifies_nonlocal(body: list[str]) -> bool:
    """Return whether the function `body`, without brackets, has an output or assigns a variable it does not declare."""
    declared: set[str] = set()
    assigned: set[str] = set()
    is_declaration = False
    for index, (previous, lexeme) in enumerate(pairwise(body), 1):
        if lexeme in (";", "="):
            is_declaration = False
        elif previous in _DECLARATION_KEYWORDS or (
            is_identifier(previous) and is_identifier(lexeme) and body[index - 2] != ":"
        ):
            is_declaration = previous != "return"
        if is_declaration:
            declared.add(lexeme)
        if lexeme == "=" and previous == "}":
            assigned.update(takewhile("{".__ne__, reversed(body[:index])))
        elif lexeme == "=":
            assigned.add(previous if is_identifier(previous) else body[index - 2])  # the second case is `x += 1`
        elif lexeme in ("++", "--"):
            assigned.add(previous if is_identifier(previous) else body[index + 1])
    return any(map(is_identifier, assigned - declared)) or not {"output", "inout", "ref"}.isdisjoint(body)


def make_edit(tokens: TokenStream, start: int, stop: int, replacement: str) -> _Edit:
    """Return the edit that replaces `tokens.lexemes[start:stop]`."""
    return tokens.spans[start][0], tokens.spans[stop - 1][1], replacement


def apply_edits(text: str, edits: Iterable[_Edit]) -> str:
    """Apply `edits`, which are sorted and disjoint. The newlines and include markers in each span are kept."""
    pieces, position = [], 0
    for start, stop, replacement in edits:
        removed = TOKEN.findall(text, start, stop)
        retained = (lexeme if lexeme.startswith(INCLUDE_MARKERS) else "\n" * lexeme.count("\n") for lexeme in removed)
        pieces += [text[position:start], replacement, *retained]
        position = stop
    return "".join([*pieces, text[position:]])


def _skip_assertion(tokens: TokenStream, keyword: str) -> str:
    """Advance past the assertion that `keyword` starts, and return a trivial assertion that can replace it."""
    is_concurrent = bool(tokens.accept_token("property", "sequence"))
    if not is_concurrent and not tokens.accept_token("final") and tokens.accept_token("#"):
        tokens.expect_token("0")
    _skip_parentheses(tokens, keyword, allow_assignments=is_concurrent)
    if not tokens.accept_token(";"):  # an `else` after a null statement belongs to an enclosing `if`
        if tokens.peek_token() != "else":
            run_trampoline(_skip_action(tokens, keyword))
        if tokens.accept_token("else"):
            run_trampoline(_skip_action(tokens, keyword))
    return "assert property (1);" if is_concurrent else "assert (1);"


def _skip_action(tokens: TokenStream, keyword: str) -> Recursion[None]:
    """Advance past one statement of an assertion's action block. Raise unless the statement only reports."""
    line, lexeme = tokens.line, tokens.consume_token()
    if lexeme == "begin":
        _skip_label(tokens)
        while not tokens.accept_token("end"):
            yield _skip_action(tokens, keyword)
        _skip_label(tokens)
    elif lexeme == "if":
        _skip_parentheses(tokens, keyword)
        yield _skip_action(tokens, keyword)
        if tokens.accept_token("else"):
            yield _skip_action(tokens, keyword)
    elif lexeme in _REPORTING_TASKS or _PRINT_TASK.fullmatch(lexeme):
        _skip_task_arguments(tokens, lexeme)
    elif lexeme != ";":
        actual = repr(lexeme) if lexeme else "the end of the file"
        message = f"expected ';' or a reporting task such as $error after '{keyword}', but found {actual}"
        raise tokens.file.make_error(
            f"{message}; an action block must not change the logic, so use an if statement", line
        )


def _skip_task_arguments(tokens: TokenStream, task: str) -> None:
    """Advance past the optional argument list and the semicolon of a call to the system task `task`."""
    if tokens.peek_token() == "(":
        _skip_parentheses(tokens, task)
    if not tokens.accept_token(";"):
        raise tokens.file.make_error(f"expected ';' after the call to {task}", tokens.lines[tokens.position - 1])


def _skip_parentheses(tokens: TokenStream, construct: str, allow_assignments: bool = False) -> None:
    """Advance past balanced parentheses. In a property, assignments only affect the property's local variables."""
    line, depth = tokens.line, 1
    tokens.expect_token("(")
    while depth:
        lexeme = tokens.consume_token()
        if lexeme in (END, ";"):
            raise tokens.file.make_error(f"expected ')' to close the '(' after {construct}", line)
        if lexeme in ("=", "++", "--") and not allow_assignments:
            message = f"{lexeme!r} in an argument of {construct} modifies a variable; move it to a separate statement"
            raise tokens.file.make_error(message, tokens.lines[tokens.position - 1])
        depth += (lexeme == "(") - (lexeme == ")")


def _skip_declaration(tokens: TokenStream, keyword: str) -> bool:
    """Advance past a property or sequence declaration and return True, or return False if `keyword` starts none."""
    lexemes = tokens.lexemes
    if not is_identifier(tokens.peek_token()) or tokens.peek_token(1) not in (";", "("):
        return False
    for index in range(tokens.position, len(lexemes)):
        if lexemes[index] == f"end{keyword}":
            tokens.position = index + 1
            _skip_label(tokens)
            return True
        if lexemes[index] == "endmodule" or (lexemes[index] == keyword and lexemes[index - 1] not in ("(", ",")):
            break
    return False


def _skip_label(tokens: TokenStream) -> None:
    if tokens.accept_token(":"):
        tokens.parse_identifier()
