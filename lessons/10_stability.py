# %% [markdown]
# # 10. Stability and generalisation
#
# **A network with learned activations can fit almost anything. Why should it work on new examples?**
#
# Both of minigrad's papers answer with *stability*. Train twice, on data sets that differ in one example.
# If the two results lose nearly the same on every input, then no single example was memorised, and the
# training loss is a fair guide to the test loss. Precisely: if the expected difference is at most ε on
# every input, then so is the expected *gap*, the test loss less the training loss.

# %%
from functools import partial

import numpy as np

import minigrad as mg
from minigrad import nn, optim, stability
from minigrad.course import Lesson

lesson = Lesson(10)
seeds = range(10 * lesson.seed, 10 * lesson.seed + lesson.pick(1, 3, 10))


def network(activation: nn.BasisActivation) -> nn.Module:
    """For `stability.guyon`'s problems: two classes, four telling features, and two of pure noise."""
    width = activation.units[0]
    return nn.Sequential(nn.Linear(6, width), activation, nn.Linear(width, 2)).to(lesson.device)


# %% [markdown]
# ## Twin runs
#
# The twins share their start and their batches. They stay equal to the last bit until the changed example
# is first drawn. Among n examples it comes up about once in n draws, so its pull should shrink as n grows.

# %%
sgd, steps = partial(optim.SGD, lr=0.03, max_norm=4), lesson.pick(20, 600, 3000)
twins = {
    f"n = {n:,}": [
        stability.twin_runs(
            network(nn.Fourier(16)), stability.guyon(n, seed=seed), sgd, steps, batch_size=16, seed=seed
        )
        for seed in seeds
    ]
    for n in (50, 2000)
}
lesson.show(mg.viz.twins(twins), "twins")
few, many = twins.values()
lesson.notice(
    "Before the changed example is drawn, the distance is exactly 0.",
    all((run.distance[run.steps < (run.first_seen or np.inf)] == 0).all() for run in few + many),
)
distances = [np.mean([run.distance[-1] for run in runs]) for runs in (few, many)]
gaps = [np.mean([run.gap.difference[-1] for run in runs]) for runs in (few, many)]
lesson.notice(
    f"With 40 times the data, the distance falls from {distances[0]:.2f} to {distances[1]:.2f}, and the gap "
    f"from {gaps[0]:.2f} to {gaps[1]:.2f}.",
    distances[1] < distances[0] and gaps[1] < gaps[0],
)

# %% [markdown]
# ## The bound
#
# Take a loss in [0, 1] whose gradient is never longer than K (it is *K-Lipschitz*), and whose curvature
# never exceeds β (it is *β-smooth*). Hardt, Recht and Singer show that S steps of SGD, each on one
# example and of size c/t, give
#
#     ε ≤ (1 + 1/(βc)) / (n − 1) · (2cK²)^(1/(βc + 1)) · S^(βc/(βc + 1))
#
# We estimate K as the longest gradient of any example. For β we multiply a vector by the Hessian again
# and again, which turns it towards the largest eigenvalue. Autodiff gives H·v without H: it is the
# gradient of (gradient · v). True constants are maxima over *all* inputs and weights, so ours are too low.

# %%
n, model = 1000, network(nn.Fourier(16, smoothing=0.5))
examples = stability.guyon(n, seed=lesson.seed).train[: lesson.pick(2, 30, 200)]
lipschitz = stability.lipschitz(model, examples, stability.bounded_loss)
smoothness = stability.smoothness(model, examples, stability.bounded_loss)
print(f"K is at least {lipschitz:.1f}, and β at least {smoothness:.1f}.")

counts = np.logspace(0, 5, 51).round().astype(int)
bounds = [stability.hardt_bound(lipschitz, smoothness, rate=1, steps=s, examples=n) for s in counts]
figure, ax = mg.viz.subplots(size=(6, 3.8))
ax.loglog(counts / n, bounds, label="the bound, from our estimates")
ax.loglog(counts / n, counts / (n - 1), "--", label="S / (n − 1), its limit for a large β")
ax.axhspan(1, 1000, color="0.92", label="says nothing")
ax.set(xlabel="epochs, S / n", ylabel="bound on ε", ylim=(None, 300))
ax.legend(frameon=False, loc="lower right")
lesson.show(figure, "bound")
lesson.notice(
    f"After 10 epochs the bound is {bounds[40]:.1f}. For a loss in [0, 1] that says nothing, and real "
    "training takes far more epochs.",
    bounds[40] > 1,
)

# %% [markdown]
# ## The bandwidth γ
#
# The KAF paper measures the gap as test loss ÷ training loss. It reports that a small γ overfits at once,
# and a large one only later. Our copy of it lacks the sizes, so these are our own.

# %%
adam, steps = partial(optim.Adam, lr=0.01), lesson.pick(20, 1500, 3000)
curves = {
    f"γ = {gamma}": [
        stability.gap_curve(
            network(nn.KAF(10, gamma=gamma)), stability.guyon(seed=seed), adam, steps, seed=seed
        )
        for seed in seeds
    ]
    for gamma in (0.005, 1)
}
lesson.show(mg.viz.gaps(curves), "gamma")
wide, narrow = (np.mean([curve.gaps[-1] for curve in runs], axis=0) for runs in curves.values())
for name, (train, test) in zip(curves, (wide, narrow), strict=True):
    print(f"{name}: training loss {train:.3f}, test loss {test:.3f}")
lesson.notice(
    "We find the opposite order. Narrow bumps fit the training examples more closely, with the larger gap.",
    narrow[0] < wide[0] and narrow[1] / narrow[0] > wide[1] / wide[0],
)

# %% [markdown]
# A small gap is not the goal in itself: a network that learns nothing has none. Judge a model by its test
# loss, and use the gap to tell whether it lacks data or room.
#
# ## Exercises


# %%
@lesson.exercise
def hessian_times(loss: mg.Tensor, w: mg.Tensor, v: np.ndarray) -> mg.Tensor:
    """H·v, where H is the Hessian of `loss` in w, from two calls of `mg.grad`."""
    raise NotImplementedError


with lesson.checking(hessian_times):
    w = mg.tensor([1.0, 2.0], requires_grad=True)
    lesson.expect(hessian_times(w[0] ** 2 * w[1], w, np.array([1.0, -1.0])), [2, 2], 1e-5)


# %%
@lesson.exercise
def least_squares_constants(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """K and β at w in closed form, for the loss (w·xᵢ − yᵢ)² on the rows xᵢ of x: the maxima over i."""
    raise NotImplementedError


with lesson.checking(least_squares_constants):
    line, rows = nn.Linear(3, 1, bias=False), mg.data.Split(mg.randn(6, 3).numpy(), mg.randn(6).numpy())
    estimates = stability.lipschitz(line, rows), stability.smoothness(line, rows)
    lesson.expect(least_squares_constants(line.weight.numpy()[0], rows.inputs, rows.targets), estimates, 0.01)
