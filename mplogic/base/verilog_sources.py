"""Recognize Verilog that is given as text, or as a list of files and texts."""

import os
import re
from typing import Any

VERILOG_EXTENSIONS = (".v", ".sv", ".vh", ".svh")
_COMMENT = re.compile(r"//.*+|/\*(?s:.*?)(?:\*/|\Z)|#[^(\n]*+")
_MODULE_START = re.compile(r"(?<![\w$])(?:macro)?module\s++(?:[A-Za-z_][\w$]*+|\\\S++)\s*+(?:[(;]|import\b)")


def is_verilog_text(source: Any) -> bool:
    """Return whether `source` is a string that declares a module.

    >>> is_verilog_text("module m(input a, output y); assign y = a; endmodule"), is_verilog_text("module | endmodule")
    (True, False)
    """
    return isinstance(source, str) and "endmodule" in source and bool(_MODULE_START.search(_COMMENT.sub(" ", source)))


def is_verilog_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(VERILOG_EXTENSIONS)


def is_verilog_list(source: Any) -> bool:
    """Return whether `source` lists the parts of a Verilog project, rather than the rows of a table."""
    return (
        isinstance(source, list | tuple)
        and all(isinstance(part, str | os.PathLike) for part in source)
        and any(is_verilog_path(part) or is_verilog_text(part) for part in source)
    )
