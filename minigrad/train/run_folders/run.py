"""Running a recipe: both stages through `fit`, with a checkpoint after every epoch."""

import platform
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minigrad import nn, optim
from minigrad._version import __version__
from minigrad.core.threads import limited_to, thread_count
from minigrad.data.dataset import Dataset
from minigrad.data.tables.fitting import ranked
from minigrad.guards.arguments import UsageError
from minigrad.nn.module import layer_settings
from minigrad.ranks import ALONE, Ranks
from minigrad.train import curves
from minigrad.train.answers import score_classes
from minigrad.train.devices import cpu_name
from minigrad.train.effects import effects_of
from minigrad.train.guards import TrainingDiverged
from minigrad.train.history import History
from minigrad.train.loop import snapshot
from minigrad.train.progress import is_watched
from minigrad.train.recipes import build
from minigrad.train.recipes.recipe import Recipe
from minigrad.train.recipes.settings import differences, flattened
from minigrad.train.recipes.updates import batch_size_for, build_optimizer, fit_stage, for_all_rows
from minigrad.train.run_folders.folder import Checkpoint, RunFolder, preprocessing_tensors
from minigrad.train.run_folders.metrics import DataFacts, Metrics, mark_of
from minigrad.train.run_folders.run_data import RunData
from minigrad.train.run_folders.trained import load_run
from minigrad.train.stages import probe_inputs, stages

_FOR_IMAGES = ["model.channels", "model.whitening", "model.global_pool", "model.mirror"]
_FOR_IMAGES += ["data.resize", "data.flip", "data.crop", "data.warp"]


def run_recipe(
    recipe: Recipe,
    data: Dataset | RunData,
    out: str | Path,
    *,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    ranks: Ranks = ALONE,
    first_stage: RunFolder | None = None,
) -> dict[str, Any]:
    """Train as the recipe says, keep the run in the folder `out`, and return what `metrics.json` holds.

    A folder that holds a run is refused, unless it is to be resumed or overwritten. Of several `ranks`,
    the first alone touches the folder. `first_stage` may hold a run that spares a resumed one stage 1.
    """
    if resume and overwrite:
        raise UsageError("a run can be resumed or overwritten, not both")
    ranks.use(device)
    data, folder = data if isinstance(data, RunData) else RunData(recipe.data, data), RunFolder(out)
    _check(recipe, data.raw)
    fresh = Metrics(recipe, data.facts, thread_count(), _environment(device, ranks))
    fresh.mark = mark_of(recipe, data.facts)
    with folder.locked() if ranks.leads else nullcontext():
        state, target = None, folder
        if ranks.leads and resume:
            target = folder.to_resume()
            state = _resumed(target, recipe, data.facts) or _borrowed(first_stage, fresh)
        elif ranks.leads and not overwrite:
            folder.check_free()
        if ranks.leads and not (state and state.metrics.finished and target is folder):
            folder.check_room(recipe)
        state, theirs = ranks.broadcast((state or Checkpoint(fresh), fresh))
        if (theirs.recipe, theirs.data.sha256) != (recipe, data.facts.sha256):
            raise UsageError(f"rank {ranks.rank} has read another recipe or other data than rank 0")
        threads = state.metrics.threads if ranks.size == 1 else min(state.metrics.threads, fresh.threads)
        with limited_to(threads):
            live = _Run(target, state, data, device, progress and ranks.leads, ranks)
            if overwrite and ranks.leads:
                live.folder = target = folder.to_overwrite()
            live.finish()
        if target is not folder:
            folder.adopt_successor(recipe)
    return state.metrics.to_dict()


