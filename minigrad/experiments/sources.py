"""What `--data` and `--target` name: images, or a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minigrad.data.columns import Columns
from minigrad.data.dataset import Dataset
from minigrad.data.loading import load
from minigrad.data.readers.parts import FOR_TABLES
from minigrad.data.readers.table import Table
from minigrad.data.sources import BadData
from minigrad.data.tables import PACKAGED, load_table
from minigrad.train.recipes.recipe import DataSettings


def load_data(
    source: str | Path, table: Mapping[str, Any], spec: DataSettings, stored: Columns | None = None
) -> Dataset:
    """`table` holds options of `load_table`. `stored` are the columns of a run that is resumed."""
    given = {name: value for name, value in table.items() if value is not None}
    if stored and given in ({}, {"target": stored.target.name}):  # other options decide anew
        given = {"target": stored.target.name, "stored": stored}
    if "target" in given or source in PACKAGED:
        return load_table(source, **given, test=spec.test, validation=spec.validation, seed=spec.split_seed)
    if given:
        flag = next(iter(given)).replace("kind", "target-kind")
        raise ValueError(f"--{flag} needs --target, the column to learn")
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


def describe(data: Dataset) -> str:
    if data.columns is None:
        shape = "x".join(map(str, data.train.images.shape[1:]))
        return f"{data.name}: {len(data.train):,} training and {len(data.test):,} test images, {shape}"
    sizes = (
        f"{len(data.train):,} training, {len(data.validation or ()):,} validation and {len(data.test):,} test"
    )
    return f"{data.name}: {sizes} rows\n{data.columns.describe()}"
