"""Convolution and its gradients. As in every deep learning library, the filter is not flipped.

Each output is the dot product of one filter with one window. With the filters as the rows of a matrix W,
and the windows as the columns of a matrix X, all of them are one product. G is the gradient of Y.
"""

import math
from collections.abc import Sequence
from typing import Any

from minigrad.core.forms import fast_or_plain
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor, record, spared
from minigrad.guards import ops as guards
from minigrad.ops.layers import with_bias
from minigrad.ops.shapes import pad
from minigrad.ops.windows import Pair, Slide, send_back, slides, windows


def plain_conv2d(x: Tensor, weight: Tensor, bias: Tensor, rows: Slide, cols: Slide, groups: int) -> Tensor:
    """Y = W·X + b"""
    with no_grad():  # the gradients are the three rules below
        filters = weight.reshape(groups, len(weight) // groups, -1)  # (groups, O/groups, C/groups·KH·KW)
        product = filters @ by_group(windows(x, rows, cols), groups)
        value = product.reshape(len(x), len(weight), rows.out, cols.out) + bias[:, None, None]
    rules = [
        lambda grad, y: input_rule(grad, weight, rows, cols, groups),
        lambda grad, y: filter_rule(grad, x, rows, cols, groups).reshape(weight.shape),
        lambda grad, y: bias_rule(grad),
    ]
    return record(value.data, [x, weight, bias], rules, "conv2d")


def input_rule(grad: Tensor, weight: Tensor, rows: Slide, cols: Slide, groups: int) -> Tensor:
    """∂ℒ/∂X = Wᵀ·G. A pixel lies in many windows, and gets the sum of their gradients."""
    filters = weight.reshape(groups, len(weight) // groups, -1)
    columns = filters.swapaxes(1, 2) @ by_group(grad, groups)
    channels, taps = groups * weight.shape[1], rows.kernel * cols.kernel
    return send_back(columns.reshape(len(grad), channels, taps, rows.out, cols.out), rows, cols)


def filter_rule(grad: Tensor, x: Tensor, rows: Slide, cols: Slide, groups: int) -> Tensor:
    """∂ℒ/∂W = G·Xᵀ, summed over the images."""
    grad, columns = by_group(grad, groups), by_group(windows(x, rows, cols), groups)
    return (grad @ spared(columns, grad, 2).swapaxes(2, 3)).sum(0)


def bias_rule(grad: Tensor) -> Tensor:
    """∂ℒ/∂b = Σ G, over the images and the places."""
    return grad.sum((0, 2, 3))


def by_group(images: Tensor, groups: int) -> Tensor:
    """(N, …, H', W') -> (N, groups, …/groups, H'·W'): a column for each place."""
    *middle, height, width = images.shape[1:]
    return images.reshape(len(images), groups, math.prod(middle) // groups, height * width)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """y[n, o, h, w] = bias[o] + Σ weight[o, c, i, j]·x[n, c, h·stride + i·dilation, w·stride + j·dilation].

    x is (N, C, H, W) before its padding of zeros, and weight (O, C/groups, KH, KW). The padding may
    also be "same", which keeps the size, or "valid", which is none.
    """
    x, weight, bias = with_bias(x, weight, bias)
    guards.check_conv2d(x.shape, weight.shape, bias.shape, groups)
    if isinstance(padding, str):
        x, padding = _named_padding(x, padding, slides("conv2d", x, 1, stride, 0, dilation), weight.shape[2:])
    rows, cols = slides("conv2d", x, weight.shape[2:], stride, padding, dilation)
    return fast_or_plain("conv2d", plain_conv2d, x, weight, bias, rows=rows, cols=cols, groups=groups)


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int = 1,
    padding: int | str = 0,
    dilation: int = 1,
    groups: int = 1,
) -> Tensor:
    """For x (N, C, L) and weight (O, C/groups, K). A sequence is an image that is one pixel wide."""
    x, weight, bias = with_bias(x, weight, bias)
    guards.check_conv1d(x.shape, weight.shape, groups)
    margin = padding if isinstance(padding, str) else (single(padding), 0)
    x, weight = x.reshape(*x.shape, 1), weight.reshape(*weight.shape, 1)
    return conv2d(x, weight, bias, (single(stride), 1), margin, (single(dilation), 1), groups).squeeze(-1)


def single(value: Any) -> Any:
    """PyTorch also takes a sequence's settings as tuples of one."""
    return value[0] if isinstance(value, (tuple, list)) and len(value) == 1 else value


def _named_padding(x: Tensor, name: str, axes: Sequence[Slide], sizes: Sequence[int]) -> tuple[Tensor, Pair]:
    """A kernel of even size needs one pixel more behind the image than before it."""
    if name == "valid":
        return x, 0
    if name != "same" or any(axis.stride > 1 for axis in axes):
        raise ValueError(
            f"conv2d: padding must be numbers, 'valid', or 'same' with a stride of 1, not {name!r}"
        )
    reach = [axis.dilation * (size - 1) for axis, size in zip(axes, sizes, strict=True)]
    if any(pixels % 2 for pixels in reach):
        x = pad(x, [(0, 0), (0, 0), *((0, pixels % 2) for pixels in reach)])
    return x, [pixels // 2 for pixels in reach]
