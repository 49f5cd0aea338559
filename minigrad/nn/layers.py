"""The usual layers. Their arguments, starting weights and `state_dict` keys follow PyTorch's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import backend
from minigrad import functional as F
from minigrad.core.tensor import Tensor, as_tensor
from minigrad.guards.arguments import check_counts
from minigrad.guards.layers import check_conv, check_not_bytes
from minigrad.nn.module import Buffer, Module, Parameter
from minigrad.nn.state import Settings
from minigrad.ops.conv import single
from minigrad.ops.layers import embedding, layer_norm
from minigrad.ops.pool import adaptive_avg_pool2d
from minigrad.ops.windows import Pair, pair


def _weight_and_bias(shape: tuple[int, ...], bias: bool) -> tuple[Parameter, Parameter | None]:
    """Uniform within ±1/√(inputs per unit)."""
    rng, bound = backend.rng(), 1 / math.sqrt(math.prod(shape[1:]))
    weight = Parameter(rng.uniform(-bound, bound, shape).astype(np.float32))
    return weight, Parameter(rng.uniform(-bound, bound, shape[:1]).astype(np.float32)) if bias else None


def _pairs(**values: Any) -> Settings:
    return {name: np.broadcast_to(value, 2).tolist() for name, value in values.items()}


class Linear(Module):
    """y = x·weightᵀ + bias, on the last axis of x."""

    _built_for = ("in_features", "out_features")

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        check_counts("Linear", in_features=in_features, out_features=out_features)
        self.in_features, self.out_features = in_features, out_features
        self.weight, self.bias = _weight_and_bias((out_features, in_features), bias)

    def forward(self, x: Tensor) -> Tensor:
        check_not_bytes(self, x)
        return F.linear(x, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}" + (", bias=False" if self.bias is None else "")


class Conv2d(Module):
    """Slides `out_channels` filters over images (N, C, H, W), and adds a bias to each."""

    _built_for = ("in_channels", "out_channels", "kernel_size", "groups")
    _printed = "{in_channels}, {out_channels}, kernel_size={kernel_size}"
    _usual = (("stride", (1, 1)), ("padding", (0, 0)), ("dilation", (1, 1)), ("groups", 1))

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair | str = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        check_conv(in_channels, out_channels, groups)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = pair("Conv2d", "kernel_size", kernel_size)
        self.stride = pair("Conv2d", "stride", stride)
        self.padding = padding if isinstance(padding, str) else pair("Conv2d", "padding", padding, 0)
        self.dilation = pair("Conv2d", "dilation", dilation)
        shape = out_channels, in_channels // groups, *self.kernel_size
        self.weight, self.bias = _weight_and_bias(shape, bias)

    def forward(self, x: Tensor) -> Tensor:
        check_not_bytes(self, x)
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)

    def _saved_settings(self) -> Settings:
        padding: Any = self.padding
        if isinstance(padding, str):  # as the numbers that it stands for
            reach = np.multiply(self.dilation, np.subtract(self.kernel_size, 1))
            padding = reach / 2 if padding == "same" else 0
        pairs = _pairs(stride=self.stride, padding=padding, dilation=self.dilation)
        return {"class": "Conv2d", "groups": int(self.groups), **pairs}


class Conv1d(Module):
    """`Conv2d` for sequences (N, C, L)."""

    _built_for = ("in_channels", "out_channels", "kernel_size", "groups")
    _printed = "{in_channels}, {out_channels}, kernel_size={kernel_size}"
    _usual = (("stride", 1), ("padding", 0), ("dilation", 1), ("groups", 1))

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int | str = 0,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        check_conv(in_channels, out_channels, groups, "Conv1d")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = map(single, (kernel_size, stride, dilation))
        self.padding = single(padding)
        check_counts("Conv1d", kernel_size=self.kernel_size, stride=self.stride, dilation=self.dilation)
        self.weight, self.bias = _weight_and_bias(
            (out_channels, in_channels // groups, self.kernel_size), bias
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.conv1d(x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)

    def _saved_settings(self) -> Settings:
        named = {"same": self.dilation * (self.kernel_size - 1) / 2, "valid": 0}
        numbers = {"stride": self.stride, "padding": named.get(self.padding, self.padding)}
        numbers |= {"dilation": self.dilation, "groups": self.groups}
        return {"class": "Conv1d", **{name: float(number) for name, number in numbers.items()}}


class _Pool2d(Module):
    _printed, _usual = "{kernel_size}, stride={stride}", (("padding", 0), ("ceil_mode", False))

    def __init__(
        self, kernel_size: Pair, stride: Pair | None = None, padding: Pair = 0, *, ceil_mode: bool = False
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.ceil_mode = padding, ceil_mode

    def _saved_settings(self) -> Settings:
        pairs = _pairs(kernel_size=self.kernel_size, stride=self.stride, padding=self.padding)
        kind = "MaxPool2d" if isinstance(self, MaxPool2d) else "AvgPool2d"
        return {"class": kind, "ceil_mode": bool(self.ceil_mode), **pairs}


class MaxPool2d(_Pool2d):
    """Keeps the largest value of each window, in each channel of images (N, C, H, W)."""

    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool2d(x, self.kernel_size, self.stride, self.padding, ceil_mode=self.ceil_mode)


class AvgPool2d(_Pool2d):
    """Keeps the mean of each window, in each channel of images (N, C, H, W)."""

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(x, self.kernel_size, self.stride, self.padding, self.ceil_mode)


class AdaptiveAvgPool2d(Module):
    """Averages images of any size down to `output_size`. None keeps a side, and 1 is a global average."""

    _printed = "{output_size}"

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        self.output_size = tuple(output_size) if isinstance(output_size, Sequence) else (output_size,) * 2
        pair("AdaptiveAvgPool2d", "output_size", [1 if side is None else side for side in self.output_size])

    def forward(self, x: Tensor) -> Tensor:
        return adaptive_avg_pool2d(x, self.output_size)

    def _saved_settings(self) -> Settings:
        return {"class": "AdaptiveAvgPool2d", **_pairs(output_size=self.output_size)}


class Embedding(Module):
    """A table with one learned row for each token. The row of `padding_idx` starts at 0 and stays."""

    _built_for = ("num_embeddings", "embedding_dim")
    _printed = "{num_embeddings}, {embedding_dim}"

    def __init__(self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None) -> None:
        check_counts("Embedding", num_embeddings=num_embeddings, embedding_dim=embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else range(num_embeddings)[padding_idx]
        self.weight = Parameter(backend.rng().standard_normal((num_embeddings, embedding_dim), np.float32))
        if padding_idx is not None:
            self.weight.data[padding_idx] = 0

    def forward(self, tokens: Any) -> Tensor:
        return embedding(tokens, self.weight, self.padding_idx)


class Flatten(Module):
    """Lays each example out as one row."""

    def forward(self, x: Tensor) -> Tensor:
        return as_tensor(x).reshape(len(x), math.prod(x.shape[1:]))  # (N, C, H, W) -> (N, C·H·W)


class Identity(Module):
    """Returns its input."""

    def forward(self, x: Tensor) -> Tensor:
        return x

    def _saved_settings(self) -> Settings:
        return {"class": "Identity"}


class Dropout(Module):
    """Zeroes each element with chance `p` in training, and does nothing after `eval()`."""

    _printed = "p={p}"

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout: p is the chance to drop, from 0 to 1, not {p}")
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.p, self.training)


class _BatchNorm(Module):
    layouts: tuple[str, ...]
    _built_for = ("num_features",)
    _printed = "{num_features}"

    def __init__(
        self, num_features: int, eps: float = 1e-5, momentum: float | None = 0.1, affine: bool = True
    ) -> None:
        check_counts(type(self).__name__, num_features=num_features)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        ones, zeros = np.ones(num_features, np.float32), np.zeros(num_features, np.float32)
        self.weight = Parameter(ones) if affine else None
        self.bias = Parameter(zeros) if affine else None
        self.running_mean, self.running_var = Buffer(zeros), Buffer(ones)
        self.num_batches_tracked = Buffer(np.int64(0))

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in [layout.count(",") + 1 for layout in self.layouts]:
            raise ValueError(
                f"{type(self).__name__}: input must be {' or '.join(self.layouts)}, not {x.shape}"
            )
        mean, variance = self.running_mean, self.running_var
        momentum = self.momentum
        if momentum is None:  # the plain mean of all batches so far
            momentum = 1 / (self.num_batches_tracked.item() + 1)
        y = F.batch_norm(x, mean, variance, self.weight, self.bias, self.training, momentum, self.eps)
        self.num_batches_tracked.data[...] += int(self.training)
        return y

    def _saved_settings(self) -> Settings:
        return {"class": "BatchNorm", "eps": float(self.eps)}


class BatchNorm1d(_BatchNorm):
    """Standardises each feature over the batch, or by its running statistics after `eval()`."""

    layouts = ("(N, C)", "(N, C, L)")


class BatchNorm2d(_BatchNorm):
    """`BatchNorm1d` for images: a channel's statistics cover all its pixels."""

    layouts = ("(N, C, H, W)",)


