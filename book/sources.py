"""Laying the repository's files out for Sphinx. They keep their places, so their links keep working."""

import importlib
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

import jupytext
import nbclient
import nbformat

from minigrad.course.copies import LESSONS, STEPS, notebook_of, stub_of
from minigrad.threads import thread_count
from minigrad.workers import in_processes

ROOT = Path(__file__).parents[1]
_PAGES = [
    "README.md",
    "CHANGELOG.md",
    "docs/**/*.md",
    "lessons/*.md",
    "lessons/workshop/*.md",
    "examples/*.md",
    "minigrad/data/sample/*.md",
]
_PACKAGES = [
    "functional",
    "nn",
    "optim",
    "train",
    "data",
    "viz",
    "stability",
    "experiments",
    "export",
    "course",
    "play",
    "ranks",
    "backend",
]
_LINK = re.compile(r"(?<=\]\()(?!http)[^)#]+")


def gather(source: Path, quick: bool, cifar: Path | None) -> None:
    for page in (page for pattern in _PAGES for page in ROOT.glob(pattern)):
        text = _LINK.sub(partial(_linked, page, source), page.read_text("utf-8"))
        _write(source / page.relative_to(ROOT), text + _contents() * (page == ROOT / "README.md"))
    (source / "README.md").rename(source / "index.md")
    for step in STEPS:
        notebook = jupytext.reads(stub_of(step), "py:percent")
        notebook.metadata = {"language_info": {"name": "python"}}
        _write(source / "lessons" / "workshop" / f"{step}.ipynb", nbformat.writes(notebook))
    for name in ["minigrad", *(f"minigrad.{package}" for package in _PACKAGES)]:
        _write(source / "reference" / f"{name}.rst", _reference(name))
    # A draft runs its lessons side by side. The real book does not, since lesson 12 measures time.
    for number, text in in_processes(
        partial(_executed, quick, cifar), list(LESSONS), thread_count() if quick else 1
    ):
        name = f"{LESSONS[number].stem}.ipynb"
        _write(source / "lessons" / name, text)
        _write(source / "notebooks" / name, notebook_of(LESSONS[number]).decode())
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


def _contents() -> str:
    """The manual's pages and the reports come in the order of the README's table."""
    table = (ROOT / "README.md").read_text("utf-8").partition("| topic |")[2]
    listed = dict.fromkeys(re.findall(r"\]\((?!lessons/)([\w/-]+)\.md", table))
    reports = [page for page in listed if page.startswith("docs/reports/")]
    parts = {
        "Course": [
            "lessons/README",
            *(f"lessons/{path.stem}" for path in LESSONS.values()),
            "lessons/teachers",
        ],
        "Workshop": [f"lessons/workshop/{name}" for name in ["README", *STEPS]],
        "Manual": [page for page in listed if page not in reports],
        "Reports": reports,
        "Reference": ["reference/minigrad", *(f"reference/minigrad.{package}" for package in _PACKAGES)],
    }
    trees = (
        "\n".join(["```{toctree}", ":hidden:", f":caption: {title}", *pages, "```"])
        for title, pages in parts.items()
    )
    return "\n" + "\n\n".join(trees) + "\n"


def _reference(name: str) -> str:
    names = importlib.import_module(name).__all__
    if name == "minigrad":  # the rest stands under its own package
        elsewhere = {*_PACKAGES, *importlib.import_module("minigrad.functional").__all__, "__version__"}
        names = [each for each in names if each not in elsewhere]
    options = [f":members: {', '.join(names)}", ":imported-members:", ":undoc-members:"]
    return f"{name}\n{'=' * len(name)}\n\n" + "\n   ".join([f".. automodule:: {name}", *options]) + "\n"


def _executed(quick: bool, cifar: Path | None, number: int) -> str:
    """The lesson as a notebook with its output, and with a link to the clean one."""
    notebook, name = nbformat.reads(notebook_of(LESSONS[number]).decode(), 4), f"{LESSONS[number].stem}.ipynb"
    flags = ["--quick"] * quick + [f"--data={cifar and cifar.resolve()}"] * bool(cifar and number == 9)
    first = next(cell for cell in notebook.cells if f"Lesson({number})" in cell.source)
    as_written, first.source = (
        first.source,
        first.source.replace(f"Lesson({number})", f"Lesson({number}, {flags})"),
    )
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, timeout=900, extra_arguments=["--log-level=ERROR"])
    first.source = as_written
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[
        0
    ].source = f"{title}\n\n{{download}}`Download this lesson as a notebook <../notebooks/{name}>`\n{rest}"
    return nbformat.writes(notebook)


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")
