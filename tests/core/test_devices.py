import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from tests import stand_in
from tests.helpers import assert_close, leaf, tiny_recipe
from tests.ops.cases import CASES


@pytest.fixture
def cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", stand_in.make())


@pytest.mark.parametrize(
    ("module", "advice"), [(None, "pip install cupy-cuda12x"), (stand_in.make(devices=0), "NVIDIA's driver")]
)
def test_cuda_without_cupy_or_a_gpu_says_what_to_install(module, advice, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", module)
    for thing in (mg.ones(2), mg.nn.ReLU()):
        with pytest.raises(RuntimeError, match=advice):
            thing.to("cuda")


@pytest.mark.parametrize("name", sorted(set(CASES) - {"dropout"}))  # a device draws its own masks
@pytest.mark.parametrize("second_order", [False, True])
def test_every_op_runs_on_the_stand_in(name, second_order, cupy):
    for seed in range(4):
        f, _, arrays = CASES[name](np.random.default_rng(seed), None)
        results = []
        for device in ("cpu", "cuda"):
            leaves = [leaf(a) for a in arrays]
            y = f(*(x.to(device) for x in leaves))
            assert y.device == device
            gradients = mg.grad(F.sin(y).sum(), leaves, create_graph=second_order)
            if second_order:
                gradients = mg.grad(sum((g * g).sum() for g in gradients), leaves)
            results.append([y, *gradients])
        for ours, theirs in zip(*results, strict=True):
            assert_close(ours.numpy(), theirs.numpy(), least=1)


def test_the_spectral_kernel_runs_on_the_stand_in(cupy):
    inputs = [mg.randn(2, 24, 130, 60, requires_grad=True), mg.randn(24, 24, 5, 5, requires_grad=True)]
    results = [
        mg.grad(F.square(F.conv2d(*(x.to(device) for x in inputs))).sum(), inputs)
        for device in ("cpu", "cuda")
    ]
    for ours, theirs in zip(*results, strict=True):
        assert_close(ours.numpy(), theirs.numpy())


def test_mixing_devices_names_both(cupy):
    with pytest.raises(ValueError, match="cpu.*cuda"):
        mg.ones(2) + mg.ones(2, device="cuda")


def test_a_label_out_of_range_is_caught_on_the_device(cupy):
    with pytest.raises(ValueError, match="label 10"):
        F.cross_entropy(mg.zeros(1, 10, device="cuda"), mg.tensor([10], device="cuda"))


@pytest.mark.parametrize("activation", ["fourier", "kaf"])
def test_two_stages_train_on_the_stand_in_and_open_on_the_cpu(activation, cupy, tmp_path):
    recipe, data = tiny_recipe(model__batch_norm=True).with_activation(activation), mg.data.load("sample")
    metrics = mg.train.run_recipe(recipe, data, tmp_path, device="cuda", progress=False)
    assert metrics["history"][-1]["train_loss"] < metrics["history"][0]["train_loss"]
    on_cpu, on_device = (
        mg.train.load_run(tmp_path, d).predict(data.test.images[:9]) for d in ("cpu", "cuda")
    )
    assert_close(on_cpu, on_device)
