"""The CSV reader: a file's lines and cells, in the many ways that people and spreadsheets save them.

Rows of pixels and tables of named columns both start from a `Sheet`.
"""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from minigrad.data.sources import File

SEPARATORS = "\t;|,"  # a comma comes last, since it may also be a decimal mark
ROW_NUMBER = re.compile(r"|unnamed: 0|id|index|image[ _-]?id|row", re.IGNORECASE)  # such a column's name
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


class Sheet:
    """`lines` holds each line that is not empty, under its number. A `separator` of None is white space."""

    def __init__(self, file: File) -> None:
        self.file = file
        text = decode(file.read()).replace("\xa0", " ").rstrip("\x1a")
        self._all_lines = re.split(r"\r\n?|\n", text)
        self.lines = {n: line for n, line in enumerate(self._all_lines, 1) if line.strip(' \t,;|"')}
        if not self.lines:
            raise file.error("holds no rows")
        self.empty_lines = [n for n in range(1, len(self._all_lines)) if n not in self.lines]
        self.sample = list(self.lines.values())[:50]
        self.separator = self.find_separator()

    def find_separator(self) -> str | None:
        """The one that cuts most lines into the same number of cells."""

        def regularity(separator: str | None) -> int:
            bare = [re.sub(r'"[^"]*"', "text", line) for line in self.sample]
            widths = Counter(len(line.split(separator)) for line in bare)
            return max((count for width, count in widths.items() if width > 1), default=0)

        best = max(SEPARATORS, key=regularity)
        if regularity(best) >= len(self.sample) / 4:
            return best
        return None if regularity(None) > 0.8 * len(self.sample) else ","

    def cells(self, line: str) -> list[str]:
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        try:
            quoted = csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True)
            return [cell.strip() for cell in next(quoted)]
        except csv.Error as error:
            raise self.file.error(f"has a line that is not CSV ({error})") from error

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells. A quoted cell may run over several lines."""
        separator = re.escape(self.separator or " ")
        left_open = re.compile(rf'(^|{separator}) *"([^"]|"")*$')
        lines = enumerate(self._all_lines, 1)
        for number, line in lines:
            while line.count('"') % 2 and left_open.search(line):
                if (following := next(lines, None)) is None or following[0] > number + 100:
                    raise self.file.error(f"line {number} has a quotation mark that is not closed")
                line += " " + following[1]
            if number in self.lines:
                yield number, [" ".join(cell.split()) for cell in self.cells(line)]


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def decode(content: bytes) -> str:
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
