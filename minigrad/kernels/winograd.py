"""3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3), after Lavin and Gray.

Convolving 4 values with 3 taps is multiplying two polynomials. Their product has 6 coefficients, so 6 of
its values decide it: evaluate both at 6 points, multiply, and interpolate. That is 6 products in place
of 12. Transposed, the same three matrices slide 3 taps over 6 pixels and give 4 outputs. Along both axes,
a 6×6 patch gives a 4×4 tile from 36 products in place of 144.

The evaluations are paid once for each channel, and the products for each pair of channels. So the work
is 36 matrix products between two small matrices. Every step is linear, so backward is the same matrices
transposed. In float32 the error is a few millionths of the largest output. As in the spectral kernel, exact
zeros and ties come out as noise.

Each product has a row for each image of each tile. So a few large images do as well as many small ones.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import parallel
from minigrad.kernels.graph import Backward, Gradients, Wanted
from minigrad.kernels.memory import column_sums, contiguous, swap_layout
from minigrad.ops.windows import Slide
from minigrad.threads import thread_count

_MOST_IMAGES = 128  # for one thread at a time: few enough for the cache
_ROWS = 128  # of a product that is quick. With fewer images, several tiles share one
_POINTS = (1, -1, 0, 0.5, -2)  # and infinity. These round less than the usual 0, ±1 and ±2.


class Tile(NamedTuple):
    """At an edge, the matrices leave out the pixels beyond it. So no padding is ever made."""

    patch: tuple[slice, slice]  # of the input
    evaluate: Array  # (36, the patch's pixels)
    outputs: tuple[slice, slice]
    interpolate: Array  # (the outputs, 36)


def pays(batch: int, channels: int, filters: int, rows: Slide, cols: Slide) -> bool:
    """Few channels make the products too small, and few pixels cannot pay for evaluating the filters."""
    if not all(s.kernel == 3 and s.dilation == 1 and s.padding <= 2 and s.out >= 3 for s in (rows, cols)):
        return False
    return batch >= 8 and min(channels, filters) >= 16 and batch * rows.out * cols.out >= 768


def _powers(count: int) -> Array:
    """(6, count): evaluates a polynomial at the points. Its value at infinity is its last coefficient."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


@functools.lru_cache(maxsize=64)
def _tiles(rows: Slide, cols: Slide, dtype: Any) -> list[Tile]:
    def along(slide: Slide) -> list[tuple[slice, Array, slice, Array]]:
        runs = []
        for start in range(0, slide.out, 4):
            first, count = start - slide.padding, min(4, slide.out - start)
            pixels = slice(max(first, 0), min(first + count + 2, slide.size))
            evaluate = np.linalg.inv(_powers(6)).T[:, pixels.start - first : pixels.stop - first]
            runs.append((pixels, evaluate, slice(start, start + count), _powers(4).T[:count]))
        return runs

    return [
        Tile((a[0], b[0]), np.kron(a[1], b[1]).astype(dtype), (a[2], b[2]), np.kron(a[3], b[3]).astype(dtype))
        for a, b in itertools.product(along(rows), along(cols))
    ]


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide) -> tuple[Array, Backward]:
    """x is (N, C, H, W), weight (O, C, 3, 3) and bias (O,). Each thread takes some of the images."""
    (batch, channels), filters = x.shape[:2], len(weight)
    tiles, images = _tiles(rows, cols, x.dtype), contiguous(swap_layout(x))
    for_taps = np.kron(_powers(3), _powers(3)).astype(x.dtype)
    kernels = parallel.matmul(for_taps, weight.reshape(-1, 9).T).reshape(36, filters, channels)
    threads = min(thread_count(), batch)
    lanes = parallel.split(batch, threads * -(-batch // (threads * _MOST_IMAGES)))
    groups = [tiles[run] for run in parallel.spans(len(tiles), batch // len(lanes), x, max(_ROWS, filters))]
    y = np.empty((rows.out, cols.out, batch, filters), x.dtype)

    def evaluated(group: list[Tile], lane: slice) -> Array:
        """Backward makes these again. They are 2¼ times the input, too many to keep."""
        return _stacked([(tile.evaluate, images[(*tile.patch, lane)]) for tile in group])

    def forward_lane(lane: slice) -> None:
        for group in groups:
            products = evaluated(group, lane) @ kernels.swapaxes(1, 2)  # (36, tiles·images, O)
            products[0] += bias  # at the point 1 all powers are 1, so this reaches every output
            for tile, own in zip(group, _by_tile(products, len(group)), strict=True):
                target = y[(*tile.outputs, lane)]
                target[...] = (tile.interpolate @ own).reshape(target.shape)

    parallel.each(forward_lane, lanes, x)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad, dx = contiguous(swap_layout(grad)), np.empty_like(images) if wanted[0] else None

        def backward_lane(lane: slice) -> tuple[Array, Array]:
            d_kernels, dw, db = None, np.zeros(weight.shape, x.dtype), np.zeros_like(bias)
            if dx is not None:
                dx[:, :, lane] = 0
            for group in groups:
                g = _stacked([(tile.interpolate.T, grad[(*tile.outputs, lane)]) for tile in group])
                db += column_sums(g[0])
                if wanted[1]:
                    part = g.swapaxes(1, 2) @ evaluated(group, lane)
                    d_kernels = part if d_kernels is None else np.add(d_kernels, part, out=d_kernels)
                if dx is not None:
                    for tile, own in zip(group, _by_tile(g @ kernels, len(group)), strict=True):
                        target = dx[(*tile.patch, lane)]
                        target += (tile.evaluate.T @ own).reshape(target.shape)
            if d_kernels is not None:
                np.matmul(d_kernels.reshape(36, -1).T, for_taps, out=dw.reshape(-1, 9))
            return dw, db

        dws, dbs = zip(*parallel.each(backward_lane, lanes, grad), strict=True)
        return None if dx is None else swap_layout(dx), sum(dws[1:], dws[0]), sum(dbs[1:], dbs[0])

    return swap_layout(y), backward


def _stacked(pairs: list[tuple[Array, Array]]) -> Array:
    """Each matrix times the pixels of its block (h, w, images, channels), as (36, tiles·images, channels)."""
    images, channels = pairs[0][1].shape[2:]
    result = np.empty((36, len(pairs) * images, channels), pairs[0][1].dtype)
    for (matrix, block), own in zip(pairs, _by_tile(result, len(pairs)), strict=True):
        np.matmul(matrix, block.reshape(matrix.shape[1], -1), out=own)
    return result


def _by_tile(stack: Array, tiles: int) -> Array:
    """A view (tiles, 36, images·channels)."""
    return stack.reshape(36, tiles, -1).swapaxes(0, 1)
