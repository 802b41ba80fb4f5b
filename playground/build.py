"""Assemble the site: install the pinned packages, run the engine once under Node.js, and write the static files.

The result is `index.html` and one directory `assets-<hash>`, whose name changes with its content, so that browsers can
cache it indefinitely.
"""

import base64
import gzip
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from playground import archives

_SOURCE = Path(__file__).resolve().parent
_WHEEL_TAGS = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "--only-binary=:all:"]
_VENDOR_SCRIPTS = ["pyodide/pyodide.mjs", "pyodide/pyodide.asm.mjs", "highs/build/highs.mjs"]
_VENDOR_BINARIES = ["pyodide/pyodide.asm.wasm", "pyodide/pyodide-lock.json", "highs/build/highs.wasm"]
_ASSET_DIRECTORIES = "assets-" + "[0-9a-f]" * 12


class BuildError(Exception):
    """A program that the build needs is missing or failed, or the output directory is unsuitable."""


def build_site(output_directory: Path) -> None:
    """Write the site to `output_directory`, which must be new, empty or an earlier build."""
    earlier_assets = list(output_directory.glob(_ASSET_DIRECTORIES))
    if output_directory.exists() and not earlier_assets and any(output_directory.iterdir()):
        raise BuildError(f"{output_directory} is neither empty nor an earlier build; name another directory")
    with tempfile.TemporaryDirectory() as name:
        staging = Path(name)
        assets = shutil.copytree(_SOURCE / "web", staging / "assets", ignore=shutil.ignore_patterns("index.html"))
        _install_packages(staging)
        _run_program("compiling the examples", ["node", "prepare.js"], staging)
        _write_runtime(staging, assets)
        _write_licenses(staging, assets)
        assets_name = f"assets-{_hash_directory(assets)[:12]}"
        index = _render_index(assets, assets_name)
        for directory in earlier_assets:
            shutil.rmtree(directory)
        shutil.copytree(assets, output_directory / assets_name)
        (output_directory / "index.html").write_text(index, encoding="utf-8")


def _install_packages(staging: Path) -> None:
    """Fill `staging` with `node_modules`, and with `packages`, which holds every Python package of the site."""
    for name in "package.json", "package-lock.json", "prepare.js":
        shutil.copy(_SOURCE / name, staging)
    _run_program("installing Pyodide and HiGHS", ["npm", "ci", "--ignore-scripts"], staging)
    pip = [sys.executable, "-m", "pip", "install", "--target=packages", "--no-deps", "--no-compile", *_WHEEL_TAGS]
    _run_program("installing the wheels", [*pip, "--require-hashes", "-r", str(_SOURCE / "requirements.txt")], staging)
    for name in "mplogic", "playground/engine", "circuits":
        shutil.copytree(
            _SOURCE.parent / name, staging / "packages" / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(_SOURCE / "__init__.py", staging / "packages/playground")


def _run_program(activity: str, command: list[str], directory: Path) -> None:
    """Print `activity` and run `command` in `directory`. Its output is shown only if it fails."""
    print(activity, file=sys.stderr)
    if not (program := shutil.which(command[0])):
        raise BuildError(f"{command[0]} is not on the PATH; install Node.js 26 or newer, which includes npm")
    process = subprocess.run([program, *command[1:]], cwd=directory, capture_output=True, text=True, errors="replace")
    if process.returncode:
        raise BuildError(f"{activity} failed with status {process.returncode}:\n{process.stdout}{process.stderr}")


def _write_runtime(staging: Path, assets: Path) -> None:
    """Write Pyodide, HiGHS and the Python packages to `assets/runtime`, with a manifest of the downloads' sizes.

    Only the extensions .js and .bin are used, since a server may not know .mjs and .wasm, or may decode .gz.
    """
    (runtime := assets / "runtime").mkdir()
    modules = staging / "node_modules"
    for name in _VENDOR_SCRIPTS:
        shutil.copy(modules / name, runtime / Path(name).with_suffix(".js").name)
    downloads = {Path(name).name: (modules / name).read_bytes() for name in _VENDOR_BINARIES}
    downloads |= archives.create_archives(staging / "packages", modules / "pyodide/python_stdlib.zip", staging / "pyc")
    sizes = {
        name: (runtime / f"{name}.bin").write_bytes(gzip.compress(content, 6, mtime=0))
        for name, content in downloads.items()
    }
    (runtime / "manifest.js").write_text(f"export default {json.dumps(sizes)};\n")


def _write_licenses(staging: Path, assets: Path) -> None:
    """Write `licenses.txt`, with the licence of every package that the site distributes."""
    sections = {
        "mplogic": (_SOURCE.parent / "LICENSE").read_text(encoding="utf-8"),
        "Pyodide": "Mozilla Public License 2.0. Its source is at github.com/pyodide/pyodide.\n"
        "It contains CPython, under the Python Software Foundation License 2.",
        "HiGHS": (staging / "node_modules/highs/LICENSE").read_text(encoding="utf-8"),
    }
    for path in sorted((staging / "packages").glob("*.dist-info/**/*")):
        if path.is_file() and re.search("licen[cs]e", name := path.relative_to(staging / "packages").as_posix(), re.I):
            sections[name] = path.read_text(encoding="utf-8", errors="replace")
    text = "\n\n".join(f"==== {name} ====\n\n{license_text}" for name, license_text in sections.items())
    (assets / "licenses.txt").write_text(text, encoding="utf-8")


def _hash_directory(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in directory.rglob("*") if path.is_file()):
        digest.update(path.relative_to(directory).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _render_index(assets: Path, assets_name: str) -> str:
    """Return `index.html`. Its content security policy allows one inline script: that of the interactive page."""
    page = json.loads((assets / "examples/0.json").read_text(encoding="utf-8"))["diagram"]["page"]
    script = page.rpartition("<script>")[2].partition("</script>")[0]
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = Template((_SOURCE / "web/index.html").read_text(encoding="utf-8"))
    return template.substitute(assets=assets_name, script_hash=script_hash)
