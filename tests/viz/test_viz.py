import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import minigrad as mg
from minigrad import nn, viz
from minigrad.train import Epoch, History
from minigrad.train.curves import capture
from minigrad.viz.style import save
from tests.helpers import leaf


@pytest.fixture
def model():
    model = nn.Sequential(
        nn.Fourier(3, init="relu"), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(12, 20), nn.KAF(20)
    )
    model[0].coefficients.data[:, 0] += [1, 2, 3]
    return model


def test_each_panel_has_the_learned_shape_and_its_dashed_start(model):
    settings = dict(matplotlib.rcParams)
    figure = viz.activations(model, mg.randn(30, 3, 4, 4))
    assert isinstance(figure, Figure) and len(figure.axes) == 3 + 16
    for i, ax in enumerate(figure.axes[:3]):
        start, learned = ax.lines
        assert start.get_linestyle() == "--" and ax.collections
        np.testing.assert_allclose(learned.get_ydata(), model[0].curve(learned.get_xdata())[i], atol=1e-5)
        np.testing.assert_allclose(learned.get_ydata() - start.get_ydata(), i + 1, atol=1e-5)
    assert figure._repr_png_().startswith(b"\x89PNG") and dict(matplotlib.rcParams) == settings


def test_histograms_are_of_each_functions_own_inputs(model):
    inputs = np.ones((5, 3, 4, 4)) * np.reshape([-2.1, 1.1, 50], (3, 1, 1))
    first = capture(model, inputs)[0]
    assert first.histogram.sum(1).tolist() == [1, 1, 0] and first.histogram.argmax(1)[:2].tolist() == [9, 25]
    assert "100% off the axis" in viz.activations(model, inputs).axes[2].get_title("left")


@pytest.mark.parametrize("count", [1, 2])
def test_it_draws_into_the_users_axes(count, model):
    figure = Figure()
    axes = figure.subplots(count)
    assert viz.activations(model, mg.randn(9, 3, 4, 4), ax=axes) is figure
    assert len(figure.axes) == count and sum(len(ax.lines) for ax in figure.axes) == 2 * (3 + 16)


def test_the_training_picture_marks_the_stage_boundary_and_the_jump():
    def stage(entering, *errors):
        return History(
            Epoch(0, 0, None, None, None, 1, entering),
            [Epoch(i, i, 1, 1, e, 1, e) for i, e in enumerate(errors, 1)],
        )

    ax = Figure().subplots()
    assert viz.training([stage(90, 9, 5), stage(70, 4, 6)], ax) is ax.figure
    drawn = [line.get_xydata().tolist() for line in ax.lines]
    assert [[2, 70], [3, 4], [4, 6]] in drawn and [[2, 0], [2, 1]] in drawn and drawn[-1] == [[3, 4]]
    assert [ax.get_ylabel() for ax in viz.training(History(Epoch(0), [Epoch(1, train_loss=0.5)])).axes] == [
        "loss"
    ]


def test_a_graph_shows_values_and_gradients_and_stays_usable():
    x = leaf(3.0)
    h = 2 * x
    y = h * h + h
    texts = [text.get_text() for text in viz.graph(y, names={"x": x}).axes[0].texts]
    assert "x\nvalue 3\ngrad 26" in texts and "add\nvalue 42\ngrad 1" in texts and x.grad is None
    y.backward()
    with pytest.raises(ValueError, match="before backward"):
        viz.graph(y)


@pytest.mark.filterwarnings("error")
def test_names_stay_text(tmp_path):
    names = [r"$\nope$", "a_$5 & $6", "кошка", "猫"]
    data = mg.data.from_arrays(np.zeros((4, 5, 5), np.uint8), names, test=0, name="$x^$")
    for kind in ("png", "pdf", "svg"):
        save(viz.examples(data), tmp_path / f"a.{kind}")
    svg = (tmp_path / "a.svg").read_text("utf-8").replace("&amp;", "&")
    assert all(name in svg for name in [*names, "$x^$"])
    model = nn.Module()
    vars(model).update({"forward": lambda x: model.layers["$\\nope$"](x), "layers": {"$\\nope$": nn.KAF(1)}})
    viz.activations(model, mg.randn(4, 1)).savefig(io.BytesIO())
