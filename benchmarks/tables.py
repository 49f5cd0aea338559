"""Rewrite docs/reports/tables.md from stored results: `python -m benchmarks.tables [FOLDER [ARM…]]`.

With the FOLDER of the tables, each arm first runs on each of them, unless its result is stored.
"""

import json
import sys
import tempfile
import time
import warnings
from concurrent.futures import as_completed
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import loky
import numpy as np

import minigrad as mg
from benchmarks import pages
from minigrad.experiments.text import markdown_table, number

PAGE, RESULTS = pages.REPORTS / "tables.md", pages.STORED / "tables"
NUMBERS = {
    "abalone": "rings",
    "airfoil": "sound_level",
    "ames": "Sale_Price",
    "beijing_pm25": "pm2_5",
    "bike": "cnt",
    "check_times": "check_time",
    "housing": "median_house_value",
    "protein": "log_rmsd",
    "wages": "wage",
    "wine_quality": "quality",
}
CLASSES = {
    "adult": "income_50K",
    "bank": "deposit",
    "ctg": "NSP",
    "hpc_jobs": "class",
    "hypothyroid": "Class",
    "juice": "Purchase",
    "letter": "letter",
    "phoneme": "class",
    "satellite": "Class",
    "soybean": "class",
    "titanic": "Survived",
}
TARGETS = NUMBERS | CLASSES
CONTROLS: dict[str, dict[str, Any]] = {
    "one member": {"model.members": 1},
    "no curves": {"model.curves": 0},
    "frozen curves": {"train.activation_lr_factor": 0},
    "no steps": {"model.steps": 0},
    "no second model": {"train.refit": False},
    "SiLU": {"model.dense_activation": "silu"},
    "sine": {"model.dense_activation": "sine"},
    "learned hidden activations": {"train.epochs": 30, "stage2.epochs": 10},
}
SEEDS = dict.fromkeys(["table", "catboost", "trees"], (1, 2, 3)) | dict.fromkeys(
    ["additive", *CONTROLS], (1,)
)


def load(folder: Path, name: str, seed: int) -> Any:
    """Each seed deals the rows anew."""
    (file,) = folder.glob(f"{name}.csv*")
    kind = "classes" if name in CLASSES else "number"
    with warnings.catch_warnings(action="ignore"):
        return mg.data.load_table(file, TARGETS[name], kind=kind, split="random", validation=0.2, seed=seed)


def ours(arm: str, data: Any, seed: int) -> np.ndarray:
    recipe = mg.train.load_recipe("table" if arm in CONTROLS else arm)
    with tempfile.TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        mg.train.run_recipe(
            recipe.updated({"seed": seed, **CONTROLS.get(arm, {})}), data, out, progress=False
        )
        return mg.train.load_run(out).predict(data.test)


def theirs(arm: str, data: Any, seed: int) -> np.ndarray:
    """Trees get raw numbers with their empty cells, one-hot categories, and the validation rows too."""
    import catboost
    from sklearn import ensemble

    def inputs(part: Any) -> np.ndarray:
        columns = zip(data.columns.features, part.values(data.columns).T, strict=True)
        return np.hstack(
            [column.encode(own) if column.categories else own[:, None] for column, own in columns]
        )

    task, parts = "Classifier" if data.classes else "Regressor", (data.train, data.validation)
    if arm == "catboost":
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        model = getattr(catboost, f"CatBoost{task}")(random_seed=seed, **quiet)
    else:
        model = getattr(ensemble, f"HistGradientBoosting{task}")(random_state=seed)
    model.fit(np.vstack([inputs(part) for part in parts]), np.concatenate([answers(part) for part in parts]))
    if not data.classes:
        return model.predict(inputs(data.test))
    return model.predict_proba(inputs(data.test)) @ np.eye(len(data.classes))[model.classes_]


def answers(part: Any) -> np.ndarray:
    return part.source.answers[part.numbers]


def measure(arm: str, data: Any, seed: int) -> dict[str, float]:
    began = time.process_time()
    said = (theirs if arm in ("catboost", "trees") else ours)(arm, data, seed)
    truth = np.eye(len(data.classes))[answers(data.test)] if data.classes else answers(data.test)
    error = np.sqrt(((said - truth) ** 2).sum() / len(truth))
    return {"error": float(f"{error:.6g}"), "seconds": round(time.process_time() - began, 1)}


def _job(folder: Path, name: str, arm: str) -> tuple[str, dict[str, Any]]:
    splits = {seed: load(folder, name, seed) for seed in SEEDS[arm]}
    runs = [measure(arm, data, seed) for seed, data in splits.items()]
    return name, {"rows": sum(map(len, splits[1].parts().values())), arm: runs}


def stored(name: str) -> dict[str, Any]:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_bytes()) if file.exists() else {}


def run(folder: Path, arms: list[str]) -> None:
    """Each core runs one job at a time, on one thread."""
    pool = loky.get_reusable_executor(env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"})
    missing = [(name, arm) for arm in arms for name in TARGETS if arm not in stored(name)]
    for job in as_completed([pool.submit(_job, folder, name, arm) for name, arm in missing]):
        name, result = job.result()
        pages.store(RESULTS / f"{name}.json", stored(name) | result)


def ratios(arm: str, other: str = "catboost") -> dict[str, float]:
    """For each table, over the seeds that both ran."""
    pairs = {name: zip(stored(name)[arm], stored(name)[other], strict=False) for name in TARGETS}
    return {name: geometric_mean(a["error"] / b["error"] for a, b in runs) for name, runs in pairs.items()}


def sections() -> dict[str, str]:
    def seconds(arm: str) -> str:
        return f"{fmean(run['seconds'] for name in TARGETS for run in stored(name)[arm]):.0f}"

    def summary(arm: str, other: str) -> list[str]:
        each = ratios(arm, other)
        worst = max(each, key=each.__getitem__)
        ahead = sum(ratio < 1 for ratio in each.values())
        return [
            f"{geometric_mean(each.values()):.3f}",
            str(ahead),
            f"{each[worst]:.2f}, {worst}",
            seconds(arm),
        ]

    titles = {"table": "`table`", "trees": "scikit-learn's trees", "additive": "`additive`"}
    shares = {arm: ratios(arm) for arm in titles}
    rows = [
        [f"{name}, `{TARGETS[name]}`", f"{stored(name)['rows']:,}"]
        + [number(fmean(run["error"] for run in stored(name)["catboost"]))]
        + [f"{shares[arm][name]:.2f}" for arm in titles]
        for name in sorted(TARGETS, key=shares["table"].__getitem__)
    ]
    overall = [[title, *summary(arm, "catboost")] for arm, title in titles.items()]
    controls = [[arm, *summary(arm, "table")] for arm in CONTROLS]
    rest = "better on | worst | seconds"
    return {
        "overall": markdown_table(
            f"model | error over CatBoost's | {rest}",
            [*overall, ["CatBoost", "1", "", "", seconds("catboost")]],
        ),
        "errors": markdown_table(
            f"table and target | rows | CatBoost's error | {' | '.join(titles.values())}", rows
        ),
        "controls": markdown_table(f"`table` with | error over `table`'s | {rest}", controls),
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        run(Path(sys.argv[1]), sys.argv[2:] or list(SEEDS))
    if all(arm in stored(name) for name in TARGETS for arm in SEEDS):
        pages.fill(PAGE, sections())
