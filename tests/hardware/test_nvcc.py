"""NVIDIA's compiler accepts every kernel. It needs no GPU for that."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import minigrad as mg
from minigrad import nn
from minigrad.core.trace import trace
from minigrad.kernels.cuda import activation, launch
from minigrad.ops.learned import Formula
from tests.hardware.host_kernels import kernel_names
from tests.nn.made_up import Blend, Branches

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")

BUILDS = [
    *(("activation.cu", make) for make in (nn.Fourier, nn.KAF, Blend, Branches, lambda units: nn.ReLU())),
    *((f"{name}.cu", None) for name in ("pool", "dropout", "conv", "dense", "update", "loss", "batch_norm")),
]


def traced(layer, dtype):
    """A layer's steps, and its number of weights."""
    x, weights = mg.zeros(2, 1, requires_grad=True, dtype=dtype), layer.astype(dtype).parameters()
    formula = layer._formula() if weights else Formula("", layer.forward)
    steps = trace(lambda *given: formula.function(*given, *formula.settings), x, *(w[None] for w in weights))
    return activation.source(steps), {"SIZE": len(steps.gradients) - 1}


def test_every_file_is_built_here():
    assert {file for file, _ in BUILDS} == {path.name for path in Path(launch.__file__).parent.glob("*.cu")}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("file", "make"), BUILDS)
def test_it_compiles_without_warnings_and_stays_in_registers(file, make, dtype, tmp_path):
    steps, macros = traced(make(1), dtype) if make else ("", {})
    source = launch.source(file, steps)
    assert source.isascii() and "#include" not in source  # CuPy compiles without the system's headers
    (tmp_path / file).write_text(source)
    flags = ["-cubin", "-arch=sm_75", "-Werror=all-warnings", "-Xptxas=-v", *launch.options(dtype, **macros)]
    result = subprocess.run(["nvcc", *flags, file], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    report = result.stdout + result.stderr
    assert sorted(re.findall(r"entry function '(\w+)'", report)) == sorted(kernel_names(source))
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