class _Run:
    """A run's live objects. They are built from the checkpoint, so starting and resuming are one path."""

    def __init__(
        self, folder: RunFolder, state: Checkpoint, data: RunData, device: str, progress: bool, ranks: Ranks
    ) -> None:
        self.folder, self.state, self.progress, self.ranks = folder, state, progress, ranks
        self.given, self.device = data, device
        again = state.metrics.all_rows
        self.take_up(data.with_all_rows(again.data.columns) if again else data)

    def take_up(self, data: RunData) -> None:
        """Make the inputs and the model of the training that is under way."""
        metrics = self.state.metrics.kept
        self.recipe, self.stages, columns = metrics.recipe, metrics.stages, metrics.data.columns
        with_ranks = self.recipe.model.wants_ranks and not (columns and columns.ranked_by_model)
        self.preprocess, self.data = data.prepared(with_ranks, self.recipe.model.steps)
        self.probe = probe_inputs(self.data.train)
        self.unsaved_shapes: list[curves.LayerShapes] = []
        self.unsaved_epochs = 0
        self.sizes = self.probe.shape[1:], metrics.data.outputs
        if self.stages:
            self.model = self.restored(self.state.model).to(self.device)
        else:
            examples = self.data.train.inputs if columns else self.probe
            self.model = build.build_model(self.recipe, *self.sizes, examples, self.data.columns).to(
                self.device
            )

    def restored(self, weights: Mapping[str, Any]) -> nn.Sequential:
        try:
            return build.restore_model(self.recipe, *self.sizes, len(self.stages), weights, self.data.columns)
        except ValueError as error:
            raise UsageError(f"{self.folder.checkpoint}: {error}") from error

    def finish(self) -> None:
        state, metrics = self.state, self.state.metrics
        was_finished = metrics.finished
        if not was_finished:
            if self.progress:
                print(self.model)
            self.train()
            refits = self.recipe.train.refit and self.data.validation
            if self.data.columns and (refits or self.data.columns.split is not None) and not metrics.all_rows:
                self.train_on_all_rows()
            state.model, state.best, state.optimizer = self.model.state_dict(), {}, {}
            metrics.finished = metrics.kept.finished = True
        if not (was_finished and state.shapes):
            self.capture_shapes(epoch=None)
        self.save(mending=was_finished)
        if self.data.columns and not metrics.effects and self.ranks.leads:  # the model is safe by now
            metrics.effects = effects_of(self.model, self.data)
            self.folder.save_checkpoint(state, metrics.to_json())
            self.save(mending=True)
        if was_finished and self.ranks.leads:
            _check_kept_files(self.folder, state)

    def train(self) -> None:
        hand_over = partial(build.hand_over, self.recipe, self.model, self.probe)
        for stage in stages(self.model, hand_over, first=len(self.stages) or 1):
            self.train_stage(stage)
            if not self.recipe.stage2.epochs:
                break
        if self.data.classes and len(self.data.test):
            self.state.metrics.by_class = score_classes(self.model, self.data.test, self.data.classes)

    def train_on_all_rows(self) -> None:
        """A new model also learns from the validation rows, and from the test rows if they are the latest."""
        metrics, data = self.state.metrics, self.given.with_all_rows(None)
        metrics.all_rows = Metrics(for_all_rows(self.recipe, self.stages), data.facts, metrics.threads, {})
        self.state.shapes = []
        self.take_up(data)
        self.train()

    def train_stage(self, stage: int) -> None:
        recipe, state = self.recipe, self.state
        epochs = recipe.train.epochs if stage == 1 else recipe.stage2.epochs
        patience = recipe.train.patience or None
        history = self.stages[stage - 1] if stage <= len(self.stages) else None
        optimizer = build_optimizer(recipe, self.model, stage)
        if history is None:
            # Project now, so that the error on entering the stage includes what max-norm does.
            for group in optimizer.param_groups:
                if group["max_norm"]:
                    optim.max_norm(group["params"], group["max_norm"])
        else:
            history.best_state = snapshot(self.restored(state.best))
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state.optimizer})

        def checkpoint(history: History) -> None:
            self.stages[stage - 1 :] = [history]
            done = sum(map(len, self.stages))
            self.capture_shapes(done)
            self.unsaved_epochs += 1
            at_an_end = len(history) in (0, epochs) or history.out_of_patience(patience)
            if at_an_end or _is_due(done, self.unsaved_epochs, history.epochs[-1].seconds):
                state.model, state.best = self.model.state_dict(), history.best_state
                state.optimizer = optimizer.state_dict()["state"]
                self.save()

        try:
            fit_stage(
                recipe,
                self.model,
                self.data,
                optimizer,
                stage,
                progress=self.progress and (is_watched() or "lines"),
                title="again, " * bool(state.metrics.all_rows) + f"stage {stage}",
                on_epoch=checkpoint,
                history=history,
                ranks=self.ranks,
            )
        except TrainingDiverged as error:
            raise TrainingDiverged(
                f"stage {stage}: {error}. The learning rate is train.lr={recipe.train.lr}, and the last good "
                f"checkpoint is kept in {self.folder.checkpoint}"
            ) from error

    def capture_shapes(self, epoch: int | None) -> None:
        if self.ranks.leads:
            now = curves.capture(self.model, self.probe)
            self.unsaved_shapes = curves.with_history(now, self.unsaved_shapes, epoch)

    def save(self, mending: bool = False) -> None:
        if self.ranks.leads:
            if self.unsaved_shapes:
                self.state.shapes = curves.joined(self.state.shapes, self.unsaved_shapes)
            self.state.layers = layer_settings(self.model)
            ranking = self.data.columns.ranking if self.data.columns else None
            self.folder.save(self.state, preprocessing_tensors(self.preprocess, ranking), mending)
        self.unsaved_shapes, self.unsaved_epochs = [], 0


