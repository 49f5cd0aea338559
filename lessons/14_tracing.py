# %% [markdown]
# # 14. Tracing
#
# **How can a library speed up a function that it has never seen?**
#
# The fast forms of lesson 12 were written by hand, each for one op. Nobody has written one for your
# activation of lesson 11. Yet minigrad can run it in blocks, print its formula, and export it to PyTorch.
#
# For that it must know what your function does. It could read your source, but then it would have to
# understand all of Python. There is an easier way: call the function, and watch. We pass it a *stand-in*,
# an object that holds no numbers and notes each step that is taken with it. The list of those steps is a
# *trace*. In this lesson you write a tracer, and two programs that read its trace.
#
# ## A stand-in
#
# NumPy's element-wise functions, such as `np.add` and `np.tanh`, are called *ufuncs*. If an operand has a
# method `__array_ufunc__`, a ufunc computes nothing. It calls that method, and returns what the method
# returns. The class `NDArrayOperatorsMixin` turns the operators into ufuncs, so that `2 * x` becomes
# `np.multiply(2, x)`. One method therefore sees every step.

# %%
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn
from minigrad.course import Lesson

lesson = Lesson(14)


class Spy(np.lib.mixins.NDArrayOperatorsMixin):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "Spy":
        print(ufunc.__name__, ["a spy" if isinstance(each, Spy) else each for each in operands])
        return Spy()


spy = 1 - np.tanh(2 * Spy())

# %% [markdown]
# ## Write the tracer
#
# We keep the steps in a list, the *tape*. A step is a tuple `(name, args, number)`, and its *place* is its
# index on the tape. `args` are the places of its operands. Two kinds of step have none: the input, which
# comes first, and a number. This is the tape of $1 - \tanh 2x$:
#
# | place | step | its value |
# |--:|---|---|
# | 0 | `("x", (), None)` | $x$ |
# | 1 | `("number", (), 2)` | $2$ |
# | 2 | `("multiply", (1, 0), None)` | $2x$ |
# | 3 | `("tanh", (2,), None)` | $\tanh 2x$ |
# | 4 | `("number", (), 1)` | $1$ |
# | 5 | `("subtract", (4, 3), None)` | $1 - \tanh 2x$ |
#
# Inside `trace`, write a class like `Spy` whose objects remember one place. Its `__array_ufunc__` notes a
# step for each operand that is a number, notes the ufunc, and returns a stand-in for that new step. Then
# call the function on the stand-in for place 0. Three rules complete the tracer:
#
# 1. **Equal steps are one step.** If a step is on the tape already, use its place. A function that writes
#    `np.tanh(x)` twice will then compute it once.
# 2. **The last step is the result.** Cut off any steps behind it.
# 3. **A stand-in has no value.** For `if x > 0:`, Python calls the method `__bool__`, and without one it
#    answers True. The tape would then hold one branch, and be wrong for half of all inputs. So let
#    `__bool__` raise a `TypeError`.
#
# The rest of the lesson uses each of your answers once it is correct. Until then, ours takes its place.

# %%
Tape = list[tuple[str, tuple[int, ...], Any]]


@lesson.exercise
def trace(function: Callable[[Any], Any]) -> Tape:
    """The steps that `function(x)` takes, up to its result."""
    raise NotImplementedError


def gelu(x: Any) -> Any:
    """A smooth ReLU, in the form that many language models use."""
    return 0.5 * x * (1 + np.tanh(0.7979 * (x + 0.044715 * x * x * x)))


tape = lesson.yours_or_ours(trace)(gelu)
for place, step in enumerate(tape):
    print(f"{place:2}  {step}")

# %% [markdown]
# ## The first reader: a formula
#
# Nothing of Python is left on the tape. A loop has become its steps, and a helper function has become its
# body. So a reader of the tape is one loop, which gives each step a value from those of its operands:
#
# $$
# v_0 = x, \qquad v_i = f_i(v_a, v_b) \quad \text{with } a, b < i
# $$
#
# The values need not be numbers. Let them be text, and the last one is the formula. Write the four ufuncs
# in `signs` with their sign and in brackets, as in `(2 * x)`. Write any other as a call, as in
# `np.tanh(x)`.


