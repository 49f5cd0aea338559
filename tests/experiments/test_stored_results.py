import pytest

from benchmarks import pages
from minigrad.experiments.paper import results
from minigrad.experiments.paper.rows import ROWS, recipe_at
from minigrad.train.metrics import read_metrics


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


@pytest.mark.parametrize("name", results.stored(pages.STORED / "paper"))
def test_the_full_size_runs_are_of_todays_recipes_but_for_their_epochs(name):
    runs = [read_metrics(file) for file in results.stored(pages.STORED / "paper")[name]]
    recipe = recipe_at(ROWS[name], "paper", epochs=24)
    assert [run.recipe for run in runs] == [recipe.updated({"seed": seed}) for seed in range(len(runs))]
    assert all(run.finished and "/" not in run.data.name for run in runs)
