import matplotlib
import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad import nn, optim, stability, viz
from minigrad.train import Epoch, History
from tests.helpers import tiny_recipe


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    mg.train.run_recipe(tiny_recipe(), mg.data.load("sample"), folder, progress=False)
    return folder


def history(*errors):
    epochs = [Epoch(n, 10 * n, test_error=error) for n, error in enumerate(errors)]
    return History(epochs[0], epochs[1:])


def test_compare_draws_the_mean_within_the_range_even_if_runs_end_apart():
    ax = viz.compare(
        {"a": [history(90, 4, 2), history(90, 6, 4, 1)], "b": history(90, 9)}, against="steps"
    ).axes[0]
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[10, 5], [20, 3], [30, 1]], [[10, 9]]]
    assert {(10, 4), (10, 6), (20, 2), (20, 4)} <= set(map(tuple, ax.collections[0].get_paths()[0].vertices))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("updates", "test error (%)")


def test_compare_shows_the_jump_and_reads_folders_and_files(run):
    ax = viz.compare({"two": (history(90, 5), history(70, 4))}).axes[0]
    assert ax.lines[0].get_xydata().tolist() == [[1, 5], [1, 70], [2, 4]]
    folder, file = (
        viz.compare({"x": run, "y": [run / "metrics.json"]}, figure="validation_loss").axes[0].lines
    )
    assert np.array_equal(folder.get_xydata(), file.get_xydata())


def test_compare_keeps_a_first_stage_in_sight_beside_the_run_that_continues_it():
    first = history(90, 5, 4)
    alone, continued = viz.compare({"one": first, "two": (first, history(70, 3))}).axes[0].lines
    assert alone.get_zorder() > continued.get_zorder()


def test_slopes_are_the_derivatives_of_the_shapes():
    layer = nn.KAF(2)
    layer.start_as("random", [1, 0.5])
    for shape, slope in zip(*(ax.lines for ax in viz.slopes(layer).axes), strict=False):
        np.testing.assert_allclose(np.gradient(*shape.get_data()[::-1]), slope.get_ydata(), atol=0.03)


def test_overlay_has_every_function_and_terms_add_up():
    layer = nn.Fourier(70, init="random")
    assert len(viz.overlay(layer).axes[0].collections[0].get_segments()) == 70
    *parts, total = viz.terms(layer, function=5).axes[0].lines
    np.testing.assert_allclose(
        sum(part.get_ydata() for part in parts), layer.curve(total.get_xdata())[5], atol=1e-5
    )
    assert [parts[i].get_label() for i in (0, 2, 10)] == ["a0", "a2·cos 2t", "b5·sin 5t"]


@pytest.mark.parametrize(
    ("layer", "tile"),
    [
        (nn.Conv2d(3, 7, (2, 3)), (2, 3, 3)),
        (nn.Conv2d(5, 7, 3), (3, 3, 3)),
        (nn.Linear(784, 7), (28, 28, 3)),
        (nn.Linear(6, 7), (1, 6, 3)),
    ],
)
def test_filters_have_a_tile_for_each_unit(layer, tile):
    assert [image.get_array().shape for image in viz.filters(layer).axes[0].images] == [tile] * 7


def test_mistakes_come_worst_first():
    images = np.array([[9, 0], [0, 1], [0, 9], [5, 0]], np.float32).reshape(4, 1, 1, 2)
    data = mg.data.from_arrays(images, [0, 1, 0, 1], (images, [0, 0, 0, 1]), classes=["cat", "dog"])
    ax = viz.mistakes(nn.Flatten(), data).axes[0]
    assert [text.get_text() for text in ax.texts] == [
        "is cat\nsaid dog, 100%",
        "is dog\nsaid cat, 99%",
        "is cat\nsaid dog, 73%",
    ]
    right = mg.data.from_arrays(images, [0, 1, 1, 0], (images, [0, 1, 1, 0]))
    assert viz.mistakes(nn.Flatten(), right).axes[0].get_title().startswith("No mistakes")


