"""All of minigrad on the device "cuda". test_stand_in.py and test_gpu.py both run these."""

from functools import partial

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim, stability
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import assert_close, leaf, tiny_recipe
from tests.nn.test_layers import LAYERS, make
from tests.ops.cases import CASES, MASKED_LOSSES, masked_gradients

pytestmark = pytest.mark.usefixtures("cupy")


@pytest.fixture(scope="module")
def digits():
    data = mg.data.load("sample")
    return mg.data.Dataset(data.train[::16], data.test[::10], data.classes, "sample")


def small_cnn(*middle):
    mg.manual_seed(0)
    layers = nn.Conv2d(1, 4, 5), *middle, nn.ReLU(), nn.MaxPool2d(4), nn.Flatten(), nn.Linear(144, 10)
    return nn.Sequential(*layers)


@pytest.mark.parametrize("name", sorted(set(CASES) - {"dropout"}))  # a device draws its own masks
@pytest.mark.parametrize("second_order", [False, True])
def test_every_op_gives_what_it_gives_on_the_cpu(name, second_order):
    for seed, dtype in enumerate([np.float64, np.float64, np.float64, np.float32]):
        f, _, arrays = CASES[name](np.random.default_rng(seed), None)
        results = []
        for device in ("cpu", "cuda"):
            leaves = [leaf(a, dtype) for a in arrays]
            y = f(*(x.to(device) for x in leaves))
            assert y.device == device
            gradients = mg.grad(F.sin(y).sum(), leaves, create_graph=second_order)
            if second_order:
                gradients = mg.grad(sum((g * g).sum() for g in gradients), leaves)
            results.append([y, *gradients])
        for ours, theirs in zip(*results, strict=True):
            assert_close(ours.numpy(), theirs.numpy(), least=1)


ROWS = np.random.default_rng(0).normal(size=(6, 3))
OTHER_LAYERS = {  # name: the layer and its inputs
    "Sequential": lambda: (nn.Sequential(nn.Linear(3, 2), nn.Tanh()), ROWS),
    "ColumnCurves": lambda: (nn.ColumnCurves(ROWS, 2, 3), ROWS / 2),
    "Embedding": lambda: (nn.Embedding(5, 3, 1), np.array([[0, 1], [4, 4]])),
    "CrossEntropyLoss": lambda: (nn.CrossEntropyLoss(), ROWS, np.arange(6) % 3),
    "MSELoss": lambda: (nn.MSELoss(), ROWS, ROWS[::-1]),
}


def test_no_layer_is_left_out_there():
    kinds = [getattr(nn, name) for name in nn.__all__]
    layers = {kind.__name__ for kind in kinds if isinstance(kind, type) and issubclass(kind, nn.Module)}
    bases = {"Module", "Activation", "LearnedActivation", "BasisActivation"}
    assert layers - bases == {*LAYERS, *OTHER_LAYERS}


@pytest.mark.parametrize("name", [*LAYERS, *OTHER_LAYERS])
@pytest.mark.parametrize("training", [True, False])
def test_every_layer_gives_what_it_gives_on_the_cpu(name, training):
    results = []
    for device in ("cpu", "cuda"):
        mg.manual_seed(0)
        layer, *arrays = OTHER_LAYERS[name]() if name in OTHER_LAYERS else make(nn, name, (3, 3, 4, 4))
        layer.astype(np.float64).to(device).train(training and name != "Dropout")  # it draws its own masks
        inputs = [mg.tensor(array, array.dtype.kind == "f", device=device) for array in arrays]
        leaves = [t for t in (*inputs, *layer.parameters()) if t.requires_grad]
        y = layer(*inputs)
        assert y.device == device
        quick = mg.grad(F.sin(y).sum(), leaves, retain_graph=True)
        first = mg.grad(F.sin(y).sum(), leaves, create_graph=True)
        second = mg.grad(sum((g * g).sum() for g in first), leaves)
        results.append([y, *quick, *second, *layer.state_dict().values()])
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("name", MASKED_LOSSES)
def test_a_mask_leaves_the_gradients_finite_there(name):
    for ours, limit in zip(
        masked_gradients(name, -np.inf, "cuda"), masked_gradients(name, -300), strict=True
    ):
        assert_close(ours, limit, least=1)


@pytest.mark.parametrize(
    "index",
    [
        [2],
        np.array([0, -3]),
        (slice(None), mg.tensor([3])),
        (..., [[4]]),
        (None, 0, [1], np.array(4)),
        (np.ones((2, 3), bool), [4]),
    ],
)
def test_indices_from_the_host_do_not_wrap_around(index):
    there = mg.zeros(2, 3, 4, device="cuda")
    with pytest.raises(IndexError, match="out of bounds"):
        there[index]
    with pytest.raises(IndexError, match="out of bounds"):
        there[index] = 1


