# %% [markdown]
# # 6. Kernel activations
#
# **Every wave of a Fourier series reaches everywhere. What changes if each weight acts in one place?**
#
# Lesson 5 wrote an activation as a weighted sum of basis functions. We keep that idea, and change the
# basis. A *kernel activation function*, or KAF, is a sum of bell-shaped bumps, called Gaussian *kernels*:
#
# $$
# \kappa_j(x) = e^{-\gamma (x - d_j)^2}, \qquad f(x) = \sum_{j=1}^{D} \alpha_j \, \kappa_j(x)
# $$
#
# The centres $d_1, \dots, d_D$ are the *dictionary*. They are fixed, and lie $\Delta$ apart. The number
# $\gamma$ is fixed too, and is called the *bandwidth*. Mind its direction: a larger $\gamma$ makes narrower
# bumps. Only the heights $\alpha_j$ are learned.
#
# ## Derive
#
# As in any weighted sum, the slope for a weight is its basis function. For the input, the chain rule
# multiplies each bump by the slope of its exponent, which is $-2\gamma (x - d_j)$:
#
# $$
# \frac{\partial f}{\partial \alpha_j} = \kappa_j(x), \qquad
# \frac{\partial f}{\partial x} = -2\gamma \sum_j \alpha_j \, (x - d_j) \, \kappa_j(x)
# $$
#
# For example, take the centres −1, 0 and 1, with $\gamma = 1$ and the heights 0, 1 and 2. At $x = 0.5$ the
# distances are 1.5, 0.5 and −0.5, so the bumps are 0.105, 0.779 and 0.779. Then $f = 0.779 + 1.558 = 2.34$.
# The slope is $-2\,(0.389 - 0.779) = 0.78$. The far bump hardly takes part, so its height hardly gets a
# gradient from this input.
#
# The picture builds tanh from seven bumps. The default KAF has 20, which overlap far more.

# %%
import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(6)
xs = np.linspace(-3, 3, 601)

few = nn.KAF(1, size=7, gamma=1.0, init="tanh")
figure, ax = mg.viz.subplots(size=(6.4, 3.6))
for term in few.terms(xs):
    bump = ax.fill_between(xs, term, color="C0", alpha=0.2, edgecolor="C0")
(total,) = ax.plot(xs, few.curve(xs)[0], color="black", linewidth=2)
(dots,) = ax.plot(few.dictionary, few.alpha.numpy()[0], "o", color="C1")
ax.legend([bump, dots, total], ["one bump", "its centre and height", "their sum"], frameon=False)
ax.set(xlabel="input x", ylabel="output f(x)")
lesson.show(figure, "terms")

kaf = nn.KAF(1, size=20, boundary=3.0, init="tanh").to(lesson.device)
x = mg.tensor(xs[:, None], requires_grad=True, device=lesson.device)
(slope,) = mg.grad(kaf(x).sum(), [x])
offsets = xs[:, None] - kaf.dictionary
by_hand = -2 * kaf.gamma * (offsets * np.exp(-kaf.gamma * offsets**2)) @ kaf.alpha.numpy()[0]
lesson.notice("The engine's slope matches the formula.", np.allclose(slope.numpy()[:, 0], by_hand))

