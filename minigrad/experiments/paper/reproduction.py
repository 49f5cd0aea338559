"""`minigrad reproduce`: plan the runs, estimate their time, do those that are left, and report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from minigrad.core.threads import limited_to, thread_count
from minigrad.data.loading import load
from minigrad.experiments import workers
from minigrad.experiments.jobs import check_sizes, run_jobs
from minigrad.experiments.paper import results
from minigrad.experiments.paper.jobs import Job, first_stage_of, seconds_per_epoch
from minigrad.experiments.paper.rows import recipe_at, select
from minigrad.guards.arguments import UsageError
from minigrad.ranks import ALONE, Ranks
from minigrad.train.guards import TrainingDiverged
from minigrad.train.recipes.limits import check_settings
from minigrad.train.run_folders.run_data import RunData


def reproduce(
    rows: Sequence[str] = (),
    *,
    scale: str = "laptop",
    seeds: int = 3,
    data: Mapping[str, str | Path] | str | Path | None = None,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    out: str | Path = "runs/reproduce",
    jobs: int | None = 1,
    estimate_only: bool = False,
    progress: bool = True,
    ranks: Ranks = ALONE,
) -> dict[str, list[dict[str, Any]]]:
    """What `minigrad reproduce` does. Returns each row's metrics, seed by seed.

    `data` maps "mnist" and "cifar10" to paths, or is the one path that all these rows need. `jobs` runs
    go at once; None is one per core at laptop scale.
    """
    check_sizes("reproduce", seeds=seeds, jobs=jobs, epochs=epochs)
    if "seed" in (settings or {}):
        raise UsageError("reproduce: the seeds run from 0 up; give their number with --seeds")
    recipes = {row: recipe_at(row, scale, epochs).updated(settings or {}) for row in select(rows, scale)}
    for recipe in recipes.values():
        check_settings(recipe)
    root = Path(out) / scale
    plan = [Job(row, r.updated({"seed": seed}), root) for seed in range(seeds) for row, r in recipes.items()]
    folder = results.folder_for_figures(root)
    ranks.use(device)
    usual = thread_count() if (scale, device) == ("laptop", "cpu") else 1
    processes = 1 if ranks.size > 1 else jobs or usual
    threads = 1 if scale == "laptop" else max(1, thread_count() // processes)
    loaded = _load(plan, data)

    with limited_to(threads):
        chains, costs = ranks.broadcast(_chains(plan, loaded, device) if ranks.leads else None)
    processes = min(processes, len(chains))
    hands = workers.shares(costs, max(processes, ranks.size))
    if ranks.leads and (progress or estimate_only):
        left, longest = sum(map(len, chains)), max(sum(costs[i] for i in hand) for hand in hands)
        estimate = f", {len(hands)} at a time, in about {results.duration(longest)}" * bool(left)
        print(f"{len(plan) - left} of {len(plan)} runs are done; {left} to go{estimate}.")
    if estimate_only:
        return {}

    def run(chain: Sequence[Job]) -> list[str]:
        """Returns a line for each run that diverged. That is a result too, and stops no other run."""
        failures, bars = [], progress and len(hands) == 1
        for job in chain:
            try:
                error = job.run(loaded[job.row.data], device, bars, first_stage_of(job, plan))
                news = f"test error {error:.2f}%"
            except TrainingDiverged as cause:
                failures.append(f"{job}: {cause}")
                news = "diverged"
            if progress:
                print(f"{job}: {news}", flush=True)
        return failures

    mine = chains if ranks.size == 1 else [chains[i] for i in hands[ranks.rank]]
    failures = ranks.gather([line for _, lines in run_jobs(run, mine, processes, threads) for line in lines])
    finished = [job for job in plan if job.result.exists()]
    done = {row.name: files for row in recipes if (files := [j.result for j in finished if j.row is row])}
    if ranks.leads:
        figures = results.draw(done, folder)
        print(f"\n{results.table(done)}\n\n{_LEGEND}", *figures, sep="\n")
    if lost := [line for lines in failures for line in lines]:
        raise TrainingDiverged(f"{len(lost)} of the runs diverged, and are not in the table. {lost[0]}")
    return {name: results.read(files) for name, files in done.items()}


_LEGEND = """Errors are percentages: the mean ± standard deviation over seeds, then the best seed.
"Test error" is at the epoch that validation picks. "Lowest seen" is at any epoch, as the paper reports."""


def _chains(
    plan: Sequence[Job], data: Mapping[str, RunData], device: str
) -> tuple[list[list[Job]], list[float]]:
    """The jobs that are left, in chains that share a first stage, and each chain's seconds."""
    chains: dict[Job, list[Job]] = {}
    costs: dict[Job, float] = {}
    timed: dict[str, list[float]] = {}
    for job in sorted(plan, key=lambda job: (job.recipe.seed, job.recipe.stage2.epochs > 0)):
        facts, donor = data[job.row.data].facts, first_stage_of(job, plan)
        if (left := job.epochs_left(facts)) is None:
            continue
        if job.row.name not in timed:
            timed[job.row.name] = seconds_per_epoch(job.recipe, facts, device)
        first, second = timed[job.row.name]
        borrows = donor is not None and (donor in chains or donor.folder.model.exists())
        head = donor if donor in chains else job
        chains.setdefault(head, []).append(job)
        costs[head] = costs.get(head, 0) + left[0] * first * (not borrows) + left[1] * second
    order = sorted(chains, key=lambda head: (head.recipe.seed, -costs[head]))  # so that workers end together
    return [chains[head] for head in order], [costs[head] for head in order]


def _load(plan: Sequence[Job], sources: Mapping[str, str | Path] | str | Path | None) -> dict[str, RunData]:
    needed = {job.row.data: job.recipe.data for job in plan}
    if isinstance(sources, (str, Path)):
        if len(needed) > 1:
            raise UsageError("these rows need both data sets: give --mnist and --cifar10 in place of --data")
        sources = dict.fromkeys(needed, sources)
    if unknown := set(sources or {}) - {"mnist", "cifar10"}:
        raise UsageError(f"reproduce: the data sets are 'mnist' and 'cifar10', not {min(unknown)!r}")
    loaded = {}
    for name, spec in needed.items():
        source = (sources or {}).get(name, name)
        data = load(source, resize=spec.resize or None, test=spec.test, seed=spec.split_seed)
        if not len(data.test):
            raise UsageError(f"{source}: has no test images, so there is no test error to report")
        loaded[name] = RunData(spec, data)
    return loaded
