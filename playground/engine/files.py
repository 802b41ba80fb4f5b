"""Convert a file that the user opens into text, and a net into a file to download."""

import base64
import os
from typing import Any

from mplogic.base.files import decode_text
from mplogic.base.limits import check_limit
from mplogic.formats.registry import READABLE_EXTENSIONS, serialize_net
from mplogic.formats.tables.truth_table_writer import format_truth_table
from mplogic.net.net import Net
from playground.engine.inputs import MAX_CHARACTERS, read_content

_MAX_WORKBOOK_INPUTS = 10
_DETECTED_EXTENSIONS = (".logic", ".txt")
"""A file with one of these is read like typed text, so that the user can edit it into any other kind of source."""


def import_file(name: str, content: str) -> dict[str, Any]:
    """Return the `text` of the file `name`, whose `content` is in base 64, and the `format` in which to read it."""
    data, extension = base64.b64decode(content), os.path.splitext(name)[1].lower()
    if extension == ".xlsx":
        source = read_content(data, read_as="xlsx")
        check_limit(len(source.inputs), _MAX_WORKBOOK_INPUTS, "inputs of a workbook in the browser")
        return {"text": "\n".join(format_truth_table(source)), "format": ""}
    text = decode_text(data, name, None)
    check_limit(len(text), MAX_CHARACTERS, "characters in the browser")
    has_format = extension in READABLE_EXTENSIONS and extension not in _DETECTED_EXTENSIONS
    return {"text": text, "format": extension[1:] if has_format else ""}


def export_net(net: str, extension: str) -> dict[str, Any]:
    """Return the `text` of the file with `extension` for `net`, which is the content of a net file."""
    parsed_net = read_content(net.encode(), read_as="json")
    assert isinstance(parsed_net, Net)
    return {"text": serialize_net(parsed_net, extension)}
