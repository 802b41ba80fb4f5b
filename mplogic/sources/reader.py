"""Read a source (text, a file, standard input or a Python object) into a `Spec` or a `Net`."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.base.gc_control import pause_gc
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice
from mplogic.base.verilog_sources import is_verilog_list, is_verilog_path, is_verilog_text
from mplogic.formats.registry import READABLE_EXTENSIONS, WRITABLE_EXTENSIONS, read_source
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.net.coding import DOMAINS
from mplogic.net.interface import expand_bus_names
from mplogic.net.net import Net
from mplogic.sources import verilog_options
from mplogic.sources.selection import select_ports
from mplogic.spec.names import parse_names
from mplogic.spec.spec import Source, Spec

NameList = str | Iterable[str]
"""Names are given as a sequence, or as one comma-separated string."""


class ReadKeywords(TypedDict, total=False):
    """The keyword arguments for reading a source. `mplogic.read` documents them."""

    inputs: NameList | None
    outputs: NameList | None
    missing: str | int | None
    encoding: str | None
    read_as: str | None
    domain: str | None
    top: str | None
    define: verilog_options.Assignments | None
    parameter: verilog_options.Assignments | None
    include_directory: verilog_options.Directories | None


_REGEX_PREFIX = "regex:"
_OPERATOR = r"[&|^=<>;#\n]"
_PATH = r"[\w ./\\:~-]*\.[^\W\d]\w*"
_DOT_AS_AND = r"(?<!\w)[^\W\d]_?\d*\.[^\W\d]_?\d*$"
_FORMAT_SIGNATURES = {
    "json": rb'\s*\{\s*"',
    "aig": rb"a[ia]g \d+ \d",
    "blif": rb"\s*\.model\b",
    "pla": rb"\s*\.i \d",
    "cnf": rb"(?:c.*+\n)*+p cnf \d",
    "v": rb"(?:\s|//.*+|`.*+)*+module\s++\w++\s*+#?\s*+\((?s:.*)endmodule",
}
"""These prefixes identify formats without an extension or `--read-as`. No expression begins with one."""


def read(source: Any, **reading: Unpack[ReadKeywords]) -> Source:
    """Return `source` as a spec or a net, with the inputs and outputs that `reading` names."""
    options = _parse_options(**reading)
    (loaded,) = _load_sources([source], options, reading)
    return select_ports(loaded, options.inputs, options.outputs)


def read_pair(left: Any, right: Any, **reading: Unpack[ReadKeywords]) -> tuple[Source, Source, tuple[str, ...] | None]:
    """Return two sources to compare with all their outputs, and the outputs that `reading` names, bit by bit."""
    options = _parse_options(**reading)
    left, right = (select_ports(side, options.inputs, None) for side in _load_sources([left, right], options, reading))
    outputs = expand_bus_names(options.outputs, [*left.outputs, *right.outputs]) if options.outputs else None
    return left, right, outputs


def parse_name_option(value: NameList | None, keyword: str) -> tuple[str, ...] | None:
    """Return the names in `value` as a tuple, or None for None. `keyword` is the option's name, for error messages.

    >>> parse_name_option("a, b,x[1,2]", "inputs")
    ('a', 'b', 'x[1,2]')
    """
    if isinstance(value, str) and keyword == "inputs" and not re.search("[,，、]", value):
        value = value.split()  # "a b c"; outputs are not split, since one may be a table's column "Door open"
    elif isinstance(value, str):
        value = filter(None, (name.strip() for name in re.findall(r"(?:\[[^\[\]]*\]|[^,，、])+", value)))
    parsed_names = parse_names(value, f"names in {format_option(keyword)}")
    if parsed_names == ():
        raise InputError(
            f"{format_option(keyword)} must have at least one name; separate names with commas, as in a,b,c"
        )
    return parsed_names


def is_file_name(text: str) -> bool:
    """Return whether `text` names a file, even a missing one, rather than being an expression.

    >>> [is_file_name(text) for text in ("adder.blf", "a.v", "A.B", "x1.x2", "a + b >= 1.5")]
    [True, True, False, False, False]
    """
    if text.startswith(_REGEX_PREFIX):
        return False
    if os.path.splitext(text)[1].lower() in READABLE_EXTENSIONS + WRITABLE_EXTENSIONS:
        return not re.search(_OPERATOR, text) or os.path.exists(text)
    if os.path.exists(text) and os.sep in text:
        return True
    if len(text) == 1 or ("." in text and re.search(_DOT_AS_AND, text)):
        return False
    return os.path.isfile(text) or ("." in text and bool(re.fullmatch(_PATH, text)))


def _parse_options(
    inputs: NameList | None = None,
    outputs: NameList | None = None,
    missing: str | int | None = None,
    encoding: str | None = None,
    read_as: str | None = None,
    domain: str | None = None,
    **verilog_keywords: Any,
) -> ReadOptions:
    missing_value = None if missing is None else str(missing)
    if missing_value is not None:
        check_choice(missing_value, "missing", ("0", "1", "dont-care"))
    if domain is not None:
        check_choice(domain, "domain", DOMAINS)
    input_names, output_names = parse_name_option(inputs, "inputs"), parse_name_option(outputs, "outputs")
    verilog = verilog_options.parse_verilog_options(verilog_keywords)
    return ReadOptions(input_names, output_names, missing_value, encoding, verilog=verilog, domain=domain)


def _load_sources(sources: list[Any], options: ReadOptions, reading: ReadKeywords) -> list[Source]:
    """Return each of `sources` with all its ports. Raise `InputError` for an option that none of them takes."""
    if options.domain and not any(_is_trained_network(source, reading.get("read_as")) for source in sources):
        raise InputError(f"{format_option('domain')} applies only to a trained network in ONNX or .npz")
    loaded_sources = [_load_source(source, options, reading.get("read_as")) for source in sources]
    if not any(
        isinstance(loaded, Spec) and loaded.module and loaded is not source
        for source, loaded in zip(sources, loaded_sources, strict=True)
    ):
        verilog_options.check_unused(reading)
    return loaded_sources


def _is_trained_network(source: Any, read_as: str | None) -> bool:
    if isinstance(source, str | os.PathLike):
        return f".{read_as or os.fspath(source)}".lower().endswith((".onnx", ".npz"))
    return isinstance(source, getattr(sys.modules.get("onnx"), "ModelProto", ()))


def _load_source(source: Any, options: ReadOptions, read_as: str | None) -> Source:
    """Return `source` as a spec or a net with all its ports. `read_as` overrides a file's extension."""
    if isinstance(source, Spec | Net):
        return source
    is_declared_verilog = isinstance(source, str) and is_verilog_path(f".{read_as}") and ";" in source
    if is_verilog_list(source) or is_verilog_text(source) or (is_declared_verilog and not os.path.exists(source)):
        return _read_verilog_parts([source] if isinstance(source, str) else source, options)
    if not isinstance(source, str | os.PathLike):
        if _is_trained_network(source, None):
            from mplogic.formats.trained.onnx_file import convert_model

            return convert_model(source, options)
        return _convert_object(source, options)
    if isinstance(source, str) and source.startswith(_REGEX_PREFIX):
        from mplogic.spec.regex import from_regex

        return from_regex(source.removeprefix(_REGEX_PREFIX), options.inputs)
    if source == "-":
        name, data = "standard input", read_standard_input()
    elif isinstance(source, str) and not is_file_name(source):
        from mplogic.formats.native.logic import read_text

        return read_text(source, options.inputs)
    else:
        data = _read_file(name := os.fspath(source))
    if not read_as and not os.path.splitext(name)[1]:
        read_as = next(
            (extension for extension, signature in _FORMAT_SIGNATURES.items() if re.match(signature, data)), "logic"
        )
    return read_source(SourceFile(f"{name} as .{read_as.lstrip('.')}" if read_as else name, data, options))


