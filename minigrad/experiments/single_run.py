"""One run from end to end: settle the recipe, load the data, train, draw and sum up."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from minigrad import viz
from minigrad.data.dataset import Dataset
from minigrad.data.loading import NAMES
from minigrad.data.tables import PACKAGED, Names
from minigrad.experiments.sources import describe, load_data
from minigrad.experiments.text import number
from minigrad.ranks import ALONE, Ranks
from minigrad.train.evaluation import guess_error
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
    data: str | Path | None = None,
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
) -> dict[str, Any]:
    """What `minigrad train` does. Returns the metrics. A resumed run brings its own recipe."""
    if not out and (resume or overwrite):
        raise ValueError(f"--{'resume' if resume else 'overwrite'} needs --out, the run's folder")
    if target is not None and data is None:
        raise ValueError("--target needs --data, the CSV file")
    built_in = "default" if target is None and data not in PACKAGED else "table"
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
    if data is None and former and former.name not in (*NAMES, *PACKAGED):  # it knows no path
        raise ValueError(f"{out}: this run used the data '{former.name}'; pass its path with --data again")
    source = data if data is not None else former.name if former else "sample"
    table = {"target": target, "kind": target_kind, "ignore": ignore, "use": use}
    table |= {"categories": categories, "decimal": decimal}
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
            plot(folder.path)
    if progress:
        print(_summary(metrics, folder, used.raw))
    return metrics


def plot(
    run: str | Path, formats: Sequence[str] = ("png",), out: str | Path | None = None, gif: bool = False
) -> list[Path]:
    """Draw a run's pictures from its folder alone, into that folder or into `out`. Returns the files."""
    for kind in formats:
        if kind not in PICTURE_FORMATS:
            raise ValueError(f"the format must be one of {', '.join(PICTURE_FORMATS)}, not {kind!r}")
    metrics = RunFolder(run).load_metrics()
    figures = {
        **({"columns": draw_effects([metrics.effects])} if metrics.effects else {}),
        "training": viz.training(metrics.stages),
        "activations": viz.activations(run),
        "changes": viz.changes(run),
    }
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
        raise ValueError(f"epochs are given for one or two stages, not {len(epochs)}")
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


def _summary(metrics: Mapping[str, Any], folder: RunFolder, data: Dataset) -> str:
    last, lines = metrics["stages"][-1], [""]

    def shown(error: float) -> str:
        return f"{error:.2f}%" if metrics["data"]["classes"] else f"{number(error)} (RMSE)"

    if metrics["test_error"] is not None:
        chooser = "the last" if metrics["validation_error"] is None else "chosen on validation data"
        lines.append(
            f"Test error {shown(metrics['test_error'])} at epoch {last['best_epoch']} of stage "
            f"{last['stage']} ({chooser}); the lowest seen was {shown(metrics['lowest_test_error'])}."
        )
        if data.columns:
            error = shown(guess_error(data, data.columns.target.spread))
            guess = f"the {'most common class' if data.classes else 'mean'} gives {error}"
            lines.append(f"On those {len(data.test):,} test rows, always answering {guess}.")
        lines += _second_stage(metrics) if last["stage"] == 2 else []
    epochs = f"{len(metrics['history'])} epoch" + "s" * (len(metrics["history"]) != 1)
    lines.append(f"Trained {epochs} in {metrics['seconds']:.0f} s. The run is in {folder.path}:")
    contents = {
        **({folder.path / "columns.png": "what each column does"} if "effects" in metrics else {}),
        folder.path / "activations.png": "the activation functions",
        folder.path / "changes.png": "how they moved from their start",
        folder.path / "training.png": "loss and error by epoch",
        folder.model: "the trained network",
        folder.metrics: "every number",
        folder.recipe: "every setting",
    }
    width = max(len(str(path)) for path in contents)
    return "\n".join([*lines, *(f"  {path!s:{width}}  {what}" for path, what in contents.items())])


def _second_stage(metrics: Mapping[str, Any]) -> list[str]:
    """What stage 2 changed. The noise is the 95% interval of two independent scores, so it errs high."""
    if not metrics["stages"][1]["best_epoch"]:
        return [
            "Every epoch of stage 2 was worse on validation data, so the model is as it entered that stage."
        ]
    kept, data = metrics["stages"][0]["best_epoch"], metrics["data"]
    first = metrics["history"][kept - 1] if kept else metrics["stages"][0]["entering"]
    after, count = metrics["test_error"], data["examples"]["test"]
    before: Any = DataFacts.from_dict(data).error(first["test_loss"], first["test_error"])
    if data["classes"]:
        noise = 1.96 * ((before * (100 - before) + after * (100 - after)) / count) ** 0.5
        change = f"from {before:.2f}% to {after:.2f}%. On {count:,} examples, up to {noise:.2f} points"
    else:
        noise = 1.96 * ((before**2 + after**2) / (2 * count)) ** 0.5
        change = f"from {number(before)} to {number(after)}. On {count:,} examples, about {number(noise)}"
    lines = [f"Stage 2 went on from epoch {kept}, and took the error {change} of change could be noise."]
    if metrics["recipe"]["stage2"]["activation"] != "keep":
        lines.append("More epochs alone can help too: --set stage2.activation=keep is the control.")
    return lines
