"""The heuristic search for a small net: the foldings, decompositions and initial nets to try, and the work for each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mplogic.base import progress
from mplogic.base.deadline import Deadline
from mplogic.synthesis.constraints import compute_rank_key
from mplogic.synthesis.efforts import SEARCH_LIMITS, SMALL_TABLE_IMPROVEMENT_SECONDS, SearchLimits
from mplogic.synthesis.functional.byte_tables import ByteTable, count_inputs, create_input_columns, remove_unused_inputs
from mplogic.synthesis.functional.decomposition import find_balanced_decomposition
from mplogic.synthesis.functional.exact import SMALL_TABLE_ENTRIES, minimize_unit_count
from mplogic.synthesis.functional.four_inputs.lookup import find_legal_minimal_net
from mplogic.synthesis.functional.greedy import (
    complete_net,
    create_seeded_net,
    is_significant_work,
    prune_hidden_units,
    run_neighborhood_search,
)
from mplogic.synthesis.functional.lower_bounds import compute_lower_bound
from mplogic.synthesis.functional.partial_net import UNLIMITED, PartialNet, TableProblem
from mplogic.synthesis.functional.synapse_minimization import minimize_synapses
from mplogic.synthesis.functional.weighted_sums import (
    FoldedTable,
    compute_kautz_columns,
    compute_minnick_columns,
    fold_table,
)
from mplogic.synthesis.functional.work_budget import WORK_PER_SECOND, WorkBudget
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.options import Options
from mplogic.synthesis.trainability import MANY_HIDDEN_UNITS, allows_training, has_trainable_size

_SHORT_TABLE_ROWS = 64
_MAX_ROWS_AFTER_DECOMPOSITION = 1 << 10
_MAX_OUTPUTS = 40
_MAX_UNITS = 120
_MIN_TRAINED_INPUTS = 7


def search_table(
    targets: ByteTable, options: Options, max_depth: int, lower_bound: int, deadline: Deadline
) -> IndexedNet | None:
    """Return the smallest net found for `targets`, of which none may equal an input, or None.

    The search stops early if it reaches `lower_bound` units.
    """
    if len(targets) > _MAX_OUTPUTS:
        return None
    progress.report_progress("searching the truth table for hidden units")
    return _HeuristicSearch(options, max_depth, deadline, _get_search_limits(targets, options)).find_net(
        targets, lower_bound, 1
    )


def search_symmetric_function(
    targets: ByteTable, options: Options, max_depth: int, deadline: Deadline
) -> IndexedNet | None:
    """Return the smallest net found for symmetric outputs, or None.

    `targets[:, k]` holds their values for `k` true inputs.
    """
    form = FoldedTable((tuple([(x, 1) for x in range(targets.shape[1] - 1)]),), targets)
    return _HeuristicSearch(options, max_depth, deadline, _get_search_limits(targets[:1], options)).search_folded_table(
        form, len(targets), 1
    )


def list_depth_limits(options: Options) -> list[int]:
    """Return the depth limits to try until one gives a legal net.

    The unlimited search precedes `options.max_depth`, since it is the strongest and its result may meet the limit.
    """
    limits = [2] * (options.optimize == "depth") + [UNLIMITED] + [options.max_depth or UNLIMITED]
    return list(dict.fromkeys(limits))


def _get_search_limits(targets: ByteTable, options: Options) -> SearchLimits:
    defaults = SEARCH_LIMITS[options.effort]
    if targets.size > SMALL_TABLE_ENTRIES:
        return defaults
    return defaults._replace(improvement_seconds=SMALL_TABLE_IMPROVEMENT_SECONDS[options.effort])


class _HeuristicSearch:
    """The state of one search.

    In every method, `fraction` is the part of the improvement budget that the call may use.
    """

    def __init__(self, options: Options, max_depth: int, deadline: Deadline, limits: SearchLimits) -> None:
        self._options, self._max_depth, self._limits = options, max_depth, limits
        self._budget = WorkBudget(limits.total_seconds * WORK_PER_SECOND, deadline)
        self._minimization_budget = WorkBudget(limits.minimization_seconds * WORK_PER_SECOND, deadline)
        self._rng = np.random.default_rng(options.seed)
        self._component_nets: dict[tuple[int, bytes], IndexedNet | None] = {}

    def find_net(self, targets: ByteTable, lower_bound: int, fraction: float) -> IndexedNet | None:
        """Return the best net found for `targets` through decomposition and through each folding, or None."""
        forms = self._list_foldings(targets)
        is_one_sum = any(len(form.sums) == 1 for form in forms)
        nets = [] if is_one_sum else list(self._search_decomposed(targets, lower_bound, fraction / 2))
        if nets:
            fraction /= 2
            forms = [form for form in forms if form.targets.shape[1] <= _MAX_ROWS_AFTER_DECOMPOSITION]
        for form in forms:
            max_units = min([len(net.units) for net in nets], default=_MAX_UNITS)
            if (
                max_units > max(lower_bound, len(form.list_inverted_inputs(self._options)) + len(targets))
                and not self._budget.is_exhausted
            ):
                nets += filter(None, [self.search_folded_table(form, lower_bound, fraction / len(forms))])
        return min(nets, key=lambda net: compute_rank_key(net, self._options), default=None)

    def search_folded_table(self, form: FoldedTable, lower_bound: int, fraction: float) -> IndexedNet | None:
        """Return the best net found for `form`, over the original inputs, or None."""
        problem = form.to_problem(self._options, self._max_depth)
        net = self._complete_and_improve(
            problem,
            self._generate_initial_nets(problem, fraction),
            lower_bound - len(form.list_inverted_inputs(self._options)),
            fraction,
        )
        return (
            None
            if net is None
            else form.unfold_net(
                minimize_synapses(net.to_indexed_net(), problem, self._minimization_budget), self._options
            )
        )

    def _improve_nets(
        self, targets: ByteTable, nets: list[IndexedNet], lower_bound: int, fraction: float
    ) -> IndexedNet | None:
        """Return the best net for `targets` that the search reaches from any of `nets`, or None."""
        problem = TableProblem(
            create_input_columns(count_inputs(targets)), targets, self._options, max_depth=self._max_depth
        )
        best_net = self._complete_and_improve(
            problem,
            (PartialNet(problem, self._budget).add_net(initial_net) for initial_net in nets),
            lower_bound,
            fraction,
        )
        return (
            None
            if best_net is None
            else minimize_synapses(best_net.to_indexed_net(), problem, self._minimization_budget)
        )

    def _list_foldings(self, targets: ByteTable) -> list[FoldedTable]:
        """Return the useful foldings of `targets`, and the unfolded table unless it is much longer."""
        options, row_count = self._options, targets.shape[1]
        forms: list[FoldedTable] = []
        allows_negation = options.model == "threshold" or self._max_depth == UNLIMITED
        for signs in [(1,)] * (options.model == "mp") + [(1, -1), (-1, 1)] * allows_negation:
            form = fold_table(targets, options.max_weight, signs)
            is_within_fanin = max(map(len, form.sums), default=0) < (options.max_fanin or UNLIMITED)
            if is_within_fanin and 2 * form.targets.shape[1] <= row_count and not any(map(form.is_equivalent, forms)):
                forms.append(form)
        if row_count <= _SHORT_TABLE_ROWS or all(form.list_inverted_inputs(options) for form in forms):
            forms.append(FoldedTable(tuple([((x, 1),) for x in range(count_inputs(targets))]), targets))
        return [form for form in forms if form.targets.shape[1] <= self._limits.max_rows]

    def _search_decomposed(self, targets: ByteTable, lower_bound: int, fraction: float) -> Iterator[IndexedNet]:
        """Yield nets composed of a block net and an outer net for `targets`, then the best improvement of them."""
        decomposition = find_balanced_decomposition(targets) if self._max_depth == UNLIMITED else None
        if decomposition is None:
            return
        # Without negative weights, the polarity of the block affects the size of both components.
        decompositions = (
            [decomposition, decomposition.complement_block()] if self._options.model == "mp" else [decomposition]
        )
        component_nets = [
            [
                self._find_component_net(table, fraction / len(decompositions) / 4)
                for table in (variant.block_table, variant.outer_table)
            ]
            for variant in decompositions
        ]
        composed_nets = [
            variant.compose_nets(block_net, outer_net)
            for variant, (block_net, outer_net) in zip(decompositions, component_nets, strict=True)
            if block_net and outer_net
        ]
        yield from composed_nets
        if composed_nets and targets.shape[1] <= _MAX_ROWS_AFTER_DECOMPOSITION:
            yield from filter(None, [self._improve_nets(targets, composed_nets, lower_bound, fraction / 2)])

    def _find_component_net(self, targets: ByteTable, fraction: float) -> IndexedNet | None:
        """Return a net for `targets`, one component of a decomposition, or None. Results are cached."""
        key = len(targets), targets.tobytes()
        if key not in self._component_nets:
            lookup_net = find_legal_minimal_net(targets, self._options)
            self._component_nets[key] = lookup_net or self.find_net(
                targets, compute_lower_bound(targets, self._options, UNLIMITED), fraction
            )
        return self._component_nets[key]

    def _generate_initial_nets(self, problem: TableProblem, fraction: float) -> Iterator[PartialNet]:
        """Yield known constructions, a `threshold` net to seed `mp`, the empty net, and table lookups."""
        budget = self._budget
        if len(problem.columns) == 1:
            yield create_seeded_net(problem, compute_kautz_columns(problem.columns[0]), budget)
        if hidden_columns := compute_minnick_columns(problem.columns, problem.targets):
            yield create_seeded_net(problem, hidden_columns, budget)
        if problem.options.model == "mp" and problem.max_depth == UNLIMITED:
            signed_problem = problem._replace(options=replace(problem.options, model="threshold"))
            if net := self._complete_and_improve(
                signed_problem, self._generate_initial_nets(signed_problem, 0), len(problem.targets), fraction / 3
            ):
                yield create_seeded_net(problem, net.signals[net.first_unit :], budget)
        yield PartialNet(problem, budget)
        if not problem.has_sums:
            initial_net = PartialNet(problem, budget)
            for reduced_table, support in map(remove_unused_inputs, problem.targets[:, None]):
                if lookup_net := find_legal_minimal_net(reduced_table, problem.options):
                    initial_net.add_net(lookup_net, support)
            if initial_net.units:
                yield initial_net

    def _get_pruning_budget(self, problem: TableProblem) -> float:
        """Return the work that pruning may use.

        A `threshold` net that seeds an `mp` search must leave half of the total.
        """
        is_target_model = problem.options.model == self._options.model
        return self._budget.remaining - (0 if is_target_model else self._limits.total_seconds * WORK_PER_SECOND / 2)

    def _is_left_to_training(self, net: PartialNet) -> bool:
        """Return whether `net` is so large that training, in structural synthesis, improves it faster."""
        options, shape = self._options, (len(net.problem.columns), len(net.problem.targets))
        return (
            len(net.list_hidden_signals()) >= MANY_HIDDEN_UNITS
            and shape[0] >= _MIN_TRAINED_INPUTS
            and not net.problem.has_sums
            and allows_training(options, *shape)
            and has_trainable_size(*shape, len(net.units), options.max_fanin)
        )

    def _complete_and_improve(
        self, problem: TableProblem, initial_nets: Iterable[PartialNet], lower_bound: int, fraction: float
    ) -> PartialNet | None:
        """Complete each of `initial_nets`, then improve and return the best one.

        Return None if none can be completed.
        """
        budget, initial_work = self._budget, self._budget.remaining
        best = None
        for initial_net in initial_nets:
            max_units, work_before_net = (
                len(initial_net.units) + (len(best.units) + 1 if best else _MAX_UNITS),
                budget.remaining,
            )
            if net := complete_net(initial_net, max_units, self._rng):
                if self._is_left_to_training(net):
                    return net
                with budget.limit_to(self._get_pruning_budget(problem)):
                    best = min(filter(None, [best, prune_hidden_units(net)]), key=lambda net: net.to_indexed_net().size)
            elif best is None and is_significant_work(work_before_net - budget.remaining, budget):
                budget.remaining = 0  # no other initial net or folding is likely to succeed with less work
            if budget.is_exhausted or best and len(best.units) <= lower_bound:
                return best
        if best is None:
            return None
        seconds = min(self._limits.seconds_per_squared_unit * len(best.units) ** 2, self._limits.improvement_seconds)
        improvement_work = fraction * seconds * WORK_PER_SECOND - (initial_work - budget.remaining)
        if initial_work - budget.remaining > max(
            improvement_work, WORK_PER_SECOND / 2
        ):  # at this cost per net, only a few iterations would fit
            return best
        with budget.limit_to(improvement_work):
            if problem.has_sums and problem.targets.shape[1] <= _SHORT_TABLE_ROWS:
                # The folded table has so few rows that exact synthesis can often find the minimum over its sums.
                with budget.limit_to(improvement_work / 2):
                    smaller, lower_bound = minimize_unit_count(problem, len(best.units), max(lower_bound, 1), budget)
                best = PartialNet(problem, budget).add_net(smaller) if smaller else best
            return run_neighborhood_search(best, lower_bound, self._rng)
