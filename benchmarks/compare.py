"""Rewrite docs/reports/comparisons.md from stored results: `python -m benchmarks.compare [NAME…]`.

Each NAME is run first, and stored. The real tables come with scikit-learn, which the `bench` extra installs.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import pages
from minigrad.devices import cpu_name
from minigrad.experiments import compare
from minigrad.experiments.comparison.arms import DEFAULT_ARMS, arms_from, matched
from minigrad.experiments.comparison.contest import Contest
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS, modular
from minigrad.experiments.text import markdown_table, number
from minigrad.files import Folder
from minigrad.threads import thread_count
from minigrad.workers import in_processes

PAGE, RESULTS = pages.REPORTS / "comparisons.md", pages.STORED / "compare"
TABLES = ("breast_cancer", "wine", "diabetes")
TASKS = (*DEMONSTRATIONS, "sample", *TABLES)


def with_all_arms(name: str, folder: Path) -> dict[str, Any]:
    options: dict[str, Any] = {"data": name}
    if name in TABLES:
        from sklearn import datasets

        table, file = getattr(datasets, f"load_{name}")(), folder / f"{name}.csv"
        header = ",".join([*table.feature_names, "target"])
        np.savetxt(
            file, np.column_stack([table.data, table.target]), "%.10g", ",", header=header, comments=""
        )
        options = {"data": file, "target": "target"}
    began = time.perf_counter()
    results = compare(**options, out=folder)
    if name in DEMONSTRATIONS:
        shutil.copyfile(folder / "result.png", pages.IMAGES / f"compare-{name}.png")
    if name == "modular":
        shutil.copyfile(folder / "shapes.png", pages.IMAGES / "compare-shapes.png")
    return {**results, "seconds": time.perf_counter() - began, "cpu": cpu_name(), "jobs": thread_count()}


def catching_up(folder: Path) -> list[dict[str, Any]]:
    """ReLU on `modular` with more and more steps. Each length gets a search of its own."""
    task, rows = modular(), []
    relu = matched(arms_from(DEFAULT_ARMS), task)[0][0]
    for steps in (800, 1600, 3200, 6400, 12800):
        (entry,) = Contest(replace(task, steps=steps), 5, Folder(folder), "cpu", thread_count()).enter([relu])
        rows.append({"steps": steps, "test": entry.test_errors})
        print(rows[-1], flush=True)
    return rows


def coin_flips(folder: Path) -> list[dict[str, Any]]:
    """A hundred tiny comparisons on tables whose labels mean nothing. Every winner is a false one."""

    def trial(number: int) -> dict[str, Any]:
        rng = np.random.default_rng(number)
        data = rng.normal(size=(300, 4)), rng.integers(2, size=300)
        options: Any = {"steps": 40, "width": 8, "rates": [0.01, 0.03], "jobs": 1, "progress": False}
        results = compare(data, activations="relu,tanh,prelu,kaf", out=folder / str(number), **options)
        return {"table": number, **results["contrast"]}

    return [row for _, row in sorted(in_processes(trial, range(100), thread_count()))]


def stored(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_bytes())


def _errors(results: dict[str, Any]) -> list[str]:
    judged = results["contrast"]["learned"], results["contrast"]["fixed"]
    cells = [(name, number(statistics.mean(arm["test"]))) for name, arm in results["arms"].items()]
    return [f"**{cell}**" if name in judged else cell for name, cell in cells]


def _verdict(results: dict[str, Any]) -> list[str]:
    contrast = results["contrast"]
    interval = " to ".join(map(number, contrast["interval"]))
    verdict = f"**{contrast['winner']} wins**" if contrast["winner"] else "within noise"
    size = f"{results['data']['examples']['test']:,}"
    return [contrast["learned"], contrast["fixed"], verdict, interval, size, f"{results['seconds']:.0f} s"]


def sections() -> dict[str, str]:
    runs = {name: stored(name) for name in TASKS}
    units = {"percent": "%", "rmse": "RMSE"}
    errors = [[name, units[run["data"]["metric"]], *_errors(run)] for name, run in runs.items()]
    verdicts = [[name, *_verdict(run)] for name, run in runs.items()]
    longer = [{"steps": runs["modular"]["matched"]["steps"], **runs["modular"]["arms"]["relu"]}]
    longer += stored("catching-up")
    flips = stored("coin-flips")
    false = sum(bool(row["winner"]) for row in flips)
    return {
        "errors": markdown_table(" | ".join(["task", "error", *DEFAULT_ARMS, "control"]), errors, 2),
        "verdicts": markdown_table(
            "task | learned | fixed | verdict | the learned arm's lead | test examples | time", verdicts, 4
        ),
        "machine": "Measured on: {cpu}, with {jobs} cores.".format(**runs["modular"]),
        "catching-up": markdown_table(
            " | ".join(["steps", *(f"{row['steps']:,}" for row in longer)]),
            [["ReLU's test error, %", *(number(statistics.mean(row["test"])) for row in longer)]],
        ),
        "coin-flips": f"It named a winner on {false} of {len(flips)} tables.",
    }


if __name__ == "__main__":
    others = {"catching-up": catching_up, "coin-flips": coin_flips}
    if unknown := set(sys.argv[1:]) - {*TASKS, *others}:
        sys.exit(f"no such comparison: {min(unknown)}; there are {', '.join([*TASKS, *others])}")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            outcome = others[name](Path(scratch)) if name in others else with_all_arms(name, Path(scratch))
        pages.store(RESULTS / f"{name}.json", outcome)
    pages.fill(PAGE, sections())
