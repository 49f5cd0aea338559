# %% [markdown]
# # 1. Autodiff by hand
#
# **How can a program find the derivative of any formula that it computes?**
#
# Training changes a network's parameters to lower its *loss* $\mathcal{L}$, one number that says how wrong
# the network is. For each parameter $w$ we need the derivative $\partial \mathcal{L} / \partial w$. It says
# how fast the loss rises when $w$ does. We call it the *gradient* of $w$. A network may have millions of
# parameters, so nobody can derive those by hand.
#
# ## The chain rule
#
# A formula is a chain of simple steps, called *ops*, and we know the derivative of each. Suppose that $u$
# is computed from $x$, and $\mathcal{L}$ from $u$. A small change $\delta$ in $x$ changes $u$ by
# $\frac{\partial u}{\partial x}\delta$. That in turn changes $\mathcal{L}$ by
# $\frac{\partial \mathcal{L}}{\partial u}$ times as much. If $x$ is used by several ops, all of them
# change, and their effects add up:
#
# $$
# \frac{\partial \mathcal{L}}{\partial x}
# = \sum_u \frac{\partial \mathcal{L}}{\partial u} \, \frac{\partial u}{\partial x}
# $$
#
# The sum is over every $u$ that was computed directly from $x$. We call $\partial u / \partial x$ the
# *local slope*, since it depends on one op alone.
#
# The formula gives the gradient of $x$ from the gradients of later values. So we note each op as it
# happens, in the *forward pass*. Then we read our notes from the end, in the *backward pass*. That is
# reverse-mode automatic differentiation, or backpropagation. The notes form a *graph*, with an arrow from
# each input to its result.

# %%
import itertools
import math

import numpy as np

import minigrad as mg
from minigrad.course import Lesson

lesson = Lesson(1)

# %% [markdown]
# ## A number that remembers where it came from
#
# Each `Value` keeps a link to each of its inputs, with the local slope. It also takes a tick from a clock.
# Whatever uses a value is younger than it. So if we go from the youngest to the oldest, a value's gradient
# is complete before we pass it on.

# %%
clock = itertools.count()


class Value:
    def __init__(self, number: float, *links: tuple["Value", float]) -> None:
        self.number, self.links, self.tick = number, links, next(clock)

    def __add__(self, other: "Value") -> "Value":
        return Value(self.number + other.number, (self, 1), (other, 1))

    def __mul__(self, other: "Value") -> "Value":
        return Value(self.number * other.number, (self, other.number), (other, self.number))

    def tanh(self) -> "Value":
        y = math.tanh(self.number)
        return Value(y, (self, 1 - y * y))


def gradients(output: Value) -> dict[Value, float]:
    """∂output/∂v for every value v behind it."""
    waiting, finished = {output: 1.0}, {}
    while waiting:
        value = max(waiting, key=lambda v: v.tick)
        finished[value] = waiting.pop(value)
        for source, slope in value.links:
            waiting[source] = waiting.get(source, 0) + finished[value] * slope  # the chain rule
    return finished


# %% [markdown]
# Let us work one example. It uses tanh, an activation function that rises smoothly from −1 to 1, and whose
# slope is $1 - \tanh^2$. A unit computes $u = wx + b$ and $h = \tanh u$, and the loss is $h \cdot h$. Take
# $w = 0.5$, $x = 2$ and $b = -0.3$. Forwards, $u = 0.7$ and $h = 0.604$. Backwards:
#
# | value | gets | gradient |
# |---|---|---|
# | $h$ | $h$ from each side of the product | $2 \cdot 0.604 = 1.209$ |
# | $u$ | that, times the slope $1 - h^2 = 0.635$ | $0.767$ |
# | $w$ | that, times the slope $x = 2$ | $1.534$ |
#
# The factor 2 is written nowhere in our engine. It appears because $h$ reaches the loss along two paths.

# %%
w, x, b = Value(0.5), Value(2.0), Value(-0.3)
h = (w * x + b).tanh()
ours = gradients(h * h)
by_hand = 2 * h.number * (1 - h.number**2) * x.number
lesson.notice(f"The engine gives ∂ℒ/∂w = {ours[w]:.6f}, as calculus does.", math.isclose(ours[w], by_hand))
lesson.notice(f"The same pass gave the gradients of all {len(ours)} values.", len(ours) == 7)

# %% [markdown]
# One backward pass gives the derivative with respect to *everything*, for about the price of the forward
# pass. That is why large networks can be trained at all.
#
# ## Our engine learns
#
# *Gradient descent* moves each parameter a little against its gradient:
# $w \leftarrow w - \eta \, \partial \mathcal{L} / \partial w$. The small number $\eta$ is the *learning
# rate*. We make five examples with a unit whose $w$ is 1.5 and whose $b$ is −0.5. Then we start from 0, and
# see whether descent finds those two numbers. The loss is the sum of the squared misses.

# %%
examples = [(point, math.tanh(1.5 * point - 0.5)) for point in (-1, -0.5, 0, 0.5, 1)]
slope, offset = Value(0.0), Value(0.0)
for _ in range(200):
    total = Value(0.0)
    for point, wanted in examples:
        miss = (slope * Value(point) + offset).tanh() + Value(-wanted)
        total = total + miss * miss
    found = gradients(total)
    slope, offset = (Value(v.number - 0.2 * found[v]) for v in (slope, offset))
lesson.notice(
    f"After 200 steps, w is {slope.number:.3f} and b is {offset.number:.3f}.",
    abs(slope.number - 1.5) + abs(offset.number + 0.5) < 0.01,
)

# %% [markdown]
# ## The same in minigrad
#
# A `Tensor` is a `Value` that holds a whole array. `requires_grad=True` asks for the notes to be kept.

