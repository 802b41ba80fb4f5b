"""Cube operations for two-level logic: the prime cover of a threshold unit, and on-set/off-set conflict detection."""

import numpy as np

from mplogic.graph.bits import pack_bits

_MAX_CUBES = 64
_MAX_PAIRS_WITHOUT_SPLIT = 1 << 20
_WORDS_PER_BATCH = 1 << 20


def compute_prime_cubes(weights: tuple[int, ...], threshold: int) -> list[str] | None:
    """Return a threshold function's prime implicants as strings of 0, 1 and -, or None if they exceed `_MAX_CUBES`.

    Inputs are visited by descending absolute weight, so a cube is prime as soon as it reaches `threshold`.
    """
    order = sorted(range(len(weights)), key=lambda column: -abs(weights[column]))
    cubes = []
    pending = [("-" * len(weights), 0, threshold - sum(w for w in weights if w < 0), sum(map(abs, weights)))]
    while pending:
        cube, depth, deficit, remaining_weight = pending.pop()
        if deficit <= 0:
            cubes.append(cube)
        elif deficit <= remaining_weight:
            column = order[depth]
            weight, character = abs(weights[column]), "01"[weights[column] > 0]
            pending.append((cube, depth + 1, deficit, remaining_weight - weight))
            pending.append(
                (cube[:column] + character + cube[column + 1 :], depth + 1, deficit - weight, remaining_weight - weight)
            )
        if len(cubes) > _MAX_CUBES:
            return None
    return cubes


def find_conflicting_cubes(cubes: np.ndarray, on_set: np.ndarray, off_set: np.ndarray) -> tuple[int, int, int] | None:
    """Return (on-set cube, off-set cube, output) indices for two intersecting cubes that disagree, or None.

    The cubes are partitioned on an input for as long as that reduces the number of pairs to compare.

    Args:
        cubes: The ASCII codes of 0, 1 and -, with shape (cubes, inputs).
        on_set: Whether each cube is in each output's on-set, with shape (cubes, outputs).
        off_set: The same for the off-sets.
    """
    pending = [(np.flatnonzero(on_set.any(axis=1)), np.flatnonzero(off_set.any(axis=1)))]
    while pending:
        left, right = pending.pop()
        pair_count = len(left) * len(right)
        if pair_count > _MAX_PAIRS_WITHOUT_SPLIT and cubes.shape[1]:
            halves = [(cubes[left] != character, cubes[right] != character) for character in b"01"]
            split_pair_counts = np.add(*(a.sum(axis=0) * b.sum(axis=0) for a, b in halves))
            split_column = int(np.argmin(split_pair_counts))
            if split_pair_counts[split_column] < 0.75 * pair_count:
                pending += [(left[a[:, split_column]], right[b[:, split_column]]) for a, b in halves]
                continue
        if pair_count and (
            conflict := _find_conflict_pairwise(cubes[left], on_set[left], cubes[right], off_set[right])
        ):
            return int(left[conflict[0]]), int(right[conflict[1]]), conflict[2]
    return None


def _find_conflict_pairwise(
    left: np.ndarray, on_set: np.ndarray, right: np.ndarray, off_set: np.ndarray
) -> tuple[int, int, int] | None:
    """Return (`left` index, `right` index, output) for a conflict, or None. Compare 64 `right` cubes at a time.

    `on_set` belongs to the `left` cubes and `off_set` to the `right` cubes, as in `find_conflicting_cubes`.
    """
    off_masks = pack_bits(off_set.T)
    compatible_masks = {character: pack_bits((right != opposite).T) for character, opposite in (b"01", b"10")}
    batch_size = max(_WORDS_PER_BATCH // off_masks.shape[1], 1)
    for batch_start in range(0, len(left), batch_size):
        cubes, outputs = left[batch_start : batch_start + batch_size], on_set[batch_start : batch_start + batch_size]
        conflicts = np.zeros((len(cubes), off_masks.shape[1]), np.uint64)
        for output, mask in enumerate(off_masks):
            conflicts[outputs[:, output]] |= mask
        for character, masks in compatible_masks.items():
            for column, mask in enumerate(masks):
                conflicts[cubes[:, column] == character] &= mask
        for row, word in np.argwhere(conflicts)[:1].tolist():
            right_index = 64 * word + int(conflicts[row, word]).bit_length() - 1
            return batch_start + row, right_index, int(np.argmax(outputs[row] & off_set[right_index]))
    return None
