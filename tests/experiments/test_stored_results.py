import json
import re

import pytest

import minigrad as mg
from benchmarks import pages, papers, two_stages
from minigrad.experiments.paper import results
from minigrad.experiments.paper.rows import ROWS, recipe_at
from minigrad.train.run_folders.metrics import parse_metrics, read_metrics


def test_a_table_lines_up_text_on_the_left_and_numbers_on_the_right():
    rows = [["a", "long name", "1"], ["b", "x", "12"]]
    assert results.markdown_table("row | name | n", rows, text_columns=2).splitlines() == [
        "| row | name      |   n |",
        "| --- | --------- | --: |",
        "| a   | long name |   1 |",
        "| b   | x         |  12 |",
    ]


@pytest.mark.parametrize("name", ROWS)
def test_the_published_runs_are_of_todays_recipes(name):
    runs = [read_metrics(file) for file in results.stored(pages.STORED / "laptop")[name]]
    recipe = recipe_at(ROWS[name], "laptop")
    assert [run.recipe for run in runs] == [recipe.updated({"seed": seed}) for seed in range(3)]
    assert all(run.finished and "/" not in run.data.name for run in runs)


def test_all_published_cifar_runs_share_one_copy_of_the_data():
    small = results.read(sorted(pages.STORED.glob("laptop/cifar-*/*.json")))
    large = [run for runs in pages.by_seed(pages.STORED / "cifar", "*") for run in runs]
    assert small and large and len({run["data"]["sha256"] for run in [*small, *large]}) == 1


@pytest.mark.parametrize("name", results.stored(pages.STORED / "paper"))
def test_the_full_size_runs_are_of_todays_recipes_but_for_their_epochs(name):
    runs = [read_metrics(file) for file in results.stored(pages.STORED / "paper")[name]]
    recipe = recipe_at(ROWS[name], "paper", epochs=24)
    assert [run.recipe for run in runs] == [recipe.updated({"seed": seed}) for seed in range(len(runs))]
    assert all(run.finished and "/" not in run.data.name for run in runs)


@pytest.mark.parametrize(("name", "data"), [("demo", "sample"), ("mnist", "mnist")])
def test_the_headline_runs_are_of_todays_default_recipe(name, data):
    assert two_stages.stored(name)
    for learned, _ in two_stages.stored(name):
        run = parse_metrics(json.dumps(learned), name)
        assert run.recipe == mg.train.load_recipe().updated(
            {**two_stages.CHANGES[name], "seed": learned["seed"]}
        )
        assert run.finished and run.data.name == data


def test_make_demo_trains_the_stored_epochs():
    epochs = ",".join(map(str, two_stages.CHANGES["demo"].values()))
    assert f"--epochs {epochs} " in (pages.DOCS.parent / "Makefile").read_text("utf-8")


def test_stored_files_have_each_run_on_one_line():
    texts = {file: file.read_text("utf-8") for file in pages.STORED.rglob("*.json")}
    assert texts
    assert [file for file, text in texts.items() if text != pages.stored_form(json.loads(text))] == []


def test_stored_files_hold_no_path():
    slash = re.compile(r"/|\\\\")  # JSON doubles the backslashes of a Windows path
    assert [file for file in pages.STORED.rglob("*.json") if slash.search(file.read_text("utf-8"))] == []


def test_a_new_run_is_stored_on_one_line(tmp_path, monkeypatch):
    name = "laptop/cifar-relu/seed-0.json"
    run, new = json.loads((pages.STORED / name).read_bytes()), tmp_path / "out" / name
    new.parent.mkdir(parents=True)
    new.write_text(json.dumps(run, indent=2), "utf-8")
    monkeypatch.setattr(pages, "STORED", tmp_path / "stored")
    papers.store(tmp_path / "out")
    (line,) = (pages.STORED / name).read_text("utf-8").splitlines()
    assert json.loads(line) == run
