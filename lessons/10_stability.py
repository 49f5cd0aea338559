# %% [markdown]
# # 10. Stability and generalisation
#
# **A network with learned activations can fit almost anything. Why should it work on new examples?**
#
# The *gap* is the test loss minus the training loss. A network with a small gap *generalises*: what it
# learned holds beyond its examples. The paper on Fourier activations (Eisenach et al.) and one on KAFs
# (Cirillo et al.) both explain a small gap by *stability*.
#
# Train twice, on data sets that differ in one example. Training is stable if the two results have nearly
# the same loss on every input. Call the largest expected difference $\varepsilon$.
#
# Why does that bound the gap? Look at the example that only the first run saw. For the first network it is
# a training example. For the second it is a new one, like a test example. Their losses on it differ by at
# most $\varepsilon$. That holds for whichever example we replace, so the expected gap is at most
# $\varepsilon$ too.
#
# For a simple case, let "training" take the mean of 100 numbers between 0 and 1. Replacing one of them
# moves the mean by at most 0.01, so this is stable. A table that memorises each example is not: its answer
# for the replaced one changes completely.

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
# We can watch this. *Twin runs* share their start and their batches, and differ in one example. They stay
# equal to the last bit until that example is first drawn. Among $n$ examples it comes up about once in $n$
# draws, so its pull should shrink as $n$ grows. The *distance* is the length of the difference between the
# twins' parameters.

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
# Two numbers describe how rough a loss is. It is *K-Lipschitz* if its gradient is never longer than $K$. It
# is *β-smooth* if its gradient changes at most $\beta$ times as fast as the parameters do. So $\beta$ is
# the largest curvature.
#
# Let SGD use one example in each step. Number the steps $t = 1, \dots, S$, and let step $t$ have the
# learning rate $\eta_t = c/t$ for some constant $c$. Follow the distance $\delta$ between the twins. One of
# two things happens in a step:
#
# - Nearly always, both see the same example. Their gradients then differ by at most $\beta\delta$. So the
#   distance grows at most by the factor $1 + \eta_t \beta$.
# - With the chance $1/n$, they see different examples. Each moves by at most $\eta_t K$. So the distance
#   grows by at most $2\eta_t K$.
#
# On average, that gives
#
# $$
# \delta_{t+1} \le (1 + \eta_t \beta)\,\delta_t + \frac{2\eta_t K}{n}
# $$
#
# This is like a savings account, with rare small deposits and compound interest. The rates $c/t$ add up to
# about $c \log S$, so the interest multiplies a deposit by at most about $S^{\beta c}$. At the end, the
# losses differ by at most $K\delta$.
#
# Hardt, Recht and Singer add one idea: the twins are equal until the changed example first comes up, and by
# then the steps are usually small. For a loss between 0 and 1, they arrive at
#
# $$
# \varepsilon \le \frac{1 + 1/(\beta c)}{n - 1}
# \, (2cK^2)^{\frac{1}{\beta c + 1}} \, S^{\frac{\beta c}{\beta c + 1}}
# $$
#
# More examples lower it. More steps, larger steps and a rougher loss raise it. With $K = \beta = c = 1$, it
# is $2\sqrt{2S}/(n - 1)$. For 1,000 examples and 1,000 steps, that is 0.09. For a large $\beta$, it
# approaches $S/(n - 1)$, which is about the number of epochs.
#
# We estimate $K$ as the longest gradient of any example. Curvature is described by the *Hessian* $H$, the
# matrix of all second derivatives, and $\beta$ is its largest eigenvalue in size. Multiplying a vector by
# $H$ again and again turns it towards that eigenvalue's direction. Autodiff gives the product without
# building $H$. For the gradient $g$ and a fixed vector $v$,
#
# $$
# Hv = \frac{\partial (g \cdot v)}{\partial w}
# $$
#
# The true constants are maxima over *all* inputs and weights, so our estimates are too low.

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
# So the bound explains which way things move. It does not promise a small gap for a real network.
#
# ## The bandwidth γ
#
# The KAF paper proves that a network of KAFs has a finite $K$ and $\beta$, which depend on $\gamma$ and on
# the width. Its experiment measures the gap as a ratio, test loss ÷ training loss. It reports that a small
# $\gamma$ overfits at once, and a large one only later. We ask the same question, with sizes and values of
# $\gamma$ of our own choice.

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
# That fits lesson 6. Wide bumps can draw only smooth shapes, so they cannot follow single examples. A
# result with other settings does not refute the paper, but it shows that its order is no general law.
#
# A small gap is not the goal in itself: a network that learns nothing has none. Judge a model by its test
# loss, and use the gap to tell whether it lacks data or room.
#
# There are three ways to close a gap, and each is a term of the bound. More data raises $n$. Fewer or
# smaller steps lower $S$ and $c$. A limit on the length of the weights, called max-norm, keeps $K$ and
# $\beta$ small.
#
# ## Exercises
#
# The first is the product $Hv$ from above, and needs lesson 1's `create_graph=True`. The second finds both
# constants by hand for a linear model. Differentiate one example's loss twice. The Hessian does not depend
# on $w$ there, so $\beta$ is set by the data alone. That is one reason to standardise inputs.


# %%
@lesson.exercise
def hessian_times(loss: mg.Tensor, w: mg.Tensor, v: np.ndarray) -> mg.Tensor:
    """H·v, where H is the Hessian of `loss` in w, from two calls of `mg.grad`."""
    raise NotImplementedError


lesson.check(hessian_times)


# %%
@lesson.exercise
def least_squares_constants(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """K and β at w in closed form, for the loss (w·xᵢ − yᵢ)² on the rows xᵢ of x: the maxima over i."""
    raise NotImplementedError


lesson.check(least_squares_constants)

# %% [markdown]
# ## Summary
#
# - If no single example matters much to the result, then the training loss is a fair guide to the test
#   loss.
# - Twin runs drift apart with more steps, and less so with more data.
# - The proven bound gets those directions right, and says nothing after a few epochs.
#
# **To think about.** `fit` ends on the epoch that does best on validation data. In terms of the bound, why
# can stopping early lower the test loss?
#
# **Further reading.** Hardt, Recht and Singer, *Train faster, generalize better: Stability of stochastic
# gradient descent*. The manual's page *Stability* measures $K$ and $\beta$ against $\gamma$ and the width.
