"""Convert any user-supplied source to a `Spec` or a `Net`, restricted to the requested inputs and outputs."""

from mplogic.sources.reader import (
    NameList,
    ReadKeywords,
    is_file_name,
    parse_name_option,
    read,
    read_pair,
    read_standard_input,
)

__all__ = [
    "NameList",
    "ReadKeywords",
    "is_file_name",
    "parse_name_option",
    "read",
    "read_pair",
    "read_standard_input",
]
