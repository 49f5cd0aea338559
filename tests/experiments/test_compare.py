import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli, nn
from minigrad.experiments import compare
from minigrad.experiments.comparison import arms, shelf, trials
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.experiments.comparison.verdict import lead_of

TINY = {"activations": "relu,kaf", "seeds": 2, "steps": 20, "rates": [0.01], "jobs": 1, "progress": False}


def curve(scale=1.0):
    x = np.random.default_rng(0).normal(size=(200, 2))
    return x, scale * (np.sin(2 * x[:, 0]) + 5)


def without_times(results):
    return {name: {**arm, "seconds": None} for name, arm in results["arms"].items()}


def test_on_modular_addition_a_kaf_beats_relu(tmp_path, capsys):
    flags = ["--data", "modular", "--activations", "relu,kaf", "--seeds", "3", "--out", str(tmp_path)]
    assert cli.main(["compare", *flags]) == 0
    out, results = capsys.readouterr().out, json.loads((tmp_path / "comparison.json").read_bytes())
    relu, kaf, control = (np.mean(results["arms"][name]["test"]) for name in ("relu", "kaf", "kaf-frozen"))
    assert kaf < 10 and kaf < relu / 2 and kaf < control / 2
    assert "kaf wins" in out and "within noise" not in out and "demonstration" in out
    assert {path.stem for path in tmp_path.glob("*.png")} == {"scores", "curves", "shapes", "result"}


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


@pytest.mark.parametrize("kind", ["learned", "control"])
def test_only_the_control_keeps_its_starting_shape(kind):
    task = replace(DEMONSTRATIONS["spirals"](), steps=20)
    trial = trials.Trial(replace(arms.arms_from("relu,kaf")[1], kind=kind, width=8), 0.03, 1, 0)
    start, state = trial.arm.build(task)[0].state_dict(), trial.run(task, "cpu").state
    assert np.array_equal(start["1.alpha"].numpy(), state["1.alpha"]) == (kind == "control")
    assert not np.array_equal(start["0.weight"].numpy(), state["0.weight"])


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


def test_images_get_a_cnn_and_one_seed_no_winner(tmp_path):
    rng = np.random.default_rng(0)
    data = rng.integers(256, size=(40, 3, 5, 3), dtype=np.uint8), np.arange(40) % 2
    results = compare(data, out=tmp_path, **{**TINY, "seeds": 1})
    assert results["contrast"]["interval"] is None and "within noise" in results["verdict"]


def test_the_verdict_warns_when_nothing_was_learned(tmp_path):
    def model(activation, width):
        return nn.Sequential(nn.Linear(2, width), activation(), nn.Linear(width, 1))

    results = compare(curve(1000), model=model, out=tmp_path, **TINY)
    assert results["data"]["guess"] == pytest.approx(700, rel=0.1) and "neither beats" in results["verdict"]


def test_a_rate_that_diverges_loses_the_search(tmp_path):
    results = compare(curve(), out=tmp_path, **{**TINY, "rates": [1e30, 0.01]})
    assert {arm["rate"] for arm in results["arms"].values()} == {0.01}


@pytest.fixture
def ran(monkeypatch):
    """The trials that were trained, and not taken from the shelf."""
    ran, run = [], trials.Trial.run
    monkeypatch.setattr(trials.Trial, "run", lambda self, *args: ran.append(self) or run(self, *args))
    monkeypatch.setattr("minigrad.experiments.comparison.command.pictures_for", lambda task: {})
    return ran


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
    assert len(ran) == 18


def test_an_empty_or_changed_trial_runs_again(tmp_path, ran):
    before = compare(curve(), out=tmp_path, **TINY)
    empty, changed, *_ = tmp_path.glob("trials/*")
    empty.write_bytes(b""), changed.write_bytes(b"mine")
    assert without_times(compare(curve(), out=tmp_path, **TINY)) == without_times(before)
    assert len(ran) == 9 + 2 and empty.stat().st_size and changed.read_bytes() == b"mine"


def test_finished_trials_are_kept_and_changed_ones_run_again(tmp_path, ran):
    counts = []
    for change in ({}, {}, {"seeds": 3}, {"steps": 21}):
        compare(curve(), out=tmp_path, **{**TINY, **change})
        counts.append(len(ran))
    assert counts == [9, 9, 12, 21]
    with pytest.raises(ValueError, match="other data"):
        compare(curve(2), out=tmp_path, **TINY)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_it_goes_on_after_ctrl_c(tmp_path):
    flags = [
        "compare",
        "--data=spirals",
        "--activations=relu,kaf",
        "--seeds=2",
        "--steps=200",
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


def simulated(rng, seeds, examples, own, luck, classifying, gap=0.0):
    """One arm's costs. Its seeds share the share `own` of their noise, since they learn much the same."""
    noise = own**0.5 * rng.normal(size=examples) + (1 - own) ** 0.5 * rng.normal(size=(seeds, examples))
    shift = luck * rng.normal(size=(seeds, 1)) + gap
    return 100.0 * (noise + shift > 0) if classifying else (noise * np.exp(shift)) ** 2


@pytest.mark.parametrize("classifying", [True, False])
@pytest.mark.parametrize(
    ("seeds", "examples", "own", "luck"),
    [(5, 200, 0.9, 0), (5, 40, 0.5, 0), (3, 200, 0, 0), (3, 2000, 0.3, 0.3), (20, 100, 0.5, 0.05)],
)
def test_equal_arms_give_a_winner_in_about_one_trial_of_twenty_or_fewer(
    seeds, examples, own, luck, classifying
):
    rng, sizes = np.random.default_rng(0), (seeds, examples, own, luck, classifying)
    leads = [lead_of(simulated(rng, *sizes), simulated(rng, *sizes), classifying) for _ in range(1000)]
    assert np.mean([lead.winner is not None for lead in leads]) <= 0.05 + 2 * (0.05 * 0.95 / 1000) ** 0.5


@pytest.mark.parametrize("classifying", [True, False])
def test_a_real_gap_is_found_with_its_size_and_side(classifying):
    rng = np.random.default_rng(0)
    better, worse = (simulated(rng, 5, 1000, 0.5, 0.02, classifying, gap) for gap in (-0.3, 0))
    errors = [costs.mean() if classifying else np.sqrt(costs.mean(1)).mean() for costs in (better, worse)]
    lead = lead_of(better, worse, classifying)
    assert (lead.winner, lead_of(worse, better, classifying).winner) == ("learned", "fixed")
    assert lead.mean == pytest.approx(errors[1] - errors[0])


@pytest.mark.parametrize(("wins", "winner"), [(0, None), (5, None), (7, "learned")])
def test_a_few_examples_decide_no_sooner_than_the_sign_test(wins, winner):
    lead = lead_of(np.zeros((5, 200)), np.tile(100.0 * (np.arange(200) < wins), (5, 1)), True)
    assert lead.winner == winner and lead.margin > 1
