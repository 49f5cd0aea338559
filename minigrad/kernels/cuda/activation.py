"""Fourier and KAF on a GPU: one launch forward, and one backward with a sum behind it."""

import functools
import math
from typing import Any

from minigrad.backend import Array, xp
from minigrad.kernels.blocked import Layout
from minigrad.kernels.cuda.launch import THREADS, launch
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import inverse


def fourier(
    x: Array, weights: Array, scale: Any, known: Any, half_period: float, edge: float, smoothing: float
) -> Result:
    return _activate("fourier.cu", (math.pi / half_period, edge, smoothing), x, weights, scale, known)


def kaf(x: Array, alpha: Array, scale: Any, known: Any, dictionary: Array, gamma: float) -> Result:
    return _activate("kaf.cu", (gamma, 40 / math.sqrt(gamma), *dictionary.tolist()), x, alpha, scale, known)


def _activate(
    file: str, numbers: tuple[float, ...], x: Array, weights: Array, scale: Array | None, known: Array | None
) -> Result:
    """The same as `blocked.activate`, for the basis in `file`, which reads `numbers` as its settings."""
    cupy, layout, basis = xp(x), Layout.known(x.shape, x.strides, weights.shape), weights.shape[-1]
    order, functions = layout.order, layout.functions

    def as_matrix(array: Array) -> Array:  # with the functions last; behind our own layers this is no copy
        return cupy.ascontiguousarray(array.transpose(order))

    table = cupy.ascontiguousarray(weights.transpose(x.ndim, *order))
    scales = cupy.ones(functions, x.dtype) if scale is None else as_matrix(scale)
    settings = _kept_on_device(cupy, cupy.cuda.Device().id, numbers, x.dtype)
    shared = table, scales, settings, functions

    y = layout.empty(x) if known is None else known
    if known is None:
        launch(file, "activate", x.size, as_matrix(x), *shared, y.transpose(order), SIZE=basis)

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        # Enough threads for each function to fill the GPU, and few enough to keep their sums smaller than x
        lanes = max(1, min(THREADS // functions, x.size // functions // (2 * basis)))
        sums = cupy.empty((basis, lanes, functions), x.dtype)
        dx = layout.empty(x) if wanted[0] else None
        outputs = int(wanted[0]), sums if dx is None else dx.transpose(order), sums
        arguments = as_matrix(x), *shared, as_matrix(grad), x.size, *outputs
        launch(file, "activate_backward", lanes * functions, *arguments, SIZE=basis)
        dw = sums.sum(1).reshape(table.shape).transpose(inverse([x.ndim, *order]))
        return dx, dw

    return y, backward


@functools.lru_cache(maxsize=64)
def _kept_on_device(cupy: Any, device: int, numbers: tuple[float, ...], dtype: Any) -> Array:
    return cupy.asarray(numbers, dtype)
