# %% [markdown]
# # 5. Fourier activations
#
# **Why choose the activation function, when gradient descent could learn it?**
#
# To learn a function, write it as a weighted sum of fixed ones, and learn the weights. Eisenach, Wang
# and Liu take sines and cosines up to an *order* k, with a half period L:
#
#     M(x) = a₀ + Σᵢ aᵢ·cos(i·t) + bᵢ·sin(i·t)        t = π·x/L,   i = 1 … k
#
# M repeats itself every 2L, so a very large input would look like a very small one. They therefore clip
# x at the *edge* c = L − T, which leaves constant *tails* on both sides: f(x) = M(clip(x, −c, c)).
#
# ## Derive
#
# f is linear in its coefficients, so their gradients are just the waves. The slope comes term by term:
#
#     ∂f/∂a₀ = 1      ∂f/∂aᵢ = cos(i·t)      ∂f/∂bᵢ = sin(i·t)         everywhere, at the clipped x
#     ∂f/∂x  = (π/L)·Σᵢ i·(bᵢ·cos(i·t) − aᵢ·sin(i·t))                  inside the edges, and 0 in the tails

# %%
from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(5)
HALF_PERIOD, EDGE = 4.0, 3.0  # the paper's L = 4 and T = 1


def our_fourier(x: mg.Tensor, coefficients: mg.Tensor) -> mg.Tensor:
    """x is a vector, and the coefficients are a₀, a₁ … aₖ, b₁ … bₖ."""
    k = len(coefficients) // 2
    rates = np.pi / HALF_PERIOD * np.arange(1, k + 1)
    angles = x.data.clip(-EDGE, EDGE)[:, None] * rates
    waves = np.hstack([np.ones((len(x), 1)), np.cos(angles), np.sin(angles)])
    a, b = coefficients.data[1 : k + 1], coefficients.data[k + 1 :]
    slope = (b * np.cos(angles) - a * np.sin(angles)) @ rates * (abs(x.data) < EDGE)
    rules = [lambda grad, y: grad * slope, lambda grad, y: grad @ waves]
    return mg.record(waves @ coefficients.data, [x, coefficients], rules)


# %% [markdown]
# ## Check
#
# The points reach into both tails, since that is where a rule is most easily forgotten.

# %%
points, coefficients = mg.tensor(np.linspace(-5, 5, 20)), mg.tensor(lesson.rng.normal(size=11))
lesson.notice("Both rules pass the gradient check.", mg.gradcheck(our_fourier, [points, coefficients]))
lesson.notice(
    "`F.fourier` is the same function.",
    np.allclose(our_fourier(points, coefficients).numpy(), F.fourier(points, coefficients).numpy()),
)

# %% [markdown]
# ## Fit
#
# `nn.Fourier(units)` holds one such function for each unit. Here a single one starts as tanh, and
# gradient descent bends it into a shape that no library offers.

# %%
xs = np.linspace(-3, 3, 301, dtype=np.float32)
target = xs / 3 + np.exp(-(xs**2))
layer, x = nn.Fourier(1).to(lesson.device), mg.tensor(xs[:, None], device=lesson.device)
optimizer = optim.SGD(layer.parameters(), lr=0.2, momentum=0.9)
for _ in range(300):
    optimizer.zero_grad()
    F.mse_loss(layer(x), target[:, None]).backward()
    optimizer.step()
miss = abs(layer.curve(xs)[0] - target).max()
lesson.notice(f"Eleven numbers bring it within {miss:.3f} of the target everywhere.", miss < 0.05)
lesson.show(mg.viz.terms(layer), "terms")
lesson.show(mg.viz.slopes(layer), "slope")

# %% [markdown]
# ## The tails, the order, and Gibbs's ripples
#
# When the target is known, least squares finds the coefficients at once, and `init=` does that.
#
# - **The tails** also free the series from a duty. Being periodic, M must end where it began, and
#   ReLU does not. Between c and 2L − c nobody looks, so M can turn round there at leisure.
# - **The order** buys detail. The error at ReLU's kink falls like 1/k.
# - **At a jump** the overshoot does not fall. The ripples only get narrower: Gibbs's phenomenon.

# %%
wide, inside = np.linspace(-6, 6, 2401), np.linspace(-3, 3, 2401)
figure, (left, middle, right) = mg.viz.subplots(1, 3, size=(4.0, 3.4))

misses = {}
for label, tail in [("tail of 1", 1.0), ("no tail", 0.0)]:
    fitted = nn.Fourier(1, half_period=EDGE + tail, tail=tail, init="relu")
    left.plot(wide, fitted.curve(wide)[0], label=label)
    misses[tail] = abs(fitted.curve(inside)[0] - inside.clip(0)).max()
left.plot(inside, inside.clip(0), "k:", label="ReLU")
lesson.notice(
    f"The largest error for ReLU is {misses[1]:.2f} with a tail, and {misses[0]:.2f} without.",
    misses[0] > 10 * misses[1],
)

orders = [2, 3, 5, 10, 20, 40]
errors = [abs(nn.Fourier(1, k, init="relu").curve(inside)[0] - inside.clip(0)).max() for k in orders]
middle.loglog(orders, errors, "o-", label="largest error for ReLU")
middle.loglog(orders, [0.5 / k for k in orders], "k:", label="0.5 / k")
lesson.notice(
    f"From order 5 to 40 it falls {errors[2] / errors[5]:.0f}-fold.", 5 < errors[2] / errors[5] < 12
)

overshoots = []
for k in (5, 40):
    step = nn.Fourier(1, k, init=lambda x: (1 + np.sign(x)) / 2).curve(inside)[0]
    right.plot(inside, step, label=f"order {k}")
    overshoots.append(step.max() - 1)
lesson.notice(
    f"A step is overshot by {overshoots[0]:.0%} at order 5, and still by {overshoots[1]:.0%} at order 40.",
    min(overshoots) > 0.08,
)

left.set(xlabel="input x", ylabel="output f(x)")
middle.set(xlabel="order k", ylabel="error", xticks=orders, xticklabels=orders)
middle.minorticks_off()
right.set(xlabel="input x", ylabel="output f(x)")
for ax in (left, middle, right):
    ax.legend(frameon=False, fontsize=9)
lesson.show(figure, "tails-order-gibbs")

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def sine_coefficients(f: Callable[[np.ndarray], np.ndarray], order: int, half_period: float) -> np.ndarray:
    """b₁ … bₖ of f's own Fourier series, bᵢ = (1/L)·∫ f(x)·sin(iπx/L) dx over [−L, L], by a fine sum."""
    raise NotImplementedError


with lesson.checking(sine_coefficients):  # the paper starts its functions from this series of tanh
    lesson.expect(sine_coefficients(np.tanh, 5, 4.0), nn.Fourier(1, init="tanh").coefficients[0, 6:], 1e-3)


# %%
@lesson.exercise
def derivative(coefficients: np.ndarray, half_period: float) -> np.ndarray:
    """The slope of a series is a series again. From a₀, a₁ … aₖ, b₁ … bₖ, return its coefficients."""
    raise NotImplementedError


with lesson.checking(derivative):
    at = mg.tensor(np.linspace(-2.5, 2.5, 9), requires_grad=True)
    (slopes,) = mg.grad(F.fourier(at, coefficients).sum(), [at])
    lesson.expect(F.fourier(at, derivative(coefficients.numpy(), 4.0)), slopes)
