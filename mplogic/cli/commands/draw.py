"""Draw SOURCE, which is compiled first unless it is a net already.

The extension selects the format: .svg, .png, .pdf, .html (interactive), .tikz
(for \\input), .tex (a complete LaTeX document) or .dot (for Graphviz).
Without -o, the picture is a new .svg file in the current directory, named after
the source file or else net.svg. At a terminal on a desktop, it is also opened.

examples:
  mplogic draw "a ^ b"
  mplogic draw "a ^ b" -o xor.svg
  mplogic draw "a ^ b" --set a=1 --set b=1 --legend -o vetoed.png
  mplogic draw "AB' + C" --style classic -o slide.pdf -o paper.tikz
  mplogic draw net.json -o net.html
  mplogic draw design.blif --layout graphviz -o design.svg
  mplogic draw design.blif --outputs carry -o carry.svg
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from mplogic.cli import console, options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser)
    options.add_output_argument(parser, "a picture; repeatable (default: a new .svg file)")
    add = parser.add_argument_group("picture options").add_argument
    add("--set", action="append", metavar="NAME=VALUE", help="show what fires; with delays, x=0110 shows the last step")
    add(
        "--style",
        choices=["plain", "classic", "mesh", "crossbar", "grid", "layer", "ring", "matrix", "symbolic"],
        help="classic: half-filled cells; mesh: straight lines only; crossbar: two layers, as of a decoder net; grid: "
        "Minsky's net; layer, ring: units that read each other; matrix: the weights; symbolic: one unit, with "
        "weights w1, w2, ... and its bias input (default: by the net's structure)",
    )
    add(
        "--layout", choices=["columns", "graphviz"], default="columns", help="graphviz: simpler, and handles large nets"
    )
    add("--states", action="store_true", help="draw the state diagram of a source with memory instead of its net")
    add("--legend", action="store_true", help="add a legend of the symbols")
    add("--no-names", action="store_true", help="omit the names of hidden units")
    add("--caption", metavar="TEXT", help="a caption below the picture")
    options.add_compile_options(parser)


def run_command(arguments: Namespace) -> int:
    if arguments.output_paths:
        return _draw_pictures(arguments)
    path = _choose_default_path(arguments.source)
    arguments.output_paths = [path]
    status = _draw_pictures(arguments)
    if not arguments.json and sys.stdout.isatty() and _has_desktop():
        import webbrowser

        webbrowser.open(Path(path).resolve().as_uri())
    return status


def _choose_default_path(source: str) -> str:
    """Return the name of an SVG file for `source` that does not exist yet, such as `net.svg` or `adder-2.svg`."""
    stem = Path(source).stem if os.path.isfile(source) else "net"
    paths = (f"{stem}.svg" if number == 1 else f"{stem}-{number}.svg" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _has_desktop() -> bool:
    """Return whether a graphical browser can open. Otherwise `webbrowser` might start a text one in the terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _draw_pictures(arguments: Namespace) -> int:
    from mplogic.cli.assignments import parse_assignments
    from mplogic.diagrams.drawing import EXTENSIONS, draw_net

    if arguments.states:
        from mplogic.cli.commands.dynamics import draw_state_diagram

        return draw_state_diagram(arguments)
    options.check_output_paths(arguments.output_paths, EXTENSIONS, arguments.source)
    values = arguments.set and parse_assignments(arguments.set, "--set")
    net = options.read_net(arguments)
    drawing_options = {"style": arguments.style, "legend": arguments.legend, "names": not arguments.no_names}
    for path in arguments.output_paths:
        draw_net(net, path, values=values, caption=arguments.caption, layout=arguments.layout, **drawing_options)
        console.print_note(f"wrote {path}")
    if arguments.json:
        console.print_json({"files": arguments.output_paths, "units": len(net.units)})
    return console.EXIT_SUCCESS
