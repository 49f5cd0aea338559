"""All of minigrad on the strict stand-in for CuPy, with its transfers counted."""

import runpy
import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli, nn, optim
from tests.hardware import stand_in
from tests.hardware.device_checks import *  # noqa: F403
from tests.hardware.device_checks import small_cnn
from tests.helpers import LESSONS, TINY_FLAGS


def test_the_stand_in_differs_from_numpy_where_cupy_does(cupy):
    x = cupy.arange(3.0)
    assert x[cupy.asarray([4])].tolist() == [1] and isinstance(x.sum(), cupy.ndarray)
    assert (cupy.ones((2, 3)).T + 1).flags.c_contiguous
    for refused in (lambda: x + np.ones(3), lambda: cupy.add(x, [1, 2, 3]), lambda: np.asarray(x)):
        with pytest.raises(TypeError):
            refused()
    missing = [(cupy, "errstate"), (x.flags, "writeable"), (cupy.random.default_rng(0), "permutation")]
    assert not any(hasattr(*pair) for pair in missing)

    sums, terms = (
        cupy.zeros(20, "float32"),
        cupy.asarray(np.random.default_rng(0).normal(size=999), "float32"),
    )
    for i in range(20):
        cupy.add.at(sums, (cupy.asarray([i] * 999),), terms)
    assert len(set(sums.tolist())) > 1

    cupy.counts.clear()
    float(x.sum()), bool(x.any()), x[x > 0], cupy.lib.stride_tricks.sliding_window_view(x, 2)
    cupy.lib.stride_tricks.as_strided(x, (2,), (8,))
    assert cupy.counts == {"waits": 4}


def transfers(cupy, data, batch_size, epochs=1):
    model = nn.swap_activations(
        small_cnn(nn.BatchNorm2d(4), nn.Dropout(0.1)), nn.Fourier, data.train.images[:8]
    )
    optimizer = optim.Adam(model.to("cuda").parameters(), max_norm=30)
    cupy.counts.clear()
    mg.train.fit(model, data, optimizer, epochs, batch_size=batch_size, validation=0, progress=False)
    return dict(cupy.counts)


def test_no_step_of_fit_waits_for_the_device(cupy, digits):
    one_step, many_steps = (transfers(cupy, digits, batch_size)["waits"] for batch_size in (250, 2))
    assert many_steps - one_step == 0


def test_the_data_is_sent_once(cupy, digits):
    once, thrice = (transfers(cupy, digits, 50, epochs)["bytes sent"] for epochs in (1, 3))
    assert digits.train.images.nbytes < once and thrice - once < digits.train.images.nbytes / 20


def test_data_too_large_for_the_device_goes_there_by_the_batch(digits, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := stand_in.make(free_bytes=1000))
    with pytest.warns(UserWarning, match="each batch is copied"):
        assert transfers(cupy, digits, 50, epochs=3)["bytes sent"] > 3 * digits.train.images.nbytes


def test_what_cupys_pool_has_freed_counts_as_free(digits, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := stand_in.make(free_bytes=1000, pooled_bytes=1 << 30))
    assert transfers(cupy, digits, 50, epochs=3)["bytes sent"] < 2 * digits.train.images.nbytes


def test_running_out_of_memory_suggests_a_smaller_batch(cupy, digits, tmp_path, monkeypatch, capsys):
    def no_memory(*args):
        raise MemoryError("Out of memory allocating 8 bytes")  # CuPy's OutOfMemoryError is one

    monkeypatch.setattr(optim.Optimizer, "step", no_memory)
    with pytest.raises(MemoryError, match="batch size 50; try a smaller batch"):
        transfers(cupy, digits, 50)
    assert cli.main(["train", "--device", "cuda", "--out", str(tmp_path), "--quiet", *TINY_FLAGS]) == 1
    assert "smaller train.batch_size" in capsys.readouterr().err


def test_the_commands_run_there(cupy, tmp_path, capsys):
    assert cli.main(["train", "--device", "cuda", "--out", str(tmp_path / "run"), *TINY_FLAGS]) == 0
    flags = ["--data", "sample", "--seeds", "1", "--out", str(tmp_path), "--device", "cuda"]
    assert cli.main(["reproduce", "cifar-two-stage", *flags, *TINY_FLAGS]) == 0
    assert cli.main(["devices"]) == 0
    assert "cuda  Stand-in (16 GiB); CuPy 14.2.0" in capsys.readouterr().out and cupy.counts["activate"]


ABOUT_THE_CPU = {"14_tracing"}


@pytest.mark.parametrize(
    "lesson", [each for each in LESSONS if each.stem not in ABOUT_THE_CPU], ids=lambda lesson: lesson.stem
)
def test_the_lessons_run_there(lesson, cupy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(lesson), "--quick", "--device", "cuda"])
    runpy.run_path(str(lesson), run_name="__main__")
    assert cupy.counts["bytes sent"] and list(tmp_path.rglob("*.png"))
