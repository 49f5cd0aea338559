import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad import nn
from minigrad.nn.named import LEARNED
from tests.helpers import assert_close, leaf, weights_for

# name: (arguments for a width, whether it takes images, or 3 for sequences). PyTorch takes the same.
LAYERS = {
    "Linear": (lambda c: (c, 3), False),
    "Conv2d": (lambda c: (c, 2, (2, 3), (2, 1), (0, 2)), True),
    "Conv1d": (lambda c: (c, 2, 2, 2, 1), 3),
    "MaxPool2d": (lambda c: (3, 2, 1), True),
    "AvgPool2d": (lambda c: ((2, 3), 2, 1), True),
    "BatchNorm1d": (lambda c: (c,), False),
    "BatchNorm2d": (lambda c: (c, 1e-3, 0.3), True),
    "Softmax": (lambda c: (1,), True),
    "LeakyReLU": (lambda c: (0.2,), True),
    "ELU": (lambda c: (0.7,), True),
    **dict.fromkeys(
        ["Flatten", "Identity", "ReLU", "Tanh", "Sigmoid", "SiLU", "Softplus", "GELU"], (lambda c: (), True)
    ),
    "LayerNorm": (lambda c: (c, 1e-3), False),
    "AdaptiveAvgPool2d": (lambda c: ((3, None if c > 1 else 1),), True),
    "Sine": (lambda c: (c,), True),
    "Abs": (lambda c: (), True),
    "Dropout": (lambda c: (0.3,), True),
    "Fourier": (lambda c: (c, 2), True),
    "KAF": (lambda c: (c, 5), False),
    "Polynomial": (lambda c: (c, 3), True),
    "Spline": (lambda c: (c, 5), False),
    "Snake": (lambda c: (c,), True),
    "Rational": (lambda c: (c, 1), False),
    "PReLU": (lambda c: (c,), True),
    "APL": (lambda c: (c, 2, 3.0, "tanh"), False),
}
sizes = st.tuples(st.integers(3, 4), st.integers(1, 3), st.integers(2, 4), st.integers(2, 4))


def make(library, name, shape):
    arguments, images = LAYERS[name]
    return getattr(library, name)(*arguments(shape[1])), np.random.default_rng(shape).normal(
        size=shape[:3] if images == 3 else shape if images else shape[:2]
    )


def test_no_public_layer_lacks_a_gradient_check():
    modules = {
        name
        for name in nn.__all__
        if isinstance(getattr(nn, name), type) and issubclass(getattr(nn, name), nn.Module)
    }
    assert modules - set(LAYERS) == {
        "Module",
        "Activation",
        "BasisActivation",
        "LearnedActivation",
        "Sequential",
        "CrossEntropyLoss",
        "MSELoss",
        "Embedding",  # takes tokens, and has a test of its own
        "ColumnCurves",  # is made from a table's rows, and has its check in test_columns.py
    }


@pytest.mark.parametrize("name", LAYERS)
@settings(max_examples=5)
@given(shape=sizes)
def test_first_and_second_derivatives_pass_gradcheck(name, shape):
    layer, x = make(nn, name, shape)
    assert mg.gradcheck(lambda x, *_: layer(x), [leaf(x), *layer.parameters()], order=2, max_size=20)


@given(shape=sizes)
def test_the_losses_pass_gradcheck(shape):
    x = np.random.default_rng(shape).normal(size=shape[:2])
    assert mg.gradcheck(nn.CrossEntropyLoss("sum"), [x, np.arange(shape[0]) % shape[1]], order=2)
    assert mg.gradcheck(nn.MSELoss("none"), [x, x[::-1]], order=2)


