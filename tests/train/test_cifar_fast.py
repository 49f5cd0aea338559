"""The CIFAR recipes, at a tiny size, and the files of format version 2."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.train import load_run, load_weights, run_recipe
from minigrad.train.recipes import build
from minigrad.train.recipes.updates import build_optimizer, build_schedule
from minigrad.train.run_folders.folder import RunFolder
from tests.helpers import outcome

DATA = mg.data.load("sample")
SMALL = {"model.channels": [16, 16], "data.limit": 300, "train.batch_size": 50}
RECIPE = mg.train.load_recipe("cifar-fast").updated({**SMALL, "train.epochs": 2, "stage2.epochs": 2})
STORED = Path(__file__).parents[1] / "fixtures" / "format-2"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cifar-fast")
    run_recipe(RECIPE, DATA, folder, progress=False)
    return folder


def test_it_learns_and_the_exact_hand_over_keeps_the_loss(finished):
    metrics = load_run(finished).metrics
    end_of_first, entering = metrics["history"][1], metrics["stages"][1]["entering"]
    assert entering["test_loss"] == pytest.approx(end_of_first["test_loss"], rel=1e-6)
    assert metrics["history"][-1]["train_loss"] < 0.9 * metrics["history"][0]["train_loss"]
    titles = [layer.title for layer in RunFolder(finished).load_shapes()]
    assert len(titles) == 4 and all("Fourier added to" in title for title in titles)


def test_an_image_and_its_mirror_image_get_the_same_probabilities(finished):
    trained, images = load_run(finished), DATA.test.images[:5]
    np.testing.assert_allclose(trained.predict(images), trained.predict(images[..., ::-1]), atol=1e-5)


def test_the_first_layer_whitens_patches_and_stays_frozen(finished, rng):
    images = rng.normal(size=(200, 3, 8, 8)).cumsum(2).astype(np.float32)
    signals = build.build_model(RECIPE, (3, 8, 8), 10, images)[0](images).numpy().transpose(1, 0, 2, 3)
    first, second = signals.reshape(2, 12, -1)
    np.testing.assert_allclose(first @ first.T / first.shape[1], np.eye(12), atol=0.01)
    np.testing.assert_allclose(first, -second, atol=1e-5)
    model = load_run(finished).model
    assert not model[0].bias.any() and type(model[1]) is nn.ReLU


@pytest.mark.parametrize("name", ["cifar-fast", "cifar-94", "cifar-paper"])
def test_stage_2_takes_up_the_rate_where_stage_1_left_it(name):
    recipe = mg.train.load_recipe(name)
    assert build_schedule(recipe, 1)(100, 100) == recipe.stage2.lr_factor
    assert build_schedule(recipe, 2)(100, 100) == 0


def test_cifar_94_learns_in_small_and_moves_only_the_norms_biases_faster(tmp_path):
    recipe = mg.train.load_recipe("cifar-94").updated({**SMALL, "train.epochs": 2})
    history = run_recipe(recipe, DATA, tmp_path, progress=False)["history"]
    assert history[-1]["train_loss"] < 0.95 * history[0]["train_loss"]
    model = load_run(tmp_path).model
    x = mg.tensor(np.linspace(-3, 3, 16 * 31, dtype="f").reshape(31, 16))
    assert abs(model[5](x) - model[5].base(x)).max().item() > 0.01  # enough to see in a plot
    groups = build_optimizer(recipe, model, 1).param_groups
    rates = {p: group["lr"] for group in groups for p in group["params"]}
    norm, head = model[4], model[-1]
    assert rates[norm.bias] == pytest.approx(recipe.train.lr * recipe.train.norm_bias_lr_factor)
    assert rates[norm.weight] == rates[head.bias] == recipe.train.lr < rates[norm.bias]


@pytest.mark.parametrize("stop", [[1], [2, 1]])
def test_it_resumes_to_the_same_bits(stop, finished, tmp_path, monkeypatch):
    save = RunFolder.save

    def interrupt(folder, state, *args):
        save(folder, state, *args)
        if [len(stage) for stage in state.metrics.stages] == stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "save", interrupt)
        run_recipe(RECIPE, DATA, tmp_path, progress=False)
    run_recipe(RECIPE, DATA, tmp_path, resume=True, progress=False)
    assert outcome(tmp_path) == outcome(finished)


def test_a_model_of_other_settings_in_a_run_folder_is_refused(finished, tmp_path):
    folder, model = shutil.copytree(finished, tmp_path / "run"), load_run(finished).model
    next(layer for layer in model if isinstance(layer, nn.Fourier)).half_period = 8.0
    mg.train.save_weights(model, folder / "model.safetensors")
    with pytest.raises(ValueError, match="model.safetensors: .*half_period=8"):
        load_run(folder)


def test_files_of_format_2_open_whole(tmp_path):
    expected = json.loads((STORED / "expected.json").read_text("utf-8"))
    trained = load_run(STORED / "finished")
    np.testing.assert_allclose(trained.predict(DATA.test.images[:4]), expected["probabilities"], atol=1e-4)
    folder = shutil.copytree(STORED / "interrupted", tmp_path / "run")
    resumed = run_recipe(trained.recipe, DATA, folder, resume=True, progress=False)
    losses = [run["history"][-1]["train_loss"] for run in (resumed, trained.metrics)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)

    model = nn.Sequential(nn.Embedding(5, 3), nn.ReLU(), nn.Linear(3, 4), nn.GELU(), nn.LayerNorm(4))
    load_weights(model, STORED / "weights.safetensors")
    np.testing.assert_allclose(model([[0, 1, 4]]).numpy(), expected["outputs"], atol=1e-5)
