"""Run Graphviz: the system's `dot` if it is installed, and otherwise the copy bundled with pygraphviz.

Both run in a subprocess, so that a layout can time out and a crash is contained.
"""

import subprocess
import sys
from typing import Any

import graphviz
from graphviz.backend import dot_command, execute

from mplogic.base import limits
from mplogic.base.errors import MissingDependencyError, OutputError
from mplogic.diagrams.render.fonts import create_font_environment

_PYGRAPHVIZ_SCRIPT = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[2], prog=sys.argv[1]))
"""
_INSTALL_INSTRUCTIONS = (
    "install Graphviz (apt install graphviz, brew install graphviz or winget install graphviz), "
    "or the libraries that pygraphviz needs (apt install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1)"
)


def run_graphviz(
    graph: graphviz.Graph | graphviz.Digraph | graphviz.Source, format: str, timeout: float = limits.LAYOUT_SECONDS
) -> bytes:
    """Render `graph` as `svg`, `png` or `pdf` within `timeout` seconds. For the `format` `dot`, return its source.

    >>> run_graphviz(graphviz.Digraph(body=["a -> b"]), "pdf")[:4]
    b'%PDF'
    """
    source = graph.source.encode()
    if format == "dot":
        return source
    failure = "it produced no output"
    with create_font_environment() as environment:
        for command in _list_commands(graph.engine, format):
            try:  # like `graph.pipe`, which accepts neither a timeout nor an environment
                process = execute.run_check(
                    command, input=source, capture_output=True, quiet=True, timeout=timeout, env=environment
                )
            except subprocess.TimeoutExpired:
                raise OutputError(f"Graphviz did not finish within {timeout:g} seconds; draw a smaller part") from None
            except graphviz.CalledProcessError as error:
                failure = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or failure
            except (graphviz.ExecutableNotFound, OSError) as error:
                failure = str(error)
            else:
                if process.stdout:
                    return process.stdout
    raise MissingDependencyError(
        f"this {format.upper()} needs Graphviz, which did not run ({failure}); {_INSTALL_INSTRUCTIONS}"
    )


def escape_label(text: str) -> str:
    r"""Escape `text` so that Graphviz displays it verbatim.

    >>> print(escape_label("<a\\ &lt;>"))
    <a\\ &amp;lt;>
    """
    return graphviz.nohtml(graphviz.escape(text.replace("&", "&amp;")).replace("\n", r"\n"))


def _list_commands(engine: str, format: str) -> list[list[Any]]:
    """Return the command lines that run the layout `engine`, in order of preference."""
    # -P prevents a file in the working directory from shadowing a module.
    bundled = [sys.executable, "-P", "-c", _PYGRAPHVIZ_SCRIPT, engine, format]
    return [dot_command.command(engine, format), bundled]