def _is_due(done: int, unsaved: int, seconds_per_epoch: float) -> bool:
    """A checkpoint holds the whole history, so its cost grows with the epochs done. So must the gap to it.

    The gap ends at a hundredth of the epochs done, or sooner, after a millisecond for each of them.
    """
    return unsaved >= done / 100 or unsaved * seconds_per_epoch >= done / 1000


def _check(recipe: Recipe, data: Dataset) -> None:
    """Find what is wrong with the settings as a whole, stage 2's included, before the folder is touched."""
    if recipe.train.patience and not data.validation:
        raise UsageError("train.patience needs validation data, but data.validation is 0")
    if data.columns and (keys := [key for key in _FOR_IMAGES if flattened(recipe)[key]]):
        raise UsageError(f'a table cannot use {" or ".join(keys)}; start the recipe with based_on = "table"')
    if not (data.columns or recipe.train.batch_size):
        raise UsageError("train.batch_size must be at least 1; only for a table does 0 follow the data")
    if recipe.model.batch_norm and min(batch_size_for(recipe, len(data.train)), len(data.train)) < 2:
        raise UsageError("model.batch_norm needs batches of 2 or more examples")
    data = ranked(data) if data.columns and recipe.model.wants_ranks else data
    rows = data.train.inputs
    try:
        model = build.build_model(recipe, rows.shape[1:], len(data.classes) or 1, columns=data.columns)
        if recipe.stage2.epochs:
            build.hand_over(recipe, model, rows[:1])
    except ValueError as error:  # a layer refuses a setting
        raise UsageError(str(error)) from error


def _resumed(folder: RunFolder, recipe: Recipe, facts: DataFacts) -> Checkpoint | None:
    state = folder.load()
    saved = folder.load_recipe() if state is None else state.metrics.recipe
    if changes := differences(saved or recipe, recipe):
        raise UsageError(f"{folder.path}: cannot resume with other settings: {changes}")
    if state is None:
        return None
    folder.check_together(state.metrics, folder.metrics)
    if ((old := state.metrics.data).sha256, old.classes) != (facts.sha256, facts.classes):
        raise UsageError(
            f"{folder.path}: cannot resume with other data: the run used '{old.name}' (hash "
            f"{old.sha256[:12]}), and this is '{facts.name}' (hash {facts.sha256[:12]}). "
            "Pass the same --data as before, and for a table the same flags or none"
        )
    return state


def _check_kept_files(folder: RunFolder, state: Checkpoint) -> None:
    """Resuming writes over no recipe, preprocessing or model, so it says what is wrong with those."""
    try:
        folder.load_recipe()
        load_run(folder.path)
    except ValueError as error:
        raise UsageError(f"{error}. If you delete that file, --resume writes it again") from error
    if not folder.has_model(state):
        warnings.warn(
            f"{folder.model}: was replaced, and stays. The metrics describe the original", stacklevel=1
        )


def _borrowed(other: RunFolder | None, fresh: Metrics) -> Checkpoint | None:
    """Our state at the end of stage 1, if `other` holds a finished run of just that stage."""
    state = None if other is None else other.load()
    if state is None or not state.metrics.finished or len(state.metrics.stages) > 1:
        return None
    theirs, ours = (replace(m, recipe=m.recipe.first_stage(), stages=[]) for m in (state.metrics, fresh))
    if theirs != replace(ours, finished=True):  # the data, the threads and the machine count too
        return None
    return Checkpoint(replace(fresh, stages=state.metrics.stages), state.model, state.model, {}, state.shapes)


def _environment(device: str, ranks: Ranks) -> dict[str, str]:
    return {
        "minigrad": __version__,
        "numpy": np.__version__,
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "cpu": cpu_name(),
        "device": device,
        **({"ranks": str(ranks.size)} if ranks.size > 1 else {}),
    }
