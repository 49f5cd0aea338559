"""Working as one of several processes under `mpiexec`. Outside it, mpi4py is never imported."""

import os
import time
from typing import Any

from minigrad import backend
from minigrad.backend import Array
from minigrad.core.threads import cores, set_limit, users_limit
from minigrad.guards.arguments import UsageError

__all__ = ["Ranks", "join"]

# How Open MPI, and MPICH with its relatives, tell a process how many there are
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE")
_SRUN_SIZE = "SLURM_STEP_NUM_TASKS"  # not SLURM_NTASKS, which a batch script's single process has too
_PATIENCE = 2.0  # seconds that a failed rank waits to see whether all have failed


class Ranks:
    """This process is number `rank` of `size`. `Ranks()` is one process alone, and needs no MPI."""

    def __init__(self, world: Any = None, local_rank: int = 0) -> None:
        self._world, self._local_rank = world, local_rank
        self.rank: int = 0 if world is None else world.rank
        self.size: int = 1 if world is None else world.size
        self._failures = None if world is None else world.Dup()  # a line that no other message uses

    @property
    def leads(self) -> bool:
        """Rank 0 alone prints and writes."""
        return self.rank == 0

    def sum(self, array: Array) -> Array:
        """A contiguous host array, with every rank's added up in place."""
        if self._world is not None:
            from mpi4py import MPI

            self._world.Allreduce(MPI.IN_PLACE, array)
        return array

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        return value if self._world is None else self._world.bcast(value if self.leads else None)

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value. It sleeps until the last arrives, which may take hours."""
        if self._world is None:
            return [value]
        _all_arrive(self._world, float("inf"))
        return self._world.allgather(value)

    def use(self, device: str) -> None:
        """Check the device, and give the ranks on one machine its GPUs in turn."""
        module = backend.module_for(device)
        if device == "cuda" and self._world is not None:
            module.cuda.Device(self._local_rank % module.cuda.runtime.getDeviceCount()).use()

    def give_up(self, code: int) -> bool:
        """Call this after an error, so that no rank waits for this one. Returns whether to report it.

        A mistake that all ranks met is reported once. Otherwise this process takes the job down as it exits.
        """
        if self._world is None or _all_arrive(self._failures, _PATIENCE):
            return self.leads
        from mpi4py.run import set_abort_status

        set_abort_status(code)
        return True


ALONE = Ranks()


def join() -> Ranks:
    """The ranks that `mpiexec` started, or this process alone. Those on one machine share its cores."""
    started = _started()
    if started < 2:
        return ALONE
    srun = f". srun needs --mpi (see `srun --mpi=list`); for separate runs, unset {_SRUN_SIZE} in each task"
    srun = srun if _SRUN_SIZE in os.environ else ""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the second is mpi4py's word for a missing MPI library
        raise UsageError(
            f"started as one of {started} MPI ranks, but mpi4py cannot be imported ({error}). "
            f"Install it with `pip install mpi4py`, or run without mpiexec{srun}"
        ) from error
    if MPI.COMM_WORLD.size != started:
        raise UsageError(
            f"started as one of {started} MPI ranks, but mpi4py sees {MPI.COMM_WORLD.size}. "
            f"Use the mpiexec of the MPI library that mpi4py loads{srun}"
        )
    machine = MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED)
    mine = cores()
    neighbours = sum(1 for theirs in machine.allgather(mine) if theirs & mine)  # a launcher may pin ranks
    if not users_limit():
        set_limit(max(1, len(mine) // neighbours))
    return Ranks(MPI.COMM_WORLD, machine.rank)


def _started() -> int:
    in_a_shell = "SLURM_PTY_PORT" in os.environ  # `srun --pty bash`, where a typed command runs once
    names = _SIZES if in_a_shell and "PMIX_RANK" not in os.environ else (*_SIZES, _SRUN_SIZE)
    return next((int(size) for name in names if (size := os.environ.get(name, "")).isdecimal()), 1)


def _all_arrive(group: Any, seconds: float) -> bool:
    """A barrier that can time out, and that leaves the core to others while it waits."""
    request, deadline = group.Ibarrier(), time.monotonic() + seconds
    while not request.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
