"""Max and average pooling."""

from collections.abc import Callable

import numpy as np

from minigrad.core.engine import record
from minigrad.core.modes import modes, no_grad
from minigrad.core.tensor import Tensor, floating
from minigrad.kernels import pool as kernel
from minigrad.kernels.window import Slide
from minigrad.ops.fast import fast
from minigrad.ops.shapes import take_along_axis
from minigrad.ops.windows import Pair, slides, windows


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
    rows, cols = _slides("max_pool2d", x, kernel_size, stride, padding, ceil_mode)
    remember = modes.recording and x.requires_grad
    return fast(
        "max_pool2d",
        lambda x: kernel.max_pool2d(x, rows, cols, remember),
        lambda x: plain_max_pool2d(x, rows, cols),
        [x],
    )


def avg_pool2d(
    x: Tensor, kernel_size: Pair, stride: Pair | None = None, padding: Pair = 0, ceil_mode: bool = False
) -> Tensor:
    """The mean of each window. As in PyTorch the padding counts, and what `ceil_mode` adds does not."""
    x = floating(x)
    rows, cols = _slides("avg_pool2d", x, kernel_size, stride, padding, ceil_mode)

    def counted(slide: Slide) -> np.ndarray:
        return np.minimum(slide.kernel, slide.size + 2 * slide.padding - slide.stride * np.arange(slide.out))

    return windows(x, rows, cols).sum(2) / np.outer(counted(rows), counted(cols))


def activate_and_pool(
    activation: Callable[..., Tensor],
    x: Tensor,
    size: Pair,
    stride: Pair | None,
    padding: Pair,
    ceil_mode: bool,
) -> Tensor:
    """`max_pool2d(activation(x))`, for an activation that is the same all over each channel.

    Pooling passes a gradient to its winners alone. So find the winners without a graph, and record
    the activation of just those pixels: backward then has a quarter of the work, or less.
    """
    if modes.plain or not modes.recording or not x.size or x.dtype not in (np.float32, np.float64):
        return max_pool2d(activation(x), size, stride, padding, ceil_mode)
    rows, cols = _slides("max_pool2d", x, size, stride, padding, ceil_mode)
    with no_grad():
        winners = kernel.find_winners(activation(x).data, rows, cols)
    return activation(gather_winners(x, winners), known=winners.maxima)


def gather_winners(x: Tensor, winners: kernel.AnyWinners) -> Tensor:
    return record(winners.gather(x.data), [x], [lambda grad, y: scatter_winners(grad, winners)])


def scatter_winners(x: Tensor, winners: kernel.AnyWinners) -> Tensor:
    return record(winners.scatter(x.data), [x], [lambda grad, y: gather_winners(grad, winners)])


def _slides(
    op: str, x: Tensor, size: Pair, stride: Pair | None, padding: Pair, ceil_mode: bool
) -> tuple[Slide, Slide]:
    rows, cols = slides(op, x, size, size if stride is None else stride, padding, ceil_mode=ceil_mode)
    if 2 * rows.padding > rows.kernel or 2 * cols.padding > cols.kernel:
        raise ValueError(f"{op}: padding {padding} must be at most half of kernel_size {size}")
    return rows, cols
