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
    outside = (tokens.data < 0) | (tokens.data >= len(weight))
    if tokens.device == "cpu" and outside.any():
        raise ValueError(f"Embedding: token {tokens.data[outside][0]} is not from 0 to {len(weight) - 1}")
    rows = weight[tokens]
    if tokens.device != "cpu":  # as with labels, a GPU cannot tell without a wait
        rows = where(Tensor(outside[..., None]), math.nan, rows)
    if padding is None:
        return rows
    return where((tokens == padding)[..., None].to(rows.device), rows.detach(), rows)


@counts
def layer_norm(x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Tensor:
    """weight·(x - mean)/√(var + eps) + bias, over the last axes, which have this shape."""
    x = floating(x)
    weight, bias = (
        np.full(shape, usual) if given is None else given for given, usual in [(weight, 1), (bias, 0)]
    )
    return fast_or_plain("layer_norm", plain_layer_norm, *same_floats(x, weight, bias), eps=eps)


def plain_layer_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    axes = tuple(range(-weight.ndim, 0))
    return (x - x.mean(axes, keepdims=True)) / (x.var(axes, keepdims=True) + eps).sqrt() * weight + bias


def with_bias(x: Any, weight: Any, bias: Any) -> list[Tensor]:
    """A layer's three inputs, alike in dtype. No bias is a bias of zeros."""
    if bias is None:  # made on the weight's device, so that nothing is sent there
        bias = backend.xp(weight).zeros(np.shape(weight)[:1], "float32")
    return same_floats(x, weight, bias)
