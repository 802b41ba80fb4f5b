"""Generates the tables by brute force: `python -m mplogic.synthesis.functional.four_inputs.enumeration`.

Round `k` tries each output unit on each set of `k - 1` hidden units, up to symmetry. Every round except the last is
exhaustive, so a function that is first found in round `k` needs `k` units.
"""

from functools import cache
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.functional.byte_tables import create_input_columns
from mplogic.synthesis.functional.four_inputs.lookup import get_table_path
from mplogic.synthesis.functional.four_inputs.symmetry import (
    FUNCTION_COUNT,
    INPUT_COUNT,
    get_symmetries,
    list_class_members,
)
from mplogic.synthesis.options import Model

_VETO = -128
_SYNAPSE_COST = 100
"""The cost of a net is this times its synapse count, plus its total weight."""
_INFINITE_COST = 30_000
_TRIVIAL_FUNCTIONS = (0x0000, 0xFFFF, 0xFF00, 0xF0F0, 0xCCCC, 0xAAAA)
"""The constants and the inputs, which are useless as hidden units."""
_SUFFICIENT_WEIGHT = {4: 3, 5: 5, 6: 9}
"""By signal count, a weight limit within which every threshold function can be realized."""


class Round(NamedTuple):
    """The limits of the enumeration for one unit count."""

    max_weight: int
    """The maximum weight of the output unit."""
    max_hidden_synapses: int
    """The maximum total synapse count of the hidden units."""


_EXHAUSTIVE_ROUNDS = [Round(_SUFFICIENT_WEIGHT[INPUT_COUNT + hidden_functions], 15) for hidden_functions in range(3)]
ROUNDS = {"mp": [*_EXHAUSTIVE_ROUNDS, Round(4, 10)], "threshold": [*_EXHAUSTIVE_ROUNDS[:2], Round(6, 9)]}


class UnitCatalog(NamedTuple):
    """One unit for each threshold function of the inputs and the hidden units, in ascending order of cost."""

    weights: NDArray[np.int8]
    thresholds: NDArray[np.int64]
    costs: NDArray[np.int16]
    cofactors: NDArray[np.uint16]
    """The function of the inputs for each assignment of the hidden units, with shape (assignments, units)."""

    def compose_functions(self, hidden_functions: tuple[int, ...], cost_limit: int) -> NDArray[np.uint16]:
        """Return the function of each unit cheaper than `cost_limit`, given the `hidden_functions`."""
        cofactors = self.cofactors[:, : np.searchsorted(self.costs, np.int16(cost_limit))]
        for hidden_function in reversed(hidden_functions):
            off, on = np.split(cofactors, 2)
            cofactors = off ^ ((off ^ on) & np.uint16(hidden_function))
        return cofactors[0]

    def format_unit(self, index: int) -> str:
        weights = ["!" if weight == _VETO else str(weight) for weight in self.weights[index].tolist()]
        return f"{','.join(weights)}>={self.thresholds[index]}"


class EnumeratedNet(NamedTuple):
    """A list of units: their total cost, their functions, and their text in the table."""

    cost: int
    functions: tuple[int, ...]
    unit_texts: tuple[str, ...]


def generate_table_lines(model: Model, rounds: list[Round]) -> list[str]:
    """Return the table line of every symmetry class that `rounds` reach."""
    # A net is recorded only if it costs less than the bound of its function. Functions of earlier rounds have bound 0.
    cost_bounds = np.full(FUNCTION_COUNT, _INFINITE_COST, np.int16)
    lines, prefixes = [], [EnumeratedNet(0, (), ())]
    for hidden_count, (max_weight, max_hidden_synapses) in enumerate(rounds):
        if hidden_count:
            prefixes = _extend_prefixes(prefixes, model, max_hidden_synapses)
        best_nets = _add_output_units(
            prefixes, _enumerate_units(model, INPUT_COUNT + hidden_count, max_weight), cost_bounds, model
        )
        lines += [" ".join([f"{net.functions[-1]:04x}", *net.unit_texts]) for net in sorted(best_nets.values())]
        cost_bounds[cost_bounds < _INFINITE_COST] = 0
    return lines


def _add_output_units(
    prefixes: list[EnumeratedNet], units: UnitCatalog, cost_bounds: NDArray[np.int16], model: Model
) -> dict[int, EnumeratedNet]:
    """Return the cheapest net of a prefix and one of `units` for each unsolved class, by its smallest member.

    `cost_bounds` is updated in place.
    """
    if prefixes[0].functions:
        last = units.weights[:, -1]
        useful = last != 0 if model == "mp" else (last > 0) & (units.weights[:, INPUT_COUNT:] >= 0).all(axis=1)
        cofactors = units.cofactors.compress(useful, axis=1)
        units = UnitCatalog(units.weights[useful], units.thresholds[useful], units.costs[useful], cofactors)
    best_nets = {}
    for prefix in prefixes:
        functions = units.compose_functions(prefix.functions, int(cost_bounds.max()) - prefix.cost)
        costs = units.costs[: len(functions)] + np.int16(prefix.cost)
        for unit in np.flatnonzero(costs < cost_bounds.take(functions)).tolist():
            function, cost = int(functions[unit]), int(costs[unit])
            if cost < cost_bounds[function]:
                members = list_class_members(model, function)
                cost_bounds[members] = cost
                best_nets[int(members.min())] = EnumeratedNet(
                    cost, (function,), (*prefix.unit_texts, units.format_unit(unit))
                )
    return best_nets


