"""Numbers as people write them: with a decimal point or comma, marks between thousands, and a unit."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.sheet import fold, is_number

_NO_NUMBER = {"none", "-", "--", "–", "—", "."}  # in a column of text, these may be meant
_DECORATION = re.compile(r"[$€£¥%]|(?<=\d)[ '’](?=\d{3}(?!\d))")  # units, and gaps between thousands
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d?\d?([{mark}]\d\d\d)+((?![{mark}])[.,]\d*)?") for mark in ".,"}
_LARGEST = 1e100  # squares of it can still be summed


def plain_numbers(cells: Sequence[str]) -> Array | None:
    """Most columns hold nothing but digits and decimal points, and are read in one call. Otherwise None."""
    points = [cell for cell in cells if "." in cell]
    if re.search(r"[^-+.0-9eE]", "".join(cells)) or (points and all(is_grouped(c, ".") for c in points)):
        return None
    try:
        values = np.array([cell or "nan" for cell in cells], float)
    except ValueError:
        return None
    return None if (abs(values) >= _LARGEST).any() else values


def number_in(cell: str, decimal: str) -> float | None:
    """The value of a bare cell whose decimal mark is known, or None if it is no number."""
    thousands = "." if decimal == "," else ","
    plain = (cell.replace(thousands, "") if is_grouped(cell, thousands) else cell).replace(",", ".")
    return float(plain) if is_number(plain) and abs(float(plain)) < _LARGEST else None


def bare(cell: str) -> str:
    """Without a unit, and empty if it says that there is no number."""
    return "" if fold(cell) in _NO_NUMBER else _DECORATION.sub("", cell).replace("−", "-").strip()


def is_grouped(cell: str, mark: str) -> bool:
    """Whether `mark` could stand between the thousands of this number."""
    return mark in cell and bool(_GROUPED[mark].fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these bare cells leave no doubt about."""
    marks = set()
    for cell in set(cells):
        if is_number(cell):  # such as 1,5
            marks |= {mark for mark in ".," if mark in cell and not is_grouped(cell, mark)}
        else:  # perhaps 1.234,5 or 1.234.567
            marks |= {mark for mark, other in (".,", ",.") if is_grouped(cell, other)}
    return marks
