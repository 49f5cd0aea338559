"""The windows that convolution and pooling look through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minigrad.backend import xp
from minigrad.core.tensor import Tensor, record
from minigrad.guards import ops as guards

Pair: TypeAlias = int | Sequence[int]  # one number for both axes, or (rows, columns)


@dataclass(unsafe_hash=True)
class Slide:
    """How a window moves along one axis of `size` pixels."""

    size: int
    kernel: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    ceil_mode: bool = False

    def __post_init__(self) -> None:
        self.span = self.dilation * (self.kernel - 1) + 1  # the pixels from a window's first tap to its last
        room = self.size + 2 * self.padding - self.span
        self.out = room // self.stride + 1  # the number of windows
        if self.ceil_mode:  # adds a partial one, if that starts inside the image
            self.out = min(-(-room // self.stride), (self.size + self.padding - 1) // self.stride) + 1
        overhang = max(0, (self.out - 1) * self.stride - room)
        self.margins = self.padding, self.padding + overhang  # the padding that makes every window whole

    def tap(self, tap: int) -> slice:
        """The pixels of the *padded* image that all windows read at one tap."""
        first = tap * self.dilation
        return slice(first, first + (self.out - 1) * self.stride + 1, self.stride)


def windows(x: Tensor, rows: Slide, cols: Slide, fill: float = 0) -> Tensor:
    """(N, C, H, W) -> (N, C, KH·KW, H', W'): what every window sees at each of its taps."""
    padded = xp(x).pad(x.data, [(0, 0), (0, 0), rows.margins, cols.margins], constant_values=fill)
    seen = [padded[..., rows.tap(i), cols.tap(j)] for i, j in np.ndindex(rows.kernel, cols.kernel)]
    return record(xp(x).stack(seen, axis=2), [x], [lambda grad, y: send_back(grad, rows, cols)])


def send_back(seen: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """Add each value to the pixel that `windows` read it from. Each of the two is the other's gradient."""
    sides = [slide.size + sum(slide.margins) for slide in (rows, cols)]
    padded = xp(seen).zeros((*seen.shape[:2], *sides), seen.dtype)
    for number, (i, j) in enumerate(np.ndindex(rows.kernel, cols.kernel)):
        padded[..., rows.tap(i), cols.tap(j)] += seen.data[:, :, number]
    images = padded[:, :, rows.padding :, cols.padding :][:, :, : rows.size, : cols.size]
    return record(images, [seen], [lambda grad, y: windows(grad, rows, cols)])


def slides(
    op: str, x: Tensor, kernel: Pair, stride: Pair, padding: Pair, dilation: Pair = 1, ceil_mode: bool = False
) -> tuple[Slide, Slide]:
    """Check an op's arguments, and return how its window moves down and across."""
    settings = [pair(op, "kernel_size", kernel), pair(op, "stride", stride), pair(op, "padding", padding, 0)]
    settings.append(pair(op, "dilation", dilation))
    axes = [Slide(*axis) for axis in zip(x.shape[2:], *settings, [ceil_mode] * 2, strict=False)]
    guards.check_slides(op, x.shape, axes)
    return axes[0], axes[1]


def pair(op: str, name: str, value: Any, least: int = 1) -> tuple[int, int]:
    both = tuple(value) if isinstance(value, (tuple, list)) else (value, value)
    guards.check_pair(op, name, value, both, least)
    return int(both[0]), int(both[1])
