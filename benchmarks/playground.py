"""The playground in headless Chromium, served from loopback: its size, a cold load, a cached load and typing."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.harness import BenchmarkContext, Row, Timing
from mplogic.base.messages import format_count
from playground.browser import find_chromium, launch_chromium, type_text, wait_until_idle
from playground.build import build_site
from playground.server import serve_in_background

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

_SOURCE_COUNT = 15
_MAX_PAUSE_MILLISECONDS = 1500
_MEASURE_EDIT = """text => new Promise(resolve => {
    const start = performance.now(), source = document.getElementById("source");
    new MutationObserver((_, observer) => {
        if (document.getElementById("stale").hidden && source.value === text) {
            observer.disconnect();
            resolve((performance.now() - start) / 1000);
        }
    }).observe(document.getElementById("size"), {childList: true});
    source.value = text;
    source.dispatchEvent(new Event("input", {bubbles: true}));
})"""
"""Returns the seconds from an edit until the page shows a net for it, including the delay that merges keystrokes."""


class _CpuClock:
    """The CPU time of all of Chromium's processes, which depends less on the machine's load than elapsed time."""

    def __init__(self, browser: Browser) -> None:
        self._connection = browser.new_browser_cdp_session()
        self._seconds_by_process: dict[int, float] = {}

    def get_time(self) -> float:
        processes = self._connection.send("SystemInfo.getProcessInfo")["processInfo"]
        self._seconds_by_process |= {process["id"]: process["cpuTime"] for process in processes}
        return sum(self._seconds_by_process.values())


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    """Use the site that MPLOGIC_PLAYGROUND names, or else build one."""
    if not find_chromium():
        yield Row("the playground", None, note="Chromium is not installed")
        return
    from playwright.sync_api import sync_playwright

    site = Path(os.environ.get("MPLOGIC_PLAYGROUND") or bench.directory / "site")
    if not site.exists():
        build_site(site)
    byte_count = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    yield Row("the whole site", None, note=f"{byte_count / 1e6:.1f} MB")
    with serve_in_background(site) as server, sync_playwright() as playwright, launch_chromium(playwright) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(180_000)
        clock = _CpuClock(browser)
        for cache_state in "cold", "cached":
            page.goto("about:blank")
            start, cpu_start = time.perf_counter(), clock.get_time()
            page.goto(server.url)
            page.wait_for_selector("#diagram iframe[style]")
            timing = Timing(time.perf_counter() - start, clock.get_time() - cpu_start, 0)
            yield Row(f"{cache_state} load, until the example shows", timing)
            type_text(page, "source", "AB' + C")
            wait_until_idle(page)
            timing = Timing(time.perf_counter() - start, clock.get_time() - cpu_start, 0)
            yield Row(f"{cache_state} load, until a typed expression compiles", timing)
        for output_count, is_overlapping in (1, False), (2, False), (2, True):
            yield _time_edits(bench, page, clock, output_count, is_overlapping)
    if sys.platform != "win32":
        yield Row("the machine", None, note=f"load average {os.getloadavg()[0]:.1f}")


def _time_edits(bench: BenchmarkContext, page: Page, clock: _CpuClock, output_count: int, is_overlapping: bool) -> Row:
    """Time the first proved net of random functions that have four inputs and `output_count` outputs.

    If `is_overlapping`, each edit follows the previous net after a random pause, so it may cancel that net's search.
    """
    timings = []
    for _ in range(_SOURCE_COUNT):
        minterm_lists = (", ".join(map(str, bench.random.permutation(16)[:8])) for _ in range(output_count))
        source = "\n".join(f"y{index}(a, b, c, d) = m({minterms})" for index, minterms in enumerate(minterm_lists))
        cpu_start = clock.get_time()
        timings.append((page.evaluate(_MEASURE_EDIT, source), clock.get_time() - cpu_start))
        if is_overlapping:
            page.wait_for_timeout(bench.random.uniform(0, _MAX_PAUSE_MILLISECONDS))
        else:
            page.fill("#source", "")  # cancels the search for a better net
            wait_until_idle(page)
            page.wait_for_selector("#diagram iframe:only-child")
    seconds, cpu_seconds = np.median(timings, axis=0)
    max_seconds, max_cpu_seconds = np.max(timings, axis=0)
    edit = "an edit during a search," if is_overlapping else "an edit"
    return Row(
        f"{edit} to 4 inputs and {format_count(output_count, 'output')}, until a proved net shows",
        Timing(seconds, cpu_seconds, 0),
        note=f"median of {_SOURCE_COUNT}; at most {max_seconds:.2f} s, and {max_cpu_seconds:.2f} s of CPU",
    )
