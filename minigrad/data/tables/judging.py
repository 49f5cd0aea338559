"""What a column holds, judged by its own cells: numbers, dates, categories, or nothing to learn from."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.data.tables.dates import is_date
from minigrad.data.tables.numerals import EMPTY, NO_NUMBER, fold
from minigrad.data.tables.sheet import ROW_NUMBER
from minigrad.data.tables.table import Table
from minigrad.guards.arguments import UsageError

COUNTER = "counts the rows"
_FEW = 10  # different numbers, which may as well be categories
_ID = re.compile(r".*([ _.-](?i:id)|[a-z]I[dD])")
_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1?\d?\d)(\.|$)){4}")  # 192.168.100.101
_SHORT_WORDS = {"y", "n", "j", "t", "f", "m", "w", "no", "ok", "ja", "si", "on"}  # which are no codes
_SAMPLE = 100  # cells


class Read(NamedTuple):
    values: Array  # each row's number or, if there are `texts`, its index into them
    texts: list[str]
    dated: bool = False  # then the numbers are seconds
    as_written: bool = False


def kind_of(table: Table, name: str) -> str:
    """Whether it holds "dates", "numbers" or "text". Cells from all over the column speak for it."""
    filled = list(filter(None, table.texts(name)))
    some = [cell for cell in filled[:: len(filled) // _SAMPLE + 1] if fold(cell) not in NO_NUMBER]
    if sum(map(is_date, some)) > 0.8 * len(some):
        return "dates"
    return "numbers" if holds_numbers(table, name) and not all(map(_ADDRESS.fullmatch, some)) else "text"


def holds_numbers(table: Table, name: str) -> bool:
    """Whether most filled cells do. A stray word is then a slip, but the 3+ of 0, 1, 2 and 3+ comes often."""
    parsed = table.parsed(name)
    words, filled = parsed.counts["word"], len(table.lines) - parsed.counts["empty"]
    scale = words > max(filled / 100, 2) and len(np.unique(parsed.values())) <= _FEW + 2
    return words < 0.2 * filled and not scale


def read_target(table: Table, name: str, kind: str | None, numeric: bool, as_written: bool) -> Read:
    if numeric and kind != "classes":
        values = table.numbers(name)
        if kind or (values % 1).any() or len(np.unique(values)) > min(_FEW, len(values) / 2):
            return Read(values, [])
    read = _numbered_classes(table, name) if numeric else categories_of(table, name, as_written)
    if not 2 <= len(read.texts) <= len(read.values) / 2:
        raise table.error(
            f"the target {name!r} has {len(read.texts)} different values in {len(read.values)} rows, such as "
            f"{read.texts[0]!r}. Classes must be 2 or more, with several rows each"
        )
    return read


def read_input(table: Table, name: str, kind: str, as_written: bool) -> Read:
    """A column of 1 or nothing holds two categories."""
    if kind == "dates":
        return Read(table.seconds(name), [], dated=True)
    if kind == "numbers":
        values = table.numbers(name)
        if not np.isnan(values).any() or np.nanmin(values) < np.nanmax(values):
            return Read(values, [])
    return categories_of(table, name, as_written)


def unfit(table: Table, columns: Mapping[str, Read], kept: set[str]) -> dict[str, str]:
    """The columns to leave out, each with the reason. A counter with nothing beside it is a curve's x."""
    reasons = {name: _why_unfit(table, name, *columns[name][:3]) for name in columns if name not in kept}
    alone = len(reasons) == len(columns) and all(reasons.values())
    return {name: why for name, why in reasons.items() if why and not (alone and why == COUNTER)}


def _why_unfit(table: Table, name: str, values: Array, texts: list[str], dated: bool) -> str | None:
    if dated:
        return None
    if (ROW_NUMBER.fullmatch(name) or _ID.fullmatch(name)) and len(np.unique(values)) == len(values):
        return "names the rows"
    if texts:
        return "has another text in most rows" if len(texts) > max(len(values) / 2, _FEW) else None
    if not 0 <= values[0] < max(table.lines[0], 2):  # years start too high
        return None
    steps = np.diff(values)  # rows with no target leave gaps
    return COUNTER if steps.min() >= 1 and np.mean(steps == 1) > 0.5 else None


