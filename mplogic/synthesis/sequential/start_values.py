"""Start values for a retimed net (the initial state problem of retiming).

A unit with a positive lag runs at steps that correspond to negative times of the source. Every value that is read from
those times must equal the unit's start value, and a SAT solver searches for earlier values that justify this.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import FALSE, TRUE
from mplogic.synthesis.sequential.retiming_graph import RetimingGraph

Sample = tuple[str, int]
"""The name of an input or unit, and a negative time of the source."""

_CONFLICT_LIMIT = 20_000


class StartValues(NamedTuple):
    assignment: Mapping[Sample, int]
    """The values of the samples that precede step 0 of the retimed net and that the source leaves unconstrained."""
    unsatisfied_units: list[str]
    """The units whose start value could not be justified."""


@dataclass(frozen=True)
class StartValueProblem:
    """The negative times of `graph`, as its retiming by `lags` and `period` computes them."""

    graph: RetimingGraph
    lags: Mapping[str, int]
    period: int = 1
    has_relay_chains: bool = False
    """True if a separate relay holds each sample. Otherwise a unit's single start value, at step -1, holds for all."""
    guarded_units: Container[str] = ()
    """The units that a guard synapse forces to their start value until their lag has elapsed."""

    def find_start_values(self) -> StartValues:
        """Return values for the unconstrained samples that justify the start values of as many units as possible."""
        requirements = [
            (name, time)
            for name in self.graph.units
            if name not in self.guarded_units
            for time in range(max(-self.graph.max_delays[name], -(self.lags[name] // self.period)), 0)
        ]
        computed, unknowns = self._collect_cone(requirements)
        gates = GateBuilder(len(unknowns))
        literal_map = dict(zip(unknowns, gates.inputs, strict=True))
        satisfied: dict[str, int] = {}
        for sample in computed:
            literal_map[sample] = self._build_sample_logic(sample, gates, literal_map)
        for name, time in requirements:
            satisfied[name] = gates.create_and(
                satisfied.get(name, TRUE), literal_map[name, time] ^ 1 ^ int(self.graph.units[name].start)
            )
        unsatisfied_units = [name for name, literal in satisfied.items() if literal == FALSE]
        if unsatisfied_units or all(literal == TRUE for literal in satisfied.values()):
            return StartValues({}, unsatisfied_units)
        return self._solve_with_sat(
            gates, unknowns, {name: literal for name, literal in satisfied.items() if literal != TRUE}
        )

    def _resolve_sample(self, name: str, time: int) -> int | Sample:
        """Return the constant or the sample that a reader of signal `name` gets at the negative `time`."""
        unit, step = self.graph.units.get(name), self.period * time + self.lags[name]
        start_value = int(unit.start) if unit else 0
        if time >= -self.graph.max_delays[name] or (step >= 0 and name in self.guarded_units):
            return start_value
        if step >= 0 or self.has_relay_chains:
            return (name, time) if unit or step < -1 else 0
        return (name, -1 - self.lags[name]) if unit and self.graph.max_delays[name] <= self.lags[name] else start_value

    def _resolve_sources(self, sample: Sample) -> list[int | Sample]:
        """Return the constant or sample that each synapse reads when the unit of `sample` computes it."""
        name, time = sample
        return [
            self._resolve_sample(synapse.source, time - synapse.delay) for synapse in self.graph.units[name].synapses
        ]

    def _collect_cone(self, requirements: list[Sample]) -> tuple[list[Sample], list[Sample]]:
        """Return the computed samples that `requirements` need, in topological order, and the unconstrained ones."""
        computed: dict[Sample, None] = {}
        unknowns: dict[Sample, None] = {}
        pending = [(sample, False) for sample in requirements]
        while pending:
            sample, is_expanded = pending.pop()
            if self.period * sample[1] + self.lags[sample[0]] < 0:
                unknowns[sample] = None
            elif is_expanded:
                computed[sample] = None
            elif sample not in computed:
                pending.append((sample, True))
                pending += [(read, False) for read in self._resolve_sources(sample) if not isinstance(read, int)]
        return list(computed), list(unknowns)

    def _build_sample_logic(self, sample: Sample, gates: GateBuilder, literal_map: Mapping[Sample, int]) -> int:
        """Add the logic of `sample` to `gates` and return its literal.

        `literal_map` holds the literals of its sources.
        """
        unit = self.graph.units[sample[0]]
        literals = [read if isinstance(read, int) else literal_map[read] for read in self._resolve_sources(sample)]
        weights = [0 if synapse.inhibits else int(synapse.weight) for synapse in unit.synapses]
        fires = gates.create_threshold(literals, weights, int(unit.threshold))
        for literal, synapse in zip(literals, unit.synapses, strict=True):
            if synapse.inhibits:
                fires = gates.create_and(fires, literal ^ 1)
        return fires

    def _solve_with_sat(self, gates: GateBuilder, unknowns: list[Sample], satisfied: Mapping[str, int]) -> StartValues:
        """Assign `unknowns` so that as many units' literals in `satisfied` are true as a greedy choice allows.

        From each unsatisfiable core the unit with the smallest lag is dropped, since it is the cheapest to repair.
        """
        from mplogic.verification.sat import Solver

        with Solver(phase=0) as solver:
            variables = solver.add_variables(len(unknowns))
            literals = solver.add_graph(gates.build_graph(list(satisfied.values())), variables)
            assumptions = dict(zip(satisfied, literals, strict=True))
            while not (answer := solver.solve(list(assumptions.values()), _CONFLICT_LIMIT)):
                if answer is None:
                    return StartValues({}, list(satisfied))
                core = set(solver.get_core(list(assumptions.values())))
                del assumptions[
                    min((name for name in assumptions if assumptions[name] in core), key=self.lags.__getitem__)
                ]
            assignment = dict(zip(unknowns, solver.get_values(variables), strict=True))
        return StartValues(assignment, [name for name in satisfied if name not in assumptions])
