"""Laying the repository's files out for Sphinx. They keep their places, so their links keep working."""

import re
import shutil
from functools import partial
from pathlib import Path

import jupytext
import nbformat

from book import lessons, listings, wheel
from book.listings import PACKAGES, ROOT
from minigrad.core.threads import thread_count
from minigrad.course.copies import LESSONS, STEPS, stub_of
from minigrad.experiments.jobs import run_jobs

_PAGES = [
    "README.md",
    "CHANGELOG.md",
    "docs/**/*.md",
    "lessons/*.md",
    "lessons/workshop/*.md",
    "lessons/hunt/*.md",
    "examples/*.md",
    "minigrad/data/sample/*.md",
]
_GET_IT = "Start here: [get minigrad](install.md). This site holds the package."
_LINK = re.compile(r"(?<=\]\()(?!http)[^)#]+")


def gather(source: Path, site: Path, quick: bool, cifar: Path | None) -> None:
    """What Sphinx is to build goes into `source`, and what is finished into `site`."""
    package = wheel.build(site)
    _write(source / "install.md", wheel.install_page(package))
    for file in listings.FILES:
        _write(site / f"source/{file}.html", listings.listing_of(file))
        shutil.copyfile(ROOT / file, site / "source" / file)
    for page in (page for pattern in _PAGES for page in ROOT.glob(pattern)):
        text = _LINK.sub(partial(_linked, page, source), page.read_text("utf-8"))
        text = wheel.without_clone(text, page.relative_to(ROOT), package)
        if page == ROOT / "README.md":
            title, pitch, rest = text.split("\n\n", 2)
            _write(source / "index.md", "\n\n".join([title, pitch, _GET_IT, rest, _contents()]))
        else:
            _write(source / page.relative_to(ROOT), text + _scripts_beside(page))
    shutil.copytree(ROOT / "lessons" / "images", source / "lessons" / "images", dirs_exist_ok=True)
    for step in STEPS:
        notebook = jupytext.reads(stub_of(step), "py:percent")
        notebook.metadata = {"language_info": {"name": "python"}}
        _write(source / "lessons" / "workshop" / f"{step}.ipynb", nbformat.writes(notebook))
    for name, text in listings.pages():
        _write(source / name, text)
    # A draft runs its lessons side by side. The real book does not, since lesson 12 measures time.
    run = partial(lessons.executed, quick, cifar)
    processes, threads = (thread_count(), 1) if quick else (1, thread_count())
    for number, text in run_jobs(run, list(LESSONS), processes, threads):
        lessons.write_page(text, number, source / "lessons")
        print(f"ran {LESSONS[number].name}", flush=True)


def _linked(page: Path, source: Path, link: re.Match[str]) -> str:
    """A lesson becomes its page. Any other file but a page is copied, to be seen or downloaded."""
    target = (page.parent / link[0]).resolve()
    if target in LESSONS.values():
        return link[0].removesuffix(".py") + ".ipynb"
    if target == ROOT / "README.md":
        return link[0].replace("README", "index")
    if target.suffix != ".md":
        (source / target.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(target, source / target.relative_to(ROOT))
    return f"path:{link[0]}" if target.suffix == ".ipynb" else link[0]  # a download, and no page


def _scripts_beside(page: Path) -> str:
    names = [f"`{file.name}`" for file in listings.FILES if ROOT / file.parent == page.parent]
    return f"\nRead the scripts of this page: {', '.join(names)}.\n" if names else ""


def _contents() -> str:
    """The manual's pages and the reports come in the order of the README's table."""
    table = (ROOT / "README.md").read_text("utf-8").partition("| topic |")[2]
    listed = dict.fromkeys(re.findall(r"\]\((?!lessons/)([\w/-]+)\.md", table))
    reports = [page for page in listed if page.startswith("docs/reports/")]
    parts = {
        "Course": [
            "install",
            "lessons/README",
            *(f"lessons/{path.stem}" for path in LESSONS.values()),
            "lessons/teachers",
        ],
        "Workshop": [f"lessons/workshop/{name}" for name in ["README", *STEPS]] + ["lessons/hunt/README"],
        "Manual": [page for page in listed if page not in reports],
        "Reports": reports,
        "Reference": [
            "source/index",
            "reference/minigrad",
            *(f"reference/minigrad.{name}" for name in PACKAGES),
        ],
    }
    trees = (
        "\n".join(["```{toctree}", ":hidden:", f":caption: {title}", *pages, "```"])
        for title, pages in parts.items()
    )
    return "\n\n".join(trees) + "\n"


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")
