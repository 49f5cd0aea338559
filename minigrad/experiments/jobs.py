"""What `compare` and `reproduce` share: the limits on their counts, and running many trainings at once."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

from minigrad.checks import check_counts
from minigrad.threads import limited_to
from minigrad.workers import in_processes

_MOST = {"seeds": 1000, "jobs": 1000, "steps": 10**6, "width": 10_000, "batch_size": 10_000, "resize": 8192}


def check_sizes(caller: str, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None:
            check_counts(caller, **{name: count})
            if count > _MOST.get(name, count):
                raise ValueError(f"{caller}: {name} must be at most {_MOST[name]:,}, not {count:,}")


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], processes: int, threads: int = 1
) -> Generator[tuple[Any, Any], None, None]:
    """Each job with its result, as it is ready.

    One thread a job is the best use of cores on small networks, and gives the same bits on any number.
    """
    return in_processes(partial(_with_threads, threads, work), jobs, processes)


def _with_threads(threads: int, work: Callable[[Any], Any], job: Any) -> Any:
    with limited_to(threads):
        return work(job)
