"""The fonts that Graphviz uses: the system's, and a small bundled fallback font."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from html import escape
from pathlib import Path

FONT_FAMILIES = "Helvetica,Arial,Liberation Sans,DejaVu Sans,sans-serif"
FALLBACK_FONT_DIRECTORY = Path(__file__).with_name("fallback_font")
"""The directory includes a `.uuid` file, which some versions of fontconfig would otherwise write into it."""
FALLBACK_RANGES = (
    (0x20, 0x17F),
    (0x391, 0x3A1),
    (0x3A3, 0x3C9),
    (0x400, 0x45F),
    (0x2010, 0x2026),
    (0x2212, 0x2212),
    (0x2264, 0x2265),
)
"""The code point ranges of the fallback font: Latin, Greek, Cyrillic and the symbols that diagrams use."""
_USES_FONTCONFIG = sys.platform not in ("darwin", "win32")


@contextmanager
def create_font_environment() -> Iterator[dict[str, str] | None]:
    """Yield environment variables that add the fallback font after the system's, or None to inherit the environment."""
    environment = None
    with ExitStack() as stack:
        with suppress(OSError):  # if no temporary file can be written, use only the system's fonts
            if _USES_FONTCONFIG:
                directory = stack.enter_context(tempfile.TemporaryDirectory())
                config_path = Path(directory, "with-fallback-font.conf")
                config_path.write_text(_format_fontconfig(), encoding="utf-8")
                environment = os.environ | {"FONTCONFIG_FILE": str(config_path)}
        yield environment


def _format_fontconfig() -> str:
    system_config = os.environ.get("FONTCONFIG_FILE", "fonts.conf")
    return (
        f'<fontconfig><include ignore_missing="yes">{escape(system_config)}</include>'
        f'<dir>{escape(str(FALLBACK_FONT_DIRECTORY))}</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'
    )


def find_missing_characters(text: str) -> str:
    """Return the characters of `text` that no installed font is known to cover.

    >>> find_missing_characters("x1 ≥ θ")
    ''
    """
    outside_fallback = [
        c for c in dict.fromkeys(text) if not any(low <= ord(c) <= high for low, high in FALLBACK_RANGES)
    ]
    if not outside_fallback or not _USES_FONTCONFIG:  # macOS and Windows come with fonts for every common script
        return ""
    covered = _list_installed_ranges()
    return "".join(c for c in outside_fallback if not any(low <= ord(c) <= high for low, high in covered))


def find_font_family(text: str) -> str | None:
    """Return an installed font family that covers every character of `text`, or None."""
    charset = " ".join(f"{ord(c):x}" for c in set(text))
    families = _query_fonts("%{family[0]}", f":charset={charset}")
    return min(
        families, key=lambda name: ("Sans" not in name, "Mono" in name, not name.endswith("SC"), name), default=None
    )


def _list_installed_ranges() -> set[tuple[int, int]]:
    """Return the inclusive code point ranges that installed fonts cover."""
    spans = {span for charset in _query_fonts("%{charset}", ":") for span in charset.split()}
    return {(int(span.partition("-")[0], 16), int(span.rpartition("-")[2], 16)) for span in spans}


def _query_fonts(field: str, pattern: str) -> set[str]:
    """Return `field` of each installed font that matches the fontconfig `pattern`; none without `fc-list`."""
    if not (program := shutil.which("fc-list")):
        return set()
    process = subprocess.run([program, "--format", field + "\n", pattern], capture_output=True, check=False)
    return set(process.stdout.decode(errors="replace").splitlines())