# %%
@lesson.exercise
def formula(tape: Tape) -> str:
    """The result as one expression in `x` and `np`."""
    signs = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}  # noqa: F841
    raise NotImplementedError


text = lesson.yours_or_ours(formula)(tape)
print(text)
x = lesson.rng.normal(size=lesson.pick(2**20, 2**22, 2**24)).astype(np.float32)
lesson.notice("The formula computes what the function does.", np.allclose(eval(text), gelu(x), atol=1e-6))

# %% [markdown]
# ## The second reader: a replay in blocks
#
# An autodiff engine makes a new array for each op, and keeps it for the backward pass. Each op does very
# little with a number, and then writes it back to main memory. With $n$ ops on $N$ numbers, about $nN$
# numbers are written, though we want only the last $N$.
#
# To *fuse* the ops is to take a few numbers through all of them, before we start on the next few. The values
# in between then stay in the cache. Only the input and the result travel to and from main memory. A
# function that runs op by op cannot do so, because no op knows what comes next. The tape knows.
#
# It also knows when a value is read for the last time. From then on its array is spare, and a later step
# can write into it with NumPy's `out=`. On the small tape above, `tanh` is the last reader of $2x$, so it
# may overwrite that array. The last readers of its six steps are 2, 2, 3, 5, 5 and 5.


# %%
@lesson.exercise
def last_readers(tape: Tape) -> list[int]:
    """For each step, the place of the last step that reads it. If none does, its own place."""
    raise NotImplementedError


find_last = lesson.yours_or_ours(last_readers)


def keep_all(tape: Tape, x: np.ndarray) -> np.ndarray:
    """A new array for each op, as in an autodiff graph."""
    values = [x]
    for name, args, number in tape[1:]:
        values.append(getattr(np, name)(*(values[arg] for arg in args)) if args else number)
    return values[-1]


def fused(tape: Tape, x: np.ndarray, size: int) -> np.ndarray:
    """In blocks of `size` numbers. All blocks use the same few arrays."""
    y, last, spare = np.empty_like(x), find_last(tape), []
    for block, result in zip(x.reshape(-1, size), y.reshape(-1, size), strict=True):
        values = [block]
        for place, (name, args, number) in enumerate(tape[1:], 1):
            # Only an op's array can be spare. The input belongs to the caller, and a number has none.
            spare += [values[arg] for arg in set(args) if last[arg] == place and tape[arg][1]]
            if args:
                out = result if place == len(tape) - 1 else spare.pop() if spare else np.empty_like(block)
            values.append(getattr(np, name)(*(values[arg] for arg in args), out=out) if args else number)
    return y


lesson.notice(
    "In blocks, the result is the same.", np.allclose(fused(tape, x, 2**14), keep_all(tape, x), atol=1e-6)
)

# %% [markdown]
# ## Measure
#
# Both replays do the same arithmetic. We measure their peak memory and their time, for blocks from about a
# thousand numbers up to the whole input.


# %%
def peak(work: Callable[..., Any], *arguments: object) -> float:
    """The most memory that is in use at once, in arrays of the input's size."""
    tracemalloc.start()
    work(*arguments)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / x.nbytes


def milliseconds(work: Callable[..., Any], *arguments: object) -> float:
    times = []
    for _ in range(lesson.pick(1, 5, 10)):
        start = time.perf_counter()
        work(*arguments)
        times.append(1000 * (time.perf_counter() - start))
    return min(times)


sizes = [4**power for power in range(5, 13) if 4**power <= x.size]
figure, axes = mg.viz.subplots(1, 2)
found = {}
for ax, measure, label in zip(axes, (peak, milliseconds), ("peak memory ÷ the input's", "ms"), strict=True):
    found[measure] = measure(keep_all, tape, x), [measure(fused, tape, x, size) for size in sizes]
    ax.axhline(found[measure][0], color="C0", linestyle="--", label="a new array for each op")
    ax.semilogx(sizes, found[measure][1], "o-", color="C1", label="fused")
    ax.set(xlabel="numbers in a block", ylabel=label, ylim=(0, 1.15 * ax.get_ylim()[1]))
