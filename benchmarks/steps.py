"""Timing a whole step against the peers: each side in its own process, in turns, on the same threads."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np


def machine(threads: int) -> dict[str, Any]:
    from minigrad.train import devices

    names = [name for name in ("numpy", "torch", "jax", "autograd", "mygrad") if find_spec(name)]
    facts = {"cpu": devices.cpu_name(), "threads": threads, "python": platform.python_version()}
    return facts | {name: version(name) for name in names}


def environment(threads: int) -> dict[str, str]:
    """The same thread count for all, and OpenBLAS free to pick its best kernels for this CPU."""
    kept = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return kept | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))


@contextmanager
def started(
    row: str, peers: Sequence[str], dtype: str, threads: int, module: str = "sides"
) -> Iterator[tuple[dict[str, Any], dict[str, dict[str, float]]]]:
    """All sides' processes after one step, and ‖ours - theirs‖ / ‖theirs‖ for each result of each peer."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        workers = {}
        for side in ("minigrad", *peers):
            command = [sys.executable, "-m", f"benchmarks.{module}", side, row, folder, dtype]
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            workers[side] = stack.enter_context(subprocess.Popen(command, env=environment(threads), **pipes))
            _reply(workers[side])
        ours, *others = (dict(np.load(Path(folder, f"{side}.npz"))) for side in workers)
        yield workers, {peer: _differences(ours, theirs) for peer, theirs in zip(peers, others, strict=True)}


def _differences(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, float]:
    return {
        key: float(np.linalg.norm(ours[key] - value) / (np.linalg.norm(value) or 1))
        for key, value in theirs.items()
    }


def check(row: str, threads: int) -> float:
    """PyTorch must give the same loss and gradients. In float32 near-ties in ReLU would blur that."""
    with started(row, ["eager"], "float64", threads) as (_, differences):
        worst = float(np.max(list(differences["eager"].values())))
    if not worst < 1e-9:
        raise RuntimeError(f"{row}: the two sides differ in float64: {differences}")
    return worst


def compare(
    row: str, threads: int, turns: int, seconds: float, peers: Sequence[str], module: str = "sides"
) -> dict[str, Any]:
    """Each side's median time for a step in float32, its peak memory, and our ratio to the fastest peer."""
    peers = [peer for peer in peers if peer != "jax" or find_spec("jax")]
    with started(row, peers, "float32", threads, module) as (workers, differences):
        for peer, found in differences.items():
            if not found["output"] < 1e-4:
                raise RuntimeError(f"{row}: {peer}'s output differs by {found['output']:.2g} in float32")
        replies: dict[str, list[Any]] = {side: [] for side in workers}
        for _ in range(turns):
            for side, worker in workers.items():
                time.sleep(0.25)  # until the other side's idle threads stop spinning
                print(seconds, file=worker.stdin, flush=True)
                replies[side].append(_reply(worker))
    ms = {side: 1e3 * statistics.median(t for r in rs for t in r["seconds"]) for side, rs in replies.items()}
    peaks = {side: rs[-1]["peak_mib"] for side, rs in replies.items()}
    return {"ms": ms, "ratio": ms["minigrad"] / min(ms[peer] for peer in peers), "peak_mib": peaks}


def _reply(worker: Any) -> Any:
    line = worker.stdout.readline()
    if not line:
        raise RuntimeError(f"`{' '.join(worker.args[1:5])}` stopped; its error is above")
    return json.loads(line)
