"""Match the inputs and outputs of two sources."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_option
from mplogic.base.unique_names import make_name_unique
from mplogic.spec.spec import Source, Spec


class PortMatching(NamedTuple):
    inputs: tuple[str, ...]
    """The union of both sources' inputs."""
    left_inputs: tuple[int, ...]
    right_inputs: tuple[int, ...]
    """For each input of that source, its position in `inputs`."""
    left_outputs: tuple[int, ...]
    right_outputs: tuple[int, ...]
    """For each pair of outputs to compare, its position among that source's outputs."""
    notes: tuple[str, ...]
    """Notes for the user about the matching."""


def match_ports(left: Source, right: Source, outputs: Iterable[str] | None = None) -> PortMatching:
    """Match ports by name, or by position if either source has no names. `outputs` names the outputs to compare.

    Single outputs match regardless of their names. An input that only one side has is a free variable. An output that
    only one side has raises `InputError`, unless `outputs` excludes it.

    >>> from mplogic.net.net import Net
    >>> match_ports(Net(["a", "b"], {"y": "a"}, []), Net(["c", "a"], {"z": "a"}, []))[:3]
    (('a', 'b', 'c'), (0, 1), (2, 0))
    """
    by_position = not (_has_names(left) and _has_names(right)) and not _have_same_numbering(left, right)
    inputs, left_inputs, right_inputs = (
        _match_inputs_by_position(left, right) if by_position else _match_inputs_by_name(left, right)
    )
    selected_outputs = (
        None if outputs is None else list(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
    )
    pairs = _match_outputs(list(left.outputs), list(right.outputs), selected_outputs, by_position)
    notes = ["inputs and outputs were paired by position, because a source has no names"] * by_position
    for side, side_inputs, other_inputs in (
        ("first", left_inputs, set(right_inputs)),
        ("second", right_inputs, set(left_inputs)),
    ):
        if free_inputs := [inputs[index] for index in side_inputs if index not in other_inputs]:
            notes.append(f"only the {side} source has the {format_list('input', free_inputs)}")
    for side, source in ("first", left), ("second", right):
        if not isinstance(source, Spec) and not source.bipolar.isdisjoint([*source.inputs, *source.outputs.values()]):
            notes.append(f"0 stands for the -1 of the {side} source")
    left_outputs, right_outputs = tuple(a for a, _ in pairs), tuple(b for _, b in pairs)
    return PortMatching(
        tuple(inputs), tuple(left_inputs), tuple(right_inputs), left_outputs, right_outputs, tuple(notes)
    )


def _has_names(source: Source) -> bool:
    return source.named if isinstance(source, Spec) else not _has_numbered_inputs(source)


def _has_numbered_inputs(source: Source) -> bool:
    """Return whether the inputs are named 1, 2, 3 and so on, as in threshold netlists.

    Such names are only positions.
    """
    return bool(source.inputs) and all(name == str(index) for index, name in enumerate(source.inputs, 1))


def _have_same_numbering(left: Source, right: Source) -> bool:
    """Return whether both sources use the same numbers as port names, so that they can be matched by name."""
    is_numbered = _has_numbered_inputs(left) or _has_numbered_inputs(right)
    return is_numbered and set(left.inputs) == set(right.inputs) and not set(left.outputs).isdisjoint(right.outputs)


def _match_inputs_by_name(left: Source, right: Source) -> tuple[list[str], Sequence[int], Sequence[int]]:
    """Return the union of the input names, and each side's indices into it."""
    position = {name: index for index, name in enumerate(dict.fromkeys([*left.inputs, *right.inputs]))}
    return list(position), range(len(left.inputs)), [position[name] for name in right.inputs]


def _match_inputs_by_position(left: Source, right: Source) -> tuple[list[str], Sequence[int], Sequence[int]]:
    """Return the input names, preferably those of a side that has names, and each side's indices into them."""
    named_source, other = (right, left) if _has_names(right) else (left, right)
    names = dict.fromkeys(named_source.inputs)
    for name in other.inputs[len(names) :]:
        names[make_name_unique(name, names)] = None
    return list(names), range(len(left.inputs)), range(len(right.inputs))


def _match_outputs(
    left: list[str], right: list[str], selected_outputs: list[str] | None, by_position: bool
) -> list[tuple[int, int]]:
    """Return the index pairs of the outputs to compare. If `selected_outputs` is None, all outputs must match."""
    left_index, right_index = ({name: index for index, name in enumerate(names)} for names in (left, right))
    if selected_outputs == []:
        raise InputError(f"{format_option('outputs')} names no output, so there is nothing to compare")
    if unknown := [name for name in selected_outputs or () if name not in left_index and name not in right_index]:
        available = format_list("output", list(left_index | right_index))
        raise InputError(f"neither source has the {format_list('output', unknown)}; they have the {available}")
    if by_position:
        indices = (
            range(max(len(left), len(right)))
            if selected_outputs is None
            else map((right_index | left_index).__getitem__, selected_outputs)
        )
        pairs = [(index, index) for index in dict.fromkeys(indices)]
        if any(index >= min(len(left), len(right)) for index, _ in pairs):
            raise InputError(
                f"outputs pair by position because a source has no names, but the first has {len(left)} "
                f"and the second {len(right)}; name those to compare with {format_option('outputs')}"
            )
        return pairs
    compared_names = list(left_index | right_index) if selected_outputs is None else selected_outputs
    left_names, right_names = (
        [name for name in compared_names if name in names] for names in (left_index, right_index)
    )
    if left_names == right_names:
        return [(left_index[name], right_index[name]) for name in compared_names]
    if len(left_names or left) == len(right_names or right) == 1:
        a, b = (left_names or left)[0], (right_names or right)[0]
        if a not in right_index and b not in left_index:  # a name that both sides have matches only itself
            return [(left_index[a], right_index[b])]
    unmatched = {
        "first": [n for n in left_names if n not in right_index],
        "second": [n for n in right_names if n not in left_index],
    }
    problems = [
        f"only the {side} source has the {format_list('output', names)}" for side, names in unmatched.items() if names
    ]
    raise InputError(f"{', and '.join(problems)}; name those to compare with {format_option('outputs')}")
