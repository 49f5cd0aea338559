"""Sphinx's settings. The site loads nothing from another host: MathJax and its fonts are copied into it."""

import re
from typing import Any

import minigrad

project = html_title = "minigrad"
release = minigrad.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.mathjax", "sphinx-mathjax-offline"]
exclude_patterns = ["notebooks", "benchmarks"]  # the notebooks there are for download
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # sources.py has run the lessons
nb_merge_streams = True
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_favicon = "static/icon.svg"
html_copy_source = html_show_sourcelink = html_show_copyright = False
default_role = "literal"  # docstrings mark code with single backticks
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_default_options = {"exclude-members": "extra_repr"}
toc_object_entries_show_parents = "hide"


def _as_rst(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Outside code, a docstring's | and * are mathematics, and no markup."""
    text = re.sub(r"`[^`]*`|[|*_]", _escaped, "\n".join(lines))
    lines[:] = text.split("\n")


def _escaped(found: re.Match[str]) -> str:
    is_code, before = found[0].startswith("`"), found.string[: found.start()][-1:]
    if is_code:  # reStructuredText sees code only behind a space, which may be an escaped one
        return f"\\ {found[0]}" if before.strip() else found[0]
    return f"\\{found[0]}"


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _as_rst)
