import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli, nn
from minigrad.experiments import compare
from minigrad.experiments.comparison import arms, command, contest, references, report, shelf, trials
from minigrad.experiments.comparison.chance import chance_level
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.experiments.comparison.task import task_for
from minigrad.nn.named import LEARNED
from minigrad.train.recipes.build import build_model

TINY = {"activations": "relu,kaf", "seeds": 2, "steps": 4, "rates": [0.01], "jobs": 1, "progress": False}


@pytest.fixture(autouse=True)
def quick(request, monkeypatch):
    """Pictures, trees and lower rates take longer than these trainings, so a test must ask for them."""
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(command, "pictures_for", lambda task: {})
    if "trees" not in request.fixturenames:
        monkeypatch.setattr(references, "find_spec", lambda name: None)
    if "lower_rates" not in request.fixturenames:
        monkeypatch.setattr(contest, "lower_rates", lambda rate: [])


@pytest.fixture
def lower_rates():
    """A few steps leave every seed at chance, so each arm would try all of them."""


@pytest.fixture
def pictures():
    return {"scores", "curves", "shapes"}


@pytest.fixture
def trees():
    pytest.importorskip("sklearn")


@pytest.fixture
def table(tmp_path):
    x, y = curve()
    rows = [f"{a},{b},{'uv'[i % 2]},{i % 7},{c + i % 2}" for i, (a, b, c) in enumerate(np.c_[x, y])]
    (tmp_path / "my table.csv").write_text("\n".join(["a,b,kind,day,y", *rows]))
    return tmp_path / "my table.csv"


def shallow(activation, width):
    return nn.Sequential(nn.Linear(2, width), activation(), nn.Linear(width, 1))


def curve(scale=1.0):
    x = np.random.default_rng(0).normal(size=(200, 2))
    return x, scale * (np.sin(2 * x[:, 0]) + 5)


def without_times(results):
    return {name: {**arm, "seconds": None} for name, arm in results["arms"].items()}


@pytest.mark.slow
def test_on_modular_addition_a_kaf_beats_relu(tmp_path, capsys, pictures):
    flags = [
        "--data",
        "modular",
        "--activations",
        "relu,kaf",
        "--seeds=3",
        "--rates=0.1",
        "--jobs=1",
        "--out",
        str(tmp_path),
    ]
    assert cli.main(["compare", *flags]) == 0
    out, results = capsys.readouterr().out, json.loads((tmp_path / "comparison.json").read_bytes())
    relu, kaf, control = (np.mean(results["arms"][name]["test"]) for name in ("relu", "kaf", "kaf-frozen"))
    assert kaf < 10 and kaf < relu / 2 and kaf < control / 2
    assert "kaf wins" in out and "within noise" not in out and "demonstration" in out
    assert {path.stem for path in tmp_path.glob("*.png")} == {*pictures, "result"}
    assert results["controls"]["kaf"]["interval"][0] > 0 and results["best"] is None


@pytest.mark.parametrize("name", DEMONSTRATIONS)
def test_no_fixed_arm_has_fewer_parameters_than_a_learned_one(name):
    task = DEMONSTRATIONS[name]()
    sized, budget = arms.matched(arms.arms_from(arms.DEFAULT_ARMS), task)
    control = arms.sized(sized[-1].frozen(), task, budget)
    for arm in [*sized, control]:
        narrower, own, wider = (replace(arm, width=arm.width + i).parameters(task) for i in (-1, 0, 1))
        assert own <= budget < wider if arm.kind == "learned" else narrower < budget <= own
    outputs = sized[0].build(task)[0](mg.tensor(task.view.inputs, dtype=np.float32)).numpy()
    assert task.view.image(outputs).shape == task.view.truth.shape


@pytest.mark.parametrize("name", ["sine", "fourier"])
def test_on_the_picture_fixed_and_learned_arms_both_start_near_grey(name):
    task, arm = DEMONSTRATIONS["picture"](), arms.arms_from("sine,fourier")[name == "fourier"]
    model, _ = replace(arm, width=task.width).build(task, gain=5)
    assert abs(model(mg.tensor(task.data.validation.inputs)).numpy()).max() < 0.1


