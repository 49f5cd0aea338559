"""Making one data set of the parts that a reader found."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from minigrad.data import pictures
from minigrad.data.dataset import Dataset, Split, notes_on_classes
from minigrad.data.readers.parts import Candidate, Part
from minigrad.data.sources import File
from minigrad.data.tables.numerals import fold

_EMNIST = re.compile(r"(?<![a-z])emnist", re.IGNORECASE)


def assemble(candidate: Candidate, size: Sequence[int] | None, test: float, seed: int) -> Dataset:
    reading = candidate.read()
    parts, notes = _by_role(candidate.first, reading.parts), reading.notes
    if "test" not in parts and "validation" in parts:
        part = parts["test"] = parts.pop("validation")
        notes.append(f"{part.file.label}: there is no test part, so this validation part serves as one")
    classes = _number_the_labels(parts, reading.classes)
    splits, train = {}, parts["train"]
    if size is not None:
        count = sum(len(part.images) for part in parts.values())
        pictures.check_room(train.file.label, count, (train.images.shape[1], *size))
    for role, part in parts.items():
        if part.file.kind in ("idx", "text") and _EMNIST.search(part.file.name):
            part.images = part.images.swapaxes(2, 3)
            if part is train:
                notes.append(f"{part.file.label}: EMNIST is stored column by column, and was turned upright")
        if size is not None and part.images.shape[2:] != size:
            part.images = np.stack([pictures.resized(image, size) for image in part.images])
        if part.images.shape[1:] != train.images.shape[1:]:
            raise part.file.error(
                f"holds images of {part.images.shape[1:]}, but {train.file.label} of {train.images.shape[1:]}"
            )
        notes += pictures.notes_on_brightness(part.images, part.file)
        if len(part.labels) > len(classes) and not np.ptp(part.labels):
            only = classes[part.labels[0]]
            notes.append(f"{part.file.label}: all of this {role} part has one label, '{only}'")
        splits[role] = Split(np.require(part.images, requirements=["C", "W"]), part.labels)
    if "test" not in splits:
        if len(train.images) < 2:
            raise train.file.error("holds one image, and at least 2 are needed")
        splits["train"], splits["test"] = splits["train"].divide(test, seed)
        notes.append(
            f"there is no test part, so {len(splits['test']):,} of the {len(train.images):,} "
            f"images were split off as one, with seed {seed}"
        )
    notes += notes_on_classes(train.file.label, splits["train"], classes)
    return Dataset(splits["train"], splits["test"], classes, validation=splits.get("validation"), notes=notes)


def _by_role(first: File, found: list[Part]) -> dict[str, Part]:
    """The training part first. A part on its own is that, whatever its name."""
    if not found:
        raise first.error("holds no labelled images")
    parts: dict[str, Part] = {}
    for part in found:
        other = parts.setdefault(part.role or "train", part)
        if not (np.array_equal(other.images, part.images) and np.array_equal(other.labels, part.labels)):
            raise other.file.error(
                f"and {part.file.label} could both be the {part.role or 'train'} part; "
                "put 'train' and 'test' in their names, or pass one of them"
            )
    if "train" not in parts and len(parts) > 1:
        raise first.error("has no training part beside it")
    return {"train": parts.get("train", found[0]), **(parts if len(parts) > 1 else {})}


def _number_the_labels(parts: dict[str, Part], classes: Sequence[str] | None) -> list[str]:
    """Turn class names into numbers, in place, and return the names."""
    if all(part.labels.dtype.kind != "U" for part in parts.values()):
        highest = max(parts.values(), key=lambda part: part.labels.max())
        if classes is not None and highest.labels.max() >= len(classes):
            raise highest.file.error(
                f"holds the label {highest.labels.max()}, but only {len(classes)} classes are named"
            )
        return list(classes or map(str, range(highest.labels.max() + 1)))
    names = np.unique(parts["train"].labels).astype(str).tolist()
    key: Callable[[str], str] = fold if len(set(map(fold, names))) == len(names) else str  # "a" beside "A"
    classes = classes or sorted(names, key=key)
    position = {key(name): i for i, name in enumerate(classes)}
    for role, part in parts.items():
        found = part.labels.astype(str).tolist()
        if unknown := [name for name in found if key(name) not in position]:
            raise part.file.error(
                f"this {role} part has the class '{min(unknown)}', which the training part lacks"
            )
        part.labels = np.array([position[key(name)] for name in found], np.int64)
    return list(classes)