@pytest.mark.parametrize(
    "name", sorted(set(LAYERS) - {"Sine", "Abs", "Dropout"} - {kind.__name__ for kind in LEARNED.values()})
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@settings(max_examples=5)
@given(shape=sizes)
def test_layers_agree_with_pytorch_in_training_and_after(name, dtype, shape, torch):
    (ours, x), (theirs, _) = make(nn, name, shape), make(torch.nn, name, shape)
    theirs.to(getattr(torch, dtype))
    ours.astype(dtype).load_state_dict({key: value.numpy() for key, value in theirs.state_dict().items()})
    for training in (True, False):
        a, b = leaf(x, dtype), torch.tensor(x.astype(dtype), requires_grad=True)
        y, expected = ours.train(training)(a), theirs.train(training)(b)
        seed = weights_for(y.numpy())
        got = [y, *mg.grad(y, [a, *ours.parameters()], seed), *ours.state_dict().values()]
        wanted = [expected, *torch.autograd.grad(expected, [b, *theirs.parameters()], torch.tensor(seed))]
        for mine, other in zip(got, [*wanted, *theirs.state_dict().values()], strict=True):
            assert_close(mine.numpy() * 1.0, other.detach().numpy() * 1.0, least=0.1)
    assert list(ours.state_dict()) == list(theirs.state_dict())


def test_dropout_keeps_the_mean_and_is_the_identity_after_eval():
    model, x = nn.Sequential(nn.Sequential(nn.Dropout(0.2))), mg.ones(400, 500)
    y = model(x).numpy()
    assert (y == 0).mean() == pytest.approx(0.2, abs=0.005) and set(y.ravel()) == {0, 1.25}
    assert (model(x).numpy() != y).any() and (model.eval()(x) == x).all()
    assert not nn.Dropout(1)(x).any()


def test_dropout_draws_the_same_mask_whatever_the_memory_order():
    masks = []
    for x in (mg.ones(2, 3, 4, 5), mg.ones(4, 5, 2, 3).transpose(2, 3, 0, 1)):
        mg.manual_seed(1)
        masks.append(nn.Dropout()(x).tolist())
    assert masks[0] == masks[1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.Linear(0, 2),
        lambda: nn.Conv2d(3, 4, 3, groups=2),
        lambda: nn.Dropout(-1),
        lambda: nn.BatchNorm2d(3)(mg.ones(2, 3)),
        lambda: nn.BatchNorm1d(3)(mg.ones(2, 1)),
    ],
)
def test_wrong_sizes_are_refused(call):
    with pytest.raises(ValueError):
        call()


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize("kernel", [3, (2, 4)])
def test_padding_by_name_agrees_with_pytorch(padding, kernel, torch):
    ours, x = nn.Conv2d(2, 3, kernel, padding=padding, dilation=(2, 1)), mg.randn(2, 2, 6, 7)
    arrays = (torch.tensor(t.numpy()) for t in (x, ours.weight, ours.bias))
    assert_close(
        ours(x).numpy(), torch.nn.functional.conv2d(*arrays, padding=padding, dilation=(2, 1)).numpy()
    )


def test_sine_and_abs_are_what_they_say():
    assert nn.Abs()(mg.tensor([-0.5])).item() == 0.5
    assert nn.Sine()(mg.tensor([0.5])).item() == pytest.approx(np.sin(0.5))


@pytest.mark.parametrize("padding", [None, 0, -1])
def test_an_embedding_is_pytorchs(padding, torch):
    ours, theirs = nn.Embedding(5, 3, padding), torch.nn.Embedding(5, 3, padding)
    assert (ours.weight == 0).all(1).tolist() == (theirs.weight == 0).all(1).tolist()
    ours.load_state_dict({"weight": theirs.weight.detach().numpy()})
    tokens = np.array([[0, 4, 4], [2, 0, 1]])
    ours(tokens).sin().sum().backward()
    theirs(torch.tensor(tokens)).sin().sum().backward()
    assert_close(ours.weight.grad.numpy(), theirs.weight.grad.numpy())
    assert mg.gradcheck(lambda _: ours([1, 2, 2]).sin(), ours.parameters(), order=2)


@pytest.mark.parametrize(("tokens", "cause"), [([5], "token 5"), ([-1], "token -1"), ([0.5], "integers")])
def test_a_bad_token_is_named(tokens, cause):
    with pytest.raises(ValueError, match=cause):
        nn.Embedding(5, 3)(tokens)


def test_layer_norm_over_two_axes_is_pytorchs(torch, rng):
    x = rng.normal(size=(2, 3, 4))
    theirs = torch.nn.LayerNorm((3, 4), elementwise_affine=False)(torch.tensor(x))
    assert_close(nn.LayerNorm((3, 4), elementwise_affine=False)(mg.tensor(x)).numpy(), theirs.numpy())


def test_batch_norm_without_a_momentum_keeps_the_plain_mean():
    layer = nn.BatchNorm1d(1, momentum=None)
    for centre in (1.0, 2.0, 6.0):
        layer(mg.tensor([[centre - 1], [centre + 1]]))
    assert [layer.running_mean.item(), layer.running_var.item()] == pytest.approx([3, 2])


@pytest.mark.parametrize("first", [nn.Conv2d(1, 1, 1), nn.Sequential(nn.Flatten(), nn.Linear(4, 1))])
def test_unscaled_bytes_are_refused(first):
    with pytest.raises(TypeError, match="x / 255"):
        first(mg.tensor(np.ones((1, 1, 2, 2), np.uint8)))
