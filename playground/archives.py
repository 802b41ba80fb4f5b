"""Pack the Python packages into the archives that the browser loads."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

_Entry = tuple[str, bytes]
_ZIP_IMPORTED = {"et_xmlfile", "graphviz", "mpmath", "networkx", "openpyxl", "sympy", "webencodings"}
"""These are imported from their archive. The others have extension modules or data files, so they are unpacked."""
_UNPACKED = ("mplogic", "numpy", "playground", "pysolvers.")
_OMITTED_DIRECTORIES = {"__pycache__", "benchmarks", "f2py", "include", "tests"}
_OMITTED_EXTENSIONS = {".a", ".pxd", ".pyi", ".ttf"}


def create_archives(packages: Path, standard_library: Path, bytecode: Path) -> dict[str, bytes]:
    """Return the ZIP archives by file name.

    Args:
        packages: The directory of installed packages.
        standard_library: Pyodide's archive of the standard library.
        bytecode: A directory of .pyc files. Each replaces the source file with the same relative path.
    """
    files = list(_read_packages(packages))
    with zipfile.ZipFile(standard_library) as library:
        groups = {
            standard_library.name: [(name, library.read(name)) for name in library.namelist()],
            "imported.zip": [entry for entry in files if entry[0].partition("/")[0] in _ZIP_IMPORTED],
            "unpacked.zip": [entry for entry in files if entry[0].startswith(_UNPACKED)],
        }
    return {name: _create_zip(entries, bytecode) for name, entries in groups.items()}


def _read_packages(packages: Path) -> Iterator[_Entry]:
    for path in sorted(packages.rglob("*")):
        name = PurePosixPath(path.relative_to(packages).as_posix())
        is_omitted = name.suffix in _OMITTED_EXTENSIONS or not _OMITTED_DIRECTORIES.isdisjoint(name.parts)
        if path.is_file() and not is_omitted and not name.parts[0].endswith(".dist-info"):
            yield str(name), path.read_bytes()


def _create_zip(entries: Iterable[_Entry], bytecode: Path) -> bytes:
    """Return an archive without timestamps or compression: the browser decompresses faster than Python in it does."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in entries:
            if name.endswith(".py") and (compiled := bytecode / f"{name}c").exists():
                name, content = f"{name}c", compiled.read_bytes()
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()
