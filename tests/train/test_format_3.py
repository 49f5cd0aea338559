"""Files of format version 3 open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.train import load_run, load_weights, run_recipe

STORED = Path(__file__).parents[1] / "fixtures" / "format-3"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


def test_a_run_predicts_and_an_interrupted_one_resumes(tmp_path):
    trained, data = load_run(STORED / "finished"), mg.data.load("sample")
    np.testing.assert_allclose(trained.predict(data.test.images[:4]), EXPECTED["probabilities"], atol=1e-4)
    folder = shutil.copytree(STORED / "interrupted", tmp_path / "run")
    resumed = run_recipe(trained.recipe, data, folder, resume=True, progress=False)
    losses = [run["history"][-1]["train_loss"] for run in (resumed, trained.metrics)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


def test_weights_with_a_learned_base_load():
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    load_weights(model, STORED / "weights.safetensors")
    np.testing.assert_allclose(model(mg.tensor([[0.5, -1], [2, 1]])).numpy(), EXPECTED["outputs"], atol=1e-5)
