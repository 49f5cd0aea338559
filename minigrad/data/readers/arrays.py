"""Images and labels as separate arrays: MNIST's IDX files, and NumPy's .npy, as inside Keras's .npz."""

import io
import math
import re
import tokenize
import warnings
from collections import defaultdict

import numpy as np

from minigrad.backend import Array
from minigrad.data.readers.parts import Candidate, Part, Reading, as_images, as_labels, candidates, file_role
from minigrad.data.sources import MAX_FILE_BYTES, File

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_LABELS = re.compile(r"label|target|(?<![a-z])y(?![a-z])", re.IGNORECASE)
_IDS = re.compile(r"^(?!.*(label|class|target)).*(?<![a-z])(ids?|index|indices)(?![a-z])", re.IGNORECASE)


def find(files: list[File], kind: str) -> list[Candidate]:
    return candidates((file for file in files if file.kind == kind), _read)


def _read(files: list[File]) -> Reading:
    reading = Reading()
    found: dict[str | None, tuple[list[tuple[File, Array]], ...]] = defaultdict(lambda: ([], []))
    for file in files:
        array = _idx(file) if file.kind == "idx" else _npy(file)
        if array.dtype.kind in "US" and re.search("classes|names", file.name, re.IGNORECASE):
            reading.classes = as_labels(array.ravel(), file).tolist()
        elif array.ndim == 1 and _IDS.search(file.name) and len(np.unique(array)) == len(array):
            reading.notes.append(f"{file.label}: holds ids and not labels, so it is not used")
        elif array.ndim:
            rows_of_labels = array.ndim == 2 and (array.shape[1] == 1 or bool(_LABELS.search(file.name)))
            same_kind = found[file_role(file)][array.ndim == 1 or rows_of_labels]
            if not any(np.array_equal(array, other) for _, other in same_kind):  # a .gz beside its content
                same_kind.append((file, array))
    for role, (images, labels_found) in found.items():
        reading.parts += _paired(role, images, labels_found, reading.notes)
    return reading


def _paired(
    role: str | None, images: list[tuple[File, Array]], labels: list[tuple[File, Array]], notes: list[str]
) -> list[Part]:
    if not images or not labels:
        have, lack = ("images", "labels") if images else ("labels", "images")
        raise (images or labels)[0][0].error(
            f"holds {have}, but no {lack} came with it; pass the folder that has both"
        )
    roles = [role]
    if role is None and len({len(array) for _, array in images}) == len(images) == len(labels) == 2:
        images, labels = (sorted(pair, key=lambda item: -len(item[1])) for pair in (images, labels))
        roles = ["train", "test"]
        notes.append(f"{images[0][0].label}: no name says train or test, so this larger part is for training")
    for group in (images, labels):
        if len(group) > len(roles):
            raise group[0][0].error(
                f"differs from {group[1][0].label}, and either could be meant; keep one data set in a folder"
            )
    parts = []
    for role, (file, pixels), (label_file, values) in zip(roles, images, labels, strict=True):
        if len(pixels) != len(values):
            raise file.error(
                f"holds {len(pixels):,} images, but {label_file.label} holds {len(values):,} labels"
            )
        parts.append(Part(role, file, as_images(pixels, file, notes), as_labels(values, label_file)))
    return parts


def _idx(file: File) -> Array:
    """Two zero bytes, the type, the number of axes, each axis's length in four bytes, and the values."""
    head = file.read(20)
    start = 4 + 4 * head[3]
    if len(head) < start:
        raise file.error("is cut short inside its header")
    return _body(file, start, np.frombuffer(head[4:start], ">u4").tolist(), np.dtype(_IDX_TYPES[head[2]]))


def _npy(file: File) -> Array:
    head, formats = io.BytesIO(file.read(1 << 14)), np.lib.format
    try:
        with warnings.catch_warnings(action="ignore"):
            if formats.read_magic(head) == (1, 0):
                shape, fortran, dtype = formats.read_array_header_1_0(head)
            else:
                shape, fortran, dtype = formats.read_array_header_2_0(head)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise file.error(f"has a damaged header ({error})") from error
    if dtype.kind not in "biufUS" or not dtype.itemsize or min(shape, default=0) < 0:
        raise file.error(
            f"holds {dtype} of shape {shape}; only arrays of numbers or text are read, never pickled objects"
        )
    array = _body(file, head.tell(), list(shape[::-1] if fortran else shape), dtype)
    return array.T if fortran else array


def _body(file: File, start: int, shape: list[int], dtype: np.dtype) -> Array:
    size = math.prod(shape) * dtype.itemsize
    promise = f"its header promises {'x'.join(map(str, shape))} values in {size:,} bytes"
    if size == 0:
        raise file.error(f"holds no examples: {promise}")
    if size > MAX_FILE_BYTES:
        raise file.error(f"{promise}, which is over the limit for a file")
    content = file.read(start + size + 1)
    if len(content) != start + size:
        holds = "more" if len(content) > start + size else f"only {len(content) - start:,}; it is cut short"
        raise file.error(f"{promise}, but it holds {holds}")
    return np.frombuffer(content, dtype, offset=start).reshape(shape)
