"""Batch normalisation."""

import numpy as np

from minigrad.core.forms import fast_or_plain
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, counts, floating, same_floats
from minigrad.guards.tensors import check_devices


def plain_moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance."""
    axes = (0, *range(2, x.ndim))
    return x.mean(axes), x.var(axes)


def plain_batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, moments: tuple[Tensor, Tensor], eps: float, training: bool
) -> Tensor:
    """In training the gradient also flows through the mean and variance, so they join the graph."""
    mean, variance = plain_moments(x) if training else moments
    factor, channels = weight / (variance + eps).sqrt(), (-1, *[1] * (x.ndim - 2))
    return (x - mean.reshape(channels)) * factor.reshape(channels) + bias.reshape(channels)


@counts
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
    _check_channels(x, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias)
    ones = np.ones(x.shape[1])
    x, weight, bias = same_floats(x, ones if weight is None else weight, 0 * ones if bias is None else bias)
    count = x.size // x.shape[1]
    training = training and count > 0
    if training:
        if count == 1:
            raise ValueError(f"batch_norm: training needs more than one value per channel, but got {x.shape}")
        mean, variance = fast_or_plain("moments", plain_moments, x.detach())
        if running_mean is not None and running_var is not None:
            unbiased = Tensor(variance.data * count / (count - 1))
            with no_grad():  # numbers meet only bare arrays here, so that none is sent to a GPU
                for running, batch in ((running_mean, mean), (running_var, unbiased)):
                    running[...] = running + Tensor(float(momentum) * (batch - running).data)
    elif running_mean is None or running_var is None:
        raise ValueError("batch_norm: outside training it needs running_mean and running_var")
    elif running_mean.requires_grad or running_var.requires_grad:  # a fast form takes them for constants
        return plain_batch_norm(x, weight, bias, (running_mean, running_var), float(eps), training)
    else:
        mean, variance = (Tensor(t.data.astype(x.dtype)) for t in (running_mean, running_var))
    settings = {"moments": (mean, variance), "eps": float(eps), "training": training}
    return fast_or_plain("batch_norm", plain_batch_norm, x, weight, bias, **settings)


def _check_channels(x: Tensor, **given: Tensor | None) -> None:
    for name, value in given.items():
        if x.ndim < 2 or (value is not None and value.shape != x.shape[1:2]):
            expected = "(N, C, …)" if value is None else f"(N, {len(value)}, …) to match {name}"
            raise ValueError(f"batch_norm: input has shape {x.shape}, but must be {expected}")
        if isinstance(value, Tensor):
            check_devices(x, value)
