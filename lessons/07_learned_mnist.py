# %% [markdown]
# # 7. MNIST with learned activations
#
# **Should every unit have a function of its own, or should a filter's units share one?**
#
# We now put lesson 5's functions into lesson 4's network, and train it on the handwritten digits of the
# data set MNIST. In a dense layer, each unit finds its own feature, so it gets its own function. A
# convolution layer has a unit at every pixel of every channel. For $C$ channels of $H \times W$ pixels, the
# Fourier paper tries two things:
#
# | name | in minigrad | functions |
# |---|---|---|
# | NPF, for "nonparametric Fourier" basis expansion | `nn.Fourier((C, H, W))` | One for each unit |
# | NPFC, its form for convolutions | `nn.Fourier(C)` | One for each filter, shared by all its pixels |
#
# "Nonparametric" is the statisticians' word for a model that does not assume a function's form. It still
# has parameters, and here it has many. With 8 channels of 28 × 28 pixels and 11 coefficients a function,
# NPF has $8 \cdot 784 \cdot 11 = 68{,}992$ of them. NPFC has 88.
#
# Sharing is the idea of convolution itself. A shared coefficient is used at many places, so the chain rule
# sums over them. Let $G$ be the gradient of the layer's output, and $t$ the angle of lesson 5. The sum is
# over the examples $n$, the rows $r$ and the columns $c$:
#
# $$
# \frac{\partial \mathcal{L}}{\partial a_i} = \sum_{n,r,c} G_{n,r,c} \, \cos(i \, t_{n,r,c})
# $$
#
# So each of NPFC's functions learns from 784 times as many inputs as one of NPF's. We *standardise* the
# pixels first, to a mean of 0 and a standard deviation of 1. That keeps most inputs of the activations
# between their edges.

# %%
import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(7)
data = lesson.images(most=3000)
data = data.map(mg.data.Preprocessor.fit("standardize", data.train.images))
(channels, height, width), classes = data.train.images.shape[1:], len(data.classes)

# %% [markdown]
# ## Three networks that differ in one thing
#
# All three start from the same weights, and see the same batches. The learned functions start as ReLU, up
# to their edges. The coefficients get a learning rate of their own, in a second *parameter group*.
#
# We also use a *schedule*, which changes the learning rate during training. Large steps make quick progress
# at first. But each batch pulls in a slightly different direction, so the parameters keep jittering. Small
# steps at the end let them settle. At step $s$ of $S$, the cosine schedule multiplies the rate by
#
# $$
# \frac{1 + \cos(\pi s / S)}{2}
# $$
#
# That is 1 at the start, ½ in the middle, and 0 at the end.


