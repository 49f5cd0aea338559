"""What `to_torch` returns computes and trains as the layer that it came from."""

import copy
import io
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.export import to_torch
from minigrad.nn.activations import FIXED
from minigrad.train.recipes.parts import Mirrored
from tests.helpers import assert_close, weights_for
from tests.nn.made_up import OWN_FIXED, OWN_LEARNED, Ripple

pytestmark = pytest.mark.filterwarnings("ignore:Using padding=.same. with even kernel")

BASES = {
    "fourier": partial(nn.Fourier, order=3, half_period=2.5, tail=0.5),
    "smoothed": partial(nn.Fourier, smoothing=0.5),
    "kaf": partial(nn.KAF, size=6, gamma=0.7),
    "powers": partial(nn.Polynomial, degree=3),
    "chebyshev": partial(nn.Polynomial, clipped=True, orthogonal=True),
    "spline": partial(nn.Spline, size=6),
    "snake": nn.Snake,
    "rational": nn.Rational,
    "prelu": nn.PReLU,
    "apl": partial(nn.APL, hinges=3),
    **{kind.__name__: kind for kind in OWN_LEARNED},
}


def scrambled(model, rng):
    for name, value in model._walk():
        if isinstance(value, mg.Tensor) and value.dtype.kind == "f":
            positive = name.endswith(("scale", "running_var"))
            value.data[...] = rng.uniform(0.5 if positive else -1, 1.5, value.shape)
    return model


def assert_same(torch, model, inputs):
    """Values, all gradients, and the state behind the call."""
    theirs, floats = to_torch(model), inputs.dtype.kind == "f"
    x, their_x = mg.tensor(inputs, requires_grad=floats), torch.tensor(inputs, requires_grad=floats)
    y, their_y = model(x), theirs(their_x)
    assert_close(y.numpy(), their_y.detach())
    model.zero_grad()
    y.backward(mg.tensor(weights_for(y.numpy())))
    their_y.backward(torch.tensor(weights_for(y.numpy())))
    parameters = dict(theirs.named_parameters())
    assert list(parameters) == [name for name, _ in model.named_parameters()]
    for ours, other in [(x, their_x), *zip(model.parameters(), parameters.values(), strict=True)]:
        assert (ours.requires_grad, ours.grad is None) == (other.requires_grad, other.grad is None)
        if ours.grad is not None:
            assert_close(ours.grad.numpy(), other.grad, least=1e-2)
    assert model.state_dict().keys() == theirs.state_dict().keys()
    for name, value in model.state_dict().items():
        same = assert_close if value.dtype.kind == "f" else np.testing.assert_array_equal
        same(value.numpy(), theirs.state_dict()[name].numpy())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("basis", BASES)
def test_a_learned_activation_in_any_layout(torch, basis, dtype, rng):
    layouts = [(1, 1), (3, 1), ((3, 4, 5), 1), ((3, 1, 5), 1), (5, -1), ((4, 5), -2), (2, 0), ((5, 1), -1)]
    for (units, axis), base in zip(layouts, [None, "gelu", None, "relu"] * 2, strict=True):
        layer = scrambled(BASES[basis](units, axis=axis, base=base).astype(dtype), rng)
        assert_same(torch, layer, rng.normal(0, 3, (2, 3, 4, 5)).astype(dtype))


@pytest.mark.parametrize("basis", BASES)
def test_the_slopes_agree_at_the_kinks(torch, basis, rng):
    layer = BASES[basis](1, init="random").astype(np.float64)
    with mg.plain_ops():
        assert_same(torch, layer, np.arange(-4, 4.5, 0.5)[:, None])


@pytest.mark.parametrize(
    "layer", [*FIXED.values(), *OWN_FIXED, partial(nn.ELU, 0.3), partial(nn.LeakyReLU, 0.3)]
)
def test_a_fixed_activation(torch, layer):
    assert_same(torch, layer(), np.arange(-50.0, 50)[:, None] / 2)


