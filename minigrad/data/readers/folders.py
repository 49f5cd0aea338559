"""Pictures in one folder per class, as in train/cat/1.jpg, with or without the train/ and test/ above."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from minigrad.data import pictures
from minigrad.data.readers.parts import Candidate, Part, Reading, role_of
from minigrad.data.sources import File

_PICTURE_NAME = re.compile(r".*\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|p[bgp]m|hei[cf]|avif)", re.IGNORECASE)
_PART_WORDS = re.compile(r"(train|test)(ing)?|t10k|val(idation|id)?|data|sets?|ima?ge?s?|pic(ture)?s|[\W\d_]")
_NO_CLASS = re.compile(r"ima?ge?s?|unknown|unlabell?ed|test|val", re.IGNORECASE)
Root = tuple[str, ...]


def find(files: list[File], size: Sequence[int] | None, without_parts: bool = False) -> list[Candidate]:
    """The folders that hold a train/ with classes in it or, `without_parts`, the one that holds classes."""
    files = [file for file in files if file.kind == "picture" or _PICTURE_NAME.fullmatch(file.name)]
    below: dict[Root, set[str]] = defaultdict(set)  # the folders with pictures somewhere inside
    for folder in {file.parts[:-1] for file in files}:
        for depth, name in enumerate(folder):
            below[folder[:depth]].add(name)

    def classes_in(folder: Root, known: Iterable[str] = ()) -> Root:
        """Go down through folders that only wrap one more, as archives leave them. Stop at a known class."""
        while len(names := below.get(folder, set())) == 1 and (*folder, *names) in below:
            if not names.isdisjoint(known) and below[(*folder, *names)].isdisjoint(known):
                break
            folder = (*folder, *names)
        return folder

    def training_classes(root: Root) -> set[str]:
        folders = (classes_in((*root, name)) for name in below.get(root, ()) if role_of(name) == "train")
        return {name for folder in folders if len(names := below.get(folder, ())) > 1 for name in names}

    def wraps_parts(folder: Root) -> bool:
        names = below.get(folder, ())
        other_roles = set(map(role_of, names)) - {None, "train"}
        return _are_parts(names) or bool(training_classes(folder) and other_roles)

    def candidate(root: Root, parts: dict[Root, str | None]) -> Candidate:
        first = next(file for file in files if any(file.parts[: len(part)] == part for part in parts))
        return Candidate(root, first, partial(_read, files, parts, size))

    if without_parts:
        return [candidate(root, {root: None})] if len(below.get(root := classes_in(()), ())) > 1 else []
    found: list[Candidate] = []
    for root in sorted(below):
        classes = training_classes(root)
        parts = {classes_in((*root, n), classes): role_of(n) for n in sorted(below[root]) if role_of(n)}
        inside_another = any(root[: len(other.root)] == other.root for other in found)
        if classes and not any(map(wraps_parts, parts)) and not inside_another:
            for part in list(parts):  # test/images/* has no labels, unless "images" is a class
                if all(_NO_CLASS.fullmatch(name) and name not in classes for name in below.get(part, ())):
                    del parts[part]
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
    if _are_parts(direct):
        raise files[0].error(
            "lies directly in a part's folder; pictures go into one folder per class, as in train/cat/1.jpg"
        )
    for file in files:
        if file.parts[depth] not in direct:
            raise file.error(
                f"lies too deep to tell if '{file.parts[depth]}' is its class; pass the folder that holds "
                "the classes or, if this is it, put them in a folder train/ and pass the one above"
            )


def _are_parts(names: Iterable[str]) -> bool:
    """Whether two names differ only in their part, as seg_train and seg_test do. "test tube" is a class."""
    roles = defaultdict(set)
    for name in filter(role_of, names):
        roles[_PART_WORDS.sub("", name.lower())].add(role_of(name))
    return any(len(found) > 1 for found in roles.values())


def _stacked(files: list[File], size: Sequence[int] | None) -> np.ndarray:
    """All pictures in one array: in colour if any of them is. Its size is checked before they are decoded."""
    sides = size or pictures.decode(files[0]).shape[1:]
    pictures.check_room(files[0].label, len(files), (1, *sides))
    shape = (3 if any(map(pictures.is_colour, files)) else 1, *sides)
    pictures.check_room(files[0].label, len(files), shape)
    images = np.empty((len(files), *shape), np.uint8)
    for image, file in zip(images, files, strict=True):
        pixels = pictures.decode(file, size)
        if pixels.shape[1:] != shape[1:]:
            sizes = {f: pictures.decode(f).shape[1:] for f in [*files[:20], file]}
            usual = Counter(sizes.values()).most_common(1)[0][0]
            odd, (height, width) = next(item for item in sizes.items() if item[1] != usual)
            raise odd.error(
                f"is {width} wide and {height} high, but the others are {usual[1]} by {usual[0]}. "
                "Set data.resize, as in --set data.resize=32, to bring all to one size"
            )
        image[...] = pixels
    return images
