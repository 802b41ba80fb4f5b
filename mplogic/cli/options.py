"""The arguments that several commands share, and their conversion to API keywords."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from mplogic import api
from mplogic.api.compilation import to_net
from mplogic.api.options import get_compile_keywords
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InputError, Location
from mplogic.base.files import check_writable
from mplogic.base.messages import format_count
from mplogic.base.option_validation import check_extension
from mplogic.cli import console

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.spec.spec import Source

_READING_OPTIONS = ("inputs", "outputs", "missing", "encoding", "read_as", "domain")
_VERILOG_OPTIONS = ("top", "define", "parameter", "include_directory")


def add_source_arguments(parser: ArgumentParser, *names: str, nargs: str | None = None) -> None:
    """Add the positional argument `source`, or one for each of `names`, and the options for reading it."""
    for name in names or ["source"]:
        parser.add_argument(
            name,
            metavar=name.upper(),
            nargs=nargs,
            help="an expression, a file, regex:PATTERN or - (standard input)",
        )
    add = parser.add_argument_group("reading a source").add_argument
    add("--inputs", metavar="A,B,...", help="the inputs, in order")
    add("--outputs", metavar="Y,Z,...", help="the outputs to keep, in order; in a table, its output columns")
    add("--missing", choices=["0", "1", "dont-care"], help="the output value of rows that a table omits")
    add("--encoding", metavar="NAME", help="the encoding of a text file, such as gbk (default: UTF-8)")
    add("--read-as", metavar="EXTENSION", help="the format of standard input, or of a file with another extension")
    add("--domain", choices=["binary", "bipolar", "real"], help="bipolar: a trained network reads bits as -1 and 1")
    add = parser.add_argument_group("reading Verilog (the last source may be several files)").add_argument
    add("--top", metavar="MODULE", help="the top module (default: the one that no other uses)")
    add("--define", action="append", metavar="NAME[=VALUE]", help="define a macro; repeatable")
    add("--parameter", action="append", metavar="NAME=VALUE", help="set a parameter of the top module; repeatable")
    add("--include-directory", action="append", metavar="DIRECTORY", help="search it for included files; repeatable")
    parser.set_defaults(project_argument=(names or ["source"])[-1])


def add_compile_options(parser: ArgumentParser, include_goal: bool = True) -> None:
    """Add the options of `mplogic.compile`. Without `include_goal`, omit `--optimize` and `--construction`."""
    add = parser.add_argument_group("compiling").add_argument
    add(
        "--model",
        choices=["mp", "threshold"],
        help="mp (default): positive weights, and inhibitors that veto; threshold: weights of either sign",
    )
    if include_goal:
        add(
            "--optimize",
            choices=["units", "depth", "synapses", "weights", "none"],
            help="cost to minimize (default: units); weights: their sum, including thresholds; none: one unit for each "
            "operator, as written",
        )
        add(
            "--construction",
            choices=["gates", "decoder", "minsky"],
            help="build an unoptimized textbook net: a unit for each operator, true row, or state and symbol",
        )
    add(
        "--effort",
        choices=["fast", "normal", "high", "max"],
        help="search effort (default: normal); max: until --time-limit or Ctrl-C",
    )
    add("--time-limit", type=float, metavar="SECONDS", help="stop the search after this time, with the best net so far")
    if parser.get_default("seed") is None:  # otherwise the flag seeds the command's own simulation
        add("--seed", type=int, dest="compile_seed", metavar="N", help="random seed of the search (default: 0)")
    add("--jobs", type=int, metavar="N", help="number of cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="with --effort max, search on the workers of this Dask scheduler")
    add("--initial", metavar="NET", help="start from this net, which must equal the source")
    add("--max-fanin", type=int, metavar="N", help="maximum number of synapses into a unit (default: no limit)")
    add("--max-weight", type=int, metavar="N", help="maximum weight (default: 255)")
    add("--max-depth", type=int, metavar="N", help="maximum number of units on a path (default: no limit)")
    add(
        "--max-fanout",
        type=int,
        metavar="N",
        help="maximum number of synapses out of a unit or input (default: no limit)",
    )
    add(
        "--tolerate",
        type=parse_percent,
        metavar="PERCENT",
        help="weight error, in percent, under which the net must stay correct",
    )
    add("--cells", metavar="majority|FILE", help="use only the cells of this library, and minimize their area")
    add("--timing", choices=["instant", "stepped"], help="stepped: every synapse takes one step, as in 1943")
    add("--max-delay", type=int, metavar="N", help="with --timing stepped, a synapse takes 1 to N steps (default: 1)")
    add("--max-latency", type=int, metavar="N", help="maximum number of steps by which the outputs lag the source's")
    add("--min-threshold", type=int, metavar="N", help="minimum threshold; 1 forbids units that fire without input")


def add_output_argument(parser: ArgumentParser, help: str, required: bool = False) -> None:
    """Add the repeatable option `-o FILE`. Its values are `arguments.output_paths`."""
    parser.add_argument(
        "-o", "--output", action="append", default=[], required=required, dest="output_paths", metavar="FILE", help=help
    )


def parse_percent(text: str) -> float:
    """Parse a number with an optional % sign, as an `int` if it is integral."""
    value = float(text.strip().removesuffix("%"))
    return int(value) if value.is_integer() else value


def get_reading_options(arguments: Namespace) -> dict[str, Any]:
    """Return the given options of `add_source_arguments`, as keywords for `mplogic.read`."""
    return _collect_options(arguments, _READING_OPTIONS + _VERILOG_OPTIONS)


def get_compile_options(arguments: Namespace) -> dict[str, Any]:
    """Return the given options of `add_compile_options`, as keywords for `mplogic.compile`."""
    values = vars(arguments) | {"seed": getattr(arguments, "compile_seed", None)}
    return _collect_options(Namespace(**values), get_compile_keywords())


def read_source(arguments: Namespace) -> Source:
    """Return the source as a spec or a net, and print its interpretation to standard error."""
    source = api.read(arguments.source, **get_reading_options(arguments))
    print_reading(source)
    return source


def read_net(arguments: Namespace) -> Net:
    """Return the source as a net. It is compiled, with a note, unless it is a net and no compile option was given."""
    compile_options = get_compile_options(arguments)
    with Deadline(compile_options.get("time_limit")).make_current():
        source = read_source(arguments)
        net = to_net(source, **compile_options)
    if net is not source:
        print_library_notes(net)
        suggestion = (
            ""
            if compile_options.keys() & {"optimize", "construction"}
            else "; --optimize none keeps the gates as written"
        )
        console.print_note(
            f"note: the source was compiled first, to {format_count(len(net.units), 'unit')}{suggestion}"
        )
    return net


def print_library_notes(net: Net) -> None:
    """Print the notes of the cell library that `net` was compiled for, if any, to standard error."""
    library = net.report.options.cells if net.report and net.report.options else None
    for note in library.notes if library else ():
        console.print_note(f"note: {note}")


def print_reading(source: Source) -> None:
    """Print how `source` was parsed, and its notes, to standard error. Print nothing for a net."""
    from mplogic.cli.summary import format_reading
    from mplogic.spec.spec import Spec

    if isinstance(source, Spec):
        for line in [*format_reading(source.reading), *(f"note: {note}" for note in source.notes)]:
            console.print_note(line)


def check_output_paths(paths: Iterable[str], extensions: Collection[str], *sources: str | list[str]) -> None:
    """Reject any of `paths` that has none of `extensions`, is one of `sources` or is not writable."""
    source_names = [name for source in sources for name in (source if isinstance(source, list) else [source])]
    for path in paths:
        check_extension(os.path.splitext(path)[1].lower(), extensions, path)
        if os.path.exists(path) and any(_is_same_file(path, source) for source in source_names):
            raise InputError("this is the source, which would be overwritten; give -o another name", Location(path))
        check_writable(path)


def _is_same_file(path: str, source: str) -> bool:
    """Return whether `path` is the file `source`, also through standard input, as in `- -o s.blif < s.blif`."""
    try:
        return os.path.samestat(os.fstat(0) if source == "-" else os.stat(source), os.stat(path))
    except OSError, ValueError:
        return False


def _collect_options(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the values in `arguments` of those `names` that are not None."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
