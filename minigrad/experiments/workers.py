"""Sharing independent runs among processes: those of a pool on this machine, or the ranks of MPI."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

_work: Any = None  # in a pool's process: the function to call, which was sent there once
# loky would replace a process that has grown by 300 MB, but ours keep data and freed memory on purpose.
_LOKY_SETTINGS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


def shares(costs: Sequence[float], count: int) -> list[list[int]]:
    """Deal the tasks out, the slowest first, each to whoever has least so far."""
    hands: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for task in sorted(range(len(costs)), key=lambda task: -costs[task]):
        lightest = min(range(count), key=lambda i: (loads[i], len(hands[i])))
        hands[lightest].append(task)
        loads[lightest] += costs[task]
    return [sorted(hand) for hand in hands]


@contextmanager
def pool_for(
    work: Callable[[Any], Any], count: int, environment: dict[str, str] | None = None
) -> Iterator[Callable[[Any], Future[Any]]]:
    """Gives `submit(task)`. The processes end with the block, or with this process, whatever they are doing.

    loky's pool can send a lambda or a notebook's function, and does not run the user's script again.
    It needs psutil to kill a process together with those that it has started.
    """
    import loky

    environment = _LOKY_SETTINGS | (environment or {})
    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=(work, lifeline), env=environment)
    futures: list[Future[Any]] = []

    def submit(task: Any) -> Future[Any]:
        futures.append(pool.submit(_call, task))
        return futures[-1]

    try:
        yield submit
    finally:
        pool.shutdown(kill_workers=not all(future.done() for future in futures))
        our_end.close()


def _start(work: Callable[[Any], Any], lifeline: Any) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    if sys.platform == "linux":  # a loop in C keeps that thread waiting, so let the pipe send a fatal SIGIO
        import fcntl

        with suppress(OSError):
            own_copy = os.open(f"/proc/self/fd/{lifeline.fileno()}", os.O_RDONLY | os.O_NONBLOCK)
            fcntl.fcntl(own_copy, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(own_copy, fcntl.F_SETFL, os.O_ASYNC)


def _end_with(lifeline: Any) -> None:
    """The pipe closes with the parent. An orphan would keep its folder locked against the next command."""
    with suppress(OSError):
        while threading.main_thread().is_alive() and not lifeline.poll(0.5):
            pass
        lifeline.poll(1)  # time for an orderly end, but not for a thread that some task left running
    os._exit(1)


def _call(task: Any) -> Any:
    return _work(task)
