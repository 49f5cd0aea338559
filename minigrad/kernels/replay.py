"""A trace's fast form on the CPU: its steps as two small Python functions, for `blocked.activate`.

On a block, no step waits for memory, and a value that is no longer needed lends its array to the next.
Steps on the weights alone take one row. A weight's gradient is a sum over the rows, and that sum moves in
front of such steps: Σ g·w = w·Σ g. Backward computes forward's values again, unless they are few.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.core.stand_ins import Step, ufunc_named
from minigrad.core.trace import Trace
from minigrad.kernels import blocked, ufuncs
from minigrad.kernels.graph import Result

_MOST_KEPT = 1 << 19  # elements, where they are more than one array


def activate(trace: Trace, x: Array, weights: Array, recording: bool) -> Result:
    kept = _shared_steps(trace) if recording else ()
    few = len({*kept} - {trace.value}) <= 1 or len(kept) * x.size <= _MOST_KEPT
    return blocked.activate(Replay(trace, kept if few else ()), x, weights, None, None)


@functools.lru_cache(maxsize=256)
def _shared_steps(trace: Trace) -> tuple[int, ...]:
    """The steps of forward that backward reads."""
    forward = {place for place, _ in trace.schedule([trace.value]) if trace.steps[place].args}
    read = {arg for place, _ in trace.schedule(trace.gradients, forward) for arg in trace.steps[place].args}
    return tuple(read & forward)


@functools.lru_cache(maxsize=256)
class Replay:
    def __init__(self, trace: Trace, kept: tuple[int, ...]) -> None:
        self.trace, self.kept, self.grad = (
            Trace([*trace.steps], trace.value, trace.gradients),
            kept,
            len(trace.gradients),
        )
        self.is_block: list[bool] = []  # or else a row, or a number
        for place, step in enumerate(trace.steps):
            self.is_block.append(place in (0, self.grad) or any(self.is_block[arg] for arg in step.args))
        self.sums = [self._summed(place) for place in trace.gradients[1:]]
        self.forward = self._compiled(range(self.grad), trace.value, kept)
        self.backward = functools.cache(self._backward)

    def tables(self, weights: Array, count: int) -> Array:
        return np.ascontiguousarray(weights)

    def values(self, x: Array, tables: Array, out: Array) -> Any:
        return self.forward(out, x, *tables[: self.grad - 1])

    def gradients(self, x: Array, kept: Any, tables: Array, grad: Array, dx: Any, wants_dw: bool) -> Any:
        sums = self.backward(dx is not None, wants_dw)(dx, x, *tables[: self.grad - 1], grad, *kept)
        dw = np.empty((len(sums), x.shape[1]), x.dtype)
        for j, total in enumerate(sums):
            dw[j] = total
        return dw

    def _backward(self, wants_dx: bool, wants_dw: bool) -> Callable[..., Any]:
        dx = self.trace.gradients[0] if wants_dx else None
        return self._compiled([*range(self.grad + 1), *self.kept], dx, self.sums if wants_dw else [])

    def _summed(self, place: int) -> int:
        """A new step, for the sum of this one over the rows."""
        name, dtype, args, _ = self.trace.steps[place]
        blocks = [self.is_block[arg] for arg in args]
        if (all(blocks) and name in ("add", "subtract", "negative")) or (name, *blocks) in _BY_A_ROW:
            args = tuple(self._summed(arg) if self.is_block[arg] else arg for arg in args)
        else:
            name, args = "row_sum", (place, 0)
        if (step := Step(name, dtype, args, None)) not in self.trace.steps:
            self.trace.steps.append(step)
            self.is_block.append(False)
        return self.trace.steps.index(step)

    def _compiled(self, given: Sequence[int], written: int | None, returned: Sequence[int]) -> Any:
        """A function of `out` and the `given` steps. It writes one step into `out`, and returns others."""
        steps = self.trace.steps
        names: dict[str, Any] = {}
        lines = [f"def replay(out, {''.join(f'v{place}, ' for place in given)}):"]
        for place, spent in self.trace.schedule([*([] if written is None else [written]), *returned], given):
            name, dtype, args, value = steps[place]
            if name == "number":
                names[f"v{place}"] = np.array(value, dtype)
                continue
            names[name] = ufuncs.OURS.get(name) or ufunc_named(name)
            spent = {arg for arg in spent if self.is_block[arg]}
            spare = [f"v{arg}" for arg in spent if steps[arg].dtype == dtype and self.is_block[place]]
            target = "out" if place == written and self.is_block[place] else [*spare, "None"][0]
            cast = f", {dtype.name!r}" if name == "astype" else ""
            lines.append(f"v{place} = {name}({', '.join(f'v{arg}' for arg in args)}{cast}, out={target})")
            lines += [f"del v{arg}" for arg in spent]
        lines.append(f"if out is not None and v{written} is not out: out[...] = v{written}")
        lines.append(f"return [{', '.join(f'v{place}' for place in returned)}]")
        exec(_code("\n    ".join(lines)), names)
        return np.errstate(all="ignore")(names["replay"])


@functools.lru_cache(maxsize=256)
def _code(source: str) -> Any:
    """The numbers are not in the source, so one that changes compiles nothing anew."""
    return compile(source, "<trace>", "exec")


_BY_A_ROW = {("multiply", True, False), ("multiply", False, True), ("divide", True, False)}
