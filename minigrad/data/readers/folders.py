"""Pictures in one folder per class, as in train/cat/1.jpg, with or without the train/ and test/ above."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from minigrad.data import pictures
from minigrad.data.readers.parts import Candidate, Part, Reading, role_of
from minigrad.data.sources import File

_PICTURE_NAME = re.compile(r".*\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|p[bgp]m|hei[cf]|avif)", re.IGNORECASE)
Root = tuple[str, ...]


def find(files: list[File], size: Sequence[int] | None, without_parts: bool = False) -> list[Candidate]:
    """The folders that hold a train/ with classes in it or, `without_parts`, the one that holds classes."""
    files = [file for file in files if file.kind == "picture" or _PICTURE_NAME.fullmatch(file.name)]
    below: dict[Root, set[str]] = defaultdict(set)  # the folders with pictures somewhere inside
    for folder in {file.parts[:-1] for file in files}:
        for depth, name in enumerate(folder):
            below[folder[:depth]].add(name)

    def classes_in(folder: Root) -> Root:
        """Go down through folders that only wrap one more, as archives leave them."""
        while len(names := below.get(folder, ())) == 1 and (inner := (*folder, *names)) in below:
            folder = inner
        return folder

    def candidate(root: Root, parts: dict[Root, str | None]) -> Candidate:
        first = next(file for file in files if any(file.parts[: len(part)] == part for part in parts))
        return Candidate(root, first, partial(_read, files, parts, size))

    if without_parts:
        return [candidate(root, {root: None})] if len(below.get(root := classes_in(()), ())) > 1 else []
    found: list[Candidate] = []
    for root in sorted(below):
        parts: dict[Root, str | None] = {
            classes_in((*root, n)): role_of(n) for n in sorted(below[root]) if role_of(n)
        }
        wraps_parts = any(len({role_of(name) for name in below.get(part, ())} - {None}) > 1 for part in parts)
        inside_another = any(root[: len(other.root)] == other.root for other in found)
        has_classes = any(role == "train" and len(below.get(part, ())) > 1 for part, role in parts.items())
        if has_classes and not wraps_parts and not inside_another:
            found.append(candidate(root, parts))
    return found


def _read(files: list[File], parts: dict[Root, str | None], size: Sequence[int] | None) -> Reading:
    reading = Reading()
    chosen = {
        root: [f for f in files if f.parts[: len(root)] == root and len(f.parts) > len(root) + 1]
        for root in parts
    }
    used = [file for group in chosen.values() for file in group]
    if unused := set(files) - set(used):
        example = min(file.label for file in unused)
        reading.notes.append(
            f"{len(unused):,} pictures are in no class's folder and are not used, such as {example}"
        )
    for root, group in chosen.items():
        if parts[root] is None:
            _check_classes(group, len(root))
    images = _stacked(used, size)
    for root, group in chosen.items():
        if group:
            labels = np.array([file.parts[len(root)] for file in group])
            reading.parts.append(Part(parts[root], group[0], images[: len(group)], labels))
            images = images[len(group) :]
    return reading


def _check_classes(files: list[File], depth: int) -> None:
    """With no train/ to mark the level of the classes, make sure that these folders are classes."""
    direct = {file.parts[depth] for file in files if len(file.parts) == depth + 2}
    if {"train", "test"} <= set(map(role_of, direct)):
        raise files[0].error(
            "lies directly in a part's folder; pictures go into one folder per class, as in train/cat/1.jpg"
        )
    for file in files:
        if file.parts[depth] not in direct:
            raise file.error(
                f"lies too deep to tell if '{file.parts[depth]}' is its class; pass the "
                "folder that holds the classes"
            )


def _stacked(files: list[File], size: Sequence[int] | None) -> np.ndarray:
    """All pictures in one array: in colour if any of them is."""
    pictures.check_room(files[0].label, len(files), (1, *size) if size else (1,))
    decoded: list[np.ndarray] = []
    sizes: Counter[tuple[int, ...]] = Counter()
    for file in files:
        decoded.append(pictures.decode(file, size))
        sizes[decoded[-1].shape[1:]] += 1
        if len(sizes) > 1 and (len(decoded) >= 20 or file is files[-1]):  # enough to know the usual size
            usual = sizes.most_common(1)[0][0]
            odd, (_, height, width) = next(
                (f, p.shape) for f, p in zip(files, decoded, strict=False) if p.shape[1:] != usual
            )
            raise odd.error(
                f"is {width} wide and {height} high, but the others are {usual[1]} by {usual[0]}. "
                "Set data.resize, as in --set data.resize=32, to bring all to one size"
            )
        if len(decoded) == 1:
            pictures.check_room(file.label, len(files), decoded[0].shape)
    shape = (max(map(len, decoded)), *decoded[0].shape[1:])
    return np.stack([np.broadcast_to(pixels, shape) for pixels in decoded])
