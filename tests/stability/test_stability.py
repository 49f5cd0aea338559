import math

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim, stability
from minigrad.data import Dataset, Split


def sgd(lr, **options):
    return lambda parameters: optim.SGD(parameters, lr, **options)


def small_net(*middle):
    # Not 5 wide: with AVX-512, OpenBLAS can flag a false "invalid value" in a float32 (1, 5) @ (5, 2).
    return nn.Sequential(nn.Linear(6, 4), *middle, nn.KAF(4), nn.Linear(4, 2))


def test_the_constants_of_least_squares_are_found(rng):
    """(w·x - y)² has the gradient 2(w·x - y)·x and the Hessian 2·xxᵀ."""
    x, y = rng.normal(size=(30, 4)), rng.normal(size=30)
    model = nn.Linear(4, 1, bias=False).astype(np.float64)
    residuals, lengths = x @ model.weight.numpy()[0] - y, np.linalg.norm(x, axis=1)
    assert stability.lipschitz(model, Split(x, y)) == pytest.approx(max(2 * abs(residuals) * lengths))
    assert stability.smoothness(model, Split(x, y)) == pytest.approx(2 * max(lengths) ** 2)


def test_the_constants_of_softmax_regression_are_found(rng):
    """At zero weights, with C classes: K = ‖x‖·√(1 - 1/C) and β = ‖x‖²/C."""
    part, model = Split(rng.normal(size=(20, 3)), rng.integers(5, size=20)), nn.Linear(3, 5, bias=False)
    model.weight.data[...] = 0
    longest = np.linalg.norm(part.inputs, axis=1).max()
    assert stability.lipschitz(model, part) == pytest.approx(longest * math.sqrt(0.8), rel=1e-5)
    assert stability.smoothness(model, part) == pytest.approx(longest**2 / 5, rel=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_smoothness_is_the_hessians_largest_eigenvalue_of_either_sign(sign):
    model, example = small_net().astype(np.float64), stability.guyon(1, 1).train

    def loss(logits, labels):
        return sign * F.cross_entropy(logits, labels)

    def product(vector):
        parts = np.split(vector, np.cumsum([p.size for p in model.parameters()])[:-1])
        parts = [mg.tensor(part.reshape(p.shape)) for part, p in zip(parts, model.parameters(), strict=True)]
        value = loss(model(mg.tensor(example.inputs, dtype=np.float64)), example.targets)
        return np.concatenate(
            [h.numpy().ravel() for h in stability.hessian_vector_product(value, model.parameters(), parts)]
        )

    hessian = np.array([product(row) for row in np.eye(sum(p.size for p in model.parameters()))])
    np.testing.assert_allclose(hessian, hessian.T, atol=1e-12)
    exact = abs(np.linalg.eigvalsh(hessian)).max()
    assert stability.smoothness(model, example, loss, iterations=500, tolerance=1e-9) == pytest.approx(
        exact, rel=1e-4
    )
    assert stability.smoothness(model, example, loss, iterations=2) <= exact


def test_a_loss_that_is_linear_in_the_parameters_has_no_curvature():
    part = Split(np.ones((2, 3)), np.ones(2))
    assert stability.smoothness(nn.Linear(3, 1), part, lambda y, _: y.sum()) == 0


def test_the_bound_is_the_theorems():
    assert stability.hardt_bound(2, 1, 1, 100, 11) == pytest.approx(2 / 10 * math.sqrt(8) * 10)
    assert stability.hardt_bound(1e3, 1e12, 1, 500, 1001) == pytest.approx(
        500 / 1000
    )  # Eisenach et al.'s limit
    with pytest.raises(ValueError, match="examples >= 2"):
        stability.hardt_bound(1, 1, 1, 10, 1)
    with pytest.raises(ValueError, match="smoothness > 0"):
        stability.hardt_bound(1, math.nan, 1, 10, 10)


def test_the_bounded_loss_is_the_chance_of_being_wrong():
    logits = mg.tensor([[0, 0], [1000, -1000], [-1000, 1000], [math.log(3), 0]])
    assert stability.bounded_loss(logits, [0] * 4, "none").tolist() == pytest.approx([0.5, 0, 1, 0.25])
    assert mg.gradcheck(lambda x: stability.bounded_loss(x, [0, 2]), [mg.randn(2, 3)], order=2)


def test_twins_that_estimate_a_mean_drift_as_the_recurrence_says():
    """Each step is w ← w - 2·lr·(w - y), so their difference shrinks, and jumps when the example is drawn."""
    data = Dataset(Split(np.ones((5, 1)), np.zeros(5)), Split(np.ones((2, 1)), np.array([3.0, 1.0])))
    model = nn.Linear(1, 1, bias=False).astype(np.float64)
    twins = stability.twin_runs(model, data, sgd(0.1), 40, replaced=2, every=1)
    expected = [0.0]
    for drawn in np.random.default_rng(0).integers(5, size=40):
        expected.append(0.8 * expected[-1] + 0.6 * (drawn == 2))
    np.testing.assert_allclose(twins.distance, expected, atol=1e-12)
    assert twins.first_seen == np.flatnonzero(expected)[0] and twins.steps.tolist() == list(range(41))
    first, second = (twin.weight.item() for twin in twins.models)
    assert twins.loss_difference[-1] == pytest.approx(abs((first - 1) ** 2 - (second - 1) ** 2))


def test_twins_share_their_dropout_and_leave_the_model_and_data_alone():
    model, data = small_net(nn.Dropout(0.3)), stability.guyon(60, 30)
    before = [value.tolist() for value in model.state_dict().values()], data.fingerprint()
    twins = stability.twin_runs(model, data, sgd(0.1, max_norm=3), 200, every=7)
    assert twins.first_seen > 7 and ((twins.distance > 0) == (twins.steps >= twins.first_seen)).all()
    assert twins.steps[-1] == 200 and twins.gap.gaps[-1] == stability.generalisation_gap(
        twins.models[0], data
    )
    assert before == ([value.tolist() for value in model.state_dict().values()], data.fingerprint())

    other = stability.twin_runs(model, data, sgd(0.1, max_norm=3), 200, every=7, loss=nn.CrossEntropyLoss())
    np.testing.assert_allclose(other.loss_difference, twins.loss_difference, atol=1e-6)


def test_the_gap_opens_when_a_network_learns_noise(rng):
    noise = [Split(rng.normal(size=(n, 6)), rng.integers(2, size=n)) for n in (20, 300)]
    curve = stability.gap_curve(small_net(), Dataset(*noise), lambda p: optim.Adam(p, 0.03), 150, every=10)
    assert abs(curve.difference[0]) < 0.2 and curve.difference[-1] > 1 and curve.ratio[-1] > 10
    assert 0 < curve.onset(2) < 150


def test_the_onset_is_where_the_gap_opens_for_good():
    def onset(*ratios):
        return stability.GapCurve(np.arange(len(ratios)) * 10, [stability.Gap(1, r) for r in ratios]).onset(
            1.1
        )

    assert (onset(1, 1.2, 1, 1.2, 1.3), onset(2, 2), onset(1, 2, 1)) == (30, 0, None)


def test_guyons_data_has_its_clusters_on_corners_and_idle_features():
    data = stability.guyon(4000, 50, informative=3, noise=2, separation=50, seed=3)
    x, y = data.train.inputs, data.train.targets
    corners = {(*np.sign(row[:3]), label) for row, label in zip(x, y, strict=True)}
    assert len(corners) == len({corner[:3] for corner in corners}) == 4 and abs(y.mean() - 0.5) < 0.03
    assert abs(abs(x[:, :3]).mean() - 50) < 0.1 and abs(x[:, 3:].std() - 1) < 0.03
    assert abs(x[y == 0, 3:].mean(0) - x[y == 1, 3:].mean(0)).max() < 0.1
    smaller = stability.guyon(10, 50, informative=3, noise=2, separation=50, seed=3)
    assert np.array_equal(smaller.train.inputs, x[:10]) and np.array_equal(
        smaller.test.inputs, data.test.inputs
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda data: stability.guyon(informative=1), "a corner for each"),
        (lambda data: stability.twin_runs(small_net(), data, sgd(0.1), 5, replaced=99), "replaced"),
        (lambda data: stability.twin_runs(small_net(), data, sgd(0.1), 0), "steps"),
        (lambda data: stability.lipschitz(small_net(), data.train[:0]), "there are none"),
        (
            lambda data: stability.lipschitz(small_net(), Split(data.train.inputs, data.train.targets + 2)),
            "label",
        ),
        (lambda data: stability.smoothness(nn.Tanh(), data.train), "learns none"),
    ],
)
def test_mistakes_are_explained(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(stability.guyon(10, 10))
