"""The distributions of the signals that depend on stochastic units.

A scenario is one combination of the units' draws. Scenarios are enumerated with their probabilities while they fit
in `_MAX_SCENARIOS`, and sampled with a fixed seed beyond that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mplogic.net.net import Net
from mplogic.net.transfer import VETO_LEVEL
from mplogic.simulation.real_valued import Stepper, compute_input_signals

_MIN_SCENARIOS, _MAX_SCENARIOS, _MAX_VALUES = 256, 4096, 1 << 22
"""The scenario limit falls towards `_MIN_SCENARIOS` as scenarios times signals exceeds `_MAX_VALUES`."""


class Distribution(NamedTuple):
    mean: float
    probability: float
    """The probability that the signal is at least `VETO_LEVEL`."""
    is_exact: bool
    """False if it was estimated from sampled scenarios."""


class RandomSignals(NamedTuple):
    """What differs between scenarios at the last step. Everything else is the same for every draw."""

    values: Mapping[tuple[str, int], Distribution]
    """The distribution of each random signal, by name and delay."""
    sums: set[str]
    """The units whose weighted sum is random."""
    vetoes: set[str]
    """The units that are vetoed in some scenarios only."""


class ScenarioSimulator:
    """Finds the random signals of a net.

    >>> from mplogic.net.unit import Unit
    >>> net = Net(["a"], {"y": "y"}, [Unit("y", 1, ["a"], transfer="stochastic")])
    >>> ScenarioSimulator(net).find_random_signals([[1]]).values
    {('y', 0): Distribution(mean=0.5, probability=0.5, is_exact=True)}
    """

    def __init__(self, net: Net) -> None:
        self._net, stochastic = net, {unit.name for unit in net.units if unit.transfer == "stochastic"}
        self._is_deterministic = not stochastic
        if self._is_deterministic:
            return
        # A logistic unit outputs the probability with which the stochastic one fires.
        units = tuple(replace(unit, transfer="logistic") if unit.name in stochastic else unit for unit in net.units)
        self._stepper = stepper = Stepper(replace(net, units=units))
        sources = {synapse.source for unit in net.units for synapse in unit.synapses}
        self._branching_columns = {stepper.column[name] for name in stochastic & sources}
        self._leaf_columns = {stepper.column[name] for name in stochastic - sources}
        self._keys = [*((name, 0) for name in stepper.names), *stepper.delayed_signals]
        # `delayed_signals` is sorted, so the last entry of a name has its largest delay.
        self._max_delays = dict(stepper.delayed_signals)
        self._scenario_limit = min(max(_MAX_VALUES // len(self._keys), _MIN_SCENARIOS), _MAX_SCENARIOS)

    def find_random_signals(self, rows: Sequence[Sequence[float]]) -> RandomSignals:
        """Return the signals that are random at the last step. `rows` has the input values of each step."""
        if self._is_deterministic:
            return RandomSignals({}, set(), set())
        stepper, starts = self._stepper, {unit.name: unit.start for unit in self._net.units}
        # The state is a shift register for each delayed signal. It is as long as the delay or the run.
        state_keys = [
            (name, delay)
            for name, max_delay in self._max_delays.items()
            for delay in range(1, min(max_delay, len(rows)) + 1)
        ]
        signal_count = len(stepper.names)
        state_columns = {key: column for column, key in enumerate(state_keys)}
        past_columns = [state_columns[name, min(delay, len(rows))] for name, delay in stepper.delayed_signals]
        next_columns = [
            stepper.column[name] if delay == 1 else signal_count + state_columns[name, delay - 1]
            for name, delay in state_keys
        ]
        state = np.array([[starts.get(name, 0) for name, _ in state_keys]], float)
        scenarios = _Scenarios(self._scenario_limit)
        for step, signals in enumerate(compute_input_signals(self._net, np.array(rows, float)), 1):
            # Planes 0, 1 and 2 hold the values, the sums and the veto flags.
            table = np.zeros((len(state), 3, len(self._keys)))
            table[:, 0, : len(signals)], table[:, 0, signal_count:] = signals, state[:, past_columns]
            first_column = len(signals)
            for layer in stepper.layers:
                response = np.stack(layer.compute_response(table[:, 0]), axis=1)
                columns = range(first_column, first_column := first_column + response.shape[2])
                table[:, :, columns] = response
                for column in sorted(self._branching_columns.intersection(columns)):
                    parents, draws = scenarios.branch_on_draw(table[:, 0, column])
                    table, state = table[parents], state[parents]
                    table[:, 0, column] = draws
            if step < len(rows):
                state = scenarios.merge_equal_states(np.hstack([table[:, 0, :signal_count], state])[:, next_columns])
        return self._summarize_scenarios(table, scenarios)

    def _summarize_scenarios(self, table: np.ndarray, scenarios: _Scenarios) -> RandomSignals:
        varies = np.nan_to_num(table).max(axis=0) > np.nan_to_num(table).min(axis=0)
        values, distributions = table[:, 0], {}
        inexact = set() if scenarios.is_exact else self._find_dependent_signals()
        for column, key in enumerate(self._keys):
            is_leaf = column in self._leaf_columns
            if varies[0, column] or key[0] in inexact or (is_leaf and 0 < values[0, column] < 1):
                mean = float(scenarios.weights @ values[:, column])
                probability = mean if is_leaf else float(scenarios.weights @ (values[:, column] >= VETO_LEVEL))
                distributions[key] = Distribution(mean, probability, key[0] not in inexact)
        sums, vetoes = ({self._keys[column][0] for column in np.flatnonzero(plane)} for plane in varies[1:])
        return RandomSignals(distributions, sums, vetoes)

    def _find_dependent_signals(self) -> set[str]:
        """Return the branching units and their descendants, which sampling cannot show to be constant."""
        import networkx

        sources = [self._stepper.names[column] for column in self._branching_columns]
        return {name for layer in networkx.bfs_layers(self._net.graph, sources) for name in layer}


class _Scenarios:
    """The probability of each scenario. The caller keeps a row of values for each."""

    def __init__(self, limit: int) -> None:
        self.weights, self.is_exact = np.ones(1), True
        self._limit, self._generator = limit, np.random.default_rng(0)

    def branch_on_draw(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split each scenario on a draw that is 1 with `probabilities`. Return each new one's parent and draw."""
        weights = np.column_stack([1 - probabilities, probabilities]).ravel() * self.weights.repeat(2)
        children = np.flatnonzero(weights)
        if len(children) > self._limit:
            counts = self._generator.multinomial(self._limit, weights / weights.sum())
            weights, children, self.is_exact = counts / self._limit, np.flatnonzero(counts), False
        self.weights = weights[children]
        return children // 2, children % 2

    def merge_equal_states(self, states: np.ndarray) -> np.ndarray:
        """Merge the scenarios whose rows of `states` are equal, and return the distinct rows."""
        states, indices = np.unique(states, axis=0, return_inverse=True)
        self.weights = np.bincount(indices.ravel(), self.weights)
        return states
