"""Read Boolean networks from biology: BoolNet's `gene, rule` (`.bnet`), and BooleanNet's `gene* = rule`.

A rule gives the gene's next value. These formats have only AND, OR and NOT, so nearly every word is a valid name:
`4EBP1`, `IL-2`, `Ca2+` and `NOR` are genes here, although the expression grammar would parse them differently.
"""

import re
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.formats.netlists.netlist import build_and, build_or
from mplogic.formats.source_file import SourceFile
from mplogic.graph.builder import GraphBuilder
from mplogic.spec.names import sort_naturally
from mplogic.spec.spec import Spec
from mplogic.spec.text.operator_spellings import normalize_characters

_NAME = r"\w[\w.+/-]*+"
_RULE = re.compile(rf'\s*+(?:(\d++)\s*+:\s*+)?"?({_NAME})"?(?:\s*+\*\s*+=|\s*+[,;]|\t)')
_START_VALUE = re.compile(rf"(?i)\s*+((?:{_NAME}\s*+=\s*+)++)(true|false|random|[01])\s*+")
_HEADER = re.compile(r'(?i)[ \t"]*+targets["\s,;]++(?:factors|functions)(?:["\s,;]++probabilities)?["\s,;]*+')
_TOKEN = re.compile(rf'{_NAME}|&&|\|\||[^\s"]')
_TOKEN_KINDS = {"and": "&", "&&": "&", "or": "|", "||": "|", "not": "!", "~": "!", "true": "1", "false": "0"}
_RANDOM_VALUE = re.compile(r"(?m)=[ \t]*+Random[ \t\r]*+$")
_PROBABILITY_ONE = re.compile(r"[,;\t]\s*+1(?:\.0*)?$")
"""Matches a probability column with the value 1."""
_HEADER_SEARCH_LENGTH = 20_000
_OPERAND_MISSING = "a name, NOT or ( is missing here"
_STAR_RULE = re.compile(rf"(?m)^[ \t]*+(\d++ *+: *+)?({_NAME})[ \t]*+\*(=|[ \t]++=)")


class _Rule(NamedTuple):
    line: int
    tokens: list[tuple[str, int]]
    """The text and the column of each token."""


def read_boolean_network(file: SourceFile) -> Spec:
    """Return the network in `file`. A gene with a rule is a register and an output, and any other name is an input.

    >>> spec = read_boolean_network(SourceFile("n.bnet", b"targets, factors\\nA, !B & light\\nB, A\\n"))
    >>> spec.inputs, spec.registers
    (('light',), ('A', 'B'))
    """
    rules, start_values, notes = _parse_network(file)
    builder = GraphBuilder()
    referenced_names = {text for rule in rules.values() for text, _ in rule.tokens if _classify_token(text) == "name"}
    # In BooleanNet a node without a rule keeps its start value.
    genes = tuple(dict.fromkeys([*rules, *start_values]))
    inputs = tuple(sort_naturally(referenced_names.difference(genes)))
    literals = {name: builder.create_input() for name in inputs} | {
        name: builder.create_delay(start_values.get(name, 0)) for name in genes
    }
    for name in genes:
        builder.connect_delay(
            literals[name], _build_rule(file, rules[name], builder, literals) if name in rules else literals[name]
        )
    if inputs:
        notes.append(f"there is no rule for the {format_list('input', inputs)}")
    return Spec(
        inputs, genes, builder.build_graph(literals[name] for name in genes), notes=tuple(notes), registers=genes
    )


def detect_network(file: SourceFile) -> Spec | None:
    """Return the Boolean network in a file with another extension, or None if it holds none.

    `q* = a ^ b` is an expression. So is `q* = a and b` in a `.logic` file, where only the published forms are networks.
    """
    if file.name.lower().endswith(".xlsx"):
        return None
    star_rules = _STAR_RULE.findall(file.text) if "*" in file.text else []
    start_matches = (_START_VALUE.fullmatch(line.partition("#")[0]) for line in (file.lines if star_rules else ()))
    initialized_names = {name for start in start_matches if start for name in re.findall(_NAME, start[1])}
    is_published = (
        any(rank or name in initialized_names for rank, name, _ in star_rules)
        or star_rules
        and _RANDOM_VALUE.search(file.text)
    )
    if is_published or any(map(_HEADER.fullmatch, file.text[:_HEADER_SEARCH_LENGTH].splitlines())):
        return read_boolean_network(file)
    if any(sign == "=" for _, _, sign in star_rules) or star_rules and not file.name.lower().endswith(".logic"):
        try:
            return read_boolean_network(file)
        except InputError as error:
            return _read_as_expressions(file, error)
    return None


def _read_as_expressions(file: SourceFile, network_error: InputError) -> Spec:
    """Read `file` as expressions. If that fails too, raise `network_error` if the file uses `and`, `or` or `not`."""
    from mplogic.spec.expressions import read_expressions

    try:
        return read_expressions(file.text, file.options.inputs, file.name)
    except InputError:
        if re.search(r"(?i)\b(?:and|or|not)\b", file.text):
            raise network_error from None
        raise


