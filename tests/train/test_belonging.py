"""Whatever loads a run checks that its files are of one run."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli
from minigrad.storage.tensor_files import load_tensors, packed
from minigrad.train import adopt_model, load_run, run_recipe, save_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "fixtures"
X = np.random.default_rng(0).normal(size=60)
RECIPE = mg.train.load_recipe("table").updated({"train.epochs": 1, "model.hidden": [3]})


def data(good, bad):
    return mg.data.load_table({"x": X, "y": np.where(X > 0, good, bad)}, "y")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for good, bad in [("healthy", "sick"), ("well", "ill"), ("fine", "poor")]:
        run_recipe(RECIPE, data(good, bad), folder / good, progress=False)
    return folder


@pytest.fixture
def run(runs, tmp_path):
    return shutil.copytree(runs / "healthy", tmp_path / "run")


@pytest.mark.parametrize("other", ["well", "fine"])
@pytest.mark.parametrize("name", ["model.safetensors", "preprocessing.safetensors", "metrics.json"])
def test_a_file_of_another_run_is_refused(name, other, runs, run, tmp_path, capsys):
    shutil.copy(runs / other / name, run)
    (run / ".minigrad-files").unlink()
    (tmp_path / "new.csv").write_text("x\n1\n")
    assert cli.main(["predict", str(run), str(tmp_path / "new.csv")]) == 2
    assert "is not of the same run" in capsys.readouterr().err
    with pytest.raises(ValueError, match="is not of the same run"):
        run_recipe(RECIPE, data("healthy", "sick"), run, resume=True, progress=False)


def test_so_are_its_shapes_and_its_checkpoint(runs, run):
    for name in ("shapes.safetensors", "checkpoint.safetensors"):
        shutil.copy(runs / "fine" / name, run)
    with pytest.raises(ValueError, match="shapes.safetensors: is not of the same run"):
        mg.experiments.plot(run)
    with pytest.raises(ValueError, match="is not of the same run"):
        run_recipe(RECIPE, data("fine", "poor"), run, resume=True, progress=False)


def test_a_model_that_was_trained_further_can_be_adopted(run):
    trained = load_run(run)
    trained.model[-1].bias.data[0] += 5
    save_weights(trained.model, run / "model.safetensors")
    with pytest.raises(ValueError, match="model.safetensors: is not of the same run.*back.*adopt_model"):
        load_run(run)
    adopt_model(run)
    assert load_run(run).predict({"x": X}).tolist() == trained.predict({"x": X}).tolist()


def test_a_tables_run_trains_further_on_its_own_inputs(run):
    trained = load_run(run)
    before = trained.predict({"x": X})
    later = {"x": X[:40], "y": np.where(X[:40] > 0, "healthy", "sick")}
    rows = mg.data.load_table(later, "y", stored=trained.columns)
    mg.train.fit(trained.model, rows, mg.optim.Adam(trained.model.parameters(), 0.01), 5, progress=False)
    save_weights(trained.model, run / "model.safetensors")
    adopt_model(run)
    after = load_run(run).predict({"x": X})
    assert after.tolist() == trained.predict({"x": X}).tolist() != before.tolist()


def test_but_not_one_of_another_network(run):
    save_weights(mg.nn.Linear(1, 2), run / "model.safetensors")
    with pytest.raises(ValueError, match="model.safetensors"):
        adopt_model(run)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_run_from_before_the_mark_is_held_against_its_checkpoint(version, tmp_path):
    run = shutil.copytree(STORED / f"format-{version}" / "finished", tmp_path / "run")
    trained, (tensors, metadata) = load_run(run), load_tensors(run / "model.safetensors")
    other = {name: array[::-1] if name.endswith("bias") else array for name, array in tensors.items()}
    (run / "model.safetensors").write_bytes(packed(other, **metadata))
    with pytest.raises(ValueError, match="is not of the same run"):
        load_run(run)
    adopt_model(run)
    assert load_run(run).classes == trained.classes
    save_weights(trained.model, run / "model.safetensors")  # as users of those versions did
    assert load_run(run).classes == trained.classes
