"""The recipe that trains a comparison's best arm."""

from minigrad.data.batches import batches
from minigrad.experiments.comparison.arms import NAMED
from minigrad.experiments.comparison.contest import Standings


def best_of(standings: Standings, winner: str | None, resize: int | None) -> dict[str, str] | None:
    """The best built-in arm, and its recipe. Validation picks it, unless it lost the verdict to another."""
    task = standings.task.fold(0)
    ours = [e for e in standings.entries.values() if e.arm.built_in in NAMED and e.arm.kind != "control"]
    if task.model is not None or not ours:
        return None
    if winner in [entry.arm.name for entry in ours]:
        ours = [entry for entry in ours if entry.arm.name == winner or entry not in standings.pair]
    best = min(ours, key=lambda entry: entry.rank).trial
    train, validation, _ = map(len, task.data.parts().values())
    name = "relu" if best.arm.curves else best.arm.built_in
    settings = {
        "data.validation": round(validation / (train + validation), 3),
        "data.resize": [resize] if resize else [],
        "model": {"conv_activation": name, "dense_activation": name},
        "train.epochs": max(1, round(task.steps / len(batches(train, task.batch_size)))),
        "train": {"batch_size": task.batch_size, "lr": best.rate, "weight_decay": best.decay},
        "train.activation_weight_decay": best.decay * bool(best.arm.curves),
        "train.pick": "lowest",
        **dict.fromkeys(["train.warmup", "train.max_norm", "train.activation_max_norm"], 0.0),
    }
    recipe = task.recipe(best.arm.width, best.arm.curves).updated(settings)
    return {"arm": best.arm.name, "recipe": recipe.to_toml()}
