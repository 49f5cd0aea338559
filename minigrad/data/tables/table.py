"""Named columns of cells, from a CSV or from Python, and the marks that the whole table shares."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, to_host
from minigrad.data.sources import BadData, on_disk
from minigrad.data.tables import dates
from minigrad.data.tables.numerals import NO_NUMBER, Numbers, fold
from minigrad.data.tables.sheet import ENCODING, Sheet
from minigrad.guards.arguments import UsageError

DECIMALS = {"point": ".", "comma": ","}
_BLOCK = 500  # rows that are cut into cells at a time


class Table:
    """`lines` says where each row stands, for messages. An empty `separator` says that there is no file."""

    def __init__(self, label: str, names: Sequence[str], columns: Sequence[Any], lines: Array) -> None:
        """A file's column is one text with tabs, in a tenth of the room. One from Python is an array."""
        self.label, self.names, self.lines, self._columns = label, names, lines, columns
        self.separator = self.remark = ""  # the remark is on the encoding, and ends every error
        self.decimal = self.order = ""  # once they are settled
        self.notes, self._numbers, self._dates = list[str](), dict[str, Numbers](), dict[str, Any]()
        self._places = defaultdict(list)
        for place, name in enumerate(names):
            self._places[fold(name)].append(place)

    @classmethod
    def read(
        cls, path: str | Path, wanted: Sequence[str] = (), encoding: str = ENCODING, every_row: bool = False
    ) -> "Table":
        """With `every_row`, one of empty cells counts too, unless only such rows follow it."""
        path = Path(path).expanduser()
        if not path.is_file():
            raise BadData(f"{path}: a table must be one CSV file, and there is no such file")
        if (file := on_disk(path)).kind != "text":
            raise file.not_what_it_should_be("a table saved as CSV")
        sheet = Sheet(file, wanted, encoding=encoding, may_be_alone=every_row)
        if not sheet.has_header:
            raise sheet.error(
                f"has no header: line {sheet.start} is like the rest. Add a row of names above it"
            )
        if not sheet.rows:
            raise sheet.error("has no rows below its header")
        width, inner = len(sheet.names), range(sheet.start, max(sheet.rows) if every_row else 0)
        rows = sheet.rows | {line: "\t" * (width - 1) for line in sheet.blanks if line in inner}
        lines, blocks = sorted(rows), [list[str]() for _ in sheet.names]
        for start in range(0, len(lines), _BLOCK):
            cells = "\t".join(rows[line] for line in lines[start : start + _BLOCK]).split("\t")
            for place, column in enumerate(blocks):
                column.append("\t".join(map(str.strip, cells[place::width])))
        table = cls(file.label, sheet.names, list(map("\t".join, blocks)), np.array(lines))
        table.separator, table.remark, table.notes = sheet.separator, sheet.remark, [*sheet.skipped.values()]
        if empty := sorted(rows.keys() - sheet.rows.keys()):
            table.notes.append(f"rows with nothing in them: {len(empty):,}, from line {empty[0]} on")
        return table

    @classmethod
    def of(cls, label: str, given: Any, names: Sequence[str] = ()) -> "Table":
        """A DataFrame, a dict of columns, or a list of dicts. Or rows with a value for each of `names`."""
        if isinstance(given, (list, tuple)) and given and isinstance(given[0], Mapping):
            keys = dict.fromkeys(key for row in given for key in row)
            given = {key: [row.get(key) for row in given] for key in keys}
        if not is_frame(given):
            rows = np.array(given if isinstance(given, (list, tuple)) else to_host(given), object)
            if rows.ndim != 2 or rows.shape[1] != len(names):
                listed = f", or rows of the {len(names)} values {', '.join(names)}" if names else ""
                raise UsageError(f"{label}: takes a DataFrame, a dict of columns{listed}; not {rows.shape}")
            given = dict(zip(names, rows.T, strict=True))
        wanted = set(map(fold, names))
        pairs = [(name, values) for name, values in _columns_of(given) if fold(name) in wanted or not wanted]
        columns = [_as_array(values) for _, values in pairs]
        shapes = sorted({column.shape for column in columns}) or [(0,)]
        if len(shapes) > 1 or len(shapes[0]) > 1:
            raise UsageError(f"{label}: the columns must be lists of one length, not {shapes}")
        return cls(label, [name for name, _ in pairs], columns, np.arange(*shapes[0]))

    def keep(self, rows: Array) -> None:
        """Drop the rows that this mask does not mark."""
        self._columns = [
            "\t".join(np.array(cells.split("\t"), object)[rows]) if isinstance(cells, str) else cells[rows]
            for cells in self._columns
        ]
        self.lines, self._numbers, self._dates = self.lines[rows], {}, {}

    def error(self, cause: str) -> BadData:
        return BadData(f"{self.label}: {cause}" + f". {self.remark}" * bool(self.remark))

    def line(self, row: Any) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def where(self, mask: Array, name: str) -> str:
        """The first cell of a column that `mask` marks."""
        row = int(np.argmax(mask))
        return f"{self.line(row)} has {self.texts(name)[row][:60]!r}"

    def listed(self) -> str:
        return ", ".join(repr(name) for name in self.names if name)

    def position(self, name: str, others: Collection[str] = ()) -> int:
        """Letter case counts only where it tells two names apart, here or among `others`."""
        alike = self._places[fold(name)]
        places = [i for i in alike if self.names[i] == name]
        places = places or [i for i in alike if self.names[i] not in others]
        if not places:
            wanted = repr(name) if name else "of dates with no name, such as the index of pandas"
            raise self.error(f"has no column {wanted}. Its columns are {self.listed()}")
        if len(places) > 1:
            raise self.error(f"has {len(places)} columns named {name!r}; give each its own name")
        return places[0]

    def name(self, name: str, others: Collection[str] = ()) -> str:
        """As the header spells it."""
        return self.names[self.position(name, others)]

    def texts(self, name: str) -> list[str]:
        cells = self._columns[self.position(name)]
        if isinstance(cells, str):
            return cells.split("\t")[: len(self.lines)]
        if cells.dtype.kind in "iu" or cells.dtype == np.float64:  # the same, three times as fast
            return ["" if value != value else str(value) for value in cells.tolist()]
        return list(map(_text, cells))

    def parsed(self, name: str) -> Numbers:
        if name not in self._numbers:
            cells = self._columns[self.position(name)]
            self._numbers[name] = Numbers(self.texts(name), None if isinstance(cells, str) else cells)
        return self._numbers[name]

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN for each empty cell."""
        return self._checked(self.parsed(name).values(self.decimal), name, "numbers")

    def seconds(self, name: str) -> Array:
        """A column of dates, as seconds since 1970. Its own cells decide their order, or else the table's."""
        fitting = self._fitting(name)
        first, *others = [fitting[self.order]] if self.order in fitting else fitting.values()
        for other in others:
            if (differs := np.nan_to_num(first) != np.nan_to_num(other)).any():
                raise self.error(
                    f"{self.where(differs, name)} in the column {name!r}, whose day and month cannot be told "
                    f"apart; give their order with --dates {' or --dates '.join(fitting)}"
                )
        return first

    def _fitting(self, name: str) -> dict[str, Array]:
        """The readings in which every cell is a date."""
        if name not in self._dates:
            found = dates.readings(["" if fold(cell) in NO_NUMBER else cell for cell in self.texts(name)])
            self._checked(min(found.values(), key=lambda seconds: np.isinf(seconds).sum()), name, "dates")
            fitting = {order: seconds for order, seconds in found.items() if not np.isinf(seconds).any()}
            # 21/03/04 seldom starts with its year. If it does, its days make the other readings span decades.
            spans = {order: np.nanmax(times) - np.nanmin(times) for order, times in fitting.items() if order}
            if "ymd" in spans and spans["ymd"] > min(spans.values()) and self.order != "ymd":
                del fitting["ymd"]
            self._dates[name] = fitting
        return self._dates[name]

    def _checked(self, values: Array, name: str, kind: str) -> Array:
        if np.isinf(values).any():
            raise self.error(
                f"{self.where(np.isinf(values), name)} in the column {name!r}, which is read as {kind}; "
                "correct that cell or leave it empty, or train with --categories or --ignore for the column"
            )
        return values

    def settle_order(self, dated: Sequence[str], given: str | None, known: str = "") -> None:
        """Decide whether 1/2/2021 is in February. `known` is the order of a run's training file."""
        if given not in (None, *dates.ORDERS):
            raise UsageError(f"the order of dates must be {', '.join(dates.ORDERS)}, not {given!r}")
        self.order = given or known
        fitting = {name: self._fitting(name) for name in dated}
        for name, orders in fitting.items():
            if given and not {given, ""} & orders.keys():
                raise self.error(f"the column {name!r} has dates that cannot be in the order {given}")
        shown = {order for orders in fitting.values() if len(orders) == 1 for order in orders if order}
        self.order = given or (shown.pop() if len(shown) == 1 else known)

    def settle_decimal(
        self, numeric: Iterable[str], given: str | None, known: str = "", of: str = ""
    ) -> None:
        """Decide whether 1,234 and 1.234 are above a thousand. Only the `numeric` columns vote.

        `known` is the mark of a run's training file, and `of` is that file's separator.
        """
        if given not in (None, *DECIMALS):
            raise UsageError(f"the decimal mark must be {' or '.join(DECIMALS)}, not {given!r}")
        counts = {name: self.parsed(name).counts for name in numeric}
        for name in counts if given else ():
            if (wrong := self.parsed(name).against(DECIMALS[str(given)])).any():
                cell = f"{self.where(wrong, name)} in the column {name!r}"
                raise self.error(f"{cell}, which is no number with a decimal {given}")
        doubtful = {name: c for name, c in counts.items() if c[". in doubt"] or c[", in doubt"]}
        total, theirs = sum(counts.values(), Counter()), sum(doubtful.values(), Counter())
        doubts = total[". in doubt"] + total[", in doubt"]
        # 1.234.567 may be a code, so it speaks only for its own column, or beside semicolons.
        theirs[","] += theirs["dotted"]
        total[","] += total["dotted"] * (self.separator == ";")
        # The columns in doubt know best. Of the others, a stray cell or two prove nothing.
        marks = {mark for mark in ".," if theirs[mark]}
        marks = marks or {mark for mark in ".," if total[mark] > max(doubts, total["."], total[","]) / 10}
        if known and self.separator in (of, ""):
            marks = {known, *marks} if self.separator else {known}
        elif not marks:  # a point is the usual mark, but not beside semicolons, nor in 990, 1.000, 1.010
            unusual = self.separator == ";" or total[", in doubt"] or total["dotted"]
            unusual = unusual or theirs["whole"] > doubts / 10
            marks = {".", ","} if unusual or not doubts else {".", known or "."}
        self.decimal = DECIMALS[given] if given else marks.pop() if len(marks) == 1 else ""
        if doubts and not self.decimal:
            name = next(iter(doubtful))
            differs = np.not_equal(*(np.nan_to_num(self.parsed(name).values(mark)) for mark in ".,"))
            raise self.error(
                f"{self.where(differs, name)} in the column {name!r}, whose mark could mark decimals or "
                "thousands; say which is the decimal one with --decimal point or --decimal comma"
            )


