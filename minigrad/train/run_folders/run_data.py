"""A data set as a recipe wants it: limited, split and preprocessed."""

from dataclasses import replace
from typing import Any

import numpy as np

from minigrad.core.threads import thread_count
from minigrad.data.dataset import Dataset, Split
from minigrad.data.preprocess import Preprocessor
from minigrad.data.tables.columns import Columns
from minigrad.data.tables.fitting import is_table, ranked
from minigrad.guards.arguments import UsageError
from minigrad.train.recipes.recipe import DataSettings
from minigrad.train.run_folders.metrics import DataFacts


class RunData:
    """Runs with the same `[data]` settings can share one, and so whiten their images only once."""

    def __init__(self, settings: DataSettings, data: Dataset) -> None:
        if not is_table(data) and (data.train.inputs.ndim != 4 or len(data.classes) < 2):
            raise UsageError(
                f"{data.name}: recipes need images (N, C, H, W) of 2 or more classes, or a table "
                "from load_table; otherwise use fit"
            )

        def limited(part: Split) -> Split:
            if not 0 < settings.limit < len(part):
                return part
            return part.divide(settings.limit / len(part), settings.split_seed)[1]

        self.whole = data
        chosen = replace(data, train=limited(data.train), test=limited(data.test))
        self.settings, self.raw = settings, chosen.with_validation(settings.validation, settings.split_seed)
        examples = {name: len(part) for name, part in self.raw.parts().items()}
        shape = list(data.train.inputs.shape[1:])
        self.facts = DataFacts(
            data.name, data.fingerprint(), shape, list(data.classes), examples, data.columns
        )
        self._prepared: dict[int, tuple[Preprocessor, Dataset]] = {}  # by thread count, which moves last bits

    def with_all_rows(self, columns: Columns | None) -> "RunData":
        """A table with no validation part, and no test part of latest rows. A resumed run has `columns`."""
        whole: Any = self.whole
        source, tested = whole.train.source, whole.test.numbers
        parts = [whole.train, whole.validation]
        if whole.columns.split is not None:
            parts, tested = [*parts, whole.test], tested[:0]
        rows = np.sort(np.concatenate([part.numbers for part in parts]))
        columns = columns or replace(source.fit(rows), target=whole.columns.target)
        data = source.dataset(whole, rows, rows[:0], rows[:0], columns=columns)
        return RunData(self.settings, replace(data, test=whole.test.source.part(columns, tested)))

    def prepared(self, with_ranks: bool = False, splits: int = 0) -> tuple[Preprocessor, Dataset]:
        """The preprocessing fitted on the training part, and all parts after it."""
        if self.raw.columns:  # a table comes standardised
            data = ranked(self.raw, splits) if with_ranks else self.raw
            return Preprocessor(np.zeros(self.facts.shape, "f4"), np.ones(self.facts.shape, "f4")), data
        threads = thread_count()
        if threads not in self._prepared:
            preprocess = Preprocessor.fit(self.settings.preprocess, self.raw.train.inputs)
            self._prepared = {threads: (preprocess, self.raw.map(preprocess))}
        return self._prepared[threads]
