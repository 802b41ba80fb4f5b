"""The port names of an imported network."""

from collections.abc import Sequence
from typing import Any

from mplogic.base.errors import InputError
from mplogic.spec.names import choose_names, parse_names


def name_ports(keyword: str, port_count: int, names: Any, requested: Sequence[str] | None = None) -> tuple[str, ...]:
    """Return the validated `names` of the `port_count` "inputs" or "outputs", according to `keyword`.

    If `names` is None, return default names, or `requested` if it has a new name for each port.

    >>> name_ports("outputs", 2, None, ["y1"]), name_ports("outputs", 2, None, ["cat", "dog"])
    (('y0', 'y1'), ('cat', 'dog'))
    """
    if (parsed := parse_names(names, keyword)) is None:
        prefix = "x" if keyword == "inputs" else "y"
        return choose_names(requested, tuple(f"{prefix}{index}" for index in range(port_count)))
    if len(parsed) != port_count:
        raise InputError(f"the weights have {port_count:,} {keyword}, but there are names for {len(parsed):,}")
    return parsed
