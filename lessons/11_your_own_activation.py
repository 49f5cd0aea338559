# %% [markdown]
# # 11. Your own activation
#
# **What does it take to add a new kind of learned activation, and how do we compare it fairly?**
#
# Fourier series and KAFs differ only in their basis. Both are $f(x) = \sum_j w_j \varphi_j(x)$, with
# learned weights $w_j$. In this lesson we add a third basis, and then you add a fourth. At the end you
# write a function that is no such sum.
#
# ## B-splines
#
# A *spline* is a curve made of polynomial pieces. The pieces meet at points called *knots*, which here are
# evenly spaced. Let $u$ be the distance from one knot, in units of that spacing.
#
# The simplest bump is the *hat*, $\max(1 - |u|, 0)$. A weighted sum of hats joins the weights by straight
# lines, so it has a corner at every knot. We want a bump without corners, which is still exactly 0 far
# away. Cubes give that, because $\max(a - |u|, 0)^3$ fades out at $|u| = a$ with no slope and no curvature.
# Take two of them:
#
# $$
# \max(2 - |u|, 0)^3 - m \, \max(1 - |u|, 0)^3
# $$
#
# Just to the right of $u = 0$, the slope of this is $-3 \cdot 2^2 + 3m$. For a smooth top it must be 0, so
# $m = 4$. The values at the knots $u = 0$ and $\pm 1$ are then 4, 1 and 1. We divide by their sum, and have
# the *cubic B-spline*:
#
# $$
# B(u) = \frac{\max(2 - |u|, 0)^3 - 4 \max(1 - |u|, 0)^3}{6}
# $$
#
# For example, halfway between two knots, the two nearest bumps have $|u| = 0.5$. Each is
# $(3.375 - 0.5)/6 = 0.479$. The next two have $|u| = 1.5$, and are 0.021 each. All others are 0, and the
# four add up to 1. So $f(x)$ is an average of the four nearest weights.
#
# ## A class of five lines
#
# We write the basis with tensor ops, so the engine derives all gradients. `x[..., None]` adds a last axis,
# and broadcasting then gives the distance from every input to every knot. The base class
# `nn.BasisActivation` adds the weights, the starting fit, the hand-over, saving and the pictures.
#
# Decide what your function does outside its range. Ours clips the input, so it has constant tails like a
# Fourier activation. The library has this basis too, as `nn.Spline`.

# %%
from functools import partial

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(11)


class BSpline(nn.BasisActivation):
    def basis(self, x: mg.Tensor) -> mg.Tensor:
        knots, spacing = np.linspace(-3.75, 3.75, 11, retstep=True)  # one more knot beyond each edge
        u = abs(F.clip(x, -3, 3)[..., None] - knots) / spacing  # (*x.shape, 11)
        return (F.relu(2 - u) ** 3 - 4 * F.relu(1 - u) ** 3) / 6


layer = BSpline(2, init="tanh").to(lesson.device)
x = mg.randn(5, 2, requires_grad=True, device=lesson.device)
lesson.notice("It passes the gradient check.", mg.gradcheck(lambda x, *_: layer(x), [x, *layer.parameters()]))
bumps = layer.basis(x).numpy()
lesson.notice(
    "At any x, at most four of the bumps are above 0, and they add up to 1.",
    (bumps > 1e-6).sum(-1).max() <= 4 and np.allclose(bumps.sum(-1), 1, atol=1e-5),
)
lesson.show(mg.viz.terms(layer), "terms")

# %% [markdown]
# ## Your turn
#
# A basis need not consist of bumps. Write one of 11 smooth steps,
# $\varphi_j(x) = \tanh\big(2(x - d_j)\big)$, with the centres $d_j$ evenly spaced from −3 to 3. A weight
# then says how much the function *rises* near its centre. Once your class is correct, it joins the
# comparison below.


# %%
@lesson.exercise
class Steps(nn.BasisActivation):
    def basis(self, x: mg.Tensor) -> mg.Tensor:
        """The 11 steps, on a new last axis. Nothing is clipped."""
        raise NotImplementedError


yours = {"steps": partial(Steps, init="tanh")} if lesson.check(Steps) else {}

# %% [markdown]
# ## A fair comparison
#
# It is easy to make a new activation win. Give it more parameters than the old one, tune only its learning
# rate, and report its best seed. A fair comparison removes each of these advantages:
#
# 1. **Parameters.** A learned function adds parameters. So the fixed function gets a wider network, with at
#    least as many.
# 2. **Tuning.** Every activation gets the same search for its learning rate, decided on validation data.
# 3. **Luck.** Every activation trains on several seeds, and we report all of them.
#
# The first point matters more than it seems. Our task is Friedman's test problem, a table of ten columns of
# which five matter:
#
# $$
# y = 10 \sin(\pi x_1 x_2) + 20\,(x_3 - 0.5)^2 + 10\,x_4 + 5\,x_5 + \text{noise}
# $$
#
# A hidden unit has 10 weights, a bias and one outgoing weight, which makes 12. A function of its own adds
# 11. So four learned units and the output's bias have $4 \cdot 23 + 1 = 93$ parameters. Four fixed units
# have only 49. It takes eight of them to reach 97.
#
# `mg.experiments.compare` does all three things. It takes a function that builds our network from an
# activation and a width. Each activation that it tries is an *arm*. The error is the root of the mean
# squared miss, or RMSE. The noise alone gives 0.2 on our scale.

# %%
table = lesson.rng.uniform(size=(2000, 10))
x1, x2, x3, x4, x5 = table.T[:5]
target = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5 + lesson.rng.normal(size=2000)
standardised = (table - 0.5) * 12**0.5, (target - 14) / 5


