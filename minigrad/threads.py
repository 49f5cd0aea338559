"""How many threads minigrad may use: as many as NumPy's BLAS, which leaves the user in charge."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lent = 0  # while a kernel holds BLAS to one thread: the number that BLAS had


@functools.cache
def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def thread_count() -> int:
    """How many threads NumPy's BLAS may use, and so the kernels."""
    return _lent or min((blas.num_threads or 1 for blas in _blas()), default=0) or os.cpu_count() or 1


@contextmanager
def blas_on_one_thread() -> Iterator[None]:
    global _lent
    counts = [blas.num_threads for blas in _blas()]
    _lent = thread_count()
    try:
        for blas in _blas():
            blas.set_num_threads(1)
        yield
    finally:
        for blas, count in zip(_blas(), counts, strict=True):
            blas.set_num_threads(count)
        _lent = 0
