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
    ("version", "advice"),
    [("12.4", "cupy-cuda12x[ctk]"), ("13.0", "cupy-cuda13x[ctk]"), ("11.8", "newer driver")],
)
def test_devices_names_the_cupy_that_suits_the_driver(version, advice, tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia-smi").write_text(
        f"#!/bin/sh\necho '| Driver Version: 550.54  CUDA Version: {version} |'\n"
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert cli.main(["devices"]) == 0
    assert f"driver for CUDA {version[:2]}" in (said := capsys.readouterr().out) and advice in said
