"""What this machine has to compute on, and what to install to use it."""

import functools
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

from minigrad import backend
from minigrad.data.dataset import Dataset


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
    """The GPUs that CuPy can compute on. Otherwise the DeviceError says why, and which package suits."""
    try:
        cupy = backend.module_for("cuda")
    except backend.DeviceError as error:
        driver = _driver()
        if "COLAB_RELEASE_TAG" in os.environ and not driver:
            raise backend.DeviceError("on Colab, pick a GPU under Runtime > Change runtime type") from error
        if not driver or error.__cause__ is None:  # only a failed import has a cause
            raise
        installed = importlib.util.find_spec("cupy")
        problem = error if installed else f"found a driver for CUDA {driver}, but no CuPy"
        raise backend.DeviceError(f"{problem}: {_advice(driver)}") from error
    try:
        (cupy.ones((2, 2)) @ cupy.ones((2, 2))).get()  # CuPy loads its compiler and cuBLAS at first use
    except Exception as error:
        advice = f": {_advice(driver)}" if (driver := _driver()) else ""
        raise backend.DeviceError(f"CuPy finds a GPU, but cannot multiply on it ({error}){advice}") from error
    runtime = cupy.cuda.runtime
    cards = [runtime.getDeviceProperties(i) for i in range(runtime.getDeviceCount())]
    names = [f"{card['name'].decode()} ({card['totalGlobalMem'] / 2**30:.0f} GiB)" for card in cards]
    return f"{', '.join(names)}; CuPy {cupy.__version__}"


def free_gpu_bytes() -> int:
    """What CuPy can still allocate. The driver counts the freed blocks in CuPy's pool as taken."""
    cupy = backend.module_for("cuda")
    return cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes()


def describe_mpi() -> str:
    """Looks without importing, since that would start MPI."""
    launcher = shutil.which("mpiexec") or shutil.which("srun")
    library = "impi-rt" if sys.platform == "win32" else "mpich"  # MPICH's wheel for Windows is empty
    if not importlib.util.find_spec("mpi4py"):
        return f"not usable: `pip install mpi4py{'' if launcher else f' {library}'}` adds it"
    if not launcher:
        return f"mpi4py, but no mpiexec: `pip install {library}` has one"
    return f"mpi4py, with {launcher}"


def _driver() -> int:
    """The newest major version of CUDA that the driver runs, or 0."""
    return int(max(_numbers(["nvidia-smi"], r"CUDA (?:UMD )?Version *: *(\d+)"), default=0))


def _advice(driver: int) -> str:
    """CuPy must match the toolkit that it uses, and that may be older than the driver but not newer."""
    if driver < 12:
        return "install a newer driver first"
    cards = _numbers(["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], r"(?m)^\d+\.\d+")
    newest = 12 if any(card < 7.5 for card in cards) else min(driver, 13)  # CUDA 13 dropped those cards
    home = os.environ.get("CUDA_PATH", "/usr/local/cuda")  # where CuPy looks too
    nvcc = shutil.which("nvcc") or str(Path(home, "bin", "nvcc"))
    toolkit = int(max(_numbers([nvcc, "--version"], r"release (\d+)"), default=0))
    if 12 <= toolkit <= newest:
        return f"`pip install cupy-cuda{toolkit}x` suits the CUDA Toolkit {toolkit} that is here"
    return f'`pip install "cupy-cuda{newest}x[ctk]"` brings CuPy, with the CUDA libraries that it needs'


def _numbers(command: list[str], pattern: str) -> list[float]:
    """Those that match in a program's output. There are none if it does not run."""
    try:
        text = subprocess.run(command, capture_output=True, errors="replace", timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [float(number) for number in re.findall(pattern, text)]


def kept_on(device: str, data: Dataset) -> Dataset:
    """The data on the model's device, unless it would take more than half of the free memory there."""
    size = sum(part.inputs.nbytes + part.targets.nbytes for part in data.parts().values())
    if device != "cpu" and size > free_gpu_bytes() / 2:
        warnings.warn("fit: the data is too large for the GPU, so each batch is copied there", stacklevel=3)
        return data
    return data.to(device)
