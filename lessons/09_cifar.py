# %% [markdown]
# # 9. Photographs, with whitening
#
# **What do photographs need that digits did not, and does stage 2 pay on them?**
#
# CIFAR-10 (Krizhevsky, 2009) has colour photographs of 32 × 32 pixels, in ten classes such as cat, ship and
# truck. This lesson downloads it once, which is about 160 MB. `--data PATH` reads your own copy. Where it
# cannot be had, the lesson says so and runs on the packaged digits. All the code still works then, but
# whitening does not help digits.
#
# We use only 4,000 of the 50,000 training images, so that the lesson takes a minute. Expect about half of
# the answers to be wrong.
#
# ## Why raw pixels are hard
#
# Neighbouring pixels of a photograph are nearly equal. Write an image as one long vector $x$, minus the
# mean image. The *covariance* matrix $\Sigma$ is the mean of $x x^\top$ over the training images. It says
# which pixels vary together.
#
# Its *eigenvectors* are patterns that vary without correlation to each other. The *eigenvalue* $\lambda$ of
# a pattern is its variance. In photographs, a few broad patterns hold almost all of the variance: bright or
# dark, sky above or not. The fine detail that tells a cat from a dog holds very little.
#
# That slows gradient descent. For a linear unit with a squared error, each step shrinks the error along a
# pattern by the factor
#
# $$
# 1 - \eta\,\lambda
# $$
#
# The learning rate $\eta$ must suit the largest $\lambda$, or training blows up. A pattern with a
# thousandth of that variance then needs a thousand times as many steps.
#
# ## Whitening
#
# The cure is to give all patterns about the same variance. The Fourier paper takes two steps. *Contrast
# normalisation* first gives every image the same brightness and contrast:
#
# $$
# x \leftarrow 55 \, \frac{x - \text{mean}(x)}{\lVert x - \text{mean}(x) \rVert}
# $$
#
# The 55 is about $\sqrt{3072}$, so each of the 3,072 values is near ±1. *ZCA whitening* follows. With the
# eigenvectors as the columns of $U$, it is
#
# $$
# x \leftarrow U \, \text{diag}\!\left(\frac{1}{\sqrt{\lambda + 0.1}}\right) U^\top x
# $$
#
# Read it from the right. $U^\top$ measures how much of each pattern the image has. The diagonal divides
# each by its spread. $U$ turns the result back into pixels, so that convolution still makes sense. A
# variance $\lambda$ becomes $\lambda / (\lambda + 0.1)$. The 0.1 keeps us from blowing up patterns that
# hold nothing but noise.
#
# For example, take two pixels of variance 1 whose covariance is 0.9. The patterns are their sum, with
# $\lambda = 1.9$, and their difference, with $\lambda = 0.1$. Whitening turns these into 0.95 and 0.5.
# Their ratio falls from 19 to under 2.

# %%
import copy

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(9)
recipe = mg.train.load_recipe("cifar-paper")  # the settings with which we reproduce the paper
raw = lesson.images("cifar10", download=True).with_validation(lesson.pick(0.1, 0.1, recipe.data.validation))
plain = raw.map(mg.data.Preprocessor.fit("standardize", raw.train.images))  # on the training part alone
data = raw.map(mg.data.Preprocessor.fit("gcn-zca", raw.train.images))

figure, axes = mg.viz.subplots(2, 10, size=(0.95, 1.1))
shown = np.linspace(0, len(raw.train) - 1, 10).astype(int)
for row, version, title in zip(axes, (raw, data), ("as loaded", "whitened"), strict=True):
    for ax, image in zip(row, version.train.images[shown].astype(float), strict=True):
        ax.imshow(((image - image.min()) / (np.ptp(image) or 1)).transpose(1, 2, 0), cmap="gray")
        ax.set_axis_off()
    row[0].set_title(title, fontsize=10, loc="left")
lesson.show(figure, "whitening")


