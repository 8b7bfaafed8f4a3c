"""The Chromium on PATH, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The slow tests need Chromium. Run: sudo apt-get install chromium"
    expect.set_options(timeout=90_000)
    with (
        sync_playwright() as driver,
        contextlib.closing(driver.chromium.launch(executable_path=program, args=_QUIET)) as browser,
    ):
        yield browser
