"""Read Verilog: gates, assignments, simple registers and instances directly, and everything else through Yosys."""

from dataclasses import replace

import numpy as np

from mplogic.base import limits
from mplogic.formats.names import restore_metadata
from mplogic.formats.netlists.hierarchy import flatten_hierarchy
from mplogic.formats.netlists.verilog.declarations import (
    check_directives,
    check_signed_ports,
    check_top_level,
    describe_unused_macros,
    describe_unused_modules,
    find_modules,
    find_required_modules,
    parse_declarations,
)
from mplogic.formats.netlists.verilog.elaboration import ExpansionBudget
from mplogic.formats.netlists.verilog.parameters import extract_fixed_parameters
from mplogic.formats.netlists.verilog.statements import StatementParser
from mplogic.formats.netlists.verilog.tokens import NotStructuralError, TokenStream
from mplogic.formats.source_file import SourceFile
from mplogic.graph.graph import Integers
from mplogic.net.interface import Interface
from mplogic.spec.spec import Spec

_WIRES_PER_TOKEN = 8  # The expansion budget grows by this much per token, so that long files are not rejected.


def read_verilog(file: SourceFile) -> Spec:
    """Return the spec of the top module of a Verilog file. The clock is not among its inputs.

    >>> read_verilog(SourceFile("not.v", b"module m(input [1:0] a, output y); assign y = ~&a; endmodule")).inputs
    ('a[1]', 'a[0]')
    """
    try:
        spec = _read_structural(file)
    except NotStructuralError as reason:
        from mplogic.formats.netlists.verilog.yosys import read_through_yosys

        spec = read_through_yosys(file, reason)
    return restore_metadata(remove_clock_input(file, spec), file.text)


def _read_structural(file: SourceFile) -> Spec:
    """Return the spec of the top module. Raise `NotStructuralError` if the file needs Yosys."""
    text, parameters = extract_fixed_parameters("\n".join(file.lines))
    tokens = TokenStream(file, text)
    check_directives(tokens)
    spans = find_modules(tokens)
    check_top_level(tokens)
    required = find_required_modules(tokens, spans)
    module_declarations = {name: parse_declarations(tokens, spans[name].start) for name in required}
    for name, declarations in module_declarations.items():
        check_signed_ports(tokens, declarations, spans[name], is_top=name == required[0])
    if parameters and required[0] != next(iter(spans)) or file.options.verilog.parameters - parameters.items():
        raise tokens.make_unsupported_error("a parameter", tokens.lines[spans[required[0]].start])
    budget = ExpansionBudget(limits.EXPANDED_WIRES + _WIRES_PER_TOKEN * len(tokens.lexemes))
    modules = {
        name: StatementParser(tokens, module_declarations[name], module_declarations, budget).parse_module()
        for name in required
    }
    spec = flatten_hierarchy(required[0], modules).build_spec(used_only=True)
    notes = *spec.notes, *describe_unused_modules(tokens, required), *describe_unused_macros(file, [])
    ports = module_declarations[required[0]].list_ports()
    return replace(spec, notes=notes, module=Interface(required[0], ports, tuple(parameters.items())))


def remove_clock_input(file: SourceFile, spec: Spec) -> Spec:
    """Return `spec` with its clock moved from the inputs to `module`. Each step of a net is one clock cycle."""
    if spec.clock is None or spec.module is None:
        return spec
    clock_index = spec.inputs.index(spec.clock.name)
    graph, node = spec.logic, clock_index + 1

    def renumber_literals(literals: Integers) -> Integers:
        if (literals >> 1 == node).any():
            raise file.make_error(
                f"the clock {spec.inputs[clock_index]!r} is also read as data, which is not supported"
            )
        return literals - 2 * (literals >> 1 > node)

    logic = graph._replace(
        input_count=graph.input_count - 1,
        kind=np.delete(graph.kind, node),
        start=np.delete(graph.start, node),
        threshold=np.delete(graph.threshold, node),
        fanin=renumber_literals(graph.fanin),
        outputs=renumber_literals(graph.outputs),
        delayed=renumber_literals(graph.delayed),
    )
    note = f"each step is one tick of the clock {spec.inputs[clock_index]!r}, which is not among the inputs"
    inputs = spec.inputs[:clock_index] + spec.inputs[clock_index + 1 :]
    module = spec.module._replace(clock=spec.clock)
    return replace(spec, inputs=inputs, logic=logic, notes=(*spec.notes, note), clock=None, module=module)
