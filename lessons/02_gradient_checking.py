# %% [markdown]
# # 2. Gradient checking
#
# **A network with a wrong gradient often still trains, only worse. How do we know that ours is right?**
#
# We compare it with the definition of a derivative. Move the input by a small step $h$, and see how far the
# output moves. That is a *finite difference*. It needs one or two forward passes for each parameter, so it
# is far too slow for training. But it shares no code with the backward pass, and that makes it a good
# judge.
#
# ## Two differences
#
# Taylor's series describes a smooth function near $x$ by its derivatives there:
#
# $$
# f(x \pm h) = f(x) \pm h f'(x) + \frac{h^2}{2} f''(x) \pm \frac{h^3}{6} f^{(3)}(x) + \dots
# $$
#
# Take the plus sign, subtract $f(x)$, and divide by $h$. That gives the *forward difference*:
#
# $$
# \frac{f(x + h) - f(x)}{h} = f'(x) + \frac{h}{2} f''(x) + \dots
# $$
#
# Its error is proportional to $h$. Now subtract the two series from each other. The terms with $f(x)$ and
# $f''(x)$ have the same sign in both, so they cancel. That gives the *central difference*:
#
# $$
# \frac{f(x + h) - f(x - h)}{2h} = f'(x) + \frac{h^2}{6} f^{(3)}(x) + \dots
# $$
#
# Its error is proportional to $h^2$, which is much smaller.
#
# Try $f(x) = x^3$ at $x = 1$, where the slope is 3. With $h = 0.1$, the forward difference is
# $(1.331 - 1)/0.1 = 3.31$. The central one is $(1.331 - 0.729)/0.2 = 3.01$. The series predict errors of
# about 0.3 and 0.01.
#
# ## A step can be too small
#
# A computer keeps only some digits of each number. The format *float32* keeps about 7, and *float64* about
# 16. So each value of $f$ is off by a share $\varepsilon$ of about $10^{-7}$ or $10^{-16}$. We divide that
# error by $h$. For values and derivatives near 1, the whole error of the central difference is roughly
#
# $$
# h^2 + \frac{\varepsilon}{h}
# $$
#
# The first term falls as $h$ shrinks, and the second grows. The sum is smallest about where they are equal,
# at $h = \varepsilon^{1/3}$. For the forward difference, the same argument gives $h = \varepsilon^{1/2}$.

# %%
from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad.course import Lesson

lesson = Lesson(2)

# %% [markdown]
# ## Step size against error
#
# We differentiate sin at 200 points, where we know the answer, and take the median error. Both axes of the
# picture are logarithmic, so a power of $h$ is a straight line. On the right, the central difference falls
# twice as steeply as the forward one. On the left, all lines rise like $1/h$, until the step is lost in
# rounding altogether.

# %%
steps = np.logspace(-13, 0, 53)
figure, ax = mg.viz.subplots(size=(6.4, 4.2))
errors = {}
for dtype in ("float64", "float32"):
    x, h = lesson.rng.uniform(-2, 2, 200).astype(dtype), steps.astype(dtype)[:, None]
    estimates = {
        "central": (np.sin(x + h) - np.sin(x - h)) / (2 * h),
        "forward": (np.sin(x + h) - np.sin(x)) / h,
    }
    for kind, estimate in estimates.items():
        errors[kind, dtype] = error = np.median(abs(estimate - np.cos(x)), axis=1)
        ax.loglog(steps, error, "-" if kind == "central" else "--", label=f"{kind}, {dtype}")
        print(f"{kind}, {dtype}: the best step is {steps[error.argmin()]:.0e}, with error {error.min():.0e}")
ax.set(xlabel="step h", ylabel="error of the derivative")
ax.legend(frameon=False, loc="lower left")
lesson.show(figure, "step-size")

lesson.notice(
    "Every curve is a V: rounding spoils small steps, and curvature large ones.",
    all(0 < error.argmin() < len(steps) - 1 for error in errors.values()),
)
gain = errors["central", "float32"].min() / errors["central", "float64"].min()
lesson.notice(f"float64 is {gain:,.0f} times as accurate, so `mg.gradcheck` always uses it.", gain > 1e4)

# %% [markdown]
# ## Catching a planted bug
#
# `mg.record(value, inputs, rules)` makes a new op. As in lesson 1, a rule turns the output's gradient into
# an input's. It also gets the output `y`, in case it needs it.
#
# Our example is the activation function SiLU, $y = x\,\sigma(x)$. Here $\sigma(x) = 1/(1 + e^{-x})$ is the
# *sigmoid*, which rises from 0 to 1. The author of this op forgot half of the product rule. `mg.gradcheck`
# compares the rule with central differences, and raises an error if they disagree.


# %%
def hasty_silu(x: mg.Tensor) -> mg.Tensor:
    gate = F.sigmoid(x.detach())
    return mg.record(x.data * gate.data, [x], [lambda grad, y: grad * gate])


def passes(f: Callable[..., mg.Tensor], *inputs: mg.Tensor, order: int = 1) -> bool:
    try:
        return mg.gradcheck(f, inputs, order=order)
    except mg.GradcheckError as error:
        print(error)
        return False


