import numpy as np
import pytest

import minigrad as mg
from minigrad import nn


class Nested(nn.Module):
    def __init__(self):
        self.layers = [nn.Linear(2, 2), nn.Linear(2, 2, bias=False)]
        self.extras = {"pair": (nn.Dropout(), nn.Parameter([1.0]))}
        self.again = self.layers[0]
        self.again.owner = self
        self.cache = mg.ones(1)
        self.count = nn.Buffer(0)

    def forward(self, x):
        return self.again(self.layers[0](x))


def test_layers_in_lists_tuples_and_dicts_are_found():
    model = Nested()
    names = ["layers.0.weight", "layers.0.bias", "layers.1.weight", "extras.pair.1"]
    assert [name for name, _ in model.named_parameters()] == names
    assert list(model.state_dict()) == [*names, "again.weight", "again.bias", "count"]
    assert not model.eval().extras["pair"][0].training


def test_a_layer_used_twice_sums_its_gradients(rng):
    model, x = Nested(), rng.normal(size=(3, 2))
    assert mg.gradcheck(lambda *_: model(x), model.again.parameters())


def test_a_state_dict_is_a_snapshot_and_loads_whole_or_not_at_all():
    model = nn.Linear(2, 3)
    saved = model.state_dict()
    model.load_state_dict({"weight": np.arange(6).reshape(2, 3).T, "bias": np.zeros(3)})
    assert model.weight.tolist() == [[0, 3], [1, 4], [2, 5]] != saved["weight"].tolist()
    assert model.weight.dtype == np.float32 and model.weight.data.flags.c_contiguous
    with pytest.raises(ValueError, match=r"bias has shape \(1,\).*other is not in the model"):
        model.load_state_dict({**saved, "bias": np.zeros(1), "other": 1})
    with pytest.raises(ValueError, match="bias is missing"):
        model.load_state_dict({"weight": saved["weight"]})
    assert model.weight.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_printing_shows_layers_and_parameter_counts():
    model = nn.Sequential(nn.Linear(784, 10), nn.Sequential(nn.Fourier(10), nn.Dropout(0.1)), nn.ReLU())
    assert str(model).splitlines() == [
        "Sequential()                  7,960 parameters",
        "  (0) Linear(784, 10)         7,850 parameters",
        "  (1) Sequential()              110 parameters",
        "    (0) Fourier(10, order=5)    110 parameters",
        "    (1) Dropout(p=0.1)",
        "  (2) ReLU()",
    ]


def test_sequential_is_indexed_like_a_list():
    layers = [nn.Identity() for _ in range(12)]
    model = nn.Sequential(*layers)
    model[-2] = layers[-2] = nn.ReLU()
    assert list(model) == layers and model[-1] is layers[-1] and list(model[1:3]) == layers[1:3]
    with pytest.raises(TypeError, match="takes modules"):
        nn.Sequential(nn.ReLU)


@pytest.mark.parametrize(
    "edit",
    [
        "del m[1]",
        "del m[-2:]",
        "m.pop(0)",
        "m.insert(1, new)",
        "m.extend([new])",
        "m += [new]",
        "m[1:3] = [new]",
        "m[0] = new",
    ],
)
def test_layers_come_and_go_as_in_a_list(edit):
    layers, new = [nn.Linear(2, 2) for _ in range(4)], nn.Linear(2, 2)
    model, last = nn.Sequential(*layers), nn.Linear(2, 2)
    for m in (model, layers):
        exec(edit, {"m": m, "new": new})
        m.append(last)
    assert list(model) == layers and list(model.state_dict()) == list(nn.Sequential(*layers).state_dict())
    x = mg.randn(3, 2)
    assert model(x).tolist() == nn.Sequential(*layers)(x).tolist()


@pytest.mark.parametrize(
    ("layer", "name", "value", "cause"),
    [
        (nn.Linear(2, 2), "out_features", 3, "build a new layer"),
        (nn.Conv2d(2, 2, 3), "kernel_size", 5, "build a new layer"),
        (nn.BatchNorm1d(2), "num_features", 3, "build a new layer"),
        (nn.BatchNorm1d(2), "track_running_stats", False, "change nothing"),
        (nn.Snake(2), "frequency", 8, "change nothing"),
        (nn.Linear(2, 2), "requires_grad", False, "layer.parameters"),
        (nn.Sequential(nn.ReLU()), "head", nn.ReLU(), "never run"),
        (nn.Sequential(nn.ReLU()), "0", None, "takes modules"),
    ],
)
def test_an_edit_that_would_not_act_raises(layer, name, value, cause):
    before = repr(layer)
    with pytest.raises((AttributeError, TypeError), match=cause):
        setattr(layer, name, value)
    assert repr(layer) == before


def test_a_parameter_cannot_be_lost_by_assignment():
    layer = nn.Linear(2, 2)
    for value in (layer.weight - 0.1, np.zeros((2, 2))):
        with pytest.raises(TypeError, match="Linear.weight is a parameter.*-= step"):
            layer.weight = value
    layer.weight, layer.bias = nn.Parameter(np.ones((2, 2))), None
    assert layer.parameters() == [layer.weight]


def test_a_buffer_stays_in_the_state_after_an_assignment():
    model = Nested()
    for _ in range(2):
        model.count = model.count + 1
    assert model.state_dict()["count"].item() == 2
    model.load_state_dict({**model.state_dict(), "count": 7})
    assert model.count.item() == 7


def tied(way):
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    if way == "parameter":
        second.weight = first.weight
    if way == "transposed memory":
        second.weight.data = first.weight.data.T
    return nn.Sequential(first, first if way == "layer" else second)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("way", ["parameter", "layer", "transposed memory"])
def test_tied_layers_take_only_tied_weights(way, strict):
    model, other, x = tied(way), tied(way), mg.randn(3, 2)
    before = model(x).tolist()
    with pytest.raises(ValueError, match="0.weight and 1.weight"):
        model.load_state_dict(tied(None).state_dict(), strict)
    assert model(x).tolist() == before
    model.load_state_dict(other.state_dict(), strict)
    assert model(x).tolist() == other(x).tolist()


def test_separate_parts_of_one_array_are_not_tied():
    model, flat, state = nn.Linear(2, 1), np.zeros(3, np.float32), {"weight": [[1, np.nan]], "bias": [3]}
    model.weight.data, model.bias.data = flat[None, :2], flat[2:]
    model.load_state_dict(state)
    np.testing.assert_array_equal(flat, [1, np.nan, 3])
