"""Convert a user's sympy expressions to a spec."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from mplogic.base.errors import InputError
from mplogic.spec.names import generate_output_names, parse_names, sort_naturally
from mplogic.spec.spec import Spec
from mplogic.spec.symbolic.lowering import lower_definitions


def from_sympy(expressions: Any, inputs: str | Iterable[Any] | None = None) -> Spec:
    """Return the spec of `expressions`: one expression, or a dict of them keyed by output name.

    `inputs` orders the inputs. In a relation such as `2*a + b >= 2`, each symbol is 0 or 1. A symbol with the name of
    another entry refers to that entry, and entries whose names start with `_` are not outputs.

    >>> from sympy.abc import a, b
    >>> from_sympy({"sum": a ^ b, "carry": a & b}).outputs
    ('sum', 'carry')
    """
    is_named = isinstance(expressions, Mapping)
    roots = [_to_expression(value) for value in (expressions.values() if is_named else [expressions])]
    symbols = _collect_symbol_names(roots)
    declared_inputs = parse_names(inputs, "inputs")
    keys = (
        parse_names(expressions, "outputs")
        if is_named
        else generate_output_names(1, {*symbols, *(declared_inputs or ())})
    )
    definitions = dict(zip(keys or (), roots, strict=True))
    # `{"a": a}` passes an input through; it does not define `a`.
    defined = {k for k, root in definitions.items() if getattr(root, "name", None) != k} - set(declared_inputs or ())
    input_names = declared_inputs or tuple(sort_naturally(symbols - defined))
    if unknown := symbols - defined - set(input_names):
        raise InputError(f"the expression uses {sort_naturally(unknown)[0]}, which is not one of the inputs")
    outputs = tuple(key for key in definitions if not key.startswith("_"))
    if not outputs:
        raise InputError("no output is defined: names that start with _ are intermediate signals")
    logic, dont_care, registers = lower_definitions(definitions, input_names, outputs)
    return Spec(input_names, outputs, logic, dont_care, registers=registers)


def _to_expression(value: Any) -> Any:
    if isinstance(value, sympy.Basic):
        return value
    if isinstance(value, int) and value in (0, 1):
        return sympy.true if value else sympy.false
    raise InputError(f"an output must be a sympy expression, True or False, got {type(value).__name__}")


def _collect_symbol_names(roots: list[Any]) -> set[str]:
    """Return the names of the symbols in `roots`. Unlike `free_symbols`, this visits a shared subtree once."""
    symbols: dict[str, Any] = {}
    seen: dict[int, Any] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if isinstance(node, sympy.Symbol):
            if symbols.setdefault(node.name, node) != node:
                raise InputError(f"two different symbols are named {node.name}")
        elif id(node) not in seen:
            seen[id(node)] = node
            pending.extend(node.args)
    return set(symbols)
