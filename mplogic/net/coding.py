"""The input preprocessing and the output decoding of a learned net."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mplogic.base.errors import InputError

Label = str | int | float | bool

DOMAINS = ("binary", "bipolar", "real")
"""The value sets of a net's inputs: 0 and 1, -1 and 1, or all real numbers."""


class Scaling(NamedTuple):
    """Units read an input `x` as `(x - offset) / scale`."""

    offset: float = 0
    scale: float = 1


class Lifting(NamedTuple):
    """An extra signal `name` that units can read, computed from the scaled inputs `x`.

    If `radius` is None it is `|x|^2`, so a unit's region is a ball. Otherwise it is `sqrt(radius^2 - |x|^2)`, so the
    region is a spherical cap; beyond `radius` the signal is undefined, and the units that read it are vetoed.
    """

    name: str
    radius: float | None = None


@dataclass(frozen=True, slots=True, init=False)
class Readout:
    """Decodes the activity of units into a class label.

    The strongest unit that fires decides. If none fires, the result is the class without units, if there is one; else
    None, if `reject` is true; else the class of the unit that is closest to firing.

    Args:
        name: The name of the label column.
        classes: The names of the units that vote for each label.
        by: A unit's strength: its "sum" minus its threshold, or the "distance" from the input to its boundary.
        reject: Whether an input for which no unit fires gets no label.

    >>> Readout("fruit", {"orange": [], "apple": ["y"]}).classes
    (('orange', ()), ('apple', ('y',)))
    """

    name: str
    classes: tuple[tuple[Label, tuple[str, ...]], ...]
    by: str
    reject: bool

    def __init__(
        self,
        name: str,
        classes: Mapping[Label, Iterable[str]] | Iterable[tuple[Label, Iterable[str]]],
        by: str = "sum",
        reject: bool = False,
    ) -> None:
        pairs: Any = classes.items() if isinstance(classes, Mapping) else classes
        pairs = list(pairs) if isinstance(pairs, Iterable) else [None]
        for pair in pairs:
            is_pair = isinstance(pair, tuple | list) and len(pair) == 2
            if not is_pair or isinstance(pair[1], Mapping) or not isinstance(pair[1], Iterable):
                raise InputError(
                    'classes must map each label to a list of units, such as {"apple": ["y"]}, '
                    f"got {reprlib.repr(classes)}"
                )
        frozen = tuple((label, (units,) if isinstance(units, str) else tuple(units)) for label, units in pairs)
        for field, value in zip(self.__slots__, (name, frozen, by, reject), strict=True):
            object.__setattr__(self, field, value)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The label of each class, in order."""
        return tuple(label for label, _ in self.classes)