@pytest.mark.parametrize("kind", ["learned", "control"])
def test_only_the_control_keeps_its_starting_shape(kind):
    task = DEMONSTRATIONS["spirals"]()
    trial = trials.Trial(replace(arms.arms_from("relu,kaf")[1], kind=kind, width=8), 0.03, 1, 0, 0, steps=20)
    start, state = trial.arm.build(task)[0].state_dict(), trial.run(task, "cpu").state
    assert np.array_equal(start["1.alpha"].numpy(), state["1.alpha"]) == (kind == "control")
    assert not np.array_equal(start["0.weight"].numpy(), state["0.weight"])


@pytest.mark.parametrize("name", LEARNED)
def test_a_learned_arm_starts_as_relu_on_all_inputs(name):
    x, arm = mg.tensor(np.linspace(-50, 50, 201, dtype="f4")[:, None]), arms.arms_from(["relu", name])[1]
    for each in (arm, arm.frozen()):
        assert np.array_equal(each.activation(1)(x).numpy(), x.numpy().clip(0))


def test_on_a_table_all_arms_get_the_ranks_and_columns_gets_curves(tmp_path, ran):
    results = compare(curve(), out=tmp_path, **{**TINY, "activations": None, "seeds": 5, "steps": 3})
    task, given = task_for(mg.data.from_arrays(*curve()), None), {trial.arm.name: trial.arm for trial in ran}
    firsts = {name: given[name].build(task)[0][0] for name in arms.TABLE_ARMS}
    assert [name for name, layer in firsts.items() if layer.parameters()] == ["columns"]
    x = mg.tensor(task.data.test.inputs)
    assert all(np.array_equal(firsts[name].ranks(x), firsts["columns"].ranks(x)) for name in firsts)
    assert [p.requires_grad for p in given["columns"].frozen().build(task)[0][0].parameters()] == [False]

    seeds = {name: len(arm["test"]) for name, arm in results["arms"].items()}
    learned, fixed = results["contrast"]["learned"], results["contrast"]["fixed"]
    assert [seeds.pop(name) for name in (learned, fixed, f"{learned}-frozen")] == [5, 5, 5]
    assert sorted(seeds.values()) == [1, 1, 1, 1, 2, 2, 3]


