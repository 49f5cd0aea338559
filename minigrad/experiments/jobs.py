"""What `compare` and `reproduce` share: the limits on their counts, and running many trainings at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from typing import Any

from minigrad.core.threads import VARIABLES, limited_to
from minigrad.experiments.workers import pool_for
from minigrad.guards.arguments import UsageError, check_counts

_MOST = {"seeds": 1000, "jobs": 1000, "steps": 10**6, "width": 10_000, "batch_size": 10_000, "resize": 8192}


def check_sizes(caller: str, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None:
            check_counts(caller, **{name: count})
            if count > _MOST.get(name, count):
                raise UsageError(f"{caller}: {name} must be at most {_MOST[name]:,}, not {count:,}")


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], processes: int, threads: int = 1
) -> Iterator[Any]:
    """Each job with its result, as it is ready."""
    with runner(work, min(processes, len(jobs)), threads) as run:
        yield from run(jobs)


@contextmanager
def runner(work: Callable[[Any], Any], processes: int, threads: int = 1) -> Iterator[Callable[..., Any]]:
    """Gives `run(jobs)`, which is `run_jobs` on processes that last from one call to the next.

    One thread a job is the best use of cores on small networks, and gives the same bits on any number.
    """
    work = partial(_with_threads, threads, work)

    def run(jobs: Sequence[Any]) -> Iterator[Any]:
        futures = {submit(job): job for job in jobs}
        return ((futures[future], future.result()) for future in as_completed(futures))

    if processes < 2:
        yield lambda jobs: ((job, work(job)) for job in jobs)
        return
    environment = dict.fromkeys(VARIABLES, str(threads))  # Apple's Accelerate obeys nothing else
    try:
        with pool_for(work, processes, environment) as submit:
            yield run
    except BrokenExecutor as error:
        raise OSError("a worker process died; the same command goes on from there") from error


def _with_threads(threads: int, work: Callable[[Any], Any], job: Any) -> Any:
    with limited_to(threads):
        return work(job)
