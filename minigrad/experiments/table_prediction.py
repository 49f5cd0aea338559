"""Answering for each row of a table, with a finished run."""

import sys
from pathlib import Path

import numpy as np

from minigrad.data.readers.table import Table, fold
from minigrad.train.run_folders.trained import load_run


def predict_table(
    run: str | Path, table: str | Path, device: str = "cpu", *, target: str | None = None
) -> list[tuple[str, float]] | list[float]:
    """For each row, its class and that one's probability. For a regression, a number in the target's units.

    Columns are matched by name, and those that the run does not use are ignored. `target`, if given,
    must be the column that the run learned.
    """
    trained = load_run(run, device)
    if (columns := trained.columns) is None:
        raise ValueError(f"{run}: was trained on images, so it takes picture files and no table")
    if target is not None and fold(target) != fold(columns.target.name):
        raise ValueError(f"{run}: has learned the column {columns.target.name!r}, not {target!r}")
    rows = Table(table, [column.name for column in columns.inputs])
    answers = trained.predict(columns.encode(rows))
    for column in columns.inputs:
        if column.categories and len(unseen := np.flatnonzero(column.positions(rows) < 0)):
            rows.notes.append(
                f"{len(unseen):,} rows have a {column.name!r} that the run does not know, such as "
                f"{rows.texts(column.name)[unseen[0]]!r}. They count as none of its categories"
            )
    for note in rows.notes:
        print(f"note: {table}: {note}", file=sys.stderr)
    if not trained.classes:
        return answers.tolist()
    return [(trained.classes[row.argmax()], float(row.max())) for row in answers]
