"""Answering for each row of a table, with a finished run."""

import sys
from pathlib import Path
from typing import Any

from minigrad.data.readers.numerals import fold, is_number
from minigrad.data.readers.table import Table
from minigrad.train.run_folders.trained import load_run


def predict_table(
    run: str | Path,
    table: str | Path,
    device: str = "cpu",
    *,
    target: str | None = None,
    decimal: str | None = None,
) -> list[tuple[str, float]] | list[float]:
    """For each row, its class and that one's probability. For a regression, a number in the target's units.

    Columns are matched by name, and those that the run does not use are ignored. `target`, if given,
    must be the column that the run learned. `decimal` is "point" or "comma", if the file leaves a doubt.
    """
    return list(answers_by_line(run, table, device, target=target, decimal=decimal).values())


def answers_by_line(
    run: str | Path, table: str | Path, device: str, *, target: str | None, decimal: str | None
) -> dict[int, Any]:
    """The answers of `predict_table`, each under the number of its row's line."""
    trained = load_run(run, device)
    if (columns := trained.columns) is None:
        raise ValueError(f"{run}: was trained on images, so it takes picture files and no table")
    if target is not None and fold(target) != fold(columns.target.name):
        raise ValueError(f"{run}: has learned the column {columns.target.name!r}, not {target!r}")
    rows = Table.read(table, [column.name for column in columns.inputs], blanks=True)
    inputs, notes = columns.apply(rows, decimal)
    for note in notes:
        print(f"note: {table}: {note}", file=sys.stderr)
    answers = trained.answers(inputs)
    best = [(trained.classes[p.argmax()], float(p.max())) for p in answers] if trained.classes else None
    return dict(zip(rows.lines, best or answers.tolist(), strict=True))


def as_text(name: str) -> str:
    """A spreadsheet would run a cell such as =1+1. An apostrophe before it makes it text."""
    return f"'{name}" if name.lstrip('" ').startswith(tuple("=+-@")) and not is_number(name) else name
