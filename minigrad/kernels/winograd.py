"""3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3), after Lavin and Gray.

Convolving 4 values with 3 taps is multiplying two polynomials. Their product has 6 coefficients, so 6 of
its values decide it: evaluate both at 6 points, multiply, and interpolate. That is 6 products in place
of 12. Transposed, the same three matrices slide 3 taps over 6 pixels and give 4 outputs. Along both axes,
a 6×6 patch gives a 4×4 tile from 36 products in place of 144.

The evaluations are paid once for each channel, and the products for each pair of channels. So the work is
36 matrix products, with a row for each tile of each image. A few large images do as well as many small ones.

The input's gradient is a convolution too: of the output's gradient, with the filters turned round. Its
patches times the input's tiles give the filters' gradient. So backward keeps nothing, and adds no overlaps.

In float32 the error is a few millionths of the largest output. As in the spectral kernel, exact zeros and
ties come out as noise.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.core.threads import thread_count
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import channel_sums, contiguous, swap_layout
from minigrad.ops.windows import Slide

_POINTS = (1, -1, 0, 0.5, -2)  # and infinity. These round less than the usual 0, ±1 and ±2.
_TILES = 240  # in a block: few enough for the cache, and for the path on which OpenBLAS copies nothing
_SMALL = 128 * 128  # pairs of channels. That path is for small matrices, and is slow if one is transposed
_ALL = slice(None)


def _powers(count: int) -> Array:
    """(6, count): evaluates a polynomial at the points. Its value at infinity is its last coefficient."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_FOR_PATCH, _FOR_TILE = np.linalg.inv(_powers(6)).T, _powers(4)  # along one axis
_FOR_TAPS = np.kron(_powers(3), _powers(3))  # along both


class Block(NamedTuple):
    """Some rows of tiles, of some images."""

    rows: range
    images: slice
    across: int  # tiles in a row


def pays(batch: int, channels: int, filters: int, rows: Slide, cols: Slide) -> bool:
    """Few channels make the products too small, and few pixels cannot pay for evaluating the filters."""
    if not all(s.kernel == 3 and s.dilation == 1 and s.padding <= 2 and s.out >= 3 for s in (rows, cols)):
        return False
    return min(channels, filters) >= 16 and batch * rows.out * cols.out >= 768


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide) -> Result:
    """x is (N, C, H, W), weight (O, C, 3, 3) and bias (O,)."""
    taps = weight.reshape(len(weight), -1, 9).swapaxes(1, 2)
    most = max(_TILES, 2 * min(weight.shape[:2]))  # a wide layer needs more, to pay for reading its filters
    images, y = contiguous(swap_layout(x)), np.empty((rows.out, cols.out, len(x), len(weight)), x.dtype)
    kernels = parallel.matmuls(_FOR_TAPS.astype(x.dtype), taps).transpose(1, 2, 0)  # (36, C, O)
    kernels = contiguous(kernels) if kernels[0].size <= _SMALL else kernels

    def forward(blocks: list[Block]) -> None:
        for block in blocks:
            patches = _evaluate(_FOR_PATCH, images, block, rows.padding, cols.padding)
            products = parallel.matmuls(patches, kernels)
            products[0] += bias  # at the point 1 all powers are 1, so this reaches every output
            _interpolate(products, y, block)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad, dx = contiguous(swap_layout(grad)), np.empty_like(images) if wanted[0] else None
        for_turned = _FOR_TAPS[:, ::-1].astype(x.dtype)
        turned: Any = parallel.matmuls(for_turned, taps).swapaxes(0, 1) if wanted[0] else None  # (36, O, C)

        def gradients(blocks: list[Block]) -> Any:
            nonlocal turned
            total = None
            for block in blocks:
                patches = _evaluate(_FOR_PATCH, grad, block, 2 - rows.padding, 2 - cols.padding)
                if dx is not None:
                    _interpolate(parallel.matmuls(patches, turned), dx, block)
                if block.images == _ALL:  # the only block: the next array can have these filters' memory
                    turned = None
                if wanted[1]:
                    part = parallel.matmuls(patches.swapaxes(1, 2), _evaluate(_FOR_TILE, images, block))
                    total = part if total is None else np.add(total, part, out=total)
            return 0 if total is None else parallel.matmuls(total.transpose(1, 2, 0), for_turned)

        first, *others = _share(gradients, images, most)
        dw = sum(others, first).reshape(weight.shape) if wanted[1] else None
        return None if dx is None else swap_layout(dx), dw, channel_sums(grad) if wanted[2] else None

    _share(forward, y, most)
    return swap_layout(y), backward


def _share(work: Callable[[list[Block]], Any], images: Array, most: int) -> list[Any]:
    """Each thread takes blocks of `most` tiles. If there are too few, they share every step of one block."""
    down, across, batch = -(-len(images) // 4), -(-images.shape[1] // 4), images.shape[2]
    lanes = parallel.spans(batch, across, images, most)
    runs = parallel.spans(down, across * batch // len(lanes), images, most)
    blocks = [Block(range(down)[run], lane, across) for lane in lanes for run in runs]
    if len(blocks) < 2 * thread_count():
        return [work([Block(range(down), _ALL, across)])]
    return parallel.each(work, [blocks[run] for run in parallel.split(len(blocks), thread_count())], images)


def _evaluate(matrix: Array, images: Array, block: Block, top: int = 0, left: int = 0) -> Array:
    """The matrix down and then across each patch of (H, W, N, C) images, as (36, tiles, C)."""
    matrix, side = matrix.astype(images.dtype, order="C"), matrix.shape[1]
    columns = _columns(images, block)
    width, height, depth = columns.shape
    out = np.empty((6, 6, len(block.rows), block.across, depth), images.dtype)

    def one_row(row: int) -> None:
        first, strip = 4 * row - top, np.empty((6, 4 * block.across + 2, depth), images.dtype)
        start, stop = max(first, 0), min(first + side, height)  # the rows of padding are just left out
        strip[:, :left] = strip[:, left + width :] = 0
        inside = strip[:, left : left + width].swapaxes(0, 1)
        np.matmul(matrix[:, start - first : stop - first], columns[:, start:stop], out=inside)
        point, pixel, item = strip.strides
        shape, strides = (6, block.across, side, depth), (point, 4 * pixel, pixel, item)
        patches = np.ndarray(shape, strip.dtype, strip, strides=strides)
        np.matmul(matrix, patches, out=out[:, :, row - block.rows.start].swapaxes(1, 2))

    parallel.each(one_row, block.rows, images)
    return out.reshape(36, -1, images.shape[3])


def _interpolate(products: Array, images: Array, block: Block) -> None:
    """Turn (36, tiles, C) into the block's pixels: across, and then down."""
    matrix, columns = _FOR_TILE.T.astype(images.dtype, order="C"), _columns(images, block)
    width, height, depth = columns.shape
    products = products.reshape(6, 6, len(block.rows), block.across, depth)

    def one_row(row: int) -> None:
        strip = (matrix @ products[:, :, row - block.rows.start].swapaxes(1, 2)).reshape(6, -1, depth)
        target = columns[:, 4 * row : 4 * row + 4]
        np.matmul(matrix[: height - 4 * row], strip[:, :width].swapaxes(0, 1), out=target)

    parallel.each(one_row, block.rows, images)


def _columns(images: Array, block: Block) -> Array:
    """A view (W, H, the block's images·C)."""
    return images[:, :, block.images].reshape(*images.shape[:2], -1).swapaxes(0, 1)
