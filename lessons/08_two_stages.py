# %% [markdown]
# # 8. Two-stage training
#
# **How do we give a trained ReLU network learned activations, without losing what it knows?**
#
# At the start of training, a network's filters are random. An activation that adapts to random filters
# learns nothing of use. So the Fourier paper trains in two stages. In *stage 1*, the convolution layers use
# ReLU. Then each ReLU makes way for a Fourier series per filter, and all weights are kept. In *stage 2*,
# training goes on.
#
# We call the moment between them the *hand-over*. The paper's plot of the error shows a sharp jump there.
# We find out where that jump comes from, and how to avoid it. Then we find a second jump, a few steps later.
# First we need a trained network. The `probe` is a few hundred training images, with which we will look
# inside it.

# %%
import copy

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(8)
data = lesson.images(most=3000)
data = data.map(mg.data.Preprocessor.fit("standardize", data.train.images))
(channels, height, width), classes = data.train.images.shape[1:], len(data.classes)
probe = data.train.images[:: len(data.train) // 256 + 1]


def train(model: nn.Module, epochs: int) -> mg.train.History:
    optimizer = optim.Adam(model.parameters(), lr=0.005)  # a new one, which holds the new parameters too
    return mg.train.fit(model, data, optimizer, epochs, schedule=optim.cosine(), progress=False)


def network() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(channels, 8, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(16 * (height // 4) * (width // 4), classes)),
    ).to(lesson.device)


trained = network()
first = train(trained, lesson.pick(1, 6, 6))
print(f"Stage 1 keeps a network with {first.best.test_error:.1f}% test error.")

# %% [markdown]
# ## Four hand-overs
#
# **From tanh**, as in the paper. The next layer's weights were tuned to ReLU's outputs. For the inputs −2
# and 5, it expects 0 and 5. It now gets about −1 and 1.
#
# **Fitted to ReLU.** We choose the coefficients $w$ so that the series is close to ReLU. Take $n$ points
# between the edges. Put the basis functions at each point into a row of the matrix $A$, and ReLU's values
# into the vector $y$. The squared error is $\lVert Aw - y \rVert^2$. Its gradient is $2A^\top (Aw - y)$,
# and at the best fit that is 0:
#
# $$
# A^\top A \, w = A^\top y
# $$
#
# The result is right between the edges at ±3. But the tails cut off all that lies beyond them, so 5 becomes
# 3.
#
# **Fitted and scaled.** ReLU looks the same at every scale. For any $s > 0$, we have
# $\text{ReLU}(sx) = s \cdot \text{ReLU}(x)$. So each filter gets a fixed number $s$ that brings its inputs
# between the edges, and computes
#
# $$
# \frac{f(sx)}{s} \approx \frac{\text{ReLU}(sx)}{s} = \text{ReLU}(x)
# $$
#
# Suppose that a filter's inputs reach 12 in size. Then $s = 3/12 = 0.25$. The input 5 becomes 1.25, the
# series gives about 1.25, and the division makes that 5 again. There is a price: the fit's error of up to
# 0.07 is divided by $s$ too. So we take the largest $s$ that keeps 99.9% of the probe's inputs within the
# edges.
#
# Beyond the probe's range the function is still flat, so a larger input gets a wrong answer.
#
# **Exact.** We keep ReLU, and add a series whose coefficients are all 0:
#
# $$
# \text{ReLU}(x) + \frac{f(sx)}{s}
# $$
#
# No value changes at all. The series can still learn, since the slope for a coefficient is its wave,
# whatever the coefficient's value. The price is that each step computes two functions. This is what
# `nn.swap_activations` does by default.

# %%
received = nn.layer_inputs(trained, probe, nn.ReLU)
for name, (inputs,) in received.items():
    print(
        f"The ReLU at place {name} gets inputs up to {inputs.max():.0f}; {np.mean(inputs > 3):.0%} exceed 3."
    )

models = {
    "from tanh": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe, hand_over="tanh"),
    "fitted": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe, hand_over="fit"),
    "fitted and scaled": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe, hand_over="fit"),
    "exact": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe),
    "ReLU kept": trained,
}
for layer in (models["fitted"][1], models["fitted"][4]):
    layer.start_as("relu", scale=1)

x = mg.tensor(probe, device=lesson.device)
change = {name: abs(model(x) - trained(x)).mean().item() for name, model in models.items()}
lesson.notice(
    f"The logits change by {change['from tanh']:.1f} on average from tanh, by {change['fitted']:.1f} with "
    f"the fit, and by {change['fitted and scaled']:.1f} with the scale as well.",
    change["from tanh"] > change["fitted"] > 2 * change["fitted and scaled"],
)
lesson.notice("With the exact hand-over, they change by rounding alone.", change["exact"] < 1e-4)

