import tomllib

import pytest

from benchmarks import pages, settings
from minigrad import nn
from minigrad.nn.hand_over import SHAPE_STEP
from minigrad.storage.files import FORMAT_VERSION
from minigrad.train import Recipe, load_recipe
from minigrad.train.recipes import limits
from minigrad.train.recipes.build import Plan, build_model
from minigrad.train.recipes.recipe import _BUILT_IN, built_in_recipes
from minigrad.train.recipes.settings import declared, flattened


@pytest.mark.parametrize("name", built_in_recipes())
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipes_survive_being_written_and_read(name, encoding, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "r.toml").write_text(recipe.to_toml(), encoding, newline="\r\n")
    assert load_recipe(tmp_path / "r.toml") == recipe


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[train]\nepocs = 3", "unknown setting 'train.epocs'; did you mean 'train.epochs'"),
        ("lr = 3", "did you mean 'train.lr'"),
        ("[train]\nlr = 'fast'", "train.lr must be a number"),
        ("[train]\nlr = nan", "train.lr must be at least 0"),
        ("[train]\nepochs = true", "whole number"),
        ("[train]\nepochs = 0", "at least 1"),
        ("[model]\nchannels = [8, -1]", "model.channels"),
        ("[model]\ndense_dropout = 1.0", "below 1"),
        ("[stage2]\nhand_over = 'relu'", "one of fit, tanh"),
        ("train = 3", "is a table"),
        ("", "no settings"),
        ("[train", "not valid TOML"),
        ("format_version = 5", "newer minigrad"),
        ("based_on = 'cifar-rellu'", "did you mean cifar-relu"),
        ("based_on = 3", "must name a built-in recipe"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(text, cause, tmp_path):
    (tmp_path / "r.toml").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"r.toml: .*{cause}"):
        load_recipe(tmp_path / "r.toml")


def test_a_recipe_takes_what_it_leaves_out_from_its_base(tmp_path):
    (tmp_path / "r.toml").write_text("based_on = 'cifar-two-stage'\n[train]\nepochs = 3", "utf-8")
    assert load_recipe(tmp_path / "r.toml") == load_recipe("cifar-two-stage").updated({"train.epochs": 3})


@pytest.mark.parametrize(
    ("text", "hand_over", "step"),
    [
        ("seed = 1", "exact", SHAPE_STEP),
        ("format_version = 2", "fit", 0),
        ("format_version = 3\n[stage2]\nhand_over = 'fit'\nshape_step = 0.25", "fit", 0),
        ("[stage2]\nhand_over = 'fit'", "fit", SHAPE_STEP),
        ("format_version = 2\n[stage2]\nhand_over = 'Exact'", "exact", 0),
        ("format_version = 2\n[stage2]\nhand_over = 'exact'\nshape_step = 0.1", "exact", 0.1),
    ],
)
def test_an_older_recipe_keeps_the_hand_over_of_its_day(text, hand_over, step, tmp_path):
    (tmp_path / "r.toml").write_text(text, "utf-8")
    second = load_recipe(tmp_path / "r.toml").stage2
    assert (second.hand_over, second.shape_step) == (hand_over, step)


def test_choosing_an_activation():
    def places(recipe):
        return recipe.model.conv_activation, recipe.model.dense_activation, recipe.stage2.activation

    assert places(Recipe().with_activation("kaf")) == ("relu", "kaf", "kaf")
    assert places(Recipe().with_activation("tanh")) == ("tanh", "tanh", "keep")
    assert places(Recipe().with_activation("relu").with_activation("kaf")) == ("kaf", "kaf", "keep")


def test_the_cifar_recipe_builds_the_papers_network():
    recipe = load_recipe("cifar-two-stage-dropout")
    model = build_model(recipe, (3, 32, 32), 10)
    assert [layer.p for layer in model if isinstance(layer, nn.Dropout)] == [0.1, 0.25, 0.25, 0.5, 0.5, 0.5]
    shapes = [(96, 3, 5, 5), (128, 96, 5, 5), (256, 128, 5, 5), (2048, 2304), (2048, 2048), (10, 2048)]
    assert [layer.weight.shape for layer in model if hasattr(layer, "weight")] == shapes
    assert not recipe.data.flip and not recipe.data.crop


def test_the_manual_lists_every_setting():
    manual = (pages.DOCS / "recipes.md").read_text("utf-8")
    assert [key for key in flattened(Recipe()) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model.hidden": [100_000, 100_000]}, "weights"),
        ({"model.channels": [100_000, 100_000]}, "weights"),
        ({"model.padding": 8000}, "weights"),
        ({"model.padding": 8000, "model.pool_stride": 8000}, "values in one layer"),
        ({"model.hidden": [500_000], "model.channels": [], "fourier.order": 4000}, "weights"),
        ({"model.hidden": [1] * 1001}, "1,000 layers"),
    ],
)
def test_a_huge_network_is_refused_before_any_layer_is_made(changes, cause, monkeypatch):
    monkeypatch.setattr(nn, "Sequential", None)
    with pytest.raises(ValueError, match=cause):
        build_model(Recipe().updated(changes), (1, 28, 28), 10)


def test_numbers_that_stand_for_no_limit_are_allowed():
    endless = {"train.epochs": 10**9, "train.patience": 5, "train.batch_size": 10**9, "data.limit": 10**9}
    limits.check_settings(Recipe().updated(endless))


@pytest.mark.parametrize("name", built_in_recipes())
def test_the_built_in_networks_may_be_trained_on_large_photos(name):
    Plan(load_recipe(name), (3, 224, 224), 1000)


def test_the_manuals_tables_are_current():
    """`python -m benchmarks.settings` writes them."""
    for page, sections in settings.sections().items():
        text = page.read_text("utf-8")
        assert pages.filled(text, sections) == text and all(table in text for table in sections.values())


def test_a_recipe_past_any_limit_can_be_read_but_not_started():
    limited = [(key, rule.limits[1]) for key, _, rule in declared(Recipe()) if rule.limits[1] < float("inf")]
    assert len(limited) > 25
    for key, most in limited:
        limits.check_settings(Recipe().updated({key: most}))
        recipe = Recipe().updated({key: 2 * most})
        with pytest.raises(ValueError, match=f"{key} must be at most"):
            limits.check_settings(recipe)


def test_built_in_recipes_need_no_upgrade():
    versions = {tomllib.loads(file.read_text("utf-8"))["format_version"] for file in _BUILT_IN.glob("*.toml")}
    assert versions == {FORMAT_VERSION}
