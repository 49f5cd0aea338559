"""The engine's own cost: a long chain of ops on four numbers, forward and backward.

`python -m benchmarks.tiny_ops LIBRARY` prints the microseconds per op.
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

LIBRARIES = ("minigrad", "torch", "autograd", "mygrad")
_LINKS = 100  # of three ops each; MyGrad's backward is recursive, and overflows on many more


def gradient_function(name: str) -> Callable[[Any], Any]:
    library = importlib.import_module(name)
    tanh = importlib.import_module("autograd.numpy").tanh if name == "autograd" else library.tanh

    def chain(x: Any) -> Any:
        for _ in range(_LINKS):
            x = tanh(x * 1.01 + 0.001)
        return x.sum()

    def gradient(start: Any) -> Any:
        x = library.tensor(start, **({} if name == "mygrad" else {"requires_grad": True}))
        chain(x).backward()
        return x.grad

    return library.grad(chain) if name == "autograd" else gradient


def main(name: str) -> None:
    gradient, start = gradient_function(name), np.linspace(-0.5, 0.5, 4, dtype=np.float32)
    x, slope = start.astype(np.float64), np.ones(4)
    for _ in range(_LINKS):
        x = np.tanh(x * 1.01 + 0.001)
        slope *= 1.01 * (1 - x * x)
    np.testing.assert_allclose(gradient(start).tolist(), slope, rtol=1e-3)
    times = []
    for _ in range(100):
        began = time.perf_counter()
        gradient(start)
        times.append(time.perf_counter() - began)
    print(1e6 * np.median(times) / (3 * _LINKS))


if __name__ == "__main__":
    main(sys.argv[1])
