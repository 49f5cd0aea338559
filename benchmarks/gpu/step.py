"""Time one recipe's step in turns with PyTorch's, and print the result as JSON."""

import argparse
import importlib.util
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.train.recipes import build
from minigrad.train.recipes.updates import build_optimizer

ROWS = {  # a built-in recipe, and its stage
    "cifar-fourier": ("cifar-npfc-npf", 1),
    "cifar-relu": ("cifar-relu", 1),
    "cifar-fast": ("cifar-fast", 1),
    "cifar-fast-stage-2": ("cifar-fast", 2),
    "cifar-94": ("cifar-94", 1),
}
Step = Callable[[], Any]  # returns the loss


def steps_of(row: str, peer: str | None, device: str, toy: bool) -> dict[str, Step]:
    """The recipe's network, loss, optimiser and max-norm, on one batch of noise."""
    name, stage = ROWS[row]
    recipe = mg.train.load_recipe(name)
    if toy:
        hidden = [8] * len(recipe.model.hidden)
        recipe = recipe.updated({"model.channels": [4, 4, 4], "model.hidden": hidden, "train.batch_size": 8})
    rng, side, count = np.random.default_rng(0), 16 if toy else 32, recipe.train.batch_size
    images, labels = rng.normal(size=(count, 3, side, side)).astype(np.float32), rng.integers(10, size=count)
    model = build.build_model(recipe, images.shape[1:], 10, images)
    if stage == 2:
        build.hand_over(recipe, model, images[:32])
    optimizer, smoothing = build_optimizer(recipe, model.to(device), stage), recipe.train.label_smoothing
    x, y = mg.tensor(images, device=device), mg.tensor(labels, device=device)

    def ours() -> Any:
        optimizer.zero_grad()
        loss = mg.functional.cross_entropy(model(x), y, label_smoothing=smoothing)
        loss.backward()
        optimizer.step()
        return loss

    if peer is None:
        return {"minigrad": ours}
    from benchmarks.gpu.peer import pytorch_step

    return {
        "minigrad": ours,
        peer: pytorch_step(model, optimizer, images, labels, smoothing, device, peer == "compiled"),
    }


def measure(steps: dict[str, Step], turns: int, length: int) -> dict[str, float]:
    """Each side's median time for a step, in ms. The host waits only at the end of a turn, as in training."""
    losses = {side: [step().item() for _ in range(3)] for side, step in steps.items()}
    if not all(np.allclose(each, losses["minigrad"], rtol=0.02) for each in losses.values()):
        raise RuntimeError(f"the sides do not train alike; their first losses are {losses}")
    times: dict[str, list[float]] = {side: [] for side in steps}
    for _ in range(turns):
        for side, step in steps.items():
            began = time.perf_counter()
            for _ in range(length):
                loss = step()
            loss.item()  # waits for all that was launched
            times[side].append(1000 * (time.perf_counter() - began) / length)
    return {side: statistics.median(each) for side, each in times.items()}


def _pytorch_for(device: str) -> str | None:
    """Its version, if it is installed and can use the device."""
    if not importlib.util.find_spec("torch"):
        return None
    import torch

    return torch.__version__ if device == "cpu" or torch.cuda.is_available() else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=ROWS)
    parser.add_argument("peer", choices=["eager", "compiled"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--toy", action="store_true")
    args = parser.parse_args()
    version, ms = _pytorch_for(args.device), {}
    if version or args.peer == "eager":
        steps = steps_of(args.row, args.peer if version else None, args.device, args.toy)
        ms = measure(steps, *((1, 1) if args.toy else (3, 10)))
    print(json.dumps({"ms": ms, "torch": version}))
