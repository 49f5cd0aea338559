"""What `minigrad train` prints when a run has finished."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from minigrad.data.dataset import Dataset
from minigrad.experiments.text import number
from minigrad.train.answers import guess_error
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.metrics import DataFacts
from minigrad.train.stages import how_far_moved

_MOST_RECALLS = 100
_CONTENTS = {
    "columns.png": "what each column does",
    "activations.png": "the activation functions",
    "changes.png": "how they moved from their start",
    "training.png": "loss and error by epoch",
    "model.safetensors": "the trained network",
    "metrics.json": "every number",
    "recipe.toml": "every setting",
}


def summary(metrics: Mapping[str, Any], folder: RunFolder, data: Dataset, pictures: Sequence[Path]) -> str:
    last, lines, again = metrics["stages"][-1], [""], metrics.get("all_rows")
    tested = again if again and again["test_error"] is not None else metrics

    def shown(error: float) -> str:
        return f"{error:.2f}%" if metrics["data"]["classes"] else f"{number(error)} (RMSE)"

    if metrics["test_error"] is not None:
        chooser = "the last" if metrics["validation_error"] is None else "chosen on validation data"
        when = f"at epoch {last['best_epoch']} of stage {last['stage']} ({chooser})"
        if tested is again:
            when = f"after {len(again['history'])} epochs (as many as did best on validation data)"
        lines.append(f"Test error {shown(metrics['test_error'])} {when}.")
        if data.columns:
            error = shown(guess_error(data, data.columns.target.spread))
            guess = f"the {'most common class' if data.classes else 'mean'} gives {error}"
            lines.append(f"On those {len(data.test):,} test rows, always answering {guess}.")
        lines += _by_class(metrics) if "recall" in metrics else []
        lines += _second_stage(metrics, tested) if last["stage"] == 2 else []
    lines += filter(None, [how_far_moved(folder.load_shapes())])
    trainings = [metrics]
    if again:
        trainings.append(again)
        rows = f"{again['data']['examples']['train']:,}"
        if tested is again:
            lines.append(f"The tested model was trained anew on {rows} rows, with the validation rows.")
        else:
            latest = ", the latest too" * (metrics["data"]["columns"]["split"] is not None)
            lines.append(f"The model that is kept was then trained again on all {rows} rows{latest}.")
    count, seconds = sum(len(each["history"]) for each in trainings), sum(t["seconds"] for t in trainings)
    epochs = f"{count} epoch" + "s" * (count != 1)
    lines.append(f"Trained {epochs} in {seconds:.0f} s. The run is in {folder.path}:")
    files = [folder.path / name for name in _CONTENTS if ".png" not in name or folder.path / name in pictures]
    width = max(len(str(file)) for file in files)
    return "\n".join([*lines, *(f"  {file!s:{width}}  {_CONTENTS[file.name]}" for file in files)])


def _by_class(metrics: Mapping[str, Any]) -> list[str]:
    """The error alone would hide a rare class that is never found."""
    recalls = sorted(metrics["recall"].items(), key=lambda item: (item[1] is None, item[1]))
    named = [f"{name} " + ("not tested" if share is None else f"{share:.1f}%") for name, share in recalls]
    more = f", and {len(named) - _MOST_RECALLS:,} more in metrics.json" * (len(named) > _MOST_RECALLS)
    listed = ", ".join(named[:_MOST_RECALLS]) + more
    return [f"Log loss {number(metrics['log_loss'])}. Recall of each class, the lowest first: {listed}."]


def _second_stage(metrics: Mapping[str, Any], tested: Mapping[str, Any]) -> list[str]:
    """What stage 2 changed. The noise is the 95% interval of two independent scores, so it errs high."""
    if len(tested["stages"]) < 2 or not tested["stages"][1]["best_epoch"]:
        return [
            "Every epoch of stage 2 was worse on validation data, so the model is as it entered that stage."
        ]
    kept, data = tested["stages"][0]["best_epoch"], metrics["data"]
    first = tested["history"][kept - 1] if kept else tested["stages"][0]["entering"]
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
