"""Indices out of bounds, which NumPy refuses and CuPy wraps around."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def check_bounds(index: Sequence[Any], shape: Sequence[int]) -> None:
    """Check the arrays of an index that are on the host. To look at a GPU's, the host would have to wait."""
    counts = [_axes_taken(part) for part in index]
    axis, left_over = 0, len(shape) - sum(counts)
    if left_over < 0:
        raise IndexError(f"an index for {sum(counts)} axes is too long for the shape {shape}")
    for part, count in zip(index, counts, strict=True):
        if isinstance(part, np.ndarray) and part.dtype != bool:
            outside = part[(part < -shape[axis]) | (part >= shape[axis])]
            if outside.size:
                raise IndexError(f"index {outside[0]} is out of bounds for axis {axis} of the shape {shape}")
        axis += left_over if part is ... else count


def _axes_taken(part: Any) -> int:
    if part is None or part is ... or isinstance(part, bool):
        return 0
    return part.ndim if getattr(part, "dtype", None) == np.bool else 1
