from urllib.parse import urlparse

import pytest

from benchmarks import browser


@pytest.fixture(scope="session")
def chromium():
    with browser.chromium() as launched:
        yield launched


@pytest.fixture
def visit(chromium):
    """Opens tabs. Any error in a console, failed request or request to another host fails the test."""
    context, faults = chromium.new_context(viewport={"width": 1366, "height": 900}), []

    def refuse(route):
        faults.append(f"asks another host: {route.request.url}")
        route.abort()

    context.route(lambda url: urlparse(url).hostname != "127.0.0.1", refuse)
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("response", lambda response: response.status >= 400 and faults.append(response.url))

    def open_tab(address, width=1366):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert faults == []