def test_ops_check_indices_from_the_host_and_take_those_at_the_ends():
    there = mg.tensor(np.arange(6.0).reshape(2, 3), device="cuda")
    assert there[..., [-3, 2]].tolist() == [[0, 2], [3, 5]]
    with pytest.raises(IndexError, match="index 3"):
        F.take_along_axis(there, [[0], [3]], 1)
    with pytest.raises(ValueError, match="label 3"):
        F.cross_entropy(there, [0, 3])
    with pytest.raises(ValueError, match="token 5"):
        nn.Embedding(5, 2).to("cuda")([1, 5])


def test_a_convolution_that_is_spectral_on_the_cpu_agrees():
    inputs = [mg.randn(2, 24, 60, 30, requires_grad=True), mg.randn(24, 24, 5, 5, requires_grad=True)]
    results = [mg.grad(F.square(F.conv2d(*(x.to(d) for x in inputs))).sum(), inputs) for d in ("cpu", "cuda")]
    for ours, theirs in zip(*results, strict=True):
        assert_close(ours.numpy(), theirs.numpy())


def test_gradcheck_works_there():
    layer, x = nn.Fourier(3).to("cuda"), mg.randn(2, 3, requires_grad=True, device="cuda")
    assert mg.gradcheck(lambda x, *_: layer(x), [x, *layer.parameters()], order=2)


@pytest.mark.parametrize(
    "mix",
    [
        lambda here, there: here + there,
        lambda here, there: there @ here,
        lambda here, there: F.concatenate([here, there]),
        lambda here, there: F.where(here > 0, there, there),
        lambda here, there: F.mse_loss(there, here),
        lambda here, there: nn.Linear(2, 2)(there),
        lambda here, there: nn.Fourier(2).to("cuda")(here),
        lambda here, there: nn.BatchNorm1d(2, affine=False)(there),
        lambda here, there: (mg.tensor(there, requires_grad=True) * 2).backward(here),
    ],
)
def test_mixing_devices_names_both(mix):
    with pytest.raises(ValueError, match="cpu.*cuda|cuda.*cpu"):
        mix(mg.ones(2, 2), mg.ones(2, 2, device="cuda"))


@pytest.mark.parametrize("label", [10, -1])
def test_a_label_out_of_range_makes_its_loss_and_gradient_nan(label):
    logits = mg.zeros(2, 10, requires_grad=True, device="cuda")
    losses = F.cross_entropy(logits, mg.tensor([3, label], device="cuda"), "none")
    np.testing.assert_allclose(losses.numpy(), [np.log(10), np.nan], rtol=1e-6)
    assert np.isnan(mg.grad(losses.sum(), logits)[0].numpy()).all(1).tolist() == [False, True]


def test_fit_and_evaluate_check_all_labels_first(digits):
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 9)).to("cuda")
    with pytest.raises(ValueError, match="label 9"):
        mg.train.fit(model, digits, optim.SGD(model.parameters(), 0.1))
    with pytest.raises(ValueError, match="label 9"):
        mg.train.evaluate(model, digits.to("cuda").test)


def test_weighted_losses_score_as_on_the_cpu(digits):
    model, weight = small_cnn(), np.linspace(1, 3, 10)
    for loss in (
        nn.CrossEntropyLoss(weight=weight),
        lambda y, t: F.cross_entropy(y, t, "sum", weight=weight),
    ):
        here, there = (mg.train.evaluate(model.to(d), digits.test, loss, 32) for d in ("cpu", "cuda"))
        assert there == pytest.approx(here, rel=1e-4)


def test_what_cupy_does_otherwise_gives_numpys_result():
    there = mg.tensor([1, 2], device="cuda")
    assert F.expand_dims(there, [0, 2]).shape == (1, 2, 1) and np.array_equal(there, [1, 2])
    with pytest.raises(ValueError, match="negative powers"):
        there**-1


def test_tokens_go_through_the_layers_for_sequences_and_a_bad_one_gives_nan():
    layers = nn.Embedding(5, 4, padding_idx=0), nn.LayerNorm(4), nn.GELU(), nn.AdaptiveAvgPool2d(2)
    model, tokens = nn.Sequential(*layers), np.array([[0, 1, 4], [2, 2, 3]])
    expected = model(tokens).numpy()
    nn.swap_activations(model.to("cuda"), nn.KAF, tokens, hand_over="exact")
    assert_close(model(tokens).numpy(), expected)
    assert np.isnan(model[0](mg.tensor([1, 5, -1], device="cuda")).numpy()).all(1).tolist() == [
        False,
        True,
        True,
    ]


