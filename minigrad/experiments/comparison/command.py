"""`minigrad compare` from end to end: settle the task, hold the contest, and report."""

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minigrad import backend
from minigrad.core.threads import thread_count
from minigrad.data.dataset import Dataset, from_arrays
from minigrad.data.tables.loading import Names
from minigrad.data.tables.table import is_frame
from minigrad.experiments.comparison import report
from minigrad.experiments.comparison.arms import DEFAULT_ARMS, TABLE_ARMS, Activations, arms_from, names_in
from minigrad.experiments.comparison.contest import hold
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.experiments.comparison.pictures import pictures_for
from minigrad.experiments.comparison.shelf import Shelf
from minigrad.experiments.comparison.task import MakeModel, Task, task_for
from minigrad.experiments.comparison.winner import best_of
from minigrad.experiments.jobs import check_sizes
from minigrad.experiments.sources import NAMES, describe, load_data
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import Folder, Kind, check_version, is_picture_of_any_format, read_bytes
from minigrad.train.recipes.recipe import DataSettings
from minigrad.viz.style import render

_REPORT, _RECIPE = "comparison.json", "best.toml"


def compare(
    data: Any = "modular",
    *,
    model: MakeModel | None = None,
    activations: Activations | None = None,
    judge: str | Sequence[str] | None = None,
    seeds: int | None = None,
    target: str | None = None,
    target_kind: str | None = None,
    ignore: Names = None,
    use: Names = None,
    categories: Names = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    test: Any = None,
    resize: int | None = None,
    width: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    rates: Sequence[float] | None = None,
    out: str | Path | None = None,
    reuse: str | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """What `minigrad compare` does. Returns what it writes to `comparison.json`.

    - `data` is a demonstration, images by name or path, a CSV or DataFrame with a `target`, a `Dataset`, or
      (x, y). A table is cross-validated, unless `test` holds its test rows. A `Dataset` keeps its own split.
    - The options from `target_kind` to `test` say how to read and split a table, as for `load_table`.
    - `model(activation, width)` builds your network. It calls `activation(units)` for each activation, and
      must grow with `width`. `activation()` is one function for the whole layer.
    - `activations` are names or classes, or a mapping from your own names to those or to `make(units)`.
    - `judge` names the two arms of the verdict. Without it, they are the best learned and the best fixed one.
    - `seeds`, `width`, `steps`, `batch_size` and the `rates` to search have defaults that suit the data.
    - `reuse` names this version of your own model and arms, such as "v2". Their trials are then kept, and
      a later call with that name goes on from them. Without it they always run anew.
    - `jobs` trials run at once: by default one for each core, or one on a GPU.
    """
    sizes: dict[str, Any] = {"seeds": seeds, "width": width, "steps": steps, "batch_size": batch_size}
    check_sizes("compare", jobs=jobs, resize=resize, **sizes)
    if rates is not None and not (len(rates) and all(0 < rate < math.inf for rate in rates)):
        raise UsageError(f"compare: rates must be one or more numbers above 0, not {rates}")
    if reuse is not None and not (isinstance(reuse, str) and reuse):
        raise UsageError(f"compare: reuse must name this version of your code, such as 'v2', not {reuse!r}")
    backend.module_for(device)
    table = {"target": target, "kind": target_kind, "ignore": ignore, "use": use}
    table |= {"categories": categories, "decimal": decimal, "dates": dates, "encoding": encoding}
    table |= {"split": split, "test": test}
    task = _task(data, model, table, resize, progress)
    judge = [str(name).strip() for name in (judge.split(",") if isinstance(judge, str) else judge or ())]
    if not isinstance(activations, Mapping):  # whose names are the user's, and stay as they are written
        judge = names_in(",".join(judge))
    usual = TABLE_ARMS if task.takes_curves else DEFAULT_ARMS
    names = list(dict.fromkeys([*usual, *(name.removesuffix("-frozen") for name in judge)]))
    arms = arms_from(names if activations is None else activations, judge)
    given: dict[str, Any] = {name: int(size) for name, size in sizes.items() if size is not None}
    task = replace(task, **given, rates=task.rates if rates is None else tuple(map(float, rates)))
    pictures = pictures_for(task)
    kinds: dict[str, Kind] = {_REPORT: _data_of, **dict.fromkeys(pictures, is_picture_of_any_format)}
    kinds |= {_RECIPE: _is_recipe} if task.model is None else {}
    folder = Folder(_usual_folder(task) if out is None else out, kinds, proof=_REPORT)
    with folder.locked():
        file = folder.path / _REPORT
        if file.exists() and _data_of(file) != task.fingerprint:  # other arms or settings may share a folder
            raise UsageError(f"{file}: holds a comparison on other data; pass another --out")
        folder.check(folder.path / name for name in kinds)
        jobs = jobs or (thread_count() if device == "cpu" else 1)
        standings = hold(task, arms, judge, Shelf(folder, task, device, reuse), jobs, progress)
        results = report.results_of(standings)
        results["best"] = best = best_of(standings, results["contrast"]["winner"], resize)
        folder.remove([folder.path / _RECIPE])  # it belongs to the former report
        folder.write(file, f"{json.dumps(results, indent=2)}\n".encode())
        if best:
            folder.write(folder.path / _RECIPE, best["recipe"].encode())
        for name, draw in pictures.items():
            folder.write(folder.path / name, render(draw(standings, results), "png"))
    if progress:
        print(f"\n{report.as_text(results)}\n\nIn {folder.path}: {', '.join([_REPORT, *pictures])}")
        if isinstance(data, Dataset) and data.columns:
            table["target"] = data.columns.target.name
        if best:
            print(f"To train {best['arm']}, the best built-in arm:\n  {_command(folder, data, table)}")
    return results


def _task(
    data: Any, model: MakeModel | None, table: dict[str, Any], resize: int | None, progress: bool
) -> Task:
    if isinstance(data, str) and data in DEMONSTRATIONS:
        if resize or any(value is not None for value in table.values()):
            raise UsageError(f"{data}: is built in, and takes no target or size; for a file, write ./{data}")
        task = DEMONSTRATIONS[data]()
        if progress:
            print(f"{data}: a demonstration, chosen to show an effect")
        return task if model is None else replace(task, model=model, built_in=False)
    is_split = isinstance(data, Dataset) or (isinstance(data, (tuple, list)) and len(data) > 2)
    names = [*DEMONSTRATIONS, *NAMES]
    if isinstance(data, (str, Path)) and data not in names and not Path(data).expanduser().exists():
        raise UsageError(f"{data}: no such file, and none of {', '.join(names)}")
    if isinstance(data, (str, Path)) or (is_frame(data) and not is_split):
        data = load_data(data, table, DataSettings(resize=(resize,) if resize else (), validation=0.2))
        is_split = table["test"] is not None
        if progress:
            print(describe(data, folded=not is_split))
    data = data if isinstance(data, Dataset) else from_arrays(*data)
    if len(data.classes) > max(len(data.train) / 2, 10):
        raise UsageError(
            f"compare: the targets make {len(data.classes):,} classes for {len(data.train):,} examples. "
            "For a regression, pass them as floats"
        )
    return task_for(data, model, may_fold=not is_split)


def _usual_folder(task: Task) -> Path:
    """The same data leads to the same folder, so the same command goes on where it stopped."""
    name = re.sub(r"\W+", "-", Path(task.data.name).stem)
    return Path("runs", f"compare-{name}-{task.fingerprint[:6]}")


def _command(folder: Folder, data: Any, table: dict[str, Any]) -> str:
    words = ["minigrad", "train", str(folder.path / _RECIPE), "--data", _word(data)]
    for name, value in table.items():
        text = _word(value) if name == "test" or isinstance(value, str) else ",".join(value or ())
        words += [f"--{name}".replace("kind", "target-kind"), text] if text else []
    return shlex.join(words)


def _word(value: Any) -> str:
    return "" if value is None else str(value) if isinstance(value, (str, Path)) else "YOUR_FILE"


def _is_recipe(file: Path) -> bool:
    return read_bytes(file).decode() == json.loads(read_bytes(file.with_name(_REPORT)))["best"]["recipe"]


def _data_of(file: Path) -> str:
    """The fingerprint in a report."""
    try:
        former = json.loads(read_bytes(file))
        version, fingerprint = former["format_version"], former["data"]["sha256"]
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{file}: is damaged or no comparison; move it, or pass another --out") from error
    check_version(file, version)
    return fingerprint
