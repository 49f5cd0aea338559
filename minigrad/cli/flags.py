"""Flags that several commands share."""

import argparse
import tomllib
from typing import Any


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, as in train.lr=0.01",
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
