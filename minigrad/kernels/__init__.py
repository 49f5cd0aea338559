"""The fast forms, and the table that says where each stands in. Read the plain forms first.

Nothing here is public. Three ideas run through all of it:

- Images lie in memory as (H, W, N, C) under an (N, C, H, W) view. A window position is then a run
  of N·C neighbours, and a convolution's GEMM writes its result where the next layer reads it.
- Work goes in blocks that stay in cache, shared among threads by `parallel`.
- A kernel returns its value and a function `backward(grad, wanted)`, which makes the wanted
  gradients in one pass. Scratch arrays belong to one call, so graphs never share any.
"""

from functools import partial

from minigrad.core.forms import FAST_FORMS
from minigrad.kernels import (
    arrays,
    batch_norm,
    conv,
    curves,
    dense,
    depthwise,
    fourier,
    kaf,
    learned,
    loss,
    merge,
    pool,
    rows,
    scattered,
    spline,
    traced,
    update,
)
from minigrad.kernels.cuda import batch_norm as cuda_batch_norm
from minigrad.kernels.cuda import conv as cuda_conv
from minigrad.kernels.cuda import elementwise as cuda_elementwise
from minigrad.kernels.cuda import loss as cuda_loss
from minigrad.kernels.cuda import update as cuda_update
from minigrad.kernels.graph import on_arrays

for device in ("cpu", "cuda"):
    FAST_FORMS["linear", device] = dense.form
    FAST_FORMS["max_pool2d", device] = pool.max_pool2d
    FAST_FORMS["basis", device] = traced.learned_activation
    FAST_FORMS["Activation", device] = traced.own_activation
    for name in ("relu", "leaky_relu", "elu", "softplus", "silu", "gelu", "sine"):
        FAST_FORMS[name, device] = partial(traced.fixed, name)
    FAST_FORMS["Sequential", device] = merge.neighbours

FAST_FORMS["conv2d", "cpu"] = on_arrays("conv2d", conv.conv2d)
FAST_FORMS["fourier", "cpu"] = partial(learned.with_kernel, fourier.activate)
FAST_FORMS["kaf", "cpu"] = partial(learned.with_kernel, kaf.activate)
FAST_FORMS["spline", "cpu"] = partial(learned.with_kernel, spline.activate)
FAST_FORMS["elementwise", "cpu"] = arrays.elementwise
FAST_FORMS["pow", "cpu"] = arrays.power
FAST_FORMS["where", "cpu"] = arrays.where
FAST_FORMS["sum", "cpu"] = arrays.total
FAST_FORMS["matmul", "cpu"] = arrays.matmul
FAST_FORMS["scatter", "cpu"] = scattered.scatter
FAST_FORMS["softmax", "cpu"] = partial(rows.with_check, "softmax", rows.softmax)
FAST_FORMS["layer_norm", "cpu"] = partial(rows.with_check, "layer_norm", rows.layer_norm)
FAST_FORMS["avg_pool2d", "cpu"] = on_arrays("avg_pool2d", depthwise.avg_pool2d)
FAST_FORMS["batch_norm", "cpu"] = on_arrays("batch_norm", batch_norm.normalize)
FAST_FORMS["moments", "cpu"] = batch_norm.moments
FAST_FORMS["cross_entropy", "cpu"] = on_arrays("cross_entropy", loss.cross_entropy)
FAST_FORMS["rank_curves", "cpu"] = on_arrays("rank_curves", curves.rank_curves)
FAST_FORMS["update", "cpu"] = update.in_blocks

FAST_FORMS["conv2d", "cuda"] = on_arrays("conv2d", cuda_conv.conv2d)
for name in ("fourier", "kaf", "spline"):
    FAST_FORMS[name, "cuda"] = traced.learned_activation
FAST_FORMS["batch_norm", "cuda"] = on_arrays("batch_norm", cuda_batch_norm.normalize)
FAST_FORMS["moments", "cuda"] = cuda_batch_norm.moments
FAST_FORMS["cross_entropy", "cuda"] = on_arrays("cross_entropy", cuda_loss.cross_entropy)
FAST_FORMS["update", "cuda"] = cuda_update.update
FAST_FORMS["max_norm", "cuda"] = cuda_update.max_norm
FAST_FORMS["dropout", "cuda"] = cuda_elementwise.mask
FAST_FORMS["masked", "cuda"] = on_arrays("dropout", cuda_elementwise.masked)
FAST_FORMS["added", "cuda"] = on_arrays("add", cuda_elementwise.added)
