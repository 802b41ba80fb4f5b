"""Pair the inputs and outputs of a submitted net with those of the answer key."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_suggestion
from mplogic.formats.native.listing.reader import Listing
from mplogic.learning.rule_base import NameAllocator
from mplogic.net.net import Net
from mplogic.net.unit import Unit


@dataclass(frozen=True)
class Pairing:
    """A net under its own names, with an input and an output for each of the key's, in the key's order."""

    net: Net
    key_inputs: Sequence[str]
    key_outputs: Sequence[str]
    free_inputs: Sequence[int]
    free_outputs: Sequence[int]
    """The indices that no name determines, and that may therefore be permuted."""
    abbreviated_outputs: Sequence[int]
    unpaired_notes: Sequence[str]
    method: str = "order"

    def reorder_ports(self, input_order: Sequence[int], output_order: Sequence[int]) -> Pairing:
        """Return the pairing with the net's ports permuted.

        Each order has the index of the net's port for each of the key's.
        """
        outputs = list(self.net.outputs.items())
        inputs = [self.net.inputs[index] for index in input_order]
        net = rename_signals(self.net, {}, inputs, dict(outputs[index] for index in output_order))
        return replace(self, net=net, method="function")

    def format_notes(self) -> list[str]:
        notes = []
        if self.free_inputs:
            pairs = _format_pairs(self.net.inputs, self.key_inputs, self.free_inputs)
            notes.append(f"inputs paired by {self.method}: {pairs}")
        if len(self.key_outputs) > 1 and (indices := sorted([*self.free_outputs, *self.abbreviated_outputs])):
            method = f" by {self.method}" if self.free_outputs else ""
            notes.append(f"outputs paired{method}: {_format_pairs(list(self.net.outputs), self.key_outputs, indices)}")
        return [*notes, *self.unpaired_notes]


def pair_ports(listing: Listing, inputs: Sequence[str], outputs: Sequence[str]) -> Pairing:
    """Pair the ports of the net in `listing` with the key's `inputs` and `outputs`: by name, and the rest by order.

    If the listing declares its outputs, no hidden unit is paired.
    """
    net, notes = listing.net, list[str]()
    key_name_by_input, unnamed_inputs = _pair_inputs(listing, inputs)
    paired_outputs, unnamed_outputs, abbreviated_outputs = _pair_outputs(listing, outputs, notes)
    input_by_key_name = {key_name: net_name for net_name, key_name in reversed(key_name_by_input.items())}
    if missing := [name for name in inputs if name not in input_by_key_name]:
        for name in filter(None, (_find_matching_name(name, listing.named_numbers) for name in missing)):
            raise InputError(f"{name} is an input of the key, but is given a value", listing.locate_name(name))
        notes.append(f"the net does not read the {format_list('input', missing)}")
    names = NameAllocator([*net.input_signals, *(unit.name for unit in net.units)])
    ordered_inputs = tuple(input_by_key_name.get(name) or names.allocate_name(name) for name in inputs)
    if ordered_inputs != net.inputs or list(paired_outputs) != list(net.outputs):
        net = rename_signals(
            net,
            {net_name: input_by_key_name[key_name] for net_name, key_name in key_name_by_input.items()},
            ordered_inputs,
            paired_outputs,
        )
    return Pairing(
        net,
        inputs,
        outputs,
        free_inputs=[index for index, name in enumerate(inputs) if name in unnamed_inputs],
        free_outputs=[index for index, name in enumerate(outputs) if name in unnamed_outputs],
        abbreviated_outputs=[index for index, name in enumerate(outputs) if name in abbreviated_outputs],
        unpaired_notes=notes,
    )


def rename_signals(net: Net, new_names: Mapping[str, str], inputs: Sequence[str], outputs: Mapping[str, str]) -> Net:
    """Return `net` with its signals renamed by `new_names`, and with these ports.

    `inputs` are new names. `outputs` maps each output name to a signal's old name.
    """

    def rename_unit(unit: Unit) -> Unit:
        synapses = [synapse._replace(source=new_names.get(synapse.source, synapse.source)) for synapse in unit.synapses]
        return Unit(new_names.get(unit.name, unit.name), unit.threshold, synapses, unit.start, unit.transfer, unit.gain)

    return replace(
        net,
        inputs=tuple(inputs),
        outputs={name: new_names.get(source, source) for name, source in outputs.items()},
        units=tuple(map(rename_unit, net.units)),
        scaling={new_names.get(name, name): scaling for name, scaling in net.scaling.items()},
    )


def _normalize_name(name: str) -> str:
    """Return `name` without case or subscript notation: `X_1`, `x₁` and `x[1]` all become `x1`."""
    return re.sub(r"[_\[\]]", "", unicodedata.normalize("NFKC", name).casefold())


def _find_matching_name(name: str, candidates: Sequence[str]) -> str | None:
    """Return `name` if it is in `candidates`, else the only candidate that equals it after normalization, or None."""
    matches = (
        [name]
        if name in candidates
        else [candidate for candidate in candidates if _normalize_name(candidate) == _normalize_name(name)]
    )
    return matches[0] if len(matches) == 1 else None


def _pair_inputs(listing: Listing, key_inputs: Sequence[str]) -> tuple[dict[str, str], set[str]]:
    """Return the key's input for each input of the net, and the key's inputs that were paired by order."""
    net = listing.net
    matches = {name: match for name in net.inputs if (match := _find_matching_name(name, key_inputs))}
    if len(matches) == len(net.inputs):
        return matches, set()
    if (
        len(net.inputs) == len(key_inputs)
        and len({re.sub(r"\d+$", "#", _normalize_name(name)) for name in net.inputs}) == 1
    ):
        matches = {}  # x0, x1 against x1, x2: the numbers only give the order
    net_names, key_names = (
        [name for name in net.inputs if name not in matches],
        [name for name in key_inputs if name not in matches.values()],
    )
    if len(net_names) == len(key_names):
        return matches | dict(zip(net_names, key_names, strict=True)), set(key_names)
    if len(net_names) < len(key_names) or not matches:
        raise InputError(
            f"the net has the {format_list('input', net.inputs)}, but the key has the "
            f"{format_list('input', key_inputs)}",
            listing.locate_name(net_names[0]),
        )
    suggestion_text = format_suggestion(net_names[0], [*(unit.name for unit in net.units), *key_inputs])
    raise InputError(
        f"{net_names[0]} is neither a unit nor among the key's {format_list('input', key_inputs)}{suggestion_text}",
        listing.locate_name(net_names[0]),
    )


def _pair_outputs(
    listing: Listing, key_outputs: Sequence[str], notes: list[str]
) -> tuple[dict[str, str], set[str], set[str]]:
    """Return a map from the net's output names to their signals, in the order of `key_outputs`.

    Also return the key's outputs that were paired by order, and those paired by abbreviation. Unpaired outputs of the
    net are reported in `notes`.
    """
    net = listing.net
    signals = dict(net.outputs)
    if not listing.has_declared_outputs and len(signals) != len(
        key_outputs
    ):  # an output that another unit reads is found by name
        signals = {unit.name: unit.name for unit in net.units} | signals
    matches: dict[str, str] = {}

    def match_candidates(candidates: Sequence[str], allows_abbreviation: bool = False) -> None:
        for name in [name for name in key_outputs if name not in matches]:
            unmatched = [candidate for candidate in candidates if candidate not in matches.values()]
            abbreviations = [
                net_names for net_names in unmatched if allows_abbreviation and _is_abbreviation(net_names, name)
            ]
            if net_names := abbreviations[0] if len(abbreviations) == 1 else _find_matching_name(name, unmatched):
                matches[name] = net_names

    match_candidates(list(net.outputs))
    match_candidates(list(signals))
    paired_by_name = set(matches)
    if len(key_outputs) > 1:
        match_candidates(list(signals), allows_abbreviation=True)
    net_names, key_names = (
        [name for name in net.outputs if name not in matches.values()],
        [name for name in key_outputs if name not in matches],
    )
    if key_names and len(net_names) != len(key_names):
        problem = (
            f"the net has the {format_list('output', list(net.outputs))}, but the key has the "
            f"{format_list('output', key_outputs)}"
        )
        suggestion = "give the units those names, or list the outputs on a line: outputs ..."
        raise InputError(f"{problem}; {suggestion}", listing.locate_name(next(iter(net.outputs), "")))
    if net_names and not key_names:
        notes.append(f"the key has nothing to compare with the {format_list('output', net_names)}")
    abbreviated_outputs = matches.keys() - paired_by_name
    matches |= zip(key_names, net_names, strict=False)
    return {matches[name]: signals[matches[name]] for name in key_outputs}, set(key_names), abbreviated_outputs


def _is_abbreviation(left: str, right: str) -> bool:
    """Return whether either name is a prefix of the other after normalization, as with `sum` and `s`."""
    return _normalize_name(left).startswith(_normalize_name(right)) or _normalize_name(right).startswith(
        _normalize_name(left)
    )


def _format_pairs(net_names: Sequence[str], key_names: Sequence[str], indices: Sequence[int]) -> str:
    return ", ".join(f"{net_names[index]} as {key_names[index]}" for index in indices)
