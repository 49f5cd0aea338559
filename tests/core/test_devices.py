"""Finding devices. What runs on them is under tests/hardware."""

import os
import re
import sys

import pytest

import minigrad as mg
from minigrad import cli
from tests.hardware import stand_in


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        (None, 'pip install "cupy-cuda12x[ctk]"'),
        (stand_in.make(devices=0), "NVIDIA's driver"),
        (stand_in.make(version="13.6.0"), "this is 13.6.0: run `pip install --upgrade"),
    ],
)
def test_cuda_without_a_recent_cupy_or_a_gpu_says_what_to_install(module, advice, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", module)
    monkeypatch.setenv("PATH", "")
    for thing in (mg.ones(2), mg.nn.ReLU()):
        with pytest.raises(RuntimeError, match=re.escape(advice)):
            thing.to("cuda")
    assert cli.main(["devices"]) == 0 and advice in capsys.readouterr().out


@pytest.mark.skipif(os.name != "posix", reason="the mock of nvidia-smi is a shell script")
@pytest.mark.parametrize(
    ("driver", "toolkit", "colab", "advice"),
    [
        ("12.4", None, False, 'pip install "cupy-cuda12x[ctk]"'),
        ("13.0", None, False, 'pip install "cupy-cuda13x[ctk]"'),
        ("11.8", None, False, "newer driver"),
        ("13.0", "12.6", False, "`pip install cupy-cuda12x`"),
        ("12.4", "13.0", False, 'pip install "cupy-cuda12x[ctk]"'),
        ("12.4", "11.5", False, 'pip install "cupy-cuda12x[ctk]"'),
        (None, "12.5", True, "Change runtime type"),
    ],
)
def test_devices_gives_the_install_line_that_suits(
    driver, toolkit, colab, advice, tmp_path, monkeypatch, capsys
):
    outputs = {
        "nvidia-smi": driver and f"CUDA Version: {driver}",
        "nvcc": toolkit and f"tools, release {toolkit}, V1",
    }
    for program, output in outputs.items():
        if output:
            (tmp_path / program).write_text(f"#!/bin/sh\necho '{output}'\n")
            (tmp_path / program).chmod(0o755)
    for variable in ("PATH", "CUDA_PATH", *["COLAB_RELEASE_TAG"] * colab):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert cli.main(["devices"]) == 0 and advice in capsys.readouterr().out
