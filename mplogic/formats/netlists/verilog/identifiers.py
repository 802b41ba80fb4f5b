"""Convert arbitrary names to Verilog identifiers."""

import re

from mplogic.formats.netlists.verilog import keywords

_SIMPLE_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_UNSAFE_CHARACTER = re.compile(r'[^!-~]|[`"\\*]|/(?=/)')


def sanitize_name(name: str) -> str:
    """Return `name` with each character that is unsafe even in an escaped identifier replaced.

    >>> sanitize_name("x₁ on")
    'x_u2081_on'
    """
    return _UNSAFE_CHARACTER.sub(lambda match: "_" if match[0].isascii() else f"_u{ord(match[0]):04x}", name)


def format_identifier(name: str) -> str:
    """Return the sanitized `name` as an identifier, escaped if it is a keyword or not a simple identifier."""
    return name if _SIMPLE_IDENTIFIER.fullmatch(name) and name not in keywords.ALL else f"\\{name} "
