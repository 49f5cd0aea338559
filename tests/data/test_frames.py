"""A DataFrame gives what its CSV gives."""

import numpy as np
import pytest

import minigrad as mg

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def frame():
    rng, gaps = np.random.default_rng(0), np.arange(120) % 7 == 0
    columns = {
        "when": pd.date_range("2021-01-04", periods=120, freq="7h", tz="Europe/Paris").where(~gaps),
        "counter": np.arange(120),
        "single": rng.normal(size=120).astype("f"),
        "gappy": pd.array(np.where(gaps, None, rng.integers(0, 9, 120)), "Int64"),
        "flag": rng.random(120) < 0.5,
        "town": pd.Categorical(np.where(gaps, None, rng.choice(["Lyon", "Nice, old"], 120))),
        "text": rng.choice(["1.5", "2.25", "7", "n/a"], 120),
        7: rng.normal(size=120).round(3),
        "y": rng.normal(size=120),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("index", ["none", "shuffled", "dates", "dates with no name"])
def test_a_frame_gives_the_data_of_its_csv(index, frame, tmp_path):
    frame = frame.sample(frac=1, random_state=0) if index == "shuffled" else frame
    frame = frame.set_index("when") if "dates" in index else frame
    frame = frame.rename_axis(None) if "no name" in index else frame
    frame.to_csv(tmp_path / "t.csv")
    ours, theirs = mg.data.load_table(frame, "y"), mg.data.load_table(tmp_path / "t.csv", "y")
    assert ours.fingerprint() == theirs.fingerprint() and ours.columns.inputs == theirs.columns.inputs
    assert ours.columns.split == ("" if "no name" in index else "when")


def test_a_time_counts_by_its_own_clock_in_any_library(frame):
    class Column(list):
        """As Polars does, it gives NumPy the times in UTC."""

        def __array__(self, dtype=None, copy=None):
            return pd.DatetimeIndex(list(self)).tz_convert(None).to_numpy()

    theirs = mg.data.load_table({**frame, "when": Column(frame["when"])}, "y")
    assert theirs.fingerprint() == mg.data.load_table(frame, "y").fingerprint()


def test_a_float_with_three_decimals_leaves_no_doubt():
    data = mg.data.load_table(
        {"x": [1, 2.125, 990, 1.001] * 5, "y": np.arange(20) / 7}, "y", test=0, validation=0
    )
    assert (data.columns.inputs[0].low, data.columns.inputs[0].high) == (1, 990)


def test_every_job_takes_a_frame(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    for name, data in {"frame": frame, "file": tmp_path / "t.csv"}.items():
        mg.experiments.train(data=data, target="y", epochs=[1], out=tmp_path / name, progress=False)
    files = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("frame", "file")]
    answers = mg.experiments.predict_table(tmp_path / "file", tmp_path / "t.csv")
    assert files[0] == files[1] and answers == mg.experiments.predict_table(tmp_path / "frame", frame)
    assert mg.train.load_run(tmp_path / "frame").predict(frame).tolist() == answers
    sizes = {"steps": 2, "seeds": 2, "jobs": 1, "rates": [0.01], "activations": "relu,columns"}
    results = mg.experiments.compare(frame, target="y", out=tmp_path / "c", progress=False, **sizes)
    assert results["data"]["folds"] == 5


def test_a_frame_needs_its_target(frame):
    for job in (mg.experiments.compare, lambda data: mg.experiments.train(data=data)):
        with pytest.raises(ValueError, match="name the column to learn. Its columns are 'when'"):
            job(frame)
