"""A CSV of named columns: finding its header, and telling numbers from text and from empty cells."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.numerals import bare, decimal_marks, is_grouped, number_in, plain_numbers
from minigrad.data.readers.sheet import Sheet, fold, is_number
from minigrad.data.sources import BadData, on_disk

_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|mean|average)\b.*", re.IGNORECASE)


class Table(Sheet):
    """`names` holds the header, and `rows` the cells below it, under each row's line number.

    The header is the row with the most `wanted` names. Names match whatever their letter case.
    `decimal_commas` decides where the file leaves the mark in doubt, and is set once a column shows them.
    """

    def __init__(self, path: str | Path, wanted: Sequence[str] = (), decimal_commas: bool = False) -> None:
        path = Path(path).expanduser()
        if not path.is_file():
            raise BadData(f"{path}: a table must be one CSV file, and there is no such file")
        if (file := on_disk(path)).kind != "text":
            raise file.not_what_it_should_be("a table saved as CSV")
        super().__init__(file)
        self.notes: list[str] = []
        self.decimal_commas = decimal_commas
        records = list(self.records())
        start = self._header_among([cells for _, cells in records[:50]], {fold(name) for name in wanted})
        self.names, self.rows = records[start][1], dict(records[start + 1 :])
        self._drop_remarks()
        if not self.rows:
            raise file.error("has no rows below its header")
        self._fit_rows_to_header()

    def _header_among(self, rows: list[list[str]], wanted: set[str]) -> int:
        """A title fills few cells, and a header most."""
        filled = [sum(map(bool, cells)) for cells in rows]
        full = [i for i, count in enumerate(filled) if count > np.median(filled) / 2]
        uncommented = [i for i in full if not rows[i][0].startswith("#")]
        return max([*uncommented, *full], key=lambda i: len(wanted & set(map(fold, rows[i]))), default=0)

    def _drop_remarks(self) -> None:
        """Comments, a header that comes again, and last lines that hold words or totals."""
        for number, cells in list(self.rows.items()):
            alone = len(cells) != len(self.names) or not any(cells[1:])
            if cells == self.names or (cells[0].startswith(("#", "```")) and alone):
                del self.rows[number]
        for number, cells in reversed(list(self.rows.items())):
            words = len(self.names) > 1 and not any(cells[1:]) and " " in cells[0]
            unique = sum(row[0] == cells[0] for row in self.rows.values()) == 1
            if not unique or not (words or _TOTAL.fullmatch(cells[0])):
                break
            self.notes.append(f"line {number}, {cells[0]!r}, is no example and was skipped")
            del self.rows[number]

    def _fit_rows_to_header(self) -> None:
        def width_of(cells: list[str]) -> int:
            return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)

        usual = Counter(map(width_of, self.rows.values())).most_common(1)[0][0]
        if usual == len(self.names) + 1 and len({row[0] for row in self.rows.values()}) == len(self.rows):
            self.names.insert(0, "")  # R leaves out the name of its row numbers
        self.names = self.names[: width_of(self.names)]
        for number, cells in self.rows.items():
            if not width_of(cells) <= len(self.names) <= len(cells):
                raise self.file.error(
                    f"line {number} has {len(cells)} values, but the header names {len(self.names)} columns"
                )

    def position(self, name: str) -> int:
        places = [i for i, own in enumerate(self.names) if fold(own) == fold(name)]
        if not places:
            raise self.file.error(f"has no column {name!r}. Its columns are {self.listed()}")
        if len(places) > 1:
            raise self.file.error(f"has {len(places)} columns named {name!r}; give each its own name")
        return places[0]

    def listed(self) -> str:
        return ", ".join(repr(name) for name in self.names if name)

    def texts(self, name: str) -> list[str]:
        """A column's cells, with "" for each that is empty."""
        place = self.position(name)
        return ["" if fold(row[place]) in _EMPTY else row[place] for row in self.rows.values()]

    def holds_numbers(self, name: str) -> bool:
        """Whether most cells do. A stray word among them is then a slip, and no category."""
        texts = self.texts(name)
        if plain_numbers(texts) is not None:
            return any(texts)
        cells = [cell for cell in map(bare, texts) if cell]
        return sum(is_number(cell) or bool(decimal_marks([cell])) for cell in cells) > 0.8 * len(cells)

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN for each empty cell."""
        texts = self.texts(name)
        if (plain := plain_numbers(texts)) is not None:
            return plain
        cells = [bare(text) for text in texts]
        decimal = self._decimal_mark(name, cells)
        values = [number_in(cell, decimal) if cell else math.nan for cell in cells]
        if None in values:
            slip = values.index(None)
            raise self.file.error(
                f"line {list(self.rows)[slip]} has {texts[slip]!r} in the column {name!r}, which is read as "
                "numbers; correct that cell, or leave it empty"
            )
        return np.array(values)

    def _decimal_mark(self, name: str, cells: list[str]) -> str:
        """1,234 can be read in two ways. The rest of its column may tell which, or else the other columns."""
        doubtful = [cell for cell in cells if is_grouped(cell, ",") or is_grouped(cell, ".")]
        marks = decimal_marks(cells)
        if doubtful and not marks:
            marks = self._all_marks or ({","} if self.decimal_commas else set())
        if marks == {","}:
            self.decimal_commas = True
            return ","
        if marks != {"."} and (commas := [cell for cell in doubtful if "," in cell]):
            raise self.file.error(
                f"the comma of {commas[0]!r} in the column {name!r} could mark decimals or thousands; "
                "save the table with decimal points, and with no marks between thousands"
            )
        return "."

    @cached_property
    def _all_marks(self) -> set[str]:
        return decimal_marks(bare(cell) for row in self.rows.values() for cell in row)
