# %% [markdown]
# # 11. Your own activation
#
# **What does it take to add a new kind of learned activation, and how do we compare it fairly?**
#
# Fourier series and KAFs differ only in their basis. We add a third: cubic B-splines. Each is a smooth
# bump made of four cubic pieces, and is exactly 0 beyond them. With u the distance from its knot, in
# units of the knots' spacing:
#
#     B(u) = (max(2 − |u|, 0)³ − 4·max(1 − |u|, 0)³) / 6
#
# We write that with tensor ops, so the engine derives all gradients. The base class adds the weights,
# the starting fit, the hand-over, saving and the plots.

# %%
from collections.abc import Callable
from functools import partial

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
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
# ## A fair comparison
#
# Every basis gets 11 coefficients, the same starting shape and the same starting weights. Each also gets
# the same search for its learning rate, decided on validation data. A fixed tanh is the control.

# %%
ACTIVATIONS: dict[str, Callable[[int], nn.Module]] = {
    "fixed tanh": lambda width: nn.Tanh(),
    "Fourier": partial(nn.Fourier, order=5, init=np.tanh),
    "KAF": partial(nn.KAF, size=11, gamma=1.4, init=np.tanh),  # about as wide as the splines
    "B-spline": partial(BSpline, init=np.tanh),
}


def compare(data: mg.data.Dataset, width: int, epochs: int) -> tuple[dict, dict]:
    """For each activation, the model and the history of the learning rate that validation picks."""
    models, histories = {}, {}
    for name, activation in ACTIVATIONS.items():
        tries = []
        for rate in lesson.pick([0.01], [0.01, 0.05], [0.003, 0.01, 0.03, 0.1]):
            mg.manual_seed(lesson.seed)
            inputs = data.train.inputs.shape[1]
            model = nn.Sequential(nn.Linear(inputs, width), activation(width), nn.Linear(width, 1))
            optimizer = optim.Adam(model.to(lesson.device).parameters(), lr=rate)
            history = mg.train.fit(model, data, optimizer, epochs, schedule=optim.cosine(), progress=False)
            tries.append((history.best.validation_loss, rate, model, history))
        _, rate, models[name], histories[name] = min(tries)
        print(f"{name:10}  learning rate {rate:<5}  test loss {histories[name].best.test_loss:.4f}")
    return models, histories


def learned_over_fixed(histories: dict) -> float:
    """The worst test loss of the learned activations, as a share of the control's."""
    fixed, *learned = (history.best.test_loss for history in histories.values())
    return max(learned) / fixed


# %% [markdown]
# ## A curve, with only two hidden units
#
# The noise has a variance of 0.01, so a test loss near that is as good as any model can do.

# %%
xs = lesson.rng.uniform(-3, 3, 600)
ys = np.sin(xs + xs * abs(xs) / 3) + abs(xs) / 3 + 0.1 * lesson.rng.normal(size=600)
models, histories = compare(mg.data.from_arrays(xs, ys), width=2, epochs=lesson.pick(1, 100, 300))

figure, ax = mg.viz.subplots(size=(6.4, 3.8))
grid = np.linspace(-3, 3, 301, dtype=np.float32)[:, None]
ax.plot(xs, ys, ".", color="0.8", markersize=3, label="examples")
for name, model in models.items():
    ax.plot(grid, model(mg.tensor(grid, device=lesson.device)).numpy(), label=name)
ax.set(xlabel="x", ylabel="y")
ax.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
lesson.show(figure, "curve")
lesson.notice(
    "Two fixed units cannot follow the curve. With any of the three bases, the loss is less than half.",
    learned_over_fixed(histories) < 0.5,
)

# %% [markdown]
# ## A table
#
# Friedman's test problem (1991) has ten columns, of which five matter. To use a table of your own, put
# its columns in `table` and its targets in `target`.
#
#     y = 10·sin(π·x₁·x₂) + 20·(x₃ − ½)² + 10·x₄ + 5·x₅ + noise

# %%
table = lesson.rng.uniform(size=(2000, 10))
x1, x2, x3, x4, x5 = table.T[:5]
target = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5 + lesson.rng.normal(size=2000)

raw = mg.data.from_arrays(table, (target - 14) / 5)  # the targets' rough mean and spread
data = raw.map(lambda x: (x - raw.train.inputs.mean(0)) / raw.train.inputs.std(0))
models, histories = compare(data, width=4, epochs=lesson.pick(1, 30, 150))
lesson.show(mg.viz.compare(histories), "table")
lesson.show(mg.viz.activations(models["B-spline"], data.train.inputs), "shapes")
lesson.notice("Here too, all three bases beat the fixed function.", learned_over_fixed(histories) < 1)

# %% [markdown]
# Which of the three comes first changes with `--seed`. Mind also that the networks are tiny on purpose:
# given enough units, a fixed activation can build the same shapes.
#
# ## Exercises


# %%
@lesson.exercise
def hats(x: mg.Tensor, knots: np.ndarray) -> mg.Tensor:
    """The linear B-splines on evenly spaced knots, (*x.shape, knots): 1 at their own, 0 from the next on."""
    raise NotImplementedError


with lesson.checking(hats):
    knots, heights, at = np.linspace(-2, 2, 9), lesson.rng.normal(size=9), lesson.rng.uniform(-2, 2, 20)
    lesson.expect(hats(mg.tensor(at), knots) @ heights, np.interp(at, knots, heights))


# %%
@lesson.exercise
def roughness(coefficients: mg.Tensor) -> mg.Tensor:
    """A penalty that keeps splines calm: the sum of (wⱼ₋₁ − 2wⱼ + wⱼ₊₁)² along the last axis."""
    raise NotImplementedError


with lesson.checking(roughness):
    weights = mg.tensor([[0.0, 1, 2, 3], [0, 0, 1, 0]], requires_grad=True)
    lesson.expect(roughness(weights), 5)
    lesson.expect(mg.grad(roughness(weights), [weights])[0], [[0, 0, 0, 0], [2, -8, 10, -4]])
