"""A run on a table works on raw values, and tests on the rows that come latest."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.data.tables.ranking import REACH, Ranking
from minigrad.experiments.comparison.task import task_for
from minigrad.train.run_folders.folder import RunFolder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "fixtures"


def train(table, out, recipe=None, **options):
    mg.experiments.train(recipe, data=table, out=out, **{"target": "y", "progress": False, **options})
    return mg.train.load_run(out)


@pytest.mark.parametrize(
    "values",
    [
        np.geomspace(1, 1e12, 999),
        np.geomspace(1e-300, 1e300, 999),
        np.r_[np.linspace(0, 1, 996), 1e9, 1e37, 1e300],
        1.7e18 + 256 * np.arange(999),
    ],
)
def test_no_value_of_a_column_blurs_the_ranks_of_the_others(values):
    ranks = Ranking.fit(values[:, None], np.zeros(1))(values[:, None])[:, 0]
    assert ranks == pytest.approx(np.linspace(-REACH, REACH, 999), abs=0.045)  # half a piece, and two rows
    data = mg.data.load_table({"x": values, "y": np.arange(999) % 13 / 2}, "y")
    assert data.train.inputs.std() == pytest.approx(1, abs=1e-3)


def test_an_empty_cell_is_not_the_mean(tmp_path):
    dose = np.where(np.arange(500) % 5, np.random.default_rng(0).uniform(0, 10, 500), np.nan)
    run = train({"dose": dose, "y": np.nan_to_num(dose, nan=20) + 0.5}, tmp_path, "additive")
    doses = np.r_[run.columns.inputs[0].mean, np.linspace(1, 9, 200)]
    assert run.predict({"dose": doses}) == pytest.approx(doses + 0.5, abs=0.2)
    assert run.predict({"dose": [None]}) == pytest.approx(20.5, abs=0.5)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    y = np.random.default_rng(0).uniform(0, 12, 600)
    return train({"x": 10**y, "y": y}, tmp_path_factory.mktemp("wide"), epochs=[25])


def test_a_wide_column_keeps_its_small_values(wide):
    assert wide.predict({"x": [10, 100, 1000]}) == pytest.approx([1, 2, 3], abs=0.15)


def test_a_note_counts_every_row_beyond_the_range(wide):
    column = wide.columns.inputs[0]
    with pytest.warns(UserWarning, match="in 2 of the rows, 'x' is beyond its range in training: row 1"):
        wide.predict({"x": [column.low, column.low * 0.999, column.high, column.high * 1.001, None]})


def test_any_run_answers_for_the_raw_values_of_any_part(wide):
    other = {"x": np.arange(100.0, 150), "z": ["a", "b"] * 25, "y": np.arange(50) % 13 / 2}
    for options in ({}, {"ignore": "x"}, {"categories": "x"}):
        part = mg.data.load_table(other, "y", **options).test[::2]
        assert wide.predict(part).tolist() == wide.predict({"x": other["x"][part.numbers]}).tolist()
    with pytest.raises(ValueError, match=r"predict\(data.test\)"):
        wide.predict(mg.data.Split(part.inputs, part.targets))


def shop(count=700):
    """Sales follow the hour and the weekend. Only the latest rows have the new shop, which sells more."""
    rng = np.random.default_rng(0)
    moments = [datetime(2021, 1, 4) + timedelta(hours=19 * i) for i in range(count)]
    name = np.where((np.arange(count) > 0.85 * count) & (rng.random(count) < 0.5), "new", "old")
    sales = [10 * (m.hour >= 12) + 5 * (m.weekday() > 4) for m in moments] + 30 * (name == "new")
    stamps = 1.6e9 + rng.integers(0, 1000, count)
    return {"when": moments, "shop": name, "stamp": stamps, "y": 1e6 + sales + (stamps - 1.6e9) / 200}


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dated")
    train(shop(), folder, epochs=[12])
    return folder


def test_the_error_is_that_on_later_rows_and_the_model_has_seen_those(dated, capsys):
    run = train(shop(), dated, resume=True, progress=True)
    lines = capsys.readouterr().out.splitlines()
    assert (
        "by when" in lines[1] and "2022-03-23" in lines[1] and any("all 700 rows" in line for line in lines)
    )
    assert run.metrics["test_error"] > 15  # it could not know of the new shop
    assert np.std(run.predict(shop()) - shop()["y"]) < 2.5
    panels = {panel["column"] for panel in run.metrics["effects"]["panels"]}
    assert panels >= {"when: hour", "when: day of the week", "when: time of year", "shop"}


@pytest.mark.parametrize("saves", [2, 4, 5, 7, 9])
def test_both_trainings_resume_to_the_same_bits(saves, tmp_path, monkeypatch):
    options, save, left = (
        {"epochs": [2, 1], "settings": {"model.hidden": [4]}},
        RunFolder.save,
        iter(range(1, saves)),
    )
    monkeypatch.setattr("minigrad.experiments.single_run.plot", lambda _: [])
    train(shop(100), tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(RunFolder, "save", lambda *args, **more: (save(*args, **more), next(left)))
        train(shop(100), tmp_path / "cut", **options)
    train(shop(100), tmp_path / "cut", resume=True, target=None)
    for name in ("model.safetensors", "preprocessing.safetensors"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_each_fold_of_a_comparison_is_later_than_what_it_trains_on():
    task = task_for(mg.data.load_table(shop(), "y"), None, may_fold=True)
    folds = [task.fold(seed).data for seed in range(5)]
    for train, validation, test in ([part.numbers for part in fold.parts().values()] for fold in folds):
        assert train.max() < validation.min() and validation.max() < test.min()
    assert sorted(np.concatenate([fold.test.numbers for fold in folds])) == list(range(350, 700))


def test_every_way_out_agrees_on_dates_time_stamps_and_wide_columns(dated, wide, tmp_path):
    torch, onnxruntime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    table = {name: list(values[::7]) for name, values in shop().items()}
    seconds = [(moment - datetime(1970, 1, 1)).total_seconds() for moment in table["when"]]
    rows, table["when"][0] = np.c_[seconds, np.equal(table["shop"], "old"), table["stamp"]], None
    rows[0, 0], small = np.nan, np.geomspace(1, 1e12, 40, dtype="f")[:, None]
    for run, raw, given in [(mg.train.load_run(dated), rows, table), (wide, small, small.tolist())]:
        mg.export.to_onnx(run, tmp_path / "model.onnx")
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")  # which insists on the type
        dates = json.loads(session.get_modelmeta().custom_metadata_map["dates"])
        expected = pytest.approx(run.predict(given), abs=1e-4 * run.columns.target.spread, rel=0)
        assert session.run(None, {"rows": raw})[0] == expected and dates == ["when"] * (raw is rows)
        assert mg.export.to_torch(run)(torch.tensor(raw)).detach().numpy() == expected
    with pytest.raises(ValueError, match="pass float64"):
        mg.export.to_torch(mg.train.load_run(dated))(torch.tensor(rows).float())


def test_the_summary_hides_no_class(tmp_path, capsys):
    x = np.random.default_rng(0).normal(size=400)
    table = {"x": x, "y": np.where(np.arange(400) % 40 == 0, "rare", np.where(x > 0, "up", "down"))}
    run = train(table, tmp_path, epochs=[5], progress=True)
    test = mg.data.load_table(table, "y", validation=0.2).test
    chances = run.predict(test)
    recalls = [100 * np.mean(chances.argmax(1)[test.targets == label] == label) for label in range(3)]
    assert run.metrics["recall"] == pytest.approx(dict(zip(run.classes, recalls, strict=True)))
    assert run.metrics["log_loss"] == pytest.approx(
        -np.log(chances[range(80), test.targets]).mean(), rel=1e-4
    )
    assert "first: rare 0.0%" in capsys.readouterr().out


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_run_predicts_resumes_plots_and_exports(version, tmp_path):
    stored, table = STORED / f"format-{version}", STORED / "format-3" / "doses.csv"
    expected = pytest.approx(json.loads((stored / "doses.json").read_text()), abs=1e-3)
    assert mg.experiments.predict_table(stored / "doses-finished", table) == expected
    for name, flags in [("doses-interrupted", {"categories": "land"}), ("doses-finished", {"target": None})]:
        run = train(table, shutil.copytree(stored / name, tmp_path / name), resume=True, **flags)
        assert mg.experiments.predict_table(run, table) == expected
        assert [file.stem for file in mg.experiments.plot(tmp_path / name)] == ["columns", "training"]
    torch = pytest.importorskip("torch")
    names = [column.name for column in run.columns.inputs]
    row = {"day": 1_609_459_200, "dose": np.nan, "size": 30, "land": 1}
    given = row | {"day": "2021-01-01", "land": "UK"}
    answer = mg.export.to_torch(run)(torch.tensor([[row[name] for name in names]], dtype=torch.float64))
    assert answer.item() == pytest.approx(run.predict([given])[0], abs=1e-3)


@pytest.mark.parametrize("version", [2, 3])
def test_a_run_without_its_checkpoint_gains_what_it_lacks_and_keeps_its_answers(version, tmp_path):
    folder, table = STORED / f"format-{version}" / "table-run", STORED / "format-2" / "table.csv"
    run = train(table, shutil.copytree(folder, tmp_path / "run"), resume=True, target=None)
    assert mg.experiments.predict_table(run, table) == mg.experiments.predict_table(folder, table)
    assert (tmp_path / "run" / "columns.png").exists()
