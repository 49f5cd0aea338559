# %% [markdown]
# # 4. Convolution, pooling and dropout
#
# **What do the three layers of an image network compute, and where do their gradients go?**
#
# Lesson 3's layers were *dense*: each unit had its own weight for every pixel. Such a unit must learn a
# stroke anew at each place. But a stroke is a stroke wherever it lies. So a *convolution* slides one small
# *filter* $w$, also called a kernel, over the whole image $x$. At each place it multiplies the filter with
# the *window* of pixels below it, and adds up:
#
# $$
# y_{r,c} = \sum_{i,j} w_{i,j} \, x_{r+i,\,c+j}
# $$
#
# Take a single row, $x = (0, 0, 1, 1, 0)$, and the filter $w = (-1, 1)$. There are four windows, and
# $y = (0, 1, 0, -1)$. This filter answers 1 where the row gets brighter, and −1 where it gets darker. It
# finds edges.

# %%
import inspect

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.course import Lesson
from minigrad.ops import conv, dropout, pool
from minigrad.ops.windows import Slide, windows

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
# ## Channels, padding and stride
#
# A colour image has three planes, called *channels*. A filter has a plane of weights for each channel $m$,
# and sums over all of them. A layer has many filters. Each filter $f$ has a bias, and makes one channel of
# the output:
#
# $$
# y_{f,r,c} = b_f + \sum_m \sum_{i,j} w_{f,m,i,j} \, x_{m,\,sr+i,\,sc+j}
# $$
#
# The *stride* $s$ is how far the window moves from one place to the next. A stride of 2 halves the output's
# height and width. *Padding* adds rows and columns of zeros round the image, so that the window can also be
# centred on the border.
#
# A layer from 16 channels to 32, with filters of 5 × 5, has $32 \cdot 16 \cdot 25 + 32 = 12{,}832$
# parameters. That number does not depend on the image's size.
#
# ## Its gradients are convolutions too
#
# Go back to one channel and a stride of 1, and let $G$ be the gradient of $y$. The weight $w_{i,j}$ took
# part in every output, with the local slope $x_{r+i,\,c+j}$. The chain rule sums over them:
#
# $$
# \frac{\partial \mathcal{L}}{\partial w_{i,j}} = \sum_{r,c} G_{r,c} \, x_{r+i,\,c+j}
# $$
#
# That is $G$ sliding over the image. The pixel $x_{r,c}$ took part in each window that covers it. In the
# window at $(r - i, c - j)$, it lay under the weight $w_{i,j}$:
#
# $$
# \frac{\partial \mathcal{L}}{\partial x_{r,c}} = \sum_{i,j} G_{r-i,\,c-j} \, w_{i,j}
# $$
#
# The minus signs flip the filter. So this is the flipped filter sliding over $G$, padded with zeros.

# %%
g = lesson.rng.normal(size=y.shape[2:])
dx, dw = (gradient.numpy()[0, 0] for gradient in mg.grad((y * g).sum(), [x, w]))
lesson.notice(
    "The engine's gradients match both formulas.",
    np.allclose(dw, slide(image, g)) and np.allclose(dx, slide(np.pad(g, 2), edges[::-1, ::-1])),
)

# %% [markdown]
# minigrad writes the same sums as matrix products. `windows` copies each window into a column of a matrix
# $X$, and each filter is a row of a matrix $W$. Then the layer is $Y = WX + b$, and lesson 1 has its rules:
# $G X^\top$ for the filters, and $W^\top G$ for the windows. `send_back` adds each window's gradient to the
# pixels that it was copied from. The bias took part in every output with the slope 1, so it gets the sum
# of $G$.
#
# Here are the three rules, from minigrad's source. A `Slide` says how a window moves along one axis.
# `groups` can split the channels into sets that do not mix, and we have just one.

# %%
for rule in (conv.filter_rule, conv.input_rule, conv.bias_rule):
    print(inspect.getsource(rule))

grad, rows, cols = as_batch(g), Slide(image.shape[0], kernel=3), Slide(image.shape[1], kernel=3)
lesson.notice(
    "Called by hand, the rules give the same gradients.",
    np.allclose(conv.filter_rule(grad, x, rows, cols, groups=1).numpy().reshape(3, 3), dw)
    and np.allclose(conv.input_rule(grad, w, rows, cols, groups=1).numpy(), dx)
    and np.allclose(conv.bias_rule(grad).numpy(), g.sum()),
)

# %% [markdown]
# ## Pooling and dropout choose who gets the gradient
#
# *Max-pooling* keeps the largest value of each 2 × 2 window, so that a stroke's exact place matters less.
# The other three values had no say in the result. The winner gets the whole gradient, and they get none.
#
# *Dropout* sets each value to 0 with the chance $p$ during training, so that no unit can rely on another.
# It divides the rest by $1 - p$, which keeps the mean. Its gradient passes through the same mask. Outside
# training it does nothing. It is a remedy for *overfitting*, where a network learns its training examples
# by heart and does worse on new ones.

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
# Each of the two rules is one line. We try them on one window, whose gradient is 10. The winner is the 7.