def test_a_stale_graph_is_caught():
    layer = nn.Linear(2, 1).to("cuda")
    loss = layer(mg.ones(1, 2, device="cuda")).sum()
    optim.max_norm(layer.parameters(), 0.1)
    with pytest.raises(RuntimeError, match="changed"):
        loss.backward()


CHEBYSHEV = partial(nn.Polynomial, clipped=True, orthogonal=True)  # plain powers blow up, which is chaotic


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, CHEBYSHEV, nn.PReLU, nn.APL])
def test_two_stages_follow_the_cpu_and_draw(kind, digits):
    losses = []
    for device in ("cpu", "cuda"):
        model = small_cnn(nn.BatchNorm2d(4)).astype(np.float64).to(device)
        stages = mg.train.fit_two_stages(
            model,
            digits,
            lambda parameters: optim.SGD(parameters, 0.01, 0.9, max_norm=30),
            (1, 1),
            activation=kind,
            augment=lambda images, rng: mg.data.augment(images, rng, flip=True, crop=1),
            seed=0,
            progress=False,
        )
        losses.append([stage.best.test_loss for stage in stages])
    np.testing.assert_allclose(*losses, rtol=1e-5)
    images = digits.to("cuda").train.images[:32]
    for figure in (mg.viz.activations(model, images), mg.viz.filters(model), mg.viz.mistakes(model, digits)):
        assert figure.axes
    assert (
        mg.viz.slopes(model[2]).axes
        and mg.viz.terms(model[2]).axes
        and mg.viz.examples(digits.to("cuda")).axes
    )


@pytest.mark.parametrize(("first", "then"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_moves_between_devices(first, then, digits, tmp_path, monkeypatch):
    pytest.importorskip("tomli_w", reason="a run folder's recipe.toml is written by tomli-w")
    recipe, save = tiny_recipe(model__batch_norm=True), RunFolder.save

    def stop_in_stage_two(folder, state, *args, **kwargs):
        save(folder, state, *args, **kwargs)
        if [len(stage) for stage in state.metrics.stages] == [2, 1]:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "save", stop_in_stage_two)
        mg.train.run_recipe(recipe, digits, tmp_path, device=first, progress=False)
    metrics = mg.train.run_recipe(recipe, digits, tmp_path, device=then, resume=True, progress=False)
    assert metrics["history"][-1]["train_loss"] < metrics["history"][0]["train_loss"]
    assert_close(*(mg.train.load_run(tmp_path, d).predict(digits.test.images[:9]) for d in ("cpu", "cuda")))


def test_the_stability_lab_follows_the_cpu():
    data, figures = stability.guyon(40, 40), []
    for device in ("cpu", "cuda"):
        mg.manual_seed(0)
        model = nn.Sequential(nn.Linear(6, 4), nn.KAF(4), nn.Linear(4, 2)).astype(np.float64).to(device)
        twins = stability.twin_runs(model, data, lambda p: optim.SGD(p, 0.1), steps=30, batch_size=8)
        constants = [f(model, data.train[:3]) for f in (stability.lipschitz, stability.smoothness)]
        figures.append([twins.distance[-1], twins.loss_difference[-1], *constants])
    np.testing.assert_allclose(*figures, rtol=1e-6)


def test_cifar_fast_in_small_follows_the_cpu(tmp_path):
    """Whitening, Muon, label smoothing, augmentation, mirroring and the exact hand-over."""
    pytest.importorskip("tomli_w", reason="a run folder's recipe.toml is written by tomli-w")
    rng, small = np.random.default_rng(0), {"model.channels": [4], "train.batch_size": 8, "muon.lr": 0.01}
    data = mg.data.from_arrays(rng.integers(256, size=(20, 3, 7, 7), dtype=np.uint8), np.arange(20) % 2)
    recipe = mg.train.load_recipe("cifar-fast").updated({**small, "train.epochs": 1, "stage2.epochs": 1})
    runs = [
        mg.train.run_recipe(recipe, data, tmp_path / d, device=d, progress=False) for d in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*([epoch["test_loss"] for epoch in run["history"]] for run in runs), rtol=2e-3)


def test_a_comparison_follows_the_cpu(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 2))
    options = {"activations": "sine,abs,kaf", "seeds": 1, "steps": 3, "width": 4, "rates": [0.01], "jobs": 1}
    runs = [
        mg.experiments.compare((x, x.prod(1)), device=device, out=tmp_path, progress=False, **options)
        for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*([arm["test"] for arm in run["arms"].values()] for run in runs), rtol=1e-3)
