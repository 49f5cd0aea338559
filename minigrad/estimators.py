"""The recipes for tables as scikit-learn's estimators. They need the extra `sklearn`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state, validation
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
except ImportError as error:
    raise ImportError('the estimators need scikit-learn: pip install ".[sklearn]" in the clone') from error

from minigrad import functional as F
from minigrad import viz
from minigrad.backend import Array
from minigrad.core.tensor import tensor
from minigrad.data.dataset import Dataset
from minigrad.data.tables import judging, splits
from minigrad.data.tables.columns import Column, Columns
from minigrad.data.tables.fitting import Judged, fitted, ranked
from minigrad.data.tables.table import Table
from minigrad.train.answers import outputs_of
from minigrad.train.history import History
from minigrad.train.recipes import build
from minigrad.train.recipes.committee import Drawn
from minigrad.train.recipes.recipe import Recipe, load_recipe
from minigrad.train.recipes.updates import build_optimizer, fit_stage, for_all_rows
from minigrad.train.stages import probe_inputs, stages

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["EXPECTED_FAILED_CHECKS", "TableClassifier", "TableRegressor"]

EXPECTED_FAILED_CHECKS = {  # for scikit-learn's `check_estimator`
    "check_sample_weight_equivalence_on_dense_data": "batches are drawn by chance, so a weight of 2 acts as "
    "a repeated row does only on average",
}

_FEWEST_TO_VALIDATE = 10


class _TableEstimator(BaseEstimator):
    recipe: str | Path | Recipe
    settings: Mapping[str, Any] | None
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, answers: Array, target: Column, weights: Array) -> Self:
        """Some rows pick the number of epochs. Then a new model learns from all."""
        recipe = self.recipe if isinstance(self.recipe, Recipe) else load_recipe(self.recipe)
        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**30))
        recipe = recipe.updated({"seed": seed}).updated(self.settings or {})
        judged, rows = self._judged(X, answers, target), np.flatnonzero(weights)
        if len(np.unique(judged.firsts[rows])) * recipe.data.validation >= _FEWEST_TO_VALIDATE:
            parts = splits.at_random(rows, recipe.data.validation, judged.firsts, answers, seed)
            recipe = for_all_rows(recipe, self._train(recipe, judged, weights, *parts))
        self._train(recipe, judged, weights, rows, rows[:0])
        self.model_.astype(np.float64)  # so that a row's answer does not depend on the rows beside it
        self.recipe_ = recipe
        return self

    def _train(
        self, recipe: Recipe, judged: Judged, weights: Array, training: Array, held_out: Array
    ) -> list[History]:
        columns, shares = judged.fit(training), weights[training] if np.ptp(weights[training]) else None
        if len(held_out):  # a row validates as often as its weight says
            held_out = held_out[Drawn.in_proportion(weights[held_out], len(held_out))]
        train, test, held = (judged.part(columns, rows) for rows in (training, training[:0], held_out))
        data = Dataset(train, test, list(columns.target.categories), "X", held, [], columns)
        data = ranked(data, recipe.model.steps) if recipe.model.wants_ranks else data
        assert data.columns
        sizes, histories = ([data.columns.width], len(data.classes) or 1), []
        model = build.build_model(recipe, *sizes, columns=data.columns)
        for stage in stages(model, partial(build.hand_over, recipe, model, probe_inputs(data.train))):
            optimizer = build_optimizer(recipe, model, stage)
            histories.append(fit_stage(recipe, model, data, optimizer, stage, shares, progress=False))
            if not recipe.stage2.epochs:
                break
        self.model_, self.columns_ = model, data.columns
        return histories

    def _table(self, X: Any, reset: bool) -> Table:
        """Columns go by their place, as in all of scikit-learn, and an index is none."""
        if hasattr(X, "columns"):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            given = [X.iloc[:, i] if hasattr(X, "iloc") else X[name] for i, name in enumerate(X.columns)]
        else:
            X = np.array(X, object) if isinstance(X, (list, tuple)) else X  # or one text makes text of all
            given = validation.validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False).T
            given = given.astype(float) if given.dtype.kind in "biuf" else given
        names = [" ".join(name.split()) for name in getattr(self, "feature_names_in_", ())]
        names = names if len(set(names)) == len(given) else [f"x{i}" for i in range(len(given))]
        return Table.of("X", dict(zip(names, given, strict=True)))

    def _judged(self, X: Any, answers: Array, target: Column) -> Judged:
        """Unlike `load_table`, it takes every column of numbers, since the caller has chosen them."""
        table = self._table(X, reset=True)
        validation.check_consistent_length(table.lines, answers)
        types = zip(table.names, getattr(X, "dtypes", ()), strict=False)
        written = {name for name, dtype in types if str(dtype) == "category"}
        kinds = {name: "text" if name in written else judging.kind_of(table, name) for name in table.names}
        table.settle_decimal([name for name in kinds if kinds[name] == "numbers"], None)
        table.settle_order([name for name in kinds if kinds[name] == "dates"], None)
        read = {name: judging.read_input(table, name, kinds[name], name in written) for name in kinds}
        left_out = judging.unfit(table, read, {name for name in kinds if kinds[name] != "text"} | written)
        read = {name: column for name, column in read.items() if name not in left_out}
        used = [name for name, column in read.items() if not column.dated]
        decided = Columns(target, [], left_out, table.decimal, dates=table.order, used=used)
        return Judged(table, decided, answers, read)

    def _values(self, X: Any) -> Table:
        validation.check_is_fitted(self, "recipe_")
        table = self._table(X, reset=False)
        self.columns_.settle(table)
        return table

    def _outputs(self, X: Any) -> Array:
        table = self._values(X)
        return outputs_of(self.model_, self.columns_.encode(self.columns_.read(table)))

    def plot(self, X: Any) -> Figure:
        """What `columns.png` shows: each column's importance and its curve, over the rows of `X`."""
        table, outputs = self._values(X), self._outputs(X)
        rows = Judged(table, self.columns_, outputs.argmax(1), {}).part(self.columns_, table.lines)
        classes = list(self.columns_.target.categories)
        return viz.columns(self.model_, Dataset(rows, rows[:0], classes, columns=self.columns_))


