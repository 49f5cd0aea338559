from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.cli import main

X = np.linspace(-1, 1, 60)


@pytest.mark.parametrize(("mean", "spread"), [(1e12, 300), (-1e9, 0.1), (0, 1e-6)])
def test_answers_are_printed_with_the_digits_that_tell_them_apart(mean, spread, tmp_path, capsys):
    recipe = mg.train.load_recipe("table").updated({"train.epochs": 1, "model.hidden": [3]})
    data = mg.data.load_table({"x": X, "y": mean + spread * (X + np.sin(99 * X))}, "y")
    mg.train.run_recipe(recipe, data, tmp_path, progress=False)
    (file := tmp_path / "later.csv").write_text("x\n-0.5\n0.5\n")
    assert main(["predict", str(tmp_path), str(file)]) == 0
    printed = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert printed == pytest.approx(mg.experiments.predict_table(tmp_path, file), rel=0, abs=1e-5 * spread)


@pytest.mark.parametrize("kind", [str, Path])
def test_a_run_sends_a_file_to_predict_table(kind):
    run = mg.train.load_run(Path(__file__).parents[1] / "fixtures/format-4/doses-finished")
    with pytest.raises(ValueError, match="predict_table"):
        run.predict(kind("later.csv"))
