"""CSV with one image a row, as Kaggle has MNIST."""

import re
from collections import Counter

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.parts import (
    FEWEST_PIXELS,
    FOR_TABLES,
    Candidate,
    Part,
    Reading,
    as_images,
    as_labels,
    candidates,
    file_role,
    image_side,
    is_a_table,
    names_pixels,
)
from minigrad.data.readers.sheet import ROW_NUMBER, SEPARATORS, Sheet, decode, is_number
from minigrad.data.sources import File

_LABEL_NAME = re.compile(
    r"(class[ _]?)?(labels?|class(es)?|targets?|y|digits?|category|character)", re.IGNORECASE
)
_PEEK = 1 << 18  # bytes that tell a table of pixels from other text


def find(files: list[File], any_table: bool = False) -> list[Candidate]:
    def is_table(file: File) -> bool:
        if any_table and (len(files) == 1 or re.search(r"\.[ct]sv(\.gz)?$", file.name.lower())):
            return True
        lines = decode(file.read(_PEEK)).splitlines()[:50]
        rows = (re.split(r'["\s]*[,;|\s]["\s]*', line) for line in lines)
        return any(len(row) >= FEWEST_PIXELS and sum(map(is_number, row)) > 0.8 * len(row) for row in rows)

    return candidates((file for file in files if file.kind == "text" and is_table(file)), _read)


def _read(files: list[File]) -> Reading:
    reading = Reading()
    label_name, classes = "", set[str]()  # those of the training file, which is read first
    for file in sorted(files, key=lambda file: file_role(file) in ("test", "validation")):
        table = _PixelRows(file, reading.notes)
        column, pixels = table.columns()
        if column is not None and not classes:
            label_name, classes = table.name(column), set(table.texts(column))
        if column is not None and not table.holds_ids(column, label_name, classes):
            images = as_images(table.numbers(pixels), file, reading.notes, [table.name(i) for i in pixels])
            reading.parts.append(Part(file_role(file), file, images, table.labels(column)))
        elif file_role(file) == "test" and len(files) > 1:
            reading.notes.append(f"{file.label}: has no labels, so it is not used")
        else:
            raise file.error(f"has no label column beside the {len(pixels)} pixels of an image")
    return reading


