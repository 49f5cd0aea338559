"""Running a comparison's trials: the search, the seeds, and then the control."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from minigrad.backend import Array
from minigrad.experiments.comparison.arms import Arm, matched, sized
from minigrad.experiments.comparison.shelf import Shelf
from minigrad.experiments.comparison.task import Task
from minigrad.experiments.comparison.trials import Outcome, Trial, error_of, loss_for
from minigrad.experiments.jobs import run_jobs
from minigrad.files import Folder
from minigrad.nn.module import Module, load_own
from minigrad.train.evaluation import check_data
from minigrad.train.progress import progress_bar

_SEARCH_SEED = 1_000_000  # none of the seeds that are reported, so the search's luck stays out of them


@dataclass(frozen=True, eq=False)
class Entry:
    """An arm with the setting that won its search, and the outcome of each seed."""

    task: Task
    trials: Sequence[Trial]
    outcomes: Sequence[Outcome]

    @property
    def arm(self) -> Arm:
        return self.trials[0].arm

    @property
    def rank(self) -> list[float]:
        """The mean validation error, then loss."""
        return np.mean([outcome.rank for outcome in self.outcomes], axis=0).tolist()

    @property
    def costs(self) -> Array:
        """(seeds, test examples)"""
        return np.array([outcome.test for outcome in self.outcomes])

    @property
    def test_errors(self) -> list[float]:
        return [error_of(self.task, each) for each in self.costs]

    def first_model(self) -> Module:
        """The first seed's trained network."""
        model, _ = self.arm.build(self.task, self.trials[0].seed)
        load_own(model, self.outcomes[0].state)
        return model.eval()


def best(entries: Sequence[Entry], kind: str) -> Entry:
    """By validation data alone."""
    return min((entry for entry in entries if entry.arm.kind == kind), key=lambda entry: entry.rank)


class Contest:
    def __init__(
        self, task: Task, seeds: int, folder: Folder, device: str, jobs: int, reuse: str | None = None
    ) -> None:
        self.task, self.seeds, self.device, self.jobs = task, seeds, device, jobs
        self.shelf = Shelf(folder, task, device, reuse)
        self.bar, self.reused = progress_bar("", 0, 0, shown=False), 0

    def hold(self, arms: Sequence[Arm], progress: bool) -> list[Entry]:
        """An entry for each arm, and last the control's."""
        arms, budget = matched(arms, self.task)
        for arm in arms:
            check_data("compare", arm.build(self.task)[0], self.task.data, loss_for(self.task))
        total = (len(arms) + 1) * (len(self.task.settings) + self.seeds)
        with closing(progress_bar("trials", total, 0, progress)) as self.bar:
            entries = self.enter(arms)
            control = sized(best(entries, "learned").arm.frozen(), self.task, budget)
            return entries + self.enter([control])

    def enter(self, arms: Sequence[Arm]) -> list[Entry]:
        searches = [[Trial(arm, *setting, _SEARCH_SEED) for setting in self.task.settings] for arm in arms]
        tried = self._outcomes([trial for search in searches for trial in search])
        chosen = [min(search, key=lambda trial: tried[trial].rank.tolist()) for search in searches]
        finals = [[replace(trial, seed=seed) for seed in range(self.seeds)] for trial in chosen]
        outcomes = self._outcomes([trial for final in finals for trial in final])
        return [Entry(self.task, final, [outcomes[trial] for trial in final]) for final in finals]

    def _outcomes(self, trials: Sequence[Trial]) -> dict[Trial, Outcome]:
        """Take from the shelf what is there, and run the rest."""
        outcomes = {trial: outcome for trial in trials if (outcome := self.shelf.get(trial))}
        left = [trial for trial in trials if trial not in outcomes]
        self.bar.total -= len(trials) - len(left)  # so that they do not count in the time left
        self.reused += len(trials) - len(left)
        self.bar.set_postfix_str(f"{self.reused} were done before" if self.reused else "")
        left.sort(key=lambda trial: (trial.seed, trial.rate))  # mixes slow arms with quick ones, likewise
        work = methodcaller("run", self.task, self.device)
        with closing(run_jobs(work, left, self.jobs)) as done:
            for trial, outcome in done:
                outcomes[trial] = outcome
                self.shelf.put(trial, outcome)
                self.bar.update()
        return outcomes
