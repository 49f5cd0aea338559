"""Answering for each row of a table, with a finished run."""

import sys
from collections.abc import Iterator
from pathlib import Path

from minigrad.data.columns import Columns
from minigrad.data.readers.sheet import fold
from minigrad.data.readers.table import Table
from minigrad.train.run_folders.trained import load_run

_FAR = 10  # standard deviations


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
    rows = Table(table, [column.name for column in columns.inputs], columns.decimal_commas)
    answers = trained.predict(columns.encode(rows))
    for note in [*rows.notes, *_doubts(rows, columns)]:
        print(f"note: {table}: {note}", file=sys.stderr)
    if not trained.classes:
        return answers.tolist()
    return [(trained.classes[row.argmax()], float(row.max())) for row in answers]


def _doubts(rows: Table, columns: Columns) -> Iterator[str]:
    """What could make an answer worthless, or shift it to another row."""
    lines = list(rows.rows)
    if gaps := [line for line in rows.empty_lines if lines[0] < line < lines[-1]]:
        yield f"empty rows get no answer. There are {len(gaps):,}, from line {gaps[0]} on"
    for column in columns.inputs:
        if column.categories:
            odd, why = column.positions(rows) < 0, "a value that the run does not know, and ignores"
        else:
            odd, why = abs(column.encode(rows)[:, 0]) > _FAR, "a number far from those in training"
        if odd.any():
            first = f"{rows.texts(column.name)[odd.argmax()]!r} in line {lines[odd.argmax()]}"
            yield f"in {odd.sum():,} of the rows, {column.name!r} is {why}, such as {first}"
