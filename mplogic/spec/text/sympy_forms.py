"""The forms that only sympy writes: `Eq(a + b, 2)`, `Piecewise`, `Symbol('a')`, `SOPform` and `POSform`."""

from collections.abc import Sequence

from mplogic.base import limits
from mplogic.spec.text.document import NAME_KINDS, Document, Token, iterate_token_lists, split_tokens
from mplogic.spec.text.tree import Node, Reference, create_sum_of_products

Items = Sequence[Token]

_RELATIONS = {"Eq": "==", "Ne": "!=", "Ge": ">=", "Gt": ">", "Le": "<=", "Lt": "<"}
_CALLS = {*_RELATIONS, "Piecewise", "Symbol"}
_ARITHMETIC = {"plus", "minus", "times", "slash", "number"}
_BITS = {"0": 0, "1": 1, "false": 0, "true": 1}


def rewrite_sympy_calls(document: Document, body: Items) -> Items:
    """Return `body` with sympy's relations, `Piecewise` and `Symbol` rewritten in ordinary notation."""
    if not any(name in document.normalized[body[0].start : body[-1].end] for name in _CALLS):
        return body
    for group in reversed([token for items in iterate_token_lists(body) for token in items if token.kind == "group"]):
        group.items = _rewrite_calls(group.items)
    return _rewrite_calls(body)


def _rewrite_calls(items: Items) -> Items:
    """Return `items` with the sympy calls at their top level rewritten."""
    result: list[Token] = []
    for token in items:
        function = result[-1] if result and token.kind == "group" and result[-1].kind in NAME_KINDS else None
        if (
            function
            and function.text in _CALLS
            and (replacement := _rewrite_call(function, split_tokens(token.items, {","})[0]))
        ):
            result[-1] = (
                replacement[0] if len(replacement) == 1 else Token("group", "(", token.start, token.end, replacement)
            )
        else:
            result.append(token)
    return result


def _rewrite_call(function: Token, arguments: list[Items]) -> Items | None:
    """Return the tokens that replace the sympy call `function(*arguments)`, or None if its form is unsupported."""

    def create_token(kind: str, text: str) -> Token:
        return Token(kind, text, function.start, function.end)

    def create_group(items: Items) -> Token:
        return Token("group", "(", items[0].start - 1, items[-1].end + 1, items)

    if not all(arguments):
        return None
    if function.text == "Symbol":
        is_quoted = [token.kind for token in arguments[0]] == ["prime", "word", "prime"] and not arguments[1:]
        return [Token("name", arguments[0][1].text, function.start, function.end)] if is_quoted else None
    if len(arguments) != 2:
        return None
    left, right = arguments
    if function.text == "Piecewise":  # supported only as the 0/1 indicator of a truth value
        first, last = ([token.text for token in side[0].items] if len(side) == 1 else [] for side in arguments)
        is_bit = first[:2] == ["1", ","] and first[2:] and last == ["0", ",", "True"]
        return [create_group(left[0].items[2:])] if is_bit else None
    sign = create_token(_RELATIONS[function.text], _RELATIONS[function.text])
    if function.text in ("Eq", "Ne") and _ARITHMETIC.isdisjoint(token.kind for token in (*left, *right)):
        return [create_group(left), sign, create_group(right)]
    if all(token.kind in ("number", "minus", "slash") for token in right):
        return [*left, sign, *right]
    return [*left, create_token("minus", "-"), create_group(right), sign, create_token("number", "0")]


def parse_normal_form(document: Document, function: Token, group: Token, steps: int) -> Node:
    """Parse `SOPform(variables, minterms, dontcares)`, with the arguments in `group`, shifted in time by `steps`.

    `POSform` takes the same lists and denotes the same function.
    """
    usage = f"write {function.text}([a, b], [[1, 0], [0, 1]]), with a third list for any don't cares"
    lists = [_strip_keyword(items, index) for index, items in enumerate(_split_entries(group))]
    if len(lists) == 3 and [token.text for token in lists[2]] == ["None"]:
        lists.pop()
    if len(lists) not in (2, 3) or any([token.kind for token in items] != ["group"] for items in lists):
        raise document.create_error(usage, group.start)
    variables, *tables = (_split_entries(items[0]) for items in lists)
    names = [items[0].text for items in variables if [token.kind for token in items] == ["name"]]
    if not names or len(set(names)) < len(variables):
        raise document.create_error(f"the variables must have different names: {usage}", lists[0][0].start)
    literal_count = len(names) * sum(map(len, tables))
    limits.check_limit(
        literal_count, limits.TERM_LITERALS, "literals in lists of terms", document.get_location(group.start)
    )
    signals = {name: Reference(name, steps, items[0].start) for name, items in zip(names, variables, strict=True)}
    value, *dont_care = (
        create_sum_of_products(
            [[(signals[name], bit) for name, bit in _parse_term(document, row, names, group)] for row in rows]
        )
        for rows in tables
    )
    return Node("dontcare", [value, *dont_care]) if dont_care and tables[1] else value


def _split_entries(group: Token) -> list[Items]:
    """Return the comma-separated entries of `group`, ignoring a trailing comma."""
    entries = split_tokens(group.items, {","})[0]
    return entries if entries[-1] else entries[:-1]


def _strip_keyword(items: Items, position: int) -> Items:
    """Return the argument `items` at `position` without its `keyword=` prefix."""
    keyword = ("variables", "minterms", "dontcares", "")[min(position, 3)]
    return items[2:] if [token.text for token in items[:2]] == [keyword, "="] else items


def _parse_term(document: Document, items: Items, names: list[str], context_token: Token) -> list[tuple[str, int]]:
    """Return the (name, bit) pairs of a term: a row number, a list of bits, or a dict over some of `names`."""
    token = items[0] if len(items) == 1 else context_token
    if token.kind == "number" and token.text.isdigit() and not int(token.text) >> len(names):
        return [(name, int(token.text) >> bit_position & 1) for bit_position, name in enumerate(reversed(names))][::-1]
    entries = [[part.text for part in entry] for entry in _split_entries(token)] if token is not context_token else []
    if token.text != "{" and len(entries) == len(names):
        entries = [[name, ":", *entry] for name, entry in zip(names, entries, strict=True)]
    known_names = set(names)
    if entries and all(len(e) == 3 and e[0] in known_names and e[1] == ":" and e[2].lower() in _BITS for e in entries):
        return [(name, _BITS[bit.lower()]) for name, _, bit in entries]
    forms = f"a row's number, a list of {len(names)} bits, or a dict such as {{{names[0]}: 1}}"
    raise document.create_error(f"a term is {forms}", (items or [context_token])[0].start)
