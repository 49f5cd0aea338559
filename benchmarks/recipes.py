"""Rewrite the results in docs/recipes.md from the stored runs of the default recipe."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks import pages
from minigrad.experiments.text import markdown_table

RESULTS, PAGE = pages.STORED / "default", pages.DOCS / "recipes.md"
COMMANDS = {
    "demo": "make demo",
    "mnist-fourier": "minigrad train --data mnist",
    "mnist-kaf": "minigrad train --data mnist --activation kaf",
}
_HEADER = "command | validation: stage 1's best | on entering stage 2 | stage 2's best | test error | time"


def stored(name: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{name}.json").read_bytes())


def _line(command: str, run: dict[str, Any]) -> list[str]:
    first, second = run["stages"]
    best_of_first = run["history"][first["best_epoch"] - 1]
    errors = [point["validation_error"] for point in (best_of_first, second["entering"], run)]
    errors.append(run["test_error"])
    return [f"`{command}`", *(f"{error:.2f}" for error in errors), f"{run['seconds']:.0f} s"]


def sections() -> dict[str, str]:
    runs = {command: stored(name) for name, command in COMMANDS.items()}
    machines = sorted(
        {f"{run['environment']['cpu']}, with {run['threads']} threads" for run in runs.values()}
    )
    return {
        "machine": f"Measured on: {'; '.join(machines)}.",
        "results": markdown_table(_HEADER, [_line(command, run) for command, run in runs.items()]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recipes", description=__doc__)
    for name, command in COMMANDS.items():
        parser.add_argument(
            f"--{name}", dest=name, metavar="DIR", help=f"first store this run of `{command}`"
        )
    for name, folder in vars(parser.parse_args()).items():
        if folder:
            run = json.loads(Path(folder, "metrics.json").read_bytes())
            if not run["finished"]:
                parser.error(f"the run in {folder} has not finished")
            pages.store(RESULTS / f"{name}.json", run)
    pages.fill(PAGE, sections())


if __name__ == "__main__":
    main()
