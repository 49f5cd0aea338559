"""A trace's fast form on a GPU: its steps as CUDA, for one launch forward and one backward."""

import functools
from typing import Any

from minigrad.backend import Array, xp
from minigrad.core.trace import Trace
from minigrad.kernels.blocked import Layout
from minigrad.kernels.cuda.launch import THREADS, launch
from minigrad.kernels.graph import Gradients, Result, Wanted
from minigrad.kernels.memory import inverse

_BETWEEN = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "bitwise_and": "&&",
    "bitwise_or": "||",
}
_BETWEEN |= {
    "less": "<",
    "greater": ">",
    "less_equal": "<=",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_SAME = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh erf erfc floor ceil rint".split()  # noqa: SIM905
_SPELLINGS = {
    **{name: f"{{}} {sign} {{}}" for name, sign in _BETWEEN.items()},
    **{name: f"{name}({{}})" for name in _SAME},
    **{"negative": "-{}", "invert": "!{}", "astype": "{}", "absolute": "fabs({})", "arctan": "atan({})"},
    **{
        "power": "pow({}, {})",
        "clip": "clip({}, {}, {})",
        "where": "{} ? {} : {}",
        "isfinite": "{0} - {0} == 0",
    },
    **{"maximum": "{0} > {1} || {0} != {0} ? {0} : {1}", "minimum": "{0} < {1} || {0} != {0} ? {0} : {1}"},
    "sign": "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
}


def can_spell(trace: Trace) -> bool:
    floats = {step.dtype for step in trace.steps if step.dtype.kind == "f"}
    return len(floats) == 1 and all(step.name in _SPELLINGS for step in trace.steps if step.args)


@functools.lru_cache(maxsize=256)
def source(trace: Trace) -> str:
    """The two functions that `activation.cu` includes. A number that changes leaves them as they are."""
    grad = len(trace.gradients)
    numbers = [place for place, step in enumerate(trace.steps) if step.name == "number"]
    names = {0: "x", grad: "grad"} | {place: f"numbers[{i}]" for i, place in enumerate(numbers)}
    names |= {place: f"w[{place - 1} * stride]" for place in range(1, grad)}

    def body(result: int, sums: list[int]) -> str:
        lines = []
        for place, _ in trace.schedule([result, *sums], numbers):
            name, dtype, args, _value = trace.steps[place]
            names[place], kind = f"v{place}", "bool" if dtype.kind == "b" else "real"
            lines.append(f"const {kind} v{place} = {_SPELLINGS[name].format(*map(names.get, args))};")
        lines += [f"total[{j}] += {names[place]};" for j, place in enumerate(sums)]
        return " {\n    " + "\n    ".join([*lines, f"return {names[result]};"]) + "\n}\n"

    start = "__device__ inline real {}(real x, const real* w, int64 stride, const real* numbers{})".format
    backward = start("gradients", ", real grad, real* total") + body(trace.gradients[0], trace.gradients[1:])
    return start("value", "") + body(trace.value, []) + backward


def activate(trace: Trace, x: Array, weights: Array, recording: bool) -> Result:
    """The same as `blocked.activate`."""
    cupy, layout, size = xp(x), Layout.known(x.shape, x.strides, weights.shape), len(trace.gradients) - 1
    order, functions = layout.order, layout.functions

    def as_matrix(array: Array) -> Array:  # with the functions last; behind our own layers this is no copy
        return cupy.ascontiguousarray(array.transpose(order))

    numbers = _numbers_on_device(cupy, cupy.cuda.Device().id, trace, x.dtype)
    table = cupy.ascontiguousarray(weights.transpose(x.ndim, *order)) if size else numbers
    run = functools.partial(launch, "activation.cu", steps=source(trace), SIZE=size)
    y = layout.empty(x)
    run("activate", x.size, as_matrix(x), table, numbers, functions, y.transpose(order))

    def backward(grad: Array, wanted: Wanted) -> Gradients:
        # Enough threads for each function to fill the GPU, and few enough to keep their sums smaller than x
        lanes = max(1, min(THREADS // functions, x.size // functions // (2 * size))) if size else x.size
        dx, sums = layout.empty(x), cupy.empty((size, lanes, functions), x.dtype)
        given = as_matrix(x), table, numbers, functions, as_matrix(grad), x.size
        run("activate_backward", lanes * functions, *given, dx.transpose(order), sums)
        return dx, sums.sum(1).reshape(table.shape).transpose(inverse([x.ndim, *order])) if wanted[
            1
        ] else None

    return y, backward


@functools.lru_cache(maxsize=256)
def _numbers_on_device(cupy: Any, device: int, trace: Trace, dtype: Any) -> Array:
    return cupy.asarray([*(step.value for step in trace.steps if step.name == "number"), 0], dtype)
