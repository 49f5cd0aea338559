"""A Sphinx extension that lets a formula break into lines, which MathJax 3 cannot do.

A displayed formula becomes a row of statements, and each of those a row of terms. book.css wraps the rows.
"""

import re
from typing import Any

from docutils import nodes

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)
_OPENING, _CLOSING = (
    {"{", "(", "[", r"\left", r"\begin", r"\lVert"},
    {"}", ")", "]", r"\right", r"\end", r"\rVert"},
)
_SPACES = {r"\quad", r"\qquad"}
_OPERATORS = {"=", r"\approx", r"\le", r"\ge", "+", r"\pm"}


def setup(app: Any) -> None:
    app.connect("doctree-read", _break_up)


def _break_up(app: Any, tree: nodes.document) -> None:
    for block in list(tree.findall(nodes.math_block)):
        formula = nodes.container(classes=["formula"])
        for terms in _statements(block.astext()):
            # The braces give an operator at the start its usual space.
            formula += nodes.inline("", "", *(nodes.math("", rf"\displaystyle {{}}{term}") for term in terms))
        block.replace_self(formula)


def _statements(tex: str) -> list[list[str]]:
    statements, depth = [[""]], 0
    for token in _TOKEN.findall(tex):
        depth += (token in _OPENING) - (token in _CLOSING)
        if depth == 0 and token in _SPACES:
            statements.append([""])
        elif depth == 0 and token in _OPERATORS:
            statements[-1].append(token)
        else:
            statements[-1][-1] += token
    return statements
