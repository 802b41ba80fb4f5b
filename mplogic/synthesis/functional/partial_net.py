"""A net that is built unit by unit over a truth table. An output is added as soon as one unit can compute it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.functional.byte_tables import ByteTable, evaluate_unit
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.functional.work_budget import WorkBudget
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import list_sources, remap_sources

UNLIMITED = 1 << 30


class TableProblem(NamedTuple):
    """Target outputs over `columns`.

    A column is an input, or a weighted sum of inputs that units read with one weight.
    """

    columns: ByteTable
    targets: ByteTable
    options: Options
    coefficients: tuple[tuple[int, ...], ...] = ()
    """For each column, the coefficients of its inputs. Empty if the columns are the inputs themselves."""
    max_depth: int = UNLIMITED

    @property
    def scales(self) -> list[int]:
        """The largest absolute coefficient of each column."""
        return [max(map(abs, coefficients)) for coefficients in self.coefficients]

    @property
    def has_sums(self) -> bool:
        """Whether any signal is a weighted sum of several inputs."""
        return any(len(coefficients) > 1 for coefficients in self.coefficients)

    def count_signal_synapses(self, signal: int) -> int:
        """Return the number of synapses needed to read `signal`."""
        return len(self.coefficients[signal]) if signal < len(self.coefficients) else 1

    def count_unit_synapses(self, unit: IndexedUnit) -> int:
        """Return the fan-in of `unit` after its sums are expanded into inputs."""
        return sum(map(self.count_signal_synapses, list_sources(unit)))

    def is_legal(self, unit: IndexedUnit) -> bool:
        """Return whether `unit` satisfies the per-unit limits after its sums are expanded into inputs."""
        if not self.coefficients:
            return is_legal_unit(unit, self.options)
        weights = [
            weight * c
            for x, weight in unit.terms
            for c in (self.coefficients[x] if x < len(self.coefficients) else (1,))
        ]
        offset = sum(
            [
                weight * c
                for x, weight in unit.terms
                if x < len(self.coefficients)
                for c in self.coefficients[x]
                if c < 0
            ]
        )
        vetoes = tuple(range(len(weights), self.count_unit_synapses(unit)))
        return is_legal_unit(IndexedUnit(tuple(enumerate(weights)), unit.threshold + offset, vetoes), self.options)


class PartialNet:
    """A net under construction.

    Signals are identified by their columns, so a unit can move to any net with its sources.
    """

    def __init__(self, problem: TableProblem, budget: WorkBudget) -> None:
        self.problem, self.budget = problem, budget
        self.signals = problem.columns
        self.first_unit = len(problem.columns)
        self.units: list[IndexedUnit] = []
        self.missing_outputs = list(range(len(problem.targets)))
        """The indices of the targets that no signal computes yet."""
        self._output_signals = [0] * len(problem.targets)
        self._levels = [0] * self.first_unit
        self._keys = [column.tobytes() for column in problem.columns]
        self._signals_by_key = {key: x for x, key in enumerate(self._keys)}
        self._pending_units: list[tuple[IndexedUnit, bytes, list[bytes]]] = []
        """Units of a previous net, each with its key and that net's keys.

        Each is restored once all its sources exist.
        """

    def get_readable_mask(self, layers_after: int = 0) -> NDArray[np.bool_]:
        """Return which signals a new unit may read if `layers_after` more levels must fit within the depth limit."""
        return np.array(self._levels) < self.problem.max_depth - layers_after

    def add_unit(self, unit: IndexedUnit) -> bool:
        """Add `unit` and return True, or return False if it duplicates a signal or violates a limit."""
        column = evaluate_unit(unit, self.signals, self.signals.shape[1])
        level = 1 + max([self._levels[x] for x in list_sources(unit)], default=0)
        if (
            column.tobytes() in self._signals_by_key
            or level > self.problem.max_depth
            or not self.problem.is_legal(unit)
        ):
            return False
        self._signals_by_key[column.tobytes()] = len(self.signals)
        self._keys.append(column.tobytes())
        self._levels.append(level)
        self.units.append(unit)
        self.signals = np.concatenate([self.signals, column[None]])
        if self.missing_outputs:
            matches = (self.problem.targets[self.missing_outputs] != 1 - column).all(axis=1).tolist()
            for output in [output for output, is_match in zip(self.missing_outputs, matches, strict=True) if is_match]:
                self._output_signals[output] = len(self.signals) - 1
                self.missing_outputs.remove(output)
        self.budget.remaining -= 30 + len(column) / 1_000 * (4 + len(unit.terms))
        return True

    def add_column(self, target: ByteTable) -> bool:
        """Try to add a unit that computes `target` from the existing signals. Return whether it was added."""
        signals = self.signals * self.get_readable_mask()[:, None]
        for sparse in False, True:
            solver = WeightSolver(signals, target, self.problem.options, self.problem.scales)
            unit = solver.find_unit(sparse, minimize_weights=False)
            self.budget.remaining -= solver.consumed_work
            if unit is None or self.problem.is_legal(unit):
                break
        return unit is not None and self.add_unit(unit)

    def add_net(self, net: IndexedNet, inputs: Sequence[int] | None = None) -> PartialNet:
        """Add the units of `net` up to the first illegal one, and return `self`.

        `inputs` maps its inputs to columns.
        """
        signal_map = list(range(net.input_count) if inputs is None else inputs)
        for unit in net.units:
            remapped = remap_sources(unit, signal_map)
            self.add_unit(remapped)
            signal = self.find_signal(evaluate_unit(remapped, self.signals, self.signals.shape[1]))
            if signal is None:
                break
            signal_map.append(signal)
        return self

    def find_signal(self, column: ByteTable) -> int | None:
        """Return the index of the signal whose truth table is `column`, or None."""
        return self._signals_by_key.get(column.tobytes())

    def add_separable_outputs(self) -> None:
        """Add every missing output that needs no new hidden unit."""
        signal_counts: dict[int, int] = {}
        self._restore_pending_units()
        while untried := [output for output in self.missing_outputs if signal_counts.get(output) != len(self.signals)]:
            output = min(untried, key=lambda output: signal_counts.get(output, 0))
            if self.budget.is_exhausted:
                return
            signal_counts[output] = len(self.signals)
            if self.add_column(self.problem.targets[output]):
                self._restore_pending_units()

    def resynthesize_pending_units(self) -> None:
        """Rebuild the function of each pending unit from the existing signals, where one unit can compute it."""
        for _, key, _ in list(self._pending_units):
            if (
                key not in self._signals_by_key
                and not self.budget.is_exhausted
                and self.add_column(np.frombuffer(key, np.uint8))
            ):
                self._restore_pending_units()

    def _restore_pending_units(self) -> None:
        """Add each pending unit whose sources all exist."""
        pending, self._pending_units = self._pending_units, []
        for unit, key, keys in pending:
            signal_map = {x: self._signals_by_key.get(keys[x], -1) for x in list_sources(unit)}
            if -1 in signal_map.values():
                self._pending_units.append((unit, key, keys))
            else:
                self.add_unit(remap_sources(unit, signal_map))

    def copy_without(self, removed: Collection[int]) -> PartialNet:
        """Return a copy without the signals `removed`, whose readers become pending.

        Missing outputs keep their build order.
        """
        reduced = PartialNet(self.problem, self.budget)
        reduced.missing_outputs.sort(key=self._output_signals.__getitem__)
        retained = [(x, unit) for x, unit in enumerate(self.units, self.first_unit) if x not in removed]
        reduced._pending_units = [(unit, self._keys[x], self._keys) for x, unit in retained]
        reduced._restore_pending_units()
        return reduced

    def project_units(self, previous_net: PartialNet) -> list[IndexedUnit]:
        """Return the units of `previous_net` over this net's signals, omitting synapses with missing sources."""
        signal_map = [self._signals_by_key.get(key, -1) for key in previous_net._keys]
        remapped = [remap_sources(unit, signal_map) for unit in previous_net.units]
        return [
            IndexedUnit(
                tuple([term for term in terms if term[0] >= 0]), threshold, tuple([x for x in vetoes if x >= 0])
            )
            for terms, threshold, vetoes in remapped
        ]

    def list_hidden_signals(self) -> list[int]:
        return [x for x in range(self.first_unit, len(self.signals)) if x not in self._output_signals]

    def remove_dead_units(self) -> PartialNet:
        """Return this complete net without the units that no output depends on."""
        live = set(self._output_signals)
        for x in reversed(range(self.first_unit, len(self.signals))):
            if x in live:
                live.update(list_sources(self.units[x - self.first_unit]))
        dead = set(self.list_hidden_signals()) - live
        return self.copy_without(dead) if dead else self

    def to_indexed_net(self) -> IndexedNet:
        return IndexedNet(self.first_unit, tuple(self.units), tuple(self._output_signals))
