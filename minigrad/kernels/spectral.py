"""Convolution in the frequency domain, as real matrix products.

A Fourier transform turns convolution into one product of channels per frequency, whatever the
kernel's size. A real image needs half of the spectrum, and a complex product three real ones, so a
5×5 filter costs about 2 multiplications a pixel in place of 25. At these sizes the transform is a
small matrix, and a GEMM applies it faster than an FFT would. Every step is linear, so backward is
the same matrices transposed.

The transform's cost per pixel grows with the image, so a large one is cut into tiles that overlap
by the kernel's reach, and each tile is transformed on its own.

Rounding is relative to a tile's largest value: exact zeros and ties come out as noise. Where an image is
flat, as around a digit, the noise picks the side of ReLU's kink and the winner of a pooling tie. The gradient
of the input then differs from the plain form's, and with zero biases so does theirs. Both are valid slopes.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from minigrad.backend import Array
from minigrad.kernels import parallel
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import contiguous, swap_layout
from minigrad.ops.windows import Slide

_STRIP = 900_000  # multiplications


class Matrices(NamedTuple):
    """The transforms for a grid of P × Q frequencies, of which F = P//2 + 1 rows are kept."""

    down: Array  # (2F, H): rows of pixels -> real and imaginary part of each kept row
    across: Array  # (3Q, 2W): those -> the three factors of each complex product
    filters: Array  # (F, 3Q, KH·KW): taps -> the other three factors
    across_back: Array  # (2W', 3Q): the three products -> real and imaginary part at each column
    down_back: Array  # (H', 2F): those -> rows of the output


def grid(slide: Slide) -> int:
    """The shortest circle on which no window wraps onto a pixel: both ends share their padding."""
    return max(slide.size + slide.padding, slide.out)


@functools.lru_cache(maxsize=64)
def _matrices(rows: Slide, cols: Slide, dtype: Any) -> Matrices:
    def waves(slide: Slide, frequencies: int, positions: Array) -> Array:
        return np.exp(2j * np.pi / grid(slide) * np.outer(np.arange(frequencies), positions))

    def taps(slide: Slide) -> Array:
        return np.arange(slide.kernel) * slide.dilation - slide.padding

    def factors(z: Array) -> Array:  # (a + bi)(c + di) follows from ac, bd and (a + b)(c + d)
        return np.stack([z.real, z.imag, z.real + z.imag], axis=-2)

    kept, full = grid(rows) // 2 + 1, grid(cols)
    down = waves(rows, kept, -np.arange(rows.size))
    across = waves(cols, full, -np.arange(cols.size))
    filters = np.einsum("fi,qj->fqij", waves(rows, kept, taps(rows)), waves(cols, full, taps(cols)))
    across_back = np.kron(waves(cols, full, np.arange(cols.out)).T, [1 - 1j, -1 - 1j, 1j])
    mirrored = 2 * np.arange(kept) % grid(rows) != 0  # such a row also stands for the one not kept
    down_back = waves(rows, kept, np.arange(rows.out)).T * (1 + mirrored) / (grid(rows) * full)
    matrices = (
        np.stack([down.real, down.imag], axis=1).reshape(2 * kept, rows.size),
        factors(np.hstack([across, 1j * across])).reshape(3 * full, 2 * cols.size),
        factors(filters.reshape(kept, full, -1)).reshape(kept, 3 * full, -1),
        np.vstack([across_back.real, across_back.imag]),
        np.stack([down_back.real, -down_back.imag], axis=2).reshape(rows.out, 2 * kept),
    )
    return Matrices(*(np.ascontiguousarray(m, dtype) for m in matrices))


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide) -> Result:
    """x is (N, C, H, W), weight (O, C, KH, KW) and bias (O,). The stride is 1.

    Between the two transforms down the image, each row of frequencies is on its own. It is one task
    for a thread, and its large spectra are made again in backward, not kept.
    """
    (batch, channels), filters = x.shape[:2], len(weight)
    m, area = _matrices(rows, cols, x.dtype), grid(rows) * grid(cols)
    kept = len(m.filters)
    taps = contiguous(weight.reshape(filters, channels, -1).T).reshape(-1, channels * filters)
    x_rows = _apply_to_all(m.down, contiguous(swap_layout(x))).reshape(kept, 2 * cols.size, -1)
    y_rows = np.empty((kept, 2 * cols.out, batch * filters), x.dtype)

    def spectra(f: int) -> tuple[Array, Array]:  # (3Q, N, C) and (3Q, C, O)
        images = _apply(m.across, x_rows[f]).reshape(-1, batch, channels)
        return images, _apply(m.filters[f], taps).reshape(-1, channels, filters)

    def forward_row(f: int) -> None:
        images, kernels = spectra(f)
        _apply(m.across_back, images @ kernels, y_rows[f])

    parallel.each(forward_row, range(kept), x)
    # A constant has only the frequency 0, so the bias goes in there, on far fewer elements.
    y_rows[0, : cols.out].reshape(-1, filters)[...] += bias * area
    y = _apply_to_all(m.down_back, y_rows).reshape(rows.out, cols.out, batch, filters)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        g_rows = _apply_to_all(m.down_back.T, contiguous(swap_layout(grad))).reshape(kept, 2 * cols.out, -1)
        dx_rows = np.empty_like(x_rows)

        def backward_row(f: int) -> Any:
            images, kernels = spectra(f)
            g = _apply(m.across_back.T, g_rows[f]).reshape(-1, batch, filters)
            if wanted[0]:
                _apply(m.across.T, g @ kernels.swapaxes(1, 2), dx_rows[f])
            return _apply(m.filters[f].T, images.swapaxes(1, 2) @ g) if wanted[1] else 0

        d_taps: Any = sum(parallel.each(backward_row, range(kept), grad))
        dx = dw = None
        if wanted[0]:
            dx = swap_layout(_apply_to_all(m.down.T, dx_rows).reshape(rows.size, cols.size, batch, channels))
        if wanted[1]:
            dw = contiguous(d_taps.reshape(-1, channels, filters).T).reshape(weight.shape)
        return dx, dw, g_rows[0, : cols.out].reshape(-1, filters).sum(0) * area

    return swap_layout(y), backward


def _apply(matrix: Array, array: Array, out: Any = None) -> Array:
    """A small matrix times the leading axes of a long array, in strips that stay in the nearest cache.

    OpenBLAS also has a path for products this small that does not copy its operands first.
    """
    wide = array.reshape(matrix.shape[1], -1)
    out = np.empty((len(matrix), wide.shape[1]), array.dtype) if out is None else out
    strip = max(_STRIP // matrix.size // 64, 4) * 64
    count = wide.shape[1] // strip
    source, target = (a[:, : count * strip].reshape(len(a), count, strip).swapaxes(0, 1) for a in (wide, out))
    np.matmul(matrix, source, out=target)
    out[:, count * strip :] = matrix @ wide[:, count * strip :]
    return out


def _apply_to_all(matrix: Array, array: Array) -> Array:
    """The same, shared among the threads."""
    wide = array.reshape(matrix.shape[1], -1)
    out = np.empty((len(matrix), wide.shape[1]), array.dtype)
    runs = parallel.spans(wide.shape[1], len(wide), array)
    parallel.each(lambda run: _apply(matrix, wide[:, run], out[:, run]), runs, array)
    return out
