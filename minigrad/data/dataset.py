"""A data set in memory, and how it is cut into parts and batches."""

from __future__ import annotations

import hashlib
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minigrad.backend import Array, device_of, to_device, to_host
from minigrad.data.tables.columns import Columns
from minigrad.guards.arguments import UsageError, check_share

MAX_CLASSES = 100_000


@dataclass(frozen=True, eq=False)
class Split:
    """Examples along the first axis, with their targets. `images` and `labels` are the same two."""

    inputs: Array
    targets: Array

    @property
    def images(self) -> Array:
        return self.inputs

    @property
    def labels(self) -> Array:
        return self.targets

    @property
    def device(self) -> str:
        return device_of(self.inputs)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> Split:
        index = to_device(index, self.device) if isinstance(index, np.ndarray) else index
        return self.each(lambda array: array[index])

    def each(self, change: Callable[[Array], Array]) -> Split:
        """The part that results if its arrays are all cut or moved in this way."""
        return Split(change(self.inputs), change(self.targets))

    def __repr__(self) -> str:
        return f"Split({len(self):,} examples of {self.inputs.shape[1:]}, {self.inputs.dtype})"

    def divide(self, share: float, seed: int = 0) -> tuple[Split, Split]:
        """(the rest, a random `share`), both in their former order. Classes keep their proportions."""
        check_share(share, len(self))
        count = min(max(round(share * len(self)), 1), len(self) - 1) if share else 0
        order = np.random.default_rng(seed).permutation(len(self))
        if self.targets.ndim == 1 and self.targets.dtype.kind in "iu":
            order = order[np.argsort(to_host(self.targets)[order], kind="stable")]
        chosen = np.zeros(len(self), bool)
        chosen[order[(2 * np.arange(count) + 1) * len(self) // max(2 * count, 1)]] = True
        return self[~chosen], self[chosen]


@dataclass(frozen=True, eq=False)
class Dataset:
    """`classes` names the labels, and is empty for a regression. `notes` tell what a reader decided."""

    train: Split
    test: Split
    classes: Sequence[str] = ()
    name: str = "arrays"
    validation: Split | None = None
    notes: Sequence[str] = ()
    columns: Columns | None = None  # for a table: how its cells became these numbers

    def with_validation(self, share: float = 0.1, seed: int = 0) -> Dataset:
        """Hold a part of the training examples out, unless one is held out already."""
        if self.validation is not None:
            return self
        train, validation = self.train.divide(share, seed)
        return replace(self, train=train, validation=validation)

    def map(self, change: Callable[[Array], Array]) -> Dataset:
        """The same data set with `change` applied to the inputs of every part."""
        return self._each(lambda part: Split(change(part.inputs), part.targets))

    def to(self, device: str) -> Dataset:
        """The same data set with its arrays on "cpu" or "cuda". `fit` does this by itself."""
        return self._each(lambda part: part.each(lambda array: to_device(array, device)))

    def _each(self, change: Callable[[Split], Any]) -> Dataset:
        return replace(self, **{name: change(part) for name, part in self.parts().items()})

    def parts(self) -> dict[str, Split]:
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: part for name, part in parts.items() if part is not None}

    def fingerprint(self) -> str:
        """A SHA-256 of the examples themselves, so it is the same for any file format that holds them."""
        digest = hashlib.sha256()
        for part in self.parts().values():
            for array in (part.inputs, part.targets):
                digest.update(f"{array.shape}{array.dtype}".encode())
                digest.update(np.ascontiguousarray(to_host(array)).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()


def batches(
    count: int, size: int, rng: np.random.Generator | None = None, device: str = "cpu"
) -> list[Array]:
    """The indices of each batch of one epoch, shuffled if there is an `rng`.

    One example left over joins the batch before it, since batch norm cannot train on it alone.
    """
    order = to_device(np.arange(count) if rng is None else rng.permutation(count), device)
    cuts = [0, *range(size, count - (size > 1), size), count]
    return [order[start:stop] for start, stop in itertools.pairwise(cuts)]


def from_arrays(
    x: Any,
    y: Any,
    test: Any = 0.2,
    *,
    seed: int = 0,
    classes: Sequence[str] | None = None,
    name: str = "arrays",
) -> Dataset:
    """A data set from your own arrays. `test` is a share to split off by `seed`, or a pair (x, y).

    x is a table (N, features), one feature (N,), or images (N, C, H, W); uint8 images may be (N, H, W).
    Whole numbers from 0 up, booleans or strings in y are classes, and floats are regression targets.
    So are uint8 images like those in x, and training scales both to [0, 1].
    """
    given = [(x, y), *([test] if isinstance(test, (tuple, list)) else [])]
    inputs, targets = [_inputs(x) for x, _ in given], [to_host(y) for _, y in given]
    for x, y in zip(inputs, targets, strict=True):
        if y.shape[:1] != x.shape[:1] or not len(x):
            raise UsageError(
                f"from_arrays: x {x.shape} and y {y.shape} must have the same length, of 1 or more"
            )
        if (x.shape[1:], y.shape[1:]) != (inputs[0].shape[1:], targets[0].shape[1:]):
            raise UsageError(
                f"from_arrays: the test part has shapes {x.shape} and {y.shape}, "
                f"but the training part {inputs[0].shape} and {targets[0].shape}"
            )
    y = np.concatenate(targets)
    if inputs[0].dtype == y.dtype == np.uint8 and y.ndim == np.ndim(given[0][0]) > 2 and y.max() > 1:
        encoded, names = _inputs(y), list[str]()  # images, and no mask
    else:
        encoded, names = _targets(y, classes)
    parts = [Split(*pair) for pair in zip(inputs, np.split(encoded, [len(inputs[0])]), strict=False)]
    train, held_out = parts if len(parts) == 2 else parts[0].divide(test, seed)
    notes = notes_on_classes("from_arrays", train, names) if names else []
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return Dataset(train, held_out, names, name, notes=notes)


def notes_on_classes(source: str, train: Split, classes: Sequence[str]) -> list[str]:
    """Signs that the labels are not what was meant: years, ids, or one name in several spellings."""
    notes, counts = [], np.bincount(train.targets, minlength=len(classes))
    if not counts.all():
        notes.append(
            f"{source}: {np.sum(counts == 0):,} of the {len(classes):,} classes have no training example, "
            f"such as '{classes[int(counts.argmin())]}'; labels that are numbers count from 0"
        )
    elif counts.max() == 1 and len(classes) > 10:
        notes.append(f"{source}: no two training examples have the same label, so the labels may be ids")
    spellings: dict[str, list[str]] = {}
    for name in classes:  # NFKD parts an accent from its letter
        bare = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()).removesuffix("s")
        spellings.setdefault(bare or name, []).append(name)
    if alike := [names for names in spellings.values() if len(names) > 1]:
        notes.append(f"{source}: class names that nearly match were kept apart, such as {alike[0]}")
    return notes


def _inputs(x: Any) -> Array:
    x = np.array(to_host(x))
    if x.dtype.kind not in "biuf" or not x.ndim:
        raise UsageError(f"from_arrays: x must be an array of numbers, not {x.dtype} of shape {x.shape}")
    if x.ndim == 1 or (x.ndim == 3 and x.dtype == np.uint8):
        x = x[:, None]
    return _finite("x", x)


def _targets(y: Array, classes: Sequence[str] | None) -> tuple[Array, list[str]]:
    if y.dtype.kind in "USO":
        text = y.astype(str)
        names = [str(name) for name in (np.unique(text) if classes is None else classes)]
        position = {name: i for i, name in enumerate(names)}
        if y.ndim != 1 or not position.keys() >= set(text.tolist()):
            raise UsageError(f"from_arrays: y must be one class name per example, out of {names}")
        return np.array([position[name] for name in text.tolist()], np.int64), names
    if y.dtype.kind not in "biuf":
        raise UsageError(f"from_arrays: y must hold numbers or class names, not {y.dtype}")
    if y.dtype.kind == "f":
        return _finite("y", y), []
    y = y.astype(np.int64)
    if y.shape[1:] not in ((), (1,)) or not 0 <= y.min() <= y.max() < MAX_CLASSES:
        return y, []
    if classes is not None and y.max() >= len(classes):
        raise UsageError(f"from_arrays: label {y.max()} is out of range for {len(classes)} classes")
    return y.reshape(-1), [str(name) for name in (range(y.max() + 1) if classes is None else classes)]


def _finite(name: str, array: Array) -> Array:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise UsageError(
            f"from_arrays: {name} holds NaN or infinity, first in example {row}; fill or drop those"
        )
    return array
