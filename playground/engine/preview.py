"""A first net for a source with several outputs, found without a search."""

from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import finalize_net, is_legal_net
from mplogic.synthesis.final_check import build_verified_net
from mplogic.synthesis.functional.four_inputs.lookup import find_legal_minimal_net
from mplogic.synthesis.functional.reduced_spec import reduce_spec
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.result import SynthesisResult
from mplogic.synthesis.unit_operations import remap_sources


def join_minimal_nets(spec: Spec, options: Options) -> Net | None:
    """Return a proved net that consists of the stored minimal net of each output of `spec`.

    Return None unless `spec` is combinational, has several outputs and at most four inputs, and that net satisfies
    `options`. For one output, `compile` does the same lookup.
    """
    reduced = None if spec.is_timed or options.timing == "stepped" else reduce_spec(spec)
    if reduced is None or len(reduced.targets) < 2:
        return None
    input_count, units, outputs = len(reduced.support), list[IndexedUnit](), []
    for target in reduced.targets:
        if (output_net := find_legal_minimal_net(target[None], options)) is None:
            return None
        first_unit = input_count + len(units)
        signals = [*range(input_count), *range(first_unit, first_unit + len(output_net.units))]
        units += [remap_sources(unit, signals) for unit in output_net.units]
        outputs.append(signals[output_net.outputs[0]])
    net = reduced.expand_net(IndexedNet(input_count, tuple(units), tuple(outputs)))
    if not is_legal_net(net, options):
        return None
    return finalize_net(build_verified_net(spec, SynthesisResult(net), options, False), options)
