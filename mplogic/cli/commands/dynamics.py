"""Find the equilibria and cycles of SOURCE under constant inputs, and their basins of attraction.
The state is the source's own variables. With --optimize, --construction or --timing, it is the compiled net's units.

examples:
  mplogic dynamics circuits/timed/genes.bnet
  mplogic dynamics circuits/timed/oscillator.logic --set enable=1
  mplogic dynamics circuits/timed/counter.logic --set tick=1 -o states.svg
  mplogic dynamics circuits/timed/hopfield.net --order random
"""

from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.api.options import filter_state_options
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.cli import console, options
from mplogic.cli.assignments import parse_assignments


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    add = parser.add_argument
    add("--set", action="append", metavar="X=1", help="the constant value of an input (default: 0)")
    add("--order", choices=["together", "random"], default="together", help="random: update one bit at a time")
    add("--most", type=int, default=100, metavar="N", help="maximum number of attractors to list (default: 100)")
    options.add_output_argument(parser, "draw the state graph: .svg .png .pdf .dot")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    from mplogic.diagrams.state_diagrams import EXTENSIONS

    constant_inputs = parse_assignments(arguments.set, "--set")
    options.check_output_paths(arguments.output_paths, EXTENSIONS, arguments.source)
    compile_options = filter_state_options(options.get_compile_options(arguments))
    source = options.read_net(arguments) if compile_options else options.read_source(arguments)
    result = api.dynamics(source, constant_inputs, most=arguments.most, order=arguments.order)
    if arguments.json:
        attractors = [
            {
                "states": attractor.states,
                "length": attractor.length,
                "basin": attractor.basin,
                "holds_start": attractor.holds_start,
            }
            for attractor in result.attractors
        ]
        console.print_json(
            {
                "bits": result.bits,
                "inputs": result.inputs,
                "start": result.start,
                "equilibrium_count": result.equilibrium_count,
                "cycle_count": result.cycle_count,
                "complete": result.complete,
                "attractors": attractors,
            }
            | ({"order": result.order, "ambiguous_count": result.ambiguous_count} if result.order == "random" else {})
        )
    else:
        console.print_result(str(result))
    for path in arguments.output_paths:
        result.draw(path)
        console.print_note(f"wrote {path}")
    return (
        console.EXIT_SUCCESS if result.complete or len(result.attractors) == arguments.most else console.EXIT_UNDECIDED
    )


def draw_state_diagram(arguments: Namespace) -> int:
    """Run `mplogic draw --states`, and return its exit status."""
    from mplogic.diagrams.state_diagrams import EXTENSIONS

    if unused := [name for name in ("set", "style", "legend", "no_names", "caption") if getattr(arguments, name)]:
        raise InputError(
            f"{format_option(unused[0])} applies to the picture of a net, so it cannot be combined with --states"
        )
    options.check_output_paths(arguments.output_paths, EXTENSIONS, arguments.source)
    compile_options = options.get_compile_options(arguments)
    machine = api.automaton(options.read_net(arguments) if compile_options else options.read_source(arguments))
    for path in arguments.output_paths:
        machine.draw(path)
        console.print_note(f"wrote {path}")
    if arguments.json:
        console.print_json({"files": arguments.output_paths, "states": len(machine.states)})
    return console.EXIT_SUCCESS
