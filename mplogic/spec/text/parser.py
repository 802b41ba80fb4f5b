"""Parse the tokens of one expression to a syntax tree.

The tokens between one pair of brackets form a flat list, which is split at the operators of lowest precedence, then at
the next level, and so on. Nested groups are queued, so that deep nesting needs no deep recursion.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import pairwise

from mplogic.base.errors import InputError
from mplogic.spec.text.arithmetic import has_numeric_comparison, parse_comparison
from mplogic.spec.text.document import Document, Token, split_tokens, truncate_middle
from mplogic.spec.text.operator_spellings import BINARY, FUNCTIONS, KINDS, RELATIONS
from mplogic.spec.text.precedence import PRECEDENCE_LEVELS, Items, check_precedence, create_ambiguity_error
from mplogic.spec.text.sympy_forms import parse_normal_form
from mplogic.spec.text.tree import Node, Reference

_NEEDS_PARENTHESES = frozenset({">>", "<<", "==", "!="})
"""Operators whose precedence differs between Python, C and sympy, so each must be alone between parentheses."""
_NON_ASSOCIATIVE = frozenset({"iff", "nimplies", "implied", "nor", "xnor", "nand"}) | _NEEDS_PARENTHESES
_ASSOCIATIVE = frozenset({"and", "times", "or", "plus", "xor"})
"""Operators that can be chained and are never a typo for another operator."""
_OPERATIONS = {"plus": "or", "times": "and", "dot": "and", ">>": "implies", "<<": "implied", "==": "iff", "!=": "xor"}
_COMPLEMENTS = {"nand": "and", "nor": "or", "xnor": "xor", "nimplies": "implies"}
_OPERAND_ENDS = frozenset({"name", "number", "true", "false", "group", "call", "prime", "time"})
_ARITHMETIC = frozenset({"plus", "minus", "times"}) | RELATIONS


def parse_expression(
    document: Document, items: Items, allow_implicit_and: bool, functions: Mapping[str, tuple[str, ...]]
) -> Node:
    """Return the syntax tree of `items`.

    With `allow_implicit_and`, adjacent operands are ANDed. `functions` maps each function that the text defines to its
    parameters.
    """
    return _Parser(document, allow_implicit_and, functions).parse_tokens(items)


def _create_not(node: Node) -> Node:
    return Node("not", [node])


def _create_operation(operation: str, operands: list[Node]) -> Node:
    """Return the node for `operation` over `operands`, rewriting complemented and reversed operations."""
    if operation in _COMPLEMENTS:
        return _create_not(_create_operation(_COMPLEMENTS[operation], operands))
    if len(operands) == 1:  # as in `And(a)`, which a program generates for a one-element list
        return operands[0]
    if operation == "implied":
        return Node("implies", operands[::-1])
    if operation == "implies":
        return reduce(lambda conclusion, premise: Node("implies", [premise, conclusion]), reversed(operands))
    return Node(operation, operands)


class _Parser:
    def __init__(self, document: Document, allow_implicit_and: bool, functions: Mapping[str, tuple[str, ...]]) -> None:
        self._document, self._allow_implicit_and, self._functions = document, allow_implicit_and, functions
        self._queue: list[tuple[Node, Items, int]] = []
        self._time_offset = 0
        """The time offset of the tokens being parsed: -1 within `(a & b)(t-1)`."""

    def parse_tokens(self, items: Items) -> Node:
        root = self._enqueue_group(items, items[0], 0)
        for node, items, steps in self._queue:  # the queue grows during iteration
            self._time_offset = steps
            node.operands = [self._parse_conditional(self._resolve_token_kinds(items))]
        return root

    def _create_error(self, message: str, token: Token) -> InputError:
        return self._document.create_error(message, token.start)

    def _enqueue_group(self, items: Items, context_token: Token, steps: int) -> Node:
        """Return a "group" node whose `items` are parsed later, shifted in time by `steps`.

        An empty group is reported at `context_token`.
        """
        if not items:
            raise self._create_error("an expression is missing between these brackets", context_token)
        self._queue.append((node := Node("group"), items, self._time_offset + steps))
        return node

    def _resolve_token_kinds(self, items: Items) -> list[Token]:
        """Return `items` with the kinds resolved that depend on whether an operand precedes the token."""
        resolved: list[Token] = []
        for token, next_token in zip(items, [*items[1:], None], strict=True):
            follows_operand = bool(resolved) and resolved[-1].kind in _OPERAND_ENDS
            kind = token.kind
            if kind == "slash" and not follows_operand:
                kind = "not"
            elif token.text == "非" and follows_operand and (not next_token or next_token.kind in BINARY):
                kind = "prime"
            elif (
                kind in FUNCTIONS
                and not follows_operand
                and next_token
                and next_token.kind == "group"
                and token.text.isalpha()
            ):
                kind = "call"
            elif token.text in ("与非", "或非") and follows_operand and next_token and next_token.start == token.end:
                alternatives = f"'{token.text[0]} 非' (then NOT) or '{token.text}' ({kind.upper()})"
                raise self._create_error(
                    f"this may be {alternatives}: write one of them with a space on each side", token
                )
            elif kind == ",":
                raise self._create_error(
                    "a comma separates the arguments of a function; separate outputs with ;", token
                )
            elif kind == "=":
                raise self._create_error("= defines a name; write == to compare", token)
            elif kind == "terms":
                raise self._create_error("a list of terms is a whole definition, such as f(A, B) = Σm(1, 2)", token)
            elif kind in BINARY and not follows_operand and kind not in ("minus", "plus"):
                raise self._create_error(f"an operand is missing before {token.text}", token)
            resolved.append(token if kind == token.kind else Token(kind, token.text, token.start, token.end))
        if resolved[-1].kind not in _OPERAND_ENDS:
            raise self._create_error(f"an operand is missing after {resolved[-1].text}", resolved[-1])
        return resolved

    def _parse_conditional(self, items: Items) -> Node:
        """Parse an expression, or a chain of `s ? a : b`, `a if s else b` or `if s then a else b`."""
        parts, keywords = split_tokens(items, {"?", ":", "if", "then", "else"})
        if not keywords:
            return self._parse_logic(items)
        pattern = " ".join(keyword.kind + ("" if part else "^") for part, keyword in zip(parts, keywords, strict=False))
        nodes = [self._parse_logic(part) for part in parts if part]
        if pattern == "if^ then":
            return Node("implies", nodes)
        count = len(nodes) // 2
        if not any(pattern == " ".join([form] * count) for form in ("? :", "if else", "if^ then else")):
            forms = "s ? a : b, a if s else b or if s then a else b"
            raise self._create_error(
                f"a conditional is written {forms}, with parentheses around a nested one", keywords[0]
            )
        node = nodes.pop()
        while nodes:
            second, first = nodes.pop(), nodes.pop()
            node = Node("ite", [second, first, node] if pattern.startswith("if else") else [first, second, node])
        return node

    def _parse_logic(self, items: Items) -> Node:
        """Parse `items`, which contain no conditional."""
        kinds = {token.kind for token in items}
        if not kinds.isdisjoint(RELATIONS) and has_numeric_comparison(items):
            check_precedence(self._document, items := self._group_comparisons(items))
            return self._parse_level(items, 0)
        for token in items if not kinds.isdisjoint(RELATIONS - _NEEDS_PARENTHESES) else ():
            if token.kind in RELATIONS - _NEEDS_PARENTHESES:
                suggestion = "as in a + b - c >= 0; write -> for implies and = to define a name"
                raise self._create_error(f"{token.text} compares with a number, {suggestion}", token)
        items = self._convert_unary_minus(items) if "minus" in kinds else items
        if not kinds.isdisjoint(_NEEDS_PARENTHESES):
            if diamond := next((token for token in items if token.text == "<>"), None):
                raise self._create_error("<> may be 'if and only if' or 'not equal': write <-> or !=", diamond)
            return self._parse_chain(*split_tokens(items, BINARY), len(PRECEDENCE_LEVELS))
        check_precedence(self._document, items)
        return self._parse_level(items, 0)

    def _convert_unary_minus(self, items: Items) -> Items:
        """Return `items` with each unary minus as NOT. Reject a binary minus."""
        for previous_token, token in pairwise(items):
            if token.kind == "minus" and previous_token.kind in _OPERAND_ENDS:
                raise self._create_error(
                    "- subtracts only in a comparison such as a - b >= 1; in a name write _", token
                )
        return [Token("not", "-", token.start, token.end) if token.kind == "minus" else token for token in items]

    def _group_comparisons(self, items: Items) -> Items:
        """Return `items` with each comparison as one token. Reject one whose precedence differs between languages."""
        parts, operators = split_tokens(items, BINARY - _ARITHMETIC)
        result: list[Token] = []
        for index, part in enumerate(parts):
            if any(token.kind in RELATIONS for token in part):
                ambiguous_operators = [
                    op
                    for op in operators[max(index - 1, 0) : index + 1]
                    if op.text in "&|^." or op.kind in _NEEDS_PARENTHESES
                ]
                if ambiguous_operators or not has_numeric_comparison(part):
                    raise create_ambiguity_error(
                        self._document, *split_tokens(items, (BINARY - _ARITHMETIC) | RELATIONS), RELATIONS
                    )
                if part[0].text.lower() == "not":
                    operand_text = self._document.quote_tokens(*part[1:])
                    raise self._create_error(
                        f"write not ({operand_text}), or ~ to complement the first term alone", part[0]
                    )
                result.append(Token("comparison", "", part[0].start, part[-1].end, part))
            else:
                result.extend(self._convert_unary_minus(part))
            result.extend(operators[index : index + 1])
        return result

    def _parse_level(self, items: Items, level: int) -> Node:
        """Parse `items`, which contain only operators of `PRECEDENCE_LEVELS[level:]`."""
        if len(items) == 1:
            return self._parse_atom(items[0], 0)
        present_kinds = {token.kind for token in items}
        for kinds in PRECEDENCE_LEVELS[level:]:
            level += 1
            if not kinds.isdisjoint(present_kinds):
                return self._parse_chain(*split_tokens(items, kinds), level)
        factors = self._parse_factors(items)
        return factors[0] if len(factors) == 1 else Node("and", factors)

    def _parse_chain(self, parts: list[Items], operators: list[Token], level: int) -> Node:
        """Parse the operands `parts` at `level`, and combine them by `operators`, which have equal precedence."""
        if not all(parts) or not _ASSOCIATIVE.issuperset([operator.kind for operator in operators]):
            self._check_chain(parts, operators)
        operation = _OPERATIONS.get(operators[0].kind, operators[0].kind)
        if operation == "and":  # `AB·C` is one product
            return Node("and", [factor for part in parts for factor in self._parse_factors(part)])
        operands = [self._parse_level(part, level) for part in parts]
        if operation == "nand":
            self._check_nand_operands(parts, operands, operators[0])
        return _create_operation(operation, operands)

    def _check_chain(self, parts: list[Items], operators: list[Token]) -> None:
        """Reject a chain of `operators` with a missing operand, or one that is ambiguous."""
        for part, operator in zip(parts, operators, strict=False):
            if not part:
                raise self._create_error(f"an operand is missing before {operator.text}", operator)
        if not parts[-1]:
            raise self._create_error(f"an operand is missing after {operators[-1].text}", operators[-1])
        if len(operators) > 1 and any(operator.kind in _NON_ASSOCIATIVE for operator in operators):
            needs_parentheses = any(operator.kind in _NEEDS_PARENTHESES for operator in operators)
            raise create_ambiguity_error(
                self._document, parts, operators, _NEEDS_PARENTHESES if needs_parentheses else _NON_ASSOCIATIVE
            )
        for (left, right), operator in zip(pairwise(parts), operators, strict=True):
            if operator.kind == "dot":
                self._check_dot(left[-1], operator, right[0])
            elif operator.text == "=>" and right[0].kind == "number":
                raise self._create_error("=> is implies: write >= to compare, or -> before a constant", operator)

    def _check_nand_operands(self, parts: list[Items], operands: list[Node], operator: Token) -> None:
        """Reject an implicit product beside NAND, which is an ambiguous chain although its AND is not written."""
        for part, operand in zip(parts, operands, strict=True):
            if operand.operator == "and" and part[0].kind != "call":
                product = self._document.quote_tokens(*part)
                raise self._create_error(f"{operator.text} binds as tightly as a product: write ({product})", part[0])

    def _check_dot(self, left: Token, dot: Token, right: Token) -> None:
        """Reject `.` as AND beside a multi-letter name, where it may be part of a file name."""
        names = [token.text for token in (left, right) if token.kind == "name"]
        if any(sum(map(str.isalpha, name)) > 1 for name in names):
            raise self._create_error(". is AND only between brackets or one-letter names; write & or ·", dot)

    def _parse_factors(self, items: Items) -> list[Node]:
        """Parse adjacent operands, each with its prefix NOTs and its postfix primes and time offset."""
        if len(items) == 1:
            return [self._parse_atom(items[0], 0)]
        factors, index = [], 0
        while index < len(items):
            if index:
                self._check_product(items, index)
            factor, index = self._parse_factor(items, index)
            factors.append(factor)
        return factors

    def _parse_factor(self, items: Items, index: int) -> tuple[Node, int]:
        """Parse the operand that starts at `index`, and return its node and the index after it."""
        negation_count = steps = 0
        while items[index].kind in ("not", "bar") and index + 1 < len(items):
            negation_count, index = negation_count + 1, index + 1
        first = items[index]
        arguments = items[index + 1] if index + 1 < len(items) and self._is_call(first, items[index + 1]) else None
        index += 2 if arguments else 1
        while index < len(items) and items[index].kind in ("prime", "time"):
            negation_count += items[index].kind == "prime"
            steps += items[index].steps
            index += 1
        node = self._parse_call(first, arguments, steps) if arguments else self._parse_atom(first, steps)
        return _create_not(node) if negation_count % 2 else node, index

    def _check_product(self, items: Items, index: int) -> None:
        """Reject an implicit AND before `items[index]` that is not allowed or may mean something else."""
        left, right = items[index - 1], items[index]
        is_spaced = left.end < right.start and index + 1 < len(items) and right.end < items[index + 1].start
        if right.text in ("v", "V") and (is_spaced or left.kind == "group" and items[index + 1 : index + 2]):
            raise self._create_error("v is a name here: write | or ∨ for OR (and & for AND, as ^ is XOR)", right)
        if right.text == "x" and is_spaced and left.text[-1:].isupper() and items[index + 1].text[:1].isupper():
            raise self._create_error(
                "x is a name here: write · or * for AND, on both sides of x if it is a signal", right
            )
        if right.kind == "slash" or right.text == "非":
            raise self._create_error(f"an operator is missing before {right.text}", right)
        if left.kind == "name" and right.kind == "group":
            self._check_no_call(left, right)
        if "number" in (left.kind, right.kind) or not (self._allow_implicit_and or left.kind == right.kind == "group"):
            raise self._create_error(
                f"an operator such as & or | is missing before {self._document.quote_tokens(right)}", right
            )

    def _check_no_call(self, name: Token, group: Token) -> None:
        """Reject `name` before `group` as a product if it may be a function call or one bit of a bus."""
        kinds = [token.kind for token in group.items]
        if name.text in self._functions:
            signature = f"{name.text}({', '.join(self._functions[name.text])})"
            raise self._create_error(
                f"{name.text} is a signal, so it is used as {name.text} or {truncate_middle(signature)}", name
            )
        if "number" in kinds and {"number", "minus", ":"}.issuperset(kinds):
            forms = f"{name.text}[3] for one bit of a bus, or {name.text}(t-1) for the past"
            raise self._create_error(f"this is not a name or a product; write {forms}", group)
        looks_like_call = kinds == ["name"] and (len(name.text) > 1 or name.text in "fgh")
        if looks_like_call or "," in kinds or not self._allow_implicit_and:
            function_names = "and, or, xor, nand, nor, xnor, maj, atleast, atmost, exactly and ite"
            suggestion = "" if "," in kinds else f", and a product is written {name.text} & (...)"
            raise self._create_error(
                f"{name.text} is not a function; the functions are {function_names}{suggestion}", name
            )

    def _parse_atom(self, token: Token, steps: int) -> Node:
        """Parse a name, group, comparison or constant, shifted in time by `steps`."""
        if token.kind == "name":
            return Node("name", (), Reference(token.text, self._time_offset + steps, token.start))
        if token.kind == "group":
            return self._enqueue_group(token.items, token, steps)
        if token.kind == "comparison":
            return parse_comparison(self._document, token.items, self._parse_factor)
        if token.kind in ("true", "false") or token.text in ("0", "1"):
            return Node("constant", (), int(token.kind == "true" or token.text == "1"))
        if token.kind == "number":
            raise self._create_error(f"a constant is 0 or 1; {token.text} needs a comparison, as in 2a + b >= 2", token)
        raise self._create_error(f"an operand is missing beside {token.text}", token)

    def _is_call(self, token: Token, next_token: Token) -> bool:
        """Return whether `token` and `next_token` call a built-in, or a defined function on its own parameters."""
        if next_token.kind != "group" or token.kind != "name":
            return token.kind == "call"
        return token.text in self._functions and [t.text for t in next_token.items[::2]] == [
            *self._functions[token.text]
        ]

    def _parse_call(self, function: Token, group: Token, steps: int) -> Node:
        """Parse a call of `function` with the arguments in `group`, shifted in time by `steps`."""
        if function.kind == "name":  # `f(a, b)`, where the text defines exactly that signature
            return self._parse_atom(function, steps)
        word = function.text if function.text in FUNCTIONS else function.text.lower()
        name, count = FUNCTIONS[KINDS.get(word, word)], None
        if name == "form":
            return parse_normal_form(self._document, function, group, self._time_offset + steps)
        arguments = split_tokens(group.items, {","})[0]
        if len(arguments) > 1 and not arguments[-1]:
            arguments.pop()
        if name == "delay":
            return self._parse_delay(arguments, group, steps)
        if name in ("atleast", "atmost", "exactly"):
            first = arguments.pop(0)
            if len(first) != 1 or first[0].kind != "number" or not first[0].text.isdigit():
                raise self._create_error(
                    f"the first argument of {word} must be an integer, as in {word}(2, a, b, c)", group
                )
            count = int(first[0].text)
        if len(arguments) == 1 and [token.kind for token in arguments[0]] == ["group"]:  # a list in its own brackets
            arguments = split_tokens(arguments[0][0].items, {","})[0]
        self._check_argument_count(function, name, len(arguments))
        operands = [self._enqueue_group(argument, group, steps) for argument in arguments]
        if name in ("exclusive", "onehot"):
            name, count = "atmost" if name == "exclusive" else "exactly", 1
        return _create_operation(name, operands) if count is None else Node(name, operands, count)

    def _parse_delay(self, arguments: list[Items], group: Token, steps: int) -> Node:
        """Parse the `arguments` of `Delay(x, steps, start)`, as sympy prints it."""
        numbers = ["".join(token.text for token in argument) for argument in arguments[1:]]
        count, start = [*numbers, *["1", "0"][len(numbers) :]][:2]
        if len(numbers) > 2 or not (count.isascii() and count.isdigit() and int(count)) or start not in ("0", "1"):
            raise self._create_error("write Delay(x, steps, start), with one step or more and a start of 0 or 1", group)
        return Node("delay", [self._enqueue_group(arguments[0], group, steps)], (int(count), int(start)))

    def _check_argument_count(self, function: Token, name: str, count: int) -> None:
        exact_count = {"ite": 3, "implies": 2, "dontcare": 2}.get(name)
        min_count = 2 if name == "iff" else 1
        if count != (exact_count or count) or count < min_count:
            raise self._create_error(
                f"{function.text} takes {exact_count or f'{min_count} or more'} operands, not {count}", function
            )
        if name == "maj" and count % 2 == 0:
            alternatives = f"atleast({count // 2 + 1}, ...) or atleast({count // 2}, ...)"
            raise self._create_error(f"{count} inputs can tie, so say which you mean: {alternatives}", function)
