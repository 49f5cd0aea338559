"""Twin runs: the same start and the same random numbers, on data sets that differ in one example."""

import copy
from dataclasses import dataclass

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts
from minigrad.nn.module import Module
from minigrad.optim.schedules import Schedule
from minigrad.stability.constants import norm
from minigrad.stability.gap import GapCurve, MakeOptimizer, draws, generalisation_gap, pauses_in
from minigrad.train.answers import score_each
from minigrad.train.evaluation import default_loss
from minigrad.train.guards import check_data
from minigrad.train.own_losses import Loss


@dataclass(frozen=True, eq=False)
class Twins:
    """How far apart the twins were after each of `steps`."""

    steps: Array
    distance: Array  # Euclidean, between their parameters
    loss_difference: Array  # the largest on any held-out example
    gap: GapCurve  # of the first twin, whose data is unchanged
    first_seen: int | None  # the step that first drew the example; before it they are equal to the bit
    models: tuple[Module, Module]


def twin_runs(
    model: Module,
    data: Dataset,
    optimizer: MakeOptimizer,
    steps: int,
    *,
    batch_size: int = 1,
    loss: Loss | None = None,
    schedule: Schedule | None = None,
    replaced: int = 0,
    every: int | None = None,
    seed: int = 0,
) -> Twins:
    """Train two copies of `model` with `optimizer(parameters)`, and compare them `every` few steps.

    For the second, the first test example takes the place of training example number `replaced`. The
    other test examples are the held-out ones. `model` itself is left as it is.
    """
    check_counts("twin_runs", steps=steps, batch_size=batch_size, every=1 if every is None else every)
    if len(data.test) < 2 or not 0 <= replaced < len(data.train):
        raise UsageError(
            f"twin_runs: needs 2 or more test examples, and `replaced` among the {len(data.train)} training "
            f"examples, not {len(data.test)} and {replaced}"
        )
    check_data("twin_runs", model, data, loss := loss or default_loss(data.train))
    changed, held_out = Split(data.train.inputs.copy(), data.train.targets.copy()), data.test[1:]
    changed.inputs[replaced], changed.targets[replaced] = data.test.inputs[0], data.test.targets[0]

    first, second = copy.deepcopy(model), copy.deepcopy(model)
    batches = draws(len(data.train), steps, batch_size, seed)
    runs = [
        pauses_in(twin, part, optimizer, batches, loss, schedule, seed, every)
        for twin, part in [(first, data.train), (second, changed)]
    ]
    rows, gaps = [], []
    for step, _ in zip(*runs, strict=True):
        pairs = zip(first.parameters(), second.parameters(), strict=True)
        distance = norm([a.detach() - b.detach() for a, b in pairs])
        ours, theirs = (score_each(twin, held_out, loss)[0] for twin in (first, second))
        rows.append((step, distance, abs(ours - theirs).max()))
        gaps.append(generalisation_gap(first, data, loss))
    pauses, distances, differences = map(np.array, zip(*rows, strict=True))
    seen = np.flatnonzero((batches == replaced).any(1))
    first_seen = int(seen[0]) + 1 if len(seen) else None
    return Twins(pauses, distances, differences, GapCurve(pauses, gaps), first_seen, (first, second))
