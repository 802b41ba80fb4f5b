"""Plot the geometry of each unit of SOURCE, which is compiled first unless it is a net.

A unit that reads two signals is a line among the corners of a square, and one that
reads three is a plane through a cube. Any other is shown on the line of its sums.
Without SOURCE, plot the functions that --transfer or --temperature selects.

examples:
  mplogic plot "a & b" -o and.svg
  mplogic plot mine.net --units h1,y -o planes.pdf
  mplogic plot "maj(a, b, c)" --sphere -o cap.png
  mplogic plot spirals.json --data spirals.csv --sphere -o covering.png
  mplogic plot letters.json --data noisy_letters.csv -o recall.png
  mplogic plot --transfer all -o transfer.svg
  mplogic plot --temperature 0.25,1,4 -o temperature.svg
"""

from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.cli import console, options
from mplogic.cli.assignments import parse_numbers

_PLOT_OPTIONS = ("units", "sphere", "data", "transfer", "gain", "temperature")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser, nargs="?")
    add = parser.add_argument
    options.add_output_argument(parser, ".svg .png .pdf; repeatable", required=True)
    add("--units", metavar="H,Y,...", help="the units to plot (default: all)")
    add("--sphere", action="store_true", help="show units as caps on the sphere")
    add("--data", metavar="FILE", help="samples to show, for a net with real-valued inputs; or cues for a memory")
    add("--transfer", metavar="NAME,...", help="plot the graphs of these transfer functions, or of all")
    add("--gain", type=float, metavar="C", help="with --transfer: the factor on the argument (default: 1)")
    add("--temperature", type=parse_numbers, metavar="T,...", help="plot a stochastic unit's probability of firing")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    from mplogic.diagrams.plots.learning_plots import PLOT_EXTENSIONS, require_matplotlib

    options.check_output_paths(arguments.output_paths, PLOT_EXTENSIONS, arguments.source or "", arguments.data or "")
    require_matplotlib()
    plot_options = {name: getattr(arguments, name) for name in _PLOT_OPTIONS}
    if arguments.source is None:
        net = None
        plot_options |= options.get_reading_options(arguments) | options.get_compile_options(arguments)
    else:
        net = options.read_net(arguments)
        plot_options["encoding"] = arguments.encoding
    for path in arguments.output_paths:
        api.plot(net, path, **plot_options)
        console.print_note(f"wrote {path}")
    if arguments.json:
        console.print_json({"files": arguments.output_paths})
    return console.EXIT_SUCCESS