def _extend_prefixes(prefixes: list[EnumeratedNet], model: Model, max_synapses: int) -> list[EnumeratedNet]:
    """Return `prefixes` extended by a hidden unit within `max_synapses`, unique up to symmetry, cheapest first."""
    hidden_count = len(prefixes[0].functions)
    units = _enumerate_units(model, INPUT_COUNT + hidden_count, _SUFFICIENT_WEIGHT[INPUT_COUNT + hidden_count])
    extended: dict[int, EnumeratedNet] = {}
    for prefix in prefixes:
        functions, cheapest = np.unique(
            units.compose_functions(prefix.functions, (max_synapses + 1) * _SYNAPSE_COST - prefix.cost), True
        )
        sets = np.column_stack(
            [*(np.full_like(functions, hidden_function) for hidden_function in prefix.functions), functions]
        )
        images = np.sort(get_symmetries(model).compute_images(sets), axis=1).astype(np.int64)
        keys = sum(images[:, index] << 16 * index for index in range(hidden_count + 1))
        for key, function, unit in zip(np.min(keys, axis=1).tolist(), functions.tolist(), cheapest, strict=True):
            cost = prefix.cost + int(units.costs[unit])
            if function not in (*_TRIVIAL_FUNCTIONS, *prefix.functions) and (
                key not in extended or cost < extended[key].cost
            ):
                extended[key] = EnumeratedNet(
                    cost, (*prefix.functions, function), (*prefix.unit_texts, units.format_unit(unit))
                )
    return sorted(extended.values())


@cache
def _enumerate_units(model: Model, signal_count: int, max_weight: int) -> UnitCatalog:
    """Return the units of `model` over `signal_count` signals whose weights are at most `max_weight` in magnitude."""
    descending_weights = np.array(list(combinations_with_replacement(range(max_weight, -1, -1), signal_count)), np.int8)
    pairs = [(weights, threshold) for weights in descending_weights for threshold in range(int(weights.sum()) + 2)]
    sorted_units = _build_catalog(*map(np.array, zip(*pairs, strict=True)))
    orders = np.array(list(permutations(range(signal_count))))
    permuted = [np.unique(weights[orders], axis=0) for weights in sorted_units.weights]
    weights, thresholds = np.concatenate(permuted), np.repeat(sorted_units.thresholds, list(map(len, permuted)))
    for x in range(signal_count):
        selected = weights[:, x] == 0 if model == "mp" else weights[:, x] > 0
        changed, lowered = weights[selected], thresholds[selected] - weights[selected, x]
        changed[:, x] = _VETO if model == "mp" else -changed[:, x]
        weights, thresholds = np.concatenate([weights, changed]), np.concatenate([thresholds, lowered])
    return _build_catalog(weights, thresholds)


def _build_catalog(weights: NDArray[np.int8], thresholds: NDArray[np.int64]) -> UnitCatalog:
    """Return the cheapest unit for each distinct function. A veto is a negative weight that no sum can compensate."""
    signal_count = weights.shape[1]
    hidden_first_columns = create_input_columns(signal_count)[
        [*range(signal_count - INPUT_COUNT, signal_count), *reversed(range(signal_count - INPUT_COUNT))]
    ]
    fires = weights.astype(np.float32) @ hidden_first_columns.astype(np.float32) >= thresholds[:, None]
    cofactors = np.packbits(fires, axis=1, bitorder="little").view("<u2")
    magnitudes = np.where(weights == _VETO, 0, np.abs(weights))
    costs = (_SYNAPSE_COST * np.count_nonzero(weights, axis=1) + magnitudes.sum(axis=1)).astype(np.int16)
    order = np.argsort(costs, kind="stable")
    retained = order[np.sort(np.unique(cofactors[order].view(f"V{cofactors[0].nbytes}"), return_index=True)[1])]
    return UnitCatalog(
        weights[retained], thresholds[retained], costs[retained], np.ascontiguousarray(cofactors[retained].T)
    )


if __name__ == "__main__":
    for name in get_args(Model):
        get_table_path(name).write_text("\n".join(generate_table_lines(name, ROUNDS[name])) + "\n", encoding="ascii")
