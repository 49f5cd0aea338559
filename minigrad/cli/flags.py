"""Flags that several commands share."""

import argparse
import tomllib
from typing import Any

from minigrad.data.tables.dates import ORDERS
from minigrad.data.tables.loading import TARGET_KINDS
from minigrad.data.tables.table import DECIMALS


def add_target(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="read --data as a CSV table, and learn this column")
    add(
        "--target-kind", choices=TARGET_KINDS, help="by default, text and up to ten whole numbers are classes"
    )
    add("--ignore", metavar="A,B", help="leave these columns out")
    add("--use", metavar="A,B", help="keep these columns, which would be left out")
    add("--categories", metavar="A,B", help="read these columns as categories, as for postcodes")
    add("--split", metavar="random|COLUMN", help="test on this column's latest rows (default: of the dates)")
    add("--test", metavar="FILE", help="another table, which holds the test rows")
    add_spelling(parser)


def add_spelling(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--decimal", choices=DECIMALS, help="the table's decimal mark, if it leaves a doubt")
    add("--dates", choices=ORDERS, help="the order of day, month and year, if the table leaves a doubt")
    add("--encoding", metavar="NAME", help="of a table that is not UTF, such as cp1250 or gbk")


def add_settings(parser: argparse.ArgumentParser) -> None:
    words = "change a setting, as in train.lr=0.01"
    parser.add_argument(
        "--set", dest="settings", type=_setting, action="append", metavar="KEY=VALUE", help=words
    )


def _setting(text: str) -> tuple[str, Any]:
    """The value is TOML. Text needs no quotes, and a list no brackets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"needs KEY=VALUE, as in train.lr=0.01, not {text!r}")
    for form in (value, f"[{value}]", value.lower(), f"0{value}"):
        try:
            return key, tomllib.loads(f"value = {form}")["value"]
        except (ValueError, RecursionError):
            continue
    return key, value
