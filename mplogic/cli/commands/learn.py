"""Train a net on DATA: a table of samples, or any Boolean source.

In a table the last column holds the labels, unless --outputs names others.
The exit status is 1, and the best net is still written, if the samples could
not be learned: they contradict each other, or the perceptron or covering
misclassifies one, or any rule misclassifies a Boolean row.

examples:
  mplogic learn "a & b" --rule perceptron --history
  mplogic learn "a | b" --rule adaline --method plain --rate 0.1 --epochs 2 --format latex
  mplogic learn fruit.csv --rule perceptron -o fruit.json --plot fruit.svg
  mplogic learn "a ^ b" --rule backprop --hidden 4 --plot-errors errors.svg
  mplogic learn spirals.csv --rule cover -o spirals.json
  mplogic learn patterns.csv --rule hebb --memory -o memory.json
  mplogic learn patterns.csv --rule cover --memory --radius 2 -o memory.json
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mplogic import api
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count
from mplogic.cli import console, options, summary
from mplogic.cli.assignments import parse_numbers
from mplogic.formats.registry import WRITABLE_EXTENSIONS

if TYPE_CHECKING:
    from mplogic.learning.training import Training
    from mplogic.net.net import Net

_SETTINGS = (
    "rate epochs restarts tolerance weights threshold bias transfer hidden method margin radius reject scale seed "
    "answers categories skip_missing"
)
"""The flags that are keywords of `mplogic.learn`."""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser, "data")
    add = parser.add_argument
    add("--rule", choices=["perceptron", "hebb", "adaline", "backprop", "cover"], required=True)
    options.add_output_argument(parser, "write the net; repeatable")
    add("--categories", metavar="A,B,...", help="input columns that hold categories although they have numbers")
    add("--skip-missing", action="store_true", help="skip the rows with a missing value")
    add("--history", action="store_true", help="print every step of a small problem, else each epoch's error")
    add("--format", choices=["text", "csv", "markdown", "latex"], help="print the history in this format")
    add("--plot", metavar="FILE", help="plot the samples with the decision boundary (.svg .png .pdf)")
    add("--plot-steps", metavar="FILE", help="plot the decision boundary after each sample")
    add("--plot-errors", metavar="FILE", help="plot the error curve")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--answers", choices=["classes", "numbers"], help="the type of the labels (default: inferred)")
    add("--memory", action="store_true", help="hebb, cover: store entire rows, to recall them from noisy copies")
    add = parser.add_argument_group("settings of the rules").add_argument
    add("--rate", type=float, metavar="R", help="the learning rate")
    add("--epochs", type=int, metavar="N", help="maximum number of passes over the samples")
    add(
        "--restarts", type=int, metavar="N", help="backprop: maximum number of restarts while samples are misclassified"
    )
    add("--tolerance", type=float, metavar="E", help="adaline, backprop: the error at which to stop")
    add("--weights", type=parse_numbers, metavar="W,W,...", help="initial weights, unit by unit, as in --weights=-1,2")
    add("--threshold", type=_parse_thresholds, metavar="T,...", help="the initial threshold, or one for each unit")
    add("--no-bias", action="store_false", default=None, dest="bias", help="keep the threshold at 0, or at --threshold")
    add("--transfer", metavar="NAME", help="perceptron: step or sign; backprop: logistic or bipolar")
    add("--hidden", type=parse_numbers, metavar="N,N,...", help="backprop: the number of units in each hidden layer")
    methods = "adaline: normalised or plain; backprop: adam or classic; cover: wide, alternating or classic"
    add("--method", metavar="NAME", help=methods)
    add(
        "--margin",
        type=float,
        metavar="M",
        help="cover: from 0 to 1; a larger value gives more caps, with wider margins",
    )
    add("--radius", type=float, metavar="R", help="cover: give each sample a ball of this radius, and reject the rest")
    add("--reject", action="store_true", default=None, help="cover: give no label to a point outside every cap")
    add("--no-scale", action="store_false", default=None, dest="scale", help="do not scale the inputs")
    add("--seed", type=int, metavar="N", help="random seed for initial weights and sample order (default: 0)")


def run_command(arguments: Namespace) -> int:
    from mplogic.sources.data import is_table

    _check_arguments(arguments)
    data, reading = arguments.data, options.get_reading_options(arguments)
    if not arguments.memory and not is_table(data, **reading):
        data, reading = api.read(data, **reading), {}
        options.print_reading(data)
    settings = {name: value for name in _SETTINGS.split() if (value := getattr(arguments, name)) is not None}
    training = api.learn(data, arguments.rule, memory=arguments.memory, **settings, **reading)
    for note in training.notes:
        console.print_note(note)
    if (arguments.history or arguments.format) and arguments.rule == "backprop" and arguments.method != "classic":
        console.print_note("note: --method classic learns sample by sample, and shows each step of a small net")
    _write_files(arguments, training)
    if arguments.json:
        console.print_json(_build_json(arguments, training))
    elif arguments.format in (None, "text"):
        console.print_result([*training.history.lines(), ""] if arguments.history or arguments.format else [])
        console.print_result(_format_result(training, arguments.history or arguments.format))
    else:  # only the table goes to standard output, so that it can be redirected to a file
        console.print_result(training.history.lines(arguments.format))
        if training.history.is_truncated:
            console.print_note(f"note: the table ends before training did, after {len(training.history.steps):,} steps")
        console.print_note("\n".join(_format_result(training, True)))
    return console.EXIT_SUCCESS if training.succeeded else console.EXIT_DIFFERENT


def _parse_thresholds(text: str) -> float | list[float]:
    return parse_numbers(text) if "," in text else parse_numbers(text)[0]


def _check_arguments(arguments: Namespace) -> None:
    """Reject conflicting options and invalid output paths before training starts."""
    if arguments.json and arguments.format:
        raise InputError(f"give --json or --format {arguments.format}, not both")
    if arguments.memory and arguments.rule == "hebb" and arguments.plot:
        raise InputError("--plot cannot be used with Hebb storage, which has no labels")
    options.check_output_paths(
        arguments.output_paths, [kind for kind in WRITABLE_EXTENSIONS if kind != ".proof"], arguments.data
    )
    if plots := list(filter(None, [arguments.plot, arguments.plot_steps, arguments.plot_errors])):
        from mplogic.diagrams.plots.learning_plots import PLOT_EXTENSIONS, require_matplotlib

        options.check_output_paths(plots, PLOT_EXTENSIONS, arguments.data)
        require_matplotlib()
        paths = [*plots, *set(arguments.output_paths)]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise InputError("two of the files to write have the same name")


def _write_files(arguments: Namespace, training: Training) -> None:
    """Write the net files and plots that `arguments` request."""
    # The .json file is written first: other formats may reject this net, and the trained weights must not be lost.
    net_paths = sorted(arguments.output_paths, key=lambda net_path: not net_path.lower().endswith(".json"))
    plots: list[tuple[str, Any]] = [(arguments.plot, training.plot), (arguments.plot_errors, training.plot_errors)]
    plots += [(arguments.plot_steps, training.plot_steps)]
    for path, write in [*((net_path, training.net.save) for net_path in net_paths), *plots]:
        if path:
            write(path)
            console.print_note(f"wrote {path}")


def _build_json(arguments: Namespace, training: Training) -> dict[str, Any]:
    history = training.history
    score = {"rms_error": training.rms_error} if training.wrong is None else {"wrong": training.wrong}
    data = summary.size_to_dict(training.net) | {"samples": len(training.samples.rows)} | score
    data |= {"notes": training.notes, "files": arguments.output_paths, "errors": history.errors}
    if arguments.history:
        data["steps"] = [dict(zip(history.columns, step, strict=True)) for step in history.steps]
        data["recoding"] = history.recoding
    return data


def _format_result(training: Training, with_history: bool) -> Iterator[str]:
    """Yield the lines of the text summary. `with_history` is whether the history is printed too."""
    net, history = training.net, training.history
    list_units = (
        net.depth == 1 and not net.lifting and not net.has_delays and net.synapse_count <= summary.MAX_PRINTED_ITEMS
    )
    if history.recoding and (with_history or list_units and net.scaling):
        yield history.recoding + "\nFor the inputs as they were given, the weights come to:" * list_units
    if list_units:
        yield from [*summary.format_units(_round_for_display(training), formulas=True), ""]
    yield f"{summary.format_size(net)}, after {format_count(len(history.errors), history.stage)}"
    yield training.score


def _round_for_display(training: Training) -> Net:
    """Return the single-layer net over unscaled inputs, rounded to the fewest digits (six or more) that keep its
    outputs.
    """
    from dataclasses import replace

    import numpy as np

    from mplogic.learning.rule_base import compute_unscaled_weights, make_dense_units

    net, rows = training.net, training.samples.rows
    natural_labels = {"step": (0, 1), "sign": (-1, 1)}.get(net.units[0].transfer)
    are_readouts_trivial = all(readout.labels == natural_labels for readout in net.readouts)
    unscaled = replace(net, scaling={}, readouts=() if are_readouts_trivial else net.readouts)
    names, expected = [unit.name for unit in net.units], net.evaluate(rows)
    for digits in range(6, 18):
        weights = np.array([[float(f"{weight:.{digits}g}") for weight in row] for row in compute_unscaled_weights(net)])
        unscaled = replace(unscaled, units=tuple(make_dense_units(names, net.inputs, weights, net.units[0].transfer)))
        if np.allclose(unscaled.evaluate(rows), expected, rtol=0, atol=1e-4 * np.ptp(expected) + 1e-9):
            break
    return unscaled
