"""Loading a table of measurements as a data set. docs/tables.md describes the rules."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from minigrad.backend import Array
from minigrad.data.columns import Column, Columns
from minigrad.data.dataset import Dataset, Split, notes_on_classes
from minigrad.data.readers.sheet import fold
from minigrad.data.readers.table import Table

TARGET_KINDS = ("classes", "number")
_MOST_NUMBERED_CLASSES = 10
_FEWEST_ROWS = 10


def load_table(
    path: str | Path,
    target: str,
    *,
    kind: str | None = None,
    test: float = 0.2,
    validation: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """Read a CSV with a header, to learn the column `target` from the others.

    `kind` says whether the target holds "classes" or a "number". Without it, text and up to ten different
    whole numbers are classes. The inputs, and a target that is a number, come standardised by the training
    part. The data set's `.columns` says how.
    """
    if kind not in (None, *TARGET_KINDS):
        raise ValueError(f"the target's kind must be {' or '.join(TARGET_KINDS)}, not {kind!r}")
    table = Table(path, [target])
    target = table.names[table.position(target)]
    _keep_rows_with(table, target)
    values, classes = _read_target(table, target, kind)

    rest, held_out = Split(np.arange(len(values)), values).divide(test, seed)
    training, validating = rest.divide(validation, seed)
    column = Column(target, categories=classes) if classes else Column.of_numbers(target, training.targets)
    columns = Columns.fit(table, column, training.inputs)
    whole = Split(columns.encode(table), values if classes else column.encode(table).astype(np.float32))

    notes = [f"{path}: {note}" for note in table.notes]
    notes += notes_on_classes(str(path), training, classes) if classes else []
    for note in notes:
        warnings.warn(note, stacklevel=2)
    parts = whole[training.inputs], whole[held_out.inputs]
    return Dataset(*parts, classes, Path(path).name, whole[validating.inputs], notes, columns)


def _read_target(table: Table, name: str, kind: str | None) -> tuple[Array, list[str]]:
    """The labels and the names of the classes. Or the numbers, and no names."""
    if kind == "number" or table.holds_numbers(name):
        values = table.numbers(name)
        distinct, labels = np.unique(values, return_inverse=True)
        few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) / 2) and not (distinct % 1).any()
        if kind == "number" or not (few or kind == "classes"):
            return values, []
        classes = [f"{value:.15g}" for value in distinct]
    else:
        usual_last = reversed(Counter(table.texts(name)).most_common())
        spellings = {fold(text): text for text, _ in usual_last}
        classes = [spellings[key] for key in sorted(spellings)]
        labels = Column(name, categories=classes).positions(table)
    if not 2 <= len(classes) <= len(labels) / 2:
        raise table.file.error(
            f"the target {name!r} has {len(classes)} different values in {len(labels)} rows, such as "
            f"{classes[0]!r}. Classes must be 2 or more, with several rows each"
        )
    return labels.astype(np.int64), classes


def _keep_rows_with(table: Table, target: str) -> None:
    known = ~np.isnan(table.numbers(target)) if table.holds_numbers(target) else table.texts(target)
    if lacking := [number for number, cell in zip(table.rows, known, strict=True) if not cell]:
        table.notes.append(
            f"rows with no {target!r} were skipped: {len(lacking):,}, from line {lacking[0]} on"
        )
    for number in lacking:
        del table.rows[number]
    if len(table.rows) < _FEWEST_ROWS:
        raise table.file.error(
            f"has {len(table.rows)} rows with a {target!r}, and {_FEWEST_ROWS} are the least"
        )
