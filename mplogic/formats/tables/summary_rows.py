"""Find the rows of a table of samples that hold totals or means."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from mplogic.formats.tables.grid import Grid

_SUM_WORD = re.compile(
    r"(?i)\b(?:(?:grand |sub[- ]?)?totals?|sum|summe|gesamt|somme|suma|totale|итого|всего)\b"
    r"|[合总總小共][计計]|总和|합계|[Σ∑](?!\w)"
)
_MEAN_WORD = re.compile(r"(?i)mean|average|avg|mittelwert|moyenne|平均值?")


def find_total_rows(
    grid: Grid, columns: Sequence[Sequence[str]], parse_numbers: Callable[[int], np.ndarray]
) -> set[int]:
    """Return the indices of the rows that are named like `Total` and hold the sums of other rows.

    `parse_numbers` returns one of the `columns` of `grid`, by index, as floats. Raise if a row is ambiguous.
    """
    summary_words = _find_summary_rows(columns)
    if not summary_words or len(grid.rows) - len(summary_words) < 2:
        return set()
    numbers = np.column_stack([parse_numbers(index) for index in range(len(columns))])
    is_sample = np.ones(len(numbers), bool)
    is_sample[list(summary_words)] = False
    addends = np.where(np.isfinite(numbers) & is_sample[:, None], numbers, 0)
    sums, counts, group_start = addends.sum(axis=0), Counter(summary_words.values()), 0
    matches = {}
    for row, word in summary_words.items():
        group_sums, group_start = addends[group_start:row].sum(axis=0), row
        is_mean = _MEAN_WORD.fullmatch(word)
        candidates = [sums / is_sample.sum()] if is_mean else [sums, group_sums]
        tolerance = 0.05 if is_mean else 0.005  # both may be rounded
        is_finite = np.isfinite(numbers[row])
        matches[row] = is_finite.any() and any(
            np.allclose(numbers[row, is_finite], values[is_finite], rtol=tolerance, atol=0) for values in candidates
        )
    labels = {word for row, word in summary_words.items() if not matches[row]}
    total_rows = set()
    for row, word in summary_words.items():
        if word not in labels and _SUM_WORD.search(word):
            total_rows.add(row)
        elif counts[word] == 1 and (matches[row] or _SUM_WORD.fullmatch(word)):
            suggestion_text = (
                f"remove the row, or {f'rename {word!r} in' if word else 'fill in the empty cells of'} a sample"
            )
            raise grid.make_error(
                f"this row may summarize the other rows, or be a sample; {suggestion_text}", grid.lines[row]
            )
    return total_rows


def _find_summary_rows(columns: Sequence[Sequence[str]]) -> dict[int, str]:
    """Map each row index to its summary word, such as `Total`, or to "" for a last row that lacks its name."""
    summary_words: dict[int, str] = {}
    for cells in columns:
        words = {cell: cell.strip(" .:：*") for cell in set(cells) if not cell[-1:].isdigit()}
        words = {cell: word for cell, word in words.items() if _SUM_WORD.search(word) or _MEAN_WORD.fullmatch(word)}
        if words:
            summary_words |= {row: words[cell] for row, cell in enumerate(cells) if cell in words}
        if not cells[-1] and all(cells[:-1]):
            summary_words.setdefault(len(cells) - 1, "")
    return dict(sorted(summary_words.items()))
