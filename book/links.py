"""A Sphinx extension: where a page names a source file, a page, a lesson or a step, that becomes a link."""

import builtins
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes

from book.listings import FILES, label_of
from minigrad.course.copies import LESSONS, STEPS

_NUMBERED = {
    "lesson": {number: f"lessons/{path.stem}" for number, path in LESSONS.items()},
    "step": {number: f"lessons/workshop/{step}" for number, step in enumerate(STEPS, 1)},
}
_MENTION = re.compile(
    r"\b(lesson|step)(\s+\d+|s\s+\d+((,|,?\s+and|\s+or|\s+to)\s+\d+)*)\b(?![,.]\d)", re.IGNORECASE
)
_ABOUT_STEPS = ("lessons/README", "lessons/teachers", "lessons/workshop/", "lessons/hunt/")
_NAMED = {"bug hunt": "lessons/hunt/README", "finale": "lessons/workshop/README"}
_LESSON_COLUMNS = {"lesson", "lessons", "after", "after lesson"}
_FILES = {file.as_posix() for file in FILES}
_FOLDERS = {file.parent.as_posix() for file in FILES}
_NO_LINK_INSIDE = (
    nodes.reference,
    addnodes.pending_xref,
    nodes.Titular,
    nodes.FixedTextElement,
    nodes.math,
    nodes.literal,
    nodes.raw,
    addnodes.desc_signature,
)


def setup(app: Any) -> None:
    app.connect("doctree-read", _link)


def _link(app: Any, tree: nodes.document) -> None:
    page, pages = app.env.docname, app.env.found_docs
    if page == "source/index":  # its names are links already
        return
    for name in tree.findall(addnodes.pending_xref):
        if name["reftarget"] in vars(builtins):  # or the type `float` would lead to `Module.float`
            name.attributes.pop("refspecific", None)
    for download in list(tree.findall(addnodes.download_reference)):
        if download["reftarget"].endswith(".py") and (link := _to_file(download["reftarget"], page, pages)):
            download.replace_self(link)
            link += download.children
    for code in _linkable(tree, nodes.literal):
        if link := _to_file(code.astext().removeprefix("python "), page, pages):
            code.parent.replace(code, link)
            link += code
    for text in _linkable(tree, nodes.Text):
        parts, done = [], 0
        for (start, end), target in sorted(_mentions(text, page), key=lambda mention: mention[0]):
            if target and target != page:
                parts += [nodes.Text(text[done:start]), _to("doc", f"/{target}", nodes.Text(text[start:end]))]
                done = end
        if parts:
            text.parent.replace(text, [*parts, nodes.Text(text[done:])])


def _linkable(tree: nodes.document, kind: type) -> list[Any]:
    return [node for node in tree.findall(kind) if not _around(node, _NO_LINK_INSIDE)]


def _around(node: Any, kinds: Any) -> Any:
    parent = node.parent
    return parent if parent is None or isinstance(parent, kinds) else _around(parent, kinds)


def _to_file(name: str, page: str, pages: set[str]) -> Any:
    """A path starts at the page's folder, the repository or the package, or is the end of only one."""
    here, stem = posixpath.dirname(page), re.sub(r"\.(py|md)$", "", name)
    for start in (here, "", "minigrad", "lessons/workshop"):
        path, bare = (posixpath.normpath(posixpath.join(start, each)) for each in (name, stem))
        if name.endswith("/") and path in _FOLDERS:
            return _to("ref", label_of(path))
        if bare in pages and stem != name:
            return _to("doc", f"/{bare}")
        if path in _FILES:
            return _to_listing(path, here)
    alike = [file for file in _FILES if file.endswith(f"/{name}")]
    if len(alike) == 1 and not page.startswith(_ABOUT_STEPS):  # there, `engine.py` is the student's own
        return _to_listing(alike[0], here)
    return None


def _to_listing(file: str, here: str) -> nodes.reference:
    return nodes.reference(refuri=posixpath.relpath(f"source/{file}.html", here or "."), internal=True)


def _mentions(text: nodes.Text, page: str) -> Iterator[tuple[tuple[int, int], str | None]]:
    """Where the text names a part of the course, and that one's page."""
    for name in re.finditer("|".join(_NAMED), text):
        yield name.span(), _NAMED[name[0]]
    if _column(text) in _LESSON_COLUMNS and not _MENTION.search(text):
        for lesson in re.finditer(r"\b(\d+)\b(?!\.)( [A-Z][^,]*)?", text):  # with its title, if any
            yield lesson.span(), _NUMBERED["lesson"].get(int(lesson[1]))
    for mention in _MENTION.finditer(text):
        kind, start = mention[1].lower(), mention.start()
        if kind == "step" and not (page.startswith(_ABOUT_STEPS) or "workshop" in text.parent.astext()):
            continue  # it is a step of training
        for index, number in enumerate(re.finditer(r"\d+", mention[0])):
            span = start + number.start() * (index > 0), start + number.end()  # the first has the word too
            yield span, _NUMBERED[kind].get(int(number[0]))


def _column(text: nodes.Text) -> str:
    """Its title, if the text is in a table."""
    cell = _around(text, nodes.entry)
    if cell is None:
        return ""
    return _around(cell, nodes.table).next_node(nodes.row)[cell.parent.index(cell)].astext()


def _to(kind: str, target: str, *content: Any) -> Any:
    options = {"refdomain": "std", "refexplicit": True, "refwarn": True}
    return addnodes.pending_xref("", *content, reftype=kind, reftarget=target, **options)
