"""Every table of synthesis that is keyed by effort. Each compile imports this module, so it imports no pass."""

import math
from typing import NamedTuple

from mplogic.synthesis.options import Effort
from mplogic.synthesis.structural.params import Params


class SearchLimits(NamedTuple):
    """The limits of the heuristic search. Times are counted work, in approximate seconds."""

    total_seconds: float
    """The limit on all work. Only a table that needs dozens of hidden units for its first net reaches it."""
    improvement_seconds: float
    """The work after which a net is no longer improved."""
    seconds_per_squared_unit: float
    """A second limit on improvement, which is multiplied by the square of the unit count."""
    minimization_seconds: float
    """The work for `minimize_synapses`, in addition to `total_seconds`."""
    max_rows: int


class Budget(NamedTuple):
    """The work of the structural passes. A unit of work is about a nanosecond on one core."""

    per_sqrt_node: float
    per_node: float
    """A pass gets at least `per_sqrt_node * sqrt(node_count) + per_node * node_count` work."""
    min_gain: float = 1
    """A pass continues, up to `max_work`, while a second of work reduces the cost by at least this fraction."""
    max_work: float = 0
    max_mapped_gates: int = 0
    """The total gate count that the variants of depth mapping may process. If it is not 0, they run in pairs."""
    params: Params = Params()
    max_sqrt_nodes: int = 10_000
    """Upper bound on `node_count` in the term `per_sqrt_node * sqrt(node_count)`."""
    flow_work_per_sqrt_node: float = 0
    """In the search loop, a flow gets at least this work times the square root of the unit count."""

    def compute_min_work(self, node_count: int) -> float:
        return self.per_sqrt_node * min(node_count, self.max_sqrt_nodes) ** 0.5 + self.per_node * node_count

    def divide_work(self, divisor: float) -> Budget:
        """Return this budget with its minimum and maximum work divided by `divisor`."""
        return self._replace(
            per_sqrt_node=self.per_sqrt_node / divisor,
            per_node=self.per_node / divisor,
            max_work=self.max_work / divisor,
        )

    def scale_effort(self, factor: float) -> Budget:
        """Return this budget with `factor` times the work, and `min_gain` divided by its square root."""
        return self.divide_work(1 / factor)._replace(min_gain=self.min_gain / factor**0.5)


class PartLimits(NamedTuple):
    """Which parts of a source are searched by themselves. The gates of all parts with one function count together."""

    max_searches: int
    max_failures: int = 0
    """No further part is searched once this many searches have gained nothing."""
    min_gates: int = 0
    min_gate_fraction: float = 0
    min_part_gates: int = 0
    """The minimum size of a single part."""


STAGES: dict[Effort, tuple[Effort, ...]] = {
    "fast": ("fast",),
    "normal": ("normal",),
    "high": ("normal", "high"),
    "max": ("normal", "high", "max"),
}
"""The stages of each effort. Each continues from the previous one, so it cannot end with a worse net.

The stage "max" is repeated until the time limit, with new seeds. Only `LOOP_BUDGETS` tells it from "high".
"""

# Functional synthesis
SEARCH_LIMITS = {
    "fast": SearchLimits(0.2, 0, 0, 0.05, 1 << 10),
    "normal": SearchLimits(1.4, 1.1, 0.012, 0.2, 1 << 15),
    "high": SearchLimits(12, 9, 0.1, 2, 1 << 16),
}
SMALL_TABLE_IMPROVEMENT_SECONDS = {"fast": 0, "normal": 0.04, "high": 3}
"""This replaces `SearchLimits.improvement_seconds` for a table that is small enough for exact synthesis."""
EXACT_UNIT_SECONDS = {"fast": 0, "normal": 0.09, "high": 14}
"""The counted work, in approximate seconds, with which exact synthesis minimizes the unit count."""
EXACT_SYNAPSE_SECONDS = {"fast": 0, "normal": 0.025, "high": 2}
"""The counted work with which it then minimizes the synapse count, for each unit count that it tries."""
EXACT_LARGE_TABLE_FRACTION = {"fast": 1, "normal": 1, "high": 0.4}
"""The fraction of both amounts that a table with more than `SMALL_TABLE_ENTRIES` entries gets."""
EXACT_MAX_UNIT_VALUES = {"fast": 0, "normal": 320, "high": 768}
"""The maximum product of units and rows. The solver does not finish larger problems within its budget."""

# Structural synthesis
ARITHMETIC_WORK = {"fast": 2e9, "normal": 3e10, "high": 3e11}
SIZE_BUDGETS = {
    # Preferring divisors of high fan-out distorts adders, which one visit of each unit does not repair.
    "fast": Budget(per_sqrt_node=0, per_node=2e4, params=Params(fanout_priority=0)),
    "normal": Budget(
        per_sqrt_node=3e6,
        per_node=1.5e4,
        max_sqrt_nodes=3_000,
        min_gain=0.1,
        max_work=1.4e9,
        params=Params(sampled_percent=25, uphill_percent=60),
    ),
}
"""The budgets of the first flow. Higher efforts use that of "normal", and differ in `LOOP_BUDGETS`."""
DEPTH_BUDGETS = {"fast": Budget(0, 1e4), "normal": Budget(4e6, 1e4, max_mapped_gates=5_000)}
DEPTH_EXPONENT = 3
"""The cost is `unit_count * depth**DEPTH_EXPONENT`: one percent of depth trades for this many percent of units."""
LOOP_BUDGETS = {
    "normal": Budget(8e7, 0, max_work=6.5e8, flow_work_per_sqrt_node=4e6),
    "high": Budget(4e8, 1e5, min_gain=0.0015, max_work=1.6e10, max_sqrt_nodes=2_000, flow_work_per_sqrt_node=3e7),
    "max": Budget(4e8, 1e5, min_gain=0, max_work=math.inf, max_sqrt_nodes=2_000, flow_work_per_sqrt_node=3e7),
}
"""The work of each lane of the search loop. A stage "max" ends when the loop is stale, and another begins."""
PART_LIMITS = {"fast": PartLimits(0), "normal": PartLimits(8, 1, 100, 0.05), "high": PartLimits(16, 3, 50, 0.01)}
FINALIST_COUNTS = {"fast": (0, 0), "normal": (2, 1), "high": (1, 1)}
"""How many initial graphs are optimized in full after the trial: for a small net, and for a partitioned one."""

# Sequential synthesis
MAX_MULTI_STRATEGY_EDGES = {"fast": 0, "normal": 300, "high": 5_000}
"""Up to this many edges in the graph, more than one strategy is tried."""
REGISTER_MERGING_WORK = {"fast": 0, "normal": 1_000_000, "high": 20_000_000}
"""The work limit of `merge_equivalent_registers`."""
