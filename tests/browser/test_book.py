import doctest
import functools
import html
import json
import re
import subprocess
import sys
import threading
import zipfile
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

import minigrad as mg
from minigrad.course.copies import COURSE, LESSONS, STEPS

# What is wider than its box. Only tables and printed columns may be, and they show a shadow there.
CUT_OFF = """article => [...article.querySelectorAll("*")].filter(part => {
    const box = part.getBoundingClientRect(), style = getComputedStyle(part);
    if (part.closest("mjx-assistive-mml, mjx-ext, .w")) return false;  // unseen, a stretched bar, or blank
    const scrolls = style.overflowX != "visible" && part.scrollWidth > part.clientWidth + 1;
    if (part.closest(".table-wrapper, .columns")) return scrolls && style.backgroundImage == "none";
    return scrolls || box.right > innerWidth || box.left < 0;
}).map(part => part.textContent.slice(0, 80))"""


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


def fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("article, main").evaluate(CUT_OFF) == []


@pytest.mark.parametrize(
    "name", [path.stem for path in LESSONS.values()] + [f"workshop/{step}" for step in STEPS]
)
def test_a_page_has_its_maths_typeset_and_fits_a_phone(name, address, visit):
    page = visit(f"{address}lessons/{name}.html", width=390)
    page.wait_for_function("window.MathJax?.startup?.promise.then(() => true)")
    page.evaluate("MathJax.startup.promise")
    prose = " ".join(page.locator("article :is(p, td, .formula)").all_inner_texts())
    assert page.locator("mjx-container").count() and not page.locator("mjx-merror").count()
    assert not re.findall(r"\$|\\[a-z(\[]+", prose)
    fits_a_phone(page)
    if "workshop" in name:
        assert "NotImplementedError" in page.inner_text("article") and "Our solution" not in page.content()
        return
    texts = page.locator(".cell_output img").evaluate_all("pictures => pictures.map(each => each.alt)")
    assert texts and all(len(text.split()) > 8 for text in texts), "describe it in book/pictures.toml"
    assert page.locator(".cell_output .words", has_text=re.compile("Notice:|Not so in this run:")).count()
    assert not page.locator(".columns", has_text="Notice:").count()
    output = "\n".join(page.locator(".cell_output").all_inner_texts())
    assert not re.findall(r"(?m)^(?:False|True|Picture: .*|note: .*)$|Warning|(?<!\S)/\w+/", output)


@pytest.mark.parametrize(
    "name",
    ["index", "lessons/teachers", "lessons/workshop/README", "docs/api", "source/minigrad/core/engine.py"],
)
def test_other_pages_fit_a_phone(name, address, visit):
    fits_a_phone(visit(f"{address}{name}.html", width=390))


def test_a_tap_or_the_keyboard_enlarges_a_picture(address, visit):
    page = visit(f"{address}lessons/05_fourier.html", width=390, height=720)
    picture, dialog = page.get_by_role("button", name="A Fourier series after"), page.get_by_role("dialog")
    picture.tap()
    expect(dialog).to_have_accessible_name(re.compile("A Fourier series after"))
    page.wait_for_function("document.querySelector('dialog img').width >= 900")
    dialog.get_by_role("button", name="Close").tap()
    expect(dialog).to_be_hidden()

    picture.press("Enter")
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.querySelector('dialog').scrollLeft > 0")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(picture).to_be_focused()


@pytest.mark.parametrize(
    "name, words, found",
    [
        ("lessons/README", "core/engine.py", "def _propagate"),
        ("lessons/05_fourier", "minigrad/ops/fourier.py", "def input_rule"),
        ("lessons/03_softmax", "step 5", "def cross_entropy"),
        ("lessons/workshop/README", "step3_matmul.py", "class Linear"),
        ("lessons/workshop/README", "finale.py", "def clock"),
        ("lessons/hunt/README", "lessons 1", "Autodiff by hand"),
        ("lessons/teachers", "bug hunt", "Build a checker"),
        ("lessons/teachers", "Lesson 12", "Making it fast"),
        ("lessons/teachers", "5 Fourier", "sine_coefficients"),
    ],
)
def test_the_name_of_a_file_a_step_or_a_lesson_is_a_link(name, words, found, address, visit):
    page = visit(f"{address}{name}.html", width=390)
    with page.expect_navigation():
        page.locator("article").get_by_role("link", name=words, exact=True).first.press("Enter")
    assert found in page.inner_text("article, main")


