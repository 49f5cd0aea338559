"""Rewrite docs/reports/tables.md from stored results: `python -m benchmarks.tables [FILE.csv:TARGET…]`.

Each table is run first, and stored: `minigrad train` with the recipes for tables, and boosted trees.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks import pages
from minigrad.experiments.text import markdown_table, number
from minigrad.train.devices import cpu_name

PAGE, RESULTS = pages.REPORTS / "tables.md", pages.STORED / "tables"
SEEDS = 1, 2, 3


def command(recipe: str, file: Path, target: str, seed: int) -> dict[str, float]:
    """The time is the whole command's, with reading and drawing."""
    with tempfile.TemporaryDirectory() as out:
        flags = [
            recipe,
            "--data",
            str(file),
            "--target",
            target,
            "--seed",
            str(seed),
            "--out",
            out,
            "--quiet",
        ]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "minigrad", "train", *flags], check=True)
        seconds = time.perf_counter() - began
        return {"error": json.loads(Path(out, "metrics.json").read_text())["test_error"], "seconds": seconds}


def trees(data: mg.data.Dataset, seed: int) -> dict[str, float]:
    """They get the validation rows too, and hold out a tenth of all to stop early."""
    from sklearn import ensemble

    kind = ensemble.HistGradientBoostingClassifier if data.classes else ensemble.HistGradientBoostingRegressor
    parts = data.train, data.validation
    rows, targets = np.vstack([p.inputs for p in parts]), np.concatenate([p.targets for p in parts]).ravel()
    model = kind(early_stopping=True, max_iter=2000, random_state=seed).fit(rows, targets)
    misses = model.predict(data.test.inputs) - data.test.targets.ravel()
    error = (
        100 * np.mean(misses != 0) if data.classes else data.columns.target.spread * np.mean(misses**2) ** 0.5
    )
    return {"error": float(error)}


def measure(file: Path, target: str) -> dict[str, Any]:
    data = mg.data.load_table(file, target, validation=0.2)
    runs = {
        recipe: [command(recipe, file, target, seed) for seed in SEEDS] for recipe in ("table", "additive")
    }
    facts = {"target": target, "classes": len(data.classes), "rows": sum(map(len, data.parts().values()))}
    return {**facts, **runs, "trees": [trees(data, seed) for seed in SEEDS], "cpu": cpu_name()}


def sections() -> dict[str, str]:
    stored = {file.stem: json.loads(file.read_text()) for file in RESULTS.glob("*.json")}
    rows, times = [], []
    for name, result in sorted(stored.items(), key=lambda item: -item[1]["rows"]):
        errors = [fmean(run["error"] for run in result[key]) for key in ("table", "trees", "additive")]
        ours, theirs, additive = (f"{e:.1f}%" if result["classes"] else number(e) for e in errors)
        ratio = f"{errors[0] / errors[1]:.2f}"
        rows.append([f"{name}, `{result['target']}`", f"{result['rows']:,}", ours, theirs, ratio, additive])
        if result["rows"] > 10_000:
            slowest = max(run["seconds"] for run in result["table"])
            times.append(
                f"On `{name}`, the whole command takes up to {slowest:.0f} s on two cores ({result['cpu']})."
            )
    header = "table and target | rows | default | trees | default / trees | `additive`"
    return {"errors": markdown_table(header, rows), "seconds": "\n".join(times)}


if __name__ == "__main__":
    for path, _, column in (argument.rpartition(":") for argument in sys.argv[1:]):
        pages.store(RESULTS / f"{Path(path).stem}.json", measure(Path(path), column))
    pages.fill(PAGE, sections())
