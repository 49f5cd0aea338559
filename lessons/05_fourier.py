# %% [markdown]
# # 5. Fourier activations
#
# **Why choose the activation function, when gradient descent could learn it?**
#
# Gradient descent moves numbers, so we must describe a function by numbers. We write it as a weighted sum
# of fixed functions, the *basis*. The weights are called *coefficients*, and only they are learned.
#
# Eisenach, Wang and Liu take sines and cosines as the basis. The sum is then a *Fourier series*:
#
# $$
# M(x) = a_0 + \sum_{i=1}^{k} \big( a_i \cos it + b_i \sin it \big), \qquad t = \frac{\pi x}{L}
# $$
#
# The *order* $k$ says how many waves there are. Higher ones are faster, and add finer detail. $L$ is the
# *half period*: $M$ repeats itself every $2L$. As before, the loss is the curly $\mathcal{L}$.
#
# A function that repeats would make a very large input look like a very small one. So the paper uses only
# the middle of the period. It leaves out a *tail* of length $T$ at each end, and clips $x$ at the *edge*
# $c = L - T$:
#
# $$
# f(x) = M\big(\text{clip}(x, -c, c)\big)
# $$
#
# Beyond the edges, $f$ is constant. The paper has $L = 4$, $T = 1$ and $k = 5$. So the edges are at ±3, and
# a function has 11 coefficients.
#
# ## Derive
#
# $f$ is linear in its coefficients. So the slope for each is just its own wave, at the clipped $x$:
#
# $$
# \frac{\partial f}{\partial a_0} = 1, \qquad \frac{\partial f}{\partial a_i} = \cos it, \qquad
# \frac{\partial f}{\partial b_i} = \sin it
# $$
#
# For the input, differentiate term by term. The angle $it$ grows at the rate $i\pi/L$, and the chain rule
# brings that factor out:
#
# $$
# \frac{\partial f}{\partial x} = \frac{\pi}{L} \sum_{i=1}^{k} i \, \big( b_i \cos it - a_i \sin it \big)
# $$
#
# That holds between the edges. Beyond them, the slope is 0.
#
# For example, take the order 1, with $a_0 = 1$, $a_1 = -1$ and $b_1 = 2$. At $x = 2$ the angle is $\pi/2$,
# whose cosine is 0 and whose sine is 1. So $f = 1 + 2 = 3$, and the slope is
# $\frac{\pi}{4}(0 + 1) = 0.785$. At $x = 5$ we clip to 3. Then $f = 1 + 0.707 + 1.414 = 3.12$, and the
# slope is 0. The coefficients still get a gradient there.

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
# `nn.Fourier(units)` is a layer with one such function for each unit. Here a single one starts as tanh. We
# ask it to match a shape that no library offers. The loss is the *mean squared error* between the function
# and the target, at 301 points. There are no weights in this model, so all that moves is the shape.

# %%
xs = np.linspace(-3, 3, 301, dtype=np.float32)
target = xs / 3 + np.exp(-(xs**2))
layer, x = nn.Fourier(1).to(lesson.device), mg.tensor(xs[:, None], device=lesson.device)
optimizer, curves = optim.SGD(layer.parameters(), lr=0.05, momentum=0.9), []
for _ in range(301):
    curves.append(layer.curve(xs)[0])
    F.mse_loss(layer(x), target[:, None]).backward()
    optimizer.step()
    optimizer.zero_grad()

figure, axes = mg.viz.subplots(1, 3, size=(3.4, 3.0))
for ax, done in zip(axes, (0, 4, 300), strict=True):
    ax.plot(xs, target, color="0.75", linewidth=5, label="the target")
    ax.plot(xs, np.tanh(xs), "k:", label="tanh")
    ax.plot(xs, curves[done], label="the series")
    ax.set(title=f"after {done} steps", xlabel="input x", ylim=(-1.3, 1.3))
axes[0].set_ylabel("output f(x)")
axes[0].legend(frameon=False, fontsize=9)
lesson.show(figure, "bending")
miss = abs(curves[-1] - target).max()
lesson.notice(f"Eleven numbers bring it within {miss:.3f} of the target everywhere.", miss < 0.05)

# %% [markdown]
# The start ripples round tanh. That is the paper's own start: the first five waves of tanh's Fourier series
# over the whole period. The next section explains the ripples.
#
# In a network there is no target shape. The gradient of the loss arrives at each activation from the later
# layers, and says whether that output should have been higher or lower. The coefficients follow the sum of
# those wishes.
#
# ## The tails, the order, and Gibbs's ripples
#
# When the target is known, we need no descent. The squared error is a bowl in the coefficients, and one
# linear system gives its lowest point. That is a *least-squares fit*, and `init=` does it. It adds a tiny
# penalty on large coefficients, which training could not work with.
#
# - **The tails** also free the series from a duty. Being periodic, $M$ must end where it began, and ReLU
#   does not. Between $c$ and $2L - c$ nobody looks, so $M$ can turn round there.
# - **The order** buys detail. The error at ReLU's kink falls like $1/k$.
# - **At a jump** the overshoot does not fall. The ripples only get narrower, which is *Gibbs's phenomenon*.
#   A function that ends at another height than it began has such a jump, where one period meets the next.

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
# So a short series draws smooth shapes well, and corners only roughly. That is also a protection. With 11
# coefficients, a function cannot bend itself round single training examples.
#
# How should you choose the order for a network? The paper's rule lets it grow very slowly with the number
# of examples, like their seventh root. That gives 5 for the 60,000 digits. Each further order costs two
# coefficients and two waves for every input, so a high one also makes every step slower.
#
# ## Exercises
#
# The first computes the paper's start. Over a whole period, the product of two different waves has the mean
# 0, and the square of one has the mean ½. So multiplying a series by $\sin it$ and integrating removes
# every term except that of $b_i$. A computer approximates the integral by a sum over many close points.
#
# The second reads the formula for the slope as a series of its own. Collect what stands in front of each
# cosine, and then what stands in front of each sine. Try it on the example above, whose slope at $x = 2$
# you know.


# %%
@lesson.exercise
def sine_coefficients(f: Callable[[np.ndarray], np.ndarray], order: int, half_period: float) -> np.ndarray:
    """b₁ … bₖ of f's own Fourier series, bᵢ = (1/L)·∫ f(x)·sin(iπx/L) dx over [−L, L], by a fine sum."""
    raise NotImplementedError


lesson.check(sine_coefficients)


# %%
@lesson.exercise
def derivative(coefficients: np.ndarray, half_period: float) -> np.ndarray:
    """The slope of a series is a series again. From a₀, a₁ … aₖ, b₁ … bₖ, return its coefficients."""
    raise NotImplementedError


lesson.check(derivative)

# %% [markdown]
# ## Summary
#
# - A learned activation is a weighted sum of basis functions. Each weight's slope is its own basis
#   function.
# - A Fourier activation clips its input, so it is constant beyond the edges and passes no gradient to its
#   input there.
# - The order limits the detail, and the tails let a short series fit a function that does not repeat.
#
# In `minigrad play`, [a page of sliders](http://127.0.0.1:5006/shape?basis=fourier) lets you move each
# coefficient by hand.
#
# **To think about.** Suppose that all inputs of one unit lie beyond the right edge. Which of its parameters
# can still learn? Can the unit ever come back?
#
# **Further reading.** Eisenach, Wang and Liu, *Nonparametrically Learning Activation Functions in Deep
# Neural Nets*, section 3. The two rules are in `minigrad/ops/fourier.py`.
