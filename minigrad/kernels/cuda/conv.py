"""Convolution on a GPU: one copy into columns, and one matrix product, for the value and for each gradient.

The product writes (H, W, N, C), which is the order that the next layer's kernel reads.
"""

from minigrad.backend import Array, xp
from minigrad.kernels import im2col, parallel
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import swap_layout
from minigrad.ops.windows import Slide

_MOST_VALUES = 1 << 27  # of the columns at one time. Beyond that, a few rows of the output go at a time


def conv2d(x: Array, weight: Array, bias: Array, rows: Slide, cols: Slide, groups: int) -> Result:
    """x is (N, C, H, W), weight (O, C/groups, KH, KW) and bias (O,)."""
    if groups > 1:
        return im2col.conv2d(x, weight, bias, rows, cols, groups)
    cupy, (batch, channels), filters = xp(x), x.shape[:2], len(weight)
    images = cupy.ascontiguousarray(swap_layout(x))
    matrix = cupy.ascontiguousarray(weight.transpose(0, 2, 3, 1)).reshape(filters, -1)  # (O, KH·KW·C)
    slides = [n for s in (rows, cols) for n in (s.size, s.kernel, s.stride, s.padding, s.dilation)]
    sizes, per_row = (*slides, batch, channels, cols.out), cols.out * batch * matrix.shape[1]
    runs = parallel.split(rows.out, -(-rows.out // max(1, _MOST_VALUES // per_row)))

    def columns(run: slice) -> Array:  # made again in backward, since they are KH·KW times the input
        out = cupy.empty((run.stop - run.start) * per_row, x.dtype)
        launch("conv.cu", "im2col", out.size // (rows.kernel * cols.kernel), images, *sizes, run.start, out)
        return out.reshape(-1, matrix.shape[1])

    y = cupy.empty((rows.out, cols.out, batch, filters), x.dtype)
    for run in runs:
        cupy.add(columns(run) @ matrix.T, bias, out=y[run].reshape(-1, filters))

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = cupy.ascontiguousarray(swap_layout(grad))
        parts = [(run, grad[run].reshape(-1, filters)) for run in runs]
        dx = dw = db = None
        if wanted[0]:
            out = cupy.empty(images.shape, x.dtype)
            for run, part in parts:
                span = run.start, run.stop - run.start
                launch("conv.cu", "col2im", out.size, part @ matrix, *sizes, *span, out)
            dx = swap_layout(out)
        if wanted[1]:
            first, *others = (part.T @ columns(run) for run, part in parts)
            dw = sum(others, first).reshape(filters, rows.kernel, cols.kernel, channels).transpose(0, 3, 1, 2)
        if wanted[2]:  # CuPy's sum down a few long columns leaves most of the GPU idle
            db = cupy.ones(grad.size // filters, grad.dtype) @ grad.reshape(-1, filters)
        return dx, dw, db

    return swap_layout(y), backward
