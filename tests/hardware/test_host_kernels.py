"""g++ runs the CUDA source, behind the stand-in for CuPy, against the plain forms."""

import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.kernels.cuda import launch
from tests.hardware import host_kernels
from tests.hardware.kernel_checks import *  # noqa: F403
from tests.nn.made_up import OWN_FIXED, OWN_LEARNED


def test_the_fused_kernels_are_what_runs(cupy):
    model = nn.Sequential(nn.Fourier(2), nn.MaxPool2d(2), nn.Dropout()).to("cuda")
    model(mg.randn(2, 2, 4, 4, requires_grad=True, device="cuda")).sum().backward()
    files = ("activation.cu", "pool.cu", "dropout.cu")
    assert all(cupy.counts[name] == 1 for f in files for name in host_kernels.kernel_names(launch.source(f)))


@pytest.mark.parametrize("make", [lambda: nn.Fourier(8, order=50), lambda: nn.KAF(8, size=101)])
def test_no_array_is_input_size_times_basis_size(make, monkeypatch):
    layer, x = make().to("cuda"), mg.randn(64, 8, 32, 32, requires_grad=True, device="cuda")
    gradient = mg.ones(x.shape, device="cuda")
    monkeypatch.setattr(host_kernels, "run", lambda *args: None)  # its guarded copies would count
    mg.grad(layer(x), x, gradient)  # the trace and its source are made once, and are no arrays
    tracemalloc.start()
    layer(x).backward(gradient)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * x.data.nbytes


def test_a_number_that_changes_compiles_nothing_anew(cupy):
    layer, x = nn.LeakyReLU(0.1), mg.tensor([-1.0, 2], device="cuda")
    assert layer(x).tolist() == pytest.approx([-0.1, 2])
    compiled, layer.negative_slope = launch._compiled.cache_info().misses, 0.25
    assert layer(x).tolist() == [-0.25, 2] and launch._compiled.cache_info().misses == compiled


@pytest.mark.parametrize("kind", [*OWN_FIXED, *OWN_LEARNED, nn.Rational, nn.Spline, nn.APL])
def test_a_function_is_one_launch_each_way(kind, cupy):
    layer = kind() if kind in OWN_FIXED else kind(3).to("cuda")
    cupy.counts.clear()
    layer(mg.randn(4, 3, requires_grad=True, device="cuda")).backward(mg.ones(4, 3, device="cuda"))
    assert (cupy.counts["activate"], cupy.counts["activate_backward"], cupy.counts["waits"]) == (1, 1, 0)


def test_the_shim_catches_wrong_types_and_writes_out_of_bounds():
    def run(*arguments):
        host_kernels.run(
            launch.source("dropout.cu"), "keep_or_drop", ("-DREAL=float",), (1,), (8,), arguments
        )

    size, zero = np.int64(4), np.int64(0)
    with pytest.raises(AssertionError, match="keep_or_drop"):
        run(size, np.zeros(4, np.float64), zero, zero)
    with pytest.raises(AssertionError, match="wrote outside"):
        run(size, np.zeros(3, np.float32), zero, zero)


def test_a_step_of_a_recipe_launches_every_other_kernel(cupy):
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.SiLU(), nn.Flatten(), nn.Linear(36, 3))
    optimizers = [
        kind(model.to("cuda").parameters(), 0.1, max_norm=1) for kind in (mg.optim.SGD, mg.optim.Muon)
    ]
    mg.functional.cross_entropy(
        model(mg.randn(2, 2, 5, 5, requires_grad=True, device="cuda")), [0, 1]
    ).backward()
    for optimizer in optimizers:
        optimizer.step()
    files = [f"{name}.cu" for name in ("conv", "dense", "batch_norm", "activation", "loss", "update")]
    assert all(cupy.counts[name] for f in files for name in host_kernels.kernel_names(launch.source(f)))
    assert not cupy.counts["waits"]