point = mg.randn(4, requires_grad=True, device=lesson.device)
lesson.notice("The check names the element and both values.", not passes(hasty_silu, point))

# %% [markdown]
# ## A bug that hides from a lazy check
#
# An op with many inputs and many outputs has a slope $\partial y_i / \partial x_j$ for each pair. The table
# of all of them is its *Jacobian*. A rule computes
#
# $$
# \frac{\partial \mathcal{L}}{\partial x_j}
# = \sum_i \frac{\partial \mathcal{L}}{\partial y_i} \, \frac{\partial y_i}{\partial x_j}
# $$
#
# It is tempting to check only the gradient of `f(x).sum()`. But then every
# $\partial \mathcal{L} / \partial y_i$ is 1, and we see only the sums of the Jacobian's columns. A rule
# that sends the gradient to the wrong places still looks right.
#
# This op reverses a vector, and its rule forgets to reverse the gradient. A vector of ones is the same both
# ways round.


# %%
def hasty_reverse(x: mg.Tensor) -> mg.Tensor:
    return mg.record(x.data[::-1], [x], [lambda grad, y: grad])


lesson.notice("Summed, the wrong op passes.", passes(lambda x: hasty_reverse(x).sum(), point))
lesson.notice("Checked on every ∂yᵢ/∂xⱼ, its Jacobian, it fails.", not passes(hasty_reverse, point))

# %% [markdown]
# For a large op, the whole Jacobian is too much work. It is then enough to weight the outputs by random
# numbers before the sum. A wrong rule is very unlikely to pass that by chance.
#
# ## Kinks, and longer formulas
#
# ReLU is $\max(x, 0)$. At 0 it has a *kink*: the slope is 0 on the left, and 1 on the right. The central
# difference there is ½, while the engine says 0. Neither is wrong, since there is no derivative. So
# `gradcheck` accepts any slope between the left one and the right one.
#
# If each op is right, the chain rule makes any formula of them right. Still, a check of the whole finds
# mistakes in how they are put together. Below are two layers of units, written as matrix products. We list
# the weights among the inputs, so that their gradients are checked too. `order=2` also checks the gradient
# of the gradient.

# %%
lesson.notice("ReLU passes, also at 0.", passes(F.relu, mg.tensor([-1.0, 0.0, 2.0])))


def two_layers(x: mg.Tensor, first: mg.Tensor, second: mg.Tensor) -> mg.Tensor:
    return F.tanh(x @ first) @ second


tensors = [mg.randn(*shape, requires_grad=True, device=lesson.device) for shape in [(5, 3), (3, 4), (4, 2)]]
lesson.notice(
    "A small network passes at first and second order, in its input and in both sets of weights.",
    passes(two_layers, *tensors, order=2),
)

# %% [markdown]
# ## When differences cannot tell
#
# Rounding goes by the size of $f$, and not of its slope. Add $10^{14}$ to a function, and float64 keeps
# only two digits behind the point. Then no step is good: small ones are lost, and large ones see curvature.
# A wrong rule would look like a right one. So `gradcheck` measures the rounding, and tries ever larger
# steps. It says True only if one of them was sharp enough to show a mistake.

# %%
lesson.notice("The sine passes beside a million.", passes(lambda x: F.sin(x) + 1e6, point))
lesson.notice("Beside 10¹⁴, the check cannot tell.", not passes(lambda x: F.sin(x) + 1e14, point))

# %% [markdown]
# ## When a check fails
#
# The size of the disagreement is a clue. A factor of exactly 2, or of the number of examples, points to a
# missing constant or to a sum in place of a mean. The right size with the wrong sign points to a
# subtraction. Right numbers in the wrong places point to a transpose. A tiny difference at only one point
# is often a kink, and no bug at all. Shrink the failing input until you can work it by hand.
#
# ## Exercises
#
# For the first, apply the product rule, and use the sigmoid's slope from lesson 1. For the second, move one
# element of the vector at a time. Take care that you put each element back before you move the next.


# %%
@lesson.exercise
def silu_slope(x: mg.Tensor) -> mg.Tensor:
    """Mend the first bug: the derivative of x·σ(x), written with `F.sigmoid`."""
    raise NotImplementedError


lesson.check(silu_slope)


# %%
@lesson.exercise
def numerical_gradient(f: Callable[[np.ndarray], float], x: np.ndarray) -> np.ndarray:
    """The gradient of f at the vector x, by central differences. Choose the step from the picture."""
    raise NotImplementedError


lesson.check(numerical_gradient)

# %% [markdown]
# ## Summary
#
# - Use central differences, in float64, with a step near $10^{-5}$.
# - Check the whole Jacobian, or a random weighting of the outputs. Never check only their sum.
# - Choose inputs that reach every branch of your op. A check says nothing about a branch that it did not
#   run.
#
# In step 4 of the workshop, you write such a checker for your own engine.
#
# **To think about.** Some ops draw new random numbers at every call. What would a finite difference of such
# an op measure? How could you still check its rule?
#
# **Further reading.** The notes of Stanford's course CS231n have a section on gradient checks. minigrad's
# own checker is in `minigrad/core/gradcheck.py`.