def test_a_gif_has_a_frame_for_each_epoch_of_both_stages(run, tmp_path):
    assert Image.open(viz.animate(run, tmp_path / "run.gif")).n_frames == 5
    data = stability.guyon(60, 10)
    model = nn.Sequential(nn.Linear(6, 3), nn.Fourier(3), nn.Linear(3, 2))
    log = mg.train.ShapeLog(model, data.train.inputs)
    for _ in range(2):
        mg.train.fit(model, data, optim.Adam(model.parameters(), 0.1), 3, on_epoch=log, progress=False)
    assert log.layers[0].epochs.tolist() == list(range(7))
    assert Image.open(viz.animate(log, tmp_path / "own.gif")).n_frames == 7


def test_every_picture_has_labelled_axes_and_leaves_matplotlib_alone(run, tmp_path):
    data, before = stability.guyon(20, 20), dict(matplotlib.rcParams)
    twins = stability.twin_runs(nn.Linear(6, 2), data, lambda p: optim.SGD(p, 0.1), 20)
    plots = [
        viz.slopes(run),
        viz.overlay(run),
        viz.terms(run),
        viz.twins({"a": [twins] * 2}),
        viz.gaps(twins.gap),
    ]
    assert all(ax.get_xlabel() and ax.get_ylabel() for figure in plots for ax in figure.axes)
    for figure in [*plots, viz.filters(run), viz.mistakes(run, mg.data.load("sample"))]:
        figure.savefig(tmp_path / "figure.png")
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: viz.slopes(nn.ReLU()), "no learned activation"),
        (lambda: viz.slopes(nn.KAF(2), viz.subplots()[1]), "needs 2 axes"),
        (lambda: viz.terms(nn.KAF(2), function=2), "0 to 1"),
        (lambda: viz.filters(nn.ReLU()), "Conv2d or a Linear"),
        (lambda: viz.mistakes(nn.Flatten(), stability.guyon(5, 5)), "images"),
        (lambda: viz.compare({"a": []}), "at least one run"),
        (lambda: viz.compare({"a": history(1, 2)}, figure="accuracy"), "draws one of"),
        (lambda: viz.compare({"a": history(1, 2)}, figure="train_loss"), "have no train_loss"),
        (lambda: viz.animate(mg.train.ShapeLog(nn.ReLU(), []), "x.gif"), "no epoch"),
    ],
)
def test_mistakes_are_explained(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()


def test_changes_draws_each_function_only_where_its_inputs_are():
    layer = nn.KAF(2, init="relu")
    layer.weights.data[1] += 0.1
    inputs = np.random.default_rng(0).uniform([-1, 1], [0, 2], (500, 2))
    above, below = mg.viz.changes(layer, inputs).axes
    same, moved = below.lines[:2]
    assert [*same.get_xdata()[[0, -1]], *moved.get_xdata()[[0, -1]]] == pytest.approx([-1, 0, 1, 2], abs=0.06)
    assert not same.get_ydata().any() and moved.get_ydata().min() > 0.3
    assert above.get_xlim() == pytest.approx((-1, 2), abs=0.06)


def test_a_seed_without_mistakes_stays_on_the_axis():
    def run(error):
        epochs = [mg.train.Epoch(i, test_error=e) for i, e in enumerate([90, 50, error])]
        return mg.train.History(epochs[0], epochs[1:])

    (ax,) = mg.viz.compare({"a": [run(0), run(2)]}).axes
    assert ax.get_ylim()[0] <= 0


def test_the_titles_of_long_named_layers_stay_apart_and_inside_the_picture():
    model = nn.Module()
    model.residual_blocks_of_the_body = nn.Sequential(*(nn.Fourier(100, base="relu") for _ in range(3)))
    model.forward = lambda x: model.residual_blocks_of_the_body(x)
    figure = viz.changes(model, 4 * mg.randn(64, 100))
    figure.draw_without_rendering()
    boxes = [ax._left_title.get_window_extent() for ax in figure.axes[:3]]
    edges = [edge for box in boxes for edge in (box.x0, box.x1)]
    assert edges == sorted(edges) and edges[-1] <= figure.bbox.x1