def test_the_reference_is_clean_and_described_and_leads_to_the_source(site, address, visit):
    wordless = "dl:is(.class, .function):not(:has(> dd > p)) > dt .descname"
    for file in site.glob("reference/*.html"):
        page = visit(f"{address}reference/{file.name}", width=390)
        assert not re.findall(
            r".*(?:\\|`|(?<!\S)–[a-z]|~\w+\.|<\w+|tuple\[Any, ...\], dtype).*", page.inner_text("article")
        )
        assert page.locator(wordless).all_inner_texts() == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.goto(f"{address}reference/minigrad.nn.html")
    page.locator("[id='minigrad.nn.Conv2d']").get_by_text("[source]").tap()
    expect(page.locator("span:has(> :target)")).to_contain_text("class Conv2d")


def test_the_site_is_enough_to_get_the_package_and_the_course(address, visit, tmp_path):
    page = visit(f"{address}index.html", width=390)
    page.locator("article").get_by_role("link", name="get minigrad").tap()
    with page.expect_download() as download:
        page.get_by_role("link", name=".whl").tap()
    fits_a_phone(page)
    page.locator("article pre").select_text()
    copied = page.evaluate("String(getSelection())").splitlines()
    assert copied[2] == f'pip install "{download.value.suggested_filename}[play]"'
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "minigrad", "lessons", "course"], cwd=tmp_path, check=True)
    assert (tmp_path / "course/workshop/finale.py").exists()
    assert all(
        (tmp_path / "minigrad" / name).exists() for name in ["play/web/page.js", "lessons/hunt/bugs.py"]
    )


def test_an_example_in_the_reference_runs(address, visit):
    page = visit(f"{address}reference/minigrad.html")
    shown = page.locator("dl:has(> [id='minigrad.record']) pre").text_content()
    names = {"record": mg.record}
    exec(doctest.script_from_examples(shown), names)
    assert names["cube"](mg.tensor(2.0)).item() == 8


@pytest.mark.parametrize(
    "name", ["index", "docs/start", "docs/play", "docs/export", "docs/gpu", "lessons/README"]
)
def test_the_manual_installs_from_the_wheel(name, site):
    text = re.sub("<[^>]*>", "", html.unescape((site / f"{name}.html").read_text("utf-8")))
    assert not re.findall(r'.*(?:(?:[Ii]n|from) a clone|git\+|git URL|make demo|install (?:-e )?"\.).*', text)
    assert set(re.findall(r"[\w.-]+\.whl", text)) <= {file.name for file in site.glob("*.whl")}


@pytest.mark.parametrize(
    "name, file",
    [
        ("docs/start", "minigrad-*.whl"),
        ("examples/README", "source/examples/physics.py"),
        ("docs/data", "source/data_scripts/preview.py"),
    ],
)
def test_a_page_offers_the_file_that_its_command_takes(name, file, site, address, visit):
    page, (stored,) = visit(f"{address}{name}.html", width=390), site.glob(file)
    with page.expect_download() as download:
        page.locator("article a[download]", has_text=stored.name).tap()
    assert download.value.suggested_filename == stored.name
    assert Path(download.value.path()).read_bytes() == stored.read_bytes()
    assert re.search(f'(python |pip install "){stored.name}', page.inner_text("article"))
    fits_a_phone(page)


def test_no_page_gives_an_answer_away(site):
    pages = " ".join(re.sub("<[^>]*>", "", file.read_text("utf-8")) for file in site.rglob("*.html"))
    answers = re.findall(r"[A-Za-z ,]{70,}", (COURSE / "solutions/questions.md").read_text("utf-8"))
    assert len(answers) > 10 and [each for each in answers if each in pages] == []
    assert not [file for file in site.rglob("*") if re.search("solutions|bugs|questions", file.as_posix())]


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
