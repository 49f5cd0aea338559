"""One row with one seed: where it is kept, whether it is done, what it will cost, and running it."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import functional as F
from minigrad.data.dataset import Split
from minigrad.experiments.paper.rows import Row
from minigrad.guards.arguments import UsageError
from minigrad.storage.files import write_file
from minigrad.train.answers import evaluate, outputs_of
from minigrad.train.loop import steps
from minigrad.train.recipes import build
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import differences
from minigrad.train.recipes.updates import build_optimizer
from minigrad.train.run_folders.folder import RunFolder
from minigrad.train.run_folders.metrics import DataFacts, read_metrics
from minigrad.train.run_folders.run import run_recipe
from minigrad.train.run_folders.run_data import RunData
from minigrad.train.run_folders.trained import load_run


@dataclass(frozen=True)
class Job:
    row: Row
    recipe: Recipe
    root: Path  # of all rows at this scale

    def __str__(self) -> str:
        return f"{self.row.name}, seed {self.recipe.seed}"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.root / self.row.name / f"seed-{self.recipe.seed}")

    @property
    def result(self) -> Path:
        """Written last, beside the folder, which may then be deleted."""
        return self.folder.path.with_suffix(".json")

    def epochs_left(self, facts: DataFacts) -> list[int] | None:
        """In each stage, or None if the run is done. What was run with other settings or data is refused."""
        left = [self.recipe.train.epochs, self.recipe.stage2.epochs]
        path = next((path for path in (self.result, self.folder.metrics) if path.exists()), None)
        if path is None:
            return left
        saved = read_metrics(path)
        other_data = "the data differs" * (saved.data.sha256 != facts.sha256)
        if changes := differences(saved.recipe, self.recipe) or other_data:
            raise UsageError(f"{path}: is of another experiment ({changes}); pass another --out")
        for number, stage in enumerate(saved.stages):
            left[number] -= len(stage)
        return None if path == self.result else left

    def run(self, data: RunData, device: str, progress: bool, donor: "Job | None") -> float:
        """Train or resume, and store the metrics with the model's training error. Returns its test error."""
        options: Any = {"device": device, "progress": progress, "first_stage": donor and donor.folder}
        metrics = run_recipe(self.recipe, data, self.folder.path, resume=True, **options)
        score = evaluate(load_run(self.folder.path, device).model, data.prepared()[1].train)
        text = json.dumps({**metrics, "train_error": score.error}, indent=1, allow_nan=False)
        write_file(self.result, f"{text}\n".encode())
        return metrics["test_error"]


def first_stage_of(job: Job, jobs: Sequence[Job]) -> Job | None:
    """The job whose whole run is this one's stage 1, bit for bit. That stage need not be trained twice."""
    if not job.recipe.stage2.epochs:
        return None
    wanted = job.row.data, job.recipe.first_stage()
    single = [j for j in jobs if j.recipe.seed == job.recipe.seed and not j.recipe.stage2.epochs]
    return next((other for other in single if (other.row.data, other.recipe.first_stage()) == wanted), None)


def seconds_per_epoch(recipe: Recipe, facts: DataFacts, device: str) -> list[float]:
    """In each stage, from timing a few steps on noise."""
    size = min(recipe.train.batch_size, facts.examples["train"])
    noise = np.random.default_rng(0).normal(size=(size, *facts.shape)).astype(np.float32)
    model, seconds = build.build_model(recipe, facts.shape, len(facts.classes)).to(device), [0.0, 0.0]
    for stage in (1, 2) if recipe.stage2.epochs else (1,):
        if stage == 2:
            build.hand_over(recipe, model, noise[:2])
        optimizer = build_optimizer(recipe, model, stage)
        for _ in range(2):  # the first round warms up
            start = time.perf_counter()
            next(steps(model.train(), [Split(noise, np.zeros(size, int))], F.cross_entropy, optimizer))
            optimizer.parameters()[0].sum().item()  # waits for a GPU
            middle = time.perf_counter()
            outputs_of(model, noise)
            end = time.perf_counter()
        trained = facts.examples["train"]
        evaluated = sum(facts.examples.values()) - trained
        seconds[stage - 1] = (trained * (middle - start) + evaluated * (end - middle)) / size
    return seconds
