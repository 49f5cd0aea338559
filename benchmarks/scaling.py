"""How time and memory grow with the work. `python -m benchmarks.scaling` prints the factors as JSON."""

import json
import statistics
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks.networks import NETWORKS
from minigrad import nn


def passes(model: nn.Module, *shape: int, input_gradient: bool = True) -> Callable[[], None]:
    x = mg.randn(*shape, requires_grad=input_gradient)

    def run() -> None:
        x.grad = None
        model.zero_grad()
        model(x).sum().backward()

    return run


def cifar(batch: int) -> Callable[[], None]:
    return passes(
        nn.Sequential(*NETWORKS["cifar"].layers(nn, nn.Fourier)), batch, 3, 32, 32, input_gradient=False
    )


def convolutions(side: int) -> Callable[[], None]:
    layers = (
        nn.Conv2d(3, 32, 5, padding=2),
        nn.ReLU(),
        nn.Conv2d(32, 64, 5, padding=2),
        nn.Fourier(64),
        nn.MaxPool2d(2),
    )
    return passes(nn.Sequential(*layers), 8, 3, side, side, input_gradient=False)


_LAYER = (64, 96, 32, 32)
# title: (the growth of the work, what to time, its small and its large setting)
CASES: dict[str, tuple[int, Callable[[int], Callable[[], None]], int, int]] = {
    "CIFAR network with Fourier units, batch 125 to 1,250": (10, cifar, 125, 1250),
    "Fourier layer, order 5 to 50": (10, lambda order: passes(nn.Fourier(96, order), *_LAYER), 5, 50),
    "KAF layer, 20 to 200 points": (10, lambda size: passes(nn.KAF(96, size), *_LAYER), 20, 200),
    "Two 5×5 convolutions, batch 8, 32×32 to 320×320": (100, convolutions, 32, 320),
}


def measure(run: Callable[[], None]) -> dict[str, float]:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return {"ms": 1e3 * statistics.median(times), "peak_mib": peak / 2**20}


def main() -> None:
    results: dict[str, Any] = {"layer_input_mib": 4 * int(np.prod(_LAYER)) / 2**20, "cases": {}}
    for title, (work, make, small, large) in CASES.items():
        results["cases"][title] = {"work": work, "small": measure(make(small)), "large": measure(make(large))}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
