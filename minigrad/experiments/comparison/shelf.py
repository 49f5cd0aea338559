"""Finished trials, each in a file of its own, so that a comparison can go on after Ctrl-C."""

import hashlib
from pathlib import Path

import numpy as np

from minigrad.experiments.comparison.task import Task
from minigrad.experiments.comparison.trials import Outcome, Trial
from minigrad.storage.files import Folder, is_free
from minigrad.storage.tensor_files import grouped, load_tensors, packed, prefixed


def _hash_of_source() -> str:
    package = Path(__file__).parents[2]
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".cu", ".cuh"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()


class Shelf:
    """A file's name is a hash of all that decides its trial, minigrad's own source included.

    We cannot see into a user's code. So its trials are kept only under a name that the user gives it.
    """

    def __init__(self, folder: Folder, task: Task, device: str, reuse: str | None) -> None:
        self.folder, self.task, self.device, self.reuse = folder, task, device, reuse
        code = _hash_of_source(), np.__version__, device
        data = task.fingerprint, task.unit, len(task.data.classes), task.folded
        self._shared = code, data, task.batch_size

    def get(self, trial: Trial) -> Outcome | None:
        if (file := self._file(trial)) is None or not self.folder.owns(file):
            return None
        parts = grouped(load_tensors(file)[0])
        return Outcome(**parts["numbers"], state=parts["state"])

    def put(self, trial: Trial, outcome: Outcome) -> None:
        if (file := self._file(trial)) and is_free(file, self.folder.owns):
            numbers = {name: value for name, value in vars(outcome).items() if name != "state"}
            self.folder.write(file, packed(prefixed("numbers", numbers) | prefixed("state", outcome.state)))

    def _file(self, trial: Trial) -> Path | None:
        arm = trial.arm
        if self.reuse is None and not (self.task.built_in and arm.built_in):
            return None
        network = (
            self.task.built_in or self.reuse,
            arm.built_in or (self.reuse, arm.name),
            arm.kind == "learned",  # a control that is ReLU shares the trials of ReLU
            arm.width,
        )
        shared = *self._shared, trial.decay
        text = repr((shared, network, float(trial.rate), float(trial.gain), trial.seed, trial.steps))
        return self.folder.path / "trials" / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.safetensors"
