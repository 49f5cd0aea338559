import copy
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.train.curves import capture
from minigrad.train.stages import how_far_moved
from tests.nn.test_any_function import Mine
from tests.nn.test_learned import Hats


@pytest.fixture(scope="module")
def trained():
    mg.manual_seed(0)
    data = mg.data.load("sample").with_validation(0.25)
    convs = [nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*convs, nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10))
    history = mg.train.fit(
        model, data, optim.Adam(model.parameters(), 3e-3, max_norm=4), epochs=5, progress=False
    )
    return model, data, history.best.validation_error


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF, Hats])
def test_the_fit_costs_under_a_point_also_after_max_norm(kind, trained):
    model, data, before = trained
    swapped = nn.swap_activations(copy.deepcopy(model), kind, data.train.images[:512], hand_over="fit")
    for old, new in zip(model.parameters(), nn.weight_parameters(swapped), strict=True):
        assert old.data.tobytes() == new.data.tobytes()
    assert mg.train.evaluate(swapped, data.validation).error < before + 1 < 8
    optim.max_norm(nn.activation_parameters(swapped), mg.train.Recipe().train.activation_max_norm)
    assert mg.train.evaluate(swapped, data.validation).error < before + 1


def test_the_papers_hand_over_starts_from_tanh_and_jumps(trained):
    model, data, before = trained
    swapped = nn.swap_activations(copy.deepcopy(model), nn.Fourier, data.train.images[:64], hand_over="tanh")
    assert (
        swapped[1].coefficients.tolist() == nn.Fourier(8).coefficients.tolist()
        and (swapped[1].scale == 1).all()
    )
    assert mg.train.evaluate(swapped, data.validation).error > before + 5


@pytest.mark.parametrize("kind", [nn.Fourier, nn.KAF])
@pytest.mark.parametrize("old", [nn.ReLU, nn.Tanh, nn.ELU, nn.Sigmoid])
def test_each_function_is_scaled_to_its_own_inputs(kind, old, rng):
    spread = np.array([0.2, 0.5, 1, 2] if old is not nn.ReLU else [20, 50, 100, 200], np.float32)
    x = mg.tensor(rng.uniform(-1, 1, (2000, 4)), dtype=np.float32) * spread
    new = nn.swap_activations(old(), kind, x, hand_over="fit")
    np.testing.assert_allclose(new.scale.numpy() * spread, 3, rtol=0.01)
    assert (abs(new(x) - old()(x)).max(0) < 0.03 * abs(old()(x)).max(0)).all()


@pytest.mark.parametrize(("sharing", "units"), [("filter", (2,)), ("unit", (2, 3, 4)), ("layer", (1,))])
def test_sharing_and_options_reach_the_new_layer(sharing, units):
    model = nn.swap_activations(
        nn.Sequential(nn.ReLU()), nn.Fourier, np.zeros((5, 2, 3, 4)), sharing=sharing, order=3
    )
    assert model[0].coefficients.shape == (*units, 7)


class Own(nn.Module):
    def __init__(self, width):
        self.blocks = [(nn.Linear(3, 4), nn.Tanh())]
        self.norm, self.last, self.softmax = nn.BatchNorm1d(4), nn.Linear(4, width), nn.Softmax()
        self.act = self.blocks[0][1]

    def forward(self, x):
        linear, act = self.blocks[0]
        return self.softmax(self.act(self.last(self.norm(act(linear(x))))))


def test_a_module_used_twice_stays_one_and_nothing_else_changes():
    model = nn.swap_activations(Own(4), nn.KAF, mg.randn(50, 3))
    assert (
        isinstance(model.act, nn.KAF)
        and model.act is model.blocks[0][1]
        and type(model.softmax) is nn.Softmax
    )
    assert model.training and model.act.training and not model.norm.running_mean.any()


def test_a_module_shared_between_widths_is_refused():
    model = Own(7)
    with pytest.raises(ValueError, match="shared between the widths 4 and 7"):
        nn.swap_activations(model, nn.Fourier, mg.randn(50, 3))
    assert type(model.act) is nn.Tanh
    assert nn.swap_activations(model, nn.Fourier, mg.randn(50, 3), sharing="layer").act.units == (1,)


def test_finding_nothing_is_an_error_and_an_idle_module_a_warning():
    class Functional(nn.Module):
        def forward(self, x):
            return F.relu(x)

    with pytest.raises(ValueError, match="found no activation"):
        nn.swap_activations(nn.Sequential(Functional()), nn.Fourier, mg.randn(5, 3))
    model = Own(4)
    model.idle = nn.ReLU()
    with pytest.warns(UserWarning, match="'idle' is never called"):
        nn.swap_activations(model, nn.Fourier, mg.randn(5, 3))
    assert isinstance(nn.swap_activations(Functional(), nn.KAF, mg.randn(5, 3), replace=Functional), nn.KAF)


def derivatives(model, x):
    found = [model(x)]
    for _ in range(2):
        found += mg.grad(found[-1].sum(), x, create_graph=True)
    return [t.numpy() for t in found]


