"""A run's folder. The checkpoint holds all its state, and every other file can be made again from it."""

import json
import os
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from minigrad.data.preprocess import Preprocessor
from minigrad.files import partial_path, write_atomically
from minigrad.train.curves import LayerShapes, from_tensors, to_tensors
from minigrad.train.recipes.recipe import Recipe, load_recipe
from minigrad.train.run_folders.metrics import Metrics, parse_metrics, read_metrics
from minigrad.train.tensor_files import grouped, load_tensors, prefixed, save_tensors

PICTURES, PICTURE_FORMATS = ("activations", "changes", "training"), ("png", "pdf", "svg")
ANIMATION = "activations.gif"


@dataclass
class Checkpoint:
    metrics: Metrics
    model: Mapping[str, Any] = field(default_factory=dict)  # at the last epoch; once finished, the chosen one
    best: Mapping[str, Any] = field(default_factory=dict)  # this stage's best so far
    optimizer: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    shapes: list[LayerShapes] = field(default_factory=list)
    layers: Mapping[str, Any] = field(default_factory=dict)  # their settings, which follow from the recipe


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.recipe, self.metrics = self.path / "recipe.toml", self.path / "metrics.json"
        self.model, self.checkpoint = self.path / "model.safetensors", self.path / "checkpoint.safetensors"
        self.shapes = self.path / "shapes.safetensors"
        self.preprocessing = self.path / "preprocessing.safetensors"

    def files(self) -> list[Path]:
        """All that a run may write."""
        pictures = [self.path / f"{name}.{suffix}" for name in PICTURES for suffix in PICTURE_FORMATS]
        derived = [self.path / ANIMATION, self.metrics, self.model, self.shapes, self.preprocessing]
        return [*pictures, *derived, self.checkpoint, self.recipe]

    def check_free(self) -> None:
        taken = [path.name for path in (self.successor.checkpoint, *self.files()) if path.exists()]
        if taken:
            raise ValueError(
                f"{self.path}: already holds a run ({taken[-1]}). Pass --resume to go on with it, "
                "--overwrite to replace it, or another --out"
            )

    @property
    def successor(self) -> "RunFolder":
        """Where a run that overwrites this one trains. This one stays whole until that one has finished."""
        return RunFolder(self.path / "new-run.partial")

    def to_resume(self) -> "RunFolder":
        """The run that was started last."""
        return self.successor if self.successor.checkpoint.exists() else self

    def to_overwrite(self) -> "RunFolder":
        """An empty folder for a new run."""
        if self.successor.path.exists():
            shutil.rmtree(self.successor.path)
        if not any(path.exists() for path in self.files()):
            return self
        self.successor.path.mkdir()
        return self.successor

    def adopt_successor(self) -> None:
        """Move its files here. That takes no disk space, and `--resume` repeats it if it is cut short."""
        for path in self.files():
            path.unlink(missing_ok=True)
        # The metrics let a run open, so they follow its other files. The checkpoint marks it as not yet here.
        for path in (self.recipe, self.preprocessing, self.shapes, self.model, self.metrics, self.checkpoint):
            os.replace(self.successor.path / path.name, path)
        shutil.rmtree(self.successor.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other runs out. The system drops the lock when a process dies."""
        import filelock

        held = ExitStack()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(filelock.FileLock(self.path / ".lock", timeout=0))
        except NotImplementedError:
            warnings.warn(
                f"{self.path}: this file system has no locks; start no other run here", stacklevel=1
            )
        except filelock.Timeout as error:
            raise ValueError(f"{self.path}: another run is writing to this folder") from error
        except OSError as error:
            raise ValueError(f"{self.path}: cannot be used as a run folder: {error.strerror}") from error
        with held:
            for path in self.files():
                partial_path(path).unlink(missing_ok=True)  # left by a run that was killed while writing
            yield

    # Writing

    def save(self, state: Checkpoint, preprocess: Preprocessor, mending: bool = False) -> None:
        """The checkpoint first, then what follows from it. The metrics come last: they say "finished".

        `mending` is for a run that had finished before. Its model stays, since the user may have changed it.
        """
        text, curves = state.metrics.to_json(), to_tensors(state.shapes)
        if not (mending and self.checkpoint.exists()):
            tensors = (
                prefixed("model", state.model) | prefixed("best", state.best) | prefixed("shapes", curves)
            )
            for position, slots in state.optimizer.items():
                tensors |= prefixed(f"optimizer/{position}", slots)
            save_tensors(self.checkpoint, tensors, metrics=text)
        if not self.recipe.exists():
            write_atomically(self.recipe, state.metrics.recipe.to_toml().encode())
        if not self.preprocessing.exists():
            save_tensors(self.preprocessing, {k: v for k, v in vars(preprocess).items() if v is not None})
        if state.metrics.finished and not (mending and self.model.exists()):
            save_tensors(self.model, state.model, layers=json.dumps(state.layers))
        save_tensors(self.shapes, curves)
        write_atomically(self.metrics, text.encode())

    # Reading

    def load(self) -> Checkpoint | None:
        """The run's state, or None if it never got as far as a checkpoint."""
        if self.checkpoint.exists():
            tensors, metadata = load_tensors(self.checkpoint)
            metrics, parts = parse_metrics(metadata.get("metrics", ""), self.checkpoint), grouped(tensors)
            slots = {int(position): slot for position, slot in grouped(parts.get("optimizer", {})).items()}
            curves = from_tensors(parts.get("shapes", {}), self.checkpoint)
            return Checkpoint(metrics, parts.get("model", {}), parts.get("best", {}), slots, curves)
        if self.model.exists():  # a finished run whose checkpoint was deleted
            if not self.load_metrics().finished:
                raise ValueError(f"{self.checkpoint}: is missing, and the run cannot go on without it")
            curves = self.load_shapes() if self.shapes.exists() else []
            return Checkpoint(self.load_metrics(), load_tensors(self.model)[0], shapes=curves)
        return None

    def load_recipe(self) -> Recipe | None:
        if self.recipe.exists():
            return load_recipe(self.recipe)
        state = self.load()
        return None if state is None else state.metrics.recipe

    def load_metrics(self) -> Metrics:
        if not self.metrics.exists() and self.to_resume().checkpoint.exists():
            raise ValueError(f"{self.metrics}: is missing; `minigrad train --resume --out DIR` writes it")
        if not self.metrics.exists():
            raise ValueError(f"{self.path}: is not a run folder; it has no {self.metrics.name}")
        return read_metrics(self.metrics)

    def load_shapes(self) -> list[LayerShapes]:
        return from_tensors(load_tensors(self.shapes)[0], self.shapes)

    def load_preprocessor(self) -> Preprocessor:
        arrays, _ = load_tensors(self.preprocessing)
        if not {"offset", "spread"} <= arrays.keys() <= {"offset", "spread", "whitening"}:
            raise ValueError(f"{self.preprocessing}: does not hold a run's preprocessing")
        return Preprocessor(**arrays)
