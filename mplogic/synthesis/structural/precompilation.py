"""Compiling the largest kernels in parallel, while the first passes run."""

from mplogic.jit.kernels import is_cached, precompile_async
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.passes import collapse, gate_resubstitution, mapping, unit_resubstitution
from mplogic.synthesis.structural.passes.cover import create_cover
from mplogic.synthesis.structural.windows.workspace import create_workspace


def precompile_kernels(rewriter: Rewriter, include_mapping: bool) -> None:
    """Start compiling the kernels that `rewriter` will need, slowest first. Only the argument types matter."""
    net = rewriter.net
    if not rewriter.use_jit or is_cached(collapse.collapse_all, net):  # the last kernel to be used
        return
    workspace = create_workspace(net, rewriter.patterns, rewriter.output_care, Params())
    precompile_async(unit_resubstitution.run_resubstitution, net, workspace, 0)
    precompile_async(gate_resubstitution.run_resubstitution, net, workspace, gate_resubstitution.create_chain(), 0)
    if include_mapping:
        precompile_async(mapping.run_mapping_round, net, create_cover(net, 1), 0, 0, 0)
    precompile_async(collapse.collapse_all, net)
