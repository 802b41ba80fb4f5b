"""Prove with a few truth-table rows that an output cannot be computed by a single unit."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mplogic.base.messages import format_option
from mplogic.learning.samples import make_truth_table_samples
from mplogic.learning.separation import Overlap, find_overlap
from mplogic.spec.spec import Source

MAX_EXPLAINED_INPUTS = 16


def explain_nonseparability(source: Source, model: str = "mp") -> Iterator[str]:
    """Yield, for each output that no single unit of `model` computes from the inputs, the rows that prove it.

    >>> import mplogic
    >>> print(*list(explain_nonseparability(mplogic.read("a ^ b")))[:3], sep="\\n")
    y is not one unit, whatever the weights. These rows prove it:
      y=1: a=0 b=1
      y=1: a=1 b=0
    """
    if source.has_delays or not 0 < len(source.inputs) <= MAX_EXPLAINED_INPUTS:
        yield f"Reasons are looked for only in logic without delays that has 1 to {MAX_EXPLAINED_INPUTS} inputs."
        return
    samples, unexplained = make_truth_table_samples(source), []
    for index, name in enumerate(samples.outputs):
        fires, care_rows = samples.columns[index] == 1, samples.get_care_indices(index)
        # A veto is a large negative weight, so a proof for weights of either sign holds in both models.
        overlap = _find_binate_witness(fires, care_rows) or find_overlap(samples.rows, fires, care_rows)
        lines: Sequence[str] = ()
        if overlap and overlap.proved:
            lines = [f"{name} is not one unit, whatever the weights. These rows prove it:"]
            lines += overlap.format_lines(samples.format_location, f"{name}=1", f"{name}=0")
        elif model == "mp" and not overlap:
            lines = [
                *_explain_mp_infeasibility(name, source.inputs, samples.rows, fires, care_rows, samples.format_location)
            ]
        yield from lines
        unexplained += [name] * (not lines)
    if unexplained:
        output_names = "each output" if len(unexplained) == len(samples.outputs) > 1 else ", ".join(unexplained[:20])
        yield f"Found no reason why {output_names} cannot be one unit, given any weights and any number of synapses."


def _explain_mp_infeasibility(
    name: str,
    inputs: Sequence[str],
    rows: np.ndarray,
    fires: np.ndarray,
    care_rows: np.ndarray,
    format_row: Callable[[int], str],
) -> Iterator[str]:
    """Yield why positive weights and vetoes cannot compute output `name` as signed weights do, if they cannot.

    `fires` is its truth table, and `care_rows` the indices of its specified rows. An input can veto only if it is 0
    wherever the output is 1. With those inputs at 0, the others can only increase the sum.
    """
    on_set, off_set = np.zeros((2, len(rows)), bool)
    on_set[care_rows], off_set[care_rows] = fires[care_rows], ~fires[care_rows]
    veto_mask = ~int(np.bitwise_or.reduce(np.flatnonzero(on_set)))
    unvetoed = np.arange(len(rows)) & veto_mask == 0
    must_fire, must_not_fire = (
        _compute_upward_closure(on_set) & unvetoed,
        _compute_upward_closure((off_set & unvetoed)[::-1])[::-1],
    )
    summary = (
        f"{name} is one unit with weights of either sign ({format_option('model', 'threshold')}), but not with vetoes."
    )
    if (must_fire & off_set).any():
        high = int((must_fire & off_set).argmax())
        low = int(np.flatnonzero(on_set & (np.arange(len(rows)) & ~high == 0))[-1])
        raised_bits = [bit for bit in reversed(range(len(inputs))) if (high ^ low) >> bit & 1]
        yield summary
        yield from (f"  {name}=1: {format_row(low)}", f"  {name}=0: {format_row(high)}")
        names = " and ".join(inputs[-1 - bit] for bit in raised_bits)
        yield f"Turning {names} on turns {name} off, which no positive weight can do. That takes an inhibitor."
        for bit in raised_bits:
            row, input_name = int((on_set & (np.arange(len(rows)) >> bit & 1 == 1)).argmax()), inputs[-1 - bit]
            yield f"But an inhibitor vetoes whenever it is on, and {input_name} does not:"
            yield f"  {name}=1: {format_row(row)}"
    elif (overlap := find_overlap(rows, must_fire, np.flatnonzero(must_fire | must_not_fire))) and overlap.proved:
        yield f"{summary} Positive weights would have to give these rows, of which some are don't cares:"
        yield from overlap.format_lines(format_row, f"{name}=1", f"{name}=0")


def _compute_upward_closure(marked: np.ndarray) -> np.ndarray:
    """Return the mask of the `marked` truth-table rows and of all rows reached from them by turning inputs on."""
    marked = marked.copy()
    for bit in range(len(marked).bit_length() - 1):
        halves = marked.reshape(-1, 2, 1 << bit)
        halves[:, 1] |= halves[:, 0]
    return marked


def _find_binate_witness(fires: np.ndarray, care_rows: np.ndarray) -> Overlap | None:
    """Return four rows on which one input turns the output both on and off, which is the shortest proof, or None."""
    care_mask = np.zeros(len(fires), bool)
    care_mask[care_rows] = True
    for bit in reversed(range(len(fires).bit_length() - 1)):
        low = care_rows[care_rows >> bit & 1 == 0]
        low = low[care_mask[low + (1 << bit)]]
        high = low + (1 << bit)
        rising, falling = np.flatnonzero(fires[high] > fires[low]), np.flatnonzero(fires[high] < fires[low])
        if len(rising) and len(falling):
            on_set, off_set = (high[rising[0]], low[falling[0]]), (low[rising[0]], high[falling[0]])
            return Overlap(dict.fromkeys(sorted(map(int, on_set)), 1), dict.fromkeys(sorted(map(int, off_set)), 1))
    return None
