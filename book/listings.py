"""The pages that are made from code: a listing of each source file, and the reference."""

import ast
import importlib
import inspect
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from string import Template

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_for_filename

ROOT = Path(__file__).parents[1]
PACKAGES = [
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
# Of the course, only what every student gets. The solutions, the checks and the hunt's bugs stay out.
_PATTERNS = [
    "minigrad/**/*.py",
    "minigrad/**/*.cu*",
    "minigrad/**/*.toml",
    "examples/*.py",
    "data_scripts/fetch.py",
    "data_scripts/preview.py",
    "lessons/workshop/*.py",
    "lessons/hunt/train.py",
]
FILES = [file.relative_to(ROOT) for pattern in _PATTERNS for file in sorted(ROOT.glob(pattern))]
_FRAME = Template(Path(__file__).with_name("listing.html").read_text("utf-8"))


def pages() -> Iterator[tuple[str, str]]:
    """The name and the text of each that Sphinx builds."""
    yield "source/index.md", _index()
    for name in ["minigrad", *(f"minigrad.{package}" for package in PACKAGES)]:
        yield f"reference/{name}.rst", _reference(name)


def listing_of(file: Path) -> str:
    """A finished page. Sphinx would take a minute over them all, and leave no room for a line of 110."""
    lexer = get_lexer_for_filename(file.name.replace(".cuh", ".cu"))
    code = highlight((ROOT / file).read_text("utf-8"), lexer, HtmlFormatter(lineanchors="line"))
    top, label = "/".join([".."] * len(file.parts)), label_of(file.parent.as_posix())
    return _FRAME.substitute(file=file.as_posix(), name=file.name, code=code, top=top, label=label)


def address_of(domain: str, info: dict[str, str]) -> str | None:
    """Where the [source] link of a name in the reference leads."""
    thing = importlib.import_module(info["module"])
    for name in info["fullname"].split("."):
        thing = getattr(thing, name, None)
    try:
        thing = inspect.unwrap(thing)
        file, line = Path(inspect.getfile(thing)).relative_to(ROOT), inspect.getsourcelines(thing)[1]
    except (TypeError, ValueError, OSError):  # a value, or no code of ours
        return None
    return f"../source/{file.as_posix()}.html#line-{line}"


def _index() -> str:
    lines = [
        "# The source",
        "",
        "[The syllabus](../lessons/README.md#reading-the-source) has an order to read it in.",
    ]
    for folder, files in itertools.groupby(sorted(FILES, key=_place), lambda file: file.parent.as_posix()):
        lines += ["", f"({label_of(folder)})=", f"## {folder}/", ""]
        lines += [f'- <a href="{file.as_posix()}.html">`{file.name}`</a>{_summary(file)}' for file in files]
    return "\n".join(lines) + "\n"


def label_of(folder: str) -> str:
    return "folder-" + re.sub("[/_]", "-", folder)


def _place(file: Path) -> tuple[bool, Path]:
    return file.parts[0] != "minigrad", file.parent


def _summary(file: Path) -> str:
    words = file.suffix == ".py" and ast.get_docstring(ast.parse((ROOT / file).read_bytes()))
    return f": {words.splitlines()[0]}" if words else ""


def _reference(name: str) -> str:
    names = importlib.import_module(name).__all__
    if name == "minigrad":  # the rest stands under its own package
        elsewhere = {*PACKAGES, *importlib.import_module("minigrad.functional").__all__, "__version__"}
        names = [each for each in names if each not in elsewhere]
    options = [f":members: {', '.join(names)}", ":imported-members:", ":undoc-members:"]
    return f"{name}\n{'=' * len(name)}\n\n" + "\n   ".join([f".. automodule:: {name}", *options]) + "\n"
