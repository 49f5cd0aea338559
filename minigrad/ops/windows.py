"""The windows that convolution and pooling look through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minigrad.backend import xp
from minigrad.core.tensor import Tensor, record

Pair: TypeAlias = int | Sequence[int]  # one number for both axes, or (rows, columns)


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis of `size` pixels."""

    size: int
    kernel: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    ceil_mode: bool = False

    @property
    def span(self) -> int:
        """The pixels from a window's first tap to its last."""
        return self.dilation * (self.kernel - 1) + 1

    @property
    def out(self) -> int:
        """The number of windows. `ceil_mode` adds a partial one, if that starts inside the image."""
        room = self.size + 2 * self.padding - self.span
        if not self.ceil_mode:
            return room // self.stride + 1
        return min(-(-room // self.stride), (self.size + self.padding - 1) // self.stride) + 1

    @property
    def margins(self) -> tuple[int, int]:
        """The padding before and after the image that makes every window whole."""
        reach = (self.out - 1) * self.stride + self.span
        return self.padding, max(self.padding, reach - self.size - self.padding)

    def tap(self, tap: int) -> slice:
        """The pixels of the *padded* image that all windows read at one tap."""
        first = tap * self.dilation
        return slice(first, first + (self.out - 1) * self.stride + 1, self.stride)


def windows(x: Tensor, rows: Slide, cols: Slide, fill: float = 0) -> Tensor:
    """(N, C, H, W) -> (N, C, KH·KW, H', W'): what every window sees at each of its taps."""
    padded = xp(x).pad(x.data, [(0, 0), (0, 0), rows.margins, cols.margins], constant_values=fill)
    seen = xp(x).stack([padded[tap] for tap in _taps(rows, cols)], axis=2)
    return record(seen, [x], [lambda grad, y: send_back(grad, rows, cols)])


def send_back(seen: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """Add each value to the pixel that `windows` read it from. Each of the two is the other's gradient."""
    sides = [slide.size + sum(slide.margins) for slide in (rows, cols)]
    padded = xp(seen).zeros((*seen.shape[:2], *sides), seen.dtype)
    for number, tap in enumerate(_taps(rows, cols)):
        padded[tap] += seen.data[:, :, number]
    images = padded[:, :, rows.padding :, cols.padding :][:, :, : rows.size, : cols.size]
    return record(images, [seen], [lambda grad, y: windows(grad, rows, cols)])


def _taps(rows: Slide, cols: Slide) -> list[Any]:
    return [(..., rows.tap(i), cols.tap(j)) for i in range(rows.kernel) for j in range(cols.kernel)]


def slides(
    op: str, x: Tensor, kernel: Pair, stride: Pair, padding: Pair, dilation: Pair = 1, ceil_mode: bool = False
) -> tuple[Slide, Slide]:
    """Check an op's arguments, and return how its window moves down and across."""
    if x.ndim != 4:
        raise ValueError(f"{op}: input must be images (N, C, H, W), but has shape {x.shape}")
    settings = [pair(op, "kernel_size", kernel), pair(op, "stride", stride), pair(op, "padding", padding, 0)]
    settings.append(pair(op, "dilation", dilation))
    rows, cols = (Slide(*axis) for axis in zip(x.shape[2:], *settings, [ceil_mode] * 2, strict=True))
    if min(rows.out, cols.out, rows.size, cols.size) < 1:
        raise ValueError(
            f"{op}: a window of {rows.span}x{cols.span} does not fit images of {rows.size}x{cols.size} "
            f"with padding {settings[2]}"
        )
    return rows, cols


def pair(op: str, name: str, value: Any, least: int = 1) -> tuple[int, int]:
    both = tuple(value) if isinstance(value, (tuple, list)) else (value, value)
    if len(both) != 2 or not all(isinstance(v, (int, np.integer)) and v >= least for v in both):
        raise ValueError(
            f"{op}: {name} must be a whole number from {least} up, or a pair of them, not {value!r}"
        )
    return int(both[0]), int(both[1])
