# %% [markdown]
# # 4. Convolution, pooling and dropout
#
# **What do the three layers of an image network compute, and where do their gradients go?**
#
# A stroke is a stroke wherever it lies. So a convolution slides one small filter w over the whole
# image x, and takes the same dot product at every place:
#
#     y[r, c] = Σᵢⱼ w[i, j] · x[r + i, c + j]

# %%
import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(4)
data = lesson.images()


def slide(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    (height, width), y = w.shape, np.zeros(np.subtract(x.shape, w.shape) + 1)
    for r, c in np.ndindex(y.shape):
        y[r, c] = (w * x[r : r + height, c : c + width]).sum()
    return y


def as_batch(array: np.ndarray) -> mg.Tensor:
    """One image of one channel, in the layers' shape: (examples, channels, height, width)."""
    return mg.tensor(array[None, None], requires_grad=True, device=lesson.device)


image = data.train.images[0].mean(0) / 255
edges = np.array([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])  # Sobel's filter: brighter to the right
x, w = as_batch(image), as_batch(edges)
y = F.conv2d(x, w)
lesson.notice("`F.conv2d` gives what our loop gives.", np.allclose(y.numpy()[0, 0], slide(image, edges)))

# %% [markdown]
# ## Its gradients are convolutions too
#
# Let G = ∂L/∂y. The weight w[i, j] took part in every output, so its gradient sums over all places.
# The pixel x[r, c] took part in each window that covers it, each time under another weight:
#
#     ∂L/∂w[i, j] = Σ G[r, c] · x[r + i, c + j]         G slides over the image
#     ∂L/∂x[r, c] = Σ G[r − i, c − j] · w[i, j]         the flipped filter slides over G, padded with zeros

# %%
g = lesson.rng.normal(size=y.shape[2:])
dx, dw = (gradient.numpy()[0, 0] for gradient in mg.grad((y * g).sum(), [x, w]))
lesson.notice(
    "The engine's gradients match both formulas.",
    np.allclose(dw, slide(image, g)) and np.allclose(dx, slide(np.pad(g, 2), edges[::-1, ::-1])),
)

# %% [markdown]
# ## Pooling and dropout choose who gets the gradient
#
# **Max-pooling** keeps the largest value of each 2×2 window, so that a stroke's exact place matters less.
# The other three values had no say in the result. The winner gets the whole gradient, and they get none.
#
# **Dropout** sets each value to 0 with chance p during training, so that no unit can rely on another.
# It divides the rest by 1 − p, which keeps the mean. Its gradient passes through the same mask.

# %%
response = as_batch(slide(image, edges))
pooled, dropped = F.max_pool2d(response, 2), F.dropout(x, p=0.5)
(through_pool,), (through_dropout,) = mg.grad(pooled.sum(), [response]), mg.grad(dropped.sum(), [x])

panels = {
    "the image": x,
    "convolved": response,
    "then pooled": pooled,
    "gradient of pooling": through_pool,
    "with dropout": dropped,
    "gradient of dropout": through_dropout,
}
figure, axes = mg.viz.subplots(1, len(panels), size=(1.9, 2.2))
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    values = panel.numpy()[0, 0]
    ax.imshow(values, cmap="RdBu_r", vmin=-abs(values).max(), vmax=abs(values).max())
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()
figure.supxlabel("red is above 0, and blue below", fontsize=9)
lesson.show(figure, "layers")

winners = np.count_nonzero(through_pool.numpy())
lesson.notice(f"Pooling passes a gradient to {winners} of {response.size} values.", winners == pooled.size)
lesson.notice("Dropout's gradient is 0 or 2, and nothing else.", set(through_dropout.numpy().flat) == {0, 2})

# %% [markdown]
# ## A convolutional network
#
# Each filter makes a new image, called a channel, and the next layer's filters span all channels. We set
# two such layers against lesson 3's dense network. Then we move the test images two pixels sideways.
# From here on we train with Adam, a variant of SGD that scales each parameter's step by the size of its
# recent gradients.

# %%
(channels, height, width), classes = data.train.images.shape[1:], len(data.classes)
models = {
    "dense": nn.Sequential(
        nn.Flatten(), nn.Linear(channels * height * width, 256), nn.ReLU(), nn.Linear(256, classes)
    ),
    "convolutional": nn.Sequential(
        *(nn.Conv2d(channels, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.5), nn.Linear(32 * (height // 4) * (width // 4), classes)),
    ),
}
moved = mg.data.Split(np.roll(data.test.images, 2, axis=3), data.test.labels)
figures = []
for name, model in models.items():
    optimizer = optim.Adam(model.to(lesson.device).parameters(), lr=0.003)
    history = mg.train.fit(model, data, optimizer, epochs=lesson.pick(1, 6, 10), progress=False)
    size = sum(parameter.size for parameter in model.parameters())
    error, moved_error = history.best.test_error, mg.train.evaluate(model, moved).error
    print(f"{name}: {size:,} parameters, test error {error:.1f}%, and {moved_error:.1f}% on moved images")
    figures.append((size, error, moved_error))
lesson.notice(
    "The convolutional network has fewer parameters, errs less, and copes better with the move.",
    np.greater(*figures).all(),
)
lesson.show(mg.viz.filters(models["convolutional"]), "filters")

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def output_size(size: int, kernel: int, stride: int, padding: int) -> int:
    """How many windows fit along one side, if they lie `stride` apart and both ends get `padding` zeros?"""
    raise NotImplementedError


with lesson.checking(output_size):
    for side, kernel, stride, padding in [(28, 5, 1, 2), (32, 3, 2, 0), (7, 4, 3, 1)]:
        out = F.conv2d(mg.ones(1, 1, side, side), mg.ones(1, 1, kernel, kernel), None, stride, padding)
        lesson.expect(output_size(side, kernel, stride, padding), out.shape[-1], 0)


# %%
@lesson.exercise
def average_pool_rule(gradient: np.ndarray) -> np.ndarray:
    """Each output is the mean of a 2×2 window. Turn their gradient (h, w) into the image's (2h, 2w)."""
    raise NotImplementedError


with lesson.checking(average_pool_rule):
    blank, upstream = as_batch(np.zeros((4, 6))), lesson.rng.normal(size=(2, 3))
    (wanted,) = mg.grad((F.avg_pool2d(blank, 2) * upstream).sum(), [blank])
    lesson.expect(average_pool_rule(upstream), wanted[0, 0])
