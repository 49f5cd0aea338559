"""The linear layer."""

from minigrad.backend import Array
from minigrad.kernels import parallel
from minigrad.kernels.graph import Backward, Gradients, Wanted
from minigrad.kernels.memory import contiguous


def linear(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    """x·weightᵀ + bias. The weight's gradient comes out in the weight's own order, ready to apply."""
    y = parallel.matmul(x, weight.T)
    y += bias

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = grad if grad.flags.f_contiguous else contiguous(grad)
        dx = parallel.matmul(grad, weight) if wanted[0] else None
        dw = parallel.matmul(grad.T, x) if wanted[1] else None
        return dx, dw, grad.sum(0) if wanted[2] else None

    return y, backward
