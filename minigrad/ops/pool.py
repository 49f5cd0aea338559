"""Max and average pooling."""

from collections.abc import Sequence

import numpy as np

from minigrad.core.decorators import counts
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, floating
from minigrad.ops.shapes import take_along_axis
from minigrad.ops.windows import Pair, Slide, slides, windows


def plain_max_pool2d(x: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """Pick each window's first largest value. Only that pixel gets the gradient."""
    seen = windows(x, rows, cols, fill=-np.inf)
    # Lifting the image's own -inf a little keeps the padding from winning a tie with it.
    scores = windows(x.detach().clip(np.finfo(x.dtype).min), rows, cols, fill=-np.inf)
    return take_along_axis(seen, scores.argmax(2, keepdims=True), 2)[:, :, 0]


def max_pool2d(
    x: Tensor, kernel_size: Pair, stride: Pair | None = None, padding: Pair = 0, ceil_mode: bool = False
) -> Tensor:
    """The largest value in each window of x (N, C, H, W). Padding never wins."""
    x = floating(x)
    rows, cols = pool_slides("max_pool2d", x, kernel_size, stride, padding, ceil_mode)
    return fast_or_plain("max_pool2d", plain_max_pool2d, x, rows=rows, cols=cols)


@counts
def avg_pool2d(
    x: Tensor, kernel_size: Pair, stride: Pair | None = None, padding: Pair = 0, ceil_mode: bool = False
) -> Tensor:
    """The mean of each window. As in PyTorch the padding counts, and what `ceil_mode` adds does not."""
    x = floating(x)
    rows, cols = pool_slides("avg_pool2d", x, kernel_size, stride, padding, ceil_mode)

    def counted(slide: Slide) -> np.ndarray:
        return np.minimum(slide.kernel, slide.size + 2 * slide.padding - slide.stride * np.arange(slide.out))

    return windows(x, rows, cols).sum(2) / np.outer(counted(rows), counted(cols))


def adaptive_avg_pool2d(x: Tensor, size: Sequence[int | None]) -> Tensor:
    """Window i of n covers the pixels from ⌊i·H/n⌋ to ⌈(i + 1)·H/n⌉. Each side's means are one matrix."""
    x = floating(x)
    if x.ndim not in (3, 4) or 0 in x.shape[-2:]:
        raise ValueError(f"AdaptiveAvgPool2d: input must be images (N, C, H, W), but has shape {x.shape}")

    def means(pixels: int, count: int) -> np.ndarray:
        edges, pixel = np.arange(count + 1)[:, None] * pixels / count, np.arange(pixels)
        inside = (np.floor(edges[:-1]) <= pixel) & (pixel < np.ceil(edges[1:]))
        return inside / inside.sum(1, keepdims=True)

    height, width = x.shape[-2:]
    return means(height, size[0] or height) @ x @ means(width, size[1] or width).T


def pool_slides(
    op: str, x: Tensor, size: Pair, stride: Pair | None, padding: Pair, ceil_mode: bool
) -> tuple[Slide, Slide]:
    rows, cols = slides(op, x, size, size if stride is None else stride, padding, ceil_mode=ceil_mode)
    if 2 * rows.padding > rows.kernel or 2 * cols.padding > cols.kernel:
        raise ValueError(f"{op}: padding {padding} must be at most half of kernel_size {size}")
    return rows, cols
