# %% [markdown]
# # 3. Softmax, cross-entropy and a first classifier
#
# **How do ten numbers become an answer, and which way should they move when it is wrong?**
#
# A classifier gives each class a score zᵢ, called a logit. Softmax turns the scores into probabilities,
# and cross-entropy charges for the surprise at the true class y:
#
#     pᵢ = exp(zᵢ) / Σⱼ exp(zⱼ)        L = −log p_y = log Σⱼ exp(zⱼ) − z_y
#
# Differentiate the last form. Its first term gives pᵢ, and its second −1 for the true class alone:
#
#     ∂L/∂zᵢ = pᵢ − [i = y]
#
# So the gradient is simply what we said, less what we should have said.

# %%
import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(3)

logits = mg.tensor([[2.0, 0.5, -1.0]], requires_grad=True)
(gradient,) = mg.grad(F.cross_entropy(logits, [1]), [logits])
chances = F.softmax(logits).numpy()
print(f"p = {chances[0].round(3)}, and for class 1 the gradient is {gradient.numpy()[0].round(3)}")
lesson.notice("That is p − (0, 1, 0).", np.allclose(gradient.numpy(), chances - [0, 1, 0]))

# %% [markdown]
# ## Large scores
#
# exp(89) is too large for float32. But adding one constant to all scores changes no probability, so we
# may subtract the largest first. That is why `F.cross_entropy` takes logits, and not probabilities.

# %%
large = logits.numpy() + 100
with np.errstate(over="ignore", invalid="ignore"):
    naive = np.exp(large) / np.exp(large).sum()
lesson.notice(
    f"With 100 added, the formula as written gives {naive[0]}, and `F.softmax` the same p as before.",
    np.isnan(naive).all() and np.allclose(F.softmax(mg.tensor(large)).numpy(), chances),
)

# %% [markdown]
# ## Handwritten digits
#
# The simplest classifier is linear: z = W·x + b, where x is an image's pixels in one row. We train it by
# stochastic gradient descent. Take a small random batch, find the gradient of its mean loss, and move
# every parameter a little the other way. An *epoch* is one pass through the training images.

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
        with mg.no_grad():  # the update itself is not to be differentiated
            for parameter, step in zip(linear.parameters(), steps, strict=True):
                parameter -= 0.1 * step
    print(f"epoch {epoch}: {mg.train.evaluate(linear, data.train).error:.1f}% of the training images wrong")

linear_error = mg.train.evaluate(linear, data.test).error
lesson.notice(f"It gets {linear_error:.1f}% of the test images wrong, which it never saw.", linear_error < 15)

# %% [markdown]
# Each class has one weight per pixel, so its weights form an image: a template that collects evidence
# for the class where it is red, and against it where it is blue.

# %%
lesson.show(mg.viz.filters(linear), "templates")
lesson.show(mg.viz.mistakes(linear, data, most=16), "mistakes")

# %% [markdown]
# ## A hidden layer
#
# One template cannot cover every way to write a 2. More linear layers would not help, since their
# product is linear again. It takes an *activation function* between them, such as ReLU(x) = max(x, 0).
# From lesson 5 on, we will learn that function too.
#
# `fit` is the loop above, with two additions. It keeps a tenth of the training images aside for
# *validation*, and ends on the epoch that does best on those. The test images decide nothing.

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
# ## Exercises


# %%
@lesson.exercise
def log_softmax(z: np.ndarray) -> np.ndarray:
    """log p for each row of z (examples, classes), in NumPy. It must survive scores of ±1000."""
    raise NotImplementedError


with lesson.checking(log_softmax):
    scores = np.array([[1000.0, 999.0, -1000.0], [-1000.0, -1001.0, -1003.0]])
    lesson.expect(log_softmax(scores), F.log_softmax(mg.tensor(scores)))


# %%
@lesson.exercise
def weight_gradient(w: np.ndarray, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """∂L/∂w in NumPy, for the mean loss of z = x·wᵀ. x is (examples, features), and w (classes, features)."""
    raise NotImplementedError


with lesson.checking(weight_gradient):
    w, rows, labels = mg.randn(3, 4, requires_grad=True), mg.randn(5, 4), np.array([0, 2, 1, 1, 0])
    (wanted,) = mg.grad(F.cross_entropy(rows @ w.T, labels), [w])
    lesson.expect(weight_gradient(w.numpy(), rows.numpy(), labels), wanted, 1e-5)
