"""A playground on a free port, and a headless Chromium. The browser tests use these too."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_NO_TRAFFIC_OF_ITS_OWN = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def playground(port: int = 0) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Its address and its process."""
    command = [sys.executable, "-m", "minigrad", "play", "--port", str(port), "--no-browser"]
    server: Any = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        address = re.search(r"http://\S+", server.stdout.readline())
        if address is None:
            raise RuntimeError(server.stderr.read())
        yield address[0], server
    finally:
        server.terminate()
        errors = server.communicate()[1]
    if errors:
        raise RuntimeError(f"the playground reported:\n{errors}")


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")  # otherwise Playwright's own
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", _NO_OTHER_HOST, *_NO_TRAFFIC_OF_ITS_OWN]
        )


def number_in(page: Any, name: str, pattern: str) -> float:
    """A number from one of the page's lines of text."""
    found: Any = re.search(pattern, page.locator(f"fieldset:enabled .{name}").inner_text())
    return float(found[1].replace(",", ""))


def steps(page: Any) -> int:
    return int(number_in(page, "progress", r"Step ([\d,]+)"))


def errors_shown(page: Any) -> list[float]:
    """Of the fixed side and of the learned one."""
    return [number_in(page, f"status-{side}", r"error ([\d.e+-]+)") for side in ("fixed", "learned")]
