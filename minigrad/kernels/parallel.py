"""Sharing blocks of work among threads.

NumPy runs element-wise work on one core, and releases the GIL while it does, so Python threads can
take a block each. That fails next to a threaded BLAS, whose idle threads spin on the other cores
after every product. So while a kernel runs, BLAS is held to one thread and products are split over
our threads too. There are as many of those as BLAS had, which leaves the user in charge through
OMP_NUM_THREADS or threadpoolctl.

Blocks write to separate memory, and their sums are added in a fixed order. No result depends on
which thread took which block.
"""

import contextvars
import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

import numpy as np

from minigrad.backend import Array, xp
from minigrad.core.threads import blas_is_threaded, blas_on_one_thread, thread_count
from minigrad.kernels.allocator import keep_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 1 << 18  # elements: enough that threads rarely wait for the GIL, few enough to stay in cache
_GPU_BLOCK = 1 << 25  # a GPU wants few, large calls; this only bounds the scratch memory
# NumPy copies rows that are shorter than its buffer before it works on them, which our blocks do not need.
_UFUNC_BUFFER = 1024
_MOST_THREADS = 16  # beyond this they would queue for the GIL
_SMALL_PRODUCT = 1 << 22  # multiplications that one core does in the time it takes to wake another

_sharing = contextvars.ContextVar("sharing", default=False)  # true inside a block, which shares no further


@functools.cache
def _helpers(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits no threads.

    A larger pool would slowly fill with spare threads, and malloc keeps freed memory for each of them.
    """
    return ThreadPoolExecutor(threads - 1, thread_name_prefix="minigrad")


def each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    like: Array,
    most: int = _MOST_THREADS,
    products: bool = True,
) -> list[Result]:
    """`[work(item) for item in items]`, on up to `most` threads if `like` is on the CPU.

    `products` says whether the work calls BLAS.
    """
    if xp(like) is not np or _sharing.get():
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = deque(range(len(items)))  # threads may share a deque; without the GIL, not an iterator

    def drain() -> None:
        _sharing.set(True)  # both settings end with this thread's copy of the context
        np.setbufsize(_UFUNC_BUFFER)
        try:
            while queue:
                try:
                    position = queue.popleft()
                except IndexError:  # another thread took the last one
                    break
                results[position] = work(items[position])
        finally:
            queue.clear()  # after an error or Ctrl-C, leave the others nothing to start

    def help_out() -> None:
        with blas_on_one_thread() if blas_is_threaded() else nullcontext():
            drain()  # with MKL or OpenMP, the caller's limit does not reach this thread

    keep_freed_memory()
    if len(items) == 1:  # holding BLAS takes as long as a small layer's arithmetic
        with blas_on_one_thread() if products else nullcontext():
            contextvars.copy_context().run(drain)
        return results
    with blas_on_one_thread():
        helpers, threads = [], min(thread_count(), _MOST_THREADS)
        try:
            with suppress(RuntimeError):  # once the main thread has ended, Python starts no more tasks
                for _ in range(min(threads, most, len(items)) - 1):
                    pool = _helpers(os.getpid(), threads)
                    helpers.append(pool.submit(contextvars.copy_context().run, help_out))
            contextvars.copy_context().run(drain)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def spans(count: int, item_size: int, like: Array | None, block: int = BLOCK) -> list[slice]:
    """Cut `count` items into even runs of at most `block` elements, or of one item. None is like the CPU."""
    per_run = max(1, (block if xp(like) is np else _GPU_BLOCK) // max(item_size, 1))
    return split(count, -(-count // per_run))


def split(count: int, parts: int) -> list[slice]:
    parts = min(parts, count)
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` for two matrices, with the longer side of the result split among the threads."""
    (rows, inner), columns = a.shape, b.shape[1]
    if a.size * columns < _SMALL_PRODUCT // 16 or rows == 1 or xp(a) is not np:  # one row: see im2col
        return a @ b
    work = max(rows, 16) * inner * columns  # with few rows, the time goes into reading b
    out = np.empty((rows, columns), np.result_type(a, b))
    parts = max(1, min(thread_count(), _MOST_THREADS, work // _SMALL_PRODUCT))
    if rows >= columns:
        each(lambda s: np.matmul(a[s], b, out=out[s]), split(rows, parts), a)
    else:
        each(lambda s: np.matmul(a, b[:, s], out=out[:, s]), split(columns, parts), a)
    return out


def matmuls(a: Array, b: Array) -> Array:
    """`a @ b` where one or both are stacks of matrices, with the stack split among the threads."""
    count = len(a if a.ndim == 3 else b)
    out = np.empty((count, a.shape[-2], b.shape[-1]), a.dtype)
    runs = spans(count, max(a.size, b.size, out.size) // count, a)
    each(lambda s: np.matmul(a[s] if a.ndim == 3 else a, b[s] if b.ndim == 3 else b, out=out[s]), runs, a)
    return out
