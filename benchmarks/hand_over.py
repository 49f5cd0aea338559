"""Each step after a swap, against a control that keeps its ReLUs and gets the same batches.

`python -m benchmarks.hand_over TASK…` measures, and stores the losses. `benchmarks.two_stages` reports them.
The task `playground` tries each way of handing over. The others try the default way in a plain loop.
"""

import copy
import itertools
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks import pages
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.experiments.text import markdown_table
from minigrad.play.race import Race
from minigrad.play.settings import CHOICES, Settings

RESULTS = pages.STORED / "hand-over"
KINDS = {"fourier": nn.Fourier, "kaf": nn.KAF, "spline": nn.Spline}
TASKS, SCALES, SEEDS = ("spirals", "regression", "cnn"), (0.1, 1, 100), range(5)
TIMES = {"early": 50, "late": 1000}  # the steps before the swap


def problem(task: str, seed: int) -> tuple[nn.Module, Any, Any]:
    """An untrained network, its inputs and their targets."""
    mg.manual_seed(seed)
    rng = np.random.default_rng(seed)
    if task == "cnn":
        part = mg.data.load("sample").train[rng.permutation(4000)[:1000]]
        images = part.inputs.reshape(-1, 1, 14, 2, 14, 2).mean((3, 5)) / 255
        blocks = [nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 8, 3), nn.ReLU()]
        return nn.Sequential(*blocks, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(32, 10)), images, part.targets
    hidden = [nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU()]
    if task == "regression":
        x = rng.normal(size=(1000, 2))
        y = np.sin(2 * x[:, :1]) * x[:, 1:] + rng.normal(0, 0.1, (1000, 1))
        return nn.Sequential(*hidden, nn.Linear(32, 1)), x, y
    turn, y = np.sqrt(rng.random(1000)) * 6 * np.pi, rng.integers(0, 2, 1000)
    x = np.c_[np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)] * turn[:, None] / 9
    return nn.Sequential(*hidden, nn.Linear(32, 2)), x + rng.normal(0, 0.03, x.shape), y


def train(model: nn.Module, x: Any, y: Any, method: str, scale: float, steps: int) -> list[float]:
    """A user's plain loop, and the loss of each batch. SGD is stable on large inputs only at a low rate."""
    parameters, rng, losses = model.parameters(), np.random.default_rng(steps), []
    slow = 0.05 / max(scale, 1) ** 2
    optimizer = optim.Adam(parameters, 0.01) if method == "adam" else optim.SGD(parameters, slow, 0.9)
    for _ in range(steps):
        batch = rng.integers(0, len(x), 128 if x.ndim == 2 else 32)
        optimizer.zero_grad()
        loss = (F.cross_entropy if y.ndim == 1 else F.mse_loss)(model(mg.tensor(x[batch])), y[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def trial(
    task: str, seed: int, method: str, scale: float, before: int, swaps: dict[str, Any], steps: int = 300
) -> dict[str, list[float]]:
    """The peak loss and the mean of the last 50, for the control and for each swap's keywords."""
    model, x, y = problem(task, seed)
    x = (scale * x).astype(np.float32)
    train(model, x, y, method, scale, before)
    models = {
        name: nn.swap_activations(copy.deepcopy(model), inputs=x[:300], **swaps[name]) for name in swaps
    }
    losses = {name: train(m, x, y, method, scale, steps) for name, m in {"control": model, **models}.items()}
    return {name: [float(np.max(curve)), float(np.mean(curve[-50:]))] for name, curve in losses.items()}


def measure(task: str) -> Iterator[dict[str, Any]]:
    swaps: dict[str, Any] = {name: {"activation": kind} for name, kind in KINDS.items()}
    swaps["unscaled"] = {"activation": nn.Fourier, "shape_step": 0}
    for method, when, scale, seed in itertools.product(("adam", "sgd"), TIMES, SCALES, SEEDS):
        losses = trial(task, seed, method, scale, TIMES[when], swaps)
        yield {"optimizer": method, "when": when, "scale": scale, "seed": seed, **losses}


def race_at(settings: Settings, steps: int) -> Race:
    """The playground's fixed side alone, after so many steps."""
    race = Race(settings)
    del race.sides[1:]
    for _ in range(steps):
        race.step()
    race.measure()
    return race


def follow(race: Race, steps: int, **hand_over: Any) -> dict[str, Any]:
    """Go on with a copy, and measure at every step. With settings, it is first handed over with those."""
    race = copy.deepcopy(race, {id(race.task): race.task})
    if hand_over:
        race.settings = replace(race.settings, **hand_over)
        race.hand_over()
    (side,) = race.sides
    entering, losses, stopped = side.curve[-1].train_loss, [], race.diverged
    for _ in range(steps):
        race.step()
        race.measure()
        losses.append(side.curve[-1].train_loss)
        stopped |= race.diverged
    return {"entering": entering, "peak": max(losses), "end": losses[-1], "stopped": stopped}


def measure_playground() -> Iterator[dict[str, Any]]:
    for task, when, seed in itertools.product(CHOICES["task"], TIMES, range(3)):
        race = race_at(Settings(seed=seed).on(task), TIMES[when])
        case = {"task": task, "when": when, "seed": seed, "control": follow(race, 100)}
        for learned in CHOICES["learned"]:
            ways = {way: follow(race, 100, learned=learned, hand_over=way) for way in CHOICES["hand_over"]}
            yield {**case, "learned": learned, **ways}


def _ways() -> str:
    trials, rows = json.loads((RESULTS / "playground.json").read_bytes()), []
    for way, when in itertools.product(CHOICES["hand_over"], TIMES):
        pairs = [(t[way], t["control"]) for t in trials if t["when"] == when]
        jumps = [run["entering"] / control["entering"] for run, control in pairs]
        leaps = [run["peak"] / max(run["entering"], control["peak"]) for run, control in pairs]
        ends = [run["end"] / control["end"] for run, control in pairs]
        cells = [f"{np.median(ratios):.2f} / {max(ratios):.2f}" for ratios in (jumps, leaps, ends)]
        stopped = sum(run["stopped"] for run, _ in pairs)
        rows.append([f"`{way}`, after {TIMES[when]:,} steps", *cells, str(stopped)])
    return markdown_table("hand-over | jump | leap | end | stopped as diverged", rows)


def sections() -> dict[str, str]:
    peaks, ends = [], []
    for task, method in itertools.product(TASKS, ("adam", "sgd")):
        trials = [t for t in json.loads((RESULTS / f"{task}.json").read_bytes()) if t["optimizer"] == method]
        ratios = [
            np.array([np.divide(t[name], t["control"]) for t in trials]) for name in [*KINDS, "unscaled"]
        ]
        ratios = [np.nan_to_num(each, nan=np.inf, posinf=np.inf) for each in ratios]  # a run that diverged
        label = f"{task}, {'Adam' if method == 'adam' else 'SGD'}"
        peaks.append([label, *(f"{np.median(r[:, 0]):.2f} / {r[:, 0].max():.3g}" for r in ratios)])
        ends.append([label, *(f"{np.median(r[:, 1]):.2f} ({(r[:, 1] < 1).sum()})" for r in ratios)])
    header = "task | Fourier | KAF | spline | Fourier with no gain"
    return {"peaks": markdown_table(header, peaks), "ends": markdown_table(header, ends), "ways": _ways()}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        trials = measure_playground() if name == "playground" else measure(name)
        pages.store(RESULTS / f"{name}.json", list(trials))
