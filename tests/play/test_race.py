"""The playground's logic, without a browser."""

import copy
import re
import socket
import sys
from dataclasses import replace
from urllib.parse import parse_qsl

import numpy as np
import pytest

from minigrad import cli
from minigrad.play import anatomy
from minigrad.play.loss_curve import MOST_POINTS, Point, thinned
from minigrad.play.race import Race
from minigrad.play.settings import CHOICES, LIMITS, PRESETS, USUAL, Settings, from_address, stops


def trained(race, steps):
    for _ in range(steps):
        race.step()
    race.measure()
    return race


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_its_address_and_has_matched_sides(name):
    settings = PRESETS[name][0]
    assert from_address({"preset": name}) == from_address(dict(parse_qsl(settings.query()))) == (settings, [])
    fixed, learned = Race(settings).sides
    assert fixed.parameters >= learned.parameters


@pytest.mark.parametrize("text", ["1e9", "-3", "inf", "nan", "", "<script>", "9" * 5000])
def test_an_address_cannot_pass_the_limits(text):
    settings, notes = from_address(dict.fromkeys([*CHOICES, *LIMITS, "preset", "other"], text))
    assert all(least <= getattr(settings, name) <= most for name, (least, most) in LIMITS.items())
    assert all(getattr(settings, name) in CHOICES[name] for name in CHOICES)
    assert len(notes) == len([*CHOICES, *LIMITS, "preset", "other"]) and max(map(len, notes)) < 200
    (basis, weights, step), _ = anatomy.from_address({"basis": text, "w": ",".join([text] * 20), "h": text})
    assert np.isfinite(anatomy.dissect(basis, weights, step).differences).all() and max(np.abs(weights)) <= 4


@pytest.mark.parametrize(
    "read, query, words",
    [
        (from_address, "width=8.5", "not a whole number from 2 to 128. This page uses width=8."),
        (from_address, "preset=bowl&rat=1", "no setting. This page uses rate=0.1."),
        (from_address, "colour=red", "This page knows preset, task"),
        (anatomy.from_address, "w=0,9", "“w2=9”, which is not a number from -4 to 4"),
        (anatomy.from_address, "w=0,0,0,0,0,0,0,0,0,1", "“w10=1”, which is no setting"),
    ],
)
def test_a_note_says_what_was_ignored_and_what_is_used(read, query, words):
    (note,) = read(dict(parse_qsl(query)))[1]
    assert words in note


@pytest.mark.parametrize(
    "query, meant",
    [
        ("learning_rate=0.5", "rate"),
        ("learningRate=0.5", "rate"),
        ("lr=0.5", "rate"),
        ("learned_rate=0.5", "rate"),
        ("learned_activation=prelu", "learned"),
        ("bandwidth=2", "gamma"),
        ("depth=3", None),
    ],
)
def test_a_note_names_the_setting_that_was_meant(query, meant):
    (note,) = from_address(dict(parse_qsl(query)))[1]
    assert re.findall(r"(\w+)=", note)[1:] == ([meant] if meant else [])


def test_a_slider_can_return_to_each_default_and_to_the_value_from_the_address():
    asked = Settings(rate=0.025, gamma=0.9)
    assert {0.025, *LIMITS["rate"], *(rate for _, rate, _ in USUAL.values())} <= set(stops("rate", asked))
    assert {0.9, *LIMITS["gamma"], Settings.gamma} <= set(stops("gamma", asked))


@pytest.mark.parametrize("task", CHOICES["task"])
@pytest.mark.parametrize("learned", CHOICES["learned"])
def test_every_task_draws_with_every_learned_activation(task, learned):
    race = trained(Race(replace(Settings(learned=learned).on(task), width=2)), 1)
    for side in race.sides:
        assert side.picture().shape == race.task.view.truth.shape and np.isfinite(side.picture(True)).all()
        assert side.activations()[0].histogram.sum() > 0


def test_on_the_first_preset_the_learned_side_wins():
    fixed, learned = (side.curve[-1].test_error for side in trained(Race(Settings()), 700).sides)
    assert learned < min(5, fixed / 2)


def test_frozen_shapes_stay_while_the_weights_learn():
    race = Race(Settings(frozen=1))
    side = race.sides[1]
    shape, weight = side.shapes[0].numpy(), side.model[0].weight.numpy()
    trained(race, 3)
    assert np.array_equal(shape, side.shapes[0].numpy()) and not np.array_equal(
        weight, side.model[0].weight.numpy()
    )
    race.settings = replace(race.settings, frozen=0)
    assert not np.array_equal(shape, trained(race, 1).sides[1].shapes[0].numpy())


def test_the_papers_hand_over_jumps_and_the_exact_one_does_not():
    jumps = {}
    for way in CHOICES["hand_over"]:
        race = trained(Race(replace(PRESETS["hand-over"][0], hand_over=way, width=16)), 100)
        race.hand_over()
        race.hand_over()
        side = race.sides[0]
        _, before, after = side.curve
        jumps[way], start = after.test_loss / before.test_loss, side.shapes[0].numpy()
        assert side.handed_over == 100 and not np.array_equal(
            start, trained(race, 1).sides[0].shapes[0].numpy()
        )
    assert jumps["exact"] == pytest.approx(1, abs=1e-5) and jumps["tanh"] > max(1.2, jumps["fit"])


def test_on_the_picture_a_sine_starts_with_higher_frequencies():
    sine, tanh = (Race(Settings(fixed=name).on("picture")).sides[0].model for name in ("sine", "tanh"))
    np.testing.assert_allclose(sine[0].weight.numpy(), 4 * tanh[0].weight.numpy(), rtol=1e-6)


