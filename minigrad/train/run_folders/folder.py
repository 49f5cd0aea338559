"""A run's folder. The checkpoint holds all its state, and every other file can be made again from it."""

import json
import tomllib
import warnings
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.data.preprocess import Preprocessor
from minigrad.data.tables.ranking import Ranking
from minigrad.guards.arguments import UsageError
from minigrad.storage import upgrades
from minigrad.storage.files import Folder, Kind, is_of, is_picture, is_picture_of_any_format, set_aside
from minigrad.storage.tensor_files import grouped, load_tensors, metadata_of, packed, prefixed
from minigrad.train.curves import LayerShapes, from_tensors, to_tensors
from minigrad.train.recipes.recipe import Recipe, load_recipe
from minigrad.train.recipes.settings import differences
from minigrad.train.run_folders.metrics import Metrics, parse_metrics, read_metrics

PICTURES, PICTURE_FORMATS = ("activations", "changes", "columns", "training"), ("png", "pdf", "svg")
ANIMATION = "activations.gif"


@dataclass
class Checkpoint:
    metrics: Metrics
    model: Mapping[str, Any] = field(default_factory=dict)  # at the last epoch; once finished, the chosen one
    best: Mapping[str, Any] = field(default_factory=dict)  # this stage's best so far
    optimizer: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    shapes: list[LayerShapes] = field(default_factory=list)
    layers: Mapping[str, Any] = field(default_factory=dict)  # their settings, which follow from the recipe


