"""Windows that stay in their own channel: depthwise convolution, and average pooling.

No channels are mixed, so there is nothing for a matrix product to do. Each tap reads a shifted view of the
images, and that is added up, times the tap's weights if it has any. With images as (H, W, N·C), the weights
are one long row. Padding is never made: a tap skips the windows where it falls outside.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import channel_sums, contiguous, swap_layout
from minigrad.kernels.windows import overlap
from minigrad.ops.pool import pixels_per_window
from minigrad.ops.windows import Slide


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide) -> Result:
    """x is (N, C, H, W), weight (C, 1, KH, KW) and bias (C,)."""
    images, factors = _flat(x), np.tile(weight[:, 0].transpose(1, 2, 0), len(x))

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        flat = _flat(grad)

        def products(run: slice) -> Array:
            sums = np.zeros_like(factors)
            for tap, windows, pixels in _taps(rows, cols, windows=run):
                np.einsum("hwd,hwd->d", flat[windows], images[pixels], out=sums[tap])
            return sums.reshape(*weight.shape[2:], len(x), -1).sum(2)

        dw: Any = sum(
            parallel.each(products, parallel.heavy_spans(rows.out, flat[0].size, x), x, products=False)
        )
        dx = _images(_summed(flat, rows, cols, factors, back=True), x) if wanted[0] else None
        db = channel_sums(swap_layout(_images(flat, x))) if wanted[2] else None
        return dx, contiguous(dw.transpose(2, 0, 1)[:, None]), db

    return _images(_summed(images, rows, cols, factors, start=np.tile(bias, len(x))), x), backward


def avg_pool2d(x: Array, rows: Slide, cols: Slide) -> Result:
    shares = (1 / pixels_per_window(rows, cols))[..., None].astype(x.dtype)
    y = _summed(_flat(x), rows, cols)
    y *= shares
    return _images(y, x), lambda grad, wanted: [
        _images(_summed(_flat(grad) * shares, rows, cols, back=True), x)
    ]


def _summed(
    source: Array, rows: Slide, cols: Slide, factors: Any = None, start: Any = 0, back: bool = False
) -> Array:
    """Each window's sum over its pixels. Or, going `back`, each pixel's over its windows."""
    sides = (rows.size, cols.size) if back else (rows.out, cols.out)
    out = np.empty((*sides, source.shape[2]), source.dtype)

    def fill(run: slice) -> None:
        out[run] = start
        for tap, windows, pixels in _taps(rows, cols, **{"pixels" if back else "windows": run}):
            target, seen = (out[pixels], source[windows]) if back else (out[windows], source[pixels])
            target += seen if factors is None else seen * factors[tap]

    parallel.each(fill, parallel.heavy_spans(len(out), out[0].size, out), out, products=False)
    return out


def _taps(rows: Slide, cols: Slide, **run: slice) -> Iterator[tuple[Any, Any, Any]]:
    """Each tap, its windows within a run of rows, and the pixels that they read."""
    across = [overlap(cols, j) for j in range(cols.kernel)]
    for i in range(rows.kernel):
        down = overlap(rows, i, **run)
        yield from (
            ((i, j), (down[0], windows), (down[1], pixels)) for j, (windows, pixels) in enumerate(across)
        )


def _flat(images: Array) -> Array:  # (N, C, H, W) -> (H, W, N·C)
    return contiguous(swap_layout(images)).reshape(*images.shape[2:], -1)


def _images(flat: Array, like: Array) -> Array:
    return swap_layout(flat.reshape(*flat.shape[:2], *like.shape[:2]))
