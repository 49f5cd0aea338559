"""Dropout."""

import numpy as np

from minigrad import backend
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, floating, record
from minigrad.guards.ops import check_chance


def plain_dropout(x: Tensor, mask: Tensor) -> Tensor:
    """y = m·x, where the mask m is 0 for a dropped element and 1/(1 - p) for a kept one."""
    return record(x.data * mask.data, [x], [lambda grad, y: dropout_rule(grad, mask)], "dropout")


def dropout_rule(grad: Tensor, mask: Tensor) -> Tensor:
    """∂y/∂x = m, the very mask of the forward pass."""
    return grad * mask


def dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Zero each element with chance `p`, and divide the rest by 1 - p, which keeps the mean."""
    check_chance(p)
    x = floating(x)
    if not training or not p:
        return x
    mask = fast_or_plain("dropout", _plain_mask, x, threshold=min(round(p * 2**16), 2**16 - 1))
    mask *= 1 / (1 - float(p)) if p < 1 else 0
    if x.ndim == 4:  # drawn in the order (H, W, N, C), in which fast forms keep images in memory
        mask = mask.reshape(*x.shape[2:], *x.shape[:2]).transpose(2, 3, 0, 1)
    return fast_or_plain("masked", plain_dropout, x, Tensor(mask.reshape(x.shape)))


def _plain_mask(x: Tensor, threshold: int) -> backend.Array:
    """Sixteen random bits for each element of x: 1 where they reach the threshold, and 0 elsewhere."""
    bits = backend.rng().bit_generator.random_raw(-(-x.size // 4)).view(np.uint16)[: x.size]
    return backend.like(bits >= threshold, x)
