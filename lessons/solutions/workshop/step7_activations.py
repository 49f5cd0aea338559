# %% [markdown]
# # Step 7. Fourier and kernel activations
#
# *Follows lessons 5 and 6, and uses your `Tensor` and your checker.* Both learned activations are a
# weighted sum of fixed basis functions $\varphi_j$. So one op serves both:
#
# $$
# f(x) = \sum_j w_j\,\varphi_j(x), \qquad
# \frac{\partial f}{\partial w_j} = \varphi_j(x), \qquad
# \frac{\partial f}{\partial x} = \sum_j w_j\,\varphi_j'(x)
# $$
#
# A *basis* is a function that takes a NumPy array x. It returns two arrays, the values $\varphi_j(x)$ and
# the slopes $\varphi_j'(x)$, each with $j$ on a new last axis.
#
# **Fourier.** Clip $x$ to the edges at $\pm 3$, and let $t = \pi x / 4$. The $2k + 1$ functions are, in
# this order,
#
# $$
# 1, \quad \cos t, \dots, \cos kt, \quad \sin t, \dots, \sin kt
# $$
#
# The slope of $\cos it$ is $-\frac{i\pi}{4} \sin it$, and that of $\sin it$ is $\frac{i\pi}{4} \cos it$.
# Beyond the edges the values stay constant, so all slopes are 0 there.
#
# **Kernels.** There is a bump at each centre $d_j$, and nothing is clipped:
#
# $$
# \varphi_j = e^{-\gamma (x - d_j)^2}, \qquad \varphi_j' = -2\gamma\,(x - d_j)\,\varphi_j
# $$
#
# `learned` takes a batch of shape (N, C, H, W): N examples, each with C *channels* of H × W pixels. You need
# to know nothing else about images here. Each channel has its own row of weights, which all its examples
# and pixels share. So the gradient of the weights is a sum over those. `np.einsum` says that in one line.
# For example, `np.einsum("nchwj,cj->nchw", values, weights)` multiplies, and sums over the letter that the
# result lacks.
#
# When this step is correct, run `python finale.py` in this folder. README.md explains what it shows.

# %%
import numpy as np
from step2_tensors import Tensor
from step4_checker import gradient_error

EDGE, HALF_PERIOD = 3.0, 4.0


def fourier_basis(x, order=5):
    """The values and the slopes, each (*x.shape, 2·order + 1). `x[..., None]` adds a last axis."""
    # Our solution:
    rates = np.pi / HALF_PERIOD * np.arange(1, order + 1)
    angles = x.clip(-EDGE, EDGE)[..., None] * rates
    cos, sin, ones = np.cos(angles), np.sin(angles), np.ones((*x.shape, 1))
    slopes = np.concatenate([0 * ones, -rates * sin, rates * cos], axis=-1)
    return np.concatenate([ones, cos, sin], axis=-1), slopes * (abs(x) < EDGE)[..., None]


def kaf_basis(x, size=11, gamma=1.4):
    """The values and the slopes, each (*x.shape, size). The centres are `np.linspace(-EDGE, EDGE, size)`."""
    # Our solution:
    distances = x[..., None] - np.linspace(-EDGE, EDGE, size)
    bumps = np.exp(-gamma * distances**2)
    return bumps, -2 * gamma * distances * bumps


def learned(x, weights, basis):
    """f(x) for the Tensors x (N, C, H, W) and weights (C, size of the basis), with a rule for each."""
    # Our solution:
    values, slopes = basis(x.data)
    links = [
        (x, lambda grad: grad * np.einsum("nchwj,cj->nchw", slopes, weights.data)),
        (weights, lambda grad: np.einsum("nchw,nchwj->cj", grad, values)),
    ]
    return Tensor(np.einsum("nchwj,cj->nchw", values, weights.data), links)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs = [Tensor(rng.normal(0, 3, size=(2, 3, 2, 2))), Tensor(rng.normal(size=(3, 11)))]
    print(gradient_error(lambda x, w: learned(x, w, fourier_basis), inputs, rng), "should be below 1e-7")
    print(gradient_error(lambda x, w: learned(x, w, kaf_basis), inputs, rng), "should be below 1e-7")
