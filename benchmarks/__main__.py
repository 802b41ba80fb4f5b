"""Time mplogic against its peers, and print a Markdown table for each area."""

import argparse
import contextlib
import importlib
import os
import platform
import secrets
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import BenchmarkContext, Row, Timing

_HEADER = "| work | mplogic | CPU | peak memory | peer | peer's time | peer's memory | ours / peer's | note |"


def main() -> None:
    package_directory = Path(__file__).parent
    areas = sorted(
        file.stem
        for file in package_directory.glob("*.py")
        if "\ndef run_benchmarks(" in file.read_text(encoding="utf-8")
    )
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"{', '.join(areas)} (default: all)")
    parser.add_argument("--circuits", type=Path, metavar="FOLDER", help="circuits to use besides generated ones")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000), help="(default: a fresh one)")
    parser.add_argument("--effort", choices=["fast", "normal", "high"], default="normal", help="for synthesis")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(areas):
        parser.error(f"AREA must be one of {', '.join(areas)}, got {unknown.pop()!r}")
    if arguments.circuits and not arguments.circuits.is_dir():
        parser.error(f"--circuits must be a directory, got {arguments.circuits}")
    circuits = _list_circuits(arguments.circuits.resolve()) if arguments.circuits else []

    print(f"Seed {arguments.seed}; Python {platform.python_version()}; {os.cpu_count()} {platform.machine()} cores")
    for area in arguments.areas or areas:
        run_benchmarks = importlib.import_module(f"benchmarks.{area}").run_benchmarks
        print(f"\n## {area}\n\n{_HEADER}\n{'|---' * (_HEADER.count('|') - 1)}|")
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            random = np.random.default_rng(arguments.seed)
            for row in run_benchmarks(
                BenchmarkContext(arguments.seed, Path(directory), circuits, random, arguments.effort)
            ):
                print(_format_row(row), flush=True)


def _list_circuits(directory: Path) -> list[Path]:
    """Return the circuit files in `directory`.

    Text and CSV files are skipped, since they hold notes and results there.
    """
    from mplogic.formats.registry import READABLE_EXTENSIONS

    return sorted(
        file for file in directory.iterdir() if file.suffix in set(READABLE_EXTENSIONS) - {".txt", ".md", ".csv"}
    )


def _format_row(row: Row) -> str:
    timing, peer_timing = row.timing, row.peer_timing
    cells = [
        row.label,
        *(
            [_format_time(timing.seconds), _format_time(timing.cpu_seconds), _format_memory(timing)]
            if timing
            else [""] * 3
        ),
        row.peer,
    ]
    cells += (
        [_format_time(peer_timing.seconds), _format_memory(peer_timing)]
        if peer_timing
        else ["not run" if row.peer else "", ""]
    )
    cells += [f"{timing.seconds / peer_timing.seconds:.3g}" if timing and peer_timing else "", row.note]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _format_time(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _format_memory(timing: Timing) -> str:
    return f"{timing.peak_bytes / 2**20:,.1f} MB" if timing.peak_bytes else ""


if __name__ == "__main__":
    main()
