# %% [markdown]
# # 9. Two stages on CIFAR-10, with whitening
#
# **What do photographs need that digits did not, and does stage 2 pay on them?**
#
# CIFAR-10 (Krizhevsky, 2009) has 32×32 colour photographs of ten kinds of things. Pass `--data cifar10`
# to download it once, or `--data PATH` for your copy. Where it cannot be had, the lesson says so and
# runs on the packaged digits.
#
# Neighbouring pixels are nearly equal, so a few broad patterns hold almost all of the variance. Gradient
# descent learns quickly along those, and slowly along the fine detail that tells things apart. The
# Fourier paper prepares its images in two steps:
#
#     contrast normalisation     x ← 55·(x − mean x) / ‖x − mean x‖
#     ZCA whitening              x ← U·diag(1/√(λ + 0.1))·Uᵀ·x
#
# U and λ are the eigenvectors and eigenvalues of the training images' covariance. So we turn to the
# patterns, shrink each by its own spread, and turn back to pixels. A variance λ becomes λ/(λ + 0.1): the
# 0.1 keeps us from blowing up patterns that hold nothing but noise.

# %%
import copy

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(9)
raw = lesson.images("cifar10").with_validation()
whiten = mg.data.Preprocessor.fit("gcn-zca", raw.train.images)  # on the training part alone
data = raw.map(whiten)

figure, axes = mg.viz.subplots(2, 10, size=(0.95, 1.1))
shown = np.linspace(0, len(raw.train) - 1, 10).astype(int)
for row, version, title in zip(axes, (raw, data), ("as loaded", "whitened"), strict=True):
    for ax, image in zip(row, version.train.images[shown].astype(float), strict=True):
        ax.imshow(((image - image.min()) / (np.ptp(image) or 1)).transpose(1, 2, 0), cmap="gray")
        ax.set_axis_off()
    row[0].set_title(title, fontsize=10, loc="left")
lesson.show(figure, "whitening")


def share_of_top_ten(images: np.ndarray) -> float:
    """How much of the variance lies in the ten strongest patterns."""
    x = images[:: len(images) // 1000 + 1].astype(np.float32)
    x = (x - x.mean(0)).reshape(len(x), -1)
    variances = np.linalg.eigvalsh(x @ x.T)  # those of xᵀ·x, from a smaller matrix
    return float(variances[-10:].sum() / variances.sum())


before, after = share_of_top_ten(raw.train.images), share_of_top_ten(data.train.images)
lesson.notice(
    f"Ten patterns held {before:.0%} of the variance. After whitening they hold {after:.0%}.",
    after < before / 3,
)

# %% [markdown]
# ## Stage 1
#
# This is the paper's network in small: three 5×5 convolutions with ReLU and overlapping pooling, then a
# dense layer that has Fourier activations from the start. *Max-norm* scales each unit's weights back
# into a ball after every step. The coefficients get a larger ball, as they start with a larger norm.

# %%
(channels, *sides), classes = data.train.images.shape[1:], len(data.classes)
*filters, hidden = lesson.pick((4, 4, 4, 16), (16, 24, 48, 128), (96, 128, 256, 2048))
layers: list[nn.Module] = []
for count in filters:
    layers += [nn.Conv2d(channels, count, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, stride=2)]
    channels, sides = count, [(side - 1) // 2 for side in sides]
layers += [nn.Flatten(), nn.Dropout(0.25), nn.Linear(channels * sides[0] * sides[1], hidden)]
model = nn.Sequential(*layers, nn.Fourier(hidden), nn.Dropout(0.25), nn.Linear(hidden, classes))


def train(model: nn.Module, epochs: int, rate: float) -> mg.train.History:
    groups = [
        {"params": nn.weight_parameters(model), "max_norm": 4},
        {"params": nn.activation_parameters(model), "max_norm": 30, "lr": 5 * rate},
    ]
    optimizer, schedule = optim.Adam(groups, lr=rate), optim.cosine(warmup=0.05)
    return mg.train.fit(
        model, data, optimizer, epochs, batch_size=50, schedule=schedule, progress=lesson.full
    )


rate = lesson.pick(0.002, 0.002, 0.0005)
first = train(model.to(lesson.device), lesson.pick(1, 5, 20), rate)
chance = 100 - 100 / classes
lesson.notice(
    f"Stage 1 ends at {first.best.test_error:.1f}% test error, where guessing gives {chance:.0f}%.",
    first.best.test_error < chance - 20,
)

# %% [markdown]
# ## Stage 2, and its control
#
# As in lesson 8, one copy keeps its ReLUs and trains just as long.

# %%
probe = data.train.images[:: len(data.train) // 256 + 1]
control = copy.deepcopy(model)
nn.swap_activations(model, nn.Fourier, probe)
learned, kept = (train(network, lesson.pick(1, 3, 10), rate / 2) for network in (model, control))

lesson.show(mg.viz.compare({"learned in stage 2": (first, learned), "ReLU kept": (first, kept)}), "stages")
lesson.show(mg.viz.activations(model, probe, most=8), "shapes")
lesson.show(mg.viz.filters(model), "filters")

step = learned.entering.test_error - first.best.test_error
lesson.notice(f"The hand-over moves the error by only {step:+.1f} points.", abs(step) < 2)
lesson.notice(
    "The training loss falls further with and without the swap, so stage 1 was not finished.",
    max(learned.epochs[-1].train_loss, kept.epochs[-1].train_loss) < first.epochs[-1].train_loss,
)
error = kept.best.test_error / 100
print(
    f"Learned: {learned.best.test_error:.1f}%. ReLU kept: {kept.best.test_error:.1f}%. Twice the standard "
    f"error is {200 * np.sqrt(error * (1 - error) / len(data.test)):.1f} points."
)

# %% [markdown]
# One short run cannot settle whether stage 2 pays. `minigrad reproduce cifar` asks that over several
# seeds, and the manual's page on the paper's tables has our answers.
#
# ## Exercises


# %%
@lesson.exercise
def normalize_contrast(x: np.ndarray) -> np.ndarray:
    """The first step, for x (examples, values): each row gets the mean 0 and the length 55."""
    raise NotImplementedError


with lesson.checking(normalize_contrast):
    rows = np.array([[1.0, 1, 3, 3], [50, 10, 10, 50]])
    lesson.expect(normalize_contrast(rows), 27.5 * np.array([[-1, -1, 1, 1], [1, -1, -1, 1]]))


# %%
@lesson.exercise
def zca_matrix(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """U·diag(1/√(λ + ridge))·Uᵀ, with the help of `np.linalg.eigh`."""
    raise NotImplementedError


with lesson.checking(zca_matrix):
    covariance = np.cov(lesson.rng.normal(size=(4, 20)))
    matrix = zca_matrix(covariance, 0.1)
    lesson.expect(matrix @ (covariance + 0.1 * np.eye(4)) @ matrix, np.eye(4))
    lesson.expect(matrix, matrix.T)
