"""Running a comparison's trials: the search, the heats, and the final of the pair that is judged."""

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any

import numpy as np

from minigrad.experiments.comparison.arms import Arm, matched, sized
from minigrad.experiments.comparison.chance import chance_level, lower_rates
from minigrad.experiments.comparison.shelf import Shelf
from minigrad.experiments.comparison.task import Task
from minigrad.experiments.comparison.trials import Outcome, Trial, error_of, loss_for
from minigrad.experiments.comparison.verdict import Lead, lead_of
from minigrad.experiments.jobs import runner
from minigrad.nn.module import Module, load_own
from minigrad.train.guards import check_data
from minigrad.train.progress import progress_bar

_SEARCH_SEED = 1_000_000  # none of the seeds that are reported, so the search's luck stays out of them


@dataclass(frozen=True, eq=False)
class Entry:
    """An arm with the setting that it is judged at, and the outcome of each seed that it got."""

    task: Task
    trial: Trial
    outcomes: Sequence[Outcome]
    failed: Sequence[int]  # the seeds that ended at chance, or diverged
    lowered_from: float | None = None  # the rate that won the search, if more seeds failed at it

    @property
    def arm(self) -> Arm:
        return self.trial.arm

    @property
    def rank(self) -> list[float]:
        """Who got more seeds comes first. Then the mean validation error decides, and then the loss."""
        return [-len(self.outcomes), *np.mean([outcome.rank for outcome in self.outcomes], axis=0)]

    @property
    def seeds_to_retry(self) -> Sequence[int]:
        """If all have failed, there may be nothing to learn, and one is enough to find that out."""
        return self.failed if len(self.failed) < len(self.outcomes) else self.failed[:1]

    @property
    def test_errors(self) -> list[float]:
        return [error_of(self.task, outcome.test) for outcome in self.outcomes]

    def lead_over(self, other: "Entry") -> Lead:
        ours, theirs = ([outcome.test for outcome in entry.outcomes] for entry in (self, other))
        rows = [self.task.tested(seed) for seed in range(len(ours))] if self.task.folded else None
        return lead_of(ours, theirs, bool(self.task.data.classes), rows)

    def model(self, seed: int) -> Module:
        model, _ = self.arm.build(self.task.fold(seed), seed)
        load_own(model, self.outcomes[seed].state)
        return model.eval()


@dataclass(frozen=True, eq=False)
class Standings:
    task: Task
    entries: dict[str, Entry]
    pair: Sequence[Entry]  # that is judged; a learned arm comes first
    longer: Entry  # the one of the pair that is behind, trained three times as long on a few seeds
    rates: Sequence[float]  # that any arm tried


def hold(
    task: Task, arms: Sequence[Arm], judge: Sequence[str], shelf: Shelf, jobs: int, progress: bool
) -> Standings:
    arms, budget = matched(arms, task)
    for arm in arms:
        check_data("compare", arm.build(task)[0], task.data, loss_for(task))
    steps = task.steps * (3 * len(arms) + 3 * task.seeds + 9)  # about
    work = methodcaller("run", task, shelf.device)
    with closing(progress_bar("training", steps, 0, progress)) as bar, runner(work, jobs) as run:
        return Contest(task, shelf, run, bar).standings(arms, judge, budget)