def network():
    shared, tied = nn.Sequential(nn.Linear(6, 6), nn.KAF(6, 4, base="sine")), nn.Linear(6, 6, bias=False)
    tied.weight = shared[0].weight
    model = Mirrored(
        nn.Conv2d(2, 4, (2, 3), padding="same", dilation=(1, 2), groups=2, bias=False),
        nn.BatchNorm2d(4, eps=0.01, momentum=None),
        nn.Fourier(4),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.Sequential(nn.Conv2d(4, 3, 2, (2, 1), 1), nn.AvgPool2d([2, 3], 2, 1, ceil_mode=True)),
        nn.AdaptiveAvgPool2d((2, None)),
        nn.AdaptiveAvgPool2d((None, 1)),
        nn.Flatten(),
        shared,
        nn.BatchNorm1d(6, momentum=0.3, affine=False),
        shared,
        tied,
        nn.LayerNorm(6, eps=0.1, bias=False),
        nn.Identity(),
        nn.Dropout(0.0),
        nn.Softmax(0),
    )
    model[0].weight.requires_grad = False
    return model.astype(np.float64)


@pytest.mark.parametrize("training", [True, False])
def test_a_network_with_nested_shared_and_frozen_parts(torch, training, rng):
    assert_same(torch, scrambled(network(), rng).train(training), rng.normal(size=(5, 2, 10, 9)))


def test_a_learned_base(torch, rng):
    x = rng.normal(size=(9, 3))
    layer = nn.swap_activations(nn.KAF(3, base="relu").astype(np.float64), nn.Snake, x, replace=nn.KAF)
    assert_same(torch, scrambled(layer, rng), x)


def test_tokens(torch, rng):
    model = nn.Sequential(nn.Embedding(5, 4, padding_idx=-1), nn.LayerNorm((3, 4), elementwise_affine=False))
    assert_same(torch, scrambled(model, rng), rng.integers(5, size=(6, 3)))


def test_every_public_layer_has_a_mapping(torch):
    from minigrad.export.layers import _LAYERS

    classes = {name for name in nn.__all__ if isinstance(getattr(nn, name), type)}
    others = {
        "Module",
        "Parameter",
        "Buffer",
        "CrossEntropyLoss",
        "MSELoss",
    }
    traced = {
        name for name in classes if issubclass(getattr(nn, name), (nn.Activation, nn.LearnedActivation))
    }
    assert classes - others - traced <= {kind.__name__ for kind in _LAYERS}


def test_each_layer_keeps_its_mode_and_the_random_numbers_stay(torch):
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2).eval(), nn.Dropout(0.3))
    before = torch.get_rng_state()
    theirs = to_torch(model)
    assert [layer.training for layer in theirs] == [True, False, True] and theirs[2].p == 0.3
    assert torch.equal(torch.get_rng_state(), before)


def test_it_is_copied_saved_and_trained_and_the_weights_come_back(torch, rng, tmp_path):
    from safetensors.torch import save_file

    model, inputs, file = network().eval(), rng.normal(size=(5, 2, 10, 9)), io.BytesIO()
    before = model(mg.tensor(inputs)).numpy()
    torch.save(copy.deepcopy(to_torch(model)), file)
    theirs = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert theirs[8] is theirs[10] and theirs[11].weight is theirs[8][0].weight
    for converted in (to_torch(model), theirs):
        converted(torch.tensor(inputs))[0, 0].backward()
        with torch.no_grad():
            for parameter in filter(lambda p: p.requires_grad, converted.parameters()):
                parameter -= parameter.grad
    assert_close(model(mg.tensor(inputs)).numpy(), before)  # the weights were copies
    save_file({name: value.clone() for name, value in theirs.state_dict().items()}, tmp_path / "weights")
    mg.train.load_weights(model, tmp_path / "weights")
    assert_close(model(mg.tensor(inputs)).numpy(), theirs(torch.tensor(inputs)).detach())
    assert abs(model(mg.tensor(inputs)).numpy() - before).max() > 1e-4


def test_a_subclass_that_only_sets_options_converts(torch, rng):
    class Short(nn.APL):
        def __init__(self):
            super().__init__(3, hinges=2)

    assert_same(torch, scrambled(Short(), rng), rng.normal(size=(4, 3)).astype(np.float32))


