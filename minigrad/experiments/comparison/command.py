"""`minigrad compare` from end to end: settle the task, hold the contest, and report."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minigrad import backend
from minigrad.data.dataset import Dataset, from_arrays
from minigrad.data.loading import NAMES
from minigrad.data.tables import Names
from minigrad.experiments.comparison import report
from minigrad.experiments.comparison.arms import DEFAULT_ARMS, Activations, arms_from
from minigrad.experiments.comparison.contest import Contest
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.experiments.comparison.pictures import pictures_for
from minigrad.experiments.comparison.task import MakeModel, Task, task_for
from minigrad.experiments.jobs import check_sizes
from minigrad.experiments.sources import describe, load_data
from minigrad.files import Folder, Kind, check_version, is_picture, read_bytes
from minigrad.threads import thread_count
from minigrad.train.recipes.recipe import DataSettings
from minigrad.viz.style import render

_REPORT = "comparison.json"


def compare(
    data: str | Path | Dataset | tuple[Any, Any] = "modular",
    *,
    model: MakeModel | None = None,
    activations: Activations = DEFAULT_ARMS,
    seeds: int = 5,
    target: str | None = None,
    target_kind: str | None = None,
    ignore: Names = None,
    use: Names = None,
    categories: Names = None,
    decimal: str | None = None,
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

    - `data` is a demonstration, images by name or path, a CSV with a `target`, a `Dataset`, or (x, y).
    - `target_kind`, `ignore`, `use`, `categories` and `decimal` say how to read a CSV, as for `load_table`.
    - `model(activation, width)` builds your network. It calls `activation(units)` for each activation, and
      must grow with `width`. `activation()` is one function for the whole layer.
    - `activations` are names or classes, or a mapping from your own names to those or to `make(units)`.
    - `width`, `steps`, `batch_size` and the `rates` to search have defaults that suit the data.
    - `reuse` names this version of your own model and arms, such as "v2". Their trials are then kept, and
      a later call with that name goes on from them. Without it they always run anew.
    - `jobs` trials run at once: by default one for each core, or one on a GPU.
    """
    sizes: dict[str, Any] = {"width": width, "steps": steps, "batch_size": batch_size}
    check_sizes("compare", seeds=seeds, jobs=jobs, resize=resize, **sizes)
    if rates is not None and not (len(rates) and all(0 < rate < math.inf for rate in rates)):
        raise ValueError(f"compare: rates must be one or more numbers above 0, not {rates}")
    if reuse is not None and not (isinstance(reuse, str) and reuse):
        raise ValueError(f"compare: reuse must name this version of your code, such as 'v2', not {reuse!r}")
    backend.module_for(device)
    table = {"target": target, "kind": target_kind, "ignore": ignore, "use": use}
    table |= {"categories": categories, "decimal": decimal}
    arms, task = arms_from(activations), _task(data, model, table, resize, progress)
    given: dict[str, Any] = {name: int(size) for name, size in sizes.items() if size is not None}
    task = replace(task, **given, rates=task.rates if rates is None else tuple(map(float, rates)))
    pictures = pictures_for(task)
    kinds: dict[str, Kind] = {_REPORT: _data_of, **dict.fromkeys(pictures, is_picture)}
    folder = Folder(_usual_folder(task) if out is None else out, kinds, proof=_REPORT)
    with folder.locked():
        file = folder.path / _REPORT
        if file.exists() and _data_of(file) != task.fingerprint:  # other arms or settings may share a folder
            raise ValueError(f"{file}: holds a comparison on other data; pass another --out")
        folder.check(folder.path / name for name in kinds)
        jobs = jobs or (thread_count() if device == "cpu" else 1)
        entries = Contest(task, seeds, folder, device, jobs, reuse).hold(arms, progress)
        results = report.results_of(entries)
        folder.write(file, f"{json.dumps(results, indent=2)}\n".encode())
        for name, draw in pictures.items():
            folder.write(folder.path / name, render(draw(entries), "png"))
    if progress:
        print(f"\n{report.as_text(results)}\n\nIn {folder.path}: {', '.join(kinds)}")
    return results


def _task(
    data: Any, model: MakeModel | None, table: dict[str, Any], resize: int | None, progress: bool
) -> Task:
    if isinstance(data, str) and data in DEMONSTRATIONS:
        if resize or any(table.values()):
            raise ValueError(f"{data}: is built in, and takes no target or size; for a file, write ./{data}")
        task = DEMONSTRATIONS[data]()
        if progress:
            print(f"{data}: a demonstration, chosen to show an effect")
        return task if model is None else replace(task, model=model, built_in=False)
    if isinstance(data, (str, Path)):
        if data not in NAMES and not Path(data).expanduser().exists():
            raise ValueError(f"{data}: no such file, and none of {', '.join([*DEMONSTRATIONS, *NAMES])}")
        data = load_data(data, table, DataSettings(resize=(resize,) if resize else (), validation=0.2))
        if progress:
            print(describe(data))
    data = data if isinstance(data, Dataset) else from_arrays(*data)
    if len(data.classes) > max(len(data.train) / 2, 10):
        raise ValueError(
            f"compare: the targets make {len(data.classes):,} classes for {len(data.train):,} examples. "
            "For a regression, pass them as floats"
        )
    return task_for(data, model)


def _usual_folder(task: Task) -> Path:
    """The same data leads to the same folder, so the same command goes on where it stopped."""
    name = re.sub(r"\W+", "-", Path(task.data.name).stem)
    return Path("runs", f"compare-{name}-{task.fingerprint[:6]}")


def _data_of(file: Path) -> str:
    """The fingerprint in a report."""
    try:
        former = json.loads(read_bytes(file))
        version, fingerprint = former["format_version"], former["data"]["sha256"]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{file}: is damaged or no comparison; move it, or pass another --out") from error
    check_version(file, version)
    return fingerprint
