from urllib.parse import urlparse

import pytest

from benchmarks import browser


@pytest.fixture(scope="session")
def context():
    """All tests share it, and so its cache."""
    with browser.chromium() as chromium:
        yield chromium.new_context(has_touch=True)


@pytest.fixture
def visit(context):
    """Opens tabs. Any error in a console, failed request or request to another host fails the test."""
    faults = []

    def note_request(request):
        if urlparse(request.url).hostname not in ("127.0.0.1", None):
            faults.append(f"asks another host: {request.url}")

    def open_tab(address, width=1366, height=900):
        page = context.new_page()
        page.on("request", note_request)
        page.on(
            "console",
            lambda message: message.type == "error" and faults.append((message.text, message.location)),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        page.set_viewport_size({"width": width, "height": height})
        page.goto(address)
        return page

    yield open_tab
    for page in context.pages:
        page.close()
    assert faults == []
