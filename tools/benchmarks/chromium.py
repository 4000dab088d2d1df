"""The system's Chromium under Playwright, for the page's benchmark and tests."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def running_chromium() -> Iterator[Browser]:
    options = [*_OFFLINE, "--disable-gpu", "--no-first-run"]
    with (
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        ) as browser,
    ):
        yield browser
