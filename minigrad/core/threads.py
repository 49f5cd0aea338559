"""How many threads minigrad may use: as many as NumPy's BLAS, which leaves the user in charge.

OpenBLAS with its own threads has one count for the whole process. MKL and builds on OpenMP have one for
each thread that calls them.
"""

import functools
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Unsteered:
    """Keeps our own limit, or 0, where threadpoolctl cannot steer the BLAS, as with Apple's Accelerate."""

    num_threads, threading_layer = 0, "pthreads"  # one count for the process

    def set_num_threads(self, count: int) -> None:
        self.num_threads = count


@dataclass(slots=True)
class _Change:
    before: int
    after: int
    by_kernel: bool


_UNSTEERED = [_Unsteered()]
_lock = threading.Lock()
_changes: dict[Any, dict[Any, _Change]] = defaultdict(dict)  # for each count, by owner, the oldest first


@functools.cache
def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return [lib for lib in ThreadpoolController().select(user_api="blas").lib_controllers if lib.num_threads]


def cores() -> set[int]:
    """The cores that this process may run on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def users_limit() -> int:
    """What the environment asks for, or 0."""
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), 0)


def thread_count() -> int:
    """As many as BLAS has, or had before kernels took them."""
    counts = []
    with _lock:
        for blas in _blas() or _UNSTEERED:
            count = blas.num_threads
            for change in reversed(_changes_of(blas).values()):
                if not change.by_kernel:
                    break
                count = change.before
            counts.append(count)
    return min(counts) or users_limit() or len(cores())


def set_limit(count: int) -> None:
    with _lock:
        for blas in _blas() or _UNSTEERED:
            _set(blas, count)


def blas_on_one_thread() -> AbstractContextManager[None]:
    """For a kernel. If Ctrl-C keeps it from giving the threads back, this thread's next call does that."""
    return limited_to(1, by_kernel=True)


def blas_is_threaded() -> bool:
    """Whether a product in this thread would start others."""
    return any(blas.num_threads > 1 for blas in _blas())


@contextmanager
def limited_to(count: int, by_kernel: bool = False) -> Iterator[None]:
    owner = threading.get_ident() if by_kernel else object()
    libraries = _blas() or _UNSTEERED
    try:
        with _lock:
            for blas in libraries:
                before = blas.num_threads
                _changes_of(blas).setdefault(owner, _Change(before, count, by_kernel))
                if before != count:
                    _set(blas, count)
        yield
    finally:
        with _lock:
            for blas in libraries:
                if owner in (changes := _changes_of(blas)):
                    _undo(blas, changes, owner)


def _undo(blas: Any, changes: dict[Any, _Change], owner: Any) -> None:
    """Threads leave in any order. One that leaves early hands the count that it found to the next.

    A count that the user has raised meanwhile stays.
    """
    owners, change = list(changes), changes[owner]
    if owner != owners[-1]:
        heir = changes[owners[owners.index(owner) + 1]]
        if heir.before <= change.after:
            heir.before = change.before
    elif change.before != change.after and blas.num_threads <= change.after:
        _set(blas, change.before)
    del changes[owner]


def _changes_of(blas: Any) -> dict[Any, _Change]:
    """The changes that are in force on the count that this thread sees."""
    shared = getattr(blas, "threading_layer", "") == "pthreads"
    return _changes[blas if shared else (blas, threading.get_ident())]


def _set(blas: Any, count: int) -> None:
    """threadpoolctl lets the first thread that sets OpenBLAS's count own it, and ignores all others."""
    import threadpoolctl

    threadpoolctl.OpenBLASController.clear_controlling_thread(force=True)
    blas.set_num_threads(count)
    threadpoolctl.OpenBLASController.clear_controlling_thread()
