"""Base classes for builders that express every gate in two-input ANDs.

Operands and results are literals, whose lowest bit is the complement flag.
"""

from abc import ABC, abstractmethod


class AndBuilder(ABC):
    """Derives OR, XOR and majority gates from `create_and`."""

    @abstractmethod
    def create_and(self, a: int, b: int) -> int:
        """Return the literal of `a & b`."""

    def create_or(self, a: int, b: int) -> int:
        return self.create_and(a ^ 1, b ^ 1) ^ 1

    def create_xor(self, a: int, b: int) -> int:
        return self.create_and(self.create_and(a, b) ^ 1, self.create_or(a, b))

    def create_majority(self, a: int, b: int, c: int) -> int:
        """Return the literal of the majority, in four gates. `c` has the shortest path."""
        return self.create_or(self.create_and(a, b), self.create_and(self.create_or(a, b), c))


class HashingAndBuilder(AndBuilder):
    """Adds constant folding and structural hashing to a subclass that stores the nodes.

    `false_literal` is the constant 0. It and its complement must be smaller than all other literals.
    """

    def __init__(self, false_literal: int) -> None:
        self._false_literal = false_literal
        self._and_gates: dict[tuple[int, int], int] = {}
        """The literal of the AND of each ascending pair of literals."""

    def create_and(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a in (self._false_literal, b ^ 1):
            return self._false_literal
        if a in (self._false_literal ^ 1, b):
            return b
        if (literal := self._and_gates.get((a, b))) is None:
            literal = self._and_gates[a, b] = self._append_and(a, b)
        return literal

    @abstractmethod
    def _append_and(self, a: int, b: int) -> int:
        """Store a new node for `a & b`, and return its literal."""
