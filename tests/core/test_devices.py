"""Finding devices. What runs on them is under tests/hardware."""

import os
import re
import sys

import pytest

import minigrad as mg
from minigrad import cli
from minigrad.train import devices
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


@pytest.mark.skipif(os.name != "posix", reason="the mock of nvidia-smi is a shell script")
@pytest.mark.parametrize("banner", ["CUDA Version: 13.0", "KMD Version: 610.43  CUDA UMD Version: 13.3"])
@pytest.mark.parametrize(("cards", "wheel"), [("7.0", 12), ("9.0 6.1", 12), ("7.5", 13), ("12.0", 13)])
def test_a_card_that_cuda_13_dropped_gets_the_wheel_for_12(banner, cards, wheel, tmp_path, monkeypatch):
    script = f"#!/bin/sh\nif [ $# = 0 ]; then echo '{banner}'; else printf '%s\\n' {cards}; fi\n"
    for program, text in {"nvidia-smi": script, "nvcc": "#!/bin/sh\necho 'release 13.0'\n"}.items():
        (tmp_path / program).write_text(text)
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(RuntimeError, match=f"CUDA 13, but no CuPy.*cupy-cuda{wheel}x"):
        devices.describe_gpus()


@pytest.mark.parametrize("source", ["raise ImportError('no libcudart')", "import no_libcudart"])
def test_a_broken_cupy_shows_its_cause(source, tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.setenv("PATH", "")
    for call in (lambda: mg.ones(2).to("cuda"), devices.describe_gpus):
        with pytest.raises(RuntimeError, match="CuPy is installed, but.*no.libcudart"):
            call()


def test_devices_tries_a_product(monkeypatch, capsys):
    def no_cublas(*arrays):
        raise ImportError("libcublas.so.12: cannot open shared object file")

    monkeypatch.setitem(sys.modules, "cupy", stand_in.make())
    monkeypatch.setattr(stand_in.ndarray, "__matmul__", no_cublas)
    monkeypatch.setenv("PATH", "")
    assert cli.main(["devices"]) == 0 and re.search("not usable.*libcublas", capsys.readouterr().out)
