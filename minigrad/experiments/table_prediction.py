"""Answering for each row of a table, with a finished run."""

import sys
from pathlib import Path
from typing import Any

from minigrad.data.tables.loading import table_from
from minigrad.data.tables.numerals import fold, is_number
from minigrad.data.tables.sheet import ENCODING
from minigrad.guards.arguments import UsageError
from minigrad.train.run_folders.trained import TrainedModel, load_run


def predict_table(
    run: str | Path | TrainedModel,
    table: Any,
    device: str = "cpu",
    *,
    target: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
) -> list[tuple[str, float]] | list[float]:
    """For each row, its class and that one's probability. For a regression, a number in the target's units.

    `table` is a CSV file or a DataFrame. Columns are matched by name, and those that the run does not use
    are ignored. `target`, if given, must be the column that the run learned. The other options are those
    of `load_table`, for a file that is written otherwise than the training file.
    """
    options = {"target": target, "decimal": decimal, "dates": dates, "encoding": encoding}
    return list(answers_by_line(run, table, device, **options).values())


def answers_by_line(
    run: str | Path | TrainedModel, table: Any, device: str, **options: str | None
) -> dict[int, Any]:
    """The answers of `predict_table`, each under the number of its row's line."""
    trained = run if isinstance(run, TrainedModel) else load_run(run, device)
    if (columns := trained.columns) is None:
        raise UsageError("this run was trained on images, so it takes picture files and no table")
    if (target := options.get("target")) is not None and fold(target) != fold(columns.target.name):
        raise UsageError(f"this run has learned the column {columns.target.name!r}, not {target!r}")
    names, page = [column.name for column in columns.inputs], options.get("encoding")
    rows = table_from(table, names, page or columns.encoding, every_row=True)
    columns.settle(rows, options.get("decimal"), options.get("dates"))
    values = columns.read(rows)
    is_guessed = rows.remark and not page and columns.encoding == ENCODING
    for note in [*[rows.remark] * bool(is_guessed), *rows.notes, *columns.doubts(rows)]:
        print(f"note: {rows.label}: {note}", file=sys.stderr)
    answers = trained.answers(values)
    best = [(trained.classes[p.argmax()], float(p.max())) for p in answers] if trained.classes else None
    return dict(zip(rows.lines.tolist(), best or answers.tolist(), strict=True))


def as_text(name: str) -> str:
    """A spreadsheet would run a cell such as =1+1. An apostrophe before it makes it text."""
    return f"'{name}" if name.lstrip('" ').startswith(tuple("=+-@")) and not is_number(name) else name
