"""Reading a source, and converting it without compiling."""

import os
from typing import TYPE_CHECKING, Any, Unpack

from mplogic.base.errors import InputError, Location
from mplogic.base.keywords import READING_OPTIONS, accept_keywords

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.sources import ReadKeywords
    from mplogic.spec.spec import Source
    from mplogic.spec.table import TruthTable


@accept_keywords(READING_OPTIONS)
def read(source: Any, **reading: Unpack[ReadKeywords]) -> Source:
    """Return `source` as a `Spec`, or as a `Net` if it is one, without compiling it.

    Args:
        source: The text of expressions, a file name or `Path`, a sympy expression or a dict of them, a `TruthTable` or
            its rows, a Python function of bits, a `Spec` or a `Net`. Verilog may also be text, or a list of files
            and texts.
        inputs: The input names, in order.
        outputs: The outputs to keep, in order.
        missing: The output value of rows that a table omits: 0, 1 or "dont-care".
        encoding: The encoding of a text file. The default is UTF-8.
        read_as: The extension of the file's format, if its name has a different one.
        domain: The values that a trained network reads for an input bit: "binary" (default) or "bipolar".
        top: The top module of Verilog or of Yosys JSON.
        define: Verilog macros, as a mapping or as strings of the form NAME=VALUE or NAME.
        parameter: Values for the parameters of the top module, in the same forms.
        include_directory: One or more directories in which to search for included files.

    >>> read("AB' + C").inputs
    ('A', 'B', 'C')
    """
    from mplogic import sources

    return sources.read(source, **reading)


@accept_keywords()
def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> Net:
    """Return the net that `Net.save` wrote. For a file of logic that is not a net, use `compile` or `read`.

    Args:
        path: The net file.
        encoding: The file's encoding. The default is UTF-8.
    """
    from pathlib import Path

    from mplogic.net.net import Net

    net = read(Path(path), encoding=encoding)
    if not isinstance(net, Net):
        raise InputError(
            "the file holds logic, not a net of units; pass it to mplogic.compile", Location(os.fspath(path))
        )
    return net


@accept_keywords(READING_OPTIONS)
def truth_table(source: Any, **reading: Unpack[ReadKeywords]) -> TruthTable:
    """Return the value of every output for every input, without compiling.

    Args:
        source: Any source that `read` accepts.
        **reading: The keywords of `read`.

    >>> bin(truth_table("a ^ b").packed[0, 0])
    '0b110'
    """
    from mplogic.simulation import evaluate

    return evaluate.compute_truth_table(read(source, **reading))


@accept_keywords(READING_OPTIONS)
def to_sympy(source: Any, **reading: Unpack[ReadKeywords]) -> dict[str, Any]:
    """Return a sympy expression for each output, without compiling.

    Args:
        source: Any source that `read` accepts.
        **reading: The keywords of `read`.

    >>> to_sympy("AB' + C")
    {'y': C | (A & ~B)}
    """
    from mplogic.spec.symbolic import writer

    return writer.to_sympy(read(source, **reading))
