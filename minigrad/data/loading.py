"""Loading a data set by name or path."""

import gzip
from pathlib import Path

import numpy as np

from minigrad.data.dataset import Dataset, from_arrays

NAMES = ("sample",)


def load(source: str | Path, **_: object) -> Dataset:
    if source == "sample":
        with np.load(Path(__file__).parent / "sample" / "mnist-5k.npz") as f:
            return from_arrays(f["x_train"], f["y_train"], (f["x_test"], f["y_test"]), name="sample")

    def read(name: str) -> np.ndarray:
        raw = gzip.decompress((Path(source) / name).read_bytes())
        shape = np.frombuffer(raw, ">u4", raw[3], 4)
        return np.frombuffer(raw, np.uint8, offset=4 + 4 * raw[3]).reshape(shape)

    train, test = (
        (read(f"{p}-images-idx3-ubyte.gz"), read(f"{p}-labels-idx1-ubyte.gz")) for p in ("train", "t10k")
    )
    return from_arrays(*train, test, name=Path(source).name)
