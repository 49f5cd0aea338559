"""CIFAR-10's batches, in the binary form and as Python pickles."""

import re
from functools import partial

import numpy as np

from minigrad.data.pictures import as_pixels
from minigrad.data.readers import unpickle
from minigrad.data.readers.parts import Candidate, Part, Reading, as_labels, candidates, file_role, text
from minigrad.data.sources import File

_RECORD = 1 + 3 * 32 * 32  # a label byte, then the red, green and blue planes row by row
_BATCH_NAME = re.compile(r"(?:data_batch_(\d+)|test_batch)(?:\.bin)?(?:\.gz)?", re.IGNORECASE)


def find(files: list[File], any_pickle: bool = False) -> list[Candidate]:
    def is_batch(file: File) -> bool:
        if _BATCH_NAME.fullmatch(file.name):
            return True
        if file.kind == "pickle":
            return any_pickle and "meta" not in file.name.lower()
        whole_records = file.kind == "binary" and file.size % _RECORD == 0
        return whole_records and max(file.read(64 * _RECORD)[::_RECORD]) < 10

    batches = [file for file in files if is_batch(file)]
    metas = [file for file in files if re.fullmatch(r"(batches\.)?meta(\.txt)?", file.name.lower())]
    binary, pickled = ([f for f in batches if (f.kind == "pickle") == wanted] for wanted in (False, True))
    return candidates(binary, partial(_read, metas=metas)) + candidates(pickled, partial(_read, metas=metas))


def _read(files: list[File], metas: list[File]) -> Reading:
    reading = Reading()
    beside = [meta for meta in metas if meta.parts[:-1] == files[0].parts[:-1]]
    reading.classes = _class_names(beside[0]) if beside else None
    batches = {}
    for file in files:
        batch = _pickled(file, reading.notes) if file.kind == "pickle" else _binary(file)
        name = file.name.lower().removesuffix(".gz")  # a .gz may lie beside its content
        batches[file.parts[:-1], name] = batch
        if batch.labels.dtype.kind != "i" or (reading.classes and batch.labels.max() >= len(reading.classes)):
            raise file.error(f"holds the label {max(batch.labels)}, which is none of its classes")
    _check_complete(list(batches.values()))
    for role in dict.fromkeys(batch.role for batch in batches.values()):
        same = [batch for batch in batches.values() if batch.role == role]
        images, labels = np.concatenate([b.images for b in same]), np.concatenate([b.labels for b in same])
        reading.parts.append(Part(role, same[0].file, images, labels))
    return reading


def _check_complete(batches: list[Part]) -> None:
    numbered = {int(m[1]): b for b in batches if (m := _BATCH_NAME.fullmatch(b.file.name)) and m[1]}
    if len(batches) < 2 or not numbered:
        return
    first, official = numbered[min(numbered)].file, any(len(b.labels) == 10_000 for b in numbered.values())
    for number in range(1, max(len(numbered), 5 * official) + 1):
        if number not in numbered:
            raise first.error(f"has no data_batch_{number} beside it, so a part of the data is missing")
    for batch in batches:
        if official and len(batch.labels) < 10_000:
            raise batch.file.error(f"holds {len(batch.labels):,} images and not 10,000; it is cut short")


def _binary(file: File) -> Part:
    content = file.read()
    if file.kind in ("web page", "Git LFS pointer", "empty file", "text"):
        raise file.not_what_it_should_be("a CIFAR batch")
    if len(content) % _RECORD:
        raise file.error(
            f"is cut short: its {len(content):,} bytes are no multiple of a record's {_RECORD:,}"
        )
    records = np.frombuffer(content, np.uint8).reshape(-1, _RECORD)
    if records[:, 0].max() > 9:
        raise file.error(f"holds the label {records[:, 0].max()}, but CIFAR-10's run from 0 to 9")
    return Part(file_role(file), file, records[:, 1:].reshape(-1, 3, 32, 32), as_labels(records[:, 0], file))


def _pickled(file: File, notes: list[str]) -> Part:
    batch = unpickle.load(file)
    data, labels = batch.get("data"), batch.get("labels", batch.get("fine_labels"))
    if labels is None or not isinstance(data, np.ndarray) or data.shape[1:] != (3072,) or not len(data):
        raise file.error("is no CIFAR batch, which holds 'data' of shape (N, 3072) and 'labels'")
    if isinstance(labels, list) and any(np.ndim(x) or isinstance(x, (str, bytes)) for x in labels):
        raise file.error("holds labels that are not whole numbers")
    labels = as_labels(np.array(labels), file)
    if len(labels) != len(data):
        raise file.error(f"holds {len(data):,} images but {len(labels):,} labels")
    return Part(file_role(file), file, as_pixels(data, file, notes).reshape(-1, 3, 32, 32), labels)


def _class_names(file: File) -> list[str]:
    if file.kind == "text":
        lines = file.read().decode("utf-8-sig", "replace").splitlines()
        return [line.strip() for line in lines if line.strip()]
    if file.kind != "pickle":
        raise file.not_what_it_should_be("CIFAR's class names")
    meta = unpickle.load(file)
    names = meta.get("label_names", meta.get("fine_label_names"))
    if not isinstance(names, list):
        raise file.error("holds no list of 'label_names'")
    return [text(name) for name in names]