def test_a_run_that_blows_up_says_so_and_keeps_a_finite_curve():
    race = trained(Race(replace(Settings().on("picture"), rate=100)), 5)
    race.hand_over()
    assert race.diverged and race.sides[0].handed_over is None
    assert np.isfinite([point for side in race.sides for point in side.curve]).all()


def test_the_news_names_the_side_that_diverged_and_the_rate_that_it_had():
    race = Race(Settings(rate=0.02))
    trained(race, 2).hand_over()
    race.sides[0].model[-1].weight.data *= 1e6
    trained(race, 1).settings = Settings(rate=0.001)
    fixed, news = race.sides[0], race.news()
    before, after = (f"{point.train_loss:.3g}" for point in fixed.curve[-2:])
    assert all(words in news for words in ["fixed", "exact", "step 2", "0.02", before, after])
    assert "learned" not in news and "usual" not in news  # the rate is not to blame


def test_a_network_whose_loss_is_no_number_keeps_neither_its_old_loss_nor_its_old_picture():
    pytest.importorskip("bokeh")
    from minigrad.play.side_view import SideView

    view = SideView("fixed")
    race = Race(replace(Settings().on("modular"), rate=100, width=4))
    for steps, pictures in [(0, 1), (30, 0)]:
        view.show(trained(race, steps).sides[0], running=False)
        assert len(view.image.data["image"]) == len(view.shapes.data["xs"]) == pictures
    assert race.news().count("NaN") == 2 and "usual" in race.news()


@pytest.mark.parametrize("change", [{"frozen": 1}, {"rate": 0.0001}])
def test_a_headline_goes_for_good_once_the_race_has_trained_with_other_settings(change):
    race, headline = Race(Settings()), PRESETS["spirals"][1]
    for steps, left in [(0, headline), (1, "")]:
        race.settings = Settings(**change)
        assert not trained(race, steps).headline()
        race.settings = Settings(hand_over="fit")
        assert race.headline() == left


@pytest.mark.parametrize("name", PRESETS)
def test_only_the_headline_about_a_hand_over_outlasts_one(name):
    race = Race(PRESETS[name][0])
    assert race.headline() == PRESETS[name][1]
    race.hand_over()
    assert bool(race.headline()) == (name == "hand-over")


@pytest.mark.parametrize("handed_over", [None, 204, 30_000])
def test_a_long_curve_keeps_its_early_fall_its_peaks_and_its_hand_over(handed_over):
    rng, curve, whole = np.random.default_rng(0), [], []
    for step in range(0, 60_000, 12):  # about six minutes of play
        for jump in (1, 3) if step == handed_over else (1,):
            train, test = jump * rng.uniform(0.95, 1.05, 2) / (1 + step / 50)
            whole.append(Point(step, train * (100 if step == 9_000 else 1), test, 0))
            curve.append(whole[-1])
            curve = thinned(curve, handed_over) if len(curve) > MOST_POINTS else curve
    assert len(curve) <= MOST_POINTS and set(curve) <= set(whole)
    assert {point for point in whole if point.step in (0, 9_000, handed_over, whole[-1].step)} <= set(curve)
    kept, true = np.array(curve).T, np.array([point for point in whole if point.step != handed_over]).T
    misses = abs(np.log(np.interp(true[0], kept[0], kept[2]) / true[2]))
    assert np.quantile(misses, 0.99) < 0.15 and misses[true[0] < 200].max() < 0.15


def test_a_long_run_keeps_a_bounded_curve():
    side = Race(Settings(width=2)).sides[0]
    for step in range(1, 400):
        side.measure(step)
    assert len(side.curve) <= 300 and (side.curve[0].step, side.curve[-1].step) == (0, 399)


@pytest.mark.parametrize("basis", anatomy.BASES)
def test_the_terms_add_up_and_small_steps_meet_the_slope(basis):
    weights = anatomy.weights_for(basis, "tanh")
    fine, coarse = (anatomy.dissect(basis, weights, step) for step in (0.01, 1))
    np.testing.assert_allclose(fine.terms.sum(0), fine.total, atol=1e-12)
    misses = [abs(parts.differences - parts.slope[anatomy.PROBES]).max() for parts in (fine, coarse)]
    assert misses[0] < 1e-3 < 0.1 < misses[1] and len(anatomy.names_for(basis)) == len(weights) == 9


def test_a_missing_extra_is_one_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    assert cli.main(["play", "--no-browser"]) == 2
    assert (error := capsys.readouterr().err).count("\n") == 1 and ".[play]" in error


def test_a_port_in_use_is_one_line(capsys):
    pytest.importorskip("bokeh")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli.main(["play", "--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert (error := capsys.readouterr().err).count("\n") == 1 and "is in use" in error


@pytest.mark.parametrize("learned", ["kaf", "fourier"])
@pytest.mark.parametrize("steps", [0, 500])
def test_the_loss_does_not_leap_in_the_steps_after_the_default_hand_over(learned, steps):
    control, swapped = (trained(Race(Settings(learned=learned)), steps) for _ in range(2))
    swapped.hand_over()
    peaks = [
        max(trained(race, 1).sides[0].curve[-1].train_loss for _ in range(20)) for race in (control, swapped)
    ]
    assert peaks[1] < 1.5 * peaks[0]


def test_no_way_to_hand_over_stops_the_race_early_or_late():
    race = Race(Settings())
    del race.sides[1]  # only the fixed side is handed over
    for steps in (100, 900):
        trained(race, steps)
        for way in CHOICES["hand_over"]:
            swapped = copy.deepcopy(race)
            swapped.settings = Settings(hand_over=way)
            swapped.hand_over()
            assert not any(trained(swapped, 1).diverged for _ in range(20))
