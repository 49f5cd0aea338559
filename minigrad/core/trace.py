"""Tracing: run an element-wise function on stand-ins, and keep the list of its steps.

The stand-ins travel inside ordinary tensors. So the engine records its graph as ever, and walking that back
notes the steps of the gradients too. A trace has four readers: `kernels/replay.py` for the CPU,
`kernels/cuda/activation.py` for a GPU, `nn/formulas.py` for text, and `export/activations.py` for PyTorch.

The function runs at every call, so a trace is never stale. Only the walk back is saved, where the steps
and the graph are those of an earlier call.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minigrad.core.engine import grad
from minigrad.core.modes import Switch
from minigrad.core.stand_ins import Symbol, Tape, Untraceable, ufunc_named
from minigrad.core.tensor import Tensor

_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
_known: dict[Any, "Trace"] = {}


class Step(NamedTuple):
    name: str  # a ufunc's, or "where", "clip", "astype", "input" or "number"
    dtype: Any
    args: tuple[int, ...]  # earlier steps
    value: Any  # of a number


@dataclass(frozen=True, eq=False)
class Trace:
    """The first steps are the inputs: x, each cell of the other tensors, and the gradient of the value."""

    steps: list[Step]
    value: int
    gradients: list[int]  # for x and each of those cells, at one element

    def schedule(self, outputs: Sequence[int], known: Collection[int] = ()) -> Iterator[tuple[int, set[int]]]:
        """The steps behind `outputs`, each with those whose values are no longer needed after it.

        They come depth first. So one term of a sum is done before the next starts, and few values are alive.
        """
        order: dict[int, None] = {}
        done, stack = {*known, *range(len(self.gradients) + 1)}, list(outputs)[::-1]
        while stack:
            if missing := [
                arg for arg in self.steps[stack[-1]].args if arg not in done and stack[-1] not in done
            ]:
                stack += missing[::-1]
            elif (place := stack.pop()) not in done:
                order[place] = None
                done.add(place)
        last = {arg: place for place in order for arg in self.steps[place].args if arg in order}
        for place in order:
            yield place, {arg for arg in self.steps[place].args if last.get(arg) == place} - {*outputs}

    def replay(self, inputs: Sequence[Any], outputs: Sequence[int], take: Callable[..., Any]) -> list[Any]:
        """The values of `outputs`, where `take(step, *values)` gives the value of one step."""
        values = dict(enumerate(inputs))
        for place, spent in self.schedule(outputs):
            values[place] = take(self.steps[place], *(values[arg] for arg in self.steps[place].args))
            for arg in spent:
                del values[arg]
        return [values[place] for place in outputs]


def trace(
    function: Callable[..., Any], x: Any, *weights: Any, shared: Any = (), finite: bool = False
) -> Trace:
    """`function(x, *weights, *shared)`, for tensors like these. Whatever a stand-in cannot do raises.

    `weights` have the axes of x, and may have more behind them. `shared` tensors are the same for all
    elements. A gradient that is not recorded is 0. With `finite`, the gradients take no care of ∞ and NaN.
    """
    tape = Tape(finite)
    symbols = [tape.input(t.dtype, x.shape, t.shape[x.ndim :]) for t in (x, *weights)]
    symbols += [tape.input(t.dtype, (), t.shape) for t in shared]
    seed = Tensor(tape.input(x.dtype, x.shape))
    leaves = [Tensor(s, t.requires_grad) for s, t in zip(symbols, (x, *weights, *shared), strict=True)]
    with Switch(plain=True, reached=None):
        y = function(*leaves)
        if not isinstance(getattr(y, "data", None), Symbol) or (y.shape, y.dtype) != (x.shape, x.dtype):
            raise Untraceable("it does not compute a tensor like x from x")
        graph = _graph(y, leaves)
        key = graph and (graph, finite, tuple(tape.steps), tuple(tape.moves), y.data.cells.item())
        if key and (known := _known.get(key)):
            return known
        tape.in_backward, moving = True, [leaf for leaf in leaves if leaf.requires_grad]
        found = dict(zip(moving, grad(y, moving, seed), strict=True)) if y.requires_grad else {}
    parts = [found[leaf].data if leaf in found else np.zeros_like(leaf.data) for leaf in leaves]
    cells = [cell for part in parts for cell in y.data._symbol(part, part.dtype).cells.flat]
    result = simplified(Trace([Step(*step) for step in tape.steps], y.data.cells.item(), cells))
    if len(_known) >= 256:
        _known.clear()
    _known[key] = result
    return result


def _graph(y: Tensor, leaves: list[Tensor]) -> tuple[Any, ...]:
    """All that decides the walk back, beside the steps. Nothing, if a user's rule may read anything else."""
    places, nodes, found, ours = {y: 0}, [y], [], True
    for node in nodes:
        if not node.parents and node.requires_grad and not any(node is leaf for leaf in leaves):
            raise Untraceable("it uses a parameter that is not among its weights")
        nodes += [p for p in dict.fromkeys(node.parents) if p.requires_grad and p not in places]
        places.update(zip(nodes[len(places) :], range(len(places), len(nodes)), strict=True))
        rule = node._rules[0] if isinstance(node._rules, list) else node._rules
        ours &= rule is None or getattr(rule, "__module__", "").startswith("minigrad.")
        cells = node.data.cells.tolist() if isinstance(node.data, Symbol) else None
        found.append((getattr(rule, "__code__", None), str(cells), *map(places.get, node.parents)))
    return tuple(found) if ours else ()


def simplified(raw: Trace, weights: Sequence[float] = ()) -> Trace:
    """Without the steps that change nothing or take only numbers, and with whole powers as products.

    Given `weights` become numbers, for a formula. There a product with 0 is 0.
    """
    tape = Tape()
    numbers: dict[int, Any] = {}

    def take(step: Step, *args: int) -> int:
        name, dtype, _, value = step
        if args and all(arg in numbers for arg in args):
            given = [numbers[arg] for arg in args]
            with np.errstate(all="ignore"):
                name, args, value = "number", (), given[0] if name == "astype" else ufunc_named(name)(*given)
        if name == "number":
            number = dtype.type(value)
            numbers[place := tape.step(name, dtype, (), number.item())] = number
            return place
        if name in ("add", "multiply") and args[0] in numbers:
            args = args[::-1]
        if name in _NEUTRAL and numbers.get(args[1]) == _NEUTRAL[name]:
            return args[0]
        if name == "multiply" and len(weights) and numbers.get(args[1]) == 0:
            return args[1]
        if name == "power" and numbers.get(args[1]) in range(9):
            factors = [args[0]] * int(numbers[args[1]]) or [take(Step("number", dtype, (), 1))]
            return functools.reduce(lambda *pair: tape.step("multiply", dtype, pair), factors)
        return tape.step(name, dtype, args)

    inputs = [tape.step(*step) for step in raw.steps[: len(raw.gradients) + 1]]
    for place, weight in enumerate(weights, 1):
        inputs[place] = take(Step("number", raw.steps[place].dtype, (), weight))
    value, *gradients = raw.replay(inputs, [raw.value, *raw.gradients], take)
    return Trace([Step(*step) for step in tape.steps], value, gradients)