def gives_away(column: Read, target: Read) -> bool:
    """Whether their values match one to one, or numbers lie on a line, beyond what chance could explain."""
    filled = ~np.isnan(column.values)
    if filled.mean() < 0.5:
        return False
    a, b = column.values[filled], target.values[filled]
    if column.texts or target.texts:
        agree = len(np.unique(a)) == len(np.unique(b)) == len(np.unique(a + 1j * b))
    else:  # one far row alone can make a line, so the ranks must lie on one too
        agree = _correlation(a, b) > 0.99999 and _correlation(_places(a), _places(b)) > 0.9999
    if not agree:
        return False
    # Of all ways to shuffle the column, those agree that keep equal cells together.
    counts = np.unique(b, return_counts=True)[1].tolist()
    swaps = Counter(counts).values() if column.texts or target.texts else []
    agreeing = sum(math.lgamma(count + 1) for count in (*counts, *swaps))
    return math.lgamma(len(b) + 1) - agreeing > math.log(1e6)


def _correlation(a: Array, b: Array) -> float:
    a, b = (values / (abs(values).max() or 1) for values in (a, b))  # their squares must not overflow
    a, b = a - a.mean(), b - b.mean()
    return abs(a @ b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1)


def _places(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values)


def categories_of(table: Table, name: str, as_written: bool) -> Read:
    """Each row's index into the column's different texts, and those in order. An empty cell is "".

    Spellings of one word count as its usual one. With `as_written`, every different cell is a category.
    """
    cells = table.texts(name)
    spellings = _spellings(cells, as_written)
    keys = sorted(spellings, key=fold)
    index = {text: i for i, key in enumerate(keys) for text in spellings[key]}
    usual = [key and spellings[key][0] for key in keys]
    return Read(np.array([index[cell] for cell in cells], np.int64), usual, as_written=as_written)


def check_spellings(table: Table, name: str) -> None:
    """yes, Yes and YES are one word, as are y and Y beside n. But AA, Aa and aa may be codes, like AaBb."""
    words = {key: texts for key, texts in _spellings(table.texts(name), False).items() if key}
    codes = {key for key in words if len(key) <= 2}
    for key, texts in words.items():
        is_code = key in codes and not codes <= _SHORT_WORDS
        if len(texts) > 1 and (is_code or sum(bool(re.search("[a-z][A-Z]", text)) for text in texts) > 1):
            raise _in_doubt(table, name, texts)


def _spellings(cells: list[str], as_written: bool) -> dict[str, list[str]]:
    """The ways in which each word is written, the most common first."""
    counts, spellings = Counter(cells), defaultdict(list)
    among_codes = any(re.fullmatch("(?!N[AO])[A-Z]{2}", text) for text in counts)  # NA beside EU is meant
    for text, _ in counts.most_common():
        empty = fold(text) in EMPTY and not (text == "NA" and among_codes)
        spellings[text if as_written else "" if empty else fold(text)].append(text)
    return spellings


def _numbered_classes(table: Table, name: str) -> Read:
    """As `categories_of`, in the order of their numbers. 3 and 3.0 are one class, but 01 and 1 may be two."""
    distinct, labels = np.unique(table.numbers(name), return_inverse=True)
    digits: dict[int, str] = {}
    for label, text in dict.fromkeys(zip(labels.tolist(), table.texts(name), strict=True)):
        own = re.sub(r"[.,]0+\b|\D", "", text)
        if digits.setdefault(label, own) != own:
            raise _in_doubt(table, name, [digits[label], text])
    return Read(labels.astype(np.int64), [f"{value:.15g}" for value in distinct])


def _in_doubt(table: Table, name: str, texts: list[str]) -> UsageError:
    return table.error(
        f"the column {name!r} has {' and '.join(map(repr, texts))}, which may or may not be the same. "
        f"Spell them alike, or keep them apart with --categories {name}"
    )
