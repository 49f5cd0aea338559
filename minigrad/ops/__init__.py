"""Each op's formula, forward and gradient, side by side.

This file lists the ops that an array library has, which are also at the top level, as in `minigrad.exp`.
`minigrad.functional` adds those of networks.
"""

from minigrad.core.public import publish as _publish
from minigrad.core.tensor import Tensor as _Tensor
from minigrad.core.tensor import where as where
from minigrad.ops.activations import logsumexp as logsumexp
from minigrad.ops.elementwise import arctan as arctan
from minigrad.ops.elementwise import cosh as cosh
from minigrad.ops.elementwise import expm1 as expm1
from minigrad.ops.elementwise import log1p as log1p
from minigrad.ops.elementwise import maximum as maximum
from minigrad.ops.elementwise import minimum as minimum
from minigrad.ops.elementwise import sign as sign
from minigrad.ops.elementwise import sinh as sinh
from minigrad.ops.elementwise import square as square
from minigrad.ops.elementwise import tan as tan
from minigrad.ops.products import dot as dot
from minigrad.ops.products import einsum as einsum
from minigrad.ops.products import matmul as matmul
from minigrad.ops.products import norm as norm
from minigrad.ops.products import outer as outer
from minigrad.ops.shapes import concatenate as concatenate
from minigrad.ops.shapes import expand_dims as expand_dims
from minigrad.ops.shapes import flip as flip
from minigrad.ops.shapes import moveaxis as moveaxis
from minigrad.ops.shapes import pad as pad
from minigrad.ops.shapes import repeat as repeat
from minigrad.ops.shapes import reshape as reshape
from minigrad.ops.shapes import split as split
from minigrad.ops.shapes import stack as stack
from minigrad.ops.shapes import take_along_axis as take_along_axis
from minigrad.ops.shapes import tile as tile
from minigrad.ops.shapes import transpose as transpose
from minigrad.ops.shapes import tril as tril
from minigrad.ops.shapes import triu as triu

# These are a tensor's methods, so they stand in `core/tensor.py`. They take any array as well.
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

_publish(globals())
