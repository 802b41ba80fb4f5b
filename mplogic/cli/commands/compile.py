"""Build a small net of threshold units for SOURCE, and prove it equivalent.

Ctrl-C ends a long search with the best net so far. If the proof runs out of
budget, the net is still written and the exit status is 3.

examples:
  mplogic compile "AB' + C"
  mplogic compile "s = a ^ b; c = a & b" -o half_adder.json -o half_adder.svg
  mplogic compile "a ^ b" --optimize none
  mplogic compile "a ^ b" --explain
  mplogic compile design.blif --model threshold --max-fanin 6 -o design.v
  mplogic compile design.blif -o net.json -o net.proof
  mplogic compile design.blif --effort max --time-limit 600 -o best.json
  mplogic compile cpu.v alu.v --top cpu --parameter WIDTH=8 -o cpu_net.v
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from mplogic import api
from mplogic.base.deadline import Deadline
from mplogic.cli import console, options, summary
from mplogic.formats.registry import IMAGE_EXTENSIONS, WRITABLE_EXTENSIONS, serialize_net

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.synthesis.report import PassReport, Report


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        dest="output_paths",
        metavar="FILE",
        help="write the net (.json .net), its proof (.proof), a netlist (.v .cells.v .blif .onnx ...) or a picture "
        "(.svg .png .pdf .html ...); repeatable",
    )
    parser.add_argument("--module-name", metavar="NAME", help="the written module's name (default: the source's)")
    parser.add_argument("--explain", action="store_true", help="explain why an output cannot be a single unit")
    parser.add_argument("--verbose", action="store_true", help="list the optimization passes on standard error")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    options.check_output_paths(arguments.output_paths, WRITABLE_EXTENSIONS, arguments.source, arguments.initial or [])
    compile_options = options.get_compile_options(arguments)
    if arguments.effort == "max":
        compile_options["on_improvement"] = partial(_save_checkpoint, arguments)
    with Deadline(arguments.time_limit).make_current():
        source = api.read(arguments.source, **options.get_reading_options(arguments))
        net = api.compile(source, **compile_options)
    net = _name_module(net, arguments)
    assert net.report is not None
    for note in net.report.notes:
        console.print_note(f"note: {note}")
    for line in _format_passes(net.report.passes) if arguments.verbose else ():
        console.print_note(line)
    for reason in net.report.proof_rejections if arguments.verbose else ():
        console.print_note(f"the proof checker rejected a rewrite: {reason}")
    output_paths = [path for path in arguments.output_paths if net.report.verdict or _get_extension(path) != ".proof"]
    for path in [path for path in arguments.output_paths if path not in output_paths]:
        console.print_note(f"note: {path} was not written, since the net is not proved")
    if net.report.is_derivation_discarded and ".proof" in map(_get_extension, output_paths):
        console.print_note(
            "note: the rewrites were checked but too many to keep, so the .proof file holds only the net"
        )
    # Pictures are written last: they are slowest, and need a layout engine that may be missing.
    for path in sorted(output_paths, key=_get_write_order):
        net.save(path)
        console.print_note(f"wrote {path}")
    reasons = api.why_not_one_unit(source, model=arguments.model or "mp").splitlines() if arguments.explain else []
    if arguments.json:
        console.print_json(_build_json(net, net.report, output_paths) | ({"reasons": reasons} if reasons else {}))
    else:
        console.print_result(
            [*_format_result(net, net.report, list_units=not arguments.output_paths), *[""] * bool(reasons), *reasons]
        )
    return console.EXIT_STATUS_BY_VERDICT[net.report.verdict.status]


def _name_module(net: Net, arguments: Namespace) -> Net:
    return net if arguments.module_name is None else net.rename_module(arguments.module_name)


def _save_checkpoint(arguments: Namespace, net: Net) -> None:
    """Write `net` to the output paths, except for pictures and proofs, which take long."""
    for path in arguments.output_paths:
        if _get_extension(path) not in (*IMAGE_EXTENSIONS, ".proof"):
            _name_module(net, arguments).save(path)


def _get_extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _get_write_order(path: str) -> tuple[bool, bool, bool]:
    """Return a sort key that puts .json files first, then other nets, proofs and pictures."""
    extension = _get_extension(path)
    return extension in IMAGE_EXTENSIONS, extension == ".proof", extension != ".json"


def _format_passes(passes: Sequence[PassReport]) -> Iterator[str]:
    """Yield the lines of the `--verbose` table: the unit counts and duration of each pass."""
    if not passes:
        yield "the net was found without rewriting, so there are no passes to list"
        return
    width = max(len("pass"), *(len(entry.name) for entry in passes))
    yield f"{'pass':{width}}  units before  units after  seconds"
    for name, units_before, units_after, seconds in passes:
        yield f"{name:{width}}  {units_before:12,}  {units_after:11,}  {seconds:7.2f}"


def _format_result(net: Net, report: Report, list_units: bool) -> Iterator[str]:
    """Yield the lines of the text output. With `list_units`, they include the units of a small net."""
    yield from summary.format_reading(report.reading)
    if list_units and summary.can_list_units(net):
        yield from [""] * bool(report.reading)
        yield from summary.format_units(net)
        yield ""
    yield summary.format_size(net)
    yield from [net.costs.details] * bool(net.units)
    yield report.proof_line
    if list_units and not summary.can_list_units(net):
        yield "too large to list here: add -o net.net or -o net.json to keep it"


def _build_json(net: Net, report: Report, output_paths: list[str]) -> dict[str, Any]:
    import json

    assert net.provenance
    result = {"minimal": report.minimal, "verdict": summary.verdict_to_dict(report.verdict)}
    result["provenance"] = net.provenance.to_dict()
    metadata = {"reading": report.reading, "notes": report.notes, "files": output_paths}
    return summary.size_to_dict(net) | result | metadata | {"net": json.loads(serialize_net(net, ".json"))}