def _read_verilog_parts(parts: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Spec:
    """Return the spec of the Verilog project whose `parts` are each a path or a text."""
    from mplogic.formats.netlists.verilog.project import ProjectFile
    from mplogic.formats.netlists.verilog.reader import read_verilog

    limits.check_limit(len(parts), limits.PROJECT_FILES, "source files")
    source_files, byte_count = [], 0
    for index, part in enumerate(parts, 1):
        if isinstance(part, str) and not is_verilog_path(part) and re.search(r"[;`\n]", part):
            name = "Verilog text" + f" {index}" * (len(parts) > 1)
            source_files.append(SourceFile(name, part.encode(errors="replace"), options._replace(encoding=None)))
        elif is_verilog_path(part):
            source_files.append(SourceFile(os.fspath(part), _read_file(os.fspath(part)), options))
        else:
            raise InputError("only Verilog files can be combined into one source", Location(os.fspath(part)))
        limits.check_limit(byte_count := byte_count + len(source_files[-1].data), limits.FILE_BYTES, "bytes")
    with pause_gc():
        return read_verilog(ProjectFile.from_parts(source_files) if parts[1:] else source_files[0])


def _read_file(name: str) -> bytes:
    if not os.path.exists(name):
        raise InputError(f"there is no such file{_suggest_correction(name)}", Location(name))
    return files.read_bytes(name)


def read_standard_input() -> bytes:
    if sys.stdin is None:
        raise InputError("standard input is closed")
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    limits.check_limit(len(data), limits.FILE_BYTES, "bytes", Location("standard input"))
    return data


def _suggest_correction(path: str) -> str:
    """Return a suffix for the error about the missing file `path`: a similar file name, advice on AND, or ""."""
    from difflib import get_close_matches

    directory, name = os.path.split(path)
    try:
        close_matches = get_close_matches(name, os.listdir(directory or "."), 1, 0.8)
    except OSError, ValueError:
        close_matches = []
    if close_matches:
        return f"; did you mean {os.path.join(directory, close_matches[0])}?"
    return "; for an AND, write & in place of the dot" if re.fullmatch(r"\w{1,3}\.\w{1,2}", path) else ""


def _convert_object(source: Any, options: ReadOptions) -> Spec:
    """Return the spec of a truth table, a sympy expression, a function or an array of rows."""
    from mplogic.spec.table import TruthTable

    if isinstance(source, TruthTable):
        return source.to_spec()
    sympy = sys.modules.get("sympy")  # its objects can only exist once it has been imported
    if isinstance(source, Mapping | bool) or (sympy and isinstance(source, sympy.Basic)):
        from mplogic.spec.symbolic.reader import from_sympy

        return from_sympy(source, options.inputs)
    if callable(source):
        return TruthTable.from_function(source, options.inputs).to_spec()
    if isinstance(source, list | tuple) or hasattr(source, "__array__"):
        return TruthTable.from_rows(source, options.inputs, options.outputs, options.missing).to_spec()
    raise InputError(
        f"a source must be text, a path, a sympy expression, a table, a function or a Net, got {type(source).__name__}"
    )
