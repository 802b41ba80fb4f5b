"""Headless Chromium, for the tests and the benchmark of the pages."""

import shutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Playwright

_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-quic"]


def find_chromium() -> str | None:
    """Return the path of Chromium or Chrome, or None if neither is on the PATH."""
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def launch_chromium(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)


def wait_until_idle(page: Page) -> None:
    """Wait until the playground in `page` shows the results for its current fields."""
    page.wait_for_selector("#results[aria-busy=false]", state="attached")


def type_text(page: Page, field: str, text: str) -> None:
    """Replace the text of the playground's editor `field` with `text`, by keystrokes."""
    page.focus(f"#{field}")
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.press("Delete")
    page.keyboard.type(text)
