# %% [markdown]
# # 0. A ten-minute tour
#
# **Can a network choose the shape of its own building blocks?**
#
# This tour needs no calculus and no machine learning. Run it, look at the three pictures, and skip any code
# that you cannot read yet. The later lessons explain every line.
#
# ## A task
#
# Here are points in a plane, in two colours. Each point is an *example*. Its two coordinates are the
# *input*, and its colour is the *class*. We want a rule that tells the colour of any point, also of one
# that we have not seen.
#
# We will not write that rule. We will let a program find it from most of the examples, the *training*
# examples. The others are the *test* examples. We hide them, and use them only to count how often the rule
# is wrong. That share is the *test error*. Guessing would give 50%.

# %%
import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(0)

radius, colours = np.sqrt(lesson.rng.uniform(0.01, 1, 2000)), lesson.rng.integers(2, size=2000)
angle = np.pi * (6 * radius + colours)
points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1) + lesson.rng.normal(
    0, 0.015, (2000, 2)
)
data = mg.data.from_arrays(points, colours)

figure, ax = mg.viz.subplots(size=(4.2, 4.2))
ax.scatter(*points.T, c=colours, s=4, cmap="coolwarm")
ax.set(aspect="equal", title="Which colour is a new point?", xlabel="first input", ylabel="second input")
lesson.show(figure, "task")

# %% [markdown]
# ## A network
#
# A neural network is a formula with many adjustable numbers, called *parameters*. It is built from *units*.
# A unit multiplies each of its inputs by a *weight*, adds them up, and adds a *bias*. Then it passes the
# sum through an *activation function* $f$:
#
# $$
# \text{output} = f(w_1 x_1 + w_2 x_2 + b)
# $$
#
# The usual choice for $f$ is called ReLU. It keeps positive numbers, and turns negative ones into 0.
#
# Take the weights 2 and −1, and the bias 0.5. For the point (1, 3), the sum is $2 - 3 + 0.5 = -0.5$, so the
# output is 0. For the point (2, 1), the sum is 3.5, and so is the output. The unit is silent on one side of
# a straight line, and rises on the other side. It makes one fold in the plane.
#
# Without $f$ there would be no fold. Sums of sums are still sums, so any number of units could only draw
# one straight border. All curves come from the activation function.
#
# Units stand side by side in *layers*, and one layer's outputs are the next layer's inputs. The last layer
# gives a score for each class, and the higher score wins. The layers before it are called *hidden*.
#
# ## Training
#
# The parameters start as random numbers. We show the network a few training examples, and measure with one
# number how wrong it is. That number is the *loss*. Then we move every parameter a little, in the direction
# that lowers the loss. That is one *step*, and we repeat it some thousand times.
#
# Think of walking downhill in fog. You cannot see the valley, but you can feel the slope under your feet.
# The size of your steps is the *learning rate*. If it is too small, you never arrive. If it is too large,
# you jump across the valley and land higher than before. We start with large steps, and make them smaller
# towards the end.
#
# Finding those directions is the job of an *autodiff engine*, such as minigrad. You will build one in this
# course.
#
# The engine can find the direction for any number in the formula. So why should $f$ be fixed? We can
# describe its shape by 20 numbers, and let training move those too. That is a *learned activation*. The
# kind used here is called a KAF. It starts with the shape of ReLU.
#
# We train two networks with two hidden layers. A learned shape adds parameters. To be fair, the ReLU
# network gets more units, so that it has at least as many.


# %%
def train(activation: str, units: int) -> tuple[nn.Sequential, mg.train.History, mg.train.ShapeLog]:
    mg.manual_seed(lesson.seed)
    first, second = (nn.KAF(1, init="relu") if activation == "learned" else nn.ReLU() for _ in range(2))
    model = nn.Sequential(nn.Linear(2, units), first, nn.Linear(units, units), second, nn.Linear(units, 2))
    model[0].weight.data *= 4  # the points are close together, so we spread them out
    log, optimizer = (
        mg.train.ShapeLog(model, data.train.inputs[:400]),
        optim.Adam(model.to(lesson.device).parameters(), lr=0.03),
    )
    epochs = lesson.pick(3, 150, 500)  # passes through the training examples
    options = {"batch_size": 128, "schedule": optim.cosine(), "on_epoch": log, "progress": False}
    return model, mg.train.fit(model, data, optimizer, epochs, **options), log


