"""Structural hashing of inequalities: two share an id only if they are the same function of the same signals."""

from collections.abc import Mapping

from mplogic.net.cells import compute_chow_parameters
from mplogic.verification.certificate.segments import InvalidProofError

CONSTANT = -1
LinearForm = dict[int, int]
"""A weighted sum of signals, with its constant under the key `CONSTANT`. It stands for `sum >= 0`."""
MAX_COMPARED_SOURCES = 12
"""Inequalities with at most this many sources are compared as functions, so their weights may differ."""
ORDER_ERROR_MESSAGE = "one of its units reads a node that is not an earlier unit"
_FALSE_ID, _TRUE_ID = -2, -3


class StructuralHasher:
    """Assigns ids to inequalities. Inputs have even ids below `first_id`.

    A buffer has its source's id, and an inverter that id XOR 1. A constant is folded into its readers.

    >>> hasher, signal_ids = StructuralHasher(4), {0: 0, 1: 2}
    >>> forms = {0: 1, 1: 1, CONSTANT: -2}, {0: 5, 1: 3, CONSTANT: -7}, {0: 1, 1: 1, CONSTANT: -1}, {1: 2, CONSTANT: -1}
    >>> [hasher.assign_id(form, signal_ids) for form in forms]
    [4, 4, 8, 2]
    """

    def __init__(self, first_id: int) -> None:
        self._next_id = first_id
        self._sole_forms: dict[frozenset[int], tuple[LinearForm, int] | None] = {}
        """Per set of sources: the one form seen over them, with its id, or None once there are more."""
        self._function_ids: dict[tuple, int] = {}

    def assign_id(self, form: LinearForm, signal_ids: Mapping[int, int]) -> int:
        """Return the id of `form`, given the ids of its sources in `signal_ids`."""
        form = _substitute_ids(form, signal_ids)
        weights = [weight for source, weight in form.items() if source != CONSTANT]
        max_value = form[CONSTANT] + sum([weight for weight in weights if weight > 0])
        min_value = form[CONSTANT] + sum(weights) - (max_value - form[CONSTANT])
        if max_value < 0 or min_value >= 0:
            return _FALSE_ID if max_value < 0 else _TRUE_ID
        if len(weights) == 1:
            return max(form) ^ (weights[0] < 0)
        if min(weights) < -max_value:  # the magnitude of a veto is irrelevant
            form = {x: weight if x == CONSTANT else max(weight, -max_value - 1) for x, weight in form.items()}
        sources, self._next_id = frozenset(form), self._next_id + 2
        if sole_form := self._sole_forms.setdefault(sources, (form, self._next_id - 2)):
            if sole_form[0] == form:
                return sole_form[1]
            self._function_ids[_compute_function_key(sole_form[0])], self._sole_forms[sources] = sole_form[1], None
        return self._function_ids.setdefault(_compute_function_key(form), self._next_id - 2)


def _substitute_ids(form: LinearForm, signal_ids: Mapping[int, int]) -> LinearForm:
    """Return `form` over the ids of its sources, with constant sources folded in."""
    result = {CONSTANT: form[CONSTANT]}
    for source, weight in form.items():
        if weight and source != CONSTANT:
            if (source_id := signal_ids.get(source)) is None:
                raise InvalidProofError(ORDER_ERROR_MESSAGE)
            source_id = CONSTANT if source_id == _TRUE_ID else source_id
            result[source_id] = result.get(source_id, 0) + weight
    return {x: weight for x, weight in result.items() if (weight and x != _FALSE_ID) or x == CONSTANT}


def _compute_function_key(form: LinearForm) -> tuple:
    """Return a key that determines the function of `form`: its Chow parameters, or its weights if it is wide."""
    sources = tuple(sorted(form)[1:])
    weights = tuple([form[source] for source in sources])
    return sources, compute_chow_parameters(weights, -form[CONSTANT]) if len(sources) <= MAX_COMPARED_SOURCES else (
        weights,
        form[CONSTANT],
    )