# %% [markdown]
# ## Local against global
#
# Suppose that one example asks for a larger output at $x = 1$. A step of gradient descent raises each
# weight in proportion to its basis function $\varphi_j$ there. At any other input $x$, the function then
# changes in proportion to
#
# $$
# \sum_j \varphi_j(1) \, \varphi_j(x)
# $$
#
# For bumps, each product is tiny unless both 1 and $x$ are near the centre. For waves,
# $\cos u \cos v + \sin u \sin v = \cos(u - v)$, so the sum is again a sum of waves. They all agree at
# $x = 1$. Elsewhere they cancel, but only in part.
#
# We take that step, and see what else has moved. We also look beyond the dictionary, where there is no bump
# to hold the function up.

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
# Look closely at the left picture. The KAF's peak is the *wider* of the two. So "local" does not mean
# sharp. It means that the change dies out completely, while that of the series ripples on over the whole
# range. The peak's width is set by $\gamma$ in one case and by the order in the other.
#
# The right picture shows a risk. An input far outside the dictionary gives an output of 0, however large it
# is. So a KAF's inputs must stay within its range. Lesson 8 shows how to ensure that.
#
# ## The bandwidth
#
# $\gamma$ matters only in relation to the spacing $\Delta$. At its neighbour's centre, a bump has fallen to
# $e^{-\gamma \Delta^2}$. If that is almost 1, all bumps look alike, and can draw no detail. If it is almost
# 0, there are holes between them.
#
# minigrad's default is $\gamma = 1/(6\Delta^2)$. A bump then still has $e^{-1/6} = 0.85$ of its height at
# the next centre. With 20 centres from −3 to 3, $\Delta$ is 0.316 and $\gamma$ is 1.67.
#
# We fit a wavy target by least squares, for many values of $\gamma$. The error is the root of the mean
# squared miss. Wide bumps could draw detail only as the differences of huge heights. Training does not
# reach such heights, and our fit's small penalty rules them out.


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
# More bumps lie closer together, and the default $\gamma$ narrows them to match. So the dictionary's size
# plays the part of a Fourier series' order. And $\gamma$ decides how much of that room can be used.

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
    "With heights of a moderate size, a larger dictionary helps only if the bumps narrow with it.",
    matched[-1] < matched[0] / 10 and stuck[-1] > 0.9 * stuck[0],
)

# %% [markdown]
# The best $\gamma$ for a fit need not be the best for training. Narrow bumps can also follow the noise in
# the training examples. Lesson 10 measures that.
#
# ## Which basis?
#
# Neither is better everywhere. A KAF can change its shape in one place and leave the rest, which suits a
# function with a local feature such as a dip. A Fourier series needs fewer coefficients for a smooth shape.
# It also holds its last value beyond the edges, so one large input does less harm. In our comparisons, the
# two usually end close together. The starting shape and the range of the inputs matter more than the choice
# between them.
#
# ## Exercises
#
# The first turns $\gamma$ into a width that you can picture. Check your formula on the default: a bump
# should fall to half its height about two centres away.
#
# The second fits a KAF without any descent. Write down $f(d_i)$ for each centre $d_i$. That gives as many
# linear equations as there are heights. Their matrix has ones on its diagonal, and the overlaps of the
# bumps beside it.


# %%
@lesson.exercise
def half_height(gamma: float) -> float:
    """How far from its centre has a bump fallen to half of its height?"""
    raise NotImplementedError


lesson.check(half_height)


# %%
@lesson.exercise
def interpolate(dictionary: np.ndarray, gamma: float, values: np.ndarray) -> np.ndarray:
    """The α with which the KAF takes exactly these values at its own centres. It is a linear system."""
    raise NotImplementedError


lesson.check(interpolate)

# %% [markdown]
# ## Summary
#
# - A KAF is a sum of fixed bumps with learned heights.
# - An example changes the function only near its own input. Far from all centres, the function is 0.
# - Choose $\gamma$ together with the spacing of the centres.
#
# In step 7 of the workshop, one op of yours serves both bases.
#
# In `minigrad play`, you can [move each bump's height](http://127.0.0.1:5006/shape?basis=kaf) by hand.
#
# **To think about.** Suppose that a unit's inputs are all positive. What will its function look like below
# 0 after training, as a KAF and as a Fourier series? Does it matter?
#
# **Further reading.** Scardapane, Van Vaerenbergh, Totaro and Uncini, *Kafnets: kernel-based non-parametric
# activation functions for neural networks*. The two rules are in `minigrad/ops/kaf.py`.
