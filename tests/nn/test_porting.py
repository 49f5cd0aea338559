"""What a ported tutorial calls: new tensors, starting weights, L-BFGS and the hints."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim


def test_new_tensors_take_numpys_arguments_and_our_dtypes():
    made = {
        "int64": [
            (mg.arange(3), [0, 1, 2]),
            (mg.zeros_like([5, 6]), [0, 0]),
            (mg.tril([[1, 2], [3, 4]]), [[1, 0], [3, 4]]),
        ],
        "float32": [
            (mg.arange(0, 1, 0.5), [0, 0.5]),
            (mg.linspace(0, 1, 2, endpoint=False), [0, 0.5]),
            (mg.ones_like(mg.randn(2, requires_grad=True)), [1, 1]),
            (np.triu(mg.ones(2, 2), 1), [[0, 1], [0, 0]]),
        ],
        "float64": [(mg.arange(2, dtype=float), [0, 1]), (mg.zeros_like(np.ones(1)), [0])],
        "bool": [(mg.triu(mg.ones(2, 2, dtype=bool)), [[True, True], [False, True]])],
    }
    for dtype, pairs in made.items():
        assert [(x.tolist(), x.dtype, x.requires_grad) for x, _ in pairs] == [
            (v, dtype, False) for _, v in pairs
        ]
    assert mg.linspace(0, 1, requires_grad=True).requires_grad


def test_randint_follows_the_seed_and_refuses_pytorchs_order():
    first = mg.randint(2, 5, (40, 2))
    mg.manual_seed(0)
    assert first.tolist() == mg.randint(2, 5, size=(40, 2)).tolist() and set(first.numpy().flat) == {2, 3, 4}
    assert set(mg.randint(2, size=40).tolist()) == {0, 1}
    with pytest.raises(TypeError, match=r"size=\(100,\)"):
        mg.randint(2, (100,))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("kaiming_normal_", {}),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "tanh"}),
        ("kaiming_uniform_", {"a": 5**0.5}),
        ("xavier_normal_", {"gain": 2}),
        ("xavier_uniform_", {}),
        ("normal_", {"mean": 1, "std": 0.1}),
        ("trunc_normal_", {"std": 2, "b": 1}),
        ("uniform_", {"a": -3}),
        ("orthogonal_", {"gain": 3}),
        ("constant_", {"val": 0.3}),
        ("zeros_", {}),
        ("ones_", {}),
    ],
)
def test_starting_weights_are_spread_as_pytorchs(name, options, torch):
    torch.manual_seed(0)
    weight, shares = nn.Conv2d(64, 128, 3).weight, np.linspace(0.02, 0.98, 9)
    theirs = getattr(torch.nn.init, name)(torch.empty(weight.shape), **options).numpy()
    assert getattr(nn.init, name)(weight, **options) is weight and weight.dtype == np.float32
    np.testing.assert_allclose(
        *(np.quantile(w, shares) for w in (weight.numpy(), theirs)), atol=0.05 * theirs.std() + 1e-7
    )


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_orthogonal_and_eye(shape):
    for fill in (nn.init.orthogonal_, nn.init.eye_):
        np.testing.assert_allclose(np.linalg.svd(fill(mg.zeros(shape)).numpy())[1], 1, atol=1e-6)


def test_filling_weights_makes_an_older_graph_stale():
    layer = nn.Linear(2, 1)
    y = layer(mg.ones(1, 2))
    nn.init.zeros_(layer.weight)
    with pytest.raises(RuntimeError, match="changed"):
        y.backward()


def valley(point):
    loss = (100 * (point[1:] - point[:-1] ** 2) ** 2 + (1 - point[:-1]) ** 2).sum()
    loss.backward()
    return loss


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-5)])
def test_lbfgs_finds_the_end_of_rosenbrocks_valley_and_never_goes_up(dtype, tolerance):
    point = nn.Parameter(np.array([-1.2, 1, 0.5], dtype))
    optimizer = optim.LBFGS([point])
    losses = [optimizer.step(lambda: valley(point)).item() for _ in range(6)]
    assert losses == sorted(losses, reverse=True) and abs(point.numpy() - 1).max() < tolerance


@pytest.mark.parametrize("search", ["strong_wolfe", None])
def test_lbfgs_solves_least_squares_and_leaves_what_is_frozen(search, rng):
    layer, x, y = (
        nn.Linear(5, 1).astype(float),
        rng.normal(size=(30, 5)) * [1, 2, 4, 8, 16],
        rng.normal(size=(30, 1)),
    )
    layer.bias.requires_grad, bias = False, layer.bias.item()

    def closure():
        (loss := F.mse_loss(layer(x), y)).backward()
        return loss

    optim.LBFGS(layer.parameters(), max_iter=50, tolerance_change=0, line_search_fn=search).step(closure)
    np.testing.assert_allclose(layer.weight.numpy().T, np.linalg.lstsq(x, y - bias)[0], atol=1e-6)
    assert layer.bias.item() == bias


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_lbfgs_backs_away_from_a_nan():
    x = nn.Parameter([0.1])

    def closure():
        (loss := (100 * x - x.log()).sum()).backward()
        return loss

    optim.LBFGS([x], max_iter=50).step(closure)
    assert x.item() == pytest.approx(0.01, rel=1e-2)


def test_lbfgs_resumes_to_the_same_bits_and_needs_a_closure():
    point = nn.Parameter([-1.2, 1])
    (optimizer := optim.LBFGS([point], max_iter=5)).step(lambda: valley(point))
    twin = nn.Parameter(point)
    (resumed := optim.LBFGS([twin])).load_state_dict(optimizer.state_dict())
    optimizer.step(lambda: valley(point)), resumed.step(lambda: valley(twin))
    assert twin.tolist() == point.tolist()
    with pytest.raises(TypeError, match="closure"):
        optimizer.step()


def test_a_sines_frequency_and_a_fourier_series_without_edges_are_saved(tmp_path):
    def network():
        return nn.Sequential(nn.Linear(2, 3), nn.Sine(30), nn.Linear(3, 1))

    x, path = 5 * mg.randn(50, 2), tmp_path / "weights"
    np.testing.assert_allclose(nn.Sine(30)(x).numpy(), np.sin(30 * x.numpy()), atol=1e-6)
    model = nn.swap_activations(network(), nn.Fourier, x, edges=False)
    nn.init.normal_(model[1].weights)
    mg.train.save_weights(model, path)
    mg.train.load_weights(fresh := network(), path)
    assert fresh(9 * x).tolist() == model(9 * x).tolist()
    with pytest.raises(ValueError, match="edges=False"):
        mg.train.load_weights(nn.swap_activations(network(), nn.Fourier, x), path)


def test_without_edges_the_series_repeats():
    layer, xs = nn.Fourier(2, edges=False, init="random").astype(float), np.linspace(-9, 9, 50)
    np.testing.assert_allclose(layer.curve(xs), layer.curve(xs + 8), atol=1e-12)
    assert mg.gradcheck(lambda x, _: layer(x), [5 * mg.randn(3, 2), layer.weights], order=3)


@pytest.mark.parametrize(
    ("package", "name"), [(nn, "GRU"), (nn, "NLLLoss"), (mg, "multinomial"), (F, "one_hot")]
)
def test_a_name_that_we_lack_says_what_to_write(package, name):
    with pytest.raises(AttributeError, match="PyTorch's name; write"):
        getattr(package, name)
