"""Batch norm on a GPU, with the channels last in memory."""

from typing import Any

from minigrad.backend import Array, xp
from minigrad.core.tensor import Tensor
from minigrad.kernels.cuda.launch import THREADS, launch
from minigrad.kernels.graph import Gradients, Result, Wanted, suits
from minigrad.kernels.memory import inverse


def moments(plain: Any, x: Tensor) -> tuple[Tensor, Tensor] | None:
    """In two passes. The mean of x² less the squared mean would lose the variance of large values."""
    if not suits(x):
        return None
    rows = _channels_last(x.data)
    first = rows.reshape(-1, x.shape[1])[0]
    mean = first + _means(rows, first)[0]
    return Tensor(mean), Tensor(_means(rows, mean)[1])


def normalize(
    x: Array, weight: Array, bias: Array, moments: tuple[Tensor, Tensor], eps: float, training: bool
) -> Result:
    cupy, rows, back = xp(x), _channels_last(x), inverse(_order(x))
    mean, variance = (cupy.ascontiguousarray(moment.data) for moment in moments)
    weight, bias = cupy.ascontiguousarray(weight), cupy.ascontiguousarray(bias)
    shared, y = (rows, mean, variance, weight, eps, len(weight)), cupy.empty_like(rows)
    launch("batch_norm.cu", "normalize", x.size, *shared, bias, y)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        grad = _channels_last(grad)
        dx, dweight, dbias = map(cupy.empty_like, (rows, weight, bias))
        inputs = *shared, grad, _means(rows, mean, grad), int(training)
        launch("batch_norm.cu", "normalize_backward", x.size, *inputs, dx, dweight, dbias)
        return dx.transpose(back), dweight, dbias

    return y.transpose(back), backward


def _order(x: Array) -> list[int]:
    """(H, W, N, C) for images, as a convolution leaves them."""
    return [*range(2, x.ndim), 0, 1]


def _channels_last(x: Array) -> Array:
    return xp(x).ascontiguousarray(x.transpose(_order(x)))


def _means(rows: Array, centre: Array, grad: Array | None = None) -> Array:
    """(2, channels), as `channel_means` describes them."""
    channels = len(centre)
    lanes = max(1, min(THREADS // channels, rows.size // channels // 16))
    sums = xp(rows).empty((2, lanes, channels), rows.dtype)
    inputs = (rows, centre, rows, 0) if grad is None else (rows, centre, grad, 1)
    launch("batch_norm.cu", "channel_means", lanes * channels, *inputs, channels, rows.size, sums)
    return sums.sum(1)