# %% [markdown]
# ## Stage 2, and a control
#
# The last model keeps its ReLUs. It is the *control*: a run that gets all that the others get, except the
# one thing under test. Stage 2 adds epochs, and more epochs help any network. Only a gain over the control
# can be credited to the activations.
#
# Each model gets a new optimiser. The old one does not know the new coefficients, and would leave them as
# they are. In the picture, stage 2 starts with a point for the network as it enters, before any step. That
# shows the jump.

# %%
second = {name: train(model, lesson.pick(1, 4, 4)) for name, model in models.items()}
for name, history in second.items():
    entering, last = history.entering, history.epochs[-1]
    print(
        f"{name:18} enters with loss {entering.test_loss:5.2f} and error {entering.test_error:4.1f}%, "
        f"and ends at {last.test_error:.1f}%"
    )
figure, (left, right) = mg.viz.subplots(1, 2, size=(5.0, 3.8))
runs = {name: (first, history) for name, history in second.items()}
mg.viz.compare(runs, left, figure="test_loss")
mg.viz.compare(runs, right, figure="test_error")
lesson.show(figure, "jump")

jump = {name: history.entering.test_error - first.best.test_error for name, history in second.items()}
lesson.notice(f"From tanh, the error jumps by {jump['from tanh']:.0f} points.", jump["from tanh"] > 10)
lesson.notice("Fitted and scaled, the error moves by less than a point.", abs(jump["fitted and scaled"]) < 1)
ends = [history.epochs[-1].test_error for history in second.values()]
lesson.notice(
    "Yet all five end within two points, the control included. On so easy a task the jump costs little, "
    "and this run cannot show that stage 2 is worth having.",
    max(ends) - min(ends) < 2,
)
lesson.show(mg.viz.changes(models["fitted and scaled"], probe), "shapes")

# %% [markdown]
# In the upper row of the last picture, the shapes have hardly left their start. That is a result, and no
# fault. The weights spent six epochs adapting to ReLU, so ReLU is now close to the best function *for these
# weights*. The training loss is also near 0, which leaves little gradient to move anything. The lower row
# magnifies what did change.
#
# So a gentle hand-over has two sides. It keeps what the network knows, and it also keeps the network near
# the solution that ReLU found. Where a quite different shape would be better, as in lessons 0 and 13, learn
# it from the first step.
#
# Two stages suit another case: you already have a trained network, and want to see cheaply whether other
# shapes would improve it.
#
# Stage 2 could also train the activations alone, with all weights fixed. That is cheaper, but it cannot
# repair a jump: the weights that expected ReLU are not allowed to adapt. In our runs on photographs, it
# ends far behind training everything.
#
# ## The leap after the hand-over
#
# The exact hand-over changes nothing at the instant of the swap. What about the steps after it?
#
# Adam divides each gradient by its own recent size. So its first step moves *every* weight by the whole
# rate $\eta$, however small that weight's gradient is. The series is $\sum_j w_j \varphi_j(sx)/s$. Where
# the terms' changes have the same sign, the function moves by
#
# $$
# \eta \, \frac{\sum_j |\varphi_j(sx)|}{s}
# $$
#
# For our eleven waves, that sum reaches 7.7. Take a unit whose inputs reach 12, so that $s = 0.25$. Its
# function moves by up to $31\,\eta$, where a bias moves by $\eta$. The rate that suited the network is
# 31 times too high for the new weights. Wider inputs make that worse, and so do more waves.
#
# The formula also gives the cure. Multiply the series by a fixed *gain*
#
# $$
# c = \frac{0.25 \, s}{\max_x \sum_j |\varphi_j(x)|}
# $$
#
# A step now moves the function by at most $0.25\,\eta$, for any $s$ and any basis. `swap_activations` sets
# this gain. After a fit, it multiplies only the coefficients' change since the fit. The paper's way has no
# gain.
#
# The swap's `shape_step` is the 0.25, and `shape_step=0` leaves the gain out. We try both on two spirals, in
# a plain loop that keeps its optimiser and its rate.

# %%
turn, labels = np.sqrt(lesson.rng.random(1000)) * 6 * np.pi, lesson.rng.integers(0, 2, 1000)
angle = turn + np.pi * labels
points = (np.c_[np.cos(angle), np.sin(angle)] * turn[:, None] / 9).astype(np.float32)


