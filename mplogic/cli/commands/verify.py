"""Prove that LEFT and RIGHT are equivalent, or show an input on which they differ.

Inputs and outputs are matched by name, and by position in files without names.
The exit status is 0 if they are equal, 1 if they differ and 3 if undecided.

examples:
  mplogic verify "~(a & b)" "~a | ~b"
  mplogic verify "a | b" "a ^ b" --draw difference.svg
  mplogic verify net.json design.blif
  mplogic verify net.json cpu.v alu.v --top cpu
  mplogic verify net.json design.blif --proof net.proof
  mplogic verify net.json "carry = maj(a, b, cin)" --outputs carry
"""

from argparse import ArgumentParser, Namespace

from mplogic import api
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InputError
from mplogic.cli import console, options, summary


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser, "left", "right")
    parser.add_argument("--proof", metavar="FILE", help="check the .proof file that was written with the net LEFT")
    parser.add_argument("--draw", metavar="FILE", help="if they differ, draw one side's net on the counterexample")
    parser.add_argument(
        "--effort", choices=["fast", "normal", "high"], default="normal", help="proof effort (default: normal)"
    )
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="report 'undecided' after this time")


def run_command(arguments: Namespace) -> int:
    from mplogic.formats.registry import IMAGE_EXTENSIONS
    from mplogic.sources import read_pair

    options.check_output_paths(filter(None, [arguments.draw]), IMAGE_EXTENSIONS, arguments.left, arguments.right)
    if arguments.left == arguments.right == "-":
        raise InputError("only one of the two sources can come from standard input")
    with Deadline(arguments.time_limit).make_current():
        left, right, outputs = read_pair(arguments.left, arguments.right, **options.get_reading_options(arguments))
        options.print_reading(left)
        options.print_reading(right)
        settings = options.get_compile_options(arguments)
        verdict = api.verify(left, right, proof=arguments.proof, outputs=outputs, **settings)
    for note in verdict.notes:
        console.print_note(f"note: {note}")
    if arguments.json:
        console.print_json(summary.verdict_to_dict(verdict))
    else:
        console.print_result(f"proved equal {verdict.method}" if verdict else str(verdict))
    if arguments.draw and verdict.status == "different":
        api.draw_difference(left, right, arguments.draw, verdict=verdict)
        console.print_note(f"wrote {arguments.draw}")
    return console.EXIT_STATUS_BY_VERDICT[verdict.status]
