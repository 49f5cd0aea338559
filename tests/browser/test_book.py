import functools
import json
import re
import subprocess
import sys
import threading
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

from minigrad.course.copies import LESSONS, STEPS


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book") / "site"
    subprocess.run([sys.executable, "-m", "book", "--quick", "--out", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def address(site):
    """Below a folder, as on a shared host."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=site.parent)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/site/"
    server.shutdown()


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.links, self.ids = [], {""}
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.links += [(tag, value) for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}


def test_no_link_is_broken_and_nothing_comes_from_another_host(site):
    pages, broken = {file: Page(file) for file in site.rglob("*.html") if "_static" not in file.parts}, []
    for file, page in pages.items():
        for tag, link in page.links:
            parts = urlparse(link)
            target = (file.parent / unquote(parts.path)).resolve() if parts.path else file
            if parts.netloc:
                fine = tag == "a"
            else:
                fine = target.exists() and (
                    target not in pages or unquote(parts.fragment) in pages[target].ids
                )
            broken += [] if fine else [(file.name, link)]
    assert broken == [] and len(pages) > 50


@pytest.mark.parametrize(
    "name", [path.stem for path in LESSONS.values()] + [f"workshop/{step}" for step in STEPS]
)
def test_a_page_has_its_maths_typeset_and_fits_a_phone(name, address, visit):
    page = visit(f"{address}lessons/{name}.html", width=390)
    page.wait_for_function("window.MathJax?.startup?.promise.then(() => true)")
    page.evaluate("MathJax.startup.promise")
    prose = " ".join(page.locator("article :is(p, td, div.math)").all_inner_texts())
    assert page.locator("mjx-container").count() and not page.locator("mjx-merror").count()
    assert not re.findall(r"\$|\\[a-z(\[]+", prose)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    if "workshop" in name:
        assert "NotImplementedError" in page.inner_text("article") and "Our solution" not in page.content()
    else:
        assert page.locator(".cell_output img").count()
        assert re.search(
            "Notice:|Not so in this run:", " ".join(page.locator(".cell_output").all_inner_texts())
        )


def test_a_lesson_downloads_as_a_clean_notebook(address, visit):
    page = visit(f"{address}lessons/05_fourier.html")
    with page.expect_download() as download:
        page.get_by_text("Download this lesson").click()
    text = Path(download.value.path()).read_text("utf-8")
    assert "Lesson(5)" in text and not any(cell.get("outputs") for cell in json.loads(text)["cells"])


def test_search_finds_the_lessons_and_the_reference(address, visit):
    page = visit(f"{address}index.html")
    page.get_by_placeholder("Search").fill("gradcheck")
    page.keyboard.press("Enter")
    for title in ("minigrad.gradcheck", "Gradient checking"):
        expect(page.locator("#search-results")).to_contain_text(title, timeout=30_000)
