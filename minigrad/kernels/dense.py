"""The linear layer."""

from minigrad.backend import Array, device_of, surely_finite, xp
from minigrad.kernels import parallel
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Gradients, Result, Wanted, without_unused
from minigrad.kernels.memory import contiguous


def linear(x: Array, weight: Array, bias: Array) -> Result:
    """x·weightᵀ + bias. The weight's gradient comes out in the weight's own order, ready to apply."""
    y = parallel.matmul(x, weight.T)
    y += bias

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = grad if grad.flags.f_contiguous else contiguous(grad)
        dx = parallel.matmul(grad, weight) if wanted[0] else None
        dw = parallel.matmul(grad.T, _used_rows(x, y, grad)) if wanted[1] else None
        return dx, dw, grad.sum(0) if wanted[2] else None

    return y, backward


def _used_rows(x: Array, y: Array, grad: Array) -> Array:
    """x, without the ∞ and NaN of examples that get no gradient. Each would fill its row of y."""
    if device_of(x) == "cpu":
        return x if surely_finite(y[:, 0]) else without_unused(x, grad, 1)
    out = xp(x).empty(x.shape, x.dtype)
    launch("dense.cu", "spare_rows", x.size, contiguous(x), contiguous(grad), x.shape[1], y.shape[1], out)
    return out
