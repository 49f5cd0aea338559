"""NVIDIA's compiler accepts every kernel. It needs no GPU for that."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from minigrad.kernels.cuda import launch
from tests.hardware.host_kernels import kernel_names

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")

BUILDS = [
    ("fourier.cu", {"SIZE": 11}),
    ("kaf.cu", {"SIZE": 20}),
    ("pool.cu", {}),
    *((f"{name}.cu", {}) for name in ("dropout", "conv", "dense", "update", "loss", "batch_norm")),
    *(("fixed.cu", {"KIND": kind}) for kind in range(3)),
]


def test_every_file_is_built_here():
    assert {file for file, _ in BUILDS} == {path.name for path in Path(launch.__file__).parent.glob("*.cu")}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("file", "macros"), BUILDS)
def test_it_compiles_without_warnings_and_stays_in_registers(file, macros, dtype, tmp_path):
    source = launch.source(file)
    assert source.isascii() and "#include" not in source  # CuPy compiles without the system's headers
    (tmp_path / file).write_text(source)
    flags = ["-cubin", "-arch=sm_75", "-Werror=all-warnings", "-Xptxas=-v", *launch.options(dtype, **macros)]
    result = subprocess.run(["nvcc", *flags, file], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    report = result.stdout + result.stderr
    assert sorted(re.findall(r"entry function '(\w+)'", report)) == sorted(kernel_names(source))
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
