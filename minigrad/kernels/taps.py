"""Convolution as a sum of 1×1 convolutions, one for each tap of the filters.

A tap reads an evenly spaced grid of pixels, and mixes their channels with one matrix product. That suits
strides, 1×1 filters and tiny images, where no transform saves work. The channels stay last in memory, and
a tap skips the windows where it falls on padding: on 2×2 images, more than half of all.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.threads import thread_count
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import channel_sums, contiguous, swap_layout
from minigrad.kernels.windows import overlap
from minigrad.ops.windows import Slide


def pays(batch: int, channels: int, filters: int, rows: Slide, cols: Slide) -> bool:
    """With few channels, adding the products up takes longer than making them. One image is too little."""
    return batch > 1 and channels >= (64 if rows.kernel == cols.kernel == 1 else 96)


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide) -> Result:
    """x is (N, C, H, W), weight (O, C, KH, KW) and bias (O,)."""
    (filters, channels), taps = weight.shape[:2], range(rows.kernel * cols.kernel)
    images, y = contiguous(swap_layout(x)), np.empty((rows.out, cols.out, len(x), filters), x.dtype)
    places = itertools.product(*([overlap(slide, i) for i in range(slide.kernel)] for slide in (rows, cols)))
    windows, pixels = zip(*(zip(*place, strict=True) for place in places), strict=True)  # of each tap

    def by_tap() -> Array:  # (taps, O, C)
        return contiguous(weight.reshape(filters, channels, -1).swapaxes(1, 2)).swapaxes(0, 1)

    def share(work: Callable[[slice], Any]) -> list[Any]:
        """Threads take some images each. But where the weights outweigh the outputs, they take some taps."""
        if weight.size > y.size and len(taps) > 1:
            return [work(slice(None))]
        lanes = thread_count() * -(-y.size // (max(parallel.BLOCK, weight.size) * thread_count()))
        return parallel.each(work, parallel.split(len(x), lanes), x)

    def add_up(total: Array, grids: Any, product: Callable[[int], Array], lane: slice) -> None:
        for grid, part in zip(grids, parallel.each(product, taps, x), strict=True):
            if part is not None:
                target = total[(*grid, lane)]
                target += part.reshape(target.shape)

    def forward(lane: slice) -> None:
        y[:, :, lane] = bias
        add_up(y, windows, lambda tap: _matrix(images, pixels[tap], lane) @ matrices[tap].T, lane)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad, dx, matrices = contiguous(swap_layout(grad)), np.empty_like(images), by_tap()

        def gradients(lane: slice) -> Array:
            dw = np.empty((filters, len(taps), channels), x.dtype)

            def one_tap(tap: int) -> Any:
                g = _matrix(grad, windows[tap], lane)
                if wanted[1]:
                    np.matmul(g.T, _matrix(images, pixels[tap], lane), out=dw[:, tap])
                return g @ matrices[tap] if wanted[0] else None

            dx[:, :, lane] = 0
            add_up(dx, pixels, one_tap, lane)
            return dw

        first, *others = share(gradients)
        dw = contiguous(sum(others, first).swapaxes(1, 2)).reshape(weight.shape) if wanted[1] else None
        return swap_layout(dx), dw, channel_sums(grad) if wanted[2] else None

    matrices = by_tap()
    share(forward)
    return swap_layout(y), backward


def _matrix(images: Array, grid: tuple[slice, slice], lane: slice) -> Array:
    """A row for each of these pixels of these images."""
    return images[(*grid, lane)].reshape(-1, images.shape[3])
