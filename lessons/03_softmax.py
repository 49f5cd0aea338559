# %% [markdown]
# # 3. Softmax, cross-entropy and a first classifier
#
# **How do ten numbers become an answer, and which way should they move when it is wrong?**
#
# A *classifier* gives each class a score $z_i$, called a *logit*. The highest score is its answer. We would
# like to lower the number of mistakes, but that number has no useful gradient: a small change of the
# weights rarely changes any answer. So we need a smooth loss.
#
# *Softmax* turns the scores into probabilities. The exponential makes them positive, and the division makes
# their sum 1. *Cross-entropy* is the loss that charges for a low probability of the true class $y$:
#
# $$
# p_i = \frac{e^{z_i}}{\sum_j e^{z_j}}, \qquad
# \mathcal{L} = -\log p_y = \log \sum_j e^{z_j} - z_y
# $$
#
# Differentiate the last form by $z_i$. Its first term gives $e^{z_i} / \sum_j e^{z_j}$, which is $p_i$. Its
# second gives −1, for the true class alone:
#
# $$
# \frac{\partial \mathcal{L}}{\partial z_i} = p_i - [i = y]
# $$
#
# The bracket is 1 if $i = y$, and otherwise 0. As a vector, it is called *one-hot*. So the gradient is what
# we said, minus what we should have said.
#
# For example, the logits (2, 0.5, −1) have the exponentials (7.39, 1.65, 0.37), whose sum is 9.41. So $p$
# is (0.786, 0.175, 0.039). If the middle class is true, the loss is $-\log 0.175 = 1.74$. The gradient is
# (0.786, −0.825, 0.039), and descent raises the middle score and lowers the others.

# %%
import inspect

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course import Lesson
from minigrad.ops import losses

lesson = Lesson(3)

logits = mg.tensor([[2.0, 0.5, -1.0]], requires_grad=True)
(gradient,) = mg.grad(F.cross_entropy(logits, [1]), [logits])
chances = F.softmax(logits).numpy()
print(f"p = {chances[0].round(3)}, and for class 1 the gradient is {gradient.numpy()[0].round(3)}")
lesson.notice("That is p − (0, 1, 0).", np.allclose(gradient.numpy(), chances - [0, 1, 0]))

# %% [markdown]
# Here is that rule in minigrad's own source. `grad` is the gradient of each example's loss, which is 1 for
# us. The target $t$ is the one-hot vector. The rule also serves targets whose sum is not 1, as when some
# classes count for more than others.

# %%
print(inspect.getsource(losses.logits_rule))
by_rule = losses.logits_rule(mg.ones(1), mg.tensor(chances), mg.tensor([[0.0, 1.0, 0.0]]))
lesson.notice("Called by hand, the rule gives the same.", np.allclose(by_rule.numpy(), gradient.numpy()))

# %% [markdown]
# ## Large scores
#
# $e^{89}$ is too large for float32. But adding one constant to all scores changes no probability, since it
# cancels in the fraction. So we may subtract the largest score first. That is why `F.cross_entropy` takes
# logits, and not probabilities.

# %%
large = logits.numpy() + 100
with np.errstate(over="ignore", invalid="ignore"):
    naive = np.exp(large) / np.exp(large).sum()
lesson.notice(
    f"With 100 added, the formula as written gives {naive[0]}, and `F.softmax` the same p as before.",
    np.isnan(naive).all() and np.allclose(F.softmax(mg.tensor(large)).numpy(), chances),
)

# %% [markdown]
# ## A classifier in the plane
#
# The simplest classifier is *linear*: $z = Wx + b$, with one row of weights for each class. We try it on
# three clouds of points, where we can see all that it does. The loss is the mean over the examples, and we
# follow its gradient downhill as in lesson 1.

# %%
clouds = lesson.rng.integers(3, size=150)
points = np.array([[-2, 0], [2, 0], [0, 2.5]])[clouds] + lesson.rng.normal(0, 0.7, (150, 2))
weights, biases = mg.zeros(3, 2, requires_grad=True), mg.zeros(3, requires_grad=True)
for _ in range(100):
    loss = F.cross_entropy(points @ weights.T + biases, clouds)
    for_weights, for_biases = mg.grad(loss, [weights, biases])
    with mg.no_grad():  # the update itself is not to be differentiated
        weights -= 0.5 * for_weights
        biases -= 0.5 * for_biases

line = np.linspace(-4.5, 4.5, 200)
answers = (np.stack(np.meshgrid(line, line), -1) @ weights.numpy().T + biases.numpy()).argmax(-1)
figure, ax = mg.viz.subplots(size=(4.4, 4.2))
ax.pcolormesh(line, line, answers, cmap="cividis", alpha=0.25)
ax.scatter(*points.T, c=clouds, cmap="cividis", s=14, edgecolors="black", linewidths=0.3)
ax.set(
    aspect="equal",
    title="A linear classifier draws straight borders",
    xlabel="first input",
    ylabel="second input",
)
lesson.show(figure, "plane")
lesson.notice(f"The loss fell from log 3 = 1.10 to {loss.item():.2f}.", loss.item() < 0.3)

# %% [markdown]
# Two classes meet where their scores are equal, and that is a straight line.
#
# ## Handwritten digits
#
# An image of 28 × 28 pixels is a point with 784 coordinates. `nn.Flatten` puts its pixels into one row.
# `nn.Linear` holds $W$ and $b$, and computes $Wx + b$. `nn.Sequential` calls such *layers* one after
# another.
#
# The gradient for all images takes long to compute. That for a *batch* of 50 random images has nearly the
# same direction. Using batches is *stochastic gradient descent*, or SGD. An *epoch* is one pass through the
# training images.

