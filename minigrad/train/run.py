"""Running a recipe: both stages through `fit`, with a checkpoint after every epoch."""

import platform
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import backend, optim
from minigrad._version import __version__
from minigrad.core.tensor import tensor
from minigrad.data.batches import augment
from minigrad.data.dataset import Dataset, Split
from minigrad.data.preprocess import Preprocessor
from minigrad.kernels.parallel import thread_count
from minigrad.train import build, shapes
from minigrad.train.folder import Checkpoint, RunFolder
from minigrad.train.history import History
from minigrad.train.loop import TrainingDiverged, fit
from minigrad.train.metrics import DataFacts, Metrics
from minigrad.train.recipe import Recipe
from minigrad.train.settings import flattened
from minigrad.train.stages import probe_inputs


def run_recipe(
    recipe: Recipe,
    data: Dataset,
    out: str | Path,
    *,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train as the recipe says, keep the run in the folder `out`, and return what `metrics.json` holds.

    A folder that holds a run is refused, unless it is to be resumed or overwritten.
    """
    from threadpoolctl import threadpool_limits

    if resume and overwrite:
        raise ValueError("a run can be resumed or overwritten, not both")
    backend.module_for(device)
    folder, fingerprint, data = RunFolder(out), data.fingerprint(), _select(recipe, data)
    examples = {name: len(part) for name, part in data.parts().items()}
    facts = DataFacts(data.name, fingerprint, list(data.train.inputs.shape[1:]), list(data.classes), examples)
    _check(recipe, data)
    with folder.locked():
        if not resume and not overwrite:
            folder.check_free()
        state = _resumed(folder, recipe, facts) if resume else None
        state = state or Checkpoint(Metrics(recipe, facts, thread_count(), _environment(device)))
        with threadpool_limits(state.metrics.threads, user_api="blas"):
            preprocess = Preprocessor.fit(recipe.data.preprocess, data.train.inputs)
            if overwrite:
                folder.clear()
            _Run(folder, state, data, preprocess, device, progress).finish()
    return state.metrics.to_dict()


class _Run:
    """A run's live objects. They are built from the checkpoint, so starting and resuming are one path."""

    def __init__(
        self,
        folder: RunFolder,
        state: Checkpoint,
        data: Dataset,
        preprocess: Preprocessor,
        device: str,
        progress: bool,
    ) -> None:
        self.folder, self.state, self.progress = folder, state, progress
        self.data, self.preprocess = data.map(preprocess), preprocess
        self.recipe, self.stages = state.metrics.recipe, state.metrics.stages
        self.probe = probe_inputs(self.data.train)
        sizes = state.metrics.data.shape, len(data.classes)
        try:
            restored = self.stages and build.restore_model(self.recipe, *sizes, len(self.stages), state.model)
        except ValueError as error:
            raise ValueError(f"{folder.checkpoint}: {error}") from error
        self.model = (restored or build.build_model(self.recipe, *sizes)).to(device)

    def finish(self) -> None:
        was_whole = self.state.metrics.finished and self.folder.checkpoint.exists()
        if not self.state.metrics.finished:
            if self.progress:
                print(self.model)
            for stage in range(max(len(self.stages), 1), 3 if self.recipe.stage2.epochs else 2):
                self.train_stage(stage)
            self.state.model, self.state.best, self.state.optimizer = self.model.state_dict(), {}, {}
            self.state.metrics.finished = True
        if not was_whole:
            self.capture_shapes(epoch=None)
        self.folder.save(self.state, self.preprocess, keep_checkpoint=was_whole)

    def train_stage(self, stage: int) -> None:
        recipe, state = self.recipe, self.state
        history = self.stages[stage - 1] if stage <= len(self.stages) else None
        if history is None and stage == 2:
            build.hand_over(recipe, self.model, self.probe)
        optimizer = build.build_optimizer(recipe, self.model, stage)
        if history is None:
            # Project now, so that the error on entering the stage includes what max-norm does.
            for group in optimizer.param_groups:
                if group["max_norm"]:
                    optim.max_norm(group["params"], group["max_norm"])
        else:
            history.best_state = {name: tensor(value) for name, value in state.best.items()}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state.optimizer})

        def checkpoint(history: History) -> None:
            self.stages[stage - 1 :] = [history]
            state.model, state.best = self.model.state_dict(), history.best_state
            state.optimizer = optimizer.state_dict()["state"]
            self.capture_shapes(epoch=sum(map(len, self.stages)))
            self.folder.save(state, self.preprocess)

        try:
            fit(
                self.model,
                self.data,
                optimizer,
                recipe.train.epochs if stage == 1 else recipe.stage2.epochs,
                batch_size=recipe.train.batch_size,
                patience=recipe.train.patience or None,
                schedule=build.build_schedule(recipe),
                augment=partial(augment, flip=recipe.data.flip, crop=recipe.data.crop),
                seed=2 * recipe.seed + stage,
                progress=self.progress,
                title=f"stage {stage}",
                on_epoch=checkpoint,
                history=history,
            )
        except TrainingDiverged as error:
            raise TrainingDiverged(
                f"stage {stage}: {error}. The learning rate is train.lr={recipe.train.lr}, and the last good "
                f"checkpoint is kept in {self.folder.checkpoint}"
            ) from error

    def capture_shapes(self, epoch: int | None) -> None:
        self.state.shapes = shapes.with_history(
            shapes.capture(self.model, self.probe), self.state.shapes, epoch
        )


