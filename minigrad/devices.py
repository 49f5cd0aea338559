"""What this machine has to compute on, and what to install to use it."""

import functools
import importlib.util
import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from minigrad import backend


@functools.cache
def cpu_name() -> str:
    info = Path("/proc/cpuinfo").read_text("utf-8") if Path("/proc/cpuinfo").exists() else ""
    facts = dict(re.findall(r"^(model name|cpu family)\s*: (.*)$", info, re.MULTILINE))
    name = facts.get("model name") or platform.processor() or platform.machine()
    name += f", family {facts['cpu family']}" if "cpu family" in facts else ""
    return name + (", AVX-512" if "avx512f" in info else "")


def describe_cpu() -> str:
    from threadpoolctl import threadpool_info

    blas = [lib for lib in threadpool_info() if lib["user_api"] == "blas"]
    threads = "".join(f", {lib['internal_api']} on {lib['num_threads']} threads" for lib in blas)
    return f"{cpu_name()}; NumPy {np.__version__}{threads}"


def describe_gpus() -> str:
    """The GPUs that CuPy finds. If it finds none, the DeviceError says which package suits the driver."""
    try:
        cupy = backend.module_for("cuda")
    except backend.DeviceError as error:
        driver = _driver_version()
        if driver is None or not isinstance(error.__cause__, ModuleNotFoundError):
            raise
        advice = (
            f'`pip install "cupy-cuda{min(driver, 13)}x[ctk]"`' if driver >= 12 else "a newer driver first"
        )
        raise backend.DeviceError(
            f"found a driver for CUDA {driver}, but no CuPy: install {advice}"
        ) from error
    runtime = cupy.cuda.runtime
    cards = [runtime.getDeviceProperties(i) for i in range(runtime.getDeviceCount())]
    names = [f"{card['name'].decode()} ({card['totalGlobalMem'] / 2**30:.0f} GiB)" for card in cards]
    return f"{', '.join(names)}; CuPy {cupy.__version__}"


def describe_mpi() -> str:
    """Looks without importing, since that would start MPI."""
    launcher = shutil.which("mpiexec") or shutil.which("srun")
    if not importlib.util.find_spec("mpi4py"):
        return f"not usable: `pip install mpi4py{'' if launcher else ' mpich'}` adds it"
    return f"mpi4py, with {launcher}" if launcher else "mpi4py, but no mpiexec: `pip install mpich` has one"


def _driver_version() -> int | None:
    """The newest CUDA that NVIDIA's driver supports, by its major number."""
    try:
        text = subprocess.run(["nvidia-smi"], capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"CUDA Version: (\d+)", text)
    return int(found[1]) if found else None
