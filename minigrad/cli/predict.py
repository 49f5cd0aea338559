"""Print a finished run's answer for each picture, or for each row of a table."""

import argparse
import math
from typing import Any

from minigrad import experiments
from minigrad.cli.flags import add_spelling
from minigrad.experiments.table_prediction import answers_by_line, as_text
from minigrad.train.run_folders.folder import RunFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="pictures, such as PNG or JPEG, or a CSV table"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--invert", action="store_true", help="swap dark and light in each picture")
    parser.add_argument("--target", metavar="COLUMN", help="check that the run has learned this column")
    add_spelling(parser)


def run(folder: str, files: list[str], device: str, invert: bool, **table: str | None) -> None:
    columns = RunFolder(folder).load_metrics().data.columns
    if columns or any(table.values()):
        for file in files:
            for line, answer in answers_by_line(folder, file, device, **table).items():
                _print(f"{file}:{line}" if len(files) > 1 else str(line), answer, columns)
        return
    for file, answer in zip(files, experiments.predict(folder, files, device, invert=invert), strict=True):
        _print(file, answer)


def _print(place: str, answer: tuple[str, float] | float, columns: Any = None) -> None:
    if isinstance(answer, tuple):
        shown = f"{as_text(answer[0])}\t{answer[1]:.4f}"
    else:  # enough digits for a millionth of the target's spread, however far the answer is from 0
        digits = 7 + math.log10(1 + abs(answer) / columns.target.spread)
        shown = f"{answer:.{int(min(max(digits, 9), 17))}g}"
    print(f"{as_text(place)}\t{shown}")