@pytest.mark.filterwarnings("ignore:from_arrays")
def test_every_row_is_tested_once_and_its_copies_with_it():
    x = np.random.default_rng(0).normal(size=(40, 2)).repeat(3, 0)
    task = task_for(mg.data.from_arrays(x, np.arange(120) // 30), shallow, may_fold=True)
    folds = [task.fold(seed).data for seed in range(6)]
    assert sorted(np.concatenate([fold.test.inputs[:, 0] for fold in folds[:5]])) == sorted(x[:, 0])
    assert set(folds[0].test.inputs[:, 0]) != set(folds[5].test.inputs[:, 0])
    for fold in folds:
        assert sum(len(set(part.inputs[:, 0])) for part in fold.parts().values()) == 40
        assert np.bincount(fold.test.targets).tolist() == [6] * 4


def test_the_ranks_come_from_a_folds_training_rows(table):
    task = task_for(mg.data.load_table(table, "y"), None, may_fold=True)
    for fold in map(task.fold, range(5)):
        columns = fold.data.columns
        assert set(columns.ranking.knots[0]) <= set(fold.data.train.values(columns)[:, 0])


def test_more_rows_get_more_training():
    sizes = [
        task_for(mg.data.from_arrays(x := np.arange(float(n)), x), None) for n in (300, 3000, 20_000, 10**6)
    ]
    seen = [task.steps * task.batch_size for task in sizes]
    assert seen == sorted(set(seen)) and seen[-1] > 3 * 10**6


@pytest.mark.parametrize("rates", [[1e-5, 3e-5], [1, 3]])
def test_the_search_goes_on_beyond_its_edge(rates, tmp_path):
    results = compare(
        curve(), model=shallow, out=tmp_path, **{**TINY, "rates": rates, "seeds": 1, "steps": 20}
    )
    tried = results["matched"]["rates"]
    assert all(tried[0] < arm["rate"] < tried[-1] and arm["rate"] > 1e-3 for arm in results["arms"].values())


@pytest.mark.parametrize(
    ("given", "judge", "pair", "controls"),
    [
        ({"mine": nn.Snake, "kaf": "kaf", "relu": "relu"}, ("mine", "kaf"), ["mine", "kaf"], {"mine", "kaf"}),
        ("relu,tanh", "tanh, relu", ["tanh", "relu"], set()),
        (None, "ReLU,spline", ["spline", "relu"], {"spline"}),
        ("relu,kaf", "kaf-frozen,kaf", ["kaf", "kaf-frozen"], {"kaf"}),
    ],
)
def test_any_two_arms_can_be_judged(given, judge, pair, controls, tmp_path):
    results = compare(curve(), out=tmp_path, judge=judge, **{**TINY, "activations": given, "steps": 3})
    assert [results["contrast"]["learned"], results["contrast"]["fixed"]] == pair
    assert set(results["controls"]) == controls and all(name in results["verdict"] for name in pair)
    first, second = (np.mean(results["arms"][name]["test"]) for name in pair)
    assert results["contrast"]["lead"] == pytest.approx(second - first)


def test_a_slow_starter_is_not_called_the_loser(tmp_path):
    class Quick(nn.Activation):
        def forward(self, x):
            return 2 * mg.functional.tanh(x)

    class Slow(nn.Activation):
        def forward(self, x):
            return x / 2

    x = np.random.default_rng(0).normal(size=(300, 2))
    options = {**TINY, "activations": [Quick, Slow], "judge": "quick,slow", "seeds": 5}
    early, late = (
        compare((x, 3 * x[:, 0]), model=shallow, out=tmp_path, **{**options, "steps": steps})
        for steps in (36, 108)
    )
    assert early["contrast"]["interval"][0] > 0 and early["contrast"]["winner"] is None
    assert "Raise --steps to 108" in early["verdict"] and late["contrast"]["winner"] == "slow"


def test_a_constant_guess_at_images_is_scaled_as_training_scales_them():
    black, white = (mg.data.Split(x, x) for x in np.full((2, 4, 1, 3, 3), [[[[[0]]]], [[[[255]]]]], np.uint8))
    assert mg.train.answers.guess_error(mg.data.Dataset(black, white, [], "pictures")) == 1


def test_references_are_shown_and_named_when_they_beat_the_networks(tmp_path, trees):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    results = compare((x, 100 * x[:, 0] + rng.normal(size=200)), out=tmp_path, **TINY)
    linear, boosted = (results["references"][name]["test"] for name in ("linear", "boosted trees"))
    assert linear == pytest.approx([1.2, 1.2], abs=0.4) and 5 < min(boosted) < max(boosted) < 40
    assert "The linear model beats every network" in results["verdict"] and "linear" not in results["arms"]
    assert "| boosted trees | reference" in report.as_text(results)


def test_the_linear_reference_for_classes_is_logistic_regression(trees):
    from sklearn.linear_model import LogisticRegression

    x = np.random.default_rng(0).normal(size=(500, 2))
    data = mg.data.from_arrays(x, np.digitize(x[:, 0] + x[:, 1] ** 2 / 3, [-0.3, 0.8]))
    theirs = LogisticRegression().fit(data.train.inputs, data.train.targets)
    wanted = 100 - 100 * theirs.score(data.test.inputs, data.test.targets)
    assert references.linear(data) == pytest.approx(wanted, abs=1.01)


def test_the_printed_command_trains_the_best_arm(table, tmp_path, capsys, pictures):
    flags = ["--activations=columns,relu", "--seeds=2", "--steps=6", "--rates=0.02", "--width=8", "--jobs=1"]
    source = ["--data", str(table), "--target=y", "--ignore=day"]
    assert cli.main(["compare", *source, *flags, "--out", str(tmp_path / "c")]) == 0
    _, *words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert cli.main([*words, "--out", str(tmp_path / "run"), "--quiet"]) == 0
    assert {path.stem for path in tmp_path.glob("c/*.png")} == pictures

    results, run = (
        json.loads((tmp_path / "c/comparison.json").read_bytes()),
        mg.train.load_run(tmp_path / "run"),
    )
    last = json.loads((tmp_path / "run/metrics.json").read_bytes())["history"][-1]
    best = results["arms"][results["best"]["arm"]]
    assert sum(p.size for p in run.model.parameters()) == best["parameters"] and last["steps"] == 6
    train = mg.train.load_recipe(tmp_path / "c/best.toml").train
    assert (train.lr, train.weight_decay) == (best["rate"], best["decay"])


@pytest.mark.parametrize(
    ("name", "shape"), [("silu", (3,)), ("snake", (3,)), ("columns", (40,)), ("kaf", (1, 8, 8))]
)
def test_the_recipe_builds_the_network_of_its_arm(name, shape, tmp_path):
    data = mg.data.from_arrays(np.random.default_rng(0).normal(size=(40, *shape)), np.arange(40) % 2)
    given = {"ours": name, "mine": lambda units: nn.ReLU()}
    results = compare(
        data, out=tmp_path, judge="ours,mine", **{**TINY, "activations": given, "steps": 1, "seeds": 1}
    )
    task, arm = task_for(data, None), arms.arms_from(given, ["ours", "mine"])[0]
    ours, x = replace(arm, width=results["arms"]["ours"]["width"]).build(task)[0], task.data.train.inputs
    theirs = build_model(mg.train.load_recipe(tmp_path / "best.toml"), shape, 2, x)
    np.testing.assert_allclose(theirs(mg.tensor(x)).numpy(), ours(mg.tensor(x)).numpy(), atol=1e-6)


def test_a_recipe_is_never_stale_and_an_edited_one_stays(tmp_path):
    options, file = {**TINY, "steps": 1, "out": tmp_path}, tmp_path / "best.toml"
    compare(curve(), **options)
    (tmp_path / ".minigrad-files").unlink()
    compare(curve(), **{**options, "activations": {"a": lambda units: nn.ReLU(), "b": nn.Snake}})
    assert not file.exists()
    compare(curve(), **options)
    file.write_text(mine := file.read_text().replace("lr = 0.01", "lr = 0.02"))
    with pytest.raises(ValueError, match="best.toml"):
        compare(curve(), **options)
    assert file.read_text() == mine


def test_nothing_is_chosen_on_test_data(tmp_path):
    data = mg.data.from_arrays(*curve())
    other = replace(data, test=mg.data.Split(data.test.inputs, -data.test.targets))
    options = {**TINY, "activations": "relu,tanh,prelu,kaf", "rates": [0.003, 0.1]}
    first, second = (compare(d, out=tmp_path / str(i), **options) for i, d in enumerate([data, other]))
    for name, arm in first["arms"].items():
        assert [arm[key] == second["arms"][name][key] for key in ("rate", "validation", "test")] == [1, 1, 0]
    assert all(first["contrast"][kind] == second["contrast"][kind] for kind in ("learned", "fixed"))


def test_errors_are_in_the_targets_units(tmp_path):
    small, large = (compare(curve(scale), out=tmp_path / str(scale), **TINY) for scale in (1, 1024))
    assert large["arms"]["kaf"]["test"] == pytest.approx(1024 * np.array(small["arms"]["kaf"]["test"]))
    assert 0.1 < small["arms"]["kaf"]["test"][0] < 1


def test_your_own_model_and_arms_give_the_same_on_any_number_of_cores(tmp_path):
    class Square(nn.Activation):
        def forward(self, x):
            return x * x

    def model(activation, width):
        return nn.Sequential(nn.Linear(2, width), activation(width), nn.Dropout(0.1), nn.Linear(width, 1))

    options = {**TINY, "activations": {"x²": Square, "mine": lambda units: nn.Fourier(units, 2)}, "width": 4}
    one, two = (
        compare(curve(), model=model, out=tmp_path / str(n), **{**options, "jobs": n}) for n in (1, 2)
    )
    assert without_times(one) == without_times(two)
    assert {name: arm["parameters"] for name, arm in one["arms"].items()} == {
        "x²": 37,
        "mine": 37,
        "mine-frozen": 37,
    }


def test_images_get_a_cnn_and_one_seed_no_winner(tmp_path, pictures):
    rng = np.random.default_rng(0)
    data = rng.integers(256, size=(40, 3, 5, 3), dtype=np.uint8), np.arange(40) % 2
    results = compare(data, out=tmp_path, **{**TINY, "seeds": 1})
    assert results["contrast"]["interval"] is None and "within noise" in results["verdict"]


def test_the_verdict_warns_when_nothing_was_learned(tmp_path):
    results = compare(curve(1000), model=shallow, out=tmp_path, **TINY)
    assert results["data"]["guess"] == pytest.approx(700, rel=0.1) and "neither beats" in results["verdict"]


def test_a_rate_that_diverges_loses_the_search(tmp_path):
    results = compare(curve(), out=tmp_path, **{**TINY, "rates": [1e30, 0.01]})
    assert {arm["rate"] for arm in results["arms"].values()} == {0.01}


@pytest.fixture
def ran(monkeypatch):
    """The trials that were trained, and not taken from the shelf."""
    ran, run = [], trials.Trial.run
    monkeypatch.setattr(trials.Trial, "run", lambda self, *args: ran.append(self) or run(self, *args))
    return ran


@pytest.fixture
def scripted(monkeypatch, lower_rates):
    """A contest in which `errors(trial)` gives a trial's validation errors, as shares of a guess's."""

    def run(errors, classifying=True, **options):
        x, y = curve()
        task = task_for(mg.data.from_arrays(x, np.arange(200) % 2 if classifying else y), None)
        task, ran = replace(task, **{"seeds": 3, "width": 4, "other_decays": (), **options}), []
        guess = 50 if classifying else task.unit * task.data.validation.targets.std()

        def outcome(trial, *_):
            ran.append(trial)
            path = guess * np.array(errors(trial), ndmin=1)
            best = np.array([np.nanmin(path), 0])
            return trials.Outcome(np.arange(len(path)), path, best, np.zeros(4), np.array(0), {})

        monkeypatch.setattr(trials.Trial, "run", outcome)
        nowhere = SimpleNamespace(get=lambda trial: None, put=lambda *_: None, device="cpu")
        return contest.hold(task, arms.arms_from("relu,tanh,kaf"), (), nowhere, 1, False), ran

    return run


@pytest.mark.parametrize("classifying", [True, False])
@pytest.mark.parametrize("end", [[0.97], [0.3, 1], [0.3, np.nan]], ids=["never", "dies", "diverges"])
def test_a_rate_that_won_on_a_lucky_seed_is_lowered(end, classifying, scripted):
    def errors(trial):
        if trial.arm.name == "tanh":
            return 0.6
        if trial.rate > 0.03 or (
            trial.rate == 0.03 and trial.arm.built_in == "relu" and trial.seed in (1, 2)
        ):
            return end
        return 0.1 if trial.rate == 0.03 else 0.2

    entries = scripted(errors, classifying)[0].entries
    for relu in (entries["relu"], entries["kaf-frozen"]):
        assert (relu.trial.rate, relu.lowered_from, relu.failed, len(relu.outcomes)) == (0.01, 0.03, [], 3)
    assert (entries["kaf"].trial.rate, entries["kaf"].lowered_from) == (0.03, None)


def test_the_longer_training_is_not_judged_at_a_rate_that_kills_it(scripted):
    standings, _ = scripted(lambda t: 1 if t.steps > 400 and t.rate > 0.001 else 0.2, rates=[0.01], steps=400)
    assert standings.longer.trial.rate == 0.001 and {e.trial.rate for e in standings.pair} == {0.01}


def test_a_lower_rate_at_which_more_seeds_fail_is_not_taken(scripted):
    standings, _ = scripted(lambda t: 1 if (t.seed == 0) == (t.rate == 0.01) else 0.2, rates=[0.01])
    assert [(entry.trial.rate, entry.failed) for entry in standings.pair] == [(0.01, [0])] * 2


def test_where_nothing_is_learned_each_arm_keeps_its_rate_after_four_more_runs(scripted):
    standings, ran = scripted(lambda trial: 1, rates=[0.01], seeds=10)
    assert {entry.trial.rate for entry in standings.entries.values()} == {0.01}
    assert Counter(trial.arm.name for trial in ran if trial.rate < 0.01) == dict.fromkeys(
        standings.entries, 4
    )


@pytest.mark.parametrize("classifying", [True, False])
def test_dead_networks_get_a_rate_at_which_they_learn(classifying, tmp_path, lower_rates):
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = x[:, 0] * x[:, 1]
    options = {**TINY, "rates": [3], "steps": 40, "width": 8}
    results = compare((x, (y > 0).astype(int) if classifying else y), out=tmp_path, **options)
    relu, text = results["arms"]["relu"], report.as_text(results)
    assert relu["lowered_from"] == 3 > relu["rate"] and f"judged at {relu['rate']}" in text
    for arm in results["arms"].values():
        assert arm["failed"] == 0 and max(arm["test"]) < 0.85 * results["data"]["guess"]
    best = results["arms"][results["best"]["arm"]]
    assert mg.train.load_recipe(tmp_path / "best.toml").train.lr == best["rate"]


def test_chance_is_the_best_constant_on_the_validation_rows_less_its_noise():
    x = np.zeros((400, 1))
    zeros, mostly_ones = (mg.data.Split(x, (np.arange(400) < ones).astype(int)) for ones in (0, 300))
    data = mg.data.Dataset(zeros, zeros, ["a", "b"], "rows", validation=mostly_ones)
    assert chance_level(task_for(data, shallow)) == pytest.approx(25 * (1 - 2 / 20))


def test_stored_reports_open():
    files = (Path(__file__).parents[2] / "benchmarks/results/compare").glob("*.json")
    stored = [each for file in files if "arms" in (each := json.loads(file.read_bytes()))]
    assert stored and all(each["verdict"] in report.as_text(each) for each in stored)


def test_arms_that_start_alike_have_their_own_trials(tmp_path, ran):
    def waves(half_period):
        return lambda units: nn.Fourier(units, half_period=half_period, base="relu")

    options = {**TINY, "activations": {"relu": "relu", "short": waves(1.5), "long": waves(20)}}
    results = compare(curve(), out=tmp_path, reuse="v1", **options)["arms"]
    assert results["short"]["test"] != results["long"]["test"]


def test_an_edited_model_gets_the_results_of_a_fresh_folder(tmp_path, ran):
    class Network(nn.Sequential):
        def forward(self, x):
            return self[2](mg.functional.dropout(self[1](self[0](x)), chance, self.training))

    def model(activation, width):
        return Network(nn.Linear(2, width), activation(), nn.Linear(width, 1))

    results = []
    for chance, folder in [(0.0, "used"), (0.8, "used"), (0.8, "fresh")]:  # noqa: B007
        results.append(without_times(compare(curve(), model=model, out=tmp_path / folder, **TINY)))
    assert results[0] != results[1] == results[2]


def test_your_own_arm_is_reused_only_under_the_name_that_you_give(tmp_path, ran):
    options, names = {**TINY, "activations": {"relu": nn.ReLU, "kaf": lambda units: nn.KAF(units)}}, []
    for reuse in (None, None, "v1", "v1", "v2", None):
        compare(curve(), out=tmp_path, reuse=reuse, **options)
        names.append({trial.arm.name for trial in ran})
        ran.clear()
    own = {"kaf", "kaf-frozen"}
    assert names == [{"relu", *own}, own, own, set(), own, own]


def test_no_trial_outlives_a_change_of_minigrad(tmp_path, ran, monkeypatch):
    compare(curve(), out=tmp_path, **TINY)
    monkeypatch.setattr(shelf, "_hash_of_source", lambda: "edited")
    compare(curve(), out=tmp_path, **TINY)
    assert len(ran) == 2 * 12


def test_an_empty_or_changed_trial_runs_again(tmp_path, ran):
    options = {**TINY, "activations": "relu,tanh", "judge": "relu,tanh", "out": tmp_path}
    before = compare(curve(), **options)
    empty, changed, *_ = tmp_path.glob("trials/*")
    empty.write_bytes(b""), changed.write_bytes(b"mine")
    assert without_times(compare(curve(), **options)) == without_times(before)
    assert len(ran) == 10 + 2 and empty.stat().st_size and changed.read_bytes() == b"mine"


def test_finished_trials_are_kept_and_changed_ones_run_again(tmp_path, ran):
    counts = []
    for change in ({}, {}, {"seeds": 3}, {"steps": 5}):
        compare(curve(), out=tmp_path, **{**TINY, **change})
        counts.append(len(ran))
    assert counts == [12, 12, 16, 24]
    with pytest.raises(ValueError, match="other data"):
        compare(curve(2), out=tmp_path, **TINY)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_it_goes_on_after_ctrl_c(tmp_path):
    flags = [
        "compare",
        "--data=spirals",
        "--activations=relu,kaf",
        "--seeds=2",
        "--steps=60",
        "--rates=0.03",
    ]
    # A job in the background inherits deafness to Ctrl-C.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    start = f"{heed}; from minigrad import cli; raise SystemExit(cli.main())"
    command = [sys.executable, "-c", start, *flags, "--jobs=2", f"--out={tmp_path}"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while process.poll() is None and len(list(tmp_path.glob("trials/*.safetensors"))) < 2:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    error = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "repeat the command" in error and "Traceback" not in error
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/*.safetensors")}
    assert cli.main([*flags, "--jobs=1", f"--out={tmp_path}", "--quiet"]) == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activations": "relu,kafs"}, "did you mean kaf"),
        ({"activations": "relu,tanh"}, "needs a fixed activation .* and a learned one"),
        ({"activations": "relu,ReLU,kaf"}, "two arms are named 'relu'"),
        ({"activations": ["relu", nn.KAF(1)]}, "make a new Module"),
        ({"data": (np.arange(50.0), np.arange(50))}, "pass them as floats"),
        ({"judge": "kaf,silu"}, "judge must name two of the arms relu, kaf, kaf-frozen"),
        ({"judge": ("kaf", "kaf")}, "judge must name two"),
        ({"data": "spirals", "activations": "relu,columns"}, "columns needs our network"),
        ({"data": (curve()[0] > 0, curve()[1]), "activations": "relu,columns"}, "a numeric column"),
        ({"reuse": True}, "reuse must name"),
        ({"seeds": 0}, "seeds must be a whole number"),
        ({"steps": 10**9}, "steps must be at most"),
        ({"rates": [0.1, -1]}, "rates must be"),
        ({"data": "modullar"}, "none of modular"),
        ({"model": lambda activation, width: nn.Linear(2, 1)}, "must call activation"),
        (
            {"model": lambda activation, width: nn.Sequential(nn.Linear(2, 1), activation()), "width": 1},
            "must grow",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:from_arrays")
def test_a_mistake_is_named(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        compare(**{"data": curve(), "out": tmp_path, **TINY, **options})
