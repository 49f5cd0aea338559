# %% [markdown]
# # 1. Autodiff by hand
#
# **How can a program find the derivative of any formula that it computes?**
#
# A formula is a chain of simple steps, and we know the derivative of each. If y = f(u) and u = g(x),
# the chain rule multiplies them. If x reaches y along several paths, their products add up:
#
#     ∂y/∂x = Σ ∂y/∂u · ∂u/∂x        over every u that was computed directly from x
#
# So we write down each step as it happens, and then read our notes backwards. That is reverse-mode
# automatic differentiation, or backpropagation. We build it in 30 lines, and then meet minigrad's.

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
# Each `Value` keeps a link to each of its inputs, with the local slope ∂(this value)/∂(that input).
# It also takes a tick from a clock. Whatever uses a value is younger than it, so if we go from the
# youngest to the oldest, a value's gradient is complete before we pass it on.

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
# Try it on one neuron, h = tanh(w·x + b), with the loss L = h·h. By hand, ∂L/∂w = 2h·(1 − h²)·x.
# The 2 is written nowhere in our engine. It appears because h reaches L along two paths.

# %%
w, x, b = Value(0.5), Value(2.0), Value(-0.3)
h = (w * x + b).tanh()
ours = gradients(h * h)
by_hand = 2 * h.number * (1 - h.number**2) * x.number
lesson.notice(f"The engine gives ∂L/∂w = {ours[w]:.6f}, as calculus does.", math.isclose(ours[w], by_hand))
lesson.notice(f"The same pass gave the gradients of all {len(ours)} values.", len(ours) == 7)

# %% [markdown]
# One backward pass gives the derivative with respect to *everything*, for about the price of the
# forward pass. That is why networks with millions of weights can be trained at all.
#
# ## The same in minigrad
#
# A `Tensor` is a `Value` that holds a whole array. `requires_grad=True` asks for the notes to be kept.

# %%
weight, bias = (mg.tensor(v, requires_grad=True, device=lesson.device) for v in (0.5, -0.3))
hidden = mg.tanh(weight * 2.0 + bias)
loss = hidden * hidden
lesson.show(mg.viz.graph(loss, names={"w": weight, "b": bias, "h": hidden, "L": loss}), "graph")

(slope,) = mg.grad(loss, [weight])  # or loss.backward(), which leaves it in weight.grad
lesson.notice(f"minigrad agrees: {slope.item():.6f}.", abs(slope.item() - ours[w]) < 1e-6)

# %% [markdown]
# With arrays, a table of all local slopes would be huge and nearly empty. So each op has a *rule* in
# its place, which turns the output's gradient into the input's. For Y = X·W, with G = ∂L/∂Y:
#
#     ∂L/∂X = G·Wᵀ        ∂L/∂W = Xᵀ·G

# %%
inputs, weights = mg.randn(64, 100), mg.randn(100, 50, requires_grad=True)
outputs = inputs @ weights
(gradient,) = mg.grad((outputs * outputs).sum() / 2, [weights])  # here G = Y
lesson.notice(
    f"The gradient is Xᵀ·G. One recorded op did the work of {64 * 100 * 50:,} scalar products.",
    np.allclose(gradient.numpy(), inputs.numpy().T @ outputs.numpy(), atol=1e-2),
)

# %% [markdown]
# ## Derivatives of derivatives
#
# minigrad's rules are themselves written with tensors. With `create_graph=True` the backward pass is
# recorded like any other computation, so it can be differentiated in its turn.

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
# Replace each `raise NotImplementedError` with your answer, and run the cell or the script again.


# %%
@lesson.exercise
def sigmoid_and_slope(x: float) -> tuple[float, float]:
    """All that `Value` needs for a new op: σ(x) = 1 / (1 + exp(−x)), and its slope there."""
    raise NotImplementedError


with lesson.checking(sigmoid_and_slope):
    lesson.expect(sigmoid_and_slope(0.0), (0.5, 0.25))
    lesson.expect(sigmoid_and_slope(-1.5), (0.182426, 0.149146), 1e-5)


# %%
@lesson.exercise
def bias_rule(gradient: np.ndarray) -> np.ndarray:
    """Y = X + b adds one b (features,) to every row of X (rows, features). Turn ∂L/∂Y into ∂L/∂b."""
    raise NotImplementedError


with lesson.checking(bias_rule):
    offset, upstream = mg.zeros(3, requires_grad=True), mg.randn(5, 3)
    lesson.expect(bias_rule(upstream.numpy()), mg.grad(mg.ones(5, 3) + offset, [offset], upstream)[0], 1e-5)


# %%
@lesson.exercise
def newton_step(y: mg.Tensor, x: mg.Tensor) -> float:
    """y was computed from the scalar x. Return x − y′/y″, with both derivatives from `mg.grad`."""
    raise NotImplementedError


with lesson.checking(newton_step):
    start = mg.tensor(5.0, requires_grad=True)
    lesson.expect(newton_step(3 * (start - 2) ** 2, start), 2, 1e-5)  # a parabola's minimum, in one step
    lesson.expect(newton_step(start**4, start), 10 / 3, 1e-5)
