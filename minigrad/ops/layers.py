"""The linear layer, dropout and batch normalisation."""

import math
from functools import partial
from typing import Any

import numpy as np

from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, floating
from minigrad.kernels import batch_norm as norm_kernel
from minigrad.kernels import dense
from minigrad.ops.elementwise import sqrt
from minigrad.ops.fast import fast, same_floats


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """y = x·weightᵀ + bias, for x (…, in), weight (out, in) and bias (out,)."""
    x, weight, bias = with_bias("linear", x, weight, bias)
    if weight.ndim != 2 or x.shape[-1:] != weight.shape[1:]:
        raise ValueError(
            f"linear: input has shape {x.shape} but weight {weight.shape} expects {weight.shape[-1]} "
            f"features on the last axis{'; is a Flatten missing?' if x.ndim == 4 else ''}"
        )
    if x.ndim != 2:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        return linear(rows, weight, bias).reshape(*x.shape[:-1], len(weight))
    return fast("linear", dense.linear, lambda x, weight, bias: x @ weight.T + bias, [x, weight, bias])


def with_bias(op: str, x: Any, weight: Any, bias: Any) -> list[Tensor]:
    """A layer's three inputs, alike in dtype. No bias is a bias of zeros."""
    x, weight, bias = same_floats(x, weight, np.zeros(np.shape(weight)[:1]) if bias is None else bias)
    if bias.shape != weight.shape[:1]:
        raise ValueError(
            f"{op}: bias has shape {bias.shape} but weight {weight.shape} expects {weight.shape[:1]}"
        )
    return [x, weight, bias]


def dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Zero each element with chance `p`, and divide the rest by 1 - p, which keeps the mean."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p is the chance to drop, from 0 to 1, not {p}")
    x = floating(x)
    return x * Tensor(dense.dropout_mask(x.data, float(p))) if training and p else x


def batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """y = weight·(x - mean)/√(var + eps) + bias, for each channel of x (N, C, …).

    In training the mean and variance are the batch's, and the running ones move towards them.
    """
    x = floating(x)
    given = {"running_mean": running_mean, "running_var": running_var, "weight": weight, "bias": bias}
    for name, value in given.items():
        if x.ndim < 2 or (value is not None and value.shape != x.shape[1:2]):
            expected = "(N, C, …)" if value is None else f"(N, {len(value)}, …) to match {name}"
            raise ValueError(f"batch_norm: input has shape {x.shape}, but must be {expected}")
    ones = np.ones(x.shape[1])
    x, weight, bias = same_floats(x, ones if weight is None else weight, 0 * ones if bias is None else bias)
    axes, channels, count = (0, *range(2, x.ndim)), (-1, *[1] * (x.ndim - 2)), x.size // x.shape[1]
    training = training and count > 0
    if training:
        if count == 1:
            raise ValueError(f"batch_norm: training needs more than one value per channel, but got {x.shape}")
        mean, variance = norm_kernel.moments(x.data)
        if running_mean is not None and running_var is not None:
            with no_grad():
                running_mean += momentum * (mean - running_mean.data)
                running_var += momentum * (variance * count / (count - 1) - running_var.data)
    elif running_mean is None or running_var is None:
        raise ValueError("batch_norm: outside training it needs running_mean and running_var")
    else:
        mean, variance = running_mean.data.astype(x.dtype), running_var.data.astype(x.dtype)

    def twin(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        centre, spread = (x.mean(axes), x.var(axes)) if training else (Tensor(mean), Tensor(variance))
        return (x - centre.reshape(channels)) * (weight / sqrt(spread + eps)).reshape(
            channels
        ) + bias.reshape(channels)

    kernel = partial(norm_kernel.normalize, mean=mean, variance=variance, eps=float(eps), training=training)
    return fast("batch_norm", kernel, twin, [x, weight, bias])
