"""The linear layer."""

from minigrad.backend import Array, surely_finite
from minigrad.kernels import parallel
from minigrad.kernels.graph import Backward, Gradients, Wanted, without_unused
from minigrad.kernels.memory import contiguous


def linear(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    """x·weightᵀ + bias. The weight's gradient comes out in the weight's own order, ready to apply."""
    y = parallel.matmul(x, weight.T)
    y += bias

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = grad if grad.flags.f_contiguous else contiguous(grad)
        dx = parallel.matmul(grad, weight) if wanted[0] else None
        dw = None
        if wanted[1]:  # an ∞ in x fills its row of y, so one column shows it
            dw = parallel.matmul(grad.T, x if surely_finite(y[:, 0]) else without_unused(x, grad, 1))
        return dx, dw, grad.sum(0) if wanted[2] else None

    return y, backward
