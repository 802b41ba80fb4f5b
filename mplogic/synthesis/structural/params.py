"""Tuning parameters of the structural passes. A name that ends in `_percent` is a probability in percent."""

from typing import NamedTuple


class Params(NamedTuple):
    # Windows
    min_leaves: int = 7
    extra_leaves: int = 3
    """A window has `min_leaves` leaves plus a random number up to `extra_leaves`."""
    max_leaves: int = 13
    """The hard limit on leaves. A network with at most this many inputs uses them as the leaves."""
    max_side_divisors: int = 20
    """The maximum number of divisors outside the root's cone."""
    max_fanouts_visited: int = 12
    """The number of fanouts of each divisor that are searched for side divisors."""

    # Sampled windows
    sampled_percent: int = 0
    """Probability of a window over the sampled patterns, which covers the whole network but needs the solver."""
    max_region_nodes: int = 40
    """The maximum number of nodes beyond the root's fanouts that are searched for observability don't cares."""
    near_leaves: int = 3
    max_distant_leaves: int = 14
    max_examined_nodes: int = 35
    """Beyond its cut, a window takes the `near_leaves` nearest nodes, and at most `max_distant_leaves` in total from
    the `max_examined_nodes` that it examines.
    """
    max_marked_fanout: int = 400
    """If more nodes than this depend on the root, only its fanin cone is searched."""

    # Gate resubstitution
    max_replaced_gates: int = 6
    """The maximum number of gates of the root's MFFC that are replaced with it."""
    fanout_priority: int = 64
    """The priority of a divisor for each of its fanouts, against random noise of up to 96."""
    masking_input: int = -1
    """A gate that reads this input is not a divisor; -1 for none. See `dont_care_masks.py`."""
    max_paired_literals: int = 24
    """The maximum number of literals whose pairwise products are tried."""

    # Fitting
    mffc_cost: int = 48
    """The cost of reading a divisor, per MFFC unit that it keeps alive. A synapse costs 16."""
    sharing_cost: int = 160
    """A further cost of a divisor, divided by its fanout count, which steers fits away from nearly unused nodes."""
    cost_noise: int = 150
    """Each divisor's cost is raised by a random percentage up to this."""

    # Move acceptance
    uphill_percent: int = 75
    """Probability of accepting each `cost_model.COST_STEP` of cost increase, such as one more synapse."""

    # Unit resubstitution
    max_collapse_fanin: int = 7
    """The maximum fan-in that collapsing may produce. Wide nodes fit no window, so wide collapses are done last."""
    max_collapse_fanouts: int = 16
    """The maximum number of fanouts that a node is collapsed into."""
    max_refit_fanouts: int = 4
    """The maximum number of fanouts that are refitted to eliminate a node."""
    eliminate_percent: int = 70
    """Probability of trying to eliminate a node by refitting its fanouts."""
    replace_percent: int = 70
    """Probability of replacing a hidden unit in the root's MFFC by a new one."""
    replace_two_percent: int = 75
    """Probability that such a replacement removes two hidden units."""
    keep_term_percent: int = 80
    """Probability that such a replacement keeps each other term of the root."""
    new_term_percent: int = 40
    """Probability that such a replacement gives the root one more term."""
    extract_percent: int = 0
    """Probability of extracting terms of the root into a new hidden unit."""
    phase_percent: int = 10
    """Probability (`threshold` model) of complementing the root and, if weight is the goal, inverting a source."""
    reduce_level_percent: int = 0
    """Probability of refitting a critical root at a lower level. If nonzero, the depth limit follows the depth down."""
    split_percent: int = 40
    """Probability of expressing the root as a sum with a new hidden unit."""
    complement_percent: int = 45
    """Probability, in the `mp` model, of replacing the root by its complement."""
    refit_percent: int = 50
    """Probability of refitting the root with new random costs."""
    exclude_percent: int = 40
    """Probability that such a refit excludes one of the root's sources."""
