"""Cells as people write them: marks for an empty one, and numbers with units and marks between thousands."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real

import numpy as np

from minigrad.backend import Array

EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
NO_NUMBER = EMPTY | {"none", "-", "--", "–", "—", "."}  # in a column of text, the last ones may be meant
_DECORATION = re.compile(r"[$€£¥%]|(?<=\d)[ '’](?=\d{3}(?!\d))")  # units, and gaps between thousands
_FORMS = {  # The first that fits counts. A form that is named by a mark shows that it is the decimal one.
    "whole": r"\d+([eE][+-]?\d+)?",
    ". in doubt": r"[1-9]\d?\d?\.\d\d\d",
    ", in doubt": r"[1-9]\d?\d?,\d\d\d",
    "dotted": r"[1-9]\d?\d?(\.\d\d\d)+",  # such as 1.234.567
    ".": r"(\d+\.\d*|\.\d+)([eE][+-]?\d+)?|[1-9]\d?\d?(,\d\d\d)+(\.\d*)?",
    ",": r"(\d+,\d*|,\d+)([eE][+-]?\d+)?|[1-9]\d?\d?(\.\d\d\d)+(,\d*)?",
}
_CODES = {form: code for code, form in enumerate([*_FORMS, "empty", "word"])}
_THOUSANDS = {".": ",", ",": ".", "dotted": "."}
_NOT_FINITE = {"empty": "nan", "word": "inf"}
_SHAPE = str.maketrans("0123456789\t", "99999999990")


class Numbers:
    """A column, parsed once. `counts` says how many cells have each form, or are "empty" or a "word"."""

    def __init__(self, cells: Sequence[str], objects: Array | None = None) -> None:
        """`objects` are the values that the cells were in Python. A float leaves no doubt about its mark."""
        forms = _forms(cells)
        if "word" in forms:  # perhaps only a unit, or a mark for empty
            cells = [_bare(c) if form == "word" else c for c, form in zip(cells, forms, strict=True)]
            forms = _forms(cells)
        if objects is not None:
            pairs = zip(forms, objects, strict=True)
            forms = ["whole" if form[0] == "." and isinstance(value, Real) else form for form, value in pairs]
        self.counts, self._codes = Counter(forms), np.array(list(map(_CODES.get, forms)), np.int8)
        if self.counts.keys() - {"whole", ".", ". in doubt"} or "," in "".join(cells):
            cells = list(map(_plain, cells, forms))
        self._values = np.array(cells, float)

    def values(self, decimal: str = "") -> Array:
        """NaN for an empty cell, infinity for a word. A mark in doubt is `decimal`, or parts thousands."""
        values = self._values.copy()
        if decimal:
            grouped = self._codes == _CODES[f"{_THOUSANDS[decimal]} in doubt"]
            values[grouped] = np.rint(1000 * values[grouped])
        return values

    def against(self, decimal: str) -> Array:
        """Which cells can be no numbers with this decimal mark."""
        return np.isin(self._codes, [_CODES[form] for form in (["."] if decimal == "," else [",", "dotted"])])


def is_number(cell: str) -> bool:
    return _form(_bare(cell)) not in ("empty", "word")


@lru_cache(1 << 12)
def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def _bare(cell: str) -> str:
    """Without a unit, and empty if it says that there is no number. A unit alone stays a word."""
    return "" if fold(cell) in NO_NUMBER else _DECORATION.sub("", cell).replace("−", "-").strip() or cell


def _plain(cell: str, form: str) -> str:
    """As `float` reads it."""
    return _NOT_FINITE.get(form) or cell.replace(_THOUSANDS.get(form, " "), "").replace(",", ".")


def _forms(cells: Sequence[str]) -> list[str]:
    """A column has few shapes, such as 99.9, so each is judged once. A tab keeps a first zero a zero."""
    shapes = re.sub(r"\n[+-]?0", "\n\t", "\n".join(["", *cells])).translate(_SHAPE)
    return list(map(_form, shapes.split("\n")[1:]))


@lru_cache(1 << 12)
def _form(cell: str) -> str:
    fitting = (name for name, form in _FORMS.items() if re.fullmatch(f"[+-]?({form})", cell, re.ASCII))
    return next(fitting, "word") if cell else "empty"
