"""Compile every SOURCE under every configuration and seed, and list the costs in a CSV file.

A failure becomes a row with the status `error`. A second run skips the rows that
are done. The exit status is 2 if a row has an error, and else 3 if one is undecided.

examples:
  mplogic batch a.blif b.blif -o results.csv --output-directory nets
  mplogic batch *.blif --config "--model mp" --config "--model threshold" --seeds 5 -o table.csv --output-directory nets
  mplogic batch *.blif --scheduler tcp://HOST:8786 -o results.csv --output-directory nets
"""

import shlex
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from mplogic.base.errors import InputError
from mplogic.cli import console, options
from mplogic.cli.argument_parser import CommandParser


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="an expression, a file or regex:PATTERN")
    add("--config", action="append", metavar="FLAGS", help="options of `mplogic compile`, in quotes; repeatable")
    add("--seeds", type=int, default=1, metavar="N", help="number of seeds for each configuration (default: 1)")
    options.add_output_argument(parser, "the .csv file of the results", required=True)
    add("--output-directory", required=True, metavar="DIRECTORY", help="the directory for the nets")
    add("--jobs", type=int, metavar="N", help="number of local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler instead")


def run_command(arguments: Namespace) -> int:
    from mplogic.batching.runner import batch

    output, *other_outputs = arguments.output_paths
    if other_outputs:
        raise InputError(f"batch writes one .csv file, got a second -o {other_outputs[0]}")
    configs = {flags.strip(): _parse_config(flags) for flags in arguments.config or [""]}
    if len(configs) < len(arguments.config or ()):
        console.print_note("note: a configuration that is listed more than once is compiled once")
    settings = {name: getattr(arguments, name) for name in ("output_directory", "seeds", "jobs", "scheduler")}
    rows = batch(arguments.sources, output=output, config=configs, **settings)
    for row in rows:
        if row["status"] != "proved":
            console.print_note(
                f"{row['status']}: {row['source']} [{row['config']}] seed {row['seed']}: {row['message']}"
            )
    status_counts = Counter(row["status"] for row in rows)
    if arguments.json:
        console.print_json(rows)
    else:
        console.print_result(
            f"{output}: " + ", ".join(f"{count:,} {status}" for status, count in status_counts.items())
        )
    if status_counts["error"]:
        return console.EXIT_BAD_INPUT
    return console.EXIT_UNDECIDED if status_counts["undecided"] else console.EXIT_SUCCESS


def _parse_config(flags: str) -> dict[str, Any]:
    """Return the keywords of `read` and `compile` for `flags`, which are split at spaces outside quotes."""
    parser = CommandParser("compile", "")
    options.add_source_arguments(parser)
    options.add_compile_options(parser)
    lexer = shlex.shlex(flags, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # a backslash may separate directories
    try:
        words = list(lexer)
        if {"-h", "--help"} & set(words):  # argparse would exit
            raise ValueError("--help is no option of a compile")
        arguments = parser.parse_arguments(["SOURCE", *words])
    except ValueError as error:
        raise InputError(f"in --config {flags!r}: {error}") from None
    return options.get_reading_options(arguments) | options.get_compile_options(arguments)
