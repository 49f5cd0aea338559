"""One side of a comparison, in a process of its own: `python -m benchmarks.sides SIDE ROW FOLDER DTYPE`.

It leaves its first loss and gradients in FOLDER, then times a turn of steps for each line that it reads.
minigrad goes first, and leaves the weights and the batch for its peers.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.libraries import fourier, kaf
from benchmarks.networks import NETWORKS, ROWS, Row, layers_and_input

Step = Callable[[], Any]
SGD: dict[str, Any] = {"lr": 1e-3, "momentum": 0.9}


def minigrad_side(row: Row, folder: Path, dtype: str = "float32") -> tuple[Any, Step]:
    import minigrad as mg
    from minigrad import functional as F
    from minigrad import nn, optim

    mg.manual_seed(0)
    make: Any = {"relu": lambda units: nn.ReLU(), "fourier": nn.Fourier, "kaf": nn.KAF}[row.activation]
    layers, shape = layers_and_input(row, nn, make)
    model = nn.Sequential(*layers).astype(dtype).train(not row.inference)
    x, labels = mg.randn(*shape, dtype=dtype), np.arange(shape[0]) % 10
    arrays: Any = {name: p.data for name, p in model.named_parameters()}
    np.savez(folder / "start.npz", x=x.data, labels=labels, **arrays)
    labels = mg.tensor(labels)
    optimizer = optim.SGD(model.parameters(), **SGD)
    return model, _stepper(row, model, optimizer, x, labels, F.cross_entropy, mg.no_grad)


def pytorch_side(row: Row, folder: Path, dtype: str = "float32", compiled: bool = False) -> tuple[Any, Step]:
    """PyTorch at its best: channels-last, ReLU in place, and the fused optimiser."""
    import torch
    from torch import nn

    function, name, size = (kaf, "alpha", 20) if row.activation == "kaf" else (fourier, "coefficients", 11)

    class Learned(nn.Module):
        def __init__(self, units: int) -> None:
            super().__init__()
            self.register_parameter(name, nn.Parameter(torch.empty(units, size)))

        def forward(self, x: Any) -> Any:
            weights = self.get_parameter(name).T.contiguous()
            return function(x, (weights[..., None, None] if x.ndim == 4 else weights).unbind())

    make: Any = (lambda units: nn.ReLU(inplace=True)) if row.activation == "relu" else Learned
    model: Any = nn.Sequential(*layers_and_input(row, nn, make)[0]).train(not row.inference)
    start = {key: torch.from_numpy(value) for key, value in np.load(folder / "start.npz").items()}
    x, labels = start.pop("x").contiguous(memory_format=torch.channels_last), start.pop("labels")
    model.to(getattr(torch, dtype)).load_state_dict(start, strict=False)  # buffers start alike
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), fused=True, **SGD)
    forward = torch.compile(model, dynamic=False) if compiled else model
    loss = nn.functional.cross_entropy
    return model, _stepper(row, forward, optimizer, x, labels, loss, torch.inference_mode)


def jax_side(row: Row, folder: Path, dtype: str = "float32") -> tuple[Any, Step]:
    """An MLP's whole step as one jitted function, with the update in it."""
    import jax
    from jax import numpy as jnp

    weights = {key: jnp.asarray(value) for key, value in np.load(folder / "start.npz").items()}
    x, labels = weights.pop("x"), weights.pop("labels")
    last = 2 * len(NETWORKS[row.network].hidden) + 1

    def activate(x: Any, weights: Any, layer: int) -> Any:
        if row.activation == "kaf":
            bumps = jnp.exp(-(19**2) / 216 * (x[..., None] - jnp.linspace(-3, 3, 20)) ** 2)
            return (weights[f"{layer}.alpha"] * bumps).sum(-1)
        angles, c = (
            x.clip(-3, 3)[..., None] * (math.pi / 4) * jnp.arange(1, 6),
            weights[f"{layer}.coefficients"],
        )
        return c[:, 0] + (c[:, 1:6] * jnp.cos(angles) + c[:, 6:] * jnp.sin(angles)).sum(-1)

    def loss(weights: Any, x: Any, labels: Any) -> Any:
        x = x.reshape(len(x), -1)
        for layer in range(1, last + 1, 2):
            x = x @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
            x = activate(x, weights, layer + 1) if layer < last else x
        return -jax.nn.log_softmax(x)[jnp.arange(len(x)), labels].mean()

    @partial(jax.jit, donate_argnums=(0, 1))
    def update(weights: Any, speeds: Any, x: Any, labels: Any) -> Any:
        value, gradients = jax.value_and_grad(loss)(weights, x, labels)
        speeds = jax.tree.map(lambda v, g: SGD["momentum"] * v + g, speeds, gradients)
        return value, jax.tree.map(lambda w, v: w - SGD["lr"] * v, weights, speeds), speeds

    state = [weights, jax.tree.map(jnp.zeros_like, weights)]

    def step() -> Any:
        value, state[0], state[1] = update(*state, x, labels)
        return value.block_until_ready()

    return None, step


SIDES = {
    "minigrad": minigrad_side,
    "eager": pytorch_side,
    "compiled": partial(pytorch_side, compiled=True),
    "jax": jax_side,
}


def _stepper(row: Row, model: Any, optimizer: Any, x: Any, labels: Any, loss: Any, no_grad: Any) -> Step:
    def infer() -> Any:
        with no_grad():
            return model(x)

    def train() -> Any:
        optimizer.zero_grad()
        value = loss(model(x), labels)
        value.backward()
        optimizer.step()
        return value

    return infer if row.inference else train


def memory(field: str) -> float | None:
    """Resident memory in MiB, now (VmRSS) or at its peak (VmHWM). Only Linux tells."""
    status = Path("/proc/self/status")
    return int(status.read_text().split(f"{field}:")[1].split()[0]) / 1024 if status.exists() else None


def serve(side: str, folder: str, model: Any, step: Step) -> None:
    before = memory("VmRSS")

    def growth() -> float | None:
        return before and (peak := memory("VmHWM")) and peak - before

    if model is None:  # JAX shows no gradients
        np.savez(Path(folder, f"{side}.npz"), output=step())
    else:
        results = {"output": step().detach()}
        results |= {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
        np.savez(Path(folder, f"{side}.npz"), **{name: x.numpy() for name, x in results.items()})
        del results
    print("{}", flush=True)
    for line in sys.stdin:
        step()  # the other side has had the cache
        times, began = [], time.perf_counter()
        while len(times) < 2 or time.perf_counter() - began < float(line):
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        print(json.dumps({"seconds": times, "peak_mib": growth()}), flush=True)


if __name__ == "__main__":
    side, row, folder, dtype = sys.argv[1:]
    serve(side, folder, *SIDES[side](ROWS[row], Path(folder), dtype))