def is_frame(given: Any) -> bool:
    """Whether it has named columns: a DataFrame of any library, a dict, or a structured array."""
    fields = getattr(getattr(given, "dtype", None), "names", None)
    return isinstance(given, Mapping) or hasattr(given, "columns") or bool(fields)


def _columns_of(frame: Any) -> list[tuple[str, Any]]:
    """The index of pandas comes first, as in its CSV, unless it only numbers the rows."""
    if hasattr(frame, "items"):
        pairs = list(frame.items())
    else:
        keys = getattr(frame, "column_names", None) or getattr(frame, "columns", None) or frame.dtype.names
        pairs = [(key, frame[key]) for key in keys]
    levels = enumerate(getattr(getattr(frame, "index", None), "names", ()))
    taken = [key for key, _ in pairs]
    index = [(name or "", frame.index.get_level_values(i)) for i, name in levels if name not in taken]
    index = [(name, values) for name, values in index if name or values.dtype.kind not in "iu"]
    return [(" ".join(str(key).split()), values) for key, values in index + pairs]


def _as_array(values: Any) -> Array:
    """NumPy would make text of all items of a list that has any, and would drop the zone of a time."""
    array = np.array(values, None if hasattr(values, "__array__") else object, ndmin=1)
    return np.array(list(values), object) if array.dtype.kind == "M" and np.ndim(values) else array


def _text(value: Any) -> str:
    """A value from Python as a cell. None, NaN, and the NA and NaT of pandas are empty."""
    text = " ".join(str(value).split())
    return "" if text in ("None", "nan", "<NA>", "NaT") and not isinstance(value, str) else text
