"""The CSV reader: a file's separator, header and rows, in the ways that people and spreadsheets save them.

Rows of pixels and tables of named columns both start from a `Sheet`.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

import numpy as np

from minigrad.data.sources import BadData, File
from minigrad.data.tables.numerals import EMPTY, Numbers, fold, is_number

ENCODING = "cp1252"  # what Excel writes in Western countries
ROW_NUMBER = re.compile(r"|unnamed: 0|id|index|image[ _-]?id|row([ _]?(no|num|number))?", re.IGNORECASE)
_SEPARATORS = "\t;|,"  # a comma comes last, since it may also be a decimal mark
_TOTAL = re.compile(r"(grand )?((totals?|sum|summe)|mean|average)\b.*", re.IGNORECASE)
_GAP = re.compile(r'[\t\r\n ,;|"]')
_SAMPLE = 50  # rows that decide the separator and the header


class Sheet:
    """`rows` holds each row under the number of its line, with tabs between its cells.

    `names` is the header: the row with the most `wanted` names. Without one, all names are empty. `blanks`
    are the lines that hold only separators. `skipped` has a note for each other row that can be no example.
    """

    def __init__(
        self,
        file: File,
        wanted: Sequence[str] = (),
        separator: str = "",
        encoding: str = ENCODING,
        may_be_alone: bool = False,
    ) -> None:
        """With `may_be_alone`, a first line that is just the one wanted name heads a single column."""
        self.file, self.skipped = file, dict[int, str]()
        text, self.remark = decode(file, encoding)
        text = text.replace("\xa0", " ").rstrip("\x1a")
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        sample = list(islice(filter(_has_text, lines), _SAMPLE))
        if may_be_alone and [fold(line.strip('"')) for line in sample[:1]] == list(map(fold, wanted)):
            separator = "\t"
        self.separator = separator or _separator(sample)
        records = dict(self._records(lines))
        self.rows = {number: row for number, row in records.items() if row.strip()}
        self.blanks = [number for number, row in records.items() if "\t" in row and not row.strip()]
        if not self.rows:
            raise self.error("holds no rows")
        header = self._take_header({fold(name) for name in wanted})
        self.names = ["", *header] if self._has_row_names(lines, len(header)) else header
        self._drop_comments(header)
        self._drop_units()
        for number in takewhile(self._closes, list(self.rows)[:0:-1][:_SAMPLE]):
            self._skip(number)
        self._check_widths()

    def error(self, cause: str) -> BadData:
        return self.file.error(cause + f". {self.remark}" * bool(self.remark))

    def cells(self, number: int) -> list[str]:
        return [cell.strip() for cell in self.rows[number].split("\t")]

    def column(self, place: int) -> list[str]:
        return ["".join(row.split("\t", place + 1)[place : place + 1]).strip() for row in self.rows.values()]

    def _records(self, lines: list[str]) -> Iterator[tuple[int, str]]:
        """A quoted cell may run over several lines."""
        separator, numbered = self.separator, enumerate(lines, 1)
        left_open = re.compile(rf'(^|{re.escape(separator)}) *"([^"]|"")*$')
        for number, line in numbered:
            while line.count('"') % 2 and left_open.search(line):
                if (following := next(numbered, None)) is None or following[0] > number + 100:
                    raise self.error(f"line {number} has a quotation mark that is not closed")
                line += " " + following[1]
            if '"' in line:
                try:
                    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
                except csv.Error as error:
                    raise self.error(f"line {number} is not CSV ({error})") from error
                yield number, "\t".join([cell.replace("\t", " ") for cell in cells])
            elif separator == " ":
                yield number, "\t".join(line.split())
            else:
                yield number, line if separator == "\t" else line.replace("\t", " ").replace(separator, "\t")

    def _take_header(self, wanted: set[str]) -> list[str]:
        """A title fills few cells, and a header most. Returns its cells, once the rows above it are gone."""
        top = {number: self.cells(number) for number in islice(self.rows, _SAMPLE)}
        filled = {number: sum(map(bool, cells)) for number, cells in top.items()}
        half = np.median(list(filled.values())) / 2
        full = sorted((n for n in top if filled[n] > half), key=lambda n: top[n][0].startswith("#"))
        best = max(full, key=lambda n: len(wanted & set(map(fold, top[n]))))
        self.has_header = self._is_header(best, wanted)
        self.start = best + 1 if self.has_header else min(best, full[0])
        self.rows = {number: row for number, row in self.rows.items() if number >= self.start}
        below = [cells for number, cells in top.items() if number >= self.start]
        width = Counter(map(_width, below or [[]])).most_common(1)[0][0]
        return top[best][: max(_width(top[best]), width)] if self.has_header else [""] * width

    def _is_header(self, number: int, wanted: set[str]) -> bool:
        """A header is unlike the rows below it. Its numbers may count, as years do and those of pandas."""
        names, alike = self.cells(number), self._alike(number)
        numbers = [name for name in names if is_number(name)]
        counting = all(map(str.isdecimal, numbers)) and set(np.diff(np.array(numbers, float))) == {1}
        found = wanted & set(map(fold, names))
        return (
            counting or len(alike) <= len(names) / 2 or len(found) > 1 or bool(found - set(map(fold, alike)))
        )

    def _has_row_names(self, lines: list[str], named: int) -> bool:
        """R gives its first column no name, and numbers or quotes it. Any other row this wide is an error."""
        top = [self.cells(number) for number in islice(self.rows, _SAMPLE)]
        if sum(_width(cells) == named + 1 for cells in top) <= len(top) / 2:
            return False
        firsts, line = self.column(0), lines[min(self.rows) - 1]
        quoted = line.startswith('"') and not re.search(r'."-?[\d.]+"', line)  # R quotes no other number
        counting = counts_rows(firsts) and (len(firsts) > 2 or line.startswith('"'))
        return counting or (quoted and len(set(firsts)) == len(firsts))

    def _alike(self, number: int) -> list[str]:
        """The cells of this row that are like others in their column: a number, or the same text."""
        others = [
            self.cells(n)
            for n in islice(self.rows, 2 * _SAMPLE)
            if n > number and self.rows[n] != self.rows[number]
        ]
        return [
            cell
            for i, cell in enumerate(self.cells(number))
            if cell and (is_number(cell) or any(row[i : i + 1] == [cell] for row in others))
        ]

    def _drop_comments(self, header: list[str]) -> None:
        """And a header that comes again. A row may start with #ff0000, so a full one is no comment."""
        starts = ("#", "```", next(filter(None, header), "#"))
        for number in [number for number, row in self.rows.items() if row.lstrip().startswith(starts)]:
            cells = self.cells(number)
            padded = _width(cells) == 1 < len(self.names) and not re.fullmatch(r"#\S+", cells[0])
            fits = _width(cells) <= len(self.names) <= len(cells) and not padded
            if cells[: len(header)] == header or (cells[0].startswith(starts[:2]) and not fits):
                del self.rows[number]

    def _drop_units(self) -> None:
        """A first row with nothing that an example has, and with words where the next row has numbers."""
        if len(self.rows) > 1:
            first, second = islice(self.rows, 2)
            pairs = zip(self.cells(first), self.cells(second), strict=False)
            if not self._alike(first) and any(fold(a) not in EMPTY and is_number(b) for a, b in pairs):
                self._skip(first)

    def _skip(self, number: int) -> None:
        text = " ".join(self.rows.pop(number).split())[:40]
        self.skipped[number] = f"line {number}, {text!r}, is no example and was skipped"

    def _closes(self, number: int) -> bool:
        """Whether this last row holds a sentence or totals. A category may be called "average" as well."""
        label, *rest = self.cells(number)
        sentence, total = len(self.names) > 1 and " " in label and not any(rest), _TOTAL.fullmatch(label)
        if not (sentence or total) or (labels := self.column(0)).count(label) > 1:
            return False
        if sentence or is_number(labels[0]) or (total and total[3] and not all(rest)):
            return True
        places = [i for i, cell in enumerate(rest, 1) if is_number(cell)]
        if not places or len(labels) < 3:
            return False
        values = np.ma.masked_invalid([Numbers(self.column(i)).values() for i in places])
        above, last = values[:, :-1], values[:, -1]
        return any(np.ma.allclose(summary, last, False, 1e-3) for summary in (above.sum(1), above.mean(1)))

    def _check_widths(self) -> None:
        """Empty cells beyond the last column are cut off."""
        for number, row in self.rows.items():
            if extra := row.count("\t") + 1 - len(self.names):
                self.rows[number], *beyond = row.rsplit("\t", max(extra, 0))
                if extra < 0 or any(map(str.strip, beyond)):
                    has = "the header names" if self.has_header else "the other rows have"
                    cut = "; the file may be cut short" if extra < 0 and number == max(self.rows) else ""
                    raise self.error(
                        f"line {number} has {len(self.names) + extra} values, but {has} "
                        f"{len(self.names)} columns{cut}"
                    )