# %%
def network(kind: str) -> nn.Sequential:
    def activation(*shape: int) -> nn.Module:
        return nn.ReLU() if kind == "ReLU" else nn.Fourier(shape if kind == "NPF" else shape[0], init="relu")

    mg.manual_seed(lesson.seed)
    return nn.Sequential(
        *(nn.Conv2d(channels, 8, 5, padding=2), activation(8, height, width), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5, padding=2), activation(16, height // 2, width // 2), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(16 * (height // 4) * (width // 4), classes)),
    ).to(lesson.device)


models, histories, logs, sizes = {}, {}, {}, {}
probe, epochs = data.train.images[:: len(data.train) // 128 + 1], lesson.pick(1, 8, 12)
for kind in ("ReLU", "NPFC", "NPF"):
    model = models[kind] = network(kind)
    groups = [
        {"params": nn.weight_parameters(model)},
        {"params": nn.activation_parameters(model), "lr": 0.01},
    ]
    optimizer, logs[kind] = optim.Adam(groups, lr=0.003), mg.train.ShapeLog(model, probe)
    history = histories[kind] = mg.train.fit(
        model, data, optimizer, epochs, schedule=optim.cosine(), on_epoch=logs[kind], progress=False
    )
    sizes[kind] = sum(parameter.size for parameter in nn.activation_parameters(model))
    print(
        f"{kind:4}  {sizes[kind]:7,} coefficients   training loss {history.epochs[-1].train_loss:.3f}   "
        f"test loss {history.best.test_loss:.3f}   test error {history.best.test_error:.1f}%"
    )
lesson.show(mg.viz.compare(histories), "errors")

# %% [markdown]
# ## Judging the result
#
# A test error is an estimate, since other test images would give another number. Each image is wrong with
# some chance $e$. The share of wrong ones among $n$ then varies by about
#
# $$
# \sqrt{e\,(1 - e)/n}
# $$
#
# That is its *standard error*. For $e = 4\%$ and 750 images, it is 0.7 points.
#
# It is the wrong yardstick for the *difference* of two networks. Both were tested on the same images, and
# they mostly fail on the same hard ones. An image that both get wrong says nothing about which is better.
# So we make a *paired* test, and count only the images on which they disagree. Say that $a$ are wrong only
# for the first network, and $b$ only for the second.
#
# If the networks are equally good, each of these $a + b$ images is a coin toss. It adds +1 or −1 to
# $b - a$, and a sum of $a + b$ such tosses varies by $\sqrt{a + b}$. So we compute
#
# $$
# z = \frac{b - a}{\sqrt{a + b}}
# $$
#
# Chance alone takes $z$ beyond ±2 about once in 20 tries. This is McNemar's test. For example, $a = 6$ and
# $b = 10$ give $z = 4/4 = 1$, which is no finding. But $a = 0$ and $b = 9$ give $z = 3$, although the
# errors differ by little more than a point.

# %%
last = {kind: history.epochs[-1] for kind, history in histories.items()}
lesson.notice(
    "Learned activations fit the training images better than ReLU, and NPF fits them best.",
    last["NPF"].train_loss < last["NPFC"].train_loss < last["ReLU"].train_loss,
)
lesson.notice(
    f"But NPF, with {sizes['NPF'] / sizes['NPFC']:.0f} times the coefficients, has the higher test loss.",
    last["NPF"].test_loss > last["NPFC"].test_loss,
)

wrong = {}
for kind in ("NPFC", "ReLU"):
    with mg.no_grad():
        batches = [mg.tensor(part, device=lesson.device) for part in np.array_split(data.test.images, 10)]
        answers = np.concatenate([models[kind](batch).numpy().argmax(1) for batch in batches])
    wrong[kind] = answers != data.test.labels
a, b = np.sum(wrong["NPFC"] & ~wrong["ReLU"]), np.sum(wrong["ReLU"] & ~wrong["NPFC"])
z = (b - a) / np.sqrt(max(a + b, 1))
print(f"Only NPFC is wrong on {a} test images, and only ReLU on {b}. So z = {z:+.1f}.")
print("That is more than chance usually gives." if abs(z) > 2 else "That is within noise.")

# %% [markdown]
# This test compares two trained networks. It does not compare two *methods*, because another seed would
# train other networks. Lesson 13 covers both kinds of chance.
#
# ## What was learned
#
# The upper row shows each filter's function where its inputs are. The lower row shows how far it moved from
# its start. Where no inputs arrive, a shape means nothing, so those parts are not drawn.

# %%
lesson.show(mg.viz.changes(models["NPFC"], probe), "shapes")
lesson.show(mg.viz.animate(logs["NPFC"], lesson.path("shapes.gif")))

figure, axes = mg.viz.subplots(1, 2, size=(4.6, 3.8))
for ax, kind in zip(axes, ("NPFC", "NPF"), strict=True):
    mg.viz.overlay(models[kind][4], ax)
figure.suptitle("The second layer's functions: one for each filter, and one for each unit")
lesson.show(figure, "overlay")

near_zero = models["NPFC"][4].curve(np.linspace(-1, 0.5, 31))
dips = np.sum(near_zero.min(1) < -0.1)
lesson.notice(f"{dips} of the second layer's 16 functions now dip below −0.1 near the corner.", dips >= 8)

# %% [markdown]
# Read the dip. ReLU gives the same 0 for a feature that is absent and for its opposite. A function with a
# dip answers below 0 where the filter matches weakly or not at all, and above 0 where it matches well. Its
# left side also has a slope, so a gradient flows where ReLU passes none. The fixed function SiLU of lesson
# 2 has such a dip too. That is a hint that a better *fixed* function might give the same gain.
#
# ## Exercises
#
# The first is the formula for a shared coefficient, from the top of this lesson. The second solves the
# standard error for $n$. Try it on the paper's error of 0.84% and a margin of 0.15 points, and compare the
# result with MNIST's 10,000 test images. The third is the paired test, which is the one to use when you
# compare two networks.


# %%
@lesson.exercise
def shared_gradient(per_unit: np.ndarray) -> np.ndarray:
    """NPF and NPFC layers hold the same functions. Turn NPF's gradient (C, H, W, 11) into NPFC's (C, 11)."""
    raise NotImplementedError


lesson.check(shared_gradient)


# %%
@lesson.exercise
def images_needed(error: float, difference: float) -> float:
    """The n for which 2·√(error·(1 − error)/n) equals `difference`. Both are fractions, not percentages."""
    raise NotImplementedError


lesson.check(images_needed)


# %%
@lesson.exercise
def paired_z(first_wrong: np.ndarray, second_wrong: np.ndarray) -> float:
    """McNemar's z. Each array is True for the images that its network gets wrong."""
    raise NotImplementedError


lesson.check(paired_z)

# %% [markdown]
# ## Summary
#
# - Sharing a function among a filter's pixels saves parameters, and overfits less.
# - Compare two networks on the examples where they disagree.
# - Read a learned shape only where its inputs are.
#
# **To think about.** A corner pixel of a digit is nearly always blank. What can NPF's function for that
# pixel learn? What happens when a test digit reaches into the corner?
#
# **Further reading.** Thomas Dietterich, *Approximate Statistical Tests for Comparing Supervised
# Classification Learning Algorithms*. The manual's page *The Fourier paper's tables* repeats this
# comparison on several seeds.