runs = {"ReLU": train("fixed", units=10), "learned": train("learned", units=8)}
line = np.linspace(-1.05, 1.05, 200, dtype=np.float32)
plane = mg.tensor(np.stack(np.meshgrid(line, line), -1).reshape(-1, 2), device=lesson.device)

figure, axes = mg.viz.subplots(1, 2, size=(4.2, 4.4))
errors = {}
for ax, (name, (model, history, _)) in zip(axes, runs.items(), strict=True):
    errors[name], size = history.best.test_error, sum(p.size for p in model.parameters())
    ax.pcolormesh(line, line, model(plane).numpy().argmax(1).reshape(200, 200), cmap="coolwarm", alpha=0.25)
    ax.scatter(*data.test.inputs.T, c=data.test.labels, s=6, cmap="coolwarm")
    ax.set(aspect="equal", title=f"{name}: {size} parameters, {errors[name]:.1f}% wrong")
figure.supxlabel("Background: the network's answer. Dots: the test examples", fontsize=10)
lesson.show(figure, "boundaries")
lesson.notice(
    f"ReLU gets {errors['ReLU']:.1f}% of the test points wrong, and the KAF {errors['learned']:.1f}%.",
    errors["learned"] < errors["ReLU"] / 2,
)

# %% [markdown]
# The border between the two background colours is the *decision boundary*. ReLU's is made of straight
# pieces, and it has too few of them to follow the spirals.
#
# ## The activation bends
#
# Now look at the function of the second network's first layer, at four moments of its training.

# %%
shapes = runs["learned"][2].layers[0]
last, inside = len(shapes.epochs) - 1, abs(shapes.xs[0]) < 3
limits = shapes.curves[:, 0, inside].min() - 0.2, shapes.curves[:, 0, inside].max() + 0.2
figure, axes = mg.viz.subplots(1, 4, size=(2.7, 2.6))
for ax, epoch in zip(axes, [0, last // 50, last // 15, last], strict=True):
    ax.plot(shapes.xs[0], shapes.curves[epoch, 0])
    ax.plot([-3, 0, 3], [0, 0, 3], "k--", linewidth=0.8, label="ReLU")
    ax.set(title=f"after {epoch} passes", xlabel="the unit's sum", xlim=(-3, 3), ylim=limits)
axes[0].set_ylabel("the unit's output")
axes[0].legend(frameon=False)
lesson.show(figure, "bending")

moved = abs(shapes.curves[-1, 0] - shapes.curves[0, 0])[inside].max()
lesson.notice(
    f"The function has moved by up to {moved:.1f} from ReLU. Nobody told it where to go.", moved > 0.5
)

# %% [markdown]
# A ReLU unit makes one fold. A unit whose function goes up and down makes several, and a spiral needs many.
#
# Do not conclude that learned activations are always better. We chose this task to show the effect. A fixed
# sine would do well here too, if you thought of it. On photographs, a good fixed function does as well as a
# learned one. Lesson 13 shows how to find out for a task of your own.
#
# ## Exercises
#
# An exercise is a function for you to finish. Replace `raise NotImplementedError` with your answer, and run
# it again. The line below it tries your answer on random inputs, and gives a hint if it is wrong.


# %%
@lesson.exercise
def bent(x: np.ndarray, slope: float) -> np.ndarray:
    """The simplest learned activation has one parameter: x where x is above 0, and slope·x elsewhere."""
    raise NotImplementedError


lesson.check(bent)


# %%
@lesson.exercise
def count_parameters(inputs: int, units: int, outputs: int) -> int:
    """How many weights and biases has a network with one hidden layer of ReLU units?"""
    raise NotImplementedError


lesson.check(count_parameters)

# %% [markdown]
# The second exercise tells you how we matched the two networks. Each hidden unit has a weight for every
# input and one bias, and so has each output for the hidden units. A learned activation then adds its own
# numbers on top.
#
# ## Summary
#
# - A network is a formula with parameters. Training moves them to lower the loss.
# - All of its curves come from the activation function.
# - That function can have parameters too. Then training finds a shape that suits the task.
#
# You can also watch this live. Start `minigrad play`, and open [the first
# preset](http://127.0.0.1:5006/?preset=spirals).
#
# **To think about.** How many ReLU units would it take to match the learned activation here? Guess, and
# then change `units`.
#
# **Further reading.** Chapter 1 of Michael Nielsen's *Neural Networks and Deep Learning* introduces
# networks slowly. The manual's page *Fixed against learned, on eight tasks* has more results.