# %%
weight, bias = (mg.tensor(v, requires_grad=True, device=lesson.device) for v in (0.5, -0.3))
hidden = mg.tanh(weight * 2.0 + bias)
loss = hidden * hidden
lesson.show(mg.viz.graph(loss, names={"w": weight, "b": bias, "h": hidden, "loss": loss}), "graph")

(slope,) = mg.grad(loss, [weight])  # or loss.backward(), which leaves it in weight.grad
lesson.notice(f"minigrad agrees: {slope.item():.6f}.", abs(slope.item() - ours[w]) < 1e-6)

# %% [markdown]
# ## From slopes to rules
#
# With arrays, a table of all local slopes would be huge and nearly empty. So each op has a *rule* in its
# place, which turns the output's gradient into the input's. Let us derive the rules of the matrix product
# $Y = XW$. Write $G$ for the gradient of $Y$. One element of the product is
#
# $$
# Y_{nk} = \sum_j X_{nj} W_{jk}
# $$
#
# Which results use $X_{nj}$? All those in row $n$, and the local slope of $Y_{nk}$ is $W_{jk}$. The chain
# rule sums over them:
#
# $$
# \frac{\partial \mathcal{L}}{\partial X_{nj}} = \sum_k G_{nk} W_{jk} = (G W^\top)_{nj}
# $$
#
# Likewise, $W_{jk}$ is used by all results in column $k$, with the slopes $X_{nj}$:
#
# $$
# \frac{\partial \mathcal{L}}{\partial W_{jk}} = \sum_n X_{nj} G_{nk} = (X^\top G)_{jk}
# $$
#
# So the backward pass of a matrix product is two more matrix products.
#
# The same reasoning covers *broadcasting*. When you add a vector to a matrix, NumPy repeats the vector for
# every row. Each of its numbers is then used many times. Whatever is repeated going forwards is summed
# going backwards.

# %%
inputs, weights = mg.randn(64, 100), mg.randn(100, 50, requires_grad=True)
outputs = inputs @ weights
(gradient,) = mg.grad((outputs * outputs).sum() / 2, [weights])  # here G = Y
lesson.notice(
    f"The gradient is Xᵀ·G. One recorded op did the work of {64 * 100 * 50:,} multiplications.",
    np.allclose(gradient.numpy(), inputs.numpy().T @ outputs.numpy(), atol=1e-2),
)

# %% [markdown]
# ## Derivatives of derivatives
#
# minigrad's rules are themselves written with tensors. With `create_graph=True`, the backward pass is
# recorded like any other computation. So it can be differentiated in its turn. `mg.grad` returns a tuple,
# with one gradient for each tensor that you ask about.

# %%
xs = mg.tensor(np.linspace(-4, 4, 201), requires_grad=True, device=lesson.device)
curves = [mg.tanh(xs)]
for _ in range(3):
    curves += mg.grad(curves[-1].sum(), [xs], create_graph=True)  # each y depends on its own x alone

figure, ax = mg.viz.subplots(size=(6, 3.6))
for label, curve in zip(["tanh x", "first derivative", "second", "third"], curves, strict=True):
    ax.plot(xs.numpy(), curve.numpy(), label=label)
ax.set(xlabel="x", ylabel="value")
ax.legend(frameon=False)
lesson.show(figure, "derivatives")
y, second = curves[0].numpy(), curves[2].numpy()
lesson.notice("The second is −2y·(1 − y²), which nobody typed in.", np.allclose(second, -2 * y * (1 - y * y)))

# %% [markdown]
# ## Exercises
#
# The first exercise adds an op to the toy engine. Differentiate the formula by hand, and look for a way to
# write the slope with the value alone, as we did for tanh. The second is the rule for broadcasting. Start
# from one element, $Y_{nk} = X_{nk} + b_k$, and ask which results use $b_k$. The third is *Newton's
# method*. It replaces a function by the parabola with the same slope and curvature, and jumps to that
# parabola's lowest point.
#
#
# Replace each `raise NotImplementedError` with your answer, and run the cell or the script again.
# `minigrad grade` checks all your answers without running the lessons.


# %%
@lesson.exercise
def sigmoid_and_slope(x: float) -> tuple[float, float]:
    """All that `Value` needs for a new op: σ(x) = 1 / (1 + exp(−x)), and its slope there."""
    raise NotImplementedError


lesson.check(sigmoid_and_slope)


# %%
@lesson.exercise
def bias_rule(gradient: np.ndarray) -> np.ndarray:
    """Y = X + b adds one b (features,) to every row of X (rows, features). Turn ∂ℒ/∂Y into ∂ℒ/∂b."""
    raise NotImplementedError


lesson.check(bias_rule)


# %%
@lesson.exercise
def newton_step(y: mg.Tensor, x: mg.Tensor) -> float:
    """y was computed from the scalar x. Return x − y′/y″, with both derivatives from `mg.grad`."""
    raise NotImplementedError


lesson.check(newton_step)

# %% [markdown]
# ## Summary
#
# - The forward pass notes each op. The backward pass applies the chain rule from the newest to the oldest.
# - Along a path, slopes multiply. Over several paths, they add.
# - An op on arrays has a rule in place of a slope.
#
# You are now ready for steps 1 to 3 of the workshop, where you build such an engine for arrays.
#
# **To think about.** We could also carry derivatives forwards, from one input to all later values. How many
# passes would a million parameters then need? When would that direction be the better one?
#
# **Further reading.** Baydin, Pearlmutter, Radul and Siskind, *Automatic Differentiation in Machine
# Learning: a Survey*. Andrej Karpathy's micrograd is an engine on single numbers, like ours above.
