"""Data-parallel `fit` against one process: `mpiexec -n 2 python -m benchmarks.ranks [--publish]`."""

import statistics
import sys
import time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import minigrad as mg
from benchmarks import pages
from benchmarks.networks import NETWORKS
from minigrad import nn
from minigrad.experiments.text import markdown_table
from minigrad.ranks import ALONE, Ranks
from minigrad.train import devices

RESULTS, PAGE = pages.STORED / "ranks.json", pages.REPORTS / "mpi.md"
TITLES = {"cifar": "CIFAR network", "mnist": "MNIST CNN", "mlp": "MLP"}
LINKS = {"1 Gb/s": 1e9 / 8, "10 Gb/s": 1e10 / 8, "100 Gb/s": 1e11 / 8}  # bytes a second
STEPS, TURNS = 4, 5


def measure(name: str, ranks: Ranks) -> dict[str, float]:
    """Seconds per step with Fourier units: on one thread, on as many as there are ranks, and on the ranks."""
    network = NETWORKS[name]
    mg.manual_seed(0)
    model, count = nn.Sequential(*network.layers(nn, nn.Fourier)), STEPS * network.batch
    data = mg.data.from_arrays(mg.randn(count, *network.image).numpy(), np.arange(count) % 10, test=0)
    optimizer, size = mg.optim.SGD(model.parameters(), 1e-3, 0.9), sum(p.size for p in model.parameters())

    def step(threads: int, team: Ranks) -> float:
        with threadpool_limits(threads):
            options: Any = {"batch_size": network.batch, "validation": 0, "progress": False, "ranks": team}
            return mg.train.fit(model, data, optimizer, 1, **options).epochs[0].seconds / STEPS

    turns, message = [], np.zeros(size, np.float32)
    for _ in range(TURNS):
        alone = [step(threads, ALONE) if ranks.leads else 0 for threads in (1, ranks.size)]
        ranks.gather(None)  # the others sleep meanwhile
        together, start = step(1, ranks), time.perf_counter()
        ranks.sum(message)
        turns.append([*alone, together, time.perf_counter() - start])
    medians = map(statistics.median, zip(*turns, strict=True))
    return dict(zip(["one thread", "threads", "ranks", "sum"], medians, strict=True), bytes=message.nbytes)


def sections(results: dict[str, Any]) -> dict[str, str]:
    size, rows = results["ranks"], {TITLES[name]: row for name, row in results["networks"].items()}
    measured = [
        [
            title,
            *(f"{1000 * row[key]:,.0f}" for key in ("one thread", "threads", "ranks", "sum")),
            f"**{row['one thread'] / row['ranks'] / size:.0%}**",
        ]
        for title, row in rows.items()
    ]
    estimated = [
        [title, f"{row['bytes'] / 1e6:.0f}"]
        + [f"{1 + row['one thread'] * speed / (2 * row['bytes']):.1f}" for speed in LINKS.values()]
        for title, row in rows.items()
    ]
    header = f"ms per step | 1 thread | {size} threads | {size} ranks | the sum alone | efficiency"
    links = " | ".join(f"N at {link}" for link in LINKS)
    return {
        "machine": f"Measured on one machine ({results['cpu']}), with one thread for each rank.",
        "measured": markdown_table(header, measured),
        "estimated": markdown_table(f"network | B, in MB | {links}", estimated),
    }


if __name__ == "__main__":
    world = mg.ranks.join()
    if world.size < 2:
        sys.exit(__doc__)
    networks = {name: measure(name, world) for name in TITLES}
    found = {"cpu": devices.cpu_name(), "ranks": world.size, "networks": networks}
    if world.leads:
        print(*sections(found).values(), sep="\n\n")
        if "--publish" in sys.argv:
            pages.store(RESULTS, found)
            pages.fill(PAGE, sections(found))