# %%
for rule in (pool.max_rule, dropout.dropout_rule):
    print(inspect.getsource(rule))

halves = Slide(2, kernel=2, stride=2)
seen = windows(mg.tensor([[[[1.0, 7.0], [3.0, 5.0]]]]), halves, halves)
sent = pool.max_rule(mg.tensor([[[[10.0]]]]), seen == seen.max(), halves, halves)
lesson.notice(f"Pooling sends back {sent[0, 0].tolist()}.", sent[0, 0].tolist() == [[0, 10], [0, 0]])
kept = dropout.dropout_rule(mg.tensor([10.0, 10.0]), mask=mg.tensor([0.0, 2.0]))
lesson.notice(f"Dropout with the mask (0, 2) sends back {kept.tolist()}.", kept.tolist() == [0, 20])

# %% [markdown]
# ## Adam
#
# In a deep network, some parameters get far larger gradients than others. No one learning rate suits them
# all. *Adam* is an optimiser that divides each parameter's step by the usual size of its gradient $g$. It
# keeps two running means:
#
# $$
# m \leftarrow 0.9\,m + 0.1\,g, \qquad v \leftarrow 0.999\,v + 0.001\,g^2, \qquad
# w \leftarrow w - \eta\,\frac{m}{\sqrt{v} + 10^{-8}}
# $$
#
# $m$ is lesson 3's velocity, times 0.1. Both means start at 0, so Adam also scales them up in the first
# steps. If $g$ is steady, then $m/\sqrt{v}$ is ±1, whether $g$ is 100 or 0.001. So $\eta$ is about how far
# a parameter moves in one step. That will suit us when an activation's parameters train beside the weights.
#
# ## A convolutional network
#
# We set two convolutions against lesson 3's dense network. After one pooling, each value stands for 2 × 2
# pixels, so the second layer's filters see a larger part of the image. Then we move the test images two
# pixels sideways, and ask both networks again.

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

channels_made = models["convolutional"][0](
    mg.tensor(data.train.images[:1] / np.float32(255), device=lesson.device)
)
figure, axes = mg.viz.subplots(2, 8, size=(1.2, 1.35))
for ax, channel in zip(axes.flat, channels_made.numpy()[0], strict=True):
    ax.imshow(channel, cmap="RdBu_r", vmin=-abs(channel).max(), vmax=abs(channel).max())
    ax.set_axis_off()
figure.suptitle("What the 16 learned filters make of one image (red is above 0, and blue below)", fontsize=10)
lesson.show(figure, "channels")

# %% [markdown]
# The moved images still cost the convolutional network something. Its filters treat all places alike, but
# its last layer is dense. In the picture, look for red beside blue. Such a filter has learned to find edges
# of one direction, like the one that we made by hand.
#
# Why do deeper layers get more channels? Each pooling leaves a quarter of the places. Doubling the channels
# then keeps part of the room for information, and lets the layer combine edges into many kinds of corners
# and curves. The network gives up *where* a feature is, and learns more about *what* it is.
#
# ## Exercises
#
# For the first, draw a row of seven pixels and a window of three. Mark each place where the window starts,
# for the strides 1, 2 and 3. Then add padding. The last window must still fit completely.
#
# The second is about *average pooling*, which takes each window's mean in place of its maximum. All four
# pixels then have a say in the result. Write one output as a formula, and read off its four local slopes.
# Unlike the windows of a convolution, these do not overlap.


# %%
@lesson.exercise
def output_size(size: int, kernel: int, stride: int, padding: int) -> int:
    """How many windows fit along one side, if they lie `stride` apart and both ends get `padding` zeros?"""
    raise NotImplementedError


lesson.check(output_size)


# %%
@lesson.exercise
def average_pool_rule(gradient: np.ndarray) -> np.ndarray:
    """Each output is the mean of a 2×2 window. Turn their gradient (h, w) into the image's (2h, 2w)."""
    raise NotImplementedError


lesson.check(average_pool_rule)

# %% [markdown]
# Once yours is right, compare it with minigrad's, which also serves windows that overlap. Each pixel of
# our window gets a quarter of the 10.

# %%
print(inspect.getsource(pool.average_rule))
shared = pool.average_rule(mg.tensor([[[[10.0]]]]), mg.tensor(4.0), halves, halves)
lesson.notice(f"Average pooling sends back {shared[0, 0].tolist()}.", (shared == 2.5).all())

# %% [markdown]
# ## Summary
#
# - A convolution uses the same few weights at every place. Their gradient is the sum over those places.
# - Max-pooling and dropout pass the gradient only to the values that they kept.
# - Adam gives every parameter a step of about the same size.
#
# In step 6 of the workshop, you add convolution and pooling to your own engine.
#
# **To think about.** Shuffle the pixels of all images, in one fixed order. Which of the two networks would
# suffer, and why would the other not notice?
#
# **Further reading.** Dumoulin and Visin, *A guide to convolution arithmetic for deep learning*. Kingma and
# Ba, *Adam: A Method for Stochastic Optimization*.
