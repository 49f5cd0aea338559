"""What several test files share."""

import re
from pathlib import Path

import numpy as np

import minigrad as mg
from minigrad.storage.tensor_files import load_tensors

LESSONS = sorted((Path(__file__).parents[1] / "lessons").glob("[0-9]*.py"))
TOLERANCE = {np.dtype(np.float64): 1e-9, np.dtype(np.float32): 1e-4}


def leaf(values, dtype=np.float64):
    return mg.tensor(values, requires_grad=True, dtype=dtype)


def assert_close(ours, theirs, least=0.0):
    """Equal to 1e-9 of the largest value in float64, and 1e-4 in float32. `least` floors that value."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=least)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE[ours.dtype] * largest)


def value_and_gradients(f, arrays):
    """f's value and, for a fixed random gradient of that, the gradient of each array."""
    leaves = [leaf(a, a.dtype) for a in arrays]
    y = f(*leaves)
    return [y.numpy(), *(g.numpy() for g in mg.grad(y, leaves, weights_for(y.numpy())))]


def weights_for(value):
    return np.asarray(np.random.default_rng(1).normal(size=value.shape), value.dtype)


def assert_matches_plain(f, arrays):
    quick = value_and_gradients(f, arrays)
    with mg.plain_ops():
        plain = value_and_gradients(f, arrays)
    for ours, theirs in zip(quick, plain, strict=True):
        assert_close(ours, theirs, least=1e-2)


# A recipe small enough to train both stages in a second
TINY = {
    "model.channels": [3],
    "model.hidden": [8],
    "model.pool": 4,
    "model.pool_stride": 4,
    "data.limit": 120,
    "train.batch_size": 32,
    "train.lr": 0.01,
    "train.epochs": 2,
    "stage2.epochs": 2,
}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]


def tiny_recipe(**changes):
    return (
        mg.train.load_recipe()
        .updated({**TINY, "model.batch_norm": False})
        .updated({k.replace("__", "."): v for k, v in changes.items()})
    )


def outcome(folder):
    """All that a run's files say, without its timings."""
    tensors = [load_tensors(folder / f"{name}.safetensors")[0] for name in ("shapes", "preprocessing")]
    metrics = re.sub(r'"seconds": [^,\n]*', "", (folder / "metrics.json").read_text("utf-8"))
    arrays = [{name: array.tobytes() for name, array in file.items()} for file in tensors]
    return (folder / "model.safetensors").read_bytes(), metrics, arrays