def counts_rows(cells: Sequence[str]) -> bool:
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def decode(file: File, page: str) -> tuple[str, str]:
    """The text, as UTF or else in this code page. A page is a guess, so it comes with a remark."""
    content, cure = file.read(), "save it as UTF-8, or name a table's encoding with --encoding"
    with suppress(UnicodeError):
        return content.decode(json.detect_encoding(content)), ""
    lead = f"It is not UTF, and was read as {page}"
    try:
        text = content.decode(page)
    except UnicodeError as error:
        word = _foreign_word(content.decode(page, "replace"), "\ufffd")
        raise file.error(f"has bytes that are no text, in {word!r}. {lead}; {cure}") from error
    word = _foreign_word(text, "[^\0-\x7f]")
    return text, f"{lead}, which gives {word!r}. If that is wrong, {cure}"


def _foreign_word(text: str, letter: str) -> str:
    start = found.start() if (found := re.search(letter, text)) else 0
    before, after = text[max(start - 20, 0) : start], text[start : start + 20]
    return _GAP.split(before)[-1] + _GAP.split(after)[0]


def _has_text(line: str) -> bool:
    return bool(line.strip(' \t,;|"'))


def _width(cells: Sequence[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _separator(sample: list[str]) -> str:
    """The one that cuts most lines into the same number of cells. A space stands for any white space."""
    sample = [re.sub(r'"[^"]*"', "text", line) for line in sample]

    def regularity(separator: str | None) -> int:
        widths = Counter(len(line.split(separator)) for line in sample)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=regularity)
    if regularity(best) >= len(sample) / 4:
        return best
    return " " if regularity(None) > 0.8 * len(sample) else ","
