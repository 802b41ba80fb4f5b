"""Find, list or count the inputs of SOURCE that make CONDITION true.

CONDITION is an expression over the source's inputs and outputs. The default is the only output.
The exit status is 0 if there is such an input, 1 if it is proved that there is none, and 3 if undecided.

examples:
  mplogic solve "s = a ^ b ^ c; k = maj(a, b, c)" "s & k"
  mplogic solve "a + b + c + d >= 2" --count
  mplogic solve multiplier.v "y == 143" --all
  mplogic solve model.onnx "~y3" --domain bipolar --near 01101001 --distance 2
"""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from mplogic import api
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InputError
from mplogic.cli import console, options
from mplogic.cli.assignments import parse_assignments

if TYPE_CHECKING:
    from mplogic.verification.queries.solutions import Solutions

_EXIT_STATUSES = {"found": console.EXIT_SUCCESS, "none": console.EXIT_DIFFERENT, "undecided": console.EXIT_UNDECIDED}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser, "source")
    add = parser.add_argument
    add("condition", nargs="?", metavar="[CONDITION]", help="an expression or a file (default: the only output)")
    add("--count", action="store_true", help="print only the exact number of solutions")
    add("--all", action="store_true", help="list every solution, one on each line")
    add("--near", metavar="BITS", help="a value for each input, as 0110 or a=0,b=1,...; it needs --distance")
    add("--distance", type=int, metavar="K", help="the maximum number of inputs that differ from --near")
    add("--effort", choices=["fast", "normal", "high"], default="normal", help="search effort (default: normal)")
    add("--time-limit", type=float, metavar="SECONDS", help="report 'undecided' after this time")


def run_command(arguments: Namespace) -> int:
    from mplogic.verification.verdict import format_assignments

    if arguments.source == arguments.condition == "-":
        raise InputError("only one of the source and the condition can come from standard input")
    near = parse_assignments([arguments.near], "--near") if "=" in (arguments.near or "") else arguments.near
    settings = {name: getattr(arguments, name) for name in ("count", "all", "distance", "effort")}
    with Deadline(arguments.time_limit).make_current():
        solutions = api.solve(options.read_source(arguments), arguments.condition, near=near, **settings)
    for note in solutions.notes:
        console.print_note(f"note: {note}")
    sys.set_int_max_str_digits(0)  # a count has up to one bit for each input
    if arguments.json:
        console.print_json(_build_json(solutions))
    elif arguments.all:
        console.print_result(format_assignments(assignment.items()) for assignment in solutions)
        console.print_note(str(solutions))
    elif arguments.count and solutions.count is None:
        console.print_note(str(solutions))
    else:
        console.print_result(str(solutions.count if arguments.count else solutions))
    return _EXIT_STATUSES[solutions.status]


def _build_json(solutions: Solutions) -> dict[str, Any]:
    data = {key: getattr(solutions, key) for key in ("status", "method", "count", "outputs", "flipped", "notes")}
    return {key: value for key, value in data.items() if value is not None} | {"solutions": list(solutions)}
