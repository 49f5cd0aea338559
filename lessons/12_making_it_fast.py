# %% [markdown]
# # 12. Making it fast
#
# **Can NumPy code outrun a compiled library?**
#
# Python is slow, but little of a network's time is spent in Python. One NumPy call works on a million
# numbers, in compiled code. It cannot multiply matrices faster than another library, because both hand that
# to the same kind of tuned routine. So there are two ways to win: do fewer operations, and move less
# memory.
#
# Every op in minigrad has a *plain form*: a few lines that say what it computes. The slowest ops also have
# a *fast form*, which normally runs in its place. `with mg.plain_ops():` runs the plain forms. We look at
# the ideas of two fast forms, and then measure them. Both were written by hand. An activation of your own
# gets its fast form from a *trace*, which is the subject of lesson 14.

# %%
import contextlib
import importlib.util
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal as signal_tools

import minigrad as mg
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(12)

# %% [markdown]
# ## Fewer operations: convolution in the frequency domain
#
# The plain form copies every window into a row, and multiplies by the filters. For 5 × 5 filters, that is
# 25 products for each pixel and pair of channels.
#
# The *discrete Fourier transform* rewrites a signal of $N$ numbers as $N$ waves. With
# $\omega = e^{-2\pi i/N}$, the wave of frequency $f$ has the complex weight
#
# $$
# X_f = \sum_n x_n \, \omega^{fn}
# $$
#
# Now transform the convolution $y_n = \sum_j w_j \, x_{n+j}$, and let the positions wrap round at $N$.
# Substitute $m = n + j$, and the double sum falls into two:
#
# $$
# Y_f = \sum_j w_j \, \omega^{-fj} \sum_m x_m \, \omega^{fm} = \overline{W_f} \, X_f
# $$
#
# The bar is the complex conjugate. So after the transform, convolution is *one* product for each frequency,
# whatever the filter's size.
#
# A real image needs only half of its frequencies, and a complex product takes three real ones. So we need
# about 1.5 products for each pixel. The transforms cost something too, but they are paid once for each
# channel. From 96 channels to 128, there are 224 transforms of images and 12,288 pairs of channels.
#
# For short signals, the transform is simply a small matrix.

# %%
signal, taps = lesson.rng.normal(size=16), lesson.rng.normal(size=5)
transform = np.exp(-2j * np.pi * np.outer(np.arange(16), np.arange(16)) / 16)
spectrum = (transform @ signal) * (transform[:, :5] @ taps).conj()
result = (transform.conj() @ spectrum).real / 16
lesson.notice(
    "One product per frequency gives the sliding dot product. The last 4 values wrap round, and are dropped.",
    np.allclose(result[:12], np.correlate(signal, taps)),
)

# %% [markdown]
# ## Less memory: activations in blocks
#
# A processor computes far faster than main memory can deliver numbers. It keeps recent numbers in a small,
# fast *cache*, of about a megabyte for each core. An array that does not fit must be fetched again for
# every NumPy call.
#
# The plain form of a Fourier activation builds all 11 waves for the whole input. Our input below has
# $64 \cdot 96 \cdot 16 \cdot 16$ numbers of 4 bytes, which is 6 MB. Its waves take 69 MB, so the plain form
# spends its time waiting for memory.
#
# The fast form takes a block that fits in the cache, and finishes it before the next. It also calls cos and
# sin only once. Add the two formulas for $\cos(kt \pm t)$, and the terms with sines cancel:
#
# $$
# \cos\big((k + 1)t\big) = 2 \cos t \, \cos kt - \cos\big((k - 1)t\big)
# $$
#
# So each wave follows from the two before it, and the same holds for the sines. With $\cos t = 0.5$, we get
# $\cos 2t = 0.5 - 1 = -0.5$, and then $\cos 3t = -0.5 - 0.5 = -1$.
#
# The backward pass computes the waves again. That is faster than storing them and fetching them.
#
# ## Measure
#
# A time means nothing unless the result is right, so we also check that both forms agree. Take the best of
# a few tries. The first try pays for setting up, and other programs can only add time.


# %%
def step(layer: nn.Module, x: mg.Tensor) -> tuple[mg.Tensor, ...]:
    """Forward and backward."""
    y = layer(x)
    return mg.grad(y, [x, *layer.parameters()], y.detach())


def milliseconds(work: Callable[..., Any], *arguments: object) -> float:
    times = []
    for _ in range(lesson.pick(1, 3, 10)):
        start = time.perf_counter()
        work(*arguments)[-1].sum().item()  # a GPU works behind Python's back, until we ask for a number
        times.append(1000 * (time.perf_counter() - start))
    return min(times)


x = mg.randn(lesson.pick(4, 64, 125), 96, 16, 16, requires_grad=True)
layers = {"5×5 convolution": nn.Conv2d(96, 128, 5, padding=2), "Fourier": nn.Fourier(96), "KAF": nn.KAF(96)}
forms = {"plain form": mg.plain_ops, "fast form": contextlib.nullcontext}
times: dict[str, list[float]] = {form: [] for form in forms}
peaks: dict[str, list[float]] = {form: [] for form in forms}
differences = []
for name, layer in layers.items():
    gradients = []
    for form, mode in forms.items():
        with mode():
            tracemalloc.start()
            gradients.append(step(layer, x)[0].data)
            peaks[form].append(tracemalloc.get_traced_memory()[1] / x.data.nbytes)
            tracemalloc.stop()
            times[form].append(milliseconds(step, layer, x))
        print(
            f"{name:16} {form:10} {times[form][-1]:7.0f} ms, {peaks[form][-1]:4.0f} times the input's memory"
        )
    differences.append(abs(gradients[0] - gradients[1]).max() / abs(gradients[0]).max())

