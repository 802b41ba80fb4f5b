"""Simulate SOURCE step by step, and show a waveform. Before step 0 every input was 0.

examples:
  mplogic run "q(t) = (set(t-1) | q(t-1)) & ~reset(t-1)" --set set=010000 --set reset=000100
  mplogic run "regex:10+1" --set x=1001101 --format csv
  mplogic run "regex:(a|b)*abb" --word ababb
  mplogic run circuits/timed/counter.logic --set tick=1 --steps 20 -o counter.vcd -o counter.svg
  mplogic run "a ^ b" --timing stepped --units --set a=0101 --set b=0011 --steps 6
  mplogic run design.blif --random --steps 10000 -o trace.csv
"""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from mplogic.base.errors import InputError
from mplogic.base.messages import format_count
from mplogic.base.option_validation import check_seed
from mplogic.cli import console, options
from mplogic.cli.assignments import parse_assignments

if TYPE_CHECKING:
    from mplogic.simulation.runs import Run
    from mplogic.spec.spec import Source


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    add = parser.add_argument
    add("--set", action="append", metavar="X=0110", help="an input's value at each step, or one constant value")
    add("--word", metavar="ABBA", help="if the inputs are letters: the letter that is on at each step")
    add("--steps", type=int, metavar="N", help="number of steps (default: the length of --set; later inputs are 0)")
    add("--random", action="store_true", help="use random bits for the inputs that --set omits")
    add("--format", choices=["text", "csv"], help="output format (default: text, or no output with -o)")
    options.add_output_argument(parser, "write a .vcd, a .csv or a picture (.svg ...)")
    add = parser.add_argument_group("units (these compile the source first)").add_argument
    add("--units", action="store_true", help="record the hidden units too")
    add("--order", choices=["together", "random"], default="together", help="random: one unit at a time")
    add("--start", action="append", metavar="UNIT=1", help="a unit's output before step 0")
    add("--temperature", type=float, metavar="T", help="make the step units stochastic")
    add("--seed", type=int, default=0, metavar="N", help="random seed (default: 0)")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    from mplogic.formats.export import traces
    from mplogic.simulation import stepping, stimulus

    if arguments.json and arguments.format:
        raise InputError(f"give --json or --format {arguments.format}, not both")
    assignments, start = parse_assignments(arguments.set, "--set"), parse_assignments(arguments.start, "--start")
    options.check_output_paths(arguments.output_paths, traces.EXTENSIONS, arguments.source)
    check_seed(arguments.seed)
    settings = {name: getattr(arguments, name) for name in ("order", "seed", "temperature", "units", "random")}
    needs_net = stepping.needs_units(settings | {"start": start}) or options.get_compile_options(arguments)
    source = options.read_net(arguments) if needs_net else options.read_source(arguments)
    if arguments.word is not None and (assignments or arguments.random):
        raise InputError("--word sets every input, so it cannot be combined with --set or --random")
    inputs = assignments if arguments.word is None else stimulus.encode_word(source.inputs, arguments.word)
    trace = stepping.run_source(source, inputs, arguments.steps, start=start, **settings)
    _print_timing_notes(source)
    for path in arguments.output_paths:
        trace.save(path)
    if arguments.json:
        data = {"steps": trace.steps, "inputs": trace.inputs, "units": trace.units, "outputs": trace.outputs}
        console.print_json(data | ({"states": trace.states[0]} if trace.table else {}))
    elif arguments.format == "csv":
        console.print_result(traces.format_csv_lines(trace))
    elif arguments.format or not arguments.output_paths:
        _print_waveform(trace)
    for path in arguments.output_paths:
        console.print_note(f"wrote {path}")
    return console.EXIT_SUCCESS


def _print_timing_notes(source: Source) -> None:
    if latency := source.latency:
        console.print_note(f"note: the outputs come {format_count(latency, 'step')} after their inputs")
    if (period := source.period) > 1:
        console.print_note(f"note: this net takes {period} steps for each input, so give each value {period} times")


def _print_waveform(trace: Run) -> None:
    from mplogic.simulation.waveform import format_waveform

    high_character = "█" if "█".encode(sys.stdout.encoding or "utf-8", "ignore") else "#"
    console.print_result(format_waveform(trace, shutil.get_terminal_size((100, 24)).columns, high_character))
