"""What the build computes in advance, in Pyodide: the examples, the colours and the bytecode of the modules."""

import importlib.util
import json
import marshal
import re
import sys
from pathlib import Path
from typing import Any

from mplogic import api
from mplogic.diagrams.html.page import format_colour_rules
from playground.engine.inputs import COMPILE_FLAGS
from playground.engine.requests import handle_request

_FIRST_EXAMPLE = "half_adder.logic"
_SAMPLE_REQUESTS: list[dict[str, Any]] = [
    {"kind": "compile", "source": "a b | y\n0 0 | 0\n0 1 | 1\n1 0 | 1\n1 1 | 0", "options": {"optimize": "depth"}},
    {"kind": "compile", "source": "a ^ b ^ c", "options": {"max-fanin": "2"}},
    {"kind": "compile", "source": "y(a, b, c) = m(1, 2) + d(3)", "options": {}},
    {"kind": "compare", "source": "a ^ b", "options": {}, "answer": "a | b"},
    {"kind": "compare", "source": "a & b", "options": {}, "answer": "y fires when a + b >= 1", "requires_net": True},
]
"""These import the modules that the examples do not."""


def write_examples(directory: Path) -> None:
    """Write `index.json`, which lists the gallery's circuit files, and `<index>.json` for each."""
    from circuits import gallery

    entries = [
        (section, entry)
        for section, section_entries in gallery.SECTIONS.items()
        for entry in section_entries
        if isinstance(entry, gallery.GalleryEntry)
    ]
    entries.sort(key=lambda pair: pair[1].file != _FIRST_EXAMPLE)
    directory.mkdir()
    examples = []
    for index, (section, entry) in enumerate(entries):
        source = (gallery.CIRCUITS / entry.file).read_text(encoding="utf-8")
        title = entry.title or source.partition("\n")[0].removeprefix("# ")
        if entry.file.endswith(".json"):  # a listing is easier to edit
            source = f"# {title}\n# {entry.description}\n{api.load(gallery.CIRCUITS / entry.file)}\n"
        flags = re.findall(r"--(\S+) (\w+)", entry.draw_flags)
        options = {flag: value for flag, value in flags if flag in COMPILE_FLAGS}
        if not entry.file.endswith((".json", ".logic")):
            options["read-as"] = entry.file.rpartition(".")[2]
        response = _run_request({"kind": "compile", "source": source, "options": options})
        (directory / f"{index}.json").write_text(response, encoding="utf-8")
        examples.append({"section": section, "title": title, "source": source, "options": options})
    (directory / "index.json").write_text(json.dumps(examples), encoding="utf-8")


def write_colours(path: Path) -> None:
    """Write the colours of the interactive page as a style sheet, so that the playground shares them."""
    path.write_text(format_colour_rules(), encoding="utf-8")


def write_bytecode(directory: Path) -> None:
    """Write a .pyc file for each module that has been imported, so that the browser need not compile its source."""
    for request in _SAMPLE_REQUESTS:
        _run_request(request)
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if spec and (spec.origin or "").endswith(".py"):
            path = directory / spec.name.replace(".", "/")
            path = path / "__init__.pyc" if spec.submodule_search_locations else path.with_suffix(".pyc")
            path.parent.mkdir(parents=True, exist_ok=True)
            header = importlib.util.MAGIC_NUMBER + bytes(12)  # without a source file, no timestamp is checked
            path.write_bytes(header + marshal.dumps(spec.loader.get_code(spec.name)))


def _run_request(request: dict[str, Any]) -> str:
    response = handle_request(json.dumps(request))
    if error := json.loads(response).get("error"):
        raise RuntimeError(f"the request {request} failed: {error}")
    return response
