"""The interval of a comparison, on simulated costs."""

import numpy as np
import pytest

from minigrad.experiments.comparison.verdict import is_ahead, lead_of


def simulated(rng, seeds, examples, own, luck, classifying, gap=0.0):
    """One arm's costs. Its seeds share the share `own` of their noise, since they learn much the same."""
    noise = own**0.5 * rng.normal(size=examples) + (1 - own) ** 0.5 * rng.normal(size=(seeds, examples))
    shift = luck * rng.normal(size=(seeds, 1)) + gap
    return 100.0 * (noise + shift > 0) if classifying else (noise * np.exp(shift)) ** 2


def at_most_one_in_twenty(leads):
    return np.mean([lead.is_clear for lead in leads]) <= 0.05 + 2 * (0.05 * 0.95 / len(leads)) ** 0.5


def cross_validated(rng, x, y, first, second):
    """Least squares on the columns `first`, against the same on `second`, in two rounds of five folds."""
    rows = [fold for _ in range(2) for fold in rng.permutation(len(y)).reshape(5, -1)]

    def costs(columns, test):
        seen, answers = np.delete(x[:, columns], test, 0), np.delete(y, test)
        return (x[test][:, columns] @ np.linalg.solve(seen.T @ seen, seen.T @ answers) - y[test]) ** 2

    return lead_of(*([costs(columns, test) for test in rows] for columns in (first, second)), False, rows)


@pytest.mark.parametrize("classifying", [True, False])
@pytest.mark.parametrize(
    ("seeds", "examples", "own", "luck"),
    [
        (5, 200, 0.9, 0),
        (5, 40, 0.5, 0),
        (3, 200, 0, 0),
        (3, 2000, 0.3, 0.3),
        (5, 500, 0, 0.3),
        (20, 100, 0.5, 0.05),
    ],
)
def test_equal_arms_give_a_winner_in_about_one_trial_of_twenty_or_fewer(
    seeds, examples, own, luck, classifying
):
    rng, sizes = np.random.default_rng(0), (seeds, examples, own, luck, classifying)
    assert at_most_one_in_twenty(
        [lead_of(simulated(rng, *sizes), simulated(rng, *sizes), classifying) for _ in range(1000)]
    )


def test_the_overlap_of_the_folds_is_allowed_for():
    """Each arm fits noise in columns of its own, so a row's luck reaches the other folds through training."""
    rng = np.random.default_rng(0)
    tables = ((rng.normal(size=(100, 10)), rng.normal(size=100)) for _ in range(500))
    assert at_most_one_in_twenty([cross_validated(rng, x, y, slice(5), slice(5, 10)) for x, y in tables])


def test_a_tenth_of_the_rmse_is_found_in_500_rows():
    rng, found = np.random.default_rng(0), []
    for x in rng.normal(size=(100, 500, 4)):
        y = x[:, 0] + (1 / 0.9**2 - 1) ** 0.5 * x[:, 3] + rng.normal(size=500)
        found.append(cross_validated(rng, x, y, slice(4), slice(3)).low > 0)
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize("classifying", [True, False])
def test_a_real_gap_is_found_with_its_size_and_side(classifying):
    rng = np.random.default_rng(0)
    better, worse = (simulated(rng, 5, 1000, 0.5, 0.02, classifying, gap) for gap in (-0.3, 0))
    errors = [costs.mean() if classifying else np.sqrt(costs.mean(1)).mean() for costs in (better, worse)]
    lead, back = lead_of(better, worse, classifying), lead_of(worse, better, classifying)
    assert 0 < lead.low < lead.mean < lead.high and (back.low, back.high) == (-lead.high, -lead.low)
    assert lead.mean == pytest.approx(errors[1] - errors[0])


def test_a_bad_seed_counts_against_its_own_arm_alone():
    rng = np.random.default_rng(0)
    better, worse = (simulated(rng, 5, 1000, 0.5, 0.02, False, gap) for gap in (-0.3, 0))
    spoiled = np.array([1, 1, 1e6, 1, 1])[:, None]
    assert lead_of(better, worse * spoiled, False).low > 0
    assert not lead_of(better * spoiled, worse, False).is_clear


@pytest.mark.parametrize(("wins", "is_clear"), [(0, False), (5, False), (7, True)])
def test_a_few_examples_decide_no_sooner_than_the_sign_test(wins, is_clear):
    lead = lead_of(np.zeros((5, 200)), np.tile(100.0 * (np.arange(200) < wins), (5, 1)), True)
    assert lead.is_clear == is_clear and lead.high - lead.mean > 1


def test_a_reference_is_clearly_ahead_only_beyond_the_noise_of_the_folds():
    errors = np.array([30, 24, 33, 26, 28.0])
    assert is_ahead(errors, errors + np.array([3, 2, 4, 3, 3]))
    assert not is_ahead(errors, errors + np.array([3, -2, 1, -1, 0.5]))
    assert not is_ahead([1.0], [100.0])


@pytest.mark.parametrize("seeds", [(25, 87, 89), (1, 99), (100, 100, 100)])
def test_no_gap_between_percentages_is_above_100(seeds):
    wrong = [100.0 * (np.arange(100) < percent) for percent in seeds]
    right = np.zeros_like(wrong)
    for lead in (lead_of(right, wrong, True), lead_of(wrong, right, True)):
        assert -100 <= lead.low <= lead.mean <= lead.high <= 100
        assert abs(lead.mean) == pytest.approx(np.mean(seeds)) and max(-lead.low, lead.high) == 100


@pytest.mark.parametrize("classifying", [True, False])
def test_no_arm_can_gain_more_than_the_whole_error_of_the_other(classifying):
    """Both kinds of cost give an error of 10 on each seed of one arm, and 5 and 40 for the other."""
    steady, erratic = (
        [100.0 * (np.arange(2000) < 20 * e) if classifying else np.full(2000, e**2) for e in errors]
        for errors in ((10, 10), (5, 40))
    )
    lead = lead_of(erratic, steady, classifying)
    assert 10 <= lead.high < 12 and lead.low < -40
