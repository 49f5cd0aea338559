"""Twin runs: the same start and the same random numbers, on data sets that differ in one example."""

import copy
import inspect
from dataclasses import dataclass

import numpy as np

from minigrad.backend import Array
from minigrad.core.modes import no_grad
from minigrad.core.tensor import Tensor
from minigrad.data.dataset import Dataset, Split
from minigrad.nn.module import Module, check_counts, in_mode
from minigrad.nn.probe import as_input
from minigrad.optim.schedules import Schedule
from minigrad.stability.constants import norm
from minigrad.stability.descent import MakeOptimizer, descend, draws
from minigrad.stability.gap import GapCurve, generalisation_gap
from minigrad.train.evaluation import Loss, Tally, as_targets, check_compatible, default_loss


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
        raise ValueError(
            f"twin_runs: needs 2 or more test examples, and `replaced` among the {len(data.train)} training "
            f"examples, not {len(data.test)} and {replaced}"
        )
    check_compatible(model, data, loss := loss or default_loss(data.train), "twin_runs")
    changed, held_out = Split(data.train.inputs.copy(), data.train.targets.copy()), data.test[1:]
    changed.inputs[replaced], changed.targets[replaced] = data.test.inputs[0], data.test.targets[0]

    first, second = copy.deepcopy(model), copy.deepcopy(model)
    batches = draws(len(data.train), steps, batch_size, seed)
    runs = [
        descend(twin, part, optimizer, batches, loss, schedule, seed, every)
        for twin, part in [(first, data.train), (second, changed)]
    ]
    rows, gaps = [], []
    for step, _ in zip(*runs, strict=True):
        pairs = zip(first.parameters(), second.parameters(), strict=True)
        distance = norm([a.detach() - b.detach() for a, b in pairs])
        difference = abs(_each_loss(first, held_out, loss) - _each_loss(second, held_out, loss)).max()
        rows.append((step, distance, float(difference)))
        gaps.append(generalisation_gap(first, data, loss))
    pauses, distances, differences = map(np.array, zip(*rows, strict=True))
    seen = np.flatnonzero((batches == replaced).any(1))
    first_seen = int(seen[0]) + 1 if len(seen) else None
    return Twins(pauses, distances, differences, GapCurve(pauses, gaps), first_seen, (first, second))


def _each_loss(model: Module, part: Split, loss: Loss) -> Array:
    """One loss for each example: at once if `loss` takes a `reduction`, and otherwise one by one."""
    at_once, losses = "reduction" in inspect.signature(loss).parameters, []
    with no_grad(), in_mode(model, training=False):
        for start in range(0, len(part), 1000):
            batch = part[start : start + 1000]
            output: Tensor = model(as_input(model, batch.inputs))
            if at_once:
                values = loss(output, as_targets(batch.targets, output, loss), reduction="none")  # type: ignore[call-arg]
                losses += values.numpy().reshape(len(batch), -1).mean(1).tolist()
            else:
                losses += [
                    Tally(loss).add(output[i : i + 1], batch.targets[i : i + 1]).item()
                    for i in range(len(batch))
                ]
    return np.array(losses)
