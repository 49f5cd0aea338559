"""Print a finished run's answer for each picture, or for each row of a table."""

import argparse

from minigrad import experiments
from minigrad.train.run_folders.folder import RunFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="pictures, such as PNG or JPEG, or a CSV table"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--invert", action="store_true", help="swap dark and light in each picture")
    parser.add_argument("--target", metavar="COLUMN", help="check that the run has learned this column")


def run(folder: str, files: list[str], device: str, invert: bool, target: str | None) -> None:
    if target is not None or RunFolder(folder).load_metrics().data.columns:
        for file in files:
            for answer in experiments.predict_table(folder, file, device, target=target):
                print(f"{answer[0]}\t{answer[1]:.4f}" if isinstance(answer, tuple) else f"{answer:.9g}")
        return
    results = experiments.predict(folder, files, device, invert=invert)
    for file, (name, probability) in zip(files, results, strict=True):
        print(f"{file}\t{name}\t{probability:.4f}")
