"""The linear layer."""

import operator
from typing import Any

import numpy as np

from minigrad.backend import Array, device_of, surely_finite, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels import parallel
from minigrad.kernels.cuda.launch import launch
from minigrad.kernels.graph import Gradients, Plain, Result, Wanted, recorded, suits, without_unused
from minigrad.kernels.memory import contiguous, ones


def form(plain: Plain, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor | None:
    if not suits(x, weight):
        return None
    y, backward = linear(x.data, weight.data, bias.data)
    return recorded("linear", y, backward, plain, (x, weight, bias), lambda grad: grad @ weight)


def linear(x: Array, weight: Array, bias: Array) -> Result:
    """x·weightᵀ + bias. The weight's gradient comes out in the weight's own order, ready to apply."""
    y = x @ weight.T + bias if len(x) == 1 else parallel.matmul(x, weight.T, bias)  # one example: see im2col

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = grad if grad.flags.f_contiguous else contiguous(grad)

        def of_input() -> Any:
            return parallel.matmul(grad, weight) if wanted[0] else None

        def of_parameters() -> Any:
            dw = parallel.matmul(grad.T, _used_rows(x, y, grad)) if wanted[1] else None
            return dw, _bias_gradient(grad) if wanted[2] else None

        # Two threads take a product each. Then the second is woken once, and not twice.
        if wanted[0] and wanted[1] and parallel.parts_for(3 * len(x) * weight.size) == 2:
            parts, dx = parallel.each(operator.call, [of_parameters, of_input], x)
            return dx, *parts
        return of_input(), *of_parameters()

    return y, backward


def _bias_gradient(grad: Array) -> Array:
    if type(grad) is not np.ndarray:
        return grad.sum(0)
    row = ones(len(grad), grad.dtype)
    return row @ grad if grad.size < parallel.UNSHARED_PRODUCT else parallel.matmul(row[None], grad)[0]


def _used_rows(x: Array, y: Array, grad: Array) -> Array:
    """x, without the ∞ and NaN of examples that get no gradient. Each would fill its row of y."""
    if device_of(x) == "cpu":
        return x if surely_finite(y[:, 0]) else without_unused(x, grad, 1)
    out = xp(x).empty(x.shape, x.dtype)
    launch("dense.cu", "spare_rows", x.size, contiguous(x), contiguous(grad), x.shape[1], y.shape[1], out)
    return out
