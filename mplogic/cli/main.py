"""The command table, and what all commands share: dispatch, error reporting and the exit status."""

import importlib
import os
import re
import sys
import warnings
from collections.abc import Sequence

from mplogic.base import files, messages, progress
from mplogic.base.errors import InputError, InternalError, MplogicError
from mplogic.cli import console, process
from mplogic.cli.argument_parser import CommandParser, format_unknown_name

COMMANDS = {
    "compile": "build a small net for a source and prove it",
    "explore": "list the Pareto-optimal nets in units, depth, synapses and weights",
    "batch": "compile many sources under many options, into a CSV table",
    "table": "print a truth table",
    "verify": "prove two sources equal, or show where they differ",
    "solve": "find, list or count the inputs that meet a condition",
    "grade": "grade hand-written nets against an answer key",
    "draw": "draw a net",
    "plot": "plot units as lines, planes or caps",
    "run": "simulate a net step by step",
    "dynamics": "find the equilibria and cycles of a net with feedback",
    "damage": "measure the error rate under stuck units and weight noise",
    "learn": "train a net on samples",
    "predict": "apply a learned net to data",
}

_INPUT_FILE_OPTIONS = ("cells", "proof")

_HELP = """\
usage: mplogic COMMAND ...
       mplogic SOURCE ...    short for mplogic compile SOURCE ...

Compile Boolean logic to small, proved nets of McCulloch-Pitts threshold units.

commands:
{commands}

A source is an expression in quotes, a file (expressions, truth table, netlist,
state machine or saved net), regex:PATTERN, or - for standard input.

examples:
  mplogic compile "AB' + C"
  mplogic compile "s = a ^ b; c = a & b" -o adder.json -o adder.svg
  mplogic table adder.json
  mplogic verify "~(a & b)" "~a | ~b"

exit status: 0 success or equal, 1 different, 2 invalid input, 3 undecided

`mplogic COMMAND --help` lists a command's options; `mplogic --version` the version."""


@messages.use_flag_names()
def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: `sys.argv[1:]`) and return its exit status."""
    console.configure_streams()
    try:
        with console.ProgressLine() as line, progress.listening(line.update_progress), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.print_note(f"note: {message}")
            return _dispatch_command(list(sys.argv[1:] if argv is None else argv))
    except InternalError as error:
        console.print_note(f"error: {error}")
        return console.EXIT_INTERNAL_ERROR
    except MplogicError as error:
        console.print_note(f"error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        return console.EXIT_SUCCESS
    except KeyboardInterrupt:
        console.print_note("interrupted")
        return console.EXIT_INTERRUPTED
    except Exception as error:
        if not process.is_out_of_memory(error):
            raise
        console.print_note("error: not enough memory for this command")
    return console.EXIT_BAD_INPUT


def _is_source(argument: str) -> bool:
    """Return whether the first `argument` is a source. A flag or a plain word is taken for a mistyped command."""
    return os.path.isfile(argument) or not re.fullmatch(r"--.*|-?\w[\w-]*|", argument)


def _dispatch_command(argv: list[str]) -> int:
    """Run the command that `argv[0]` names, or print the help or version, and return the exit status."""
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    if not argv or argv[0] in ("-h", "--help"):
        console.print_result(
            _HELP.format(commands="\n".join(f"  {name:10}{description}" for name, description in COMMANDS.items()))
        )
        return console.EXIT_SUCCESS if argv else console.EXIT_BAD_INPUT
    if argv[0] == "--version":
        from mplogic import __version__

        console.print_result(f"mplogic {__version__}")
        return console.EXIT_SUCCESS
    if argv[0] not in COMMANDS and _is_source(argv[0]):
        argv = ["compile", *argv]
    if argv[0] not in COMMANDS:
        raise InputError(
            f"{format_unknown_name(argv[0], 'command', COMMANDS)}\nStart with one of: {', '.join(COMMANDS)}."
        )
    command = importlib.import_module(f"mplogic.cli.commands.{argv[0]}")
    parser = CommandParser(argv[0], command.__doc__ or "")
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    if {"-h", "--help"} & set(argv):
        console.print_result(parser.format_help().rstrip())
        return console.EXIT_SUCCESS
    arguments = parser.parse_arguments(argv[1:])
    with files.protect_inputs():
        for name in _INPUT_FILE_OPTIONS:  # registered now, so that overwriting them is rejected before any work
            if path := getattr(arguments, name, None):
                files.register_input(path)
        return int(command.run_command(arguments))
