"""Each experiment is a function of a seed and some settings. A sweep varies one setting at a time."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import minigrad as mg
from minigrad import nn, optim, stability
from minigrad.stability.gap import draws

SEEDS = range(5)


def network(activation: Callable[[int], nn.Module], width: int, depth: int = 1, sizes: Any = (6, 2)) -> Any:
    layers: list[nn.Module] = []
    for inputs in [sizes[0], *[width] * (depth - 1)]:
        layers += [nn.Linear(inputs, width), activation(width)]
    return nn.Sequential(*layers, nn.Linear(width, sizes[1]))


def kaf_gap(seed: int, gamma: float, width: int = 10, n: int = 1000, lr: float = 0.01) -> dict[str, Any]:
    """The KAF paper's Figure 1."""
    model, data = network(partial(nn.KAF, gamma=gamma), width), stability.guyon(n, seed=seed)
    steps = sorted({*range(0, 300, 20), *range(0, 3001, 100)})  # closer together where overfitting sets in
    curve = stability.gap_curve(model, data, partial(optim.Adam, lr=lr), 3000, every=20, seed=seed)
    train, test = zip(*(curve.gaps[step // 20] for step in steps), strict=True)
    return {"steps": steps, "train": train, "test": test}


def kaf_constants(seed: int, gamma: float, width: int) -> dict[str, Any]:
    """What the KAF paper's Theorem 3 is about. K and β are measured on one twin, after training."""
    model, data = network(partial(nn.KAF, gamma=gamma), width), stability.guyon(300, seed=seed)
    sgd = partial(optim.SGD, lr=0.01, max_norm=4)
    run = stability.twin_runs(model, data, sgd, 1000, batch_size=16, every=1000, seed=seed)
    trained, examples = run.models[0].astype(np.float64), data.train[:30]
    return {
        "K": stability.lipschitz(trained, examples),
        "beta": stability.smoothness(trained, examples, iterations=20, tolerance=1e-3),
        "distance": run.distance[-1],
    }


def twins(seed: int, n: int = 300, radius: float = 4) -> dict[str, Any]:
    model, data = network(nn.Fourier, 16), stability.guyon(n, seed=seed)
    sgd = partial(optim.SGD, lr=0.03, max_norm=radius)
    run = stability.twin_runs(model, data, sgd, 3000, batch_size=16, every=100, seed=seed)
    numbers = {"distance": run.distance, "loss": run.loss_difference, "gap": run.gap.difference}
    return {"steps": run.steps, **numbers}


def hardt(seed: int, n: int = 1000, rate: float = 1, steps: int = 500) -> dict[str, Any]:
    """Under the theorem's terms: one example a step, steps of c/t, max-norm, and a loss in [0, 1]."""
    model, data = network(partial(nn.Fourier, smoothing=0.5), 16), stability.guyon(n, seed=seed)
    options: Any = {"loss": stability.bounded_loss, "schedule": optim.inverse_time(), "every": steps}
    # The theorem bounds a mean over the random order, to which the rare runs that meet the replaced example
    # early add much. So the examples of steps 1, 4, 16, … are replaced in turn, and weighted by their chance.
    order, sgd = draws(n, steps, 1, seed)[:, 0], partial(optim.SGD, lr=rate, max_norm=2)
    chosen = {order[t - 1] for t in (1, 4, 16, 64, 256, steps) if t <= steps}
    runs = [stability.twin_runs(model, data, sgd, steps, replaced=i, seed=seed, **options) for i in chosen]
    times, effects = zip(*sorted((run.first_seen, run.loss_difference[-1]) for run in runs), strict=True)
    by_time = np.interp(np.log(np.arange(1, steps + 1)), np.log(times), effects)
    chance = (1 - 1 / n) ** np.arange(steps) / n  # that a given example is first drawn at each step
    constants = {
        name: max(estimate(m, data.train[:30], stability.bounded_loss) for m in (model, runs[0].models[0]))
        for name, estimate in [("K", stability.lipschitz), ("beta", stability.smoothness)]
    }
    bound = stability.hardt_bound(constants["K"], constants["beta"], rate, steps, n)
    numbers = {"measured": chance @ by_time, "test_loss": runs[0].gap.gaps[-1].test_loss}
    return {**constants, "bound": bound, **numbers}


def constants(seed: int, depth: int = 2, width: int = 16, order: int = 5, smoothing: float = 0.5) -> Any:
    """At a random point on the surface of the max-norm balls of radius 1, which the theorems cover."""
    model = network(partial(nn.Fourier, order=order, smoothing=smoothing, init="random"), width, depth)
    model.astype(np.float64)
    for parameter in model.parameters():
        parameter.data[...] = 1000 * mg.randn(*parameter.shape).data
    optim.max_norm(model.parameters(), 1)
    examples = stability.guyon(40, seed=seed).train
    return {
        "K": stability.lipschitz(model, examples),
        "beta": stability.smoothness(model, examples, iterations=30),
    }


BASES: dict[str, Callable[[int], nn.Module]] = {
    "powers": nn.Polynomial,
    "Chebyshev": partial(nn.Polynomial, orthogonal=True),
    "powers, clipped": partial(nn.Polynomial, clipped=True),
    "Chebyshev, clipped": partial(nn.Polynomial, clipped=True, orthogonal=True),
    "Fourier": partial(nn.Fourier, init=np.tanh),
}
OPTIMIZERS = {
    "SGD, 0.01": partial(optim.SGD, lr=0.01, momentum=0.9),
    "SGD, 0.1": partial(optim.SGD, lr=0.1, momentum=0.9),
    "Adam, 0.001": partial(optim.Adam, lr=0.001),
    "Adam, 0.01": partial(optim.Adam, lr=0.01),
}


@cache
def digits() -> mg.data.Dataset:
    data = mg.data.load("sample")
    return data.map(mg.data.Preprocessor.fit("standardize", data.train.images))


def polynomial(seed: int, basis: str, optimizer: str) -> dict[str, Any]:
    model = nn.Sequential(nn.Flatten(), network(BASES[basis], 64, 3, (784, 10)))
    try:
        history = mg.train.fit(
            model, digits(), OPTIMIZERS[optimizer](model.parameters()), 5, pick="lowest", progress=False
        )
    except mg.train.TrainingDiverged:
        return {"error": None}
    return {"error": history.best.test_error}


class Sweep(NamedTuple):
    experiment: Callable[..., dict[str, Any]]
    settings: list[dict[str, Any]]


def one_at_a_time(**values: Any) -> list[dict[str, Any]]:
    return [{name: value} for name, some in values.items() for value in some]


SWEEPS = {
    "kaf": Sweep(
        kaf_gap,
        one_at_a_time(gamma=[0.005, 0.05, 0.3, 1, 5, 25])
        + [
            {"gamma": gamma, **other}
            for other in one_at_a_time(width=[3, 50], n=[100, 10_000], lr=[0.001])
            for gamma in (0.005, 1)
        ],
    ),
    "kaf-constants": Sweep(
        kaf_constants, [{"gamma": g, "width": w} for g in (0.01, 0.1, 1, 10, 100) for w in (4, 16, 64)]
    ),
    "twins": Sweep(twins, one_at_a_time(n=[100, 300, 1000, 3000], radius=[0.5, 1, 2, 8])),
    "hardt": Sweep(hardt, [{"rate": 0.1}, {}, {"rate": 10}, {"n": 100}, {"n": 10_000}, {"steps": 50}]),
    "constants": Sweep(
        constants,
        one_at_a_time(
            depth=[1, 2, 3, 4, 6],
            width=[4, 16, 64, 256],
            order=[1, 2, 5, 10, 20],
            smoothing=[0.03, 0.1, 0.5, 1],
        ),
    ),
    "polynomial": Sweep(polynomial, [{"basis": b, "optimizer": o} for b in BASES for o in OPTIMIZERS]),
}


def run(name: str) -> list[dict[str, Any]]:
    """For each setting of a sweep, every number as a list over the seeds, to four digits."""
    experiment, rows = SWEEPS[name].experiment, []
    for settings in SWEEPS[name].settings:
        print(name, settings, flush=True)
        runs = []
        for seed in SEEDS:
            mg.manual_seed(seed)
            runs.append(experiment(seed, **settings))
        rows.append({"settings": settings} | {key: _rounded([r[key] for r in runs]) for key in runs[0]})
    return rows


def _rounded(value: Any) -> Any:
    if isinstance(value, (list, tuple, np.ndarray)):
        return [_rounded(item) for item in value]
    return None if value is None else float(f"{value:.4g}")
