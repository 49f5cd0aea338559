"""Time minigrad against its peers. With no rows named, run them all."""

import argparse
import json
import statistics
import subprocess
import sys
from importlib.util import find_spec
from typing import Any

from benchmarks import report, steps
from benchmarks.networks import ROWS
from benchmarks.tiny_ops import LIBRARIES
from minigrad.core.threads import cores

EXTRAS = ("tiny-ops", "scaling")


def output_of(module: str, *arguments: str, threads: int) -> Any:
    command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    return json.loads(subprocess.check_output(command, env=steps.environment(threads)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join([*ROWS, *EXTRAS]))
    parser.add_argument("--threads", type=int, default=len(cores()))
    parser.add_argument("--turns", type=int, default=6, help="how often each side is timed")
    parser.add_argument("--seconds", type=float, default=0.7, help="the length of a turn")
    parser.add_argument(
        "--publish", action="store_true", help="store these rows, and rewrite the docs from them"
    )
    args = parser.parse_args()
    if unknown := set(args.rows) - {*ROWS, *EXTRAS}:
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    results: dict[str, Any] = {"machine": steps.machine(args.threads), "steps": {}}
    libraries = [name for name in LIBRARIES if find_spec(name)]
    for row in args.rows or [*ROWS, *EXTRAS]:
        print(f"running {row}", file=sys.stderr)
        if row == "scaling":
            results[row] = output_of("scaling", threads=args.threads)
        elif row == "tiny-ops":
            turns = [
                [output_of("tiny_ops", name, threads=args.threads) for name in libraries]
                for _ in range(args.turns)
            ]
            results[row] = dict(zip(libraries, map(statistics.median, zip(*turns, strict=True)), strict=True))
        else:
            difference = steps.check(row, args.threads)
            results["steps"][row] = steps.compare(
                row, args.threads, args.turns, args.seconds, ROWS[row].peers
            ) | {"difference": difference}
    print("\n\n".join(report.sections([results]).values()))
    if args.publish:
        report.publish(results)


if __name__ == "__main__":
    main()
