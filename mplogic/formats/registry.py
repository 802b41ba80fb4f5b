"""Map file extensions to readers and writers. A format's module is imported only when a file needs it.

A reader has the signature `(file: SourceFile) -> Spec | Net`, and a writer `(net) -> bytes | str | Iterable[str]`.
"""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mplogic.base import files, progress
from mplogic.base.errors import InputError, Location
from mplogic.base.gc_control import pause_gc
from mplogic.formats.source_file import ReadOptions, SourceFile

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.spec.spec import Source

_READERS = {
    ".json": "json_file.read_json_file",
    ".net": "native.listing.reader.read_listing_file",
    ".logic": "native.logic.read_logic_file",
    **dict.fromkeys([".csv", ".tsv", ".md", ".txt", ".xlsx", ".tex"], "tables.truth_table_reader.read_table_file"),
    ".pla": "netlists.pla.read_pla",
    ".truth": "tables.truth.read_iwls_truth_table",
    ".blif": "netlists.blif_reader.read_blif",
    ".aig": "netlists.aiger_reader.read_aiger",
    ".aag": "netlists.aiger_reader.read_aiger",
    ".bench": "netlists.bench.read_bench",
    ".eqn": "netlists.eqn.read_eqn",
    **dict.fromkeys([".cnf", ".dimacs"], "netlists.cnf.read_cnf"),
    ".th": "netlists.threshold_list.read_threshold_list",
    ".v": "netlists.verilog.reader.read_verilog",
    ".sv": "netlists.verilog.reader.read_verilog",
    ".onnx": "trained.onnx_file.read_onnx",
    ".npz": "trained.npz_file.read_npz",
    ".kiss2": "automata.kiss2.read_kiss2",
    ".kiss": "automata.kiss2.read_kiss2",
    **dict.fromkeys([".bnet", ".bn", ".booleannet"], "automata.boolean_networks.read_boolean_network"),
}
_WRITERS = {
    ".json": "native.net_json.write_net_json",
    ".net": "native.listing.writer.write_listing",
    ".proof": "native.proof.write_proof",
    ".blif": "netlists.blif_writer.write_blif",
    ".aig": "netlists.aiger_writer.write_binary_aiger",
    ".aag": "netlists.aiger_writer.write_ascii_aiger",
    ".v": "netlists.verilog.writer.write_verilog",
    ".cells.v": "netlists.verilog.instance_writer.write_cell_instances",
    ".th": "netlists.threshold_list.write_threshold_list",
    ".graphml": "export.graphml.write_graphml",
    ".cnf": "export.dimacs.write_dimacs",
    ".dimacs": "export.dimacs.write_dimacs",
    ".opb": "export.opb.write_opb",
    ".npz": "export.matrices.write_npz",
    ".onnx": "export.onnx_model.write_onnx",
    ".nir": "export.nir_graph.write_nir",
    ".delays.nir": "export.nir_graph.write_nir_with_delays",
}
IMAGE_EXTENSIONS = (".svg", ".png", ".pdf", ".dot", ".html", ".tikz", ".tex")
READABLE_EXTENSIONS = tuple(_READERS)
WRITABLE_EXTENSIONS = (*_WRITERS, *IMAGE_EXTENSIONS)


def read_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Source:
    """Return the spec or net in the file at `path`, in the format that its extension selects."""
    return read_source(SourceFile(os.fspath(path), files.read_bytes(path), options or ReadOptions()))


def read_source(file: SourceFile) -> Source:
    """Return the spec or net in the in-memory `file`, in the format that its extension selects.

    >>> read_source(SourceFile("nor.pla", b".i 2\\n.o 1\\n00 1\\n")).inputs
    ('x0', 'x1')
    """
    extension = _validate_extension(_get_extension(file.name), READABLE_EXTENSIONS, "read", file.name)
    if not file.data or file.data.isspace():
        raise file.make_error("the file is empty")
    reader = _import_function(_READERS[extension])
    progress.report_progress(f"reading {os.path.basename(file.name)}")
    with pause_gc():
        return reader(file)


def save_net(net: Net, path: str | os.PathLike[str], cells: Any = None) -> None:
    """Write `net` to `path` in the format that its extension selects. On failure, an existing file is left unchanged.

    `cells` is a cell library to instantiate in Verilog, in any form that `load_library` accepts.
    """
    name = os.fspath(path)
    extension = max(filter(name.lower().endswith, _WRITERS), key=len, default=_get_extension(name))
    _validate_extension(extension, WRITABLE_EXTENSIONS, "write", name)
    if cells is not None and not extension.endswith(".v"):
        raise InputError("only Verilog (.v) is written with cells", Location(name))
    if extension in IMAGE_EXTENSIONS:
        from mplogic.diagrams import drawing

        drawing.draw_net(net, path)
    else:
        files.write_atomically(path, _run_writer(net, extension, cells))


def serialize_net(net: Net, extension: str) -> bytes | str:
    """Return what `save_net` would write for `extension`: text, or bytes for a binary format.

    >>> from mplogic.net.net import Net
    >>> serialize_net(Net(["a"], {"y": "a"}, []), ".aag")
    'aag 1 1 0 1 0\\n2\\n2\\ni0 a\\no0 y\\n'
    """
    extension = _validate_extension("." + extension.lower().lstrip("."), WRITABLE_EXTENSIONS, "write", None)
    if extension in IMAGE_EXTENSIONS:
        from mplogic.diagrams import drawing

        return drawing.render_net(net, extension)
    content = _run_writer(net, extension)
    return content if isinstance(content, bytes | str) else "".join(content)


def _run_writer(net: Net, extension: str, cells: Any = None) -> bytes | str | Iterable[str]:
    """Return the output of the writer for `extension`.

    Verilog instantiates `cells`, or else the library that `net` was compiled for, if there is one.
    """
    if cells is not None:
        from mplogic.formats.netlists.cell_library import load_library
        from mplogic.formats.netlists.verilog.instance_writer import write_cell_instances

        return write_cell_instances(net, load_library(cells))
    if extension == ".v" and net.report and net.report.options and net.report.options.cells:
        extension = ".cells.v"
    return _import_function(_WRITERS[extension])(net)


def _get_extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _validate_extension(extension: str, supported: tuple[str, ...], verb: str, file_name: str | None) -> str:
    """Return `extension` if it is in `supported`, and raise `InputError` otherwise. `verb` is "read" or "write"."""
    if extension in supported:
        return extension
    from difflib import get_close_matches

    description = f"{extension} files" if extension else "a file without an extension"
    is_registered = extension in READABLE_EXTENSIONS + WRITABLE_EXTENSIONS
    suggestion = "".join(
        f" (did you mean {match}?)" for match in get_close_matches(extension, supported, 1, 0.7) if not is_registered
    )
    raise InputError(
        f"cannot {verb} {description}{suggestion}; the formats to {verb} are {' '.join(supported)}", Location(file_name)
    )


def _import_function(dotted_name: str) -> Callable[[Any], Any]:
    """Return the function at `dotted_name`, which is relative to `mplogic.formats`."""
    module, _, function = dotted_name.rpartition(".")
    return getattr(import_module(f"mplogic.formats.{module}"), function)