axes[0].legend(frameon=False, loc="center left")
lesson.show(figure, "blocks")

(kept, peaks), (unfused, times) = found.values()
ops = sum(1 for _, args, _ in tape if args)
print(f"Op by op: {unfused:.1f} ms. Fused: {min(times):.1f} ms, in blocks of {sizes[np.argmin(times)]:,}.")
lesson.notice(f"Op by op, the {ops} ops fill {kept:.0f} arrays of the input's size.", round(kept) == ops)
lesson.notice(f"With spare arrays used again, {peaks[-1]:.0f} are enough.", peaks[-1] < kept / 2)
lesson.notice(f"In small blocks it takes {peaks[0]:.2f}: little more than the result.", peaks[0] < 1.1)

# %% [markdown]
# The times depend on your machine, but their curve is usually a valley. With small blocks we make many
# calls, and pay Python for each. Large blocks no longer fit in the cache. On a GPU the same idea goes all
# the way: each thread takes one number through the whole tape, and needs no array in between.
#
# ## The engine's tracer
#
# minigrad puts its stand-ins inside ordinary tensors. So the engine records its graph as always, and the
# walk back through that graph puts the steps of the *gradients* on the tape too. A fused backward pass can
# then compute the values of a block again, and need not keep them.
#
# Here is a function that the library has never seen, with three learned weights for each unit:
#
# $$
# f(x) = x + a \sin(b\,x) \, e^{-c\,x^2}
# $$


# %%
class Ripple(nn.LearnedActivation):
    def __init__(self, units: int, **options: Any) -> None:
        super().__init__(units, start=[0.5, 3.0, 0.25], **options)

    def function(self, x: mg.Tensor, weights: mg.Tensor) -> mg.Tensor:
        a, b, c = weights[..., 0], weights[..., 1], weights[..., 2]
        return x + a * F.sin(b * x) * F.exp(-c * x**2)


layer, batch = Ripple(64), mg.tensor(x.reshape(-1, 64), requires_grad=True)
print(layer.formula(), layer.formula(latex=True), sep="\n")


def slopes() -> np.ndarray:
    """Forward and backward."""
    return mg.grad(layer(batch).sum(), [batch, layer.weights])[0].data


with mg.plain_ops():
    plain_slopes, plain_peak = slopes(), peak(slopes)
lesson.notice("The traced form has the same slopes.", np.allclose(slopes(), plain_slopes, atol=1e-5))
traced_peak = peak(slopes)
lesson.notice(
    f"It needs {traced_peak:.0f} times the input's memory, and the plain form {plain_peak:.0f} times.",
    2 * traced_peak < plain_peak,
)

# %% [markdown]
# ## What cannot be traced
#
# A function that looks at its input's values has no single tape. It still trains, in its plain form. But it
# has no formula, and the error names the line. To choose element by element, use `F.where`. It takes both
# branches as operands, so the choice is a step like any other.


# %%
class Peeking(nn.Activation):
    def forward(self, x: mg.Tensor) -> mg.Tensor:
        return F.tanh(x) if x.max() > 1 else x


class Choosing(nn.Activation):
    def forward(self, x: mg.Tensor) -> mg.Tensor:
        return F.where(x > 1, F.tanh(x), x)


for activation in (Peeking(), Choosing()):
    try:
        print(activation.formula())
    except ValueError as error:
        print("No formula:", str(error).rpartition(": ")[2])  # the reason, without the file and line

# %% [markdown]
# ## Summary
#
# - A tracer calls a function on stand-ins, and keeps the list of its steps.
# - One trace has many readers. Each is a loop that gives the steps another kind of value.
# - Fusing saves no arithmetic. It saves memory, and the trips to it.
#
# **To think about.** minigrad calls your function on stand-ins at every forward pass. It could trace once,
# and keep the tape for ever. What would that save? Which functions would then give wrong results?
#
# **Further reading.** *Autodidax*, in JAX's documentation, builds a whole library on tracing. Our tracer is
# `minigrad/core/trace.py`, and `minigrad/kernels/replay.py` is its replay in blocks.
