"""What a column holds, judged by its own cells: numbers, categories, or nothing to learn from."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.numerals import EMPTY, fold
from minigrad.data.readers.sheet import ROW_NUMBER
from minigrad.data.readers.table import Table

COUNTER = "counts the rows"
_FEW = 10  # different numbers, which may as well be categories
_ID = re.compile(r".*([ _.-](?i:id)|[a-z]I[dD])")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d"
    rf"|([a-z]+,? )?(\d+[-/. ]*{_MONTH}[-/., ]*|{_MONTH}[-/. ]+\d\d?[a-z]*[-/, ]+)\d",
    re.IGNORECASE,
)


class Read(NamedTuple):
    values: Array  # each row's number or, if there are `texts`, its index into them
    texts: list[str]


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
    labels, classes = _numbered_classes(table, name) if numeric else categories_of(table, name, as_written)
    if not 2 <= len(classes) <= len(labels) / 2:
        raise table.error(
            f"the target {name!r} has {len(classes)} different values in {len(labels)} rows, such as "
            f"{classes[0]!r}. Classes must be 2 or more, with several rows each"
        )
    return Read(labels, classes)


def read_input(table: Table, name: str, numeric: bool, as_written: bool) -> Read:
    """A column of 1 or nothing holds two categories."""
    if numeric:
        values = table.numbers(name)
        if not np.isnan(values).any() or np.nanmin(values) < np.nanmax(values):
            return Read(values, [])
    return categories_of(table, name, as_written)


def unfit(table: Table, columns: Mapping[str, Read], kept: set[str]) -> dict[str, str]:
    """The columns to leave out, each with the reason. A counter with nothing beside it is a curve's x."""
    reasons = {name: _why_unfit(table, name, *columns[name]) for name in columns if name not in kept}
    alone = len(reasons) == len(columns) and all(reasons.values())
    return {name: why for name, why in reasons.items() if why and not (alone and why == COUNTER)}


def _why_unfit(table: Table, name: str, values: Array, texts: list[str]) -> str | None:
    if len(np.unique(values)) == len(values) and (ROW_NUMBER.fullmatch(name) or _ID.fullmatch(name)):
        return "names the rows"
    if not texts:
        steps = np.diff(values)  # rows with no target leave gaps, and years start too high
        counts = 0 <= values[0] < table.lines[0] and steps.min() >= 1 and np.mean(steps == 1) > 0.5
        return COUNTER if counts else None
    if any(texts) and all(_DATE.match(text) for text in texts if text):
        return "holds dates"
    return "has another text in most rows" if len(texts) > max(len(values) / 2, _FEW) else None


def categories_of(table: Table, name: str, as_written: bool) -> Read:
    """Each row's index into the column's different texts, and those in order. An empty cell is "".

    Spellings of one word count as its usual one. With `as_written`, every different cell is a category.
    """
    cells = table.texts(name)
    counts = Counter(cells)
    among_codes = any(re.fullmatch("(?!N[AO])[A-Z]{2}", text) for text in counts)  # NA beside EU is meant
    spellings = defaultdict(list)
    for text, _ in counts.most_common():
        empty = fold(text) in EMPTY and not (text == "NA" and among_codes)
        spellings[text if as_written else "" if empty else fold(text)].append(text)
    keys = sorted(spellings, key=fold)
    words = [spellings[key] for key in keys if key]
    # yes, Yes and YES are one word, as are y and Y beside n. But AA, Aa and aa are codes, and AaBb too.
    short = len(words) != 2 and all(len(key) <= 2 for key in keys)
    for texts in words if len(words) <= len(cells) / 2 else []:  # more are names, and are left out
        if len(texts) > 1 and (short or sum(bool(re.search("[a-z][A-Z]", text)) for text in texts) > 1):
            raise _in_doubt(table, name, texts)
    index = {text: i for i, key in enumerate(keys) for text in spellings[key]}
    usual = [key and spellings[key][0] for key in keys]
    return Read(np.array([index[cell] for cell in cells], np.int64), usual)


def _numbered_classes(table: Table, name: str) -> Read:
    """As `categories_of`, in the order of their numbers. 3 and 3.0 are one class, but 01 and 1 may be two."""
    distinct, labels = np.unique(table.numbers(name), return_inverse=True)
    digits: dict[int, str] = {}
    for label, text in dict.fromkeys(zip(labels.tolist(), table.texts(name), strict=True)):
        own = re.sub(r"[.,]0+\b|\D", "", text)
        if digits.setdefault(label, own) != own:
            raise _in_doubt(table, name, [digits[label], text])
    return Read(labels.astype(np.int64), [f"{value:.15g}" for value in distinct])


def _in_doubt(table: Table, name: str, texts: list[str]) -> ValueError:
    return table.error(
        f"the column {name!r} has {' and '.join(map(repr, texts))}, which may or may not be the same. "
        f"Spell them alike, or keep them apart with --categories {name}"
    )
