"""Loading a data set of images by name or path. docs/data.md lists the forms that are read."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from minigrad.data.dataset import Dataset
from minigrad.data.download import REMOTES, fetch
from minigrad.data.readers import arrays, cifar, folders, pixel_rows
from minigrad.data.readers.assemble import assemble
from minigrad.data.readers.parts import Candidate, role_of
from minigrad.data.sources import BadData, File, listing
from minigrad.guards.arguments import UsageError

NAMES = ("sample", *REMOTES)
_SAMPLE = Path(__file__).parent / "sample" / "mnist-5k.npz"
# A file named like this must be readable. Passing it over could lose a part of the data without a word.
_PROMISES = {
    r".*(ubyte|idx\d?)(\.gz)?": ("an IDX file", ["idx"]),
    r".*\.(zip|tar|tgz|tar\.(gz|bz2|xz)|npz)": ("an archive", ["idx", "npy"]),
    r".*(train|test).*\.[ct]sv(\.gz)?": ("a table", ["text"]),
}


def load(
    source: str | Path, *, resize: int | Sequence[int] | None = None, test: float = 0.2, seed: int = 0
) -> Dataset:
    """Read "sample", "mnist", "fashion-mnist" or "cifar10", or any folder, file or archive of images.

    Images are uint8 (N, C, H, W). `resize` is one side, or (height, width). Where the data has no test
    part, a share `test` is split off by `seed`. Each such decision is a warning, and stands in `.notes`.
    """
    size = None if resize is None else _size(resize)
    named = isinstance(source, str) and source in NAMES
    path = Path(source).expanduser() if not named else _SAMPLE if source == "sample" else fetch(str(source))
    if not str(source) or not path.exists():
        raise BadData(f"{source}: no such file or folder, and none of the names {', '.join(NAMES)}")
    with listing(path) as files:
        _check_promises(files)
        found, passed_over = _find(path, files, size)
        data = assemble(found[0], size, test, seed)
        for other in found[1:]:
            if assemble(other, size, test, seed).fingerprint() != data.fingerprint():
                both = f"{found[0].first.label} and {other.first.label}"
                raise BadData(f"{path}: holds more than one data set, with {both}; pass the path of one")
    name = str(source) if named else path.resolve().name
    data = replace(data, name=name, notes=(*data.notes, *passed_over))
    if named and source in REMOTES:
        data = replace(data, classes=REMOTES[str(source)].classes or data.classes)
    for note in data.notes:
        warnings.warn(note, stacklevel=2)
    return data


def _size(resize: int | Sequence[int]) -> tuple[int, int]:
    sides = np.ravel(resize)
    if len(sides) not in (1, 2) or sides.dtype.kind not in "iu" or sides.min() < 1:
        raise UsageError(f"resize must be one side in pixels, or a height and a width, not {resize!r}")
    return int(sides[0]), int(sides[-1])


def _check_promises(files: list[File]) -> None:
    for file in files:
        for pattern, (expected, kinds) in _PROMISES.items():
            if file.kind not in kinds and re.fullmatch(pattern, file.name.lower()):
                raise file.not_what_it_should_be(expected)


def _find(path: Path, files: list[File], size: Sequence[int] | None) -> tuple[list[Candidate], list[str]]:
    """The data sets here. Of several formats in one folder the first is taken, and the others are noted."""
    found = arrays.find(files, "idx") + cifar.find(files) + pixel_rows.find(files) + folders.find(files, size)
    loose = arrays.find(files, "npy")
    found += [candidate for candidate in loose if role_of(candidate.first.name)]
    # Stray pictures, arrays, pickles and text are common, so they count only where nothing surer was seen.
    found = found or folders.find(files, size, without_parts=True) or loose
    found = found or cifar.find(files, any_pickle=True) or pixel_rows.find(files, any_table=True)
    if not found:
        expected = "IDX files, CIFAR batches, an .npz, a CSV of pixels, or pictures in one folder per class"
        if len(files) == 1:
            raise files[0].not_what_it_should_be(expected)
        raise BadData(f"{path}: holds no data set; it should have {expected}")
    first = {candidate.root: candidate for candidate in reversed(found)}
    notes = [
        f"{c.first.label}: is not used, as {first[c.root].first.label} is beside it"
        for c in found
        if c is not first[c.root]
    ]
    return [candidate for candidate in found if candidate is first[candidate.root]], notes
