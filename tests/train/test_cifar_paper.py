"""`cifar-paper` may differ from the paper's best row only in what the paper leaves open."""

import re
from pathlib import Path

import pytest

import minigrad as mg
from benchmarks import cifar_paper
from minigrad import nn
from minigrad.train import load_run, run_recipe
from minigrad.train.recipes import build
from minigrad.train.recipes.recipe import recipe_from_dict

RECIPE = mg.train.load_recipe("cifar-paper")
SMALL = {"model.channels": [4, 4, 4], "model.hidden": [16, 16], "data.limit": 300, "data.resize": 16}


def test_it_has_the_papers_network_and_nothing_that_the_paper_lacks():
    model = build.build_model(RECIPE, (3, 32, 32), 10)
    block, dense = [nn.Conv2d, nn.ReLU, nn.MaxPool2d, nn.Dropout], [nn.Linear, nn.Fourier, nn.Dropout]
    assert type(model) is nn.Sequential
    assert list(map(type, model)) == [nn.Dropout, *block * 3, nn.Flatten, *dense * 2, nn.Linear]
    assert [layer.p for layer in model if type(layer) is nn.Dropout] == [0.1, 0.25, 0.25, 0.25, 0.5, 0.5]
    assert [layer.weight.shape for layer in model if type(layer) in (nn.Conv2d, nn.Linear)] == [
        *[(96, 3, 5, 5), (128, 96, 5, 5), (256, 128, 5, 5)],
        *[(2048, 2304), (2048, 2048), (10, 2048)],
    ]
    data = RECIPE.data
    assert data.preprocess == "gcn-zca" and not (data.flip or data.crop or data.warp)


@pytest.mark.parametrize(("activation", "learned"), [("fourier", 5), ("relu", 0)])
def test_it_and_its_control_train_in_small(activation, learned, tmp_path):
    quick = {**SMALL, "train.epochs": 3, "stage2.epochs": 1, "train.batch_size": 10}
    recipe = RECIPE.with_activation(activation).updated(quick)
    history = run_recipe(recipe, mg.data.load("sample"), tmp_path, progress=False)["history"]
    assert history[-1]["train_loss"] < history[0]["train_loss"]
    assert sum(isinstance(layer, nn.Fourier) for layer in load_run(tmp_path).model) == learned


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_reported_runs_are_of_the_built_in_recipe_and_pair_by_seed(device):
    recipes = [RECIPE, RECIPE.updated({"stage2.activation": "keep"}), RECIPE.with_activation("relu")]
    for recipe, runs in zip(recipes, cifar_paper.arms(device), strict=True):
        stored = [recipe_from_dict(run["recipe"], device) for run in runs]
        assert stored == [recipe.updated({"seed": seed}) for seed in range(len(runs))]


@pytest.mark.parametrize("page", ["README.md", "lessons/09_cifar.py"])
def test_a_page_quotes_the_reported_error(page):
    error = re.search(r"\*\*(\d+\.\d+)\*\*", cifar_paper.sections()["cifar-paper"])[1]
    assert f"**{error}%**" in (Path(__file__).parents[2] / page).read_text("utf-8")