class LayerNorm(Module):
    """y = weight·(x - mean)/√(var + eps) + bias, over the last axes of each example."""

    _built_for = ("normalized_shape",)
    _printed = "{normalized_shape}"

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        shape = tuple(normalized_shape) if isinstance(normalized_shape, Sequence) else (normalized_shape,)
        for size in shape or [None]:
            check_counts("LayerNorm", normalized_shape=size)
        self.normalized_shape, self.eps = shape, eps
        self.weight = Parameter(np.ones(shape, np.float32)) if elementwise_affine else None
        self.bias = Parameter(np.zeros(shape, np.float32)) if elementwise_affine and bias else None

    def forward(self, x: Tensor) -> Tensor:
        shape = self.normalized_shape
        if x.shape[-len(shape) :] != shape:
            raise ValueError(f"LayerNorm: the input's last axes must be {shape}, but it has shape {x.shape}")
        return layer_norm(x, shape, self.weight, self.bias, self.eps)

    def _saved_settings(self) -> Settings:
        return {"class": "LayerNorm", "eps": float(self.eps)}


class CrossEntropyLoss(Module):
    """−log softmax(logits)[label], for each example. `F.cross_entropy` as a layer."""

    def __init__(self, reduction: str = "mean", *, weight: Any = None, label_smoothing: float = 0.0) -> None:
        self.reduction, self.weight, self.label_smoothing = reduction, weight, label_smoothing

    def forward(self, logits: Tensor, labels: Any) -> Tensor:
        options = {"weight": self.weight, "label_smoothing": self.label_smoothing}
        return F.cross_entropy(logits, labels, self.reduction, **options)


class MSELoss(Module):
    """(prediction − target)², for each element. `F.mse_loss` as a layer."""

    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = reduction

    def forward(self, prediction: Tensor, target: Any) -> Tensor:
        return F.mse_loss(prediction, target, self.reduction)
