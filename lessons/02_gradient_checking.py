# %% [markdown]
# # 2. Gradient checking
#
# **A network with a wrong gradient often still trains, only worse. How do we know that ours is right?**
#
# We compare it with the definition of a derivative, using a small step h:
#
#     forward difference     (f(x + h) − f(x)) / h            is off by about h·f″/2
#     central difference     (f(x + h) − f(x − h)) / 2h       is off by about h²·f‴/6
#
# Both errors follow from Taylor's series, and both ask for a tiny h. But each value of f is rounded by
# about ε·f, with ε near 1e-7 in float32 and 1e-16 in float64, and we divide that by h. So a step can
# also be too small. The best one balances the two: about √ε for the first, and ∛ε for the second.

# %%
from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(2)

# %% [markdown]
# ## Step size against error
#
# We differentiate sin at 200 points, where we know the answer, and take the median error.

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
# `mg.record(value, inputs, rules)` makes a new op. A rule turns the output's gradient into an input's.
# Here is SiLU, y = x·σ(x), written by someone who forgot half of the product rule.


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
# It is tempting to check only the gradient of `f(x).sum()`. But then the gradient that arrives at the
# op is all ones, and a rule that sends it to the wrong places still looks right. This op reverses a
# vector, and its rule forgets to reverse the gradient.


# %%
def hasty_reverse(x: mg.Tensor) -> mg.Tensor:
    return mg.record(x.data[::-1], [x], [lambda grad, y: grad])


lesson.notice("Summed, the wrong op passes.", passes(lambda x: hasty_reverse(x).sum(), point))
lesson.notice("Checked on every ∂yᵢ/∂xⱼ, its Jacobian, it fails.", not passes(hasty_reverse, point))

# %% [markdown]
# ## Kinks, and whole layers
#
# At ReLU's kink the central difference is ½, while the engine says 0. Neither is wrong, as there is no
# derivative there, so `gradcheck` accepts any slope between the left one and the right one. To check a
# layer, list its parameters among the inputs. `order=2` checks the gradient of the gradient too.

# %%
lesson.notice("ReLU passes, also at 0.", passes(F.relu, mg.tensor([-1.0, 0.0, 2.0])))
model = nn.Sequential(nn.Linear(3, 4), nn.Fourier(4), nn.Linear(4, 2)).to(lesson.device)
batch = mg.randn(5, 3, requires_grad=True, device=lesson.device)
lesson.notice(
    "A small network passes at first and second order, in its input and in every parameter.",
    passes(lambda x, *_: model(x), batch, *model.parameters(), order=2),
)

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def silu_slope(x: mg.Tensor) -> mg.Tensor:
    """Mend the first bug: the derivative of x·σ(x), written with `F.sigmoid`."""
    raise NotImplementedError


with lesson.checking(silu_slope):
    mg.gradcheck(lambda x: mg.record(F.silu(x).data, [x], [lambda grad, y: grad * silu_slope(x)]), [point])


# %%
@lesson.exercise
def numerical_gradient(f: Callable[[np.ndarray], float], x: np.ndarray) -> np.ndarray:
    """The gradient of f at the vector x, by central differences. Choose the step from the picture."""
    raise NotImplementedError


with lesson.checking(numerical_gradient):
    v = np.array([0.3, -1.2, 2.0])
    lesson.expect(numerical_gradient(lambda v: np.sin(v @ v), v), 2 * v * np.cos(v @ v), 1e-7)