@pytest.mark.parametrize(
    "kind",
    [nn.Fourier, nn.KAF, nn.Polynomial, nn.PReLU, nn.APL, nn.Spline, nn.Snake, nn.Rational, Hats, Mine],
)
def test_the_exact_hand_over_changes_no_value_and_no_derivative_far_outside_the_probe(kind):
    model = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 4), nn.GELU(), nn.Linear(4, 1))
    x = mg.tensor(mg.randn(60, 2) * np.logspace(-1, 3, 60)[:, None], requires_grad=True)
    before = derivatives(model, x)
    nn.swap_activations(model, kind, 0.1 * mg.randn(50, 2))
    assert isinstance(model[1], kind) and isinstance(model[3], kind)
    for ours, theirs in zip(derivatives(model, x), before, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)
    model(x).sum().backward()
    assert all(p.grad.any() for p in nn.activation_parameters(model))
    with pytest.raises(ValueError, match="found no activation"):
        nn.swap_activations(model, kind, x, hand_over="exact")


def test_a_layer_that_cannot_start_exactly_is_refused():
    class Skipping(Hats):
        def forward(self, x):
            return x + super().forward(x)

    model = nn.Sequential(nn.ReLU(), nn.Linear(2, 1))
    with pytest.raises(ValueError, match="cannot start exactly"):
        nn.swap_activations(model, Skipping, mg.randn(9, 2), hand_over="exact")
    assert type(model[0]) is nn.ReLU


@pytest.mark.parametrize(
    ("kind", "options", "dropped"),
    [
        *((nn.Fourier, {"hand_over": way, "init": "elu"}, "`init`") for way in ("exact", "fit", "tanh")),
        (nn.Snake, {"hand_over": "fit", "init": "elu"}, "`init`"),
        *((nn.KAF, {"hand_over": way, "base": "gelu"}, "`base`") for way in ("exact", "fit")),
        (lambda units: nn.KAF(units, base="gelu"), {}, "`base`"),
    ],
)
def test_a_start_that_the_hand_over_would_drop_is_refused(kind, options, dropped):
    model = nn.Sequential(nn.ReLU(), nn.Linear(2, 1))
    with pytest.raises(ValueError, match=dropped):
        nn.swap_activations(model, kind, mg.randn(9, 2), **options)
    assert type(model[0]) is nn.ReLU


def test_a_start_that_acts_is_taken():
    x = mg.randn(200, 2).clip(-2, 2)
    new = nn.swap_activations(nn.SiLU(), nn.KAF, x, hand_over="fit", shape_step=0, base="gelu")
    assert type(new.base) is nn.GELU and abs(new(x) - F.silu(x)).max() < 0.01
    new = nn.swap_activations(nn.SiLU(), nn.Rational, x, init="tanh")
    assert new.origin_weights.tolist() == nn.Rational(2, init="tanh").weights.tolist()


def test_an_activation_with_a_buffer_is_no_base():
    old = nn.ReLU()
    old.count = nn.Buffer(0)
    with pytest.raises(ValueError, match="buffers"):
        nn.swap_activations(old, nn.KAF, mg.randn(9, 2))


class Reshape(nn.Module):
    def forward(self, x):
        return x.reshape(len(x), 2, 3, 5)


@pytest.mark.parametrize(
    ("front", "units", "axis"),
    [
        ([nn.Linear(6, 4)], 4, -1),
        ([nn.Linear(6, 4), nn.Dropout()], 4, -1),
        ([nn.Sequential(nn.LayerNorm(6))], 6, -1),
        ([nn.Linear(6, 6), nn.BatchNorm1d(5)], 5, 1),
        ([nn.Linear(6, 6), Reshape()], 2, 1),
        ([nn.Flatten(), nn.Linear(30, 7)], 7, 1),
        ([], 5, 1),
    ],
)
def test_the_feature_axis_follows_the_layer_in_front(front, units, axis):
    model = nn.Sequential(*front, nn.ReLU(), nn.Dropout(0), nn.Softmax())
    new = nn.swap_activations(model, nn.KAF, mg.randn(8, 5, 6))[len(front)]
    assert (new.units, new.axis) == ((units,), axis)


class Masked(nn.Module):
    def __init__(self):
        self.embed, self.act = nn.Embedding(9, 4), nn.ReLU()
        self.head = nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1), nn.Sigmoid())

    def forward(self, tokens, mask=None):
        x = self.act(self.embed(tokens) + 1)
        return self.head(x if mask is None else F.where(~mask[..., None], 0, x))[..., 0]


TOKENS = np.arange(40).reshape(8, 5) % 9