def network(activation, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(10, width), activation(width), nn.Linear(width, 1))


arms = {
    "relu": nn.ReLU,
    "silu": nn.SiLU,
    "fourier": partial(nn.Fourier, order=5, init=np.tanh),
    "b-spline": partial(BSpline, init="tanh"),
    **yours,
}
folder = lesson.path(f"comparison-{lesson.seed}")
sizes = {
    "width": 4,
    "steps": lesson.pick(5, 1000, 5000),
    "seeds": lesson.pick(2, 3, 5),
    "rates": [0.01, 0.05],
}
results = mg.experiments.compare(
    standardised, model=network, activations=arms, out=folder, device=lesson.device, progress=False, **sizes
)
for name, arm in results["arms"].items():
    errors = ", ".join(f"{error:.3f}" for error in arm["test"])
    print(f"{name:16} width {arm['width']}, {arm['parameters']} parameters, test errors {errors}")
print(results["verdict"])
lesson.show(folder / "scores.png")
lesson.show(folder / "shapes.png")

means = {name: np.mean(arm["test"]) for name, arm in results["arms"].items()}
learned, fixed = results["contrast"]["learned"], results["contrast"]["fixed"]
lesson.notice(
    f"At matched sizes, learning does not win: it gets {means[learned]:.2f}, against {means[fixed]:.2f}.",
    results["contrast"]["winner"] != learned,
)

# %% [markdown]
# The arm whose name ends in "frozen" is a control, which lesson 13 explains.
#
# Look at the learned shapes. The formula holds straight lines, a parabola and a wave, and a learned unit
# can take on one of those alone. A fixed function needs several units to build the same shape, but it was
# given them. Now look at the seeds. With only four units, a run can start in poor directions and stay
# there. With eight units, one bad start matters less. In this run, parameters spent on units did at least
# as well as those spent on shapes.
#
# ## A function that is not linear in its weights
#
# A weighted sum can change how high its bumps are, but not how wide. For that, a weight must sit *inside* a
# function:
#
# $$
# f(x) = a \tanh(b\,x) + c\,x
# $$
#
# Doubling $b$ does not double anything, so $f$ has no basis. Subclass `nn.LearnedActivation`, give the
# starting weights, and write `function`. `weights[..., 0]` is then each unit's $a$, lined up with its $x$.
#
# A sum of bumps can start at 0, and so join a trained network unnoticed. This $f$ cannot: at $a = 0$, the
# gradient of $b$ is 0 too. So the hand-over keeps the starting weights $w_0$, subtracts their function, and
# learns a change $d$ that starts at 0:
#
# $$
# \text{ReLU}(x) + f(x; w_0 + d) - f(x; w_0)
# $$
#
# That is ReLU exactly, until $d$ moves. Weight decay shrinks $d$, so it pulls the function back to ReLU.


# %%
@lesson.exercise
class Bend(nn.LearnedActivation):
    def __init__(self, units, **options):
        super().__init__(units, start=[1.0, 1.0, 0.0], **options)  # a, b and c

    def function(self, x: mg.Tensor, weights: mg.Tensor) -> mg.Tensor:
        """a·tanh(b·x) + c·x"""
        raise NotImplementedError


if lesson.check(Bend):
    data = mg.data.from_arrays(*standardised, test=0.2)
    model = network(lambda width: nn.ReLU(), 4).to(lesson.device)
    nn.swap_activations(model, Bend, data.train.inputs)
    optimizer = mg.optim.Adam(model.parameters(), lr=0.02)
    mg.train.fit(model, data, optimizer, lesson.pick(1, 20, 60), progress=False)
    lesson.show(mg.viz.changes(model, data.train.inputs), "bends")

# %% [markdown]
# `nn.Snake` and `nn.Rational` are written in this way, each on one screen. Your function also gets a
# fast form, a formula and an export to PyTorch, with no more code. Try `Bend(1).formula()`. Lesson 14 shows
# how that works.
#
# ## Exercises
#
# The first writes the hats with tensor ops, in the way that `BSpline` writes its bumps. The second is a
# *penalty*: a term that you add to the loss, to say which functions you prefer. This one is 0 for weights
# that lie on a straight line, and grows with every bend. It also tells a bump that sees no inputs what to
# do: follow its neighbours.


# %%
@lesson.exercise
def hats(x: mg.Tensor, knots: np.ndarray) -> mg.Tensor:
    """The linear B-splines on evenly spaced knots, (*x.shape, knots): 1 at their own, 0 from the next on."""
    raise NotImplementedError


lesson.check(hats)


# %%
@lesson.exercise
def roughness(coefficients: mg.Tensor) -> mg.Tensor:
    """One number: the sum of (wⱼ₋₁ − 2wⱼ + wⱼ₊₁)² over all rows, where j runs along the last axis."""
    raise NotImplementedError


lesson.check(roughness)

# %% [markdown]
# ## Summary
#
# - A new learned activation needs only its basis, or its function. Check its gradients and its tails.
# - A fair comparison matches the parameters, the tuning and the seeds.
# - A win over a smaller network is no evidence for the activation.
#
# **To think about.** We matched the number of parameters. We could have matched the time of a training
# step. Which side would that favour? When would it be the right choice?
#
# **Further reading.** Liu et al., *KAN: Kolmogorov-Arnold Networks*, builds whole networks from learned
# B-splines. Our two base classes are in `minigrad/nn/learned.py` and `basis.py`.
