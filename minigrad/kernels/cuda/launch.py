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
    values = [_as_argument(argument, first.dtype.type) for argument in (threads, *arguments)]
    assert all(value.flags.c_contiguous for value in values), f"{name} got a strided array"
    kernel = _compiled(xp(first), file, steps, name, options(first.dtype.name, **macros))
    if threads:  # CUDA refuses an empty grid
        kernel((-(-threads // _BLOCK),), (_BLOCK,), tuple(values))


def _as_argument(value: Any, real: Any) -> Any:
    if isinstance(value, (int, np.integer)):
        return np.int64(value)
    return real(value) if isinstance(value, float) else value


def options(dtype: str, **macros: int) -> tuple[str, ...]:
    return f"-DREAL={_REALS[dtype]}", *(f"-D{name}={value}" for name, value in macros.items())


def source(file: str, steps: str = "") -> str:
    """The file behind `common.cuh`, with the steps of a trace pasted in."""
    common, own = (Path(__file__).with_name(name).read_text("utf-8") for name in ("common.cuh", file))
    return common + own.replace('#include "steps"', steps)


@functools.lru_cache(maxsize=512)
def _compiled(cupy: Any, file: str, steps: str, name: str, options: tuple[str, ...]) -> Any:
    return cupy.RawKernel(source(file, steps), name, options)
