"""Parse Boolean expressions. The supported notations are listed in docs/notations.md."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.base.gc_control import pause_gc
from mplogic.base.messages import format_option
from mplogic.spec.names import generate_output_names, parse_names, sort_naturally
from mplogic.spec.spec import Spec
from mplogic.spec.text import parser
from mplogic.spec.text.arithmetic import iterate_logical_tokens
from mplogic.spec.text.document import Document, Token, truncate_middle
from mplogic.spec.text.dont_cares import merge_dont_cares
from mplogic.spec.text.implicit_products import Style, resolve_words
from mplogic.spec.text.statements import Definition, read_statements
from mplogic.spec.text.subscripts import find_respelled_input, format_respelling_error
from mplogic.spec.text.term_lists import is_term_list, parse_term_list
from mplogic.spec.text.titles import check_titles
from mplogic.spec.text.tokens import has_bar
from mplogic.spec.text.tree import Node, format_timed_name, format_tree, list_postorder

_Trees = Mapping[Definition, Node]
_COMPLEMENT_SUFFIX = re.compile(r"(?<=\S)\^c(?![a-z\d_\[])")
_LOGIC_SYMBOLS = ("∧", "∨", r"\land", r"\lor", r"\wedge", r"\vee")


class _ParsedText(NamedTuple):
    document: Document
    trees: _Trees
    start_values: Mapping[tuple[str, int], Token]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def parse(text: str, inputs: str | Iterable[str] | None = None) -> dict[str, Any]:
    """Return the definitions in `text` as sympy expressions, keyed by name. The dict is itself a valid source.

    A reference to another definition becomes a symbol.

    Args:
        text: Expressions in any notation of docs/notations.md.
        inputs: The input names, which determine whether `AB` is one name or a product. None infers them.

    >>> parse("AB' + C")
    {'y': C | (A & ~B)}
    >>> parse("_both = a & b; y = 2a + b - 3_both >= 1; q(t+1) = y")
    {'_both': a & b, 'y': -3*_both + 2*a + b >= 1, 'q': Delay(y, 1, 0)}
    """
    from mplogic.spec.symbolic.operators import canonicalize_definitions
    from mplogic.spec.text.to_sympy import SympyTranslator

    if not isinstance(text, str):
        raise InputError(f"text must be a str, got {type(text).__name__}; mplogic.to_sympy accepts any source")
    document, trees, start_values, input_names, outputs = _parse_text(text, inputs, None)
    if set(outputs) != set(_get_outputs(document, trees, ())):
        raise InputError("parse cannot return a list of outputs that omits a definition; use mplogic.to_sympy")
    definitions = canonicalize_definitions(SympyTranslator(document, trees, start_values).definitions, input_names)
    for note in document.notes.values():
        warnings.warn(note, stacklevel=2)
    return definitions


@pause_gc()
def read_expressions(text: str, inputs: str | Iterable[str] | None = None, origin: str | None = None) -> Spec:
    """Return the spec that `text` defines, with its logic unoptimized.

    Args:
        text: Expressions in any notation of docs/notations.md.
        inputs: The input names in order, which also determine whether `AB` is one name or a product. None infers them.
        origin: The file name to show in error messages.

    >>> spec = read_expressions("AB' + C")
    >>> spec.inputs, spec.reading
    (('A', 'B', 'C'), ('y = (A & ~B) | C',))
    """
    document, trees, start_values, input_names, outputs = _parse_text(text, inputs, origin)
    if not outputs:
        raise document.create_error(
            "no output is defined: names that start with _ are intermediate signals", [*trees][-1].offset
        )
    from mplogic.spec.symbolic.lowering import lower_definitions
    from mplogic.spec.text.to_sympy import SympyTranslator

    translator = SympyTranslator(document, trees, start_values)
    logic, dont_care, registers = lower_definitions(translator.definitions, input_names, outputs, translator)
    reading = [_format_definition(definition, tree, logic.delay_count > 0) for definition, tree in trees.items()]
    reading += [f"{name}({step}) = {int(start.kind == 'true')}" for (name, step), start in start_values.items()]
    metadata: dict[str, Any] = {"reading": tuple(reading), "notes": tuple(document.notes.values())}
    return Spec(input_names, outputs, logic, dont_care, registers=registers, variables=translator.variables, **metadata)


def _parse_text(text: str, inputs: str | Iterable[str] | None, origin: str | None) -> _ParsedText:
    """Parse each definition in `text` to a syntax tree with resolved names. See `read_expressions`."""
    limits.check_limit(len(text), limits.EXPRESSION_CHARACTERS, "characters of expressions", Location(origin))
    document = Document(text, origin)
    declared_inputs = parse_names(inputs, "inputs")
    statements = read_statements(document, declared_inputs or ())
    declared_inputs = declared_inputs or parse_names(statements.inputs or None, "inputs")
    definitions = statements.definitions
    if not definitions:
        raise InputError("the source has no expression; write one such as a & ~b", Location(origin))
    _check_defined_names(document, definitions, declared_inputs)
    trees = merge_dont_cares(document, _parse_definitions(document, definitions, declared_inputs))
    definitions = list(trees)
    input_names = _collect_input_names(document, trees, declared_inputs)
    unnamed = [definition for definition in definitions if not definition.name]
    defined = {definition.name: None for definition in trees}
    check_titles(document, set(input_names), defined)
    if declared_inputs is None:
        _check_subscripts(document, input_names, trees)
    _add_case_note(document, input_names, trees, declared_inputs is not None)
    for definition, name in zip(
        unnamed, generate_output_names(len(unnamed), {*input_names, *(d.name for d in trees)}), strict=True
    ):
        definition.name = name
    return _ParsedText(
        document, trees, statements.start_values, input_names, _get_outputs(document, trees, statements.outputs)
    )


def _get_outputs(document: Document, trees: _Trees, declared_outputs: Sequence[Token]) -> tuple[str, ...]:
    """Return the names of `declared_outputs`, or if there are none, every defined name that does not start with `_`."""
    defined = {definition.name: None for definition in trees}
    outputs: dict[str, None] = {}
    for token in declared_outputs:
        if token.text not in defined or token.text in outputs:
            problem = "is listed twice" if token.text in outputs else "has no definition"
            raise document.create_error(f"the output {truncate_middle(token.text)} {problem}", token.start)
        outputs[token.text] = None
    return tuple(outputs or (name for name in defined if not name.startswith("_")))


def _check_subscripts(document: Document, inputs: Sequence[str], trees: _Trees) -> None:
    """Reject an undeclared input that differs from another signal only in the spelling of its subscript."""
    parameters = {name for definition in trees for name in definition.parameters}
    known_names = [*parameters, *(definition.name for definition in trees)]
    if pair := find_respelled_input((name for name in inputs if name not in parameters), known_names):
        references = (node.value for tree in trees.values() for node in list_postorder(tree) if node.operator == "name")
        offset = next(reference.offset for reference in references if reference.name == pair[0])
        raise document.create_error(format_respelling_error(*pair), offset)


def _check_defined_names(
    document: Document, definitions: Sequence[Definition], declared_inputs: Sequence[str] | None
) -> None:
    """Reject a duplicate definition, a definition of an input, and an unnamed expression before a named one."""
    inputs = {*(declared_inputs or ()), *(name for definition in definitions for name in definition.parameters)}
    seen: set[str] = set()
    last_named_offset = max((definition.offset for definition in definitions if definition.name), default=-1)
    for definition in definitions:
        name = definition.name
        if not name and definition.offset < last_named_offset:
            raise document.create_error(
                "give this line a name, as in y = ..., or make it a comment with #", definition.offset
            )
        if name in seen or name in inputs:
            message = f"{name} is defined twice" if name in seen else f"{name} is an input, so it cannot be defined"
            raise document.create_error(message, definition.offset)
        if name:
            seen.add(name)


def _parse_definitions(
    document: Document, definitions: Sequence[Definition], declared_inputs: Sequence[str] | None
) -> _Trees:
    """Return the syntax tree of each definition, in source order."""
    functions = {definition.name: definition.parameters for definition in definitions if definition.parameters}
    known_names = {*(declared_inputs or ()), *(d.name for d in definitions if d.name)}.union(*functions.values())
    parameter_lists = set(functions.values())
    default_order = declared_inputs or (parameter_lists.pop() if len(parameter_lists) == 1 else ())
    trees: dict[Definition, Node] = {}
    literal_budget = limits.TERM_LITERALS
    for definition in definitions:
        order = definition.parameters or default_order
        if is_term_list(definition.body, known_names, bool(definition.parameters or declared_inputs)):
            tree = trees[definition] = parse_term_list(document, definition.body, order, literal_budget)
            literal_budget -= len(order) * (1 + len(tree.value.rows) + len(tree.value.dont_care))
    formulas = [definition for definition in definitions if definition not in trees]
    tokens = [token for definition in formulas for token in iterate_logical_tokens(definition.body)]
    _check_caret(document, tokens)
    _check_complement(document, tokens, known_names)
    _check_truth_letters(document, tokens, known_names)
    style = _detect_style(tokens)
    are_names_complete = declared_inputs is not None or all(definition.parameters for definition in formulas)
    bodies = resolve_words(
        document, [definition.body for definition in formulas], known_names, are_names_complete, style
    )
    if any(
        token.kind in ("and", "times") for token in tokens
    ):  # with explicit AND operators, a word is meant as one name
        document.notes.pop("product", None)
    for definition, body in zip(formulas, bodies, strict=True):
        trees[definition] = parser.parse_expression(document, body, are_names_complete or style != "code", functions)
    return {definition: trees[definition] for definition in definitions}


def _detect_style(tokens: Sequence[Token]) -> Style:
    """Return the notation style that the operators among `tokens` indicate."""
    if any(t.kind in ("plus", "prime", "bar") or t.text in ("·", r"\cdot") or has_bar(t.text) for t in tokens):
        return "textbook"
    return "mixed" if any(token.text in ("⊕", "⊙", r"\oplus", r"\odot") for token in tokens) else "code"


def _check_caret(document: Document, tokens: Sequence[Token]) -> None:
    """Reject `^`, or add a note, where it may be an ASCII substitute for ∧ instead of XOR."""
    caret = next((token for token in tokens if token.text == "^"), None)
    if caret and not any(token.kind in ("and", "times", "dot") for token in tokens):
        if any(token.text in ("∨", "∪", r"\lor", r"\vee", r"\cup", "\\/") for token in tokens):
            raise document.create_error(
                "beside ∨, ^ may be AND or XOR: write ∧ or & for AND, and ⊕ for XOR", caret.start
            )
        if any(token.kind in ("implies", "iff") or token.text == "¬" for token in tokens):
            document.notes["caret"] = "^ was read as XOR; for AND write & or ∧"


def _check_complement(document: Document, tokens: Sequence[Token], known_names: set[str]) -> None:
    """Reject `A^c` where it may be the complement of the set `A` instead of XOR with `c`."""
    carets = [token for token in tokens if token.text == "^"]
    if not carets or not all(_COMPLEMENT_SUFFIX.match(document.normalized, caret.start) for caret in carets):
        return
    caret_ends = {caret.end for caret in carets}
    words = [token.text[token.start in caret_ends :] for token in tokens if token.kind == "word"]
    if "c" not in known_names and not any(word[:1].islower() for word in words):
        message = "^c may be a complement, or XOR with a signal c: write A' for the complement, or A ^ c for XOR"
        raise document.create_error(message, carets[0].start)


def _check_truth_letters(document: Document, tokens: Sequence[Token], known_names: set[str]) -> None:
    """Reject T and F where they may be the constants true and false, as they are beside lowercase propositions."""
    words = [token for token in tokens if token.kind == "word" and token.text not in known_names]
    letters = [token for token in words if token.text in ("T", "F")]
    other_words = [token.text for token in words if token.text not in ("T", "F")]
    has_logic_symbols = any(token.kind in ("implies", "iff") or token.text in _LOGIC_SYMBOLS for token in tokens)
    if letters and has_logic_symbols and all(len(word) == 1 and word.islower() for word in other_words):
        name = letters[0].text
        message = (
            f"{name} may be a name or a constant: write {int(name == 'T')}, or list {name} in {format_option('inputs')}"
        )
        raise document.create_error(message, letters[0].start)


def _collect_input_names(document: Document, trees: _Trees, declared_inputs: Sequence[str] | None) -> tuple[str, ...]:
    """Return `declared_inputs`, or if None, the definitions' parameters and then the other inputs in natural order."""
    defined = {definition.name for definition in trees}
    allowed = set(declared_inputs or ())
    used: set[str] = set()
    for definition, tree in trees.items():
        parameters = set(definition.parameters)
        for name, _, offset in (node.value for node in list_postorder(tree) if node.operator == "name"):
            if name in defined:
                continue
            for names, ordered_names in (parameters, definition.parameters), (allowed, declared_inputs or ()):
                if names and name not in names:
                    raise document.create_error(
                        f"{truncate_middle(name)} is not one of the inputs {truncate_middle(', '.join(ordered_names))}",
                        offset,
                    )
            used.add(name)
    ordered = dict.fromkeys(name for definition in trees for name in definition.parameters)
    return tuple(declared_inputs or [*ordered, *sort_naturally(used - ordered.keys())])


def _format_definition(definition: Definition, tree: Node, show_time: bool) -> str:
    """Return `definition` as one fully parenthesized line. With `show_time`, names carry their time index."""
    head = format_timed_name(definition.name, definition.lead) if show_time else definition.name
    if definition.parameters:
        head = f"{definition.name}({', '.join(definition.parameters)})"
    elif tree.operator == "terms":
        head = f"{definition.name}({', '.join(operand.value.name for operand in tree.operands)})"
    return f"{head} = {format_tree(tree, show_time)}"


def _add_case_note(document: Document, inputs: Sequence[str], trees: _Trees, are_inputs_declared: bool) -> None:
    """Add a note if an undeclared input differs from another signal only in letter case."""
    by_lowercase = {definition.name.lower(): definition.name for definition in trees}
    for name in () if are_inputs_declared else inputs:
        other = by_lowercase.setdefault(name.lower(), name)
        if other != name:
            document.notes.setdefault("case", f"{other} and {name} are different signals: letter case counts")
