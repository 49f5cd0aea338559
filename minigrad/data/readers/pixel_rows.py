"""CSV with one image a row, as Kaggle has MNIST."""

import json
import re
from collections import Counter
from contextlib import suppress

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers import parts
from minigrad.data.readers.parts import FEWEST_PIXELS, FOR_TABLES, Candidate, Part, Reading, file_role
from minigrad.data.sources import File
from minigrad.data.tables.numerals import EMPTY, Numbers, fold, is_number
from minigrad.data.tables.sheet import ROW_NUMBER, Sheet, counts_rows

_LABEL_NAME = re.compile(
    r"(class[ _]?)?(labels?|class(es)?|targets?|y|digits?|category|character)", re.IGNORECASE
)
_PEEK = 1 << 18  # bytes that tell a table of pixels from other text


def find(files: list[File], any_table: bool = False) -> list[Candidate]:
    def is_table(file: File) -> bool:
        if any_table and (len(files) == 1 or re.search(r"\.[ct]sv(\.gz)?$", file.name.lower())):
            return True
        start = file.read(_PEEK)
        lines = start.decode(json.detect_encoding(start), "replace").splitlines()[:50]
        rows = (re.split(r'["\s]*[,;|\s]["\s]*', line) for line in lines)
        return any(len(row) >= FEWEST_PIXELS and sum(map(is_number, row)) > 0.8 * len(row) for row in rows)

    return parts.candidates((file for file in files if file.kind == "text" and is_table(file)), _read)


def _read(files: list[File]) -> Reading:
    reading = Reading()
    label_name, classes = "", set[str]()  # those of the training file, which is read first
    for file in sorted(files, key=lambda file: file_role(file) in ("test", "validation")):
        sheet = _sheet(file)
        reading.notes += [f"{file.label}: {note}" for n, note in sheet.skipped.items() if n > min(sheet.rows)]
        reading.notes += [f"{file.label}: {sheet.remark}"] if sheet.remark else []
        label, pixels = _label_and_pixels(sheet)
        if label is not None and not classes:
            label_name, classes = sheet.names[label], set(sheet.column(label))
        if label is not None and not _holds_ids(sheet, label, label_name, classes):
            names = [sheet.names[i] for i in pixels]
            images = parts.as_images(_numbers(sheet, pixels), file, reading.notes, names)
            reading.parts.append(Part(file_role(file), file, images, _labels(sheet, label)))
        elif file_role(file) == "test" and len(files) > 1:
            reading.notes.append(f"{file.label}: has no labels, so it is not used")
        else:
            raise file.error(f"has no label column beside the {len(pixels)} pixels of an image")
    return reading


def _sheet(file: File) -> Sheet:
    sheet = Sheet(file, ["label"])
    last = sheet.cells(max(sheet.rows)) if sheet.rows else []
    if _crowded(last):
        if len(last) > 2 or not _crowded(sheet.names):  # as in fer2013.csv
            raise file.error("has all the pixels of an image in one cell; give each its own column")
        return Sheet(file, separator=" ")  # only the label is set apart by more than a space
    if not last:
        raise file.error(f"holds no rows of numbers, each with a label and an image's pixels. {FOR_TABLES}")
    if len(last) <= FEWEST_PIXELS and not parts.names_pixels(sheet.names):
        raise parts.is_a_table(file, f"it has only {len(last)} columns")
    return sheet


def _crowded(cells: list[str]) -> bool:
    return any(sum(map(is_number, cell.split())) >= FEWEST_PIXELS for cell in cells)


def _label_and_pixels(sheet: Sheet) -> tuple[int | None, list[int]]:
    """The label's column, if there is one, and those of the pixels."""
    rest = [i for i, name in enumerate(sheet.names) if not (sheet.has_header and ROW_NUMBER.fullmatch(name))]
    named = [i for i in rest if _LABEL_NAME.fullmatch(sheet.names[i])]
    if len(named) > 1:
        both = " and ".join(repr(sheet.names[i]) for i in named)
        raise sheet.file.error(f"has the columns {both}; keep one as the label")
    if named and (pixels := _numbered_pixels(sheet.names, named[0])):
        return named[0], pixels
    if not named and parts.square_of(len(rest)):
        return None, rest
    if not named and parts.square_of(len(rest) - 2) and counts_rows(sheet.column(rest[0])):
        rest = rest[1:]
    if not parts.square_of(len(rest) - 1):
        raise sheet.file.error(
            f"has {len(rest)} columns, which is not a label and a square grey or colour image. {FOR_TABLES}"
        )
    label = named[0] if named else _label_at_either_end(sheet, rest)
    return label, [i for i in rest if i != label]


