"""What can go wrong with a tensor's own operators: their operands, an index, or an edit."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def check_devices(a: Any, b: Any) -> None:
    if type(a._data) is not type(b._data) and a.device != b.device:
        raise ValueError(f"one tensor is on {a.device} and another on {b.device}: move one with .to()")


def check_matmul(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    if not a or not b or a[-1] != b[max(len(b) - 2, 0)]:
        raise ValueError(f"matmul: shapes {a} and {b} do not line up as (…, n, k) @ (…, k, m)")


def check_fit(x: Any, result: Any) -> None:
    if result.shape != x.shape or result.dtype.kind != x.dtype.kind:
        raise ValueError(
            f"a tensor of {x.dtype} {x.shape} cannot hold a result of {result.dtype} {result.shape} in "
            "place: make a new tensor, as with x = x + y"
        )


def check_edit(x: Any, value: Any, recording: bool) -> None:
    if recording and (x.requires_grad or value.requires_grad):
        raise RuntimeError(
            "a tensor in a graph cannot be edited in place: do it under no_grad(), "
            "or make a new tensor, as with x = x + 1 or where()"
        )
    array = x.data
    if array.size and any(step == 0 and n > 1 for step, n in zip(array.strides, array.shape, strict=True)):
        raise ValueError("a broadcast tensor is read-only, since its elements share memory: edit x * 1")


def check_index(index: Sequence[Any], given: Sequence[Any], x: Any) -> None:
    for part, as_given in zip(index, given, strict=True):
        if getattr(part, "size", 0) and part.dtype.kind == "f":  # CuPy would round it
            raise IndexError(f"an index must hold whole numbers or be a mask, not {as_given!r:.40}")
    if x.device != "cpu":
        _check_bounds(index, x.shape)


def _check_bounds(index: Sequence[Any], shape: Sequence[int]) -> None:
    """CuPy would wrap an index around. This sees the host's arrays only, since a GPU's would need a wait."""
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