figure, axes = mg.viz.subplots(1, 2)
labels = ["forward and backward (ms)", "peak memory ÷ the input's"]
for ax, measured, label in zip(axes, (times, peaks), labels, strict=True):
    for shift, (form, values) in zip((-0.2, 0.2), measured.items(), strict=True):
        ax.bar_label(ax.bar(np.arange(3) + shift, values, 0.4, label=form), fmt="%.0f", fontsize=8)
    ax.set(xticks=range(3), xticklabels=list(layers), ylabel=label)
axes[0].legend(frameon=False)
lesson.show(figure, "plain-and-fast")

lesson.notice(
    f"The gradients agree to {max(differences):.0e} of their largest value.", max(differences) < 1e-4
)
lesson.notice(
    "Every fast form needs less than half of the plain form's memory.",
    all(2 * fast < plain for plain, fast in zip(*peaks.values(), strict=True)),
)

# %% [markdown]
# ## Against compiled code
#
# Now for the opening question. SciPy has a convolution that is compiled from C. It is a general loop over
# all windows, so we give it only one image. If PyTorch is installed, we time it too. Its convolution is
# compiled *and* tuned for each kind of processor. All three compute the same forward pass, and we divide by
# the number of images.

# %%
convolution, batch = layers["5×5 convolution"], x.detach()
filters, bias = convolution.weight.numpy(), convolution.bias.numpy()
padded = np.pad(batch.numpy()[0], [(0, 0), (2, 2), (2, 2)])
used = lesson.pick(2, 128, 128)  # of the filters


def with_scipy() -> list[np.ndarray]:
    return [signal_tools.correlate(padded, w, "valid", "direct")[0] for w in filters[:used]]


with mg.no_grad():
    ours = convolution(batch).numpy()[0, :used] - bias[:used, None, None]
    lesson.notice("SciPy computes the same.", np.allclose(with_scipy(), ours, atol=1e-4))
    each = {
        "SciPy, a compiled loop": milliseconds(with_scipy) * 128 / used,
        "minigrad, on NumPy": milliseconds(convolution, batch) / len(batch),
    }
if importlib.util.find_spec("torch") and not lesson.quick:
    import torch

    tensors = [torch.tensor(array) for array in (batch.numpy(), filters, bias)]
    each["PyTorch, compiled and tuned"] = milliseconds(torch.conv2d, *tensors, 1, 2) / len(batch)
else:
    print("PyTorch is not timed in this run.")
for name, time_taken in each.items():
    print(f"{name:28} {time_taken:7.2f} ms for each image")

# %% [markdown]
# Being compiled is not what makes code fast. SciPy's loop handles one number at a time, while a matrix
# product uses every trick of the processor. Against PyTorch, the result depends on your machine and on the
# sizes. Fewer operations can win against better tuning, but on small inputs Python's own cost decides. The
# manual's page *The benchmark* has whole training steps, and says where minigrad loses.
#
# ## On to a GPU
#
# Ops never name NumPy. They ask which library owns their array, and CuPy has the same functions for a GPU.
# So `.to("cuda")` is all that a user changes.
#
# The tricks do change, though. A GPU has thousands of threads and pays for every call, so small blocks are
# wrong there. Each learned activation is one *fused* call, in which a thread computes all the waves of one
# input. Convolution is one large matrix product.

# %%
if lesson.device == "cuda":
    there = mg.tensor(x.data, requires_grad=True, device="cuda")
    for name, layer in layers.items():
        step(layer.to("cuda"), there)  # the first call compiles
        print(f"{name:16} on the GPU {milliseconds(step, layer, there):7.1f} ms")
else:
    print("`--device cuda` also times a GPU. `minigrad devices` says whether you have one.")

# %% [markdown]
# ## Exercises
#
# Each writes one of the two tricks. For the first, start a list with $\cos 0 = 1$ and $\cos t$, and extend
# it by the formula above. For the second, multiply out $(a + b)(c + d)$, and see which terms you still need
# to take away. A sum of two matrices costs almost nothing beside their product, so this trade saves a
# quarter of the time. Write them with `@`, which the check counts.


# %%
@lesson.exercise
def cosines(cos_t: np.ndarray, order: int) -> list[np.ndarray]:
    """cos(1·t) … cos(order·t), from cos t alone and with no trigonometric function."""
    raise NotImplementedError


lesson.check(cosines)


# %%
@lesson.exercise
def complex_product(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, ...]:
    """The real and imaginary part of (a + bi)·(c + di) for matrices, with three products `@` and not four."""
    raise NotImplementedError


lesson.check(complex_product)

# %% [markdown]
# ## Summary
#
# - Speed comes from fewer operations and less memory traffic, more than from the language.
# - Keep a plain form beside each fast one, and test that they agree.
# - Measure before you believe, and on the sizes that you will use.
#
# **To think about.** The transform's cost does not depend on the filter's size, and it is paid for each
# channel. For which layers would the plain form be the faster one?
#
# **Further reading.** Mathieu, Henaff and LeCun, *Fast Training of Convolutional Networks through FFTs*.
# Each file in `minigrad/kernels/` opens with its trick. Lesson 14 runs any element-wise function in blocks.
