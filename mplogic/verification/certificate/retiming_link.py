"""The last link of a proof for a net with delays: the net is a retiming of the proof's units and delay lines."""

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.verification.certificate.linear_forms import LinearForms
from mplogic.verification.certificate.saved_proof import SavedProof
from mplogic.verification.sequential.retiming_check import UnitOrigin, find_retiming_error


def is_retimed(forms: LinearForms, saved_proof: SavedProof, net: Net) -> bool:
    """Return whether `net` is the retiming of the units in `forms` that `saved_proof.copies` describes.

    `net` must have the proof's inputs and outputs, in the same order.
    """
    prefix = "#" * (1 + max(map(len, net.inputs), default=0))

    def get_name(node: int) -> str:
        return net.inputs[node] if 0 <= node < len(net.inputs) else f"{prefix}{node}"

    def build_unit(node: int, is_port: bool = False, start: int = 0) -> Unit:
        weights, threshold, vetoes = forms.build_inequality(node, is_port)
        synapses = [Synapse(get_name(source), weight) for source, weight in weights.items()]
        return Unit(
            get_name(node), threshold, synapses + [Synapse(get_name(veto), inhibits=True) for veto in vetoes], start
        )

    first_port = len(net.inputs) + len(saved_proof.delays)
    units = [build_unit(node) for node in saved_proof.units.tolist()]
    units += [build_unit(port, is_port=True) for port in range(first_port, first_port + len(net.outputs))]
    for index, (steps, initial) in enumerate(saved_proof.delays):
        entry = build_unit(first_port + len(net.outputs) + index, is_port=True, start=initial)
        units += [entry, Unit(get_name(len(net.inputs) + index), 1, [Synapse(entry.name, delay=steps)])]
    try:
        closed_net = Net(
            net.inputs, {output: get_name(port) for port, output in enumerate(net.outputs, first_port)}, units
        )
    except InputError:
        return False
    unit_names = {unit.name for unit in net.units}
    origins = {
        x.unit: UnitOrigin(get_name(x.node), x.lag)
        for x in saved_proof.copies
        if x.unit in unit_names and abs(x.lag) <= limits.DELAY
    }
    return find_retiming_error(closed_net, net, origins) is None
