"""What else a user waits for: `python -m benchmarks.waits` times it, and rewrites its table in the report."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import minigrad as mg
from benchmarks import pages
from benchmarks.libraries import Library
from benchmarks.programs import dense
from minigrad.experiments.text import markdown_table

RESULTS, PAGE = pages.STORED / "waits.json", pages.REPORTS / "benchmark.md"


def seconds(work: Callable[[], Any], tries: int = 3) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def gradcheck(name: str, width: int) -> float:
    lib = Library(name, "float64")
    x, *weights = (
        lib.normal(*shape, requires_grad=True) for shape in [(4, width), (width, width), (2, width)]
    )
    check = mg.gradcheck if lib.is_ours else sys.modules["torch"].autograd.gradcheck
    return seconds(lambda: check(lambda x, a, b: lib.F.linear(lib.F.linear(x, a).tanh(), b), (x, *weights)))


def epochs(rows: int, width: int) -> list[float]:
    """Three epochs through `fit`, and through the barest loop, which measures nothing."""
    rng = np.random.default_rng(0)
    data = mg.data.from_arrays(rng.normal(size=(rows, 20)).astype("f"), rng.integers(10, size=rows), test=0.1)
    model = dense(Library("minigrad"), "relu", 20, width, width, 10)
    optimizer = mg.optim.Adam(model.parameters())

    def bare() -> None:
        for index in 3 * mg.data.batches(len(data.train), 64, rng):
            optimizer.zero_grad()
            mg.functional.cross_entropy(model(data.train.inputs[index]), data.train.targets[index]).backward()
            optimizer.step()

    return [
        seconds(partial(mg.train.fit, model, data, optimizer, 3, validation=0, progress=False)),
        seconds(bare),
    ]


def commands(folder: Path) -> dict[str, list[float]]:
    def run(*arguments: Any) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    def timed(*arguments: Any) -> float:
        return seconds(partial(run, *arguments), tries=1)

    run("-m", "minigrad", "train", "--epochs", "1,1", "--set", "data.limit=500", "--out", folder / "run")
    digits = {folder / f"{i}.png": image[0] for i, image in enumerate(mg.data.load("sample").test.images)}
    for file, pixels in digits.items():
        Image.fromarray(pixels).save(file)
    starting = timed("-c", "import torch")
    return {
        f"`{name}` {what}; Python's `import torch`": [
            timed("-m", "minigrad", name, folder / "run", *more),
            starting,
        ]
        for name, what, more in [
            ("plot", "of the default run", []),
            ("predict", "on 1,000 PNG files", list(digits)),
            ("export", "of the default run", ["--out", folder / "model.onnx"]),
        ]
    }


def sections() -> dict[str, str]:
    rows = [
        (title, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}")
        for title, (a, b) in json.loads(RESULTS.read_bytes()).items()
    ]
    return {"waits": markdown_table("ours; its peer | ours, s | peer, s | ratio", rows)}


if __name__ == "__main__":
    results = {
        f"`fit` on {n:,} rows, {w} wide; a bare loop": epochs(n, w) for n, w in [(500, 16), (10_000, 256)]
    }
    with tempfile.TemporaryDirectory() as scratch:
        results |= commands(Path(scratch))
    for width in (4, 18):
        title = f"`gradcheck` of {width * (width + 6)} numbers; PyTorch's"
        results[title] = [gradcheck(name, width) for name in ("minigrad", "eager")]
    pages.store(RESULTS, results)
    pages.fill(PAGE, sections())
