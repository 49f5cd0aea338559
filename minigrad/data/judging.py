"""What a column holds, judged by its own cells: numbers, categories, or nothing to learn from."""

import re
from collections import Counter, defaultdict

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.numerals import EMPTY, fold
from minigrad.data.readers.sheet import ROW_NUMBER
from minigrad.data.readers.table import Table

COUNTER = "counts the rows"
FEW = 10  # different numbers, which may as well be categories
_ID = re.compile(r".*([ _.-](?i:id)|[a-z]I[dD])")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d"
    rf"|([a-z]+,? )?(\d+[-/. ]*{_MONTH}[-/., ]*|{_MONTH}[-/. ]+\d\d?[a-z]*[-/, ]+)\d",
    re.IGNORECASE,
)


def holds_numbers(table: Table, name: str) -> bool:
    """Whether most filled cells do. A stray word is then a slip, but the 3+ of 0, 1, 2 and 3+ comes often."""
    parsed = table.parsed(name)
    words, filled = parsed.counts["word"], len(table.lines) - parsed.counts["empty"]
    scale = words > max(filled / 100, 2) and len(np.unique(parsed.values())) <= FEW + 2
    return words < 0.2 * filled and not scale


def why_left_out(table: Table, name: str, values: Array, texts: list[str]) -> str | None:
    """`values` are the column's numbers or, if it has `texts`, their indices."""
    if len(np.unique(values)) == len(values) and (ROW_NUMBER.fullmatch(name) or _ID.fullmatch(name)):
        return "names the rows"
    if not texts:
        steps = np.diff(values)  # rows with no target leave gaps, and years start too high
        counts = 0 <= values[0] < table.lines[0] and steps.min() >= 1 and np.mean(steps == 1) > 0.5
        return COUNTER if counts else None
    if any(texts) and all(_DATE.match(text) for text in texts if text):
        return "holds dates"
    return "has another text in most rows" if len(texts) > max(len(values) / 2, FEW) else None


def categories_of(table: Table, name: str, as_written: bool) -> tuple[Array, list[str]]:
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
    words = {key: spellings[key] for key in keys if key}
    for texts in words.values():
        # yes, Yes and YES are one word, as are y and Y beside n. But AA, Aa and aa are codes, and AaBb too.
        mixed = [text for text in texts if re.search("[a-z][A-Z]", text)]
        if len(texts) > 1 and (len(mixed) > 1 or (len(words) != 2 and max(map(len, words)) <= 2)):
            raise in_doubt(table, name, texts)
    index = {text: i for i, key in enumerate(keys) for text in spellings[key]}
    return np.array([index[cell] for cell in cells], np.int64), [key and spellings[key][0] for key in keys]


def numbered_classes(table: Table, name: str) -> tuple[Array, list[str]]:
    """As `categories_of`, in the order of their numbers. 3 and 3.0 are one class, but 01 and 1 may be two."""
    distinct, labels = np.unique(table.numbers(name), return_inverse=True)
    digits: dict[int, str] = {}
    for label, text in dict.fromkeys(zip(labels.tolist(), table.texts(name), strict=True)):
        own = re.sub(r"[.,]0+\b|\D", "", text)
        if digits.setdefault(label, own) != own:
            raise in_doubt(table, name, [digits[label], text])
    return labels.astype(np.int64), [f"{value:.15g}" for value in distinct]


def in_doubt(table: Table, name: str, texts: list[str]) -> ValueError:
    return table.error(
        f"the column {name!r} has {' and '.join(map(repr, texts))}, which may or may not be the same. "
        f"Spell them alike, or keep them apart with --categories {name}"
    )