class _PixelRows(Sheet):
    """The rows of a file, without title, header, comments and empty lines."""

    def __init__(self, file: File, notes: list[str]) -> None:
        super().__init__(file)
        self._check_one_number_a_cell(self.sample)
        self.header: list[str] = []
        for number, line in list(self.lines.items()):  # all that comes before the first row of numbers
            cells = self.cells(line)
            if self._is_data(cells):
                break
            if len(set(cells)) > max(2, len(cells) / 2):  # a title or a row of units has few different cells
                self.header = cells
            del self.lines[number]
        self._drop_remarks(notes)
        if not self.lines:
            raise file.error(
                "holds no rows of numbers, each with a label and the pixels of one image. " + FOR_TABLES
            )
        widest = max(len(self.cells(line)) for line in list(self.lines.values())[:50])
        if widest <= FEWEST_PIXELS and not names_pixels(self.header):
            raise is_a_table(file, f"it has only {widest} columns")
        self.width = self._width()

    def find_separator(self) -> str | None:
        """Pixels are short, so theirs is frequent."""
        least = max(map(len, self.sample)) / 40
        return next((s for s in SEPARATORS if sum(line.count(s) for line in self.sample) > least), None)

    def _check_one_number_a_cell(self, sample: list[str]) -> None:
        """Some files, such as fer2013.csv, have a few columns, and all the pixels in one of them."""
        for separator in ";|,":
            rows = [re.findall(f'(?:"[^"]*"|[^"{separator}])+', line) for line in sample]
            crowded = any(sum(map(is_number, cell.split())) >= FEWEST_PIXELS for cell in rows[-1])
            glued = re.search(rf"\S[{separator}]\S", sample[-1])  # otherwise spaces part all the values
            if crowded and glued and len(rows[-1]) > 1 and len(set(map(len, rows))) == 1:
                raise self.file.error("has all the pixels of an image in one cell; give each its own column")

    def name(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def holds_ids(self, column: int, label_name: str, classes: set[str]) -> bool:
        """Whether no value comes twice, and the column is unlike the labels of the training file."""
        name, values = self.name(column), set(self.texts(column))
        if _LABEL_NAME.fullmatch(name) or len(values) < len(self.lines):
            return False
        return bool(name and name.lower() != label_name.lower()) or not values <= classes

    def _is_data(self, cells: list[str]) -> bool:
        numbers = [cell for cell in cells if is_number(cell)]
        if len(numbers) < max(4, len(cells) / 2) or any(_LABEL_NAME.fullmatch(cell) for cell in cells):
            return False
        counting = [[str(i) for i in range(start, start + len(numbers))] for start in (0, 1)]
        return bool(self.header) or numbers not in counting  # pandas numbers the columns that have no name

    def _drop_remarks(self, notes: list[str]) -> None:
        """Comments, a header that comes again, and a last line of words."""
        last = max(self.lines, default=0)
        for number, line in list(self.lines.items()):
            cells = self.cells(line) if number == last or not line[0].isdigit() else ["0"]
            # A row may start with the value #DIV/0!, so "#" alone makes no comment.
            comment = line.lstrip().startswith(("#", "```")) and not self._is_data(cells)
            if comment or cells == self.header:
                del self.lines[number]
            elif number == last and len(filled := list(filter(None, cells))) < 3 and " " in filled[0]:
                notes.append(f"{self.file.label}: the last line, {filled[0]!r}, is no image and was skipped")
                del self.lines[number]

    def _width(self) -> int:
        """The number of columns, without empty ones at the end. All rows must agree."""
        ending = f" \t{self.separator or ''}"
        widths = {}
        for number, line in self.lines.items():
            if line.count('"') % 2:
                raise self.file.error(f"line {number} has a quotation mark that is not closed")
            line = re.sub(r'(.""){1,99}$', "", line) if line.endswith('""') else line
            self.lines[number] = line = line.rstrip(ending)
            widths[number] = (
                line.count(self.separator) + 1
                if self.separator and '"' not in line
                else len(self.cells(line))
            )
        while self.header and not self.header[-1]:
            self.header.pop()
        width = Counter(widths.values()).most_common(1)[0][0]
        if len(self.header) == width - 1 and self.header[0]:  # R leaves out the name of its row numbers
            self.header.insert(0, "")
        width = len(self.header) or width
        for number, count in widths.items():
            if count != width:
                cut = "; the file may be cut short" if number == max(widths) and count < width else ""
                raise self.file.error(
                    f"line {number} has {count} values, but {width} columns are expected{cut}"
                )
        return width

    def columns(self) -> tuple[int | None, list[int]]:
        """The label's column, if there is one, and those of the pixels."""
        names = self.header or ["?"] * self.width
        rest = [i for i in range(self.width) if not ROW_NUMBER.fullmatch(names[i])]
        named = [i for i in rest if _LABEL_NAME.fullmatch(names[i])]
        if len(named) > 1:
            raise self.file.error(
                f"has the columns {' and '.join(repr(names[i]) for i in named)}; keep one as the label"
            )
        if named and (pixels := self._numbered_pixels(named[0])):
            return named[0], pixels
        if not named and _fills_image(len(rest)):
            return None, rest
        if not named and _fills_image(len(rest) - 2) and self._counts_rows(rest[0]):
            rest = rest[1:]
        if not _fills_image(len(rest) - 1):
            raise self.file.error(
                f"has {len(rest)} columns, which is not a label and a square grey or colour image. "
                + FOR_TABLES
            )
        column = named[0] if named else self._label_at_either_end(rest)
        return column, [i for i in rest if i != column]

    def _numbered_pixels(self, label: int) -> list[int]:
        """The columns named like pixel7 or 3x12, in the order of their numbers, if they fill an image."""
        stems = [re.sub(r"\d+", "0", name.lower()) for name in self.header]
        usual = Counter(stems).most_common(1)[0][0]
        pixels = [i for i, stem in enumerate(stems) if stem == usual and i != label]
        pixels.sort(key=lambda i: [int(number[:9]) for number in re.findall(r"\d+", self.header[i])])
        return pixels if _fills_image(len(pixels)) and len(pixels) > 0.8 * self.width else []

    def _counts_rows(self, column: int) -> bool:
        return any(self.texts(column) == [str(i + start) for i in range(len(self.lines))] for start in (0, 1))

    def _label_at_either_end(self, columns: list[int]) -> int:
        """The end whose name is the odd one out or, failing that, whose values look like classes."""
        ends = columns[0], columns[-1]
        stems = [re.sub(r"\d+", "", name) for name in self.header or [""] * self.width]
        tests = [
            lambda end: stems[end] != stems[columns[1]],
            lambda end: not any(map(is_number, self.texts(end))),
            lambda end: _looks_like_classes(self.numbers([end])[:, 0]),
        ]
        for test in tests:
            if len(passing := [end for end in ends if test(end)]) == 1:
                return passing[0]
        raise self.file.error(
            "the label could be in the first or the last column; add a header that names one 'label'"
        )

    def texts(self, column: int) -> list[str]:
        return [cell.strip() for cell in self._load([column], str)[:, 0].tolist()]

    def labels(self, column: int) -> Array:
        texts = self.texts(column)
        for number, value in zip(self.lines, texts, strict=True):
            if value.lower() in ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"):
                raise self.file.error(f"line {number} has no label, but {value!r}")
        numeric = sum(map(is_number, texts)) > 0.9 * len(texts)  # then a stray word is a slip, and no class
        return as_labels(self.numbers([column])[:, 0] if numeric else np.array(texts), self.file)

    def numbers(self, columns: list[int]) -> Array:
        try:
            values = self._load(columns, np.float32)
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass
        return np.array([self._slowly(number, columns) for number in self.lines], np.float32)

    def _load(self, columns: list[int], dtype: type) -> Array:
        lines = list(self.lines.values())
        if self.separator is None or any('"' in line for line in lines):  # quotes may hide separators
            return np.array([[cells[i] for i in columns] for cells in map(self.cells, lines)]).astype(dtype)
        return np.loadtxt(lines, dtype, comments=None, delimiter=self.separator, usecols=columns, ndmin=2)

    def _slowly(self, number: int, columns: list[int]) -> Array:
        """One row, with decimal commas, or with an error that says where."""
        cells = self.cells(self.lines[number])
        for i in columns:
            if not is_number(cells[i]) or not abs(float(cells[i].replace(",", "."))) < 1e30:
                raise self.file.error(
                    f"line {number}, column {i + 1} holds {cells[i]!r}, which is not a number"
                )
        return np.array([cells[i].replace(",", ".") for i in columns], np.float32)


def _looks_like_classes(values: Array) -> bool:
    """A few small whole numbers, none of which dominates. An image's corner is blank, or takes any value."""
    kinds, counts = np.unique(values, return_counts=True)
    small = kinds.min() >= 0 and kinds.max() < min(max(10, 1.5 * len(kinds)), 100) and not (kinds % 1).any()
    return bool(small and len(kinds) > 1 and counts.max() < 0.9 * len(values))


def _fills_image(pixels: int) -> bool:
    return bool(image_side(pixels, 1) or image_side(pixels, 3))
