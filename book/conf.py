"""Sphinx's settings. The site loads nothing from another host: MathJax and its fonts are copied into it."""

import re
from typing import Any

import numpy as np
from docutils import nodes
from sphinx import addnodes

import minigrad
from book import listings

project = html_title = "minigrad"
release = minigrad.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.linkcode",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "book.formulas",
    "book.links",
]
exclude_patterns = ["lessons/notebooks", "benchmarks"]  # the notebooks there are for download
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # lessons.py has run the lessons
nb_render_markdown_format = "myst"
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
html_favicon = "static/icon.svg"
html_copy_source = html_show_sourcelink = html_show_copyright = False
smartquotes = False  # they would turn a docstring's --quick into a dash and a word
default_role = "literal"  # docstrings mark code with single backticks
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True  # as the source spells them
python_maximum_signature_line_length = 100
autodoc_inherit_docstrings = False
autodoc_default_options = {"exclude-members": "extra_repr"}
linkcode_resolve = listings.address_of
toc_object_entries_show_parents = "hide"


def _as_rst(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Outside code, a docstring's | and * are mathematics, and no markup."""
    paragraphs = "\n".join(lines).split("\n\n")
    for index, text in enumerate(paragraphs):
        if not text.lstrip().startswith(">>>"):  # or it is an example
            paragraphs[index] = re.sub(r"`[^`]*`|[|*_\\]", _escaped, text)
    lines[:] = "\n\n".join(paragraphs).split("\n")


def _escaped(found: re.Match[str]) -> str:
    is_code, before = found[0].startswith("`"), found.string[: found.start()][-1:]
    if is_code:  # reStructuredText sees code only behind a space, which may be an escaped one
        return f"\\ {found[0]}" if before.strip() else found[0]
    return f"\\{found[0]}"


def _like_numpy(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """The source does not explain what NumPy's manual does."""
    short = name.rpartition(".")[2]
    if not lines and what == "function" and hasattr(np, short):
        lines.append(f"As `numpy.{short}`, for tensors.")


def _as_python(app: Any, what: str, name: str, thing: Any, options: Any, *parts: str | None) -> tuple:
    """Sphinx prints a signature raw if it is no valid Python, as a dataclass's <factory> is not."""
    array = "~numpy.ndarray[tuple[~typing.Any, ...], ~numpy.dtype[~typing.Any]]"
    return tuple(part and part.replace("<factory>", "...").replace(array, "Array") for part in parts)


def _name_arrays(app: Any, tree: nodes.document) -> None:
    """The type of a property does not pass through `_as_python`."""
    for annotation in tree.findall(addnodes.desc_annotation):
        if annotation.astext().startswith(": ndarray["):
            annotation[:] = [nodes.Text(": Array")]


def _is_field(app: Any, what: str, name: str, thing: Any, *_: Any) -> bool | None:
    """A class's signature lists its fields already."""
    return True if what == "class" and not (callable(thing) or isinstance(thing, property)) else None


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _like_numpy)
    app.connect("autodoc-process-docstring", _as_rst)
    app.connect("doctree-read", _name_arrays)
    app.connect("autodoc-skip-member", _is_field)
    app.connect("autodoc-process-signature", _as_python)
