"""Compiling and starting a kernel."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array, xp

THREADS = 1 << 18  # about what a large GPU runs at once
_BLOCK = 256  # threads
_REALS = {"float32": "float", "float64": "double"}


def launch(
    file: str, name: str, threads: int, *arguments: Array | float, steps: str = "", **macros: int
) -> None:
    """Run `name(threads, *arguments)` on that many threads. `real` is the first argument's dtype.

    CuPy hands a kernel an array's address and nothing else, so every array must be contiguous.
    """
    first: Any = arguments[0]
    real = first.dtype.type
    values = tuple([_as_argument(argument, real) for argument in (threads, *arguments)])
    kernel = _compiled(xp(first), file, steps, name, real, **macros)
    if threads:  # CUDA refuses an empty grid
        kernel((-(-threads // _BLOCK),), (_BLOCK,), values)


def _as_argument(value: Any, real: Any) -> Any:
    if isinstance(value, (int, np.integer)):
        return np.int64(value)
    if isinstance(value, float):
        return real(value)
    assert value.flags.c_contiguous, "a kernel got a strided array"
    return value


def source(file: str, steps: str = "") -> str:
    """The file behind `common.cuh`, with the steps of a trace pasted in."""
    common, own = (Path(__file__).with_name(name).read_text("utf-8") for name in ("common.cuh", file))
    return common + own.replace('#include "steps"', steps)


@functools.lru_cache(maxsize=512)
def _compiled(cupy: Any, file: str, steps: str, name: str, real: Any, **macros: int) -> Any:
    return cupy.RawKernel(source(file, steps), name, options(real.__name__, **macros))


def options(dtype: str, **macros: int) -> tuple[str, ...]:
    return f"-DREAL={_REALS[dtype]}", *(f"-D{name}={value}" for name, value in macros.items())
