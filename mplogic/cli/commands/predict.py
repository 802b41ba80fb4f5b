"""Print the prediction of the net in FILE for each row of DATA, one per line.

Columns are found by their names, or by position if the table has no header.
Other columns are ignored. A rejected row prints as ?.
DATA may also be one row, or --set may give one.

examples:
  mplogic predict fruit.json basket.csv
  mplogic predict spirals.json points.csv --reject
  mplogic predict fruit.json 1,-1,-1
  mplogic predict weather.json --set sky=rain --set wind=weak
"""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from mplogic import api
from mplogic.base.errors import InputError
from mplogic.cli import console, options
from mplogic.cli.assignments import parse_assignments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a saved net, as `mplogic learn -o` writes")
    add("data", metavar="DATA", nargs="*", help="a table of inputs, - for standard input, or one row: 1,0 or a=1,b=0")
    add("--set", action="append", metavar="NAME=VALUE", help="one input of a single row; repeatable")
    add("--inputs", metavar="A,B,...", help="the columns to use, in the order of the net's inputs")
    add("--reject", action="store_true", default=None, help="give no label to a row for which no unit fires")
    add("--seed", type=int, default=0, metavar="N", help="random seed for stochastic units (default: 0)")
    add("--encoding", metavar="NAME", help="the encoding of the table, such as gbk (default: UTF-8)")


def run_command(arguments: Namespace) -> int:
    if bool(arguments.data) == bool(arguments.set):
        raise InputError("give either DATA or --set")
    net = api.load(arguments.file)
    data = parse_assignments(arguments.set, "--set") or _join_cells(arguments.data)
    predictions = api.predict(
        net, data, reject=arguments.reject, seed=arguments.seed, **options.get_reading_options(arguments)
    )
    columns = [predictions.tolist()] if predictions.ndim == 1 else predictions.T.tolist()
    if arguments.json:
        names = [readout.name for readout in net.readouts] or net.outputs
        console.print_json(dict(zip(names, columns, strict=True)))
    else:
        texts = [
            list(map({value: _format_cell(value) for value in set(column)}.__getitem__, column)) for column in columns
        ]
        console.print_result("\n".join(map(",".join, zip(*texts, strict=True))))
    return console.EXIT_SUCCESS


def _join_cells(arguments: list[str]) -> str:
    """Return the DATA `arguments` as one text. Several are the cells of a row, unless they name files."""
    if arguments[1:] and any(map(os.path.isfile, arguments)):
        raise InputError(f"DATA takes one table, got {len(arguments)} arguments")
    return ";".join(argument.rstrip(",;") for argument in arguments) if arguments[1:] else arguments[0]


def _format_cell(value: Any) -> str:
    """Return a prediction as a CSV cell. None, a rejected row, becomes "?"."""
    from mplogic.spec.cell_escaping import escape_cell

    if isinstance(value, str):
        return escape_cell(value, "csv")
    return "?" if value is None else f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)
