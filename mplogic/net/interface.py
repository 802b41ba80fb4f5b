"""The header of a Verilog module, and the grouping of single-bit inputs and outputs into buses."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mplogic.base import limits
from mplogic.net.unit import Clock

if TYPE_CHECKING:
    from mplogic.spec.spec import Source

_BIT_NAME = re.compile(r"(.+)\[(0|-?[1-9][0-9]{0,17})\]", re.DOTALL)


class Port(NamedTuple):
    """A port of a module. `bit_range` is the left and right index of a vector, or None for a scalar."""

    name: str
    direction: str
    bit_range: tuple[int, int] | None = None
    signed: bool = False

    @property
    def bit_indices(self) -> Sequence[int]:
        """The indices of a vector, least significant first. It is empty for a scalar."""
        return list_bit_indices(*self.bit_range) if self.bit_range else ()

    @property
    def bit_names(self) -> list[str]:
        """The names of the port's bits among the inputs or outputs of a net, least significant first."""
        return [f"{self.name}[{index}]" for index in self.bit_indices] or [self.name]


class Interface(NamedTuple):
    """The header of the module that a net replaces.

    Args:
        name: The module's name.
        ports: Its ports in order, including the clock.
        parameters: The name and value, as a Verilog number, of each parameter in order.
        clock: The bit of an input port that clocks the registers. It is not among the net's inputs.
    """

    name: str
    ports: tuple[Port, ...] = ()
    parameters: tuple[tuple[str, str], ...] = ()
    clock: Clock | None = None


PARAMETER_NUMBER = re.compile(r"[0-9]+|[1-9][0-9]*'(?:h[0-9a-f]+|b[01xz]+)")
"""The form of each value in `Interface.parameters`."""


class Bus(NamedTuple):
    """The signal at each bit position of an integer. A scalar is a bus with only the position 0."""

    bits: dict[int, str]
    signed: bool = False

    @property
    def width(self) -> int:
        return max(self.bits) + 1


def list_bit_indices(left: int, right: int) -> range:
    """Return the indices of `[left:right]`, starting at `right`, the least significant bit."""
    return range(right, left + 1) if left >= right else range(right, left - 1, -1)


def split_bit_name(name: str) -> tuple[str, int | None]:
    """Return the bus and the index in a name such as `a[3]`, or `name` and None if it has no index."""
    match = _BIT_NAME.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def group_bit_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the `names` of each bus in their given order. A bus that is named like a scalar is split into scalars.

    >>> group_bit_names(["a[1]", "carry", "a[0]"])
    {'a': ['a[1]', 'a[0]'], 'carry': ['carry']}
    """
    unique_names = dict.fromkeys(names)
    groups: dict[str, list[str]] = {}
    for name in unique_names:
        bus_name = split_bit_name(name)[0]
        groups.setdefault(name if bus_name in unique_names else bus_name, []).append(name)
    return groups


def expand_bus_names(selected_names: Iterable[str], signal_names: Iterable[str]) -> tuple[str, ...]:
    """Return `selected_names` with each bus of `signal_names` replaced by its bits, and without repetitions."""
    groups = group_bit_names(signal_names)
    return tuple(dict.fromkeys(bit for name in selected_names for bit in groups.get(name, [name])))


def find_buses(source: Source, direction: str) -> dict[str, Bus]:
    """Return the buses and scalars among the ports of `source` in `direction`, which is "input" or "output".

    A port of `source.module` has its declared bit order and sign. In any other bus, `a[k]` has the weight `2 ** k`.
    """
    names = source.inputs if direction == "input" else source.outputs
    ports = {port.name: port for port in (source.module.ports if source.module else ()) if port.direction == direction}
    buses = {}
    for name, bit_names in group_bit_names(names).items():
        port = ports.get(name)
        positions = {bit: position for position, bit in enumerate(port.bit_names)} if port else {}
        if port and positions.keys() >= set(bit_names):
            signed = port.signed and len(positions) == len(bit_names)
            buses[name] = Bus({positions[bit]: bit for bit in bit_names}, signed)
        else:
            indices = [0 if bit == name else split_bit_name(bit)[1] or 0 for bit in bit_names]
            offset = min(0, *indices)
            buses[name] = Bus({index - offset: bit for index, bit in zip(indices, bit_names, strict=True)})
            limits.check_limit(buses[name].width, limits.VECTOR_BITS, f"bits in the bus {name!r}")
    return buses