# %%
data = lesson.images()
lesson.show(mg.viz.examples(data), "digits")
pixels, classes = data.train.images[0].size, len(data.classes)
linear = nn.Sequential(nn.Flatten(), nn.Linear(pixels, classes)).to(lesson.device)

before = mg.train.evaluate(linear, data.train)
lesson.notice(
    f"Untrained, the loss is {before.loss:.2f}: about log {classes}, as it should be for a blind guess.",
    abs(before.loss - np.log(classes)) < 0.2,
)

for epoch in range(1, lesson.pick(2, 11, 11)):
    for index in mg.data.batches(len(data.train), 50, lesson.rng):
        batch = data.train[index]
        x = mg.tensor(batch.images / np.float32(255), device=lesson.device)
        loss = F.cross_entropy(linear(x), batch.labels)
        steps = mg.grad(loss, linear.parameters())
        with mg.no_grad():
            for parameter, step in zip(linear.parameters(), steps, strict=True):
                parameter -= 0.1 * step
    print(f"epoch {epoch}: {mg.train.evaluate(linear, data.train).error:.1f}% of the training images wrong")

linear_error = mg.train.evaluate(linear, data.test).error
lesson.notice(f"It gets {linear_error:.1f}% of the test images wrong, which it never saw.", linear_error < 15)

# %% [markdown]
# Each class has one weight for each pixel, so its weights form an image. That template collects evidence
# for the class where it is red, and against it where it is blue.

# %%
lesson.show(mg.viz.filters(linear), "templates")
lesson.show(mg.viz.mistakes(linear, data, most=16), "mistakes")

# %% [markdown]
# ## A hidden layer
#
# One template cannot cover every way to write a 2. More linear layers would not help, since $W_2(W_1 x)$ is
# linear again. It takes an *activation function* between them, such as $\text{ReLU}(x) = \max(x, 0)$. From
# lesson 5 on, we will learn that function too.
#
# A hidden layer must not start from zeros. All its units would get the same gradient, and stay equal for
# ever. So the weights start random, which is called *initialisation*. One number, the *seed*, fixes all
# random choices of a run, so that you can repeat it. A sum of $n$ random terms is about $\sqrt{n}$ times as
# large as one of them. `nn.Linear` therefore draws weights of about the size $1/\sqrt{n}$.
#
# From here on, an *optimiser* makes the updates. We give SGD *momentum* $\mu = 0.9$. It then keeps a
# velocity $v$ for each parameter, whose gradient is $g$:
#
# $$
# v \leftarrow \mu\,v + g, \qquad w \leftarrow w - \eta\,v
# $$
#
# The noise of single batches averages out in $v$. A steady gradient builds up to $1/(1 - \mu) = 10$ times
# its size. With an optimiser, one step is three lines:
#
#     loss.backward()          # adds each parameter's gradient to its .grad
#     optimizer.step()         # applies the update
#     optimizer.zero_grad()    # clears .grad, or the next batch would add to it
#
# `fit` runs that loop for you. It also keeps a tenth of the training images aside for *validation*, and
# ends on the epoch that does best on those. The test images decide nothing. If we chose by them, their
# error would flatter us.

# %%
errors = {}
for name, activation in [("without", nn.Identity()), ("with", nn.ReLU())]:
    model = nn.Sequential(nn.Flatten(), nn.Linear(pixels, 256), activation, nn.Linear(256, classes))
    optimizer = mg.optim.SGD(model.to(lesson.device).parameters(), lr=0.05, momentum=0.9)
    history = mg.train.fit(model, data, optimizer, epochs=lesson.pick(1, 20, 20), progress=False)
    errors[name] = history.best.test_error
lesson.show(mg.viz.training(history), "training")
lesson.notice(
    f"Two layers reach {errors['with']:.1f}% with ReLU between them, and {errors['without']:.1f}% without.",
    errors["with"] < min(errors["without"], linear_error),
)
lesson.notice(
    "The training loss ends far below the test loss. Lesson 10 is about that gap.",
    history.epochs[-1].train_loss < history.epochs[-1].test_loss / 2,
)

# %% [markdown]
# In the last picture, the training loss keeps falling while the other two level off. From there on, the
# network learns things that are true only of its training images. More epochs would not help it, and that
# is what validation is there to detect.
#
# ## Exercises
#
# Both use NumPy alone. In the first, each row is one example, so every maximum and every sum is along axis
# 1. With `keepdims=True`, the result still lines up with its row. The second joins two things that you
# know: the gradient of the logits from this lesson, and the rule for a matrix product from lesson 1.
# Remember that the loss is a mean over the examples.


# %%
@lesson.exercise
def log_softmax(z: np.ndarray) -> np.ndarray:
    """log p for each row of z (examples, classes), in NumPy. It must survive scores of ±1000."""
    raise NotImplementedError


lesson.check(log_softmax)


# %%
@lesson.exercise
def weight_gradient(w: np.ndarray, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """∂ℒ/∂w in NumPy, for the mean loss of z = x·wᵀ. x is (examples, features), and w (classes, features)."""
    raise NotImplementedError


lesson.check(weight_gradient)

# %% [markdown]
# ## Summary
#
# - Softmax and cross-entropy have the gradient $p$ minus one-hot.
# - A linear classifier has straight borders. A hidden layer with an activation function bends them.
# - Training examples set the parameters, validation examples guide our choices, and test examples only
#   judge.
#
# In step 5 of the workshop, your own engine gets this loss and this optimiser.
#
# **To think about.** The linear classifier in the plane started from zeros, and it trained well. Why does
# the argument against zeros not hold for it?
#
# **Further reading.** Zhang, Lipton, Li and Smola, *Dive into Deep Learning*, on softmax regression.
# Gabriel Goh, *Why Momentum Really Works*.
