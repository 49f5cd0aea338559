"""Loading a table of measurements as a data set: read it, judge its columns, split its rows, and fit."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.dataset import Dataset, notes_on_classes
from minigrad.data.tables import judging, splits
from minigrad.data.tables.columns import Column, Columns
from minigrad.data.tables.fitting import CONSTANT, NO_CYCLE, Judged, fitted
from minigrad.data.tables.sheet import ENCODING
from minigrad.data.tables.table import Table
from minigrad.guards.arguments import UsageError

TARGET_KINDS = ("classes", "number")
PACKAGED = {"bikes": (Path(__file__).parents[1] / "sample" / "bikes.csv.gz", "rentals")}  # with their targets
Names = str | Sequence[str] | None  # of columns, as a list or as "A,B"
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class _Options:
    kind: str | None
    ignore: Names
    use: Names
    categories: Names
    decimal: str | None
    dates: str | None


def load_table(
    path: Any,
    target: str | None = None,
    *,
    kind: str | None = None,
    ignore: Names = None,
    use: Names = None,
    categories: Names = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    test: Any = 0.2,
    validation: float = 0.1,
    seed: int = 0,
    stored: Columns | None = None,
) -> Dataset:
    """Read a CSV with a header, or a DataFrame, to learn the column `target` from the others.

    The name "bikes" stands for the packaged table of hourly bike rentals, and needs no target.

    - `kind` says whether the target holds "classes" or a "number". Without it, text and up to ten
      different whole numbers are classes.
    - `ignore` leaves columns out, and `use` keeps those that would be left out.
    - `categories` names columns in which each different cell is a category.
    - `decimal` is "point" or "comma", and `dates` "dmy", "mdy" or "ymd", for a file that leaves a doubt.
    - `encoding` is the code page of a file that is not UTF: "cp1252" by default.
    - `split` is the column whose latest rows are held out, or "random". By default a column of dates is.
    - `test` is the share of test rows, or another table that holds them.
    - `stored` is the `.columns` of a run. Its decisions then take the place of all these.

    The inputs, and a target that is a number, come standardised by the training part. The data set's
    `.columns` says how. Each part also remembers its raw values.
    """
    if kind not in (None, *TARGET_KINDS):
        raise UsageError(f"the target's kind must be {' or '.join(TARGET_KINDS)}, not {kind!r}")
    apart = not isinstance(test, (int, float, np.number))
    if apart and split not in (None, "random"):
        raise UsageError("--test gives the test rows, so --split has none to choose; leave one of them out")
    file, usual = PACKAGED.get(path, (path, None)) if isinstance(path, str) else (path, None)
    page = stored.encoding if stored else encoding or ENCODING
    target = usual if target is None else str(target)
    table = table_from(file, [target] if target is not None else [], page)
    if target is None:
        raise table.error(f"name the column to learn. Its columns are {table.listed()}")
    options = _Options(kind, ignore, use, categories, decimal, dates)
    judged = _judge(table, table.name(target), options, stored)

    by = stored.split if stored else None if apart or split == "random" else _split_column(judged, split)
    times = None if by is None else _times(judged, by, dates)
    everything = np.arange(len(table.lines))
    firsts = everything if stored and not stored.copies else judged.firsts

    def hold_out(rows: Array, share: float) -> tuple[Array, Array]:
        if times is None:
            return splits.at_random(rows, share, firsts, judged.answers, seed)
        return splits.latest(rows, share, times)

    rest, held_out = hold_out(everything, 0 if apart else test)
    training, validating = hold_out(rest, validation)
    if times is not None and (len(training) < len(everything) / 10 or (test and not len(held_out))):
        raise table.error(f"too many rows have the same {by!r} to split by it; say --split random")

    goal = judged.decided.target
    decided = replace(
        judged.decided,
        target=goal if goal.categories else fitted(goal.name, judged.answers[training]),
        copies=len(firsts) - len(np.unique(firsts)),
        encoding=page,
        split=by,
        test_file=name_of(test) if apart else "",
    )
    judged = replace(judged, decided=decided, times=times)
    columns = stored or judged.fit(training)
    if not stored:
        _check_leaks(judged, columns)
    quiet = bool(encoding) or page != ENCODING
    train, notes = judged.part(columns, training), _notes(table, columns, quiet)
    tested = judged
    if apart:
        tested = _test_table(table_from(test, [goal.name], page), columns, decimal, dates)
        held_out, notes = np.arange(len(tested.answers)), notes + _notes(tested.table, None, quiet)
    notes += notes_on_classes(table.label, train, goal.categories) if goal.categories else []
    for note in notes if file is path else ():  # a packaged table needs no second look
        warnings.warn(note, stacklevel=2)
    test_part, validation_part = tested.part(columns, held_out), judged.part(columns, validating)
    return Dataset(train, test_part, list(goal.categories), name_of(path), validation_part, notes, columns)


def name_of(source: Any) -> str:
    return Path(source).name if isinstance(source, (str, PathLike)) else "DataFrame"


def table_from(source: Any, wanted: Sequence[str], page: str, every_row: bool = False) -> Table:
    """From a path, or from values in Python."""
    try:
        "a".encode(page)
    except LookupError:
        raise UsageError(f"--encoding must name one, such as cp1250 or gbk, not {page!r}") from None
    if isinstance(source, (str, PathLike)):
        return Table.read(Path(source), wanted, page, every_row)
    return Table.of(name_of(source), source, wanted if every_row else ())


def _judge(table: Table, target: str, options: _Options, stored: Columns | None) -> Judged:
    """First the kind of each column, then the marks of the whole table, and then the values."""
    if stored:
        options = replace(
            options,
            kind="classes" if stored.target.categories else "number",
            ignore=[name for name, why in stored.left_out.items() if why not in (CONSTANT, NO_CYCLE)],
            use=stored.used,
            categories=[column.name for column in (stored.target, *stored.inputs) if column.as_written],
        )
    ignored, used, written = (_named(table, n) for n in (options.ignore, options.use, options.categories))
    if both := ignored & {target, *used, *written}:
        raise table.error(f"the column {min(both)!r} cannot be both ignored and used")
    numeric = options.kind == "number" or (target not in written and judging.holds_numbers(table, target))
    _keep_rows_with(table, target, numeric, target in written)
    if len(table.lines) < _FEWEST_ROWS:
        raise table.error(f"has {len(table.lines)} rows with a {target!r}, and {_FEWEST_ROWS} are the least")

    names = [name for name in table.names if name not in (target, *ignored) and (name or _is_index(table))]
    kinds = {name: "text" if name in written else judging.kind_of(table, name) for name in names}
    for column in stored.inputs if stored else ():
        kind = "text" if column.categories else "dates" if column.cycles else "numbers"
        kinds[table.name(column.name)] = kind
    numbers = [name for name in kinds if kinds[name] == "numbers"] + [target] * numeric
    if stored and stored.decimal:
        table.decimal = stored.decimal
    else:
        table.settle_decimal(numbers, options.decimal)
    dated = [name for name in kinds if kinds[name] == "dates"]
    table.settle_order(dated, options.dates, stored.dates if stored else "")

    if not (numeric or stored or target in written):
        judging.check_spellings(table, target)
    answers = judging.read_target(table, target, options.kind, numeric, target in written)
    read = {name: judging.read_input(table, name, kinds[name], name in written) for name in kinds}
    kept = {table.name(column.name) for column in stored.inputs} if stored else used | written
    left_out = dict.fromkeys(sorted(ignored), "you ignore") | judging.unfit(table, read, kept)
    read = {name: column for name, column in read.items() if name not in left_out}
    for name in read:
        if kinds[name] == "text" and not (stored or name in written):
            judging.check_spellings(table, name)
    goal = Column(target, categories=answers.texts, as_written=target in written)
    marks: Any = {"decimal": table.decimal, "separator": table.separator, "dates": table.order}
    decided = stored.left_out.items() if stored else left_out.items()
    left_out = {name: why for name, why in decided if why not in (CONSTANT, NO_CYCLE)}
    return Judged(table, Columns(goal, [], left_out, used=sorted(used), **marks), answers.values, read)


def _is_index(table: Table) -> bool:
    """Whether the one column with no name holds dates, as pandas writes a series."""
    return table.names.count("") == 1 and judging.kind_of(table, "") == "dates"


def _named(table: Table, names: Names) -> set[str]:
    if isinstance(names, str):
        names = [names] if names in table.names else [name for name in names.split(",") if name.strip()]
    return {table.name(str(name)) for name in names or ()}


def _keep_rows_with(table: Table, target: str, numeric: bool, as_written: bool) -> None:
    if numeric:
        lacking = np.isnan(table.parsed(target).values())
    else:
        read = judging.categories_of(table, target, as_written)
        lacking = (read.values == 0) & (read.texts[:1] == [""])
    if lacking.any():
        first = table.line(lacking.argmax())
        note = f"rows with no {target!r} were skipped: {lacking.sum():,}, from {first} on"
        if marks := list(filter(None, compress(table.texts(target), lacking))):
            note += f". If {marks[0]!r} is a class, say --categories {target}"
        table.notes.append(note)
        table.keep(~lacking)


def _split_column(judged: Judged, split: str | None) -> str | None:
    if split is not None:
        return judged.table.name(str(split))
    return splits.most_followed({name: read.values for name, read in judged.candidates.items() if read.dated})


def _times(judged: Judged, name: str, order: str | None) -> Array:
    """Any column orders the rows, also one that is no input. Text goes by the alphabet."""
    table, name = judged.table, judged.table.name(name)
    kind = judging.kind_of(table, name)
    if kind == "numbers" and not table.decimal:
        table.settle_decimal([name], None)
    elif kind == "dates":
        table.settle_order([name], order, table.order)
    read = judging.read_input(table, name, kind, as_written=False)
    return np.where((read.values == 0) & (read.texts[:1] == [""]), np.nan, read.values)


def _check_leaks(judged: Judged, columns: Columns) -> None:
    target = judging.Read(judged.answers, list(columns.target.categories))
    for name in [column.name for column in columns.inputs if len(columns.inputs) > 1]:
        read = judged.candidates[name]
        if not (read.dated or name in columns.used) and judging.gives_away(read, target):
            raise judged.table.error(
                f"the column {name!r} gives away {columns.target.name!r}, so a test would mean nothing. "
                f"Leave it out with --ignore {name}, or keep it with --use {name}"
            )


def _test_table(table: Table, columns: Columns, decimal: str | None, dates: str | None) -> Judged:
    """Another table's rows, read as `columns` say."""
    goal = columns.target
    name = table.name(goal.name, [column.name for column in columns.inputs])
    _keep_rows_with(table, name, not goal.categories, goal.as_written)
    if not len(table.lines):
        raise table.error(f"has no row with a {name!r} to test on")
    columns.settle(table, decimal, dates, with_target=True)
    answers = goal.values(table, name)
    if goal.categories and (answers < 0).any():
        raise table.error(f"{table.where(answers < 0, name)}, a class that the training table lacks")
    table.notes += columns.doubts(table)
    return Judged(table, columns, answers, {})


def _notes(table: Table, columns: Columns | None, quiet: bool) -> list[str]:
    """`quiet` is for a user who has named the encoding."""
    notes = [table.remark] * bool(table.remark and not quiet) + table.notes
    if columns and columns.copies:
        notes.append(f"{columns.copies:,} rows repeat an earlier one. Equal rows stay in one part")
    for name, reason in columns.left_out.items() if columns else ():
        if reason == judging.COUNTER:
            notes.append(f"{name!r} counts the rows and was left out; --use {name} keeps it")
    return [f"{table.label}: {note}" for note in notes]