class Contest:
    """`run` trains trials, and `bar` counts their steps."""

    def __init__(self, task: Task, shelf: Shelf, run: Callable[..., Any], bar: Any) -> None:
        self.task, self.shelf, self.run, self.bar = task, shelf, run, bar
        self.done: dict[Trial, Outcome] = {}
        self.chance = [chance_level(task.fold(seed)) for seed in range(task.seeds)]

    def standings(self, arms: Sequence[Arm], judge: Sequence[str], budget: int) -> Standings:
        task = self.task
        chosen = self.search(arms)
        kinds = [[trial for trial in chosen if trial.arm.kind == kind] for kind in ("learned", "fixed")]
        entries, leaders = self.heats([chosen] if judge else kinds)
        pair = [trial for name in judge for trial in chosen if trial.arm.name == name] or leaders
        pair = sorted(pair, key=lambda trial: trial.arm.kind != "learned")

        controls = [sized(trial.arm.frozen(), task, budget) for trial in pair if trial.arm.kind == "learned"]
        finalists = [*leaders, *pair, *self.search([arm for arm in controls if arm.name not in judge])]
        entries |= {entry.arm.name: entry for entry in self.train(finalists, task.seeds)}
        judged = [entries[trial.arm.name] for trial in pair]
        behind = max(judged, key=lambda entry: np.mean(entry.test_errors))
        train = self._entries if behind.failed else self.train  # if it failed, lower rates did not help
        (longer,) = train([replace(behind.trial, steps=3 * task.steps)], min(task.seeds, 3))
        names = dict.fromkeys([*(arm.name for arm in arms), *entries])
        rates = sorted({*task.rates, *(trial.rate for trial in self.done)})
        return Standings(task, {name: entries[name] for name in names}, judged, longer, rates)

    def search(self, arms: Sequence[Arm]) -> list[Trial]:
        """Each arm's best setting, on a third of the steps. A rate at an edge gets a neighbour beyond it."""
        decays = self.task.weight_decay, *self.task.other_decays
        settings = list(itertools.product(sorted(set(self.task.rates)), self.task.gains, decays))
        steps = math.ceil(self.task.steps / 3)
        searches = [[Trial(arm, *setting, _SEARCH_SEED, steps) for setting in settings] for arm in arms]
        best = [search[0] for search in searches]
        while len(settings) > 1 and self._finish([trial for search in searches for trial in search]):
            best = [min(search, key=lambda trial: self.done[trial].rank.tolist()) for search in searches]
            for trial, search in zip(best, searches, strict=True):
                rates = sorted({each.rate for each in search})
                if len(rates) > 1 and trial.rate in (rates[0], rates[-1]):
                    beyond = trial.rate / 3 if trial.rate == rates[0] else trial.rate * 10 / 3
                    search.append(replace(trial, rate=float(f"{beyond:.0e}")))
        return [replace(trial, steps=self.task.steps) for trial in best]

    def heats(self, pools: Sequence[Sequence[Trial]]) -> tuple[dict[str, Entry], list[Trial]]:
        """Each pool's leader. A heat adds a fifth of the seeds, and the better half of a pool goes on."""
        entries: dict[str, Entry] = {}
        seeds = 0
        while running := [trial for pool in pools if len(pool) > 1 for trial in pool]:
            seeds = min(seeds + math.ceil(self.task.seeds / 5), self.task.seeds)
            entries |= {entry.arm.name: entry for entry in self.train(running, seeds)}
            ranks = {entry.arm: entry.rank for entry in entries.values()}
            ranked = [sorted(pool, key=lambda trial: ranks.get(trial.arm, [])) for pool in pools]
            pools = [pool[: (len(pool) + 1) // 2] for pool in ranked]
        return entries, [pool[0] for pool in pools]

    def train(self, settings: Sequence[Trial], seeds: int) -> list[Entry]:
        """Each arm on its seeds. While any fails, it tries lower rates, and takes one where fewer do."""
        entries = {entry.trial: entry for entry in self._entries(settings, seeds)}
        for rates in zip(*(lower_rates(setting.rate) for setting in entries), strict=True):
            lower = {each: replace(each, rate=rate) for each, rate in zip(entries, rates, strict=True)}
            retries = {
                setting: [replace(lower[setting], seed=seed) for seed in entry.seeds_to_retry]
                for setting, entry in entries.items()
            }
            self._finish([trial for own in retries.values() for trial in own])
            helped = [setting for setting, own in retries.items() if not all(map(self._has_failed, own))]
            for setting, entry in zip(helped, self._entries([lower[s] for s in helped], seeds), strict=True):
                if len(entry.failed) < len(entries[setting].failed):
                    entries[setting] = replace(entry, lowered_from=setting.rate)
        return list(entries.values())

    def _entries(self, settings: Sequence[Trial], seeds: int) -> list[Entry]:
        trials = {setting: [replace(setting, seed=seed) for seed in range(seeds)] for setting in settings}
        self._finish([trial for own in trials.values() for trial in own])
        return [
            Entry(
                self.task, setting, [self.done[t] for t in own], [t.seed for t in own if self._has_failed(t)]
            )
            for setting, own in trials.items()
        ]

    def _has_failed(self, trial: Trial) -> bool:
        """The last check decides, since the best one may be luck, or come before the network died."""
        return not self.done[trial].errors[-1] < self.chance[trial.seed]  # so NaN fails too

    def _finish(self, trials: Sequence[Trial]) -> bool:
        """Take from the shelf what is there, and run the rest. Says whether any trial was new."""
        new = [trial for trial in trials if trial not in self.done]
        self.done |= {trial: outcome for trial in new if (outcome := self.shelf.get(trial))}
        left = [trial for trial in new if trial not in self.done]
        left.sort(key=lambda trial: (trial.seed, trial.rate))  # mixes slow arms with quick ones
        shelved, due = (sum(t.steps for t in new if (t in self.done) == done) for done in (True, False))
        self.bar.total = max(self.bar.total - shelved, self.bar.n + due)
        for trial, outcome in self.run(left):
            self.done[trial] = outcome
            self.shelf.put(trial, outcome)
            self.bar.update(trial.steps)
        return bool(new)
