"""Tied tensors share their memory, so they cannot be loaded with different values."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from minigrad.core.engine import owner
from minigrad.core.tensor import Tensor


def conflicts(own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> list[str]:
    """In words, the values of `given` that loading into `own` would lose."""
    sharing = defaultdict(list)
    for name in given:
        sharing[id(owner(own[name].data))].append(name)
    return [
        f"{' and '.join(names)} are tied in the model, but their saved values differ"
        for names in sharing.values()
        if len(names) > 1 and not _all_fit([own[name] for name in names], [given[name] for name in names])
    ]


def _all_fit(targets: list[Tensor], values: list[Tensor]) -> bool:
    """Write them all, read them back, and undo that. This holds for any views, such as a transposed one."""
    former = [target.data.copy() for target in targets]
    for target, value in zip(targets, values, strict=True):
        target.data[...] = value.to(target.device).data
    found = [target.numpy() for target in targets]
    for target, array in zip(targets, former, strict=True):
        target.data[...] = array
    pairs = zip(found, values, strict=True)
    return all(
        np.array_equal(array, value.numpy().astype(array.dtype), equal_nan=True) for array, value in pairs
    )