@pytest.mark.parametrize("method", ["forward", "function", "basis", "fixed_part", "__call__"])
def test_an_override_is_followed(torch, method, rng):
    def doubled(self, *args):
        y = getattr(nn.PReLU, method)(self, *args)
        return [2 * y[0]] if method == "basis" else 2 * y

    assert_same(torch, type("Mine", (nn.PReLU,), {method: doubled})(3), np.float32(rng.normal(size=(4, 3))))


def test_a_function_with_tensors_and_modes_of_its_own(torch, rng):
    class Bumps(nn.Activation):
        def __init__(self):
            self.centres, self.widths = nn.Buffer([-1.0, 1.0]), nn.Parameter([1.0, 2.0])
            self.leak = nn.Parameter(0.1)

        def forward(self, x):
            bumps = (-(((x[..., None] - self.centres) / self.widths) ** 2)).exp().sum(-1)
            return bumps + self.leak * x if self.training else bumps * self.widths[1]

    layer, x = Bumps().astype(np.float64), rng.normal(size=(4, 3))
    assert_same(torch, layer, x)
    assert_close(to_torch(layer).eval()(torch.tensor(x)).detach(), layer.eval()(mg.tensor(x)).numpy())


@pytest.mark.parametrize("hidden", [mg.sqrt, mg.log, lambda x: x**1.5])
def test_a_nan_behind_a_mask_reaches_no_gradient(torch, hidden):
    class Masked(nn.LearnedActivation):
        def function(self, x, weights):
            return mg.where(x > 0, weights[..., 0] * hidden(x), weights[..., 1] * x)

    theirs, x = to_torch(Masked(1, start=[1.0, 0.5])), torch.tensor([[-1.5]], requires_grad=True)
    theirs(x).sum().backward()
    assert (x.grad.tolist(), next(theirs.parameters()).grad.tolist()) == ([[0.5]], [[0, -1.5]])


def test_onnx_asks_for_a_run(tmp_path):
    with pytest.raises(ValueError, match="needs a run.*not a Linear"):
        mg.export.to_onnx(nn.Linear(1, 1), tmp_path / "model.onnx")


def test_it_has_higher_and_forward_derivatives(torch):
    layer, x = to_torch(Ripple(3).astype(np.float64)), torch.linspace(-2, 2, 6).double().reshape(2, 3)
    assert torch.autograd.gradcheck(layer, x.requires_grad_(), check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(layer, x)


def test_what_cannot_be_traced_is_refused_with_its_place_and_line(torch):
    def centred(x):
        return x - x.mean()

    with pytest.raises(ValueError, match=r"at '1\.0'.*KAF at .*line \d+, `return x - x.mean"):
        to_torch(nn.Sequential(nn.ReLU(), nn.Sequential(nn.KAF(1, base=centred))))


def test_all_else_that_it_cannot_convert_is_refused_by_name(torch):
    class Block(nn.Module):
        pass

    def cube(x):
        return x**3

    patched, extended = nn.Linear(2, 2), nn.Linear(2, 2)
    patched.forward, extended.gain = cube, nn.Parameter(1.0)
    refused = {"Block": Block(), "Linear": patched, "gain": extended}
    for name, layer in refused.items():
        with pytest.raises(ValueError, match=name):
            to_torch(layer)


def test_an_input_of_the_wrong_width_is_not_broadcast(torch):
    with pytest.raises(ValueError, match=r"units \(3,\), but the input \(2, 1\)"):
        to_torch(nn.KAF(3))(torch.ones(2, 1))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[export\]"'):
        to_torch(nn.ReLU())


def test_importing_minigrad_loads_neither_pytorch_nor_onnx():
    code = "import sys, minigrad.cli; minigrad.export.to_torch; print({'torch', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("basis", ["fourier", "snake", "apl"])
def test_a_fitted_function_and_one_built_on_it(torch, basis, rng):
    x = rng.normal(size=(20, 3))
    layer = nn.swap_activations(nn.ReLU(), BASES[basis], x, hand_over="fit").astype(np.float64)
    for model in (layer, nn.swap_activations(layer, nn.Snake, x, replace=type(layer))):
        assert_same(torch, scrambled(model, rng), x)
        np.testing.assert_allclose(
            eval(model.formula(1), {"np": np, "x": x[:, 1]}), model(mg.tensor(x)).numpy()[:, 1]
        )