def shares_of_variance(images: np.ndarray) -> np.ndarray:
    """That of each pattern, the strongest first."""
    x = images[:: len(images) // 1000 + 1].astype(np.float32)
    x = (x - x.mean(0)).reshape(len(x), -1)
    variances = np.linalg.eigvalsh(x @ x.T)[::-1]  # those of xᵀ·x, from a smaller matrix
    return variances / variances.sum()


before, after = shares_of_variance(raw.train.images), shares_of_variance(data.train.images)
figure, ax = mg.viz.subplots(size=(5.4, 3.4))
for label, shares in [("as loaded", before), ("whitened", after)]:
    ax.semilogy(shares[: len(shares) // 3], label=label)
ax.set(xlabel="pattern, from the strongest on", ylabel="share of the variance")
ax.legend(frameon=False)
lesson.show(figure, "variances")
lesson.notice(
    f"Ten patterns held {before[:10].sum():.0%} of the variance, and now hold {after[:10].sum():.0%}.",
    after[:10].sum() < before[:10].sum() / 3,
)

# %% [markdown]
# A whitened photograph keeps its edges and loses its large areas of colour.
#
# Now test the argument where it was made: on a linear classifier, with plain SGD. Both versions of the
# images get the same rates to choose from, and we compare how well five epochs fit the training images.


# %%
def fitted_loss(data: mg.data.Dataset, rate: float) -> float:
    mg.manual_seed(lesson.seed)
    linear = nn.Sequential(nn.Flatten(), nn.Linear(data.train.images[0].size, len(data.classes)))
    optimizer = optim.SGD(linear.to(lesson.device).parameters(), rate)
    return mg.train.fit(linear, data, optimizer, lesson.pick(1, 5, 5), progress=False).epochs[-1].train_loss


slow, quick = (min(fitted_loss(version, rate) for rate in (0.003, 0.03, 0.3)) for version in (plain, data))
print(f"The training loss is {slow:.2f} on standardised images, and {quick:.2f} on whitened ones.")
if raw.train.images.shape[1] == 3:
    lesson.notice("On photographs, whitening speeds descent up a lot.", quick < slow / 1.5)

# %% [markdown]
# ## Stage 1, with and without whitening
#
# This is the paper's network in small: three convolutions with ReLU and overlapping pooling, then two
# dense layers with Fourier activations. Dropout follows each, and the input.
#
# The paper leaves the optimiser open. For the filters we take *Muon*, which whitens each update much as we
# whitened the images, so that no direction dominates. The other weights get Adam. *Max-norm* scales a unit's
# weights back whenever they outgrow a limit. *Label smoothing* asks for a little less than certainty. The
# learning rate rises briefly, and then falls in one line through both stages.
#
# We train the same starting network twice: on standardised images, and on whitened ones. `--full` has the
# recipe's widths, batch and epochs too.

# %%
(channels, *sides), classes = data.train.images.shape[1:], len(data.classes)
layers: list[nn.Module] = [nn.Dropout(0.1)]
for count in lesson.pick((4, 4, 4), (16, 24, 48), recipe.model.channels):
    layers += [nn.Conv2d(channels, count, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2), nn.Dropout(0.25)]
    channels, sides = count, [(side - 1) // 2 for side in sides]
layers.append(nn.Flatten())
width = channels * sides[0] * sides[1]
for count in lesson.pick((16, 16), (256, 256), recipe.model.hidden):
    layers += [nn.Linear(width, count), nn.Fourier(count), nn.Dropout(0.5)]
    width = count
model = nn.Sequential(*layers, nn.Linear(width, classes))


def train(model: nn.Module, data: mg.data.Dataset, stage: int) -> mg.train.History:
    usual, muon = recipe.train, recipe.muon
    factor, end = (1, usual.end_factor) if stage == 1 else (recipe.stage2.lr_factor, 0)
    epochs = lesson.pick(1, 6, usual.epochs) if stage == 1 else lesson.pick(1, 2, recipe.stage2.epochs)
    weights, shapes = nn.weight_parameters(model), nn.activation_parameters(model)
    filters, others = [w for w in weights if w.ndim == 4], [w for w in weights if w.ndim != 4]
    groups = [
        {"params": filters, "lr": factor * muon.lr, "max_norm": muon.max_norm, "orthogonal": True},
        {"params": others, "max_norm": usual.max_norm},
        {"params": shapes, "max_norm": usual.activation_max_norm},
    ]
    return mg.train.fit(
        model,
        data,
        optim.Muon(groups, factor * usual.lr, momentum=muon.momentum, ns_steps=muon.steps, orthogonal=False),
        epochs,
        nn.CrossEntropyLoss(label_smoothing=usual.label_smoothing),
        batch_size=lesson.pick(50, 50, usual.batch_size),
        schedule=optim.linear(usual.warmup, end=end),
        progress=lesson.full,
    )


mg.manual_seed(lesson.seed)
unwhitened = train(copy.deepcopy(model.to(lesson.device)), plain, stage=1)
mg.manual_seed(lesson.seed)
first = train(model, data, stage=1)
chance = 100 - 100 / classes
lesson.notice(
    f"Stage 1 keeps a network with {first.best.test_error:.1f}% test error. Guessing gives {chance:.0f}%.",
    first.best.test_error < chance - 20,
)
for name, history in [("standardised", unwhitened), ("whitened", first)]:
    loss = history.epochs[-1].train_loss
    print(f"{name}: training loss {loss:.2f}, test error {history.best.test_error:.1f}%")

# %% [markdown]
# On so few images, the whitened network wins on some seeds and loses on others. So the gain of the linear
# classifier need not carry over. Muon and Adam already even out the speeds, and a first convolution can
# learn to find edges by itself. The argument also promised nothing about the test error: the weak patterns
# hold the detail, but they hold the noise too. Test a paper's preprocessing like any other choice.
#
# ## Stage 2, and its control
#
# As in lesson 8, one copy keeps its ReLUs and trains just as long.

# %%
probe = data.train.images[:: len(data.train) // 256 + 1]
control = copy.deepcopy(model)
nn.swap_activations(model, nn.Fourier, probe, shape_step=recipe.stage2.shape_step)
learned, kept = (train(network, data, stage=2) for network in (model, control))

figure, ax = mg.viz.subplots(size=(6.4, 4.0))
ax.axvline(len(first), color="black", linestyle=":", label="the hand-over")
runs = {
    "not whitened": unwhitened,
    "whitened, ReLU kept": (first, kept),
    "whitened, learned": (first, learned),
}
lesson.show(mg.viz.compare(runs, ax), "stages")
lesson.show(mg.viz.changes(model, probe), "shapes")

step = learned.entering.test_error - first.best.test_error
lesson.notice("The exact hand-over leaves the error where it was.", abs(step) < 0.01)
lesson.notice(
    "The training loss falls further with and without the swap, so stage 1 was not finished.",
    max(learned.epochs[-1].train_loss, kept.epochs[-1].train_loss) < first.epochs[-1].train_loss,
)
print(f"Learned: {learned.best.test_error:.1f}% test error. ReLU kept: {kept.best.test_error:.1f}%.")

# %% [markdown]
# ## The paper's result
#
# One short run cannot settle whether stage 2 pays. Here is the whole network on all the images, which takes
# an hour on two cores:
#
#     minigrad train cifar-paper --data cifar10
#
# Our run ends at a test error of **12.09%**, where the paper has 13.56%. These are its shapes:
#
# ![Five layers' learned functions, and their changes from the start](images/09-paper.png)
#
# The convolutions' ReLUs have grown a dip at and below zero, as SiLU has. Over five seeds, the swap
# gains 0.2 points on its control. Yet a network with ReLU in every layer does as well, within
# noise. So we reach the paper's figure, but the learned shapes are not the reason.
#
# `cifar-fast` does better still in ten minutes. It has batch norm, and it mirrors and shifts the images.
#
# ## Exercises
#
# You write the two steps of the preprocessing. In the first, each row is one image, so the mean and the
# length are both along axis 1. In the second, `np.linalg.eigh` takes a symmetric matrix, and returns its
# eigenvalues and the matrix $U$. Test yourself on the example with two pixels: if $Z$ is your result, then
# $Z \Sigma Z$ must have the eigenvalues 0.95 and 0.5.


# %%
@lesson.exercise
def normalize_contrast(x: np.ndarray) -> np.ndarray:
    """The first step, for x (examples, values): each row gets the mean 0 and the length 55."""
    raise NotImplementedError


lesson.check(normalize_contrast)


# %%
@lesson.exercise
def zca_matrix(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """U·diag(1/√(λ + ridge))·Uᵀ, with the help of `np.linalg.eigh`."""
    raise NotImplementedError


lesson.check(zca_matrix)

# %% [markdown]
# ## Summary
#
# - Descent is slow along patterns of low variance, and in photographs those hold the detail.
# - Whitening evens out the variances. Fit it on the training images alone.
# - More epochs explain a gain until a control rules that out.
#
# **To think about.** Whitening magnifies the weakest patterns most. What does it do to the faint blocks
# that JPEG compression leaves in a picture?
#
# **Further reading.** Alex Krizhevsky, *Learning Multiple Layers of Features from Tiny Images*. The
# manual's report *The Fourier paper's tables* has the method.
