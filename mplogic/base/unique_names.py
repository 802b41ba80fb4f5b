"""Generation of names that do not collide with existing ones."""

from collections.abc import Container, Iterator
from itertools import count


def generate_unused_names(prefix: str, used_names: Container[str]) -> Iterator[str]:
    """Yield `prefix` followed by 1, 2, ..., omitting the names in `used_names`.

    >>> next(generate_unused_names("h", {"h1", "h3"}))
    'h2'
    """
    return (name for number in count(1) if (name := f"{prefix}{number}") not in used_names)


def make_name_unique(name: str, used_names: Container[str], suffix: str = "_") -> str:
    """Return `name` with `suffix` appended until it is not in `used_names`. The caller records the result as used.

    >>> make_name_unique("y", {"y", "y_"})
    'y__'
    """
    while name in used_names:
        name += suffix
    return name
