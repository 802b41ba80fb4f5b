"""Convert a truth table to a compact graph by Shannon expansion, sharing equal and complementary cofactors.

Don't cares are assigned so that a variable drops out or acts through a single AND, OR or XOR (the "restrict" operator
of Coudert and Madre). A cofactor is a pair of Python integers: its on-set and its off-set.
"""

from collections.abc import Iterator

from mplogic.base import limits, progress
from mplogic.graph.bits import Words, pack_bits, unpack_bits
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import FALSE, TRUE, Graph

_MAX_TRIAL_NODES = 20_000
"""Node limit for the trial expansion of each variable order."""
_MAX_REORDERED_CELLS = 1 << 26


class _NodeLimitError(Exception):
    pass


def build_table_graph(input_count: int, on_sets: Words, off_sets: Words) -> Graph:
    """Return a graph that is 1 on the rows in `on_sets` and 0 on those in `off_sets`. Both are (outputs, words)."""
    best, max_nodes = None, _MAX_TRIAL_NODES
    for order in _generate_variable_orders(input_count) if len(on_sets) << input_count <= _MAX_REORDERED_CELLS else ():
        try:
            best = _Expansion(order, on_sets, off_sets, max_nodes)
        except _NodeLimitError:
            continue
        max_nodes = best.size - 1
    return (best or _Expansion(list(range(input_count)), on_sets, off_sets, limits.NODES)).to_graph()


def _generate_variable_orders(input_count: int) -> Iterator[list[int]]:
    """Yield the original order and the interleavings of two and three buses, each also reversed.

    Adders and comparators are compact only in an interleaved order.
    """
    for bus_count in 1, 2, 3:
        if width := input_count // bus_count if bus_count == 1 or input_count >= 2 * bus_count else 0:
            order = [bus * width + bit for bit in range(width) for bus in range(bus_count)]
            order += range(bus_count * width, input_count)
            yield order
            yield order[::-1]


class _Expansion:
    """The expansion of a table in one variable `order`. Raises `_NodeLimitError` beyond `max_nodes` gates."""

    def __init__(self, order: list[int], on_sets: Words, off_sets: Words, max_nodes: int) -> None:
        self.size = 0
        self._max_nodes = max_nodes
        self._builder = GraphBuilder()
        inputs = [self._builder.create_input() for _ in order]
        self._variables = [inputs[position] for position in reversed(order)]
        self._cache: list[dict[tuple[int, int], int]] = [{} for _ in order]
        self._outputs = []
        for index, (on, off) in enumerate(zip(on_sets, off_sets, strict=True)):
            if max_nodes > _MAX_TRIAL_NODES:
                progress.report_progress("reading the table", index / len(on_sets))
            self._outputs.append(
                self._build_cofactor(len(order) - 1, _reorder_column(on, order), _reorder_column(off, order))
            )

    def to_graph(self) -> Graph:
        return self._builder.build_graph(self._outputs)

    def _build_cofactor(self, level: int, on: int, off: int) -> int:
        """Return the literal of the function of variables 0 to `level` with on-set `on` and off-set `off`, memoized."""
        if not on or not off:
            return TRUE if on else FALSE
        literal = self._cache[level].get((on, off))
        if literal is None:
            literal = self._cache[level][on, off] = self._expand_variable(level, on, off)
            self._cache[level][off, on] = literal ^ 1
        return literal

    def _expand_variable(self, level: int, on: int, off: int) -> int:
        """Create the gates that expand the function (`on`, `off`) about variable `level`, and return their literal."""
        half = 1 << level
        on1, off1 = on >> half, off >> half
        on0, off0 = on ^ on1 << half, off ^ off1 << half
        x, level = self._variables[level], level - 1
        rises, falls = off0 & on1, on0 & off1
        if not rises and not falls:
            return self._build_cofactor(level, on0 | on1, off0 | off1)
        if not rises:  # complement the variable, so that a unate one is always positive
            x, on0, off0, on1, off1 = x ^ 1, on1, off1, on0, off0
        if not on0:
            return self._create_and(x, self._build_cofactor(level, on1, off1))
        if not off1:
            return self._create_and(x ^ 1, self._build_cofactor(level, off0, on0)) ^ 1
        if not rises or not falls:
            low, high = self._build_cofactor(level, on0, off0 | off1), self._build_cofactor(level, on0 | on1, off1)
            return self._create_and(low ^ 1, self._create_and(x, high) ^ 1) ^ 1
        if not on0 & on1 and not off0 & off1:
            self._count_gate()
            return self._builder.create_xor([x, self._build_cofactor(level, on0 | off1, off0 | on1)])
        low, high = self._build_cofactor(level, on0, off0), self._build_cofactor(level, on1, off1)
        return self._create_and(self._create_and(x, high) ^ 1, self._create_and(x ^ 1, low) ^ 1) ^ 1

    def _create_and(self, a: int, b: int) -> int:
        if b == TRUE:
            return a
        self._count_gate()
        return self._builder.create_and((a, b))

    def _count_gate(self) -> None:
        """Count one more gate, and raise if that exceeds the node limit."""
        self.size += 1
        if self.size > self._max_nodes:
            limits.check_limit(self.size, limits.NODES, "gates for this table")
            raise _NodeLimitError


def _reorder_column(words: Words, order: list[int]) -> int:
    """Return the packed column `words` as an integer, with its rows numbered by the inputs in `order`."""
    if order != sorted(order):
        bits = unpack_bits(words[None], 1 << len(order)).reshape([2] * len(order))
        words = pack_bits(bits.transpose(order).reshape(1, -1))
    return int.from_bytes(words.tobytes(), "little")
