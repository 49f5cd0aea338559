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
from minigrad.data.judging import COUNTER, FEW, categories_of, holds_numbers, numbered_classes, why_left_out
from minigrad.data.readers.table import DECIMALS, Table

TARGET_KINDS = ("classes", "number")
_MOST_CATEGORIES = 100  # of one column; rarer ones get no input of their own
_FEWEST_ROWS = 10
Names = str | Sequence[str] | None  # of columns, as a list or as "A,B"
Read = tuple[Array, list[str]]  # a column's numbers and no texts, or each row's index into its texts


def load_table(
    path: str | Path,
    target: str,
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
    table = Table.read(path, [target])
    target = table.name(target)
    ignored, used, written = (_named(table, names) for names in (ignore, use, categories))
    if both := ignored & {target, *used, *written}:
        raise table.error(f"the column {min(both)!r} cannot be both ignored and used")

    _keep_rows_with(table, target, target in written)
    names = [name for name in table.names if name and name not in ignored and name != target]
    numeric = {name for name in [target, *names] if name not in written and holds_numbers(table, name)}
    numeric |= {target} if kind == "number" else set()
    table.settle_decimal([name for name in table.names if name in numeric], decimal)
    values, classes = answers = _read_target(table, target, kind, target in numeric, target in written)
    read = {name: _read_input(table, name, name in numeric, name in written) for name in names}

    left_out = {name: why for name in names if (why := why_left_out(table, name, *read[name]))}
    if len(left_out) == len(names):  # with nothing beside it, a counter is the x of a curve
        used |= {name for name, why in left_out.items() if why == COUNTER}
    left_out = {name: why for name, why in left_out.items() if name not in used | written}
    left_out |= dict.fromkeys(sorted(ignored), "you ignore")
    read = {name: column for name, column in read.items() if name not in left_out}
    firsts = _first_equal_rows([values, *(own for own, _ in read.values())], stored)
    training, validating, held_out = _split(firsts, values, test, validation, seed)
    for name, (own, _) in list(read.items()):
        if name not in used and len(np.unique(own[training])) < 2:
            left_out[name] = "is the same in all training rows"
            del read[name]
    if not read:
        reasons = "".join(f"; {name!r} {reason}" for name, reason in left_out.items())
        raise table.error(f"has no column to learn {target!r} from{reasons}. --use keeps any column")

    inputs = [_fit(name, own[training], texts, name in written) for name, (own, texts) in read.items()]
    goal = Column(target, categories=classes, as_written=target in written)
    goal = goal if classes else _fit(target, values[training], [], False)
    copies = len(firsts) - len(np.unique(firsts))
    columns = stored or Columns(goal, inputs, left_out, table.decimal, table.separator, copies)
    encoded = columns.encode([column.values(table) for column in columns.inputs])
    whole = Split(encoded, values if classes else columns.target.encode(values))

    notes = [f"{path}: {note}" for note in (*table.notes, *_notes(columns, answers, read))]
    notes += notes_on_classes(str(path), whole[training], classes) if classes else []
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return Dataset(
        whole[training], whole[held_out], classes, Path(path).name, whole[validating], notes, columns
    )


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


def _read_target(table: Table, name: str, kind: str | None, numeric: bool, as_written: bool) -> Read:
    if numeric and kind != "classes":
        values = table.numbers(name)
        if kind or (values % 1).any() or len(np.unique(values)) > min(FEW, len(values) / 2):
            return values, []
    labels, classes = numbered_classes(table, name) if numeric else categories_of(table, name, as_written)
    if not 2 <= len(classes) <= len(labels) / 2:
        raise table.error(
            f"the target {name!r} has {len(classes)} different values in {len(labels)} rows, such as "
            f"{classes[0]!r}. Classes must be 2 or more, with several rows each"
        )
    return labels, classes


def _read_input(table: Table, name: str, numeric: bool, as_written: bool) -> Read:
    """With one number or nothing in each row, all that counts is which of them. Those are two categories."""
    if not numeric:
        return categories_of(table, name, as_written)
    values = table.numbers(name)
    if np.isnan(values).any() and np.nanmin(values) == np.nanmax(values):
        return categories_of(table, name, as_written)
    return values, []


def _first_equal_rows(columns: list[Array], stored: Columns | None) -> Array:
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
    originals = np.unique(firsts)
    rest, held_out = Split(originals, targets[originals]).divide(test, seed)
    return [np.isin(firsts, part.inputs) for part in (*rest.divide(validation, seed), held_out)]


def _fit(name: str, values: Array, texts: list[str], as_written: bool) -> Column:
    """These are the training rows alone, so nothing about the held-out ones gets into training."""
    if not texts:
        known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
        return Column(name, float(known.mean()), float(known.std()) or 1.0)
    common = sorted(index for index, _ in Counter(values.tolist()).most_common(_MOST_CATEGORIES))
    return Column(name, categories=[texts[index] for index in common], as_written=as_written)


def _notes(columns: Columns, target: Read, inputs: Mapping[str, Read]) -> Iterator[str]:
    if columns.copies:
        yield f"{columns.copies:,} rows repeat an earlier one. Equal rows are on one side of the split"
    for name, reason in columns.left_out.items():
        if reason == COUNTER:
            yield f"{name!r} counts the rows and was left out; --use {name} keeps it"
    for name, (values, texts) in inputs.items():
        if _tell_the_same(values, target[0], bool(texts or target[1])):
            yield f"{name!r} gives away {columns.target.name!r}; unless that is meant, say --ignore {name}"


def _tell_the_same(a: Array, b: Array, one_to_one: bool) -> bool:
    """Whether each value of one goes with one value of the other. Two numbers must lie on a line."""
    if one_to_one:
        kinds = len(np.unique(b))
        return len(np.unique(a)) == kinds and len(np.unique(np.nan_to_num(a) + 1j * b)) == kinds
    a, b = a - a.mean(), b - b.mean()
    return abs(a @ b) > 0.99999 * np.linalg.norm(a) * np.linalg.norm(b)
