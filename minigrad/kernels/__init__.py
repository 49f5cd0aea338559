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
    batch_norm,
    conv,
    dense,
    fixed,
    fourier,
    im2col,
    kaf,
    learned,
    loss,
    merge,
    pool,
    update,
)
from minigrad.kernels.cuda import activation as cuda_activation
from minigrad.kernels.cuda import dropout as cuda_dropout
from minigrad.kernels.graph import on_arrays

for device in ("cpu", "cuda"):
    FAST_FORMS["linear", device] = on_arrays("linear", dense.linear)
    FAST_FORMS["relu", device] = on_arrays("relu", fixed.relu)
    FAST_FORMS["batch_norm", device] = on_arrays("batch_norm", batch_norm.normalize)
    FAST_FORMS["moments", device] = batch_norm.moments
    FAST_FORMS["max_pool2d", device] = pool.max_pool2d
    FAST_FORMS["basis", device] = learned.plain_in_blocks
    FAST_FORMS["Sequential", device] = merge.neighbours

FAST_FORMS["conv2d", "cpu"] = on_arrays("conv2d", conv.conv2d)
FAST_FORMS["fourier", "cpu"] = partial(learned.with_kernel, fourier.activate)
FAST_FORMS["kaf", "cpu"] = partial(learned.with_kernel, kaf.activate)
FAST_FORMS["silu", "cpu"] = on_arrays("silu", fixed.silu)
FAST_FORMS["gelu", "cpu"] = on_arrays("gelu", fixed.gelu)
FAST_FORMS["cross_entropy", "cpu"] = loss.cross_entropy
FAST_FORMS["update", "cpu"] = update.in_blocks

FAST_FORMS["conv2d", "cuda"] = on_arrays("conv2d", im2col.conv2d)  # a GPU does best with a few large GEMMs
FAST_FORMS["fourier", "cuda"] = partial(learned.with_kernel, cuda_activation.fourier)
FAST_FORMS["kaf", "cuda"] = partial(learned.with_kernel, cuda_activation.kaf)
FAST_FORMS["dropout", "cuda"] = cuda_dropout.mask
