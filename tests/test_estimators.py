"""The recipes for tables behind scikit-learn's interface."""

import pickle

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
pytest.importorskip("sklearn")

from sklearn.model_selection import cross_val_score  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import FunctionTransformer  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402

from minigrad.estimators import EXPECTED_FAILED_CHECKS, TableClassifier, TableRegressor  # noqa: E402

QUICK = {"train.epochs": 10, "model.members": 2, "model.hidden": [32]}


def flats(count, seed=0):
    rng = np.random.default_rng(seed)
    area, city = rng.uniform(20, 120, count), rng.choice(["Lyon", "Nice", None], count)
    price = 3 * area + 100 * (city == "Nice") + rng.normal(0, 5, count)
    noise = np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count))
    return pd.DataFrame({"area": area, "city": city, "noise": noise}), pd.Series(price, name="price")


@pytest.fixture(scope="module")
def fitted():
    return TableRegressor(settings=QUICK, random_state=0).fit(*flats(600))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [TableRegressor, TableClassifier])
def test_scikit_learns_own_checks_pass(kind):
    assert len(EXPECTED_FAILED_CHECKS) <= 2
    check_estimator(kind(settings=QUICK), expected_failed_checks=EXPECTED_FAILED_CHECKS)


def test_it_learns_from_text_and_empty_cells_and_survives_pickle(fitted):
    rows, price = flats(200, 1)
    assert fitted.score(rows, price) > 0.98
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(rows), fitted.predict(rows))


def test_an_array_of_objects_gives_what_its_frame_does_and_no_file_is_written(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, price = flats(600)
    model = TableRegressor(settings=QUICK, random_state=0).fit(rows.to_numpy(), price)
    np.testing.assert_allclose(model.predict(rows.to_numpy()), fitted.predict(rows))
    assert not list(tmp_path.iterdir())


def test_the_model_has_seen_every_row(fitted):
    assert fitted.columns_.inputs[0].mean == pytest.approx(flats(600)[0].area.mean())


def test_it_works_in_a_pipeline_under_cross_validation():
    rows, price = flats(400)
    pipeline = make_pipeline(FunctionTransformer(), TableClassifier(settings=QUICK, random_state=0))
    assert cross_val_score(pipeline, rows, np.where(price > 240, "dear", "cheap"), cv=2).min() > 0.9


def test_weights_move_the_answer_as_they_would_a_mean():
    rows, labels = np.tile([[0.0], [1.0]], (400, 1)), np.arange(800) // 2 % 2
    weights = np.where(labels, 3.0, 1.0)
    mean = TableRegressor(settings=QUICK, random_state=0).fit(rows, labels, weights).predict(rows[:2])
    share = TableClassifier(settings=QUICK, class_weight={0: 1, 1: 3}, random_state=0).fit(rows, labels)
    np.testing.assert_allclose([mean, share.predict_proba(rows[:2])[:, 1]], 0.75, atol=0.03)


def test_it_draws_its_curves(fitted):
    assert {"area", "city"} <= {ax.get_title(loc="left") for ax in fitted.plot(flats(200)[0]).axes}
