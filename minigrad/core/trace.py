"""Tracing: run an element-wise function on stand-ins, and keep the list of its steps.

The stand-ins travel inside ordinary tensors. So the engine records its graph as ever, and walking that back
notes the steps of the gradients too. A trace has four readers: `kernels/replay.py` for the CPU,
`kernels/cuda/activation.py` for a GPU, `nn/formulas.py` for text, and `export/activations.py` for PyTorch.

The function runs at every call, so a trace is never stale. Only the walk back is saved, where the steps
and the graph are those of an earlier call.
"""

import functools
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.core.engine import grad
from minigrad.core.modes import Switch
from minigrad.core.stand_ins import Step, Symbol, Tape, Untraceable, ufunc_named
from minigrad.core.tensor import Tensor

_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
_MOST_STEPS = 20_000  # on a tape. Numbers that keep changing would fill it for ever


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
    given = x, *weights, *shared
    kinds = [(t.dtype, t.shape[x.ndim :], True) for t in (x, *weights)]
    kinds += [(t.dtype, t.shape, False) for t in shared]
    tape, (*symbols, seed), known = _workplace(threading.get_ident(), finite, x.ndim, *kinds, kinds[0])
    if len(tape.steps) + len(tape.calls) > _MOST_STEPS:
        _workplace.cache_clear()
    tape.axes, tape.in_backward = x.shape, False
    leaves = [Tensor(symbol, t._requires_grad) for symbol, t in zip(symbols, given, strict=True)]
    with Switch(plain=True, reached=None):
        y = function(*leaves)
        if not isinstance(getattr(y, "data", None), Symbol) or (y.shape, y.dtype) != (x.shape, x.dtype):
            raise Untraceable("it does not compute a tensor like x from x")
        if (graph := _graph(y, leaves)) and graph in known:
            return known[graph]
        tape.in_backward, moving = True, [leaf for leaf in leaves if leaf.requires_grad]
        found = dict(zip(moving, grad(y, moving, Tensor(seed)), strict=True)) if y.requires_grad else {}
    parts = [found[leaf].data if leaf in found else np.zeros_like(leaf.data) for leaf in leaves]
    cells = [cell for part in parts for cell in y.data._symbol(part, part.dtype).cells.flat]
    known[graph] = simplified(Trace(tape.steps, y.data.cells.item(), cells))
    return known[graph]


@functools.lru_cache(maxsize=64)
def _workplace(
    thread: int, finite: bool, axes: int, *kinds: Any
) -> tuple[Tape, list[Symbol], dict[Any, Trace]]:
    """A tape for all functions of such inputs, their stand-ins, and the traces so far by their graphs."""
    tape = Tape(finite)
    return tape, [tape.input(*kind) for kind in kinds], {}


def _graph(y: Tensor, leaves: list[Tensor]) -> tuple[Any, ...]:
    """All that decides the value and the walk back. Nothing, if a user's rule may read anything else."""
    places, nodes, found, ours = {y: 0}, [y], [], True
    for node in nodes:
        data, rules = node.data, node._rules
        if type(data) is not Symbol or not (rules or node is y or any(node is leaf for leaf in leaves)):
            raise Untraceable("it uses a parameter that is not among its weights")
        for parent in node.parents:
            if parent._requires_grad and parent not in places:
                places[parent] = len(nodes)
                nodes.append(parent)
        ours = ours and (not rules or (type(rules) is list and _is_ours(rules[0])))
        found.append((data.serial, ours and rules and rules[0].__code__, *map(places.get, node.parents)))
    return (y.requires_grad, *found) if ours else ()


def _is_ours(rule: Any) -> bool:
    return str(getattr(rule, "__module__", "")).startswith("minigrad.")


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
    return Trace(tape.steps, value, gradients)
