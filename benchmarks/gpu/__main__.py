"""Test, train and time minigrad on this machine's GPU. Each result is saved as soon as it is there.

Parts that have finished are skipped when you run it again on the same folder.
"""

import argparse
import importlib.util
import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import minigrad
from benchmarks.gpu import report
from benchmarks.gpu.step import ROWS
from minigrad.backend import DeviceError
from minigrad.storage.files import write_atomically
from minigrad.train import devices

ROOT = Path(__file__).parents[2]
_TOY_TESTS = "one_order or (convolution_matches and kernel0) or (updates and float32)"
_TOY_RECIPE = ["--epochs=1,1", "--set=data.limit=40", "--set=model.channels=2", "--set=model.hidden=4"]


class Parts:
    """Runs each part in a process of its own, so that a crash or a slow compiler costs only that part."""

    def __init__(self, folder: Path, seconds: float, device: str, toy: bool) -> None:
        self.folder, self.seconds, self.device, self.toy = folder, seconds, device, toy
        self.deadline = time.monotonic() + seconds

    def part(self, name: str, share: float, *arguments: str) -> None:
        """Run `python ARGUMENTS` for at most this share of all the time."""
        file, log = self.folder / f"{name}.json", self.folder / f"{name}.log"
        if file.exists() and json.loads(file.read_bytes())["status"] == "finished":
            return
        limit, status = min(share * self.seconds, self.deadline - time.monotonic()), "out of time"
        environment = os.environ | {"CUPY_TF32": "0", "MINIGRAD_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}
        with log.open("wb") as output, suppress(subprocess.TimeoutExpired):
            if limit > 1:
                options: Any = {"stdout": output, "stderr": output, "env": environment, "cwd": ROOT}
                code = subprocess.run([sys.executable, *arguments], timeout=limit, **options).returncode
                status = "failed" if code else "finished"
        result = {"status": status, **self._numbers(name, status, log.read_text("utf-8", "replace"))}
        write_atomically(file, json.dumps(result).encode())
        print(f"{name}: {status}" + (f"; see {log}" if status == "failed" else ""), flush=True)

    def _numbers(self, name: str, status: str, log: str) -> dict[str, Any]:
        if name == "tests":
            outcomes = re.findall(r"^tests\S+::.* (PASSED|FAILED|ERROR)\b", log, re.MULTILINE)
            return {outcome.lower(): outcomes.count(outcome) for outcome in ("PASSED", "FAILED", "ERROR")}
        if status != "finished":
            return {}
        if name == "training":
            metrics = json.loads((self.folder / "run" / "metrics.json").read_bytes())
            numbers = {key: metrics[key] for key in ("test_error", "seconds")}
            return {"data": metrics["data"]["name"], "epochs": len(metrics["history"]), **numbers}
        return json.loads(re.findall(r"^\{.*\}$", log, re.MULTILINE)[-1])

    def run(self, cifar: Path | None) -> None:
        toy, device = ["--toy"] * self.toy, f"--device={self.device}"
        if self.device == "cuda":
            self.part(
                "tests",
                0.4,
                "-m",
                "pytest",
                "-v",
                "tests/hardware/test_gpu.py",
                *["-k", _TOY_TESTS] * self.toy,
            )
        for row in ROWS:
            self.part(f"{row}.eager", 0.1, "-m", "benchmarks.gpu.step", row, "eager", device, *toy)
        recipe = _TOY_RECIPE if self.toy else ["cifar-fast", f"--data={cifar.resolve()}"] if cifar else []
        self.part(
            "training",
            0.25,
            "-m",
            "minigrad",
            "train",
            *recipe,
            device,
            f"--out={self.folder / 'run'}",
            "--overwrite",
        )
        for row in list(ROWS)[: 1 if self.toy else None]:  # compiling is slow, so it comes last
            self.part(f"{row}.compiled", 0.3, "-m", "benchmarks.gpu.step", row, "compiled", device, *toy)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="where the results go")
    parser.add_argument("--toy", action="store_true", help="tiny sizes, to try it; without a GPU, on the CPU")
    parser.add_argument(
        "--cifar", type=Path, metavar="PATH", help="train cifar-fast on this copy of CIFAR-10"
    )
    parser.add_argument("--minutes", type=float, default=7.5, help="the time limit (default: %(default)s)")
    args = parser.parse_args()
    try:
        device, hardware = "cuda", devices.describe_gpus()
    except DeviceError as error:
        if not args.toy:
            parser.exit(2, f"{error}. With --toy, this command runs on the CPU.\n")
        device, hardware = "cpu", devices.cpu_name()
    if device == "cuda" and not importlib.util.find_spec("pytest"):
        parser.exit(2, "the GPU tests need pytest: run `pip install pytest`\n")
    if not args.minutes > 0 or (args.cifar and not args.cifar.exists()):
        parser.exit(2, "--minutes must be above 0, and --cifar must name a file or a folder\n")

    machine = {"device": device, "hardware": hardware, "toy": args.toy, "minigrad": minigrad.__version__}
    folder, file = args.folder.resolve(), args.folder / "machine.json"
    if (
        folder.exists()
        and (folder.is_file() or any(folder.iterdir()))
        and not (file.exists() and json.loads(file.read_bytes()) == machine)
    ):
        parser.exit(
            2, f"{args.folder} holds something other than results of this machine and size; name another\n"
        )
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(file, json.dumps(machine).encode())

    Parts(folder, 60 * args.minutes, device, args.toy).run(args.cifar)
    results = report.read(folder)
    print(f"\n{report.as_text(results)}")
    return int(any(part.get("status") == "failed" or part.get("failed") for part in results.values()))


if __name__ == "__main__":
    sys.exit(main())
