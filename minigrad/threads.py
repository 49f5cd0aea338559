"""How many threads minigrad may use: as many as NumPy's BLAS, which leaves the user in charge."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_limit = 0  # ours, for a BLAS that threadpoolctl cannot steer, such as Apple's Accelerate
_lock = threading.Lock()
_holders: set[int] = set()  # the threads whose kernels hold BLAS to one thread
_lent: list[int] = []  # meanwhile, the number that each BLAS had


@functools.cache
def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def cores() -> set[int]:
    """The cores that this process may run on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def users_limit() -> int:
    """What the environment asks for, or 0."""
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), 0)


def thread_count() -> int:
    with _lock:
        counts = _lent or [blas.num_threads or 1 for blas in _blas()]
        return min(counts, default=0) or _limit or users_limit() or len(cores())


def set_limit(count: int) -> None:
    global _limit
    _limit = count
    for blas in _blas():
        blas.set_num_threads(count)


@contextmanager
def limited_to(count: int) -> Iterator[None]:
    global _limit
    from threadpoolctl import threadpool_limits

    former, _limit = _limit, count
    try:
        with threadpool_limits(count, user_api="blas"):
            yield
    finally:
        _limit = former


@contextmanager
def blas_on_one_thread() -> Iterator[None]:
    """The last thread to leave gives BLAS its count back. If Ctrl-C prevents that, the next call does."""
    try:
        with _lock:
            _holders.add(threading.get_ident())
            _lent[:] = _lent or [blas.num_threads or 1 for blas in _blas()]
            for blas in _blas():
                blas.set_num_threads(1)
        yield
    finally:
        with _lock:
            _holders.discard(threading.get_ident())
            if not _holders:
                for blas, count in zip(_blas(), _lent, strict=False):
                    blas.set_num_threads(count)
                _lent.clear()
