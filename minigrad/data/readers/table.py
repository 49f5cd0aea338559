"""Named columns of cells, from a CSV or from Python, and the one decimal mark of their numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.data.readers.numerals import Numbers, fold
from minigrad.data.readers.sheet import Sheet
from minigrad.data.sources import BadData, on_disk

DECIMALS = {"point": ".", "comma": ","}
_BLOCK = 500  # rows that are cut into cells at a time


class Table:
    """Names match whatever their letter case. `lines` says where each row stands, for messages."""

    def __init__(self, label: str, names: Sequence[str], rows: Mapping[int, str]) -> None:
        """`rows` are as a `Sheet` has them. An empty `separator` says that they are from no file."""
        self.label, self.names = label, names
        self.separator, self.decimal, self.notes = "", "", list[str]()
        self._places = defaultdict(list)
        for place, name in enumerate(names):
            self._places[fold(name)].append(place)
        self.set_rows(rows)

    def set_rows(self, rows: Mapping[int, str]) -> None:
        """Each column is kept as one text. That takes a tenth of the room of a string for each cell."""
        self.rows, self.lines, self._numbers = rows, sorted(rows), dict[str, Numbers]()
        self._columns: list[list[str]] = [[] for _ in self.names]
        for start in range(0, len(rows), _BLOCK):
            cells = "\t".join(rows[line] for line in self.lines[start : start + _BLOCK]).split("\t")
            for place, column in enumerate(self._columns):
                column.append("\t".join(map(str.strip, cells[place :: len(self.names)])))

    @classmethod
    def read(cls, path: str | Path, wanted: Sequence[str] = (), blanks: bool = False) -> "Table":
        """With `blanks`, a row of empty cells counts, unless only such rows follow it."""
        path = Path(path).expanduser()
        if not path.is_file():
            raise BadData(f"{path}: a table must be one CSV file, and there is no such file")
        if (file := on_disk(path)).kind != "text":
            raise file.not_what_it_should_be("a table saved as CSV")
        sheet = Sheet(file, wanted)
        if not sheet.has_header:
            raise file.error(
                f"has no header: line {sheet.start} is like the rest. Add a row of names above it"
            )
        if not sheet.rows:
            raise file.error("has no rows below its header")
        inner = range(sheet.start, max(sheet.rows) if blanks else 0)
        rows = sheet.rows | {line: "\t" * (len(sheet.names) - 1) for line in sheet.blanks if line in inner}
        table = cls(file.label, sheet.names, rows)
        table.separator, table.notes = sheet.separator, list(sheet.skipped.values())
        if empty := sorted(rows.keys() - sheet.rows.keys()):
            table.notes.append(f"rows with nothing in them: {len(empty):,}, from line {empty[0]} on")
        return table

    @classmethod
    def of(cls, given: Any, names: Sequence[str], numeric: Sequence[bool]) -> "Table":
        """The columns `names` of a dict, a DataFrame or a list of dicts. Or rows of them, in that order."""
        if isinstance(given, (list, tuple)) and given and isinstance(given[0], Mapping):
            given = {
                name: [row.get(name) for row in given] for name in {name for row in given for name in row}
            }
        own = given if isinstance(given, Mapping) else getattr(given, "columns", None)
        own = getattr(getattr(given, "dtype", None), "names", None) if own is None else own
        if own is None:
            rows = np.array(given if isinstance(given, (list, tuple)) else to_host(given), object)
            if rows.ndim != 2 or rows.shape[1] != len(names):
                raise ValueError(
                    f"predict: takes a dict of columns, a DataFrame, or rows of the {len(names)} values "
                    f"{', '.join(names)}; not shape {rows.shape}"
                )
        else:
            keys = list(own)
            header = cls("predict", [str(key) for key in keys], {})
            columns = [np.array(given[keys[header.position(name)]], object, ndmin=1) for name in names]
            if len(shapes := {column.shape for column in columns}) > 1 or columns[0].ndim > 1:
                raise ValueError(f"predict: the columns must be lists of one length, not {sorted(shapes)}")
            rows = np.column_stack(columns)
        return cls("predict", names, dict(enumerate("\t".join(map(_text, row, numeric)) for row in rows)))

    def error(self, cause: str) -> BadData:
        return BadData(f"{self.label}: {cause}")

    def where(self, mask: Array, name: str) -> str:
        """The first cell of a column that `mask` marks."""
        row = int(np.argmax(mask))
        return f"{'line' if self.separator else 'row'} {self.lines[row]} has {self.texts(name)[row]!r}"

    def listed(self) -> str:
        return ", ".join(repr(name) for name in self.names if name)

    def position(self, name: str) -> int:
        if not (places := self._places[fold(name)]):
            raise self.error(f"has no column {name!r}. Its columns are {self.listed()}")
        if len(places) > 1:
            raise self.error(f"has {len(places)} columns named {name!r}; give each its own name")
        return places[0]

    def name(self, name: str) -> str:
        """As the header spells it."""
        return self.names[self.position(name)]

    def texts(self, name: str) -> list[str]:
        return [cell for block in self._columns[self.position(name)] for cell in block.split("\t")]

    def parsed(self, name: str) -> Numbers:
        if name not in self._numbers:
            self._numbers[name] = Numbers(self.texts(name))
        return self._numbers[name]

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN for each empty cell."""
        values = self.parsed(name).values(self.decimal)
        if np.isinf(values).any():
            raise self.error(
                f"{self.where(np.isinf(values), name)} in the column {name!r}, which is read as numbers; "
                "correct that cell or leave it empty, or train with --categories or --ignore for the column"
            )
        return values

    def settle_decimal(
        self, numeric: Iterable[str], given: str | None, known: str = "", of: str = ""
    ) -> None:
        """Decide whether 1,234 and 1.234 are above a thousand. Only the `numeric` columns vote.

        `known` is the mark of a run's training file, and `of` is that file's separator.
        """
        if given not in (None, *DECIMALS):
            raise ValueError(f"the decimal mark must be {' or '.join(DECIMALS)}, not {given!r}")
        counts = {name: self.parsed(name).counts for name in numeric}
        doubtful = {name: c for name, c in counts.items() if c[". in doubt"] or c[", in doubt"]}
        total, theirs = sum(counts.values(), Counter()), sum(doubtful.values(), Counter())
        doubts = total[". in doubt"] + total[", in doubt"]
        # The columns in doubt know best. Of the others, a stray cell or two prove nothing.
        marks = {mark for mark in ".," if theirs[mark]}
        marks = marks or {mark for mark in ".," if total[mark] > max(doubts, total["."], total[","]) / 10}
        if known and self.separator in (of, ""):
            marks = {known, *marks} if self.separator else {known}
        elif not marks:  # a point is the usual mark, but not beside semicolons, nor in 990, 1.000, 1.010
            unusual = self.separator == ";" or total[", in doubt"] or theirs["whole"] > doubts / 10
            marks = {".", ","} if unusual or not doubts else {".", known or "."}
        self.decimal = DECIMALS[given] if given else marks.pop() if len(marks) == 1 else ""
        if doubts and not self.decimal:
            name = next(iter(doubtful))
            differs = np.not_equal(*(np.nan_to_num(self.parsed(name).values(mark)) for mark in ".,"))
            raise self.error(
                f"{self.where(differs, name)} in the column {name!r}, whose mark could mark decimals or "
                "thousands; say which is the decimal one with --decimal point or --decimal comma"
            )


def _text(value: Any, numeric: bool) -> str:
    """A value from Python as a cell. None, NaN, and the NA and NaT of pandas are empty."""
    if str(value) in ("None", "nan", "<NA>", "NaT") and not isinstance(value, str):
        return ""
    if numeric and isinstance(value, (Real, np.bool_)):  # 1.2340 leaves no doubt about its mark
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(float(value)))
    return " ".join(str(value).split())
