"""A committee on a table: its members, its steps, its bands, and the second model."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad.data.dataset import Split
from minigrad.data.tables.thresholds import thresholds
from minigrad.train.recipes.committee import Committee, Drawn, Linears

pytestmark = pytest.mark.filterwarnings("ignore:predict")
QUICK = {"train.epochs": 8, "model.members": 3, "model.hidden": [16]}


def lab_tests(count=600, seed=0):
    rng = np.random.default_rng(seed)
    rows = {name: rng.normal(size=count) for name in ("level", "age", "noise")}
    return rows | {"y": 10.0 * (rows["level"] > 0.7) + rows["age"] + rng.normal(0, 0.3, count)}


def run(folder, recipe="table", **options):
    data = mg.data.load_table(lab_tests(), "y", validation=0.2)
    recipe = mg.train.load_recipe(recipe).updated(options.pop("settings", QUICK))
    return data, mg.train.run_recipe(recipe, data, folder, progress=False, **options)


def committee(mixes):
    mg.manual_seed(0)
    return Committee(3, mixes, Linears(3, 4, 2, is_last=False))


def test_in_training_each_member_answers_for_its_own_rows():
    model, rows = committee(False), mg.randn(7, 4)
    expected = model.each(rows).numpy()[np.arange(7) % 3, np.arange(7)]
    np.testing.assert_allclose(model(rows).numpy(), expected, atol=1e-6)


def test_afterwards_they_answer_with_their_mean_number_or_probability():
    rows, numbers, classes = mg.randn(7, 4), committee(False).eval(), committee(True).eval()
    np.testing.assert_allclose(numbers(rows).numpy(), numbers.each(rows).numpy().mean(0), atol=1e-6)
    np.testing.assert_allclose(
        classes(rows).exp().numpy(), F.softmax(classes.each(rows)).numpy().mean(0), atol=1e-6
    )


def test_a_row_is_drawn_as_often_as_its_weight_says():
    part = Split(np.arange(4.0)[:, None], np.arange(4))
    assert np.bincount(Drawn.of(part, 2, False, 0, np.array([1, 0, 2, 5])).rows[0]).tolist() == [1, 0, 2, 5]
    first, second = Drawn.of(Split(np.zeros((99, 1)), np.zeros(99)), 2, True, 0).rows
    assert set(first) != set(second)


def test_only_a_sharp_threshold_gets_a_step():
    rows = lab_tests(2000)
    values = np.column_stack([rows["noise"], rows["level"]])
    assert thresholds(values, rows["y"], 20) == [(1, pytest.approx(0.7, abs=0.01))]
    assert thresholds(values, rows["age"], 20) == []
    assert thresholds(values, 3 * rows["level"], 20) == []  # a slope, however steep


def test_the_reported_error_is_that_of_the_second_model_which_saw_no_test_row(tmp_path):
    data, metrics = run(tmp_path)
    said, truth = mg.train.load_run(tmp_path).predict(data.test), lab_tests()["y"][data.test.numbers]
    assert metrics["test_error"] == pytest.approx(np.mean((said - truth) ** 2) ** 0.5, rel=1e-4)
    assert metrics["test_error"] < 0.7  # the noise is 0.3, and a blurred step costs more than 1
    again = metrics["all_rows"]
    assert again["data"]["examples"]["train"] == len(data.train) + len(data.validation)
    assert len(again["history"]) == metrics["stages"][0]["lowest_epoch"]
    assert run(tmp_path, resume=True)[1] == metrics


def test_the_bands_cover_chance_and_not_a_real_effect(tmp_path):
    panels = {p["column"]: p for p in run(tmp_path, "additive", settings={})[1]["effects"]["panels"]}
    within = {name: np.mean(np.abs(p["effects"]) < 2 * np.array(p["spread"])) for name, p in panels.items()}
    assert within["noise"] > 0.7 and within["age"] < 0.2


@pytest.mark.parametrize("name", ["table", "additive"])
def test_a_recipe_of_format_3_keeps_its_single_network(name, tmp_path):
    (tmp_path / "mine.toml").write_text(f'format_version = 3\nbased_on = "{name}"\n')
    recipe = mg.train.load_recipe(tmp_path / "mine.toml")
    assert (recipe.model.members, recipe.model.steps, recipe.train.refit) == (1, 0, False)
    assert recipe.train.epochs == {"table": 80, "additive": 60}[name]
