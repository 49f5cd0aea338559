"""A reported number does not depend on how it was computed."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim, stability
from minigrad.data import Dataset, Split
from minigrad.ranks import Ranks
from minigrad.train import evaluate, evaluation, fit, steps
from minigrad.train.data_parallel import SharedModel, SharedOptimizer


def masked(logits, labels):
    """Ignores class 0."""
    return (F.cross_entropy(logits, labels, "none") * (labels != 0)).sum() / (labels != 0).sum()


def problem(seed):
    """A model, a part with sorted targets, and (the mean loss, other spellings of it) for several losses."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(30, 60))
    model, inputs = nn.Linear(4, 3).astype(np.float64), rng.normal(size=(count, 4))
    if seed % 3 == 2:
        spellings = [nn.MSELoss(), nn.MSELoss("sum"), partial(F.mse_loss, reduction="sum")]
        return model, Split(inputs, rng.normal(size=(count, 3))), [(F.mse_loss, spellings)]
    settings = {"weight": rng.uniform(0.1, 5, 3), "label_smoothing": 0.2 * (seed % 3)}
    weighted = partial(F.cross_entropy, **settings)
    layers = [nn.CrossEntropyLoss(reduction, **settings) for reduction in ("mean", "sum")]
    losses = [
        (F.cross_entropy, [nn.CrossEntropyLoss("sum"), lambda y, t: F.cross_entropy(y, t, "sum")]),
        (weighted, [*layers, partial(weighted, reduction="sum"), lambda y, t: weighted(y, t)]),
        (masked, [nn.CrossEntropyLoss(weight=[0, 1, 1])]),
    ]
    return model, Split(inputs, np.sort(rng.integers(3, size=count))), losses


def test_class_weights_count_across_batches():
    part = Split(np.tile(np.float32([2, 0]), (300, 1)), np.repeat([0, 1], [250, 50]))
    for size in (7, 100, 250, 300):
        score = evaluate(nn.Identity(), part, nn.CrossEntropyLoss(weight=[1, 5]), size)
        assert score == pytest.approx((1.127, 100 / 6), abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_any_batch_size_and_any_spelling_give_the_loss_of_one_whole_batch(seed):
    model, part, losses = problem(seed)
    data, sizes = Dataset(part, part), np.random.default_rng(seed).integers(12, 70, 2).tolist()
    for mean, spellings in losses:
        expected = pytest.approx(mean(model(mg.tensor(part.inputs)), mg.tensor(part.targets)).item())
        for loss in (mean, *spellings):
            scores = [evaluate(model, part, loss, size) for size in (1, *sizes)]
            for size in sizes:
                still = optim.SGD(model.parameters(), 0)
                last = fit(model, data, still, 1, loss, batch_size=size, validation=0, progress=False).best
                scores += [(last.train_loss, last.train_error), (last.test_loss, last.test_error)]
            assert scores == [(expected, scores[0].error)] * len(scores)
            assert stability.generalisation_gap(model, data, loss) == (expected, expected)


def test_a_loss_that_reads_the_model_is_taken_right_after_each_batch(rng):
    class Remembering(nn.Module):
        def forward(self, x):
            self.penalty = (x * x).sum(1)
            return x

    model, part = Remembering(), Split(rng.normal(size=(10, 2)), np.zeros((10, 2)))
    for loss in (
        lambda y, t: F.mse_loss(y, t) + model.penalty.mean(),
        lambda y, t: F.mse_loss(y, t, "sum") / 2 + model.penalty.sum(),
        lambda y, t: (F.mse_loss(y, t, "none").mean(1) + model.penalty).mean(),
    ):
        for size in (1, 4, 5, 10):
            assert evaluate(model, part, loss, size).loss == pytest.approx(3 * (part.inputs**2).mean())


def test_a_loss_that_couples_its_examples_gets_the_same_parts_at_any_batch_size(rng):
    part, seen = Split(rng.normal(size=(2500, 1)), rng.normal(size=(2500, 1))), []

    def pairwise(y, t):
        seen.append(len(y))
        return abs(abs(y - y.T) - abs(t - t.T)).mean()

    first, second = (evaluate(nn.Identity(), part, pairwise, size) for size in (100, 333))
    assert first == second and max(seen) == 1024


def test_only_so_many_outputs_are_held_at_once(monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_HELD", 20)
    (model, part, _), seen = problem(0), []

    def loss(logits, labels):
        seen.append(len(logits))
        return F.cross_entropy(logits, labels)

    assert evaluate(model, part, loss, 4) == pytest.approx(evaluate(model, part)) and max(seen) <= 16 < len(
        part
    )


class Thread(Ranks):
    """A rank that is a thread of this process."""

    def __init__(self, rank, barrier, table):
        self.rank, self.size, self.barrier, self.table = rank, barrier.parties, barrier, table

    def gather(self, value):
        self.table[self.rank] = copy.deepcopy(value)
        self.barrier.wait()
        values = [self.table[rank] for rank in range(self.size)]
        self.barrier.wait()
        return values

    def sum(self, array):
        array[...] = sum(self.gather(array))
        return array

    def broadcast(self, value):
        return self.gather(value)[0]


def on_ranks(size, work):
    barrier, table = Barrier(size, timeout=30), {}
    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(lambda rank: work(Thread(rank, barrier, table)), range(size)))


@pytest.mark.parametrize(("seed", "size"), [(0, 2), (1, 3), (2, 4)])
def test_any_number_of_ranks_gives_the_same_weights_and_history(seed, size):
    start, part, losses = problem(seed)

    def train(loss, ranks):
        model, options = copy.deepcopy(start), {"batch_size": 17, "seed": 0, "progress": False}
        optimizer = optim.SGD(model.parameters(), 0.02)
        last = fit(model, Dataset(part, part), optimizer, 2, loss, ranks=ranks, **options).epochs[-1]
        return [last.train_loss, last.validation_loss, last.test_loss, *model.weight.numpy().ravel()]

    for loss in [loss for mean, spellings in losses for loss in (mean, spellings[0])]:
        alone = train(loss, Ranks())
        np.testing.assert_allclose(on_ranks(size, partial(train, loss)), [alone] * size)


def test_ranks_count_a_penalty_once_and_pass_masked_logits(rng):
    start, batch = nn.Linear(4, 3), Split(rng.normal(size=(5, 4)), rng.integers(2, size=5))

    class Masking(nn.Module):
        def forward(self, x):
            return self.layer(x) + mg.tensor([0, 0, -np.inf])

    def gradient(ranks):
        model = Masking()
        model.layer = layer = copy.deepcopy(start)
        optimizer = optim.SGD(model.parameters(), 0)
        if ranks.size > 1:
            model, optimizer = SharedModel(model, ranks), SharedOptimizer(optimizer, ranks)
        next(steps(model, [batch], lambda y, t: F.cross_entropy(y, t) + layer.weight.sum(), optimizer))
        return layer.weight.grad.numpy()

    np.testing.assert_allclose(on_ranks(3, gradient), [gradient(Ranks())] * 3, atol=1e-6, equal_nan=False)


def test_a_loss_that_fails_midway_leaves_the_modes_as_they_were():
    model, part, _ = problem(0)
    with pytest.raises(ZeroDivisionError):
        evaluate(model, part, lambda y, t: y.sum() * (1 / (len(y) - 10)), 10)
    assert model.training and model(mg.tensor(part.inputs)).requires_grad
