"""What the readers share: telling the parts of a data set apart, and checking pixels and labels."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import MAX_CLASSES
from minigrad.data.pictures import as_pixels
from minigrad.data.sources import MAX_TOTAL_BYTES, BadData, File

FEWEST_PIXELS = 16  # a shorter row is no picture, unless its columns are named as pixels
FOR_TABLES = "For tables use minigrad.data.from_arrays or load_table, or name the column with --target"
_PIXEL_NAME = re.compile(r"pix|px|\d+x\d+", re.IGNORECASE)
_ROLES = {
    "train": r"(?<![a-z])train",
    "test": r"(?<![a-z])(test|t10k)",
    "validation": r"(?<![a-z])val(id|idation)?(?![a-z])",
}


@dataclass
class Part:
    """Labelled images from one file or folder."""

    role: str | None  # "train", "validation" or "test"; None if nothing says
    file: File
    images: Array  # uint8 (N, C, H, W)
    labels: Array  # whole numbers, or class names


@dataclass
class Reading:
    parts: list[Part] = field(default_factory=list)
    classes: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Candidate:
    """A data set that a reader has seen, but not yet read."""

    root: tuple[str, ...]
    first: File
    read: Callable[[], Reading]


def role_of(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    roles = [role for role, pattern in _ROLES.items() if re.search(pattern, words)]
    return roles[0] if len(roles) == 1 else None


def file_role(file: File) -> str | None:
    """From the file's name or, failing that, the nearest folder's."""
    return next(filter(None, map(role_of, reversed(file.parts))), None)


def candidates(files: Iterable[File], read: Callable[[list[File]], Reading]) -> list[Candidate]:
    """One for each folder. Folders such as train/ and test/ count as part of the one above."""
    groups = defaultdict(list)
    for file in files:
        depth = next((i for i, name in enumerate(file.parts) if role_of(name)), len(file.parts) - 1)
        groups[file.parts[:depth]].append(file)

    def read_if_it_fits(group: list[File]) -> Reading:
        if sum(file.size for file in group) > MAX_TOTAL_BYTES:
            raise group[0].error(f"and the files beside it are over the limit of {MAX_TOTAL_BYTES:,} bytes")
        return read(group)

    return [Candidate(root, group[0], partial(read_if_it_fits, group)) for root, group in groups.items()]


def as_images(array: Array, file: File, notes: list[str], names: Sequence[str] = ()) -> Array:
    """uint8 (N, C, H, W) from flat rows, grey images, or colour images with the channels first or last."""
    if not array.size:
        raise file.error(f"holds no images: its shape is {array.shape}")
    if array.ndim == 2:
        _check_no_table(array, names, file, notes)
    array = as_pixels(array, file, notes)
    if array.ndim == 2:
        return _unflatten(array, file, notes)
    if array.ndim == 3:
        return array[:, None]
    first, last = (array.ndim == 4 and array.shape[axis] in (1, 3) for axis in (1, -1))
    if first == last and not (first and array.shape[1] == 1 == array.shape[3]):
        raise file.error(
            f"has shape {array.shape}, where exactly one of the second and last axes must be 1 or 3 channels"
        )
    return array if first else array.transpose(0, 3, 1, 2)


def _check_no_table(rows: Array, names: Sequence[str], file: File, notes: list[str]) -> None:
    """Measurements can fill a square by chance. One sign of that gives a note, and two a refusal."""
    count = rows.shape[1]
    signs = []
    if count < 64 and not names_pixels(names):
        if count < FEWEST_PIXELS:
            raise is_a_table(file, f"a row has only {count} numbers")
        signs.append(f"a row has only {count} numbers")
    if len({re.sub(r"\d+", "", name) for name in names}) > count / 2:
        signs.append("its columns have names of their own")
    if rows.dtype.kind == "f" and rows.max() > 1.01 and (np.rint(rows[:200]) != rows[:200]).any():
        signs.append("its numbers have fractions")
    if len(signs) > 1:
        raise is_a_table(file, " and ".join(signs))
    if signs:
        notes.append(f"{file.label}: was read as pictures, but may be a table, since {signs[0]}")


def is_a_table(file: File, sign: str) -> BadData:
    return file.error(f"is a table and not pictures, since {sign}. {FOR_TABLES}")


def names_pixels(names: Sequence[str]) -> bool:
    return sum(bool(_PIXEL_NAME.match(name)) for name in names) > len(names) / 2


def square_of(pixels: int) -> tuple[int, int] | None:
    """The channels and the side of the square image that so many values fill."""
    shapes = ((channels, math.isqrt(max(pixels, 0) // channels)) for channels in (1, 3))
    return next(((c, side) for c, side in shapes if side > 1 and c * side * side == pixels), None)


def _unflatten(rows: Array, file: File, notes: list[str]) -> Array:
    if not (square := square_of(rows.shape[1])):
        raise file.error(
            f"has {rows.shape[1]} pixels a row, which is no square grey or colour image. {FOR_TABLES}"
        )
    channels, side = square
    if channels == 1:
        return rows.reshape(-1, 1, side, side)

    def roughness(images: Array) -> float:
        return sum(abs(np.diff(images[:200].astype(np.int16), axis=axis)).mean() for axis in (2, 3))

    order, images = "plane by plane", rows.reshape(-1, 3, side, side)
    by_pixel = rows.reshape(-1, side, side, 3).transpose(0, 3, 1, 2)
    if roughness(by_pixel) < 0.95 * roughness(images):
        order, images = "pixel by pixel", by_pixel
    notes.append(f"{file.label}: colours were read {order}, judged by which order gives smoother pictures")
    return images


def as_labels(array: Array, file: File) -> Array:
    """A vector of whole numbers from 0 up, or of class names. A column and one-hot rows will do."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    elif array.ndim == 2 and array.size and array.dtype.kind in "biuf":
        if not (((array == 1).sum(1) == 1) & ((array != 0).sum(1) == 1)).all():
            raise file.error(f"holds labels of shape {array.shape} that are not one-hot")
        array = array.argmax(1)
    if array.ndim != 1 or array.dtype.kind not in "biufUS":
        raise file.error(f"holds {array.dtype} of shape {array.shape}, which are no labels")
    if array.dtype.kind in "US":
        return np.array([text(name) for name in array.tolist()], str)
    with np.errstate(invalid="ignore"):
        numbers = array.astype(np.float64)
        wrong = ~((numbers >= 0) & (numbers < MAX_CLASSES) & (numbers == np.rint(numbers)))
    if wrong.any():
        raise file.error(
            f"example {wrong.argmax() + 1} has the label {array[wrong.argmax()]}, "
            f"but labels must be whole numbers from 0 to {MAX_CLASSES - 1:,}, or names"
        )
    return array.astype(np.int64)


def text(value: object) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
