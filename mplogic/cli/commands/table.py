"""Print the truth table of SOURCE. Rows count up from all zeros; - is a don't care.
A source with memory has a state table instead.

examples:
  mplogic table "AB' + C"
  mplogic table "s = a ^ b; c = a & b" --format markdown
  mplogic table "a ^ b" --explain
  mplogic table "maj(a, b, c)" --karnaugh
  mplogic table design.blif --outputs carry --format csv > carry.csv
"""

from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.base.errors import InputError
from mplogic.cli import console, options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    parser.add_argument("--format", choices=["text", "csv", "markdown", "latex"], default="text")
    add_view = parser.add_mutually_exclusive_group().add_argument
    add_view("--explain", action="store_true", help="compile, and trace each row through each unit: E, I, T, outcome")
    add_view("--karnaugh", action="store_true", help="print Karnaugh maps, for up to four inputs")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    if arguments.json and arguments.format != "text":
        raise InputError(f"give --json or --format {arguments.format}, not both")
    output_format = "json" if arguments.json else arguments.format
    needs_net = arguments.explain or options.get_compile_options(arguments)
    if arguments.explain:
        from mplogic.reports.explain import format_worked_table

        console.print_result(format_worked_table(options.read_net(arguments), output_format))
        return console.EXIT_SUCCESS
    source = options.read_net(arguments) if needs_net else options.read_source(arguments)
    if (arguments.karnaugh or source.has_delays) and getattr(source, "bipolar", None):
        console.print_note("note: 0 stands for the net's -1")
    if arguments.karnaugh:
        from mplogic.reports.karnaugh import format_karnaugh_maps
        from mplogic.simulation.evaluate import compute_truth_table

        console.print_result(format_karnaugh_maps(compute_truth_table(source), output_format))
    elif source.has_delays:
        console.print_result(api.automaton(source).lines(output_format))
    else:
        from mplogic.formats.tables.truth_table_writer import format_truth_table

        console.print_result(format_truth_table(source, output_format))
    return console.EXIT_SUCCESS