class RunFolder(Folder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.recipe, self.metrics = self.path / "recipe.toml", self.path / "metrics.json"
        self.model, self.checkpoint = self.path / "model.safetensors", self.path / "checkpoint.safetensors"
        self.shapes = self.path / "shapes.safetensors"
        self.preprocessing = self.path / "preprocessing.safetensors"

    def pictures(self) -> list[Path]:
        names = [f"{name}.{suffix}" for name in PICTURES for suffix in PICTURE_FORMATS]
        return [self.path / name for name in (*names, ANIMATION)]

    def parts(self) -> list[Path]:
        """The metrics let a run open, so they follow its other files. The checkpoint marks it as present."""
        return [self.recipe, self.preprocessing, self.shapes, self.model, self.metrics, self.checkpoint]

    def ours(self) -> list[Path]:
        """What we wrote of a run. The folder may also hold the results of other commands."""
        return [file for file in (*self.pictures(), *self.parts()) if self.owns(file)]

    def recognised(self) -> list[Path]:
        """Without a list, the checkpoint or the metrics show that this is a run, and what belongs to it."""
        import tomli_w

        try:
            state = self.load() or Checkpoint(self.load_metrics())
        except ValueError:
            return []

        def is_its_recipe(file: Path) -> bool:
            text = file.read_text("utf-8")
            return tomli_w.dumps(tomllib.loads(text)) == text and load_recipe(file) == state.metrics.recipe

        def is_its_model(file: Path) -> bool:
            return "starts" not in metadata_of(file) and self.has_model(state)  # `save_weights` adds those

        kinds: dict[Path, Kind] = dict.fromkeys(self.parts(), lambda f: "format_version" in metadata_of(f))
        kinds |= {self.recipe: is_its_recipe, self.model: is_its_model, self.metrics: read_metrics}
        picture = is_picture if state.metrics.mark else is_picture_of_any_format
        kinds |= dict.fromkeys(self.pictures(), picture)
        return [file for file, kind in kinds.items() if is_of(kind, file)]

    def has_model(self, state: Checkpoint) -> bool:
        """Whether the model's file holds the weights of this checkpoint, as read from its file."""
        weights = load_tensors(self.model)[0]
        return all(np.array_equal(weights.get(name, ()), array, True) for name, array in state.model.items())

    def check_free(self) -> None:
        if taken := self.ours() or self.successor.ours():
            raise UsageError(
                f"{self.path}: already holds a run ({taken[-1].name}). Pass --resume to go on with it, "
                "--overwrite to replace it, or another --out"
            )

    def check_room(self, recipe: Recipe) -> None:
        """Refuse if a file of the user's is in a run's way. Their recipe.toml may stay if it is the run's."""
        if not self.owns(self.recipe) and is_of(load_recipe, self.recipe.resolve()):
            if changes := differences(load_recipe(self.recipe), recipe):
                raise UsageError(
                    f"{self.recipe}: is not what minigrad wrote, and this run differs from it ({changes}). "
                    "Make that change in the file, or pass another --out"
                )
            return self.check(file for file in self.parts() if file != self.recipe)
        self.check(self.parts())

    @property
    def successor(self) -> "RunFolder":
        """Where a run that overwrites this one trains. This one stays whole until that one has finished."""
        path = self.path / "new-run.partial"
        if path.is_symlink():  # it may lead to another run, which must not be taken apart
            raise UsageError(f"{path}: is a link, where minigrad needs a folder. Move or delete it")
        return RunFolder(path)

    def to_resume(self) -> "RunFolder":
        """The run that was started last."""
        return self.successor if self.successor.checkpoint.exists() else self

    def to_overwrite(self) -> "RunFolder":
        """A folder without a run, for a new one."""
        self.successor.dissolve()
        self.successor.check(self.successor.parts())
        return self.successor if self.ours() else self

    def adopt_successor(self, recipe: Recipe) -> None:
        """Move its files here. That takes no disk space, and `--resume` repeats it if it is cut short."""
        successor = self.successor
        self.check_room(recipe)
        self.remove(self.ours())
        for file in self.parts():
            if not (file == self.recipe and file.exists() and load_recipe(file) == recipe):
                self.move_in(file, successor)
        successor.dissolve()

    # Writing

    def save(self, state: Checkpoint, preprocessing: Mapping[str, Any], mending: bool = False) -> None:
        """The checkpoint first, then what follows from it. The metrics come last: they say "finished".

        `mending` is for a run that had finished before. Its model stays, since the user may have changed it.
        """
        text, metrics = state.metrics.to_json(), state.metrics
        packed_here = partial(packed, run=metrics.mark)
        if not (mending and self.checkpoint.exists()):
            self.save_checkpoint(state, text)
        if not self.recipe.exists():
            self.write(self.recipe, metrics.recipe.to_toml().encode())
        if metrics.finished and not (mending and self.preprocessing.exists()):
            self.write(self.preprocessing, packed_here(preprocessing))
        if metrics.finished and not (mending and self.model.exists()):
            self.write(self.model, packed_here(state.model, layers=json.dumps(state.layers)))
        for file, kind in [(self.shapes, load_tensors), (self.metrics, read_metrics)] if mending else []:
            if file.is_file() and not is_of(kind, file.resolve()):
                warnings.warn(f"{file}: was damaged, and is now {set_aside(file, 'damaged')}", stacklevel=1)
        # On Windows, a file that a reader holds open cannot be replaced. The next epoch tries again.
        with nullcontext() if metrics.finished else suppress(PermissionError):
            self.write(self.shapes, packed_here(to_tensors(state.shapes)))
            self.write(self.metrics, text.encode())

    def save_checkpoint(self, state: Checkpoint, metrics: str) -> None:
        tensors = prefixed("model", state.model) | prefixed("best", state.best)
        tensors |= prefixed("shapes", to_tensors(state.shapes))
        for position, slots in state.optimizer.items():
            tensors |= prefixed(f"optimizer/{position}", slots)
        if not state.metrics.finished and (misses := state.metrics.kept.stages[-1].misses) is not None:
            tensors["validation/misses"] = misses
        self.write(self.checkpoint, packed(tensors, metrics=metrics, run=state.metrics.mark))

    # Reading

    def check_together(self, metrics: Metrics, *files: Path) -> None:
        """Refuse a file of another run than these metrics. One that cannot be read is left to its reader."""
        for file in files:
            try:
                is_stranger = self._is_stranger(file, metrics)
            except (ValueError, LookupError, TypeError, RecursionError):
                continue
            if is_stranger:
                adopt = f". If you trained its model further, call mg.train.adopt_model({str(self.path)!r})"
                raise UsageError(
                    f"{file}: is not of the same run as the files beside it, so the answers would be wrong. "
                    f"Put the run's own file back{adopt if file == self.model else ''}"
                )

    def _is_stranger(self, file: Path, metrics: Metrics) -> bool:
        metadata = {"run": read_metrics(file).mark} if file == self.metrics else metadata_of(file)
        if metrics.mark or metadata.get("run"):
            return metadata.get("run") != metrics.mark
        listed = self.owns(file) if self._listed() and self.owns(self.metrics) else None
        agrees = None
        if not listed and self.checkpoint.exists():
            state = self._load_checkpoint()
            if state.metrics.data != metrics.data or file == self.model:
                agrees = state.metrics.data == metrics.data and self.has_model(state)
        return not upgrades.belongs_to_unmarked_run(metadata, listed, agrees)

    def _load_checkpoint(self) -> Checkpoint:
        tensors, metadata = load_tensors(self.checkpoint)
        metrics, parts = parse_metrics(metadata.get("metrics", ""), self.checkpoint), grouped(tensors)
        metrics.kept.stages[-1].misses = tensors.get("validation/misses")
        slots = {int(position): slot for position, slot in grouped(parts.get("optimizer", {})).items()}
        curves = from_tensors(parts.get("shapes", {}), self.checkpoint)
        return Checkpoint(metrics, parts.get("model", {}), parts.get("best", {}), slots, curves)

    def load(self) -> Checkpoint | None:
        """The run's state, or None if it never got as far as a checkpoint."""
        if self.checkpoint.exists():
            return self._load_checkpoint()
        if self.model.exists():  # a finished run whose checkpoint was deleted
            if not (metrics := self.load_metrics()).finished:
                raise UsageError(f"{self.checkpoint}: is missing, and the run cannot go on without it")
            self.check_together(metrics, self.model)
            curves = self.load_shapes() if self.shapes.exists() else []
            return Checkpoint(metrics, load_tensors(self.model)[0], shapes=curves)
        return None

    def load_recipe(self) -> Recipe | None:
        if self.recipe.exists():
            return load_recipe(self.recipe)
        state = self.load()
        return None if state is None else state.metrics.recipe

    def load_metrics(self) -> Metrics:
        if not self.metrics.exists() and self.to_resume().checkpoint.exists():
            raise UsageError(f"{self.metrics}: is missing; repeat the run's `minigrad train` with --resume")
        if not self.metrics.exists():
            raise UsageError(f"{self.path}: is not a run folder; it has no {self.metrics.name}")
        return read_metrics(self.metrics)

    def load_shapes(self) -> list[LayerShapes]:
        if is_of(read_metrics, self.metrics):
            self.check_together(self.load_metrics(), self.shapes)
        return from_tensors(load_tensors(self.shapes)[0], self.shapes)

    def load_preprocessing(self) -> tuple[Preprocessor, Ranking | None]:
        arrays, _ = load_tensors(self.preprocessing)
        parts = grouped(arrays)
        try:
            ranking = Ranking(**parts.pop("ranking")) if "ranking" in parts else None
            return Preprocessor(**{name: arrays[name] for name in parts}), ranking
        except (TypeError, KeyError) as error:
            raise UsageError(f"{self.preprocessing}: does not hold a run's preprocessing") from error


def preprocessing_tensors(preprocess: Preprocessor, ranking: Ranking | None) -> dict[str, Any]:
    arrays = {name: array for name, array in vars(preprocess).items() if array is not None}
    return arrays | prefixed("ranking", vars(ranking) if ranking else {})
