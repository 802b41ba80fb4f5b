"""Measure the output error rate of the net of SOURCE when a unit is stuck, or when the weights vary.

examples:
  mplogic damage "a ^ b"
  mplogic damage "maj(a, b, c, d, e)" --vary 10 --vary 30
  mplogic damage circuits/timed/counter.logic --steps 100
  mplogic damage spirals.json --data circuits/spirals.csv --vary 1
"""

from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.cli import console, options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    add = parser.add_argument
    add("--data", metavar="FILE", help="a table of inputs to test; required for a net with real-valued inputs")
    add(
        "--vary",
        action="append",
        type=float,
        metavar="PERCENT",
        help="also perturb each weight by up to this percentage; repeatable",
    )
    add("--trials", type=int, default=100, metavar="N", help="number of nets with perturbed weights (default: 100)")
    add(
        "--samples",
        type=int,
        default=1024,
        metavar="N",
        help="number of random inputs, if the truth table is larger (default: 1024)",
    )
    add("--steps", type=int, default=32, metavar="N", help="steps in each run of a net with delays (default: 32)")
    add("--seed", type=int, default=0, metavar="N", help="random seed (default: 0)")
    add("--plot", metavar="FILE", help="plot the error rates (.svg .png .pdf)")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    settings = {name: getattr(arguments, name) for name in ("trials", "samples", "steps", "seed")}
    if arguments.plot:
        from mplogic.diagrams.plots.learning_plots import PLOT_EXTENSIONS, require_matplotlib

        options.check_output_paths([arguments.plot], PLOT_EXTENSIONS, arguments.source, arguments.data or "")
        require_matplotlib()
    net = options.read_net(arguments)
    result = api.damage(net, arguments.data, vary=arguments.vary or (), encoding=arguments.encoding, **settings)
    if arguments.json:
        stuck = {name: {"off": rates.off, "on": rates.on} for name, rates in result.stuck.items()}
        varied = [
            {"percent": percent, "mean": spread.mean, "worst": spread.worst, "flawless": spread.flawless}
            for percent, spread in result.varied.items()
        ]
        console.print_json({"method": result.method, "stuck": stuck, "varied": varied})
    else:
        console.print_result(str(result))
    if arguments.plot:
        result.plot(arguments.plot)
        console.print_note(f"wrote {arguments.plot}")
    return console.EXIT_SUCCESS
