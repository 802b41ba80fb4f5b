"""Extensions to sympy's logic: delays, don't cares and unevaluated operators."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sympy.core import Basic, Integer, S, Symbol
from sympy.logic.boolalg import Boolean, BooleanFunction, Not

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.option_validation import check_integer
from mplogic.base.unique_names import generate_unused_names


class Delay(BooleanFunction):
    """`Delay(x, steps=1, start=0)` is the value of `x` from `steps` steps earlier.

    Args:
        signal: The Boolean expression to delay.
        steps: The delay, a positive integer.
        start: The value of `signal` before the first step, 0 or 1.

    >>> from sympy.abc import x
    >>> x & ~Delay(x)
    x & ~Delay(x, 1, 0)
    """

    def __new__(cls, signal: Any, steps: Any = 1, start: Any = 0, **options: Any) -> Any:
        check_integer(steps, "steps", 1)
        limits.check_limit(int(steps), limits.DELAY, "steps of delay")
        if start not in (0, 1, True, False):
            raise InputError(f"start of a Delay must be 0 or 1, got {start!r}")
        return super().__new__(cls, signal, Integer(int(steps)), Integer(int(bool(start))), **options)


class DontCare(BooleanFunction):
    """`DontCare(value, where)` is an output with a don't-care condition. It cannot be a subexpression.

    Args:
        value: The Boolean expression of the output.
        where: The condition, over the inputs, under which the output is a don't care.

    >>> from sympy.abc import a, b
    >>> DontCare(a & ~b, a & b)
    DontCare(a & ~b, a & b)
    """

    nargs = 2


def create_unevaluated(operator: type, *operands: Any) -> Any:
    """Return an instance of `operator` with exactly these `operands`, in this order.

    Even with `evaluate=False`, sympy's constructors sort and merge operands, cancel `a ^ a` and recurse into their
    arguments. This function takes constant time per operand, at any depth.

    >>> from sympy import Xor
    >>> from sympy.abc import a, b
    >>> create_unevaluated(Xor, b, a, a).args
    (b, a, a)
    """
    return Basic.__new__(_get_unevaluated_class(operator), *operands)


@cache
def _get_unevaluated_class(operator: type) -> type:
    """Return a subclass of `operator` whose `args` are the operands as they were passed."""
    return type(operator.__name__, (operator,), {"args": Basic.args, "__slots__": ()})


def canonicalize_definitions(definitions: Mapping[str, Any], inputs: tuple[str, ...]) -> dict[str, Any]:
    """Return `definitions`, built by `create_unevaluated`, in sympy's canonical form.

    Two kinds of subexpression become separate entries `_1`, `_2`, ..., whose names avoid `inputs`: one too deep for
    sympy's recursion, and a formula inside a sum, which sympy would simplify incorrectly as a `Piecewise`.
    """
    used_names = {*definitions, *inputs}
    available_names = generate_unused_names("_", used_names)
    result: dict[str, Any] = {}
    rebuilt: dict[int, tuple[Any, int]] = {}
    for name, root in definitions.items():
        pending = [root]
        while pending:
            node = pending[-1]
            operands = node.args[0].args[1:] if node.is_Piecewise else node.args
            if unvisited := [operand for operand in operands if id(operand) not in rebuilt]:
                pending += unvisited
                continue
            parts = [rebuilt[id(operand)] for operand in operands]
            depth = 1 + max([depth for _, depth in parts], default=0)
            value = _rebuild_node(node, [part for part, _ in parts]) if parts else node
            is_too_deep = depth > limits.SYMPY_DEPTH and isinstance(node, Boolean) and node is not root
            if is_too_deep or node.is_Piecewise and not value.is_Atom:
                result[intermediate_name := next(available_names)] = value
                value, depth = Symbol(intermediate_name), 1
            pending.pop()
            rebuilt[id(node)] = value, depth
        result[name] = rebuilt[id(root)][0]
    return result


def _rebuild_node(node: Any, operands: list[Any]) -> Any:
    """Return the canonical sympy form of the unevaluated `node` over its canonical `operands`."""
    if node.is_Piecewise:
        return {S.true: S.One, S.false: S.Zero}.get(operands[0], operands[0])
    operator = type(node).__bases__[0]
    if node.is_Relational and node.rel_op in ("==", "!=") and all(side.is_Atom for side in operands):
        # sympy's ITE evaluates `Eq(a, 1)` to false if `a` is also used as a truth value, so it is written as `a`.
        signal, number = operands
        equal = {S.One: signal, S.Zero: Not(signal)}.get(number, S.false) if signal.is_Symbol else S(signal == number)
        return equal if node.rel_op == "==" else Not(equal)
    # Evaluation would decide the relation over the real numbers, although its symbols are 0 or 1.
    return operator(*operands, evaluate=False) if node.is_Relational else operator(*operands)
