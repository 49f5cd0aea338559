"""Max and average pooling, and their gradients."""

import math
from collections.abc import Sequence

import numpy as np

from minigrad.backend import like, xp
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, counts, floating, record, where
from minigrad.ops.shapes import stack
from minigrad.ops.windows import Pair, Slide, send_back, slides, windows


def plain_max_pool2d(x: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """y = the largest value of its window."""
    value = windows(x.detach(), rows, cols, fill=-np.inf).data.max(2)
    rules = [lambda grad, y: max_rule(grad, _winners(x, rows, cols), rows, cols)]
    return record(value, [x], rules, "max_pool2d")


def max_rule(grad: Tensor, winners: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """∂y/∂x = 1 for the window's winner, and 0 for its other pixels."""
    return send_back(where(winners, grad[:, :, None], 0), rows, cols)


def plain_avg_pool2d(x: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """y = Σ x / n, over the n pixels of its window."""
    pixels = Tensor(like(pixels_per_window(rows, cols), x))
    value = windows(x.detach(), rows, cols).sum(2) / pixels
    return record(value.data, [x], [lambda grad, y: average_rule(grad, pixels, rows, cols)], "avg_pool2d")


def average_rule(grad: Tensor, pixels: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """∂y/∂x = 1/n for each pixel of the window."""
    shape = (*grad.shape[:2], rows.kernel * cols.kernel, rows.out, cols.out)
    return send_back((grad / pixels)[:, :, None].broadcast_to(shape), rows, cols)


def _winners(x: Tensor, rows: Slide, cols: Slide) -> Tensor:
    """A mask like `windows`, of each window's first largest value."""
    # Lifting the image's own -inf a little keeps the padding from winning a tie with it.
    scores = windows(x.detach().clip(np.finfo(x.dtype).min), rows, cols, fill=-np.inf).data
    return Tensor(scores.argmax(2, keepdims=True) == xp(x).arange(scores.shape[2])[:, None, None])


def pixels_per_window(*slides: Slide) -> np.ndarray:
    return np.outer(
        *(np.minimum(s.kernel, s.size + 2 * s.padding - s.stride * np.arange(s.out)) for s in slides)
    )


def max_pool2d(
    x: Tensor, kernel_size: Pair, stride: Pair | None = None, padding: Pair = 0, *, ceil_mode: bool = False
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
    return fast_or_plain("avg_pool2d", plain_avg_pool2d, x, rows=rows, cols=cols)


def adaptive_avg_pool2d(x: Tensor, size: Sequence[int | None]) -> Tensor:
    """Window i of n covers the pixels from ⌊i·H/n⌋ to ⌈(i + 1)·H/n⌉."""
    x = floating(x)
    if x.ndim not in (3, 4) or 0 in x.shape[-2:]:
        raise ValueError(f"AdaptiveAvgPool2d: input must be images (N, C, H, W), but has shape {x.shape}")

    if tuple(size) == (1, 1):
        return x.mean((-2, -1), keepdims=True)

    def across(x: Tensor, count: int | None) -> Tensor:
        width = x.shape[-1]
        count = count or width
        if width % count == 0:
            return x.reshape(*x.shape[:-1], count, width // count).mean(-1)
        runs = [slice(i * width // count, math.ceil((i + 1) * width / count)) for i in range(count)]
        return stack([x[..., run].mean(-1) for run in runs], -1)

    return across(across(x, size[1]).swapaxes(-1, -2), size[0]).swapaxes(-1, -2)


def pool_slides(
    op: str, x: Tensor, size: Pair, stride: Pair | None, padding: Pair, ceil_mode: bool
) -> tuple[Slide, Slide]:
    rows, cols = slides(op, x, size, size if stride is None else stride, padding, ceil_mode=ceil_mode)
    if 2 * rows.padding > rows.kernel or 2 * cols.padding > cols.kernel:
        raise ValueError(f"{op}: padding {padding} must be at most half of kernel_size {size}")
    return rows, cols
