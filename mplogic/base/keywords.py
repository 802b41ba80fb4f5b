"""Validation of the keyword arguments of public functions, before any work starts."""

from annotationlib import Format
from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, isfunction, signature
from pkgutil import resolve_name

from mplogic.base.errors import InputError
from mplogic.base.messages import format_suggestion

READING_OPTIONS = "sources:ReadKeywords"
COMPILE_OPTIONS = "api:compile"
DRAWING_OPTIONS = "diagrams.drawing:Options"


class KeywordError(InputError, TypeError):
    """An unknown keyword argument. It is also a `TypeError`, which is what Python raises for such a call."""


def check_keywords(keywords: Iterable[str], allowed: Iterable[str], function_name: str) -> None:
    """Raise `KeywordError` for the first of `keywords` that is not in `allowed`.

    >>> check_keywords(["modle"], ["model", "effort"], "compile")
    Traceback (most recent call last):
    mplogic.base.keywords.KeywordError: 'modle' is not an option of compile; did you mean 'model'?
    """
    allowed = dict.fromkeys(allowed)
    for name in keywords:
        if name not in allowed:
            suffix = format_suggestion(name, allowed) or f"; its options are {', '.join(allowed)}"
            raise KeywordError(f"{name!r} is not an option of {function_name}{suffix}")


def keep_annotations_unevaluated[Function: Callable[..., object]](target: Function) -> Function:
    """Make `inspect.signature` work on `target`, whose annotations name types imported only for type checking.

    `target` is a function, or a dataclass.
    """
    function = vars(target)["__init__"] if isinstance(target, type) else target
    vars(function)["__signature__"] = signature(function, annotation_format=Format.STRING)
    return target


def accept_keywords[**Arguments, Result](
    *receivers: str, extra: Iterable[str] = ()
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Return a decorator that rejects unknown keyword arguments.

    Args:
        receivers: The functions, or classes with fields, to which the decorated function forwards keywords, each as
            "module:name". A receiver is imported only if it is needed.
        extra: Keywords to allow besides the function's own and those of the receivers.
    """

    def wrap_function(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        keep_annotations_unevaluated(function)
        direct_keywords = [
            *_get_parameter_names(function, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY),
            *extra,
        ]

        @wraps(function)
        def call_checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            allowed = direct_keywords.copy()
            for receiver in receivers:
                if not keywords.keys() <= set(allowed):
                    allowed += _get_receiver_keywords(receiver)
            check_keywords(keywords, allowed, function.__name__)
            return function(*arguments, **keywords)

        return call_checked

    return wrap_function


def _get_receiver_keywords(receiver: str) -> list[str]:
    """Return the keyword-only parameters, or the fields, of the object that `receiver` names as "module:name"."""
    target = resolve_name(f"mplogic.{receiver}")
    return _get_parameter_names(target, Parameter.KEYWORD_ONLY) if isfunction(target) else list(target.__annotations__)


def _get_parameter_names(function: Callable[..., object], *kinds: object) -> list[str]:
    # Annotations may name types that are imported only for type checking, so they must not be evaluated.
    parameters = signature(function, annotation_format=Format.STRING).parameters
    return [name for name, parameter in parameters.items() if parameter.kind in kinds]
