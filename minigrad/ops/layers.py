"""The linear layer, embeddings and layer norm."""

import math
from typing import Any

import numpy as np

from minigrad import backend
from minigrad.core.forms import fast_or_plain
from minigrad.core.tensor import Tensor, counts, floating, same_floats, tensor, where
from minigrad.guards import ops as guards


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """y = x·weightᵀ + bias, for x (…, in), weight (out, in) and bias (out,)."""
    x, weight, bias = with_bias(x, weight, bias)
    guards.check_linear(x.shape, weight.shape, bias.shape)
    if x.ndim != 2:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        return linear(rows, weight, bias).reshape(*x.shape[:-1], len(weight))
    return fast_or_plain("linear", lambda x, weight, bias: x @ weight.swapaxes(0, 1) + bias, x, weight, bias)


def embedding(tokens: Any, weight: Tensor, padding: int | None) -> Tensor:
    """The rows of `weight` that the tokens name. The row `padding` gets no gradient."""
    tokens = tensor(tokens, device="cpu" if weight.device == "cpu" else None)
    if tokens.dtype.kind not in "iu":
        raise ValueError(f"Embedding: tokens must be integers, not {tokens.dtype}")
    outside = (tokens < 0) | (tokens >= len(weight))
    if tokens.device == "cpu" and outside.any():
        raise ValueError(f"Embedding: token {int(tokens[outside][0])} is not from 0 to {len(weight) - 1}")
    rows = weight[tokens]
    if tokens.device != "cpu":  # as with labels, a GPU cannot tell without a wait
        rows = where(outside[..., None], math.nan, rows)
    if padding is None:
        return rows
    return where((tokens == padding)[..., None].to(rows.device), rows.detach(), rows)


@counts
def standardized(x: Tensor, axes: tuple[int, ...], eps: float) -> Tensor:
    """(x - mean)/√(var + eps) along these axes."""
    x = floating(x)
    return (x - x.mean(axes, keepdims=True)) / (x.var(axes, keepdims=True) + eps).sqrt()


def with_bias(x: Any, weight: Any, bias: Any) -> list[Tensor]:
    """A layer's three inputs, alike in dtype. No bias is a bias of zeros."""
    if bias is None:  # made on the weight's device, so that nothing is sent there
        bias = backend.xp(weight).zeros(np.shape(weight)[:1], "float32")
    return same_floats(x, weight, bias)
