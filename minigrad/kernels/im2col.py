"""Convolution as one matrix product: copy each window into a column, and multiply by the filters.

The columns repeat each pixel KH·KW times, so they are made for a few rows of the output at a time,
used while in cache, and made again in backward. They are copied from a (C, H, W, N) form of the
input, where a run of neighbours is long even with one channel.
"""

import itertools
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from minigrad.backend import Array, surely_finite, xp
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted, without_unused
from minigrad.kernels.memory import channel_sums, contiguous, swap_layout, zeros
from minigrad.kernels.windows import overlap, shifted
from minigrad.ops.windows import Slide

_BLOCK = 1 << 19  # elements of columns and output together


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int) -> Result:
    """x is (N, C, H, W), weight (O, C/groups, KH, KW) and bias (O,)."""
    module, batch, filters = xp(x), len(x), len(weight)
    matrix = weight.reshape(groups, filters // groups, -1)
    taps = matrix.shape[2]
    windows = _windows(x, rows, cols, groups)
    size = batch * (groups * taps + filters)  # at one position
    runs = parallel.spans(rows.out, cols.out * size, x, _BLOCK), parallel.spans(cols.out, size, x, _BLOCK)
    blocks = list(itertools.product(*runs))  # whole rows, or parts of one, so each is contiguous in y

    def columns(block: tuple[slice, slice]) -> Array:  # (groups, taps, positions)
        return module.ascontiguousarray(windows[..., block[0], block[1], :]).reshape(groups, taps, -1)

    def by_group(images: Array) -> Array:  # (h, w, N, O) -> (groups, positions, O/groups), a view
        return images.reshape(-1, groups, filters // groups).swapaxes(0, 1)

    def forward_block(block: tuple[slice, slice]) -> None:
        module.matmul(columns(block).swapaxes(1, 2), matrix.swapaxes(1, 2), out=by_group(y[block]))
        if module is not np or bias.any():  # a GPU would have to wait for that answer
            y[block] += biases

    y, biases = module.empty((rows.out, cols.out, batch, filters), x.dtype), module.tile(bias, (batch, 1))
    if batch == groups == 1 and rows.out * cols.out * taps <= 4 * _BLOCK:
        # One image is done too soon to wake our threads. BLAS's own are spinning, and start at once.
        # NumPy pays for each short run that it copies, but not if the run is one wide element.
        wide = f"V{x.itemsize * (cols.out if cols.stride == 1 else 1)}"
        one = np.ascontiguousarray(windows[..., 0].view(wide)).view(x.dtype).reshape(taps, -1)
        product = one.T @ matrix[0].T if one.shape[1] > 2 * filters else (matrix[0] @ one).T
        module.add(product, bias, out=y.reshape(-1, filters))
    else:
        parallel.each(forward_block, blocks, x)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = contiguous(swap_layout(grad))
        dx = swap_layout(_input_gradient(grad, weight, rows, cols, groups)) if wanted[0] else None
        db = channel_sums(grad) if wanted[2] else None
        if not wanted[1]:
            return dx, None, db

        def product(block: tuple[slice, slice]) -> Array:
            seen, part = columns(block), by_group(grad[block])
            dw = seen @ part
            if module is np and not surely_finite(dw):
                return without_unused(seen, part.swapaxes(1, 2), 1) @ part
            return dw

        def summed(run: slice) -> Any:
            return reduce(iadd, map(product, blocks[run]))

        dw = reduce(iadd, parallel.each(summed, parallel.split(len(blocks), 16), x))
        return dx, contiguous(dw.swapaxes(1, 2)).reshape(weight.shape), db

    return swap_layout(y), backward


def _windows(x: Array, rows: Slide, cols: Slide, groups: int) -> Array:
    """A view (groups, C/groups, KH, KW, H', W', N) of a padded (C, H, W, N) copy."""
    module, (batch, channels, height, width), top, left = xp(x), x.shape, rows.padding, cols.padding
    padded = zeros((channels, height + 2 * top, width + 2 * left, batch), x)
    inside, source = padded[:, top : top + height, left : left + width], x.transpose(1, 2, 3, 0)
    runs = parallel.spans(height, channels * width * batch, x)
    if len(runs) == 1:
        inside[...] = source
    else:
        parallel.each(lambda s: module.copyto(inside[:, s], source[:, s]), runs, x)
    plane, down, across, image = padded.strides
    axes = [
        (groups, plane * channels // groups),
        (channels // groups, plane),
        (rows.kernel, down * rows.dilation),
        (cols.kernel, across * cols.dilation),
        (rows.out, down * rows.stride),
        (cols.out, across * cols.stride),
        (batch, image),
    ]
    return module.lib.stride_tricks.as_strided(padded, *zip(*axes, strict=True))


def _input_gradient(grad: Array, weight: Array, rows: Slide, cols: Slide, groups: int) -> Array:
    """Each tap sends grad · weight back to the pixel that it read. A block owns its rows of pixels."""
    module, batch, (filters, per_group) = xp(grad), grad.shape[2], weight.shape[:2]
    dx = module.empty((rows.size, cols.size, batch, groups * per_group), grad.dtype)
    by_tap = weight.reshape(groups, filters // groups, per_group, rows.kernel, cols.kernel)
    by_tap = contiguous(by_tap.transpose(3, 4, 0, 1, 2))  # (KH, KW, groups, O/groups, C/groups)

    def gather(pixels: slice) -> None:
        block = dx[pixels]
        block[...] = 0
        for i in range(rows.kernel):
            down, read_down = overlap(rows, i, pixels=pixels)
            source = grad[down].reshape(-1, groups, filters // groups).swapaxes(0, 1)
            sent = module.empty((down.stop - down.start, cols.out, *dx.shape[2:]), grad.dtype)
            for j in range(cols.kernel):
                across, read_across = overlap(cols, j)
                module.matmul(source, by_tap[i, j], out=sent.reshape(-1, groups, per_group).swapaxes(0, 1))
                block[shifted(read_down, pixels.start), read_across] += sent[:, across]

    parallel.each(gather, parallel.heavy_spans(rows.size, dx[0].size, dx), dx)
    return dx
