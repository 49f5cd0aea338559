"""What `--data` and `--target` name: images, or a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minigrad.data.dataset import Dataset
from minigrad.data.loading import NAMES as IMAGES
from minigrad.data.loading import load
from minigrad.data.readers.parts import FOR_TABLES
from minigrad.data.sources import BadData
from minigrad.data.tables.columns import Columns
from minigrad.data.tables.dates import is_date
from minigrad.data.tables.loading import PACKAGED, load_table
from minigrad.data.tables.numerals import fold
from minigrad.data.tables.table import Table, is_frame
from minigrad.guards.arguments import UsageError
from minigrad.train.recipes.recipe import DataSettings

NAMES = (*IMAGES, *PACKAGED)  # the data sets that need no path


def is_table(source: Any, target: str | None) -> bool:
    return target is not None or is_frame(source) or source in PACKAGED


def load_data(
    source: Any, table: Mapping[str, Any], spec: DataSettings, stored: Columns | None = None
) -> Dataset:
    """`table` holds options of `load_table`. `stored` are the columns of a run that is resumed."""
    given = {name: value for name, value in table.items() if value is not None}
    if stored and stored.test_file and "test" not in given:
        raise UsageError(f"this run was tested on '{stored.test_file}'; pass its path with --test again")
    # Other options decide anew, unless the run is from before format 4, whose rules were others.
    goes_on = stored and (given.keys() <= {"target", "test"} or stored.ranked_by_model)
    if stored and goes_on and fold(str(given.get("target", stored.target.name))) == fold(stored.target.name):
        given |= {"target": stored.target.name, "stored": stored}
    if is_table(source, given.get("target")):
        shares: Any = {"test": spec.test, "validation": spec.validation, "seed": spec.split_seed}
        return load_table(source, **shares | given)
    if given:
        flag = next(iter(given)).replace("kind", "target-kind")
        raise UsageError(f"--{flag} needs --target, the column to learn")
    try:
        return load(source, resize=spec.resize or None, test=spec.test, seed=spec.split_seed)
    except BadData as error:
        if FOR_TABLES not in str(error) or not (columns := _columns_of(source)):
            raise
        cause = str(error).partition(": ")[2].replace(f". {FOR_TABLES}", "")
        raise BadData(
            f"{source}: for a table, name the column to learn with --target. Its columns are {columns}. "
            f"(As images it cannot be read: it {cause})"
        ) from error


def _columns_of(source: str | Path) -> str:
    try:
        return Table.read(source).listed()
    except BadData:  # it is no CSV
        return ""


def describe(data: Dataset, folded: bool = False) -> str:
    """With `folded`, a table's rows will be split anew for each fold."""
    if (columns := data.columns) is None:
        shape = "x".join(map(str, data.train.images.shape[1:]))
        return f"{data.name}: {len(data.train):,} training and {len(data.test):,} test images, {shape}"
    train, validation, test = map(len, data.parts().values())
    sizes = f"{train:,} training, {validation:,} validation and {test:,} test"
    sizes = f"{train + validation + test:,}" if folded else sizes
    split = f"the test rows are those of {columns.test_file}" if columns.test_file else "at random"
    if (name := columns.split) is not None:
        later = "each fold is later than the rows that it trains on" if folded else _latest(data.test, name)
        split = f"by {name or 'the dates'}, so {later}. --split random deals them by chance"
    return f"{data.name}: {sizes} rows\n  split: {split}\n{columns.describe()}"


def _latest(test: Any, name: str) -> str:
    if not len(rows := test.numbers):
        return "the latest rows validate"
    first = test.source.table.texts(name)[rows[test.source.times[rows].argmin()]]
    return f"the test rows are the {'latest' if is_date(first) else 'highest'}, from {first} on"
