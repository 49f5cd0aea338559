"""Curves on a table's columns, from the command to the picture and the exports."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.cli import main
from minigrad.train.effects import effects_of
from minigrad.train.run_folders.folder import RunFolder
from minigrad.viz.style import render

pytestmark = pytest.mark.filterwarnings("ignore:predict")
CURVES = {
    "wave": lambda x: 30 * np.sin(2 * x),
    "cost in $ or $": lambda x: 15 * np.log(x),
    "<b>step</b>": lambda x: 12.0 * (x > 2005),
    "noise": lambda x: 0 * x,
}
CITIES = {"Lyon": -9.0, "$a_$": 0.0, "Nice": 6.0, None: 3.0}


def made_up(count, seed):
    rng = np.random.default_rng(seed)
    draws = rng.uniform(-3, 3, count), rng.lognormal(5, 1, count), rng.integers(1995, 2015, count)
    rows = dict(zip(CURVES, (*draws, rng.normal(size=count)), strict=True))
    rows = {name: values.astype(np.float32).astype(float) for name, values in rows.items()}
    rows["city"] = rng.choice(list(CITIES), count)
    rows["y"] = 500 + sum(f(rows[name]) for name, f in CURVES.items()) + rng.normal(0, 4, count)
    rows["y"] += [CITIES[city] for city in rows["city"]]
    rows["noise"][rng.random(count) < 0.1] = np.nan
    return rows


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(rows), *zip(*rows.values(), strict=True)])
    return path


def train(folder, rows, recipe=None, **options):
    data = write(folder / "table.csv", rows)
    mg.experiments.train(recipe, data=data, target="y", out=folder / "run", progress=False, **options)
    return folder / "run"


@pytest.fixture(scope="module")
def additive(tmp_path_factory):
    return train(tmp_path_factory.mktemp("additive"), made_up(3000, 0), "additive")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    rows = made_up(300, 0)
    rows["y"] = np.array(["low", "$mid_$", "high"])[np.digitize(rows["y"], [570, 590])]
    return train(tmp_path_factory.mktemp("classes"), rows, epochs=[4, 1])


def effects(run):
    return json.loads((run / "metrics.json").read_text())["effects"]


def test_additive_finds_each_curve_of_a_sum(additive):
    panels = {panel["column"]: panel for panel in effects(additive)["panels"]}
    assert list(panels)[:2] == ["wave", "cost in $ or $"]
    assert list(panels)[-1] == "noise"
    for name, panel in panels.items():
        values = panel["values"]
        truth = [CITIES[v or None] for v in values] if name == "city" else CURVES[name](np.round(values, 3))
        assert np.std(np.ravel(panel["effects"]) - truth) < 1, name  # the noise is 4


def test_the_panels_of_additive_add_up_to_its_answers(additive):
    drawn = effects(additive)
    places = np.random.default_rng(0).integers(0, 1000, (len(drawn["panels"]), 20))
    rows, total = {}, drawn["baseline"][0]
    for panel, place in zip(drawn["panels"], places, strict=True):
        values = panel["values"] + [None] * bool(panel["empty"])
        rows[panel["column"]] = [values[i] for i in place % len(values)]
        total += np.ravel(panel["effects"] + [panel["empty"]] * bool(panel["empty"]))[place % len(values)]
    assert drawn["panels"][-1]["empty"]
    assert np.allclose(mg.train.load_run(additive).predict(rows), total, atol=1e-2)


def test_the_picture_names_the_columns_and_says_what_it_shows(additive, classes):
    for run, words in [(additive, "The panels are the model"), (classes, "The mean effect")]:
        figure = mg.viz.columns(run)
        text = render(figure, "svg").decode()
        assert (run / "columns.png").exists()
        assert figure.axes[-1].get_title("left") == "importance" and len(figure.axes[-1].patches) == 5
        for piece in (words, ">cost in $ or $<", ">&lt;b&gt;step&lt;/b&gt;<", ">$a_$<", "an empty cell"):
            assert piece in text
    assert ">$mid_$<" in text


def test_the_effects_on_probabilities_cancel_over_the_classes(classes):
    drawn = effects(classes)
    assert sum(drawn["baseline"]) == pytest.approx(100)
    assert np.allclose(np.sum(drawn["panels"][0]["effects"], 1), 0, atol=1e-3)


def test_a_model_on_plain_arrays_has_effects_too():
    model, x = nn.Linear(2, 1), np.random.default_rng(0).normal(size=(50, 2)).astype("f")
    model.load_state_dict({"weight": np.array([[1, -3]], "f"), "bias": np.zeros(1, "f")})
    data = mg.data.from_arrays(x, x[:, :1])
    first = effects_of(model, data).panels[0]
    assert first.column == "x1"
    assert np.allclose(np.diff(np.ravel(first.effects)), -3 * np.diff(first.values), atol=1e-5)
    assert len(mg.viz.columns(model, data).axes) == 3
    with pytest.raises(ValueError, match="needs its data"):
        mg.viz.columns(model)


def test_the_histogram_counts_each_row_where_it_lies():
    few, skewed = np.repeat([1, 2, 3, 4, 6], [5, 7, 4, 4, 80]), np.geomspace(1, 1e4, 100)
    data = mg.data.from_arrays(np.c_[few, skewed].astype("f"), skewed.astype("f"), test=0)
    few, skewed = sorted(effects_of(nn.Linear(2, 1), data).panels, key=lambda panel: panel.column)
    assert (few.places, few.counts, few.log) == ([1, 2, 3, 4, 6], [5, 7, 4, 4, 80], False)
    assert skewed.log and 2 <= min(skewed.counts) <= max(skewed.counts) <= 5


def test_the_summary_gives_the_error_of_a_constant_answer(tmp_path, capsys):
    table = write(tmp_path / "t.csv", {"x": np.arange(100) / 7, "y": ["a"] * 75 + ["b"] * 25})
    mg.experiments.train(data=table, target="y", epochs=[1], out=tmp_path / "run")
    assert "20 test rows, always answering the most common class gives 25.00%" in capsys.readouterr().out
    mg.experiments.train(data=table, target="y", epochs=[1], settings={"data.limit": 12}, out=tmp_path / "b")
    assert "On those 12 test rows" in capsys.readouterr().out


def test_a_table_draws_activations_only_if_it_has_learned_some(additive, classes):
    assert sorted(file.name for file in additive.glob("*.png")) == ["columns.png", "training.png"]
    titles = [layer.title for layer in RunFolder(classes).load_shapes()]
    assert (classes / "activations.png").exists() and all("Fourier" in title for title in titles)


def test_only_columns_that_matter_get_a_panel_and_a_wide_table_is_searched_in_groups():
    x, weights = np.random.default_rng(0).normal(size=(200, 700)).astype("f"), np.full((1, 700), 0.01, "f")
    weights[0, [650, 3, 333]] = 9, 4, 2
    model, calls = nn.Linear(700, 1), []
    model.load_state_dict({"weight": weights, "bias": np.zeros(1, "f")})
    model.forward = lambda rows: calls.append(len(rows)) or nn.Linear.forward(model, rows)
    drawn = effects_of(model, mg.data.from_arrays(x, x[:, :1]))
    assert [panel.column for panel in drawn.panels] == list(drawn.importance)[:3] == ["x650", "x3", "x333"]
    assert len(drawn.importance) == 30 and sum(calls) < 700 * 16


def test_only_the_classes_and_categories_that_are_drawn_are_stored():
    labels = np.r_[np.arange(400) % 40, [39, 30] * 20]
    frame = {"town": [f"t{i % 31}" for i in range(440)], "y": [f"c{label:02}" for label in labels]}
    data = mg.data.load_table(frame, "y")
    drawn = effects_of(nn.Linear(31, 40), data)
    assert np.shape(drawn.panels[0].effects) == (20, 6) and {"c30", "c39"} <= set(drawn.classes)


def test_the_model_is_stored_before_its_effects_are_worked_out(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("minigrad.train.run_folders.run.effects_of", lambda *_: 1 / 0)
        train(tmp_path, made_up(60, 0), epochs=[1])
    assert len(mg.train.load_run(tmp_path / "run").predict(made_up(60, 0))) == 60
    assert effects(train(tmp_path, made_up(60, 0), resume=True))["panels"]


def test_bikes_shows_both_rush_hours(tmp_path):
    main(["train", "--data", "bikes", "--epochs", "2", "--out", str(tmp_path), "--quiet"])
    main(["train", "--resume", "--out", str(tmp_path), "--quiet"])
    hour = effects(tmp_path)["panels"][0]
    rentals = np.ravel(hour["effects"])
    assert hour["column"] == "hour"
    assert (rentals[:12].argmax(), 12 + rentals[12:].argmax()) in [(8, 17), (8, 18)]


def test_a_batch_size_follows_only_a_table(tmp_path):
    with pytest.raises(ValueError, match="batch_size must be at least 1"):
        mg.experiments.train(settings={"train.batch_size": 0}, out=tmp_path, progress=False)


@pytest.fixture(scope="module")
def categories(tmp_path_factory):
    rows = made_up(60, 0)
    return train(tmp_path_factory.mktemp("categories"), {"city": rows["city"], "y": rows["y"]}, epochs=[2])


@pytest.mark.parametrize("kind", ["additive", "classes", "categories"])
def test_every_way_out_gives_the_same_answers(kind, request, tmp_path):
    torch, onnxruntime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    run, rows = request.getfixturevalue(kind), made_up(40, 1)
    rows["city"][:2], rows["wave"][2:5] = "Paris", [np.nan, 1e9, -50]
    main(["export", str(run), "--out", str(tmp_path / "model.onnx")])
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")

    def numbers(name, categories):
        known = {category or None: i for i, category in enumerate(categories)} | {None: np.nan}
        return [known.get(cell, -1) for cell in rows[name]] if categories else rows[name]

    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    raw, trained = np.array([numbers(**column) for column in columns], "f").T, mg.train.load_run(run)
    expected, near = trained.predict(rows), {"atol": 1e-4 * trained.columns.target.spread, "rtol": 0}
    assert np.allclose(session.run(None, {"rows": raw})[0], expected, **near)
    assert np.allclose(session.run(None, {"rows": raw[:1]})[0], expected[:1], **near)
    assert np.allclose(mg.export.to_torch(trained)(torch.tensor(raw)).detach(), expected, **near)
    if kind != "categories":  # there, a last row with an empty cell would be no row
        answers = mg.experiments.predict_table(run, write(tmp_path / "new.csv", rows))
        if trained.classes:
            answers, expected = [chance for _, chance in answers], expected.max(1)
        assert np.allclose(answers, expected, **near)


def test_a_stored_run_of_format_3_gives_its_answers_and_its_picture():
    stored = Path(__file__).parents[1] / "fixtures"
    answers = mg.experiments.predict_table(stored / "format-3/table-run", stored / "format-2/table.csv")
    assert answers[:3] == pytest.approx([368.276, 413.297, 356.506], abs=0.01)
    assert len(mg.viz.columns(stored / "format-3/table-run").axes) == 3
