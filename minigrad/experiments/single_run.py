"""One run from end to end: settle the recipe, load the data, train, draw and sum up."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from minigrad import viz
from minigrad.data.tables.loading import Names
from minigrad.experiments.sources import NAMES, describe, is_table, load_data
from minigrad.experiments.summary import summary
from minigrad.guards.arguments import UsageError
from minigrad.ranks import ALONE, Ranks
from minigrad.train.recipes.limits import check_settings
from minigrad.train.recipes.recipe import Recipe, load_recipe
from minigrad.train.run_folders.folder import ANIMATION, PICTURE_FORMATS, PICTURES, RunFolder
from minigrad.train.run_folders.metrics import DataFacts
from minigrad.train.run_folders.run import run_recipe
from minigrad.train.run_folders.run_data import RunData
from minigrad.viz.animation import gif_of
from minigrad.viz.effects import draw_effects
from minigrad.viz.style import render


def train(
    recipe: str | Path | None = None,
    *,
    data: Any = None,
    activation: str | None = None,
    epochs: Sequence[int] = (),
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    ranks: Ranks = ALONE,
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
) -> dict[str, Any]:
    """What `minigrad train` does. Returns the metrics. A resumed run brings its own recipe.

    `data` is a name, a path or a DataFrame. The options from `target` on are those of `load_table`.
    """
    if not out and (resume or overwrite):
        raise UsageError(f"--{'resume' if resume else 'overwrite'} needs --out, the run's folder")
    if target is not None and data is None:
        raise UsageError("--target needs --data, the CSV file")
    built_in = "table" if is_table(data, target) else "default"
    folder = RunFolder(out or "")
    reads = ranks.leads and resume  # other ranks may be on machines that do not see the folder
    if ranks.leads and out:  # before the data is loaded, which may be slow
        if not resume and not overwrite:
            folder.check_free()
        folder.check(folder.path / f"{name}.png" for name in PICTURES)
    ranks.use(device)

    latest = folder.to_resume() if reads else folder
    saved = ranks.broadcast(latest.load_recipe() if reads and recipe is None else None)
    chosen = _changed(saved or load_recipe(recipe or built_in), activation, epochs, seed, settings or {})
    check_settings(chosen)
    former = ranks.broadcast(_former_data(latest) if reads else None)
    if data is None and former and former.name not in NAMES:  # it knows no path
        raise UsageError(f"{out}: this run used the data '{former.name}'; pass its path with --data again")
    source = data if data is not None else former.name if former else "sample"
    table = {"target": target, "kind": target_kind, "ignore": ignore, "use": use}
    table |= {"categories": categories, "decimal": decimal, "dates": dates, "encoding": encoding}
    table |= {"split": split, "test": test}
    dataset = load_data(source, table, chosen.data, former and former.columns)
    progress = progress and ranks.leads
    if progress:
        if latest is not folder:
            print(f"note: going on with {latest.path}, which replaces the earlier run when it finishes")
        elif resume and not former:
            print(f"note: {folder.path} holds no checkpoint, so the run starts from the beginning")
        print(describe(dataset))
        if 0 < chosen.data.limit < max(len(dataset.train), len(dataset.test)):
            print(f"data.limit: this run uses at most {chosen.data.limit:,} of each")
    options: Any = {"device": device, "resume": resume, "overwrite": overwrite, "progress": progress}
    if not out:
        folder = RunFolder(ranks.broadcast(ranks.leads and _new_folder(Path(recipe or built_in).stem)))
    try:
        used = RunData(chosen.data, dataset)
        metrics = run_recipe(chosen, used, folder.path, ranks=ranks, **options)
    finally:
        if ranks.leads and not out:
            with suppress(OSError):  # it is empty only if the run was refused
                folder.path.rmdir()
    if ranks.leads:
        with folder.locked():
            pictures = plot(folder.path)
    if progress:
        print(summary(metrics, folder, used.raw, pictures))
    return metrics


def plot(
    run: str | Path, formats: Sequence[str] = ("png",), out: str | Path | None = None, gif: bool = False
) -> list[Path]:
    """Draw a run's pictures from its folder alone, into that folder or into `out`. Returns the files."""
    for kind in formats:
        if kind not in PICTURE_FORMATS:
            raise UsageError(f"the format must be one of {', '.join(PICTURE_FORMATS)}, not {kind!r}")
    metrics = RunFolder(run).load_metrics()
    figures = {
        **({"columns": draw_effects([metrics.effects])} if metrics.effects else {}),
        "training": viz.training(metrics.stages),
    }
    shapes = RunFolder(run).load_shapes()
    if not metrics.data.columns or not all(layer.title.endswith("fixed") for layer in shapes):
        figures |= {"activations": viz.activations(run), "changes": viz.changes(run)}
    folder = RunFolder(out or run)
    files = {
        folder.path / f"{name}.{kind}": render(figures[name], kind) for name in figures for kind in formats
    }
    if gif:
        files[folder.path / ANIMATION] = gif_of(run)
    folder.check(files)
    for file, content in files.items():
        folder.write(file, content)
    return list(files)


def _changed(
    recipe: Recipe,
    activation: str | None,
    epochs: Sequence[int],
    seed: int | None,
    settings: Mapping[str, Any],
) -> Recipe:
    if len(epochs) > 2:
        raise UsageError(f"epochs are given for one or two stages, not {len(epochs)}")
    recipe = recipe.updated(dict(zip(["train.epochs", "stage2.epochs"], epochs, strict=False)))
    if activation is not None:  # where it goes depends on whether there is a stage 2
        stages = {key: value for key, value in settings.items() if key == "stage2.epochs"}
        recipe = recipe.updated(stages).with_activation(activation)
    return recipe.updated({} if seed is None else {"seed": seed}).updated(settings)


def _new_folder(name: str) -> Path:
    """Making it is the test, so two commands at once never get the same one."""
    Path("runs").mkdir(exist_ok=True)
    for n in itertools.count(1):
        with suppress(FileExistsError):
            (path := Path("runs", f"{name}-{n}")).mkdir()
            break
    return path


def _former_data(folder: RunFolder) -> DataFacts | None:
    state = folder.load()
    return None if state is None else state.metrics.data