class TableRegressor(RegressorMixin, _TableEstimator):
    """Learns a number from a DataFrame or an array, which may hold text, dates and empty cells.

    `recipe` is "table", "additive", a TOML file or a `Recipe`, and `settings` change it, as
    `{"train.epochs": 20}` does. After `fit`, `model_` is the network, and `columns_` makes its inputs.
    """

    def __init__(
        self,
        recipe: str | Path | Recipe = "table",
        *,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.recipe, self.settings, self.random_state = recipe, settings, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        answers = validation.validate_data(self, y=y, y_numeric=True).astype(float)
        weights = _weights(sample_weight, answers)
        return self._fit(X, answers, fitted(_name(y), answers[weights > 0]), weights)

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)[:, 0]
        return self.columns_.target.mean + self.columns_.target.spread * outputs


class TableClassifier(ClassifierMixin, _TableEstimator):
    """As `TableRegressor`, for classes. `class_weight` is "balanced", or a dict with each one's weight."""

    def __init__(
        self,
        recipe: str | Path | Recipe = "table",
        *,
        settings: Mapping[str, Any] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.recipe, self.settings, self.random_state = recipe, settings, random_state
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = validation.validate_data(self, y=y)
        check_classification_targets(labels)
        self.classes_, answers = np.unique(labels, return_inverse=True)
        weights = _weights(sample_weight, answers) * compute_sample_weight(self.class_weight, labels)
        if len(np.unique(answers[weights > 0])) < 2:
            raise ValueError("y must have two or more classes that count, not one class")
        target = Column(_name(y), categories=list(map(str, self.classes_)))
        return self._fit(X, answers.astype(np.int64), target, weights)

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return F.softmax(tensor(self._outputs(X))).numpy()

    def predict(self, X: Any) -> Array:
        best = self._outputs(X).argmax(1)
        return self.classes_[best]


def _name(y: Any) -> str:
    return str(getattr(y, "name", None) or "y")


def _weights(given: Any, answers: Array) -> Array:
    weights = np.ones(len(answers)) if given is None else np.asarray(given, float)
    if weights.shape != answers.shape or not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError(f"sample_weight must have a finite number of 0 or more for all {len(answers)} rows")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows")
    return weights