def _numbered_pixels(names: list[str], label: int) -> list[int]:
    """The columns named like pixel7 or 3x12, in the order of their numbers, if they fill an image."""
    stems = [re.sub(r"\d+", "0", name.lower()) for name in names]
    usual = Counter(stems).most_common(1)[0][0]
    pixels = [i for i, stem in enumerate(stems) if stem == usual and i != label]
    pixels.sort(key=lambda i: [int(number[:9]) for number in re.findall(r"\d+", names[i])])
    return pixels if parts.square_of(len(pixels)) and len(pixels) > 0.8 * len(names) else []


def _label_at_either_end(sheet: Sheet, columns: list[int]) -> int:
    """The end whose name is the odd one out or, failing that, whose values look like classes."""
    stems = [re.sub(r"\d+", "", name) for name in sheet.names]
    for test in (
        lambda end: stems[end] != stems[columns[1]],
        lambda end: not any(map(is_number, sheet.column(end))),
        lambda end: _looks_like_classes(_numbers(sheet, [end])[:, 0]),
    ):
        if len(passing := [end for end in (columns[0], columns[-1]) if test(end)]) == 1:
            return passing[0]
    raise sheet.file.error(
        "the label could be in the first or the last column; add a header that names one 'label'"
    )


def _holds_ids(sheet: Sheet, column: int, label_name: str, classes: set[str]) -> bool:
    """Whether no value comes twice, and the column is unlike the labels of the training file."""
    name, values = sheet.names[column], set(sheet.column(column))
    if _LABEL_NAME.fullmatch(name) or len(values) < len(sheet.rows):
        return False
    return bool(name and name.lower() != label_name.lower()) or not values <= classes


def _labels(sheet: Sheet, column: int) -> Array:
    texts = sheet.column(column)
    for number, text in zip(sheet.rows, texts, strict=True):
        if fold(text) in {*EMPTY, "none", "-"}:
            raise sheet.file.error(f"line {number} has no label, but {text!r}")
    numeric = Numbers(texts).counts["word"] < 0.1 * len(texts)  # then a stray word is a slip, and no class
    return parts.as_labels(_numbers(sheet, [column])[:, 0] if numeric else np.array(texts), sheet.file)


def _numbers(sheet: Sheet, columns: list[int]) -> Array:
    """No pixel reaches a thousand, so a comma in one is a decimal mark."""
    rows = (row.replace(",", ".") for row in sheet.rows.values())
    with suppress(ValueError):
        values = np.loadtxt(rows, np.float32, comments=None, delimiter="\t", usecols=columns, ndmin=2)
        if np.isfinite(values).all():
            return values
    return np.array([_slowly(sheet, number, columns) for number in sheet.rows], np.float32)


def _slowly(sheet: Sheet, number: int, columns: list[int]) -> Array:
    """One row, or an error that says where."""
    cells = sheet.cells(number)
    values = Numbers([cells[i] for i in columns]).values()
    if not (sound := abs(values) < 1e30).all():
        i = columns[sound.argmin()]
        raise sheet.file.error(f"line {number}, column {i + 1} holds {cells[i]!r}, which is not a number")
    return values


def _looks_like_classes(values: Array) -> bool:
    """A few small whole numbers, none of which dominates. An image's corner is blank, or takes any value."""
    kinds, counts = np.unique(values, return_counts=True)
    small = kinds.min() >= 0 and kinds.max() < min(max(10, 1.5 * len(kinds)), 100) and not (kinds % 1).any()
    return bool(small and len(kinds) > 1 and counts.max() < 0.9 * len(values))