def _select(recipe: Recipe, data: Dataset) -> Dataset:
    """The examples that the recipe asks for, with the validation part held out."""
    spec = recipe.data
    if data.train.inputs.ndim != 4 or len(data.classes) < 2:
        raise ValueError(
            f"{data.name}: recipes need images (N, C, H, W) of 2 or more classes; otherwise use fit"
        )

    def limited(part: Split) -> Split:
        return part.divide(spec.limit / len(part), spec.split_seed)[1] if 0 < spec.limit < len(part) else part

    data = replace(data, train=limited(data.train), test=limited(data.test))
    return data.with_validation(spec.validation, spec.split_seed)


def _check(recipe: Recipe, data: Dataset) -> None:
    """Find what is wrong with the settings as a whole, stage 2's included, before the folder is touched."""
    if recipe.train.patience and not data.validation:
        raise ValueError("train.patience needs validation data, but data.validation is 0")
    if recipe.model.batch_norm and min(recipe.train.batch_size, len(data.train)) < 2:
        raise ValueError("model.batch_norm needs batches of 2 or more examples")
    model = build.build_model(recipe, data.train.inputs.shape[1:], len(data.classes))
    if recipe.stage2.epochs:
        build.hand_over(recipe, model, data.train.inputs[:1])


def _resumed(folder: RunFolder, recipe: Recipe, facts: DataFacts) -> Checkpoint | None:
    state = folder.load()
    saved = folder.load_recipe() if state is None else state.metrics.recipe
    before, now = flattened(saved or recipe), flattened(recipe)
    changes = [f"{key} was {before[key]!r} and is now {now[key]!r}" for key in now if before[key] != now[key]]
    if changes:
        raise ValueError(f"{folder.path}: cannot resume with other settings: {'; '.join(changes)}")
    if state is not None and (old := state.metrics.data).sha256 != facts.sha256:
        raise ValueError(
            f"{folder.path}: cannot resume with other data: the run used '{old.name}' (hash "
            f"{old.sha256[:12]}), and this is '{facts.name}' (hash {facts.sha256[:12]}). "
            "Pass the same --data as before"
        )
    if state is None:
        folder.preprocessing.unlink(missing_ok=True)  # nothing shows what data it was fitted on
    return state


def _environment(device: str) -> dict[str, str]:
    return {
        "minigrad": __version__,
        "numpy": np.__version__,
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "device": device,
    }
