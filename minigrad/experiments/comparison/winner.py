"""The recipe that trains a comparison's best arm."""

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
    data = {"validation": round(validation / (train + validation), 3), "resize": [resize] if resize else []}
    return {"arm": best.arm.name, "recipe": best.recipe(task).updated({"data": data}).to_toml()}