def descend(model: nn.Module, steps: int) -> list[float]:
    optimizer, rng, losses = optim.Adam(model.parameters(), lr=0.02), np.random.default_rng(0), []
    for _ in range(steps):
        batch = rng.integers(0, len(points), 128)
        optimizer.zero_grad()
        loss = F.cross_entropy(model(mg.tensor(points[batch], device=lesson.device)), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


spiral = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
descend(spiral.to(lesson.device), lesson.pick(5, 600, 600))
arms = {
    "no gain": nn.swap_activations(copy.deepcopy(spiral), nn.Fourier, points, shape_step=0),
    "with the gain": nn.swap_activations(copy.deepcopy(spiral), nn.Fourier, points),
    "ReLU kept": spiral,
}
curves = {name: descend(model, lesson.pick(5, 300, 300)) for name, model in arms.items()}
figure, ax = mg.viz.subplots()
for name, curve in curves.items():
    ax.plot(np.arange(1, len(curve) + 1), curve, linewidth=1, label=name)
ax.set(xscale="log", yscale="log", xlabel="step after the hand-over", ylabel="loss")
ax.legend(frameon=False)
lesson.show(figure, "leap")

peak = {name: max(curve[:20]) / max(curves["ReLU kept"][:20]) for name, curve in curves.items()}
lesson.notice(
    f"With no gain, the first 20 steps reach {peak['no gain']:.1f} times the control's highest loss.",
    peak["no gain"] > 2,
)
lesson.notice(f"With the gain, they reach {peak['with the gain']:.1f} times that.", peak["with the gain"] < 2)
lesson.notice(
    "And here the shapes pay: the loss ends below the control's.",
    np.mean(curves["with the gain"][-50:]) < np.mean(curves["ReLU kept"][-50:]),
)

# %% [markdown]
# The spikes far to the right have another cause. At a constant rate, Adam overshoots now and then, with or
# without a swap.
#
# ## Both stages in one call
#
# `mg.train.fit_two_stages` does what we did by hand. It trains, hands over exactly and with the gain, and
# trains on. Recipes go through the same driver. Each stage needs a new optimiser, so we pass a function
# that makes one. The pair has the epochs of stage 1 and of stage 2.


# %%
def adam(parameters: list[nn.Parameter]) -> optim.Adam:
    return optim.Adam(parameters, lr=0.005)


one, two = mg.train.fit_two_stages(network(), data, adam, (lesson.pick(1, 2, 2), 1), progress=False)
print(f"Stage 1 keeps {one.best.test_error:.1f}% test error.")
print(f"Stage 2 enters with {two.entering.test_error:.1f}%, and keeps {two.best.test_error:.1f}%.")

# %% [markdown]
# ## Exercises
#
# The first picks the scales. A *quantile* is the value below which a given share of the numbers lie, and
# `np.quantile` finds it along any axes. We do not take the maximum, since one odd input would then squeeze
# all the others into a small part of the range.
#
# The second carries the scale over to another function. The trick above rested on a property of ReLU that
# tanh lacks. But the layer still computes $f(sx)/s$, and we are free to fit $f$ to anything.


# %%
@lesson.exercise
def scales(inputs: np.ndarray, edge: float) -> np.ndarray:
    """For inputs (N, C, H, W), a vector (C,): each s brings 99.9% of its filter's values within ±edge."""
    raise NotImplementedError


lesson.check(scales)


# %%
@lesson.exercise
def target_for_tanh(u: np.ndarray, scale: float) -> np.ndarray:
    """Unlike ReLU, tanh changes with the scale. Which f(u) must we fit, so that f(s·x)/s = tanh x?"""
    raise NotImplementedError


lesson.check(target_for_tanh)

# %% [markdown]
# ## Summary
#
# - The jump comes from changing a function under weights that were tuned to the old one.
# - A fit with a scale nearly removes it. Adding a series of zeros to the old function removes it exactly.
# - The first steps of the new weights can cause a second jump. A gain makes their size independent of the
#   inputs' range and of the basis.
# - Judge stage 2 against a control that trains just as long.
#
# In step 8 of the workshop, your engine makes this hand-over and trains both stages.
#
# In `minigrad play`, you can [hand a running network over](http://127.0.0.1:5006/?preset=hand-over)
# yourself.
#
# **To think about.** Some losses hold the network's *derivatives*, as when it must solve a differential
# equation. The fit is within 0.07 of ReLU's values. How close is its slope? Which hand-over would you use
# there?
#
# **Further reading.** Eisenach, Wang and Liu describe their two stages in *Nonparametrically Learning
# Activation Functions in Deep Neural Nets*. The manual's page *Methods* compares the hand-overs, and
# `minigrad/nn/hand_over.py` is the code.