def _parse_network(file: SourceFile) -> tuple[dict[str, _Rule], dict[str, int], list[str]]:
    """Return the rules and the start values, both keyed by gene, and the reader's notes."""
    rules: dict[str, _Rule] = {}
    start_values: dict[str, int] = {}
    ranks, random_genes = set(), []
    lines = [normalize_characters(line).partition("#")[0].rstrip(" \t,;") for line in file.lines]
    header_line = next((line_number for line_number, line in enumerate(lines, 1) if _HEADER.fullmatch(line)), 0)
    has_probabilities = header_line and "probab" in lines[header_line - 1].lower()
    notes = [f"the text above line {header_line} was taken as a title"] * any(lines[: max(header_line - 1, 0)])
    for line_number, line in enumerate(lines, 1):
        if not line.strip() or line_number <= header_line:
            continue
        if start := _START_VALUE.fullmatch(line):
            names = re.findall(_NAME, start[1])
            if duplicates := [name for name in names if name in start_values]:
                raise file.make_error(f"{duplicates[0]} has a start value already", line_number)
            start_values |= dict.fromkeys(names, int(start[2].lower() in ("true", "1")))
            random_genes += names * (start[2].lower() == "random")
        elif head := _RULE.match(line):
            if head[2] in rules:
                problem = f"{head[2]} has a rule on line {rules[head[2]].line} already"
                raise file.make_error(f"{problem}; probabilistic networks are not supported", line_number)
            if _classify_token(head[2]) != "name":
                raise file.make_error(f"{head[2]} cannot be the name of a gene", line_number)
            probability = _PROBABILITY_ONE.search(line, head.end()) if has_probabilities else None
            body = line[: probability.start()] if probability else line
            rules[head[2]] = _Rule(
                line_number, [(match[0], match.start() + 1) for match in _TOKEN.finditer(body, head.end())]
            )
            ranks.add(head[1])
        else:
            raise file.make_error("a rule is `gene, a & !b` or `gene* = a and not b`", line_number)
    if not rules:
        raise file.make_error("the file has no rule, such as `gene, a & !b` or `gene* = a and not b`")
    _check_title(file, lines[: max(header_line - 1, 0)], rules)
    notes += ["all genes are updated at once, whatever the ranks before their rules"] * (len(ranks) > 1)
    notes += [f"Random is taken as 0 for the start of the {format_list('gene', random_genes)}"] * bool(random_genes)
    return rules, start_values, notes


def _check_title(file: SourceFile, lines: list[str], rules: dict[str, _Rule]) -> None:
    """Raise if one of the `lines` above the header could be a rule or a start value, even a mistyped one."""
    names = {*rules, *(text for rule in rules.values() for text, _ in rule.tokens if _classify_token(text) == "name")}
    for line_number, line in enumerate(lines, 1):
        has_logic = re.search("[&|!=]", line) and not names.isdisjoint(re.findall(_NAME, line))
        if has_logic or _RULE.match(line) or _START_VALUE.fullmatch(line):
            raise file.make_error(
                "a rule comes before the header; if this line is a title, start it with #", line_number
            )


def _classify_token(text: str) -> str:
    """Return "name" for a gene, and otherwise the canonical spelling of the operator or constant `text`."""
    kind = _TOKEN_KINDS.get(text.lower(), text)
    return "name" if kind not in ("0", "1") and re.match(r"\w", kind) else kind


def _build_rule(file: SourceFile, rule: _Rule, builder: GraphBuilder, literals: dict[str, int]) -> int:
    """Add the logic of `rule` to `builder` and return its literal. `literals` maps each name to its literal.

    NOT binds tightest, then AND, then OR. The stack has a sum of products and a negation flag for each open bracket.
    """
    stack: list[tuple[list[list[int]], int]] = [([[]], 0)]
    negated, expects_operand = 0, True
    for text, column in [*rule.tokens, ("", 0)]:
        kind, products = _classify_token(text), stack[-1][0]
        if expects_operand and kind == "!":
            negated ^= 1
        elif expects_operand and kind == "(":
            stack.append(([[]], negated))
            limits.check_limit(len(stack) - 1, limits.NESTING, "brackets within brackets", file.get_location(rule.line))
            negated = 0
        elif expects_operand and kind in ("name", "0", "1"):
            if text.lower() == "random":
                raise file.make_error("a rule with the value Random is not supported", rule.line, column)
            products[-1].append((literals[text] if kind == "name" else int(kind)) ^ negated)
            negated, expects_operand = 0, False
        elif not expects_operand and kind in ("&", "|"):
            products += [[]] * (kind == "|")
            expects_operand = True
        elif not expects_operand and kind == (")" if stack[1:] else ""):
            value = build_or(builder, [build_and(builder, product) for product in products]) ^ stack.pop()[1]
            if stack:
                stack[-1][0][-1].append(value)
        else:
            raise file.make_error(
                _OPERAND_MISSING if expects_operand else _describe_syntax_error(kind), rule.line, column or None
            )
    return value


def _describe_syntax_error(kind: str) -> str:
    """Return the error message for a token of `kind` where an operator is expected. "" is the end of the rule."""
    return {
        "": "a ( is never closed",
        ")": "this ) closes nothing",
        "(": "a rule has only AND, OR, NOT and brackets; write BoolNet's functions out in those",
        "[": "a rule reads only the present step; write longer delays as expressions, such as y(t) = x(t-2)",
        ",": "probabilistic networks are not supported",
    }.get(kind, "AND or OR is missing here")
