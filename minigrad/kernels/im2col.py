"""Convolution as one matrix product: copy each window into a column, and multiply by the filters.

The columns repeat each pixel KH·KW times, so they are made for a few rows of the output at a time,
used while in cache, and made again in backward. They are copied from a (C, H, W, N) form of the
input, where a run of neighbours is long even with one channel. A last row of ones carries the bias.
"""

from collections.abc import Sequence

from minigrad.backend import Array, xp
from minigrad.kernels import parallel
from minigrad.kernels.memory import Backward, contiguous, swap_layout
from minigrad.kernels.window import Slide, shifted

_BLOCK = 1 << 19  # elements of columns and output together


def conv2d(
    x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int
) -> tuple[Array, Backward]:
    """x is (N, C, H, W), weight (O, C/groups, KH, KW) and bias (O,)."""
    module, (batch, channels), filters = xp(x), x.shape[:2], len(weight)
    taps = weight[0].size
    padded = _padded(x, rows, cols)
    matrix = module.concatenate([weight.reshape(filters, taps), bias[:, None]], axis=1)
    matrix = matrix.reshape(groups, filters // groups, taps + 1)
    blocks = _blocks(rows.out, cols.out, batch * (groups * taps + filters), x)

    def columns(block: tuple[slice, slice]) -> Array:  # (groups, taps + 1, positions)
        windows = module.lib.stride_tricks.as_strided(
            padded,
            (groups, channels // groups, rows.kernel, cols.kernel, rows.out, cols.out, batch),
            _window_strides(padded, channels // groups, rows, cols),
        )[..., block[0], block[1], :]
        out = module.empty((groups, taps + 1, windows[0, 0, 0, 0].size), x.dtype)
        out[:, :taps].reshape(windows.shape)[...] = windows
        out[:, taps] = 1
        return out

    def by_group(images: Array) -> Array:  # (h, w, N, O) -> (groups, positions, O/groups), a view
        return images.reshape(-1, groups, filters // groups).swapaxes(0, 1)

    y = module.empty((rows.out, cols.out, batch, filters), x.dtype)
    parallel.each(
        lambda b: module.matmul(columns(b).swapaxes(1, 2), matrix.swapaxes(1, 2), out=by_group(y[b])),
        blocks,
        x,
    )

    def backward(grad: Array, wanted: Sequence[bool]) -> Sequence[Array | None]:
        grad = contiguous(swap_layout(grad))
        dx = swap_layout(_input_gradient(grad, weight, rows, cols, groups)) if wanted[0] else None
        if not (wanted[1] or wanted[2]):
            return dx, None, None
        runs = [blocks[run] for run in parallel.split(len(blocks), 16)]  # bounds the partial sums held
        total = sum(parallel.each(lambda run: sum(columns(b) @ by_group(grad[b]) for b in run), runs, x))
        total = module.swapaxes(total, 1, 2).reshape(filters, taps + 1)
        return dx, contiguous(total[:, :taps]).reshape(weight.shape), total[:, taps].copy()

    return swap_layout(y), backward


def _blocks(height: int, width: int, pixel_size: int, like: Array) -> list[tuple[slice, slice]]:
    """Runs of whole rows, or parts of one row. Either is contiguous in the output."""
    return [
        (down, across)
        for down in parallel.spans(height, width * pixel_size, like, _BLOCK)
        for across in parallel.spans(width, pixel_size, like, _BLOCK)
    ]


def _padded(x: Array, rows: Slide, cols: Slide) -> Array:
    """(N, C, H, W) -> (C, H, W, N), with zeros around."""
    (batch, channels, height, width), top, left = x.shape, rows.padding, cols.padding
    out = xp(x).zeros((channels, height + 2 * top, width + 2 * left, batch), x.dtype)
    inside, source = out[:, top : top + height, left : left + width], x.transpose(1, 2, 3, 0)
    runs = parallel.spans(height, channels * width * batch, x)
    parallel.each(lambda s: xp(x).copyto(inside[:, s], source[:, s]), runs, x)
    return out


def _window_strides(padded: Array, per_group: int, rows: Slide, cols: Slide) -> tuple[int, ...]:
    channel, down, across, image = padded.strides
    taps = (down * rows.dilation, across * cols.dilation)
    return (channel * per_group, channel, *taps, down * rows.stride, across * cols.stride, image)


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
            down, read_down = rows.overlap(i, pixels=pixels)
            source = grad[down].reshape(-1, groups, filters // groups).swapaxes(0, 1)
            sent = module.empty((down.stop - down.start, cols.out, *dx.shape[2:]), grad.dtype)
            for j in range(cols.kernel):
                across, read_across = cols.overlap(j)
                module.matmul(source, by_tap[i, j], out=sent.reshape(-1, groups, per_group).swapaxes(0, 1))
                block[shifted(read_down, pixels.start), read_across] += sent[:, across]

    parallel.each(gather, parallel.spans(rows.size, dx[0].size, dx), dx)
    return dx
