# %% [markdown]
# # 12. Making it fast
#
# **How can NumPy code outrun a compiled library?**
#
# It cannot multiply matrices faster, because both hand that to the same kind of tuned routine. It can only
# do fewer operations, and move less memory. Every op in minigrad has a *plain form*: a few lines that say
# what it computes. The slowest ops also have a *fast form*, which normally runs in its place.
# `with mg.plain_ops():` runs the plain forms.

# %%
import contextlib
import time
import tracemalloc
from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(12)

# %% [markdown]
# ## Fewer operations: convolution in the frequency domain
#
# The plain form copies every window into a row, and multiplies by the filters. For 5×5 filters, that is 25
# products per pixel and pair of channels. But after a Fourier transform, convolution is *one* product per
# frequency:
#
#     transform(x ∗ w) = transform(x) · conjugate(transform(w))
#
# A real image needs only half of its frequencies. A complex product takes three real ones. So we need about
# 1.5 products per pixel. The transforms are paid once per channel, and not per pair of channels.
# For short signals the transform is simply a small matrix, D[f, n] = exp(−2πi·f·n/N).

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
# The plain form of a Fourier activation builds all 11 waves for the whole input. So it spends its time
# waiting for memory. The fast form takes a block that fits in the CPU's cache, and finishes it before the
# next. It also calls cos and sin only once, since each wave follows from the two before it:
#
#     cos((i + 1)·t) = 2·cos t·cos(i·t) − cos((i − 1)·t)        and the same for sin
#
# Backward computes the waves again. That is faster than storing them and fetching them.
#
# ## Measure
#
# Check first that both forms agree, and only then time them. Take the best of a few tries. The first try
# pays for setting up, and other programs can only add time.


# %%
def step(layer: nn.Module, x: mg.Tensor) -> tuple[mg.Tensor, ...]:
    """Forward and backward."""
    y = layer(x)
    return mg.grad(y, [x, *layer.parameters()], y.detach())


def milliseconds(work: Callable[..., tuple[mg.Tensor, ...]], *arguments: object) -> float:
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
# ## On to a GPU
#
# Ops never name NumPy. They ask which library owns their array, and CuPy has the same functions. So
# `.to("cuda")` is all that a user changes. The tricks do change, though. A GPU has thousands of threads
# and pays for every launch, so small blocks are wrong there. Each learned activation is one fused CUDA
# kernel, in which a thread keeps its waves in registers, and convolution is one large matrix product.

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


# %%
@lesson.exercise
def cosines(cos_t: np.ndarray, order: int) -> list[np.ndarray]:
    """cos(1·t) … cos(order·t), from cos t alone and with no trigonometric function."""
    raise NotImplementedError


with lesson.checking(cosines):
    t = np.linspace(0, 3, 7)
    lesson.expect(cosines(np.cos(t), 6), np.cos(np.outer(np.arange(1, 7), t)))


# %%
@lesson.exercise
def complex_product(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, ...]:
    """The real and imaginary part of (a + bi)·(c + di) for matrices, with three products `@` and not four."""
    raise NotImplementedError


with lesson.checking(complex_product):
    a, b, c, d = lesson.rng.normal(size=(4, 3, 3))
    product = (a + 1j * b) @ (c + 1j * d)
    lesson.expect(complex_product(a, b, c, d), (product.real, product.imag))
