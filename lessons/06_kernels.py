# %% [markdown]
# # 6. Kernel activations
#
# **Every wave of a Fourier series reaches everywhere. What changes if each weight acts in one place?**
#
# A kernel activation function, or KAF (Scardapane et al.), is a sum of Gaussian bumps. Their centres
# d₁ … d_D are the *dictionary*, fixed and Δ apart. The *bandwidth* γ is fixed too, and a larger γ makes
# narrower bumps. Only the heights α are learned:
#
#     κⱼ = exp(−γ·(x − dⱼ)²)        f(x) = Σⱼ αⱼ·κⱼ
#     ∂f/∂αⱼ = κⱼ                   ∂f/∂x = −2γ·Σⱼ αⱼ·(x − dⱼ)·κⱼ

# %%
import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(6)

kaf = nn.KAF(1, size=20, boundary=3.0, init="tanh").to(lesson.device)
lesson.show(mg.viz.terms(kaf), "terms")

xs = np.linspace(-3, 3, 601)
x = mg.tensor(xs[:, None], requires_grad=True, device=lesson.device)
(slope,) = mg.grad(kaf(x).sum(), [x])
offsets = xs[:, None] - kaf.dictionary
by_hand = -2 * kaf.gamma * (offsets * np.exp(-kaf.gamma * offsets**2)) @ kaf.alpha.numpy()[0]
lesson.notice("The engine's slope matches the formula.", np.allclose(slope.numpy()[:, 0], by_hand))

# %% [markdown]
# ## Local against global
#
# Suppose that one example asks for a larger output at x = 1. A step of gradient descent moves each
# weight in proportion to its basis function there. We take that step, and see what else has moved.
# We also look beyond the dictionary, where there is no bump to hold the function up.

# %%
wide = np.linspace(-8, 8, 801)
figure, (left, right) = mg.viz.subplots(1, 2)
far_away, outside = {}, {}
for layer in (nn.KAF(1, init="tanh"), nn.Fourier(1, init=np.tanh)):
    name, before = type(layer).__name__, layer.curve(xs)[0]
    right.plot(wide, layer.curve(wide)[0], label=name)
    outside[name] = layer.curve([8.0]).item()

    (-layer(mg.tensor([[1.0]]))).sum().backward()
    mg.optim.SGD(layer.parameters(), lr=0.1).step()
    change = layer.curve(xs)[0] - before
    left.plot(xs, change / change.max(), label=name)
    far_away[name] = abs(change[xs < -2]).max() / change.max()
left.set(xlabel="input x", ylabel="change, relative to the largest", title="After one step at x = 1")
right.set(xlabel="input x", ylabel="output f(x)", title="Fitted to tanh on [−3, 3]")
left.legend(frameon=False)
lesson.show(figure, "local")

lesson.notice(
    f"Below x = −2 the series moved by {far_away['Fourier']:.0%} of its peak, and the KAF hardly at all.",
    far_away["Fourier"] > 0.05 and far_away["KAF"] < 0.002,
)
lesson.notice(
    "Far outside, the series holds its last value, while the KAF falls to 0.",
    outside["Fourier"] > 0.9 and abs(outside["KAF"]) < 1e-3,
)

# %% [markdown]
# ## The bandwidth
#
# γ matters only in relation to the spacing Δ. Bumps that are too wide all look alike, and can draw no
# detail. Bumps that are too narrow leave holes between them. minigrad's default is γ = 1/(6Δ²).


# %%
def wavy(x: np.ndarray) -> np.ndarray:
    return np.tanh(x) + 0.3 * np.sin(4 * x)


def miss(layer: nn.KAF) -> float:
    return float(np.sqrt(np.mean((layer.curve(xs)[0] - wavy(xs)) ** 2)))


figure, (left, middle, right) = mg.viz.subplots(1, 3, size=(4.0, 3.4))
for gamma in (0.1, kaf.gamma, 100):
    left.plot(xs, nn.KAF(1, gamma=gamma, init=wavy).curve(xs)[0], label=f"γ = {gamma:.3g}")
left.plot(xs, wavy(xs), "k:", label="the target")
left.set(xlabel="input x", ylabel="output f(x)")

gammas = np.logspace(-2, 2.5, 46)
errors = [miss(nn.KAF(1, gamma=gamma, init=wavy)) for gamma in gammas]
middle.loglog(gammas, errors)
middle.axvline(kaf.gamma, color="black", linestyle=":", label="the default")
middle.set(xlabel="bandwidth γ", ylabel="root mean square error")
default = miss(nn.KAF(1, init=wavy))
lesson.notice(
    f"The error is {default:.3f} at the default γ, and over ten times that at either end.",
    min(errors[0], errors[-1]) > 10 * default,
)

# %% [markdown]
# ## The dictionary
#
# More bumps lie closer together, and the default γ narrows them to match. So the dictionary's size plays
# the part of a Fourier series' order, and γ decides how much of that room can be used.

# %%
sizes = [5, 10, 15, 20, 30, 40]
matched = [miss(nn.KAF(1, size, init=wavy)) for size in sizes]
stuck = [miss(nn.KAF(1, size, gamma=0.1, init=wavy)) for size in sizes]
right.semilogy(sizes, matched, "o-", label="γ = 1/(6Δ²)")
right.semilogy(sizes, stuck, "s-", label="γ = 0.1")
right.set(xlabel="size of the dictionary", ylabel="root mean square error")
for ax in (left, middle, right):
    ax.legend(frameon=False, fontsize=9)
lesson.show(figure, "bandwidth")
lesson.notice(
    "A larger dictionary helps only if the bumps narrow with it.",
    matched[-1] < matched[0] / 10 and stuck[-1] > 0.9 * stuck[0],
)

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def half_height(gamma: float) -> float:
    """How far from its centre has a bump fallen to half of its height?"""
    raise NotImplementedError


with lesson.checking(half_height):
    lesson.expect([np.exp(-gamma * half_height(gamma) ** 2) for gamma in (0.3, 7.0)], [0.5, 0.5])


# %%
@lesson.exercise
def interpolate(dictionary: np.ndarray, gamma: float, values: np.ndarray) -> np.ndarray:
    """The α with which the KAF takes exactly these values at its own centres. It is a linear system."""
    raise NotImplementedError


with lesson.checking(interpolate):
    centres, heights = np.linspace(-3, 3, 7), lesson.rng.normal(size=7)
    alpha = interpolate(centres, 0.8, heights)
    lesson.expect(mg.functional.kaf(mg.tensor(centres), alpha, centres, 0.8), heights)
