"""Loading a table of measurements as a data set. docs/tables.md describes the rules."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from minigrad.backend import Array
from minigrad.data.columns import Column, Columns
from minigrad.data.dataset import Dataset, Split, notes_on_classes
from minigrad.data.judging import COUNTER, Read, categories_of, holds_numbers, read_input, read_target, unfit
from minigrad.data.readers.table import DECIMALS, Table

TARGET_KINDS = ("classes", "number")
_MOST_CATEGORIES = 100  # of one column; rarer ones get no input of their own
_FEWEST_ROWS = 10
PACKAGED = {"bikes": (Path(__file__).parent / "sample" / "bikes.csv.gz", "rentals")}  # with their targets
Names = str | Sequence[str] | None  # of columns, as a list or as "A,B"


def load_table(
    path: str | Path,
    target: str | None = None,
    *,
    kind: str | None = None,
    ignore: Names = None,
    use: Names = None,
    categories: Names = None,
    decimal: str | None = None,
    test: float = 0.2,
    validation: float = 0.1,
    seed: int = 0,
    stored: Columns | None = None,
) -> Dataset:
    """Read a CSV with a header, to learn the column `target` from the others.

    The name "bikes" stands for the packaged table of hourly bike rentals, and needs no target.

    - `kind` says whether the target holds "classes" or a "number". Without it, text and up to ten
      different whole numbers are classes.
    - `ignore` leaves columns out, and `use` keeps those that would be left out.
    - `categories` names columns in which each different cell is a category.
    - `decimal` is "point" or "comma", for a file that leaves its mark in doubt.
    - `stored` is the `.columns` of a run. Its decisions then take the place of all these.

    The inputs, and a target that is a number, come standardised by the training part. The data set's
    `.columns` says how.
    """
    if kind not in (None, *TARGET_KINDS):
        raise ValueError(f"the target's kind must be {' or '.join(TARGET_KINDS)}, not {kind!r}")
    if stored:
        kind, ignore = "classes" if stored.target.categories else "number", list(stored.left_out)
        use = [column.name for column in stored.inputs]
        categories = [column.name for column in (stored.target, *stored.inputs) if column.as_written]
        decimal = {mark: name for name, mark in DECIMALS.items()}.get(stored.decimal)
    file, usual = PACKAGED.get(path, (path, None)) if isinstance(path, str) else (path, None)
    if (target := usual if target is None else target) is None:
        raise ValueError(f"{path}: name the column to learn. Its columns are {Table.read(file).listed()}")
    table = Table.read(file, [target])
    target = table.name(target)
    ignored, used, written = (_named(table, names) for names in (ignore, use, categories))
    if both := ignored & {target, *used, *written}:
        raise table.error(f"the column {min(both)!r} cannot be both ignored and used")
    _keep_rows_with(table, target, target in written)

    # First the file's decimal mark, then each column by its own cells.
    names = [name for name in table.names if name and name not in ignored]
    numeric = {name: name not in written and holds_numbers(table, name) for name in names}
    numeric[target] |= kind == "number"
    table.settle_decimal(filter(numeric.get, names), decimal)
    answers = read_target(table, target, kind, numeric.pop(target), target in written)
    read = {name: read_input(table, name, numeric[name], name in written) for name in numeric}
    left_out = dict.fromkeys(sorted(ignored), "you ignore") | unfit(table, read, used | written)
    read = {name: column for name, column in read.items() if name not in left_out}

    # Then the split. Only training rows count from here on, so nothing of the others gets into training.
    firsts = originals([column.values for column in (answers, *read.values())], stored)
    training, validating, held_out = _split(firsts, answers.values, test, validation, seed)
    for name, column in read.items():
        if name not in used and len(np.unique(column.values[training])) < 2:
            left_out[name] = "is the same in all training rows"
    inputs = [_fit(name, read[name], training, name in written) for name in read if name not in left_out]
    if not inputs:
        reasons = "".join(f"; {name!r} {reason}" for name, reason in left_out.items())
        raise table.error(f"has no column to learn {target!r} from{reasons}. --use keeps any column")
    values, classes = answers
    goal = (
        Column(target, 0.0, 1.0, classes, target in written) if classes else _fit(target, answers, training)
    )
    copies = len(firsts) - len(np.unique(firsts))
    columns = stored or Columns(goal, inputs, left_out, table.decimal, table.separator, copies)

    encoded = columns.encode([column.values(table) for column in columns.inputs])
    whole = Split(encoded, values if classes else columns.target.encode(values))
    notes = [f"{path}: {note}" for note in (*table.notes, *_notes(columns, answers, read))]
    notes += notes_on_classes(str(path), whole[training], classes) if classes else []
    for note in notes if file is path else ():  # a packaged table needs no second look
        warnings.warn(note, stacklevel=2)
    parts = whole[training], whole[held_out]
    return Dataset(*parts, classes, Path(path).name, whole[validating], notes, columns)


def _named(table: Table, names: Names) -> set[str]:
    if isinstance(names, str):
        names = [names] if names in table.names else [name for name in names.split(",") if name.strip()]
    return {table.name(name) for name in names or ()}


def _keep_rows_with(table: Table, target: str, as_written: bool) -> None:
    if not as_written and holds_numbers(table, target):
        lacking = np.isnan(table.parsed(target).values())
    else:
        labels, texts = categories_of(table, target, as_written)
        lacking = (labels == 0) & (texts[0] == "")
    if lacking.any():
        first = table.lines[lacking.argmax()]
        note = f"rows with no {target!r} were skipped: {lacking.sum():,}, from line {first} on"
        if marks := list(filter(None, compress(table.texts(target), lacking))):
            note += f". If {marks[0]!r} is a class, say --categories {target}"
        table.notes.append(note)
        table.set_rows({line: table.rows[line] for line in compress(table.lines, ~lacking)})
    if len(table.lines) < _FEWEST_ROWS:
        raise table.error(f"has {len(table.lines)} rows with a {target!r}, and {_FEWEST_ROWS} are the least")


def originals(columns: list[Array], stored: Columns | None = None) -> Array:
    """For each row, the first that it is a copy of, or else itself.

    Rows that must come again are no copies: where the columns allow few different rows, or one is common.
    """
    seen: dict[bytes, int] = {}
    firsts = np.array([seen.setdefault(row.tobytes(), i) for i, row in enumerate(np.column_stack(columns))])
    own = np.arange(len(firsts))
    if len(seen) == len(own) or (stored and not stored.copies):
        return own
    few_possible = math.prod(len(np.unique(column)) for column in columns) < len(own) / 2
    return np.where(few_possible | (np.bincount(firsts)[firsts] > max(len(own) / 10, 3)), own, firsts)


def _split(firsts: Array, targets: Array, test: float, validation: float, seed: int) -> list[Array]:
    """The rows for training, validation and test. A copy goes where its first goes."""
    distinct = np.unique(firsts)
    rest, held_out = Split(distinct, targets[distinct]).divide(test, seed)
    return [np.isin(firsts, part.inputs) for part in (*rest.divide(validation, seed), held_out)]


def _fit(name: str, column: Read, rows: Array, as_written: bool = False) -> Column:
    values = column.values[rows]
    if column.texts:
        common = sorted(index for index, _ in Counter(values.tolist()).most_common(_MOST_CATEGORIES))
        return Column(name, categories=[column.texts[index] for index in common], as_written=as_written)
    known = np.zeros(1) if np.isnan(values).all() else values
    mean, spread = float(np.nanmean(known)), float(np.nanstd(known)) or 1.0
    return Column(name, mean + 1e-9 * spread * (mean in known), spread)  # so that only an empty cell is 0


def _notes(columns: Columns, target: Read, inputs: Mapping[str, Read]) -> Iterator[str]:
    if columns.copies:
        yield f"{columns.copies:,} rows repeat an earlier one. Equal rows are on one side of the split"
    for name, reason in columns.left_out.items():
        if reason == COUNTER:
            yield f"{name!r} counts the rows and was left out; --use {name} keeps it"
    for name, column in inputs.items():
        if _tell_the_same(column, target):
            yield f"{name!r} gives away {columns.target.name!r}; unless that is meant, say --ignore {name}"


def _tell_the_same(column: Read, target: Read) -> bool:
    """Whether each value of one goes with one value of the other. Numbers must lie on a line."""
    filled = ~np.isnan(column.values)
    if filled.mean() < 0.5:
        return False
    a, b = column.values[filled], target.values[filled]
    if column.texts or target.texts:
        return len(np.unique(a)) == len(np.unique(b)) == len(np.unique(a + 1j * b))
    a, b = a - a.mean(), b - b.mean()
    return abs(a @ b) > 0.99999 * np.linalg.norm(a) * np.linalg.norm(b)
