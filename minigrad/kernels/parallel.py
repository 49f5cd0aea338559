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
import operator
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
_TINY = 1 << 14  # elements, for which setting up would take as long as the work
_MOST_THREADS = 16  # beyond this they would queue for the GIL
_SMALL_PRODUCT = 1 << 22  # multiplications that one core does in the time it takes to wake another
UNSHARED_PRODUCT = 400_000  # multiplications for which OpenBLAS starts no thread of its own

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
    if xp(like) is not np or _sharing.get() or (len(items) == 1 and like.size < _TINY and not products):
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


def heavy_spans(count: int, item_size: int, like: Array) -> list[slice]:
    """For work that passes over its elements many times. There a quarter of a block is worth two threads."""
    runs = spans(count, item_size, like)
    return split(count, 2) if len(runs) == 1 and count * item_size > BLOCK // 4 and xp(like) is np else runs


def split(count: int, parts: int) -> list[slice]:
    parts = min(parts, count)
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def parts_for(multiplications: int) -> int:
    """How many threads a product of this size is worth."""
    return (
        1
        if multiplications < 2 * _SMALL_PRODUCT
        else min(thread_count(), _MOST_THREADS, multiplications // _SMALL_PRODUCT)
    )


def matmul(a: Array, b: Array, plus: Array | None = None) -> Array:
    """`a @ b + plus` for two matrices and a row. The threads share the longer side of the result."""
    (rows, inner), columns = a.shape, b.shape[1]
    if type(a) is not np.ndarray or (inner > 1 and a.size * columns < UNSHARED_PRODUCT):
        return a @ b if plus is None else operator.iadd(a @ b, plus)

    def multiply(a: Array, b: Array, plus: Array | None, out: Array | None = None) -> Array:
        out = (np.multiply if inner == 1 else np.matmul)(a, b, out=out)  # BLAS would not get that one
        return out if plus is None else np.add(out, plus, out=out)

    if a.size * columns < UNSHARED_PRODUCT or _sharing.get():
        return multiply(a, b, plus)
    work = max(rows, 8) * inner * max(columns, 8)  # with few rows, the time goes into reading b
    if (parts := parts_for(work)) == 1:
        keep_freed_memory()
        with blas_on_one_thread():
            return multiply(a, b, plus)
    out = np.empty((rows, columns), np.result_type(a, b))
    # The caller takes the first run. It is longer by what one core does while the others wake.
    lead = max(rows, columns) * _SMALL_PRODUCT // work
    runs = [slice(s.start and s.start + lead, s.stop + lead) for s in split(max(rows, columns) - lead, parts)]
    if rows >= columns:
        each(lambda s: multiply(a[s], b, plus, out[s]), runs, a)
    else:
        each(lambda s: multiply(a, b[:, s], plus if plus is None else plus[s], out[:, s]), runs, a)
    return out


def matmuls(a: Array, b: Array) -> Array:
    """`a @ b` where one or both are stacks of matrices, with the stack split among the threads."""
    count = len(a if a.ndim == 3 else b)
    out = np.empty((count, a.shape[-2], b.shape[-1]), a.dtype)
    runs = spans(count, max(a.size, b.size, out.size) // count, a)
    each(lambda s: np.matmul(a[s] if a.ndim == 3 else a, b[s] if b.ndim == 3 else b, out=out[s]), runs, a)
    return out
