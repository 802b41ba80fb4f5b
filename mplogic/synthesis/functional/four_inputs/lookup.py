"""Lookup of minimal nets in the four-input tables.

A table has one line for each symmetry class, in ascending order of net size: a representative function in hexadecimal,
then its units. A unit is a weight for each preceding signal (`!` for a veto), `>=` and a threshold.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.constraints import is_legal_net
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ON, ByteTable, count_inputs
from mplogic.synthesis.functional.four_inputs.symmetry import (
    FUNCTION_COUNT,
    INPUT_COUNT,
    ROW_BITS,
    ROW_COUNT,
    get_symmetries,
    list_class_members,
)
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Model, Options
from mplogic.synthesis.unit_operations import complement_unit, remap_sources


def get_table_path(model: Model) -> Path:
    return Path(__file__).with_name(f"{model}.txt")


def find_legal_minimal_net(targets: ByteTable, options: Options) -> IndexedNet | None:
    """Return the minimal net for `targets` if it is legal and has one output and at most four inputs, else None."""
    if len(targets) != 1 or count_inputs(targets) > INPUT_COUNT:
        return None
    net = get_minimal_net(targets[0], options.model)
    return net if is_legal_net(net, options) else None


def get_minimal_net(target: ByteTable, model: Model) -> IndexedNet:
    """Return a net with the fewest units, ignoring limits, for one output of up to four inputs that equals no input.

    >>> get_minimal_net(np.array([0, 1, 1, 0]), "mp").size[0]
    2
    """
    padded = np.repeat(target, ROW_COUNT // len(target))
    return _build_net(
        int((padded == ON) @ ROW_BITS), int((padded == DONT_CARE) @ ROW_BITS), count_inputs(target), model
    )


@lru_cache(256)
def _build_net(function: int, dont_care_mask: int, input_count: int, model: Model) -> IndexedNet:
    """Return the minimal net for the 16-bit table `function`, which depends only on the first `input_count` inputs."""
    if dont_care_mask:
        function = _find_best_completion(function, dont_care_mask, model)
    units = _decode_units(function, model)
    if input_count < INPUT_COUNT:
        # The padding inputs have no synapses, so only the units need new indices.
        signals = [*range(INPUT_COUNT), *range(input_count, input_count + len(units))]
        units = [remap_sources(unit, signals) for unit in units]
    return IndexedNet(input_count, tuple(units), (input_count + len(units) - 1,))


def _decode_units(function: int, model: Model) -> list[IndexedUnit]:
    """Return the units of the table line for the class of `function`, transformed to compute `function` itself."""
    members = list_class_members(model, function)
    index = int(_compute_representative_mask(model).take(members).argmax())
    complemented, symmetry = divmod(index, len(get_symmetries(model).order))
    order, flips = get_symmetries(model).order[symmetry].tolist(), get_symmetries(model).flips[symmetry].tolist()
    units = []
    for text in _load_table(model)[int(members[index])].split():
        weights_text, _, threshold_text = text.partition(">=")
        terms, threshold, vetoes = [], int(threshold_text), []
        for x, token in enumerate(weights_text.split(",")):
            signal, flipped = (order[x], flips[x]) if x < INPUT_COUNT else (x, 0)
            if token == "!":
                vetoes.append(signal)
            elif weight := int(token):
                terms.append((signal, -weight if flipped else weight))
                threshold -= weight * flipped
        units.append(IndexedUnit(tuple(sorted(terms)), threshold, tuple(sorted(vetoes))))
    if complemented:
        units[-1] = complement_unit(units[-1])
    return _normalize_polarities(units) if model == "threshold" else units


def _normalize_polarities(units: list[IndexedUnit]) -> list[IndexedUnit]:
    """Complement in place each hidden unit with a negative weight sum, since AND is more readable than NAND."""
    for index in range(len(units) - 1):
        if sum([weight for _, weight in units[index].terms]) < 0:
            units[index] = complement_unit(units[index])
            for reader in range(index + 1, len(units)):
                terms = dict(units[reader].terms)
                if weight := terms.get(INPUT_COUNT + index):
                    terms[INPUT_COUNT + index] = -weight
                    units[reader] = IndexedUnit(tuple(terms.items()), units[reader].threshold - weight)
    return units


def _find_best_completion(function: int, dont_care_mask: int, model: Model) -> int:
    """Return the function with the smallest net that equals `function` outside `dont_care_mask`."""
    ranked = _list_functions_by_size(model)
    return int(ranked[(ranked | dont_care_mask == function | dont_care_mask).argmax()])


@cache
def _load_table(model: Model) -> dict[int, str]:
    """Return the text of the units for each representative function."""
    return {int(line[:4], 16): line[5:] for line in get_table_path(model).read_text(encoding="ascii").splitlines()}


@cache
def _compute_representative_mask(model: Model) -> NDArray[np.bool_]:
    is_representative = np.zeros(FUNCTION_COUNT, bool)
    is_representative[list(_load_table(model))] = True
    return is_representative


@cache
def _list_functions_by_size(model: Model) -> NDArray[np.uint16]:
    """Return all functions in ascending order of net size."""
    return list_class_members(model, np.array(list(_load_table(model)), np.uint16)).ravel()
