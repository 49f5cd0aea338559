"""Sharing independent runs among processes: those of a pool on this machine, or the ranks of MPI."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any

_work: Any = None  # in a pool's process: the function to call, which was sent there once


def shares(costs: Sequence[float], count: int) -> list[list[int]]:
    """Deal the tasks out, the slowest first, each to whoever has least so far."""
    hands: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for task in sorted(range(len(costs)), key=lambda task: -costs[task]):
        lightest = min(range(count), key=lambda i: (loads[i], len(hands[i])))
        hands[lightest].append(task)
        loads[lightest] += costs[task]
    return [sorted(hand) for hand in hands]


def in_processes(work: Callable[[Any], Any], tasks: Sequence[Any], count: int) -> list[Any]:
    """`work(task)` for every task, on `count` processes that do not outlive this one."""
    if count < 2:
        return [work(task) for task in tasks]
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (work,)) as pool:
        try:
            return [future.result() for future in as_completed([pool.submit(_call, task) for task in tasks])]
        except BaseException as error:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            if isinstance(error, BrokenProcessPool):
                raise OSError("a worker process died; the same command goes on from there") from error
            raise


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    threading.Thread(target=_end_with, args=(multiprocessing.parent_process(),), daemon=True).start()


def _end_with(parent: Any) -> None:
    """An orphan would keep its run's folder locked against the command that resumes it."""
    parent.join()
    os._exit(1)


def _call(task: Any) -> Any:
    return _work(task)
