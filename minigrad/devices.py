"""What this machine has to compute on, and what to install to use it."""

import functools
import importlib.util
import os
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
        lacks_cupy, on_colab = (
            isinstance(error.__cause__, ModuleNotFoundError),
            "COLAB_RELEASE_TAG" in os.environ,
        )
        driver = _major_version(["nvidia-smi"], r"CUDA Version: (\d+)")
        if on_colab and driver is None:
            raise backend.DeviceError("on Colab, pick a GPU under Runtime > Change runtime type") from error
        if driver is None or not lacks_cupy:
            raise
        raise backend.DeviceError(
            f"found a driver for CUDA {driver}, but no CuPy: {_advice(driver)}"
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


def _advice(driver: int) -> str:
    """CuPy must match the toolkit that it uses, and that may be older than the driver but not newer."""
    if driver < 12:
        return "install a newer driver first"
    home = os.environ.get("CUDA_PATH", "/usr/local/cuda")  # where CuPy looks too
    nvcc = shutil.which("nvcc") or str(Path(home, "bin", "nvcc"))
    toolkit = _major_version([nvcc, "--version"], r"release (\d+)")
    if toolkit in (12, 13) and toolkit <= driver:
        return f"`pip install cupy-cuda{toolkit}x` suits the CUDA Toolkit {toolkit} that is here"
    return (
        f'`pip install "cupy-cuda{min(driver, 13)}x[ctk]"` brings it, with the CUDA libraries that it needs'
    )


def _major_version(command: list[str], pattern: str) -> int | None:
    try:
        text = subprocess.run(command, capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(pattern, text)
    return int(found[1]) if found else None
