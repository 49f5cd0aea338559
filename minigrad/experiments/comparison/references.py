"""What a table's user would try without a network: a linear model, and boosted trees."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import Dataset
from minigrad.experiments.comparison.task import Task, standardised


def references(task: Task) -> dict[str, list[float]]:
    """Each one's test error on the split of each seed."""
    if not task.is_table:
        return {}
    models: dict[str, Callable[[Dataset], float]] = {"linear": linear}
    if find_spec("sklearn") and task.data.train.targets[0].size == 1:
        models["boosted trees"] = boosted_trees
    errors: dict[str, list[float]] = {name: [] for name in models}
    for seed in range(task.seeds if task.folded else 1):
        fold = task.fold(seed)
        data, unit = standardised(_without_ranks(fold.data))
        for name, model in models.items():
            errors[name].append(model(data) * (1 if data.classes else unit * fold.unit))
    return {name: each if task.folded else each * task.seeds for name, each in errors.items()}


def _without_ranks(data: Dataset) -> Dataset:
    width = data.columns.ranks.start if data.columns else None
    return data.map(lambda rows: rows[:, :width])


def linear(data: Dataset) -> float:
    """Ridge regression, or for classes logistic regression. Both have the gradient Xᵀ(answers - y) + w."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    x, test = (np.c_[part.inputs, np.ones(len(part))] for part in (data.train, data.test))
    y = data.train.targets.reshape(len(x), -1)
    y = y == np.arange(len(data.classes)) if data.classes else y

    def loss(flat: Array) -> tuple[float, Array]:
        z = x @ flat.reshape(x.shape[1], -1)
        if data.classes:
            value, answers = -(y * (logs := log_softmax(z, axis=1))).sum(), np.exp(logs)
        else:
            value, answers = ((z - y) ** 2).sum() / 2, z
        return value + flat @ flat / 2, (x.T @ (answers - y)).ravel() + flat

    weights = minimize(loss, np.zeros(x.shape[1] * y.shape[1]), jac=True, method="L-BFGS-B").x
    z = test @ weights.reshape(x.shape[1], -1)
    return _error(data, z.argmax(1) if data.classes else z, data.test.targets)


def boosted_trees(data: Dataset) -> float:
    """scikit-learn's, at their defaults. Their number doubles while the validation error falls."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    kind = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
    trees, best = kind(early_stopping=False, warm_start=True, random_state=0), [np.inf, np.inf]
    with threadpool_limits(1):
        for rounds in (25, 50, 100, 200, 400, 800):
            trees.set_params(max_iter=rounds).fit(data.train.inputs, data.train.targets.ravel())
            _, *held_out = data.parts().values()
            errors = [_error(data, trees.predict(part.inputs), part.targets) for part in held_out]
            if errors[0] >= best[0]:
                break
            best = errors
    return best[1]


def _error(data: Dataset, answers: Array, targets: Array) -> float:
    misses = answers.ravel() - targets.ravel()
    return float(100 * np.mean(misses != 0) if data.classes else np.sqrt(np.mean(misses**2)))
