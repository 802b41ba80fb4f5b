"""Compile SOURCE for each goal and under tighter constraints, and list the Pareto-optimal nets.

The options apply to every net, and --time-limit is the total for all of
them. Ctrl-C ends the exploration with the nets so far.

examples:
  mplogic explore "a ^ b ^ c ^ d ^ e" --model threshold
  mplogic explore design.blif --by units,depth --plot costs.svg
  mplogic explore design.blif --pick 2 -o net.json
  mplogic explore design.blif -o "net{}.json"
"""

import os
from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count
from mplogic.cli import console, options, summary


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    add = parser.add_argument
    add("--by", metavar="COST,...", help="the costs to compare (default: units,synapses,depth,weights,tolerance)")
    add("--plot", metavar="FILE", help="plot the first cost against the others (.svg .png .pdf .tikz .tex)")
    add("--pick", type=int, metavar="N", help="the number of the listed net that -o writes")
    options.add_output_argument(
        parser, "write the net of --pick, or else every net, with its number replacing {} in the name"
    )
    options.add_compile_options(parser, include_goal=False)


def run_command(arguments: Namespace) -> int:
    from mplogic.formats.registry import WRITABLE_EXTENSIONS

    _check_output_arguments(arguments)
    with Deadline(arguments.time_limit).make_current():
        source = options.read_source(arguments)
        tradeoffs = api.explore(source, by=arguments.by, **options.get_compile_options(arguments))
    options.print_library_notes(tradeoffs[0])
    numbered = dict(enumerate(tradeoffs.choices, 1))
    if arguments.json:
        console.print_json(
            [
                summary.size_to_dict(net)
                | {"net": number, "options": net_options, "proved": bool(net.report and net.report.verdict)}
                for number, (net, net_options) in numbered.items()
            ]
        )
    else:
        console.print_result(repr(tradeoffs))
    if arguments.pick is not None and arguments.pick not in numbered:
        raise InputError(
            f"--pick must be between 1 and {len(numbered)}, got {arguments.pick}: the list has "
            f"{format_count(len(numbered), 'net')}"
        )
    selected_numbers = list(numbered) if arguments.pick is None else [arguments.pick]
    files = [
        (target.replace("{}", str(number)), numbered[number].net)
        for target in arguments.output_paths
        for number in selected_numbers
    ]
    options.check_output_paths([name for name, _ in files], WRITABLE_EXTENSIONS, arguments.source)
    for name, net in files:
        net.save(name)
        console.print_note(f"wrote {name}")
    if arguments.plot:
        tradeoffs.draw(arguments.plot)
        console.print_note(f"wrote {arguments.plot}")
    return (
        console.EXIT_SUCCESS if all(net.report and net.report.verdict for net in tradeoffs) else console.EXIT_UNDECIDED
    )


def _check_output_arguments(arguments: Namespace) -> None:
    """Validate `--pick`, `-o` and `--plot` before the exploration starts."""
    from mplogic.formats.registry import WRITABLE_EXTENSIONS

    if arguments.pick is not None and not arguments.output_paths:
        raise InputError("--pick selects the net to write, so it requires -o FILE")
    if arguments.pick is None and (unnumbered := [target for target in arguments.output_paths if "{}" not in target]):
        stem, extension = os.path.splitext(unnumbered[0])
        raise InputError(f'select the net to write with --pick N, or write them all with -o "{stem}{{}}{extension}"')
    first_paths = [target.replace("{}", str(arguments.pick or 1)) for target in arguments.output_paths]
    options.check_output_paths(first_paths, WRITABLE_EXTENSIONS, arguments.source)
    if arguments.plot:
        from mplogic.diagrams.plots.pareto import EXTENSIONS

        options.check_output_paths([arguments.plot], EXTENSIONS, arguments.source)
