"""The public names of the ops: `from minigrad import functional as F`."""

from minigrad.core.tensor import Tensor as _Tensor
from minigrad.core.tensor import where
from minigrad.ops.activations import elu, gelu, leaky_relu, log_softmax, logsumexp, silu, softmax, softplus
from minigrad.ops.batch_norm import batch_norm
from minigrad.ops.conv import conv2d
from minigrad.ops.dropout import dropout
from minigrad.ops.elementwise import arctan, cosh, expm1, log1p, maximum, minimum, sign, sinh, square, tan
from minigrad.ops.fourier import fourier
from minigrad.ops.kaf import kaf
from minigrad.ops.layers import linear
from minigrad.ops.losses import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from minigrad.ops.pool import avg_pool2d, max_pool2d
from minigrad.ops.products import dot, einsum, matmul, norm, outer
from minigrad.ops.shapes import (
    concatenate,
    expand_dims,
    flip,
    moveaxis,
    pad,
    repeat,
    reshape,
    split,
    stack,
    take_along_axis,
    tile,
    transpose,
)

# These are a tensor's methods, and take any array as well.
abs = _Tensor.abs
broadcast_to = _Tensor.broadcast_to
clip = _Tensor.clip
cos = _Tensor.cos
cumsum = _Tensor.cumsum
exp = _Tensor.exp
log = _Tensor.log
max = _Tensor.max
mean = _Tensor.mean
min = _Tensor.min
prod = _Tensor.prod
relu = _Tensor.relu
sigmoid = _Tensor.sigmoid
sin = _Tensor.sin
sqrt = _Tensor.sqrt
squeeze = _Tensor.squeeze
std = _Tensor.std
sum = _Tensor.sum
swapaxes = _Tensor.swapaxes
tanh = _Tensor.tanh
var = _Tensor.var

__all__ = [
    "abs",
    "arctan",
    "avg_pool2d",
    "batch_norm",
    "binary_cross_entropy_with_logits",
    "broadcast_to",
    "clip",
    "concatenate",
    "conv2d",
    "cos",
    "cosh",
    "cross_entropy",
    "cumsum",
    "dot",
    "dropout",
    "einsum",
    "elu",
    "exp",
    "expand_dims",
    "expm1",
    "flip",
    "fourier",
    "gelu",
    "kaf",
    "leaky_relu",
    "linear",
    "log",
    "log1p",
    "log_softmax",
    "logsumexp",
    "matmul",
    "max",
    "max_pool2d",
    "maximum",
    "mean",
    "min",
    "minimum",
    "moveaxis",
    "mse_loss",
    "norm",
    "outer",
    "pad",
    "prod",
    "relu",
    "repeat",
    "reshape",
    "sigmoid",
    "sign",
    "silu",
    "sin",
    "sinh",
    "softmax",
    "softplus",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "sum",
    "swapaxes",
    "take_along_axis",
    "tan",
    "tanh",
    "tile",
    "transpose",
    "var",
    "where",
]