@pytest.mark.parametrize(
    ("options", "swapped"),
    [
        ({"skip": "head.3"}, {"act": (4,), "head.1": (3,)}),
        ({}, {"act": (4,), "head.1": (3,)}),
        ({"only": "head.3"}, {"head.3": (1,)}),
        ({"skip": ["head"], "axis": 1}, {"act": (5,)}),
        ({"only": ["head"], "skip": ["head.3"]}, {"head.1": (3,)}),
        ({"only": "act", "sharing": "layer"}, {"act": (1,)}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_names_choose_the_layers_and_a_tuple_is_forwards_arguments(options, swapped):
    model = nn.swap_activations(Masked(), nn.Fourier, (TOKENS, TOKENS > 2), **options)
    assert {name: m.units for name, m in model.named_modules() if isinstance(m, nn.Fourier)} == swapped
    assert model(TOKENS[:2]).shape == (2, 5)


def test_a_tuple_of_examples_is_still_a_batch():
    assert nn.swap_activations(nn.ReLU(), nn.KAF, ((1.0, 2.0), (3.0, 4.0), (5.0, 6.0))).units == (2,)


def test_what_may_be_a_mistake_is_named_with_its_edit():
    class Mixed(Own):
        def forward(self, x):
            return F.relu(super().forward(x))

    with pytest.raises(ValueError, match=r"no layer 'haed'.*'head.1'"):
        nn.swap_activations(Masked(), nn.KAF, TOKENS, only="haed")
    with pytest.warns(UserWarning, match="last layer and its only activation"):
        nn.swap_activations(nn.Sequential(nn.ReLU()), nn.KAF, TOKENS)
    with pytest.warns(UserWarning) as notes:
        nn.swap_activations(Mixed(4), nn.KAF, mg.randn(9, 3))
    shared, function = (str(note.message) for note in notes)
    assert "self.act1, self.act2 = nn.Tanh(), nn.Tanh()" in shared
    assert "Mixed calls" in function and "`self.act(x)` in place of `F.relu(x)`" in function


@pytest.mark.parametrize("activation", [nn.KAF(2), "kaf"])
def test_a_layer_or_a_name_in_place_of_the_class_is_named(activation):
    with pytest.raises(TypeError, match="must be a class"):
        nn.swap_activations(nn.Sequential(nn.ReLU(), nn.Linear(2, 2)), activation, mg.randn(5, 2))


class Softsign(nn.Activation):
    def forward(self, x):
        return x / (1 + abs(x))


class Head(nn.Module):
    def __init__(self, act, ending):
        self.linear, self.act, self.ending = nn.Linear(3, 3), act, ending

    def forward(self, x):
        return self.ending(self.act(self.linear(x)), x)


@pytest.mark.parametrize(
    ("act", "ending"),
    [
        *((act, lambda y, x: y) for act in (nn.Sigmoid, nn.Tanh, nn.Sine, Softsign)),
        (nn.Sigmoid, lambda y, x: {"chances": [y[:, 0]]}),
        (nn.Sigmoid, lambda y, x: 4 * y + 1),
        (nn.Tanh, lambda y, x: F.concatenate([x, y], 1)),
    ],
)
def test_a_bounded_output_is_swapped_only_by_name(act, ending):
    model, x = Head(act(), ending), mg.randn(20, 3)
    with pytest.raises(ValueError, match="only='act'"):
        nn.swap_activations(model, nn.KAF, x)
    deeper = nn.swap_activations(nn.Sequential(nn.ReLU(), model), nn.KAF, x)
    assert type(deeper[0]) is nn.KAF and type(model.act) is act
    assert type(nn.swap_activations(model, nn.KAF, x, only="act").act) is nn.KAF


@pytest.mark.filterwarnings("ignore:.*last layer")
def test_an_output_without_bounds_is_no_obstacle():
    models = [Head(act(), lambda y, x: y) for act in (nn.ReLU, nn.GELU, nn.ELU)]
    models += [
        Head(nn.Tanh(), lambda y, x: x + y),
        nn.Sequential(nn.Linear(3, 1), nn.Tanh(), nn.Linear(1, 1)),
    ]
    assert all(nn.activation_parameters(nn.swap_activations(m, nn.KAF, mg.randn(20, 3))) for m in models)


def two_stages(**options):
    mg.manual_seed(0)
    x = np.random.default_rng(0).normal(size=(100, 2))
    data = mg.data.from_arrays(x, np.sin(2 * x[:, 0]))
    model = nn.Sequential(nn.Linear(2, 6), nn.ReLU(), nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 1))
    mg.train.fit_two_stages(model, data, lambda p: optim.Adam(p, 0.02), (1, 2), batch_size=30, **options)
    return model


def test_two_stages_take_the_swaps_options_and_say_how_far_the_shapes_moved(capsys):
    moved = []
    for step in (0.25, 4):
        model = two_stages(shape_step=step, skip="3", sharing="layer", order=2, pick="lowest")
        assert model[1].weights.shape == (1, 5) and type(model[3]) is nn.ReLU
        moved.append(float(re.findall(r"([\d.]+)%", capsys.readouterr().out)[-1]))
    assert moved[1] > 4 * moved[0] > 0
    with pytest.raises(TypeError, match="shapestep"):
        two_stages(shapestep=4)
    assert two_stages(hand_over="fit", progress=False)[1].base is None and not capsys.readouterr().out


def test_the_move_of_the_shapes_is_a_share_of_their_size():
    layer, x = nn.Fourier(3), mg.randn(50, 3)
    layer.weights.data *= 1.25
    assert "25.00%" in how_far_moved(capture(layer, x)) and not how_far_moved(capture(nn.ReLU(), x))
