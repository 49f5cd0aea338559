"""A running lesson: its flags, its data, its pictures, what it points out, and its exercises."""

import argparse
import io
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from minigrad import backend
from minigrad.course import checks
from minigrad.course.checks import CORRECT, WRONG, Verdict, checks_in, solutions_to
from minigrad.data.dataset import Dataset, Split
from minigrad.data.download import fetch, is_cached
from minigrad.data.loading import load
from minigrad.guards.arguments import UsageError
from minigrad.viz.style import Figure, save

T = TypeVar("T")

SURPRISE = "Not so in this run:"


class _Passed(int):
    """1 or 0, for an `if`. A notebook would show a bare True or False below the verdict."""

    def _ipython_display_(self) -> None:
        pass


class Lesson:
    """Reads the command line and seeds minigrad. In a notebook pass the flags: `Lesson(7, ["--full"])`."""

    def __init__(self, number: int, flags: Sequence[str] | None = None) -> None:
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        self.number, self._notebook, self._parser = number, hasattr(shell, "kernel"), _parser()
        args = self._parser.parse_args([] if flags is None and self._notebook else flags)
        self.quick: bool = args.quick
        self.full: bool = args.full
        self.data: str | None = args.data
        self.device: str = args.device
        self.seed: int = args.seed
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace", line_buffering=True)  # a console may lack Greek
        if self._notebook:  # a cell's file is a scratch file, whose path tells the reader nothing
            warnings.showwarning = lambda message, *_, **__: self._say(f"note: {message}")
            warnings.filterwarnings("ignore", "IProgress")  # tqdm asks for widgets, which no lesson uses
        with self.input_errors():
            backend.module_for(self.device)
            backend.manual_seed(self.seed)
        self.rng = np.random.default_rng([self.seed, number])
        self._solutions = solutions_to(number) if args.solutions else None

    def pick(self, quick: T, usual: T, full: T) -> T:
        """The value for --quick, for no flag, or for --full."""
        return quick if self.quick else full if self.full else usual

    def images(self, name: str = "mnist", most: int = 4000, *, download: bool = False) -> Dataset:
        """What --data names, or with --full the data set `name`. Otherwise only `download` downloads it.

        The packaged digits stand in for MNIST, and for any set that cannot be had. Without --full there
        are at most `most` training images, and a quarter as many test images.
        """
        source = self.data or name
        if not self.data and not self.full and (name == "mnist" or not self._can_have(name, download)):
            source = "sample"
        with self.input_errors():
            data = load(source)
            if not len(data.test):
                raise UsageError(f"{source}: has no test images")
        if not self.full:
            most = min(most, 200) if self.quick else most
            data = replace(data, train=_at_most(data.train, most), test=_at_most(data.test, most // 4))
        print(f"{data.name}: {len(data.train):,} training and {len(data.test):,} test images")
        return data

    def _can_have(self, name: str, download: bool) -> bool:
        if is_cached(name):
            return True
        why = "is not on this machine"
        if download:
            with suppress(ValueError, OSError):
                fetch(name)
                return True
            why += " and could not be downloaded"
        self._say(
            f"The data set {name} {why}, so this run uses the packaged digits in its place. "
            f"`--data {name}` downloads it or says why it cannot, and `--data PATH` reads your copy."
        )
        return False

    def path(self, name: str) -> Path:
        """Where a picture goes: `pictures/`, under the current folder."""
        Path("pictures").mkdir(exist_ok=True)
        return Path("pictures", f"{self.number:02}-{name}")

    def show(self, picture: Figure | Path, name: str = "") -> None:
        """Save a figure as a PNG of this name, or take a finished file. A notebook also shows it."""
        path = picture if isinstance(picture, Path) else self.path(f"{name}.png")
        if not isinstance(picture, Path):
            save(picture, path)
        print(f"Picture: {path}")
        if self._notebook:
            display = sys.modules["IPython.display"]
            display.display(display.Image(filename=str(path)))

    def notice(self, claim: str, holds: Any) -> None:
        """Point something out. Other data, sizes or seeds may prove it wrong, and then this says so."""
        self._say(f"{'Notice:' if holds else SURPRISE} {claim}")

    def exercise(self, answer: T) -> T:
        """Marks what the student is to write. With --solutions, ours takes its place."""
        return answer if self._solutions is None else self._solutions[answer.__name__]  # type: ignore[attr-defined]

    def check(self, answer: Callable[..., Any]) -> int:
        """Try an exercise on random inputs, and say what is wrong with it. That never stops the lesson."""
        name, known = answer.__name__, checks_in(f"lesson_{self.number:02}")
        if name in known:
            verdict = known[name].judge(answer, solutions_to(self.number)[name])
        else:
            verdict = Verdict(WRONG, f"it must keep its name, one of {', '.join(known)}")
        print(f"Exercise {name}: {verdict}")
        return _Passed(verdict.status == CORRECT)

    def yours_or_ours(self, answer: Callable[..., Any]) -> Callable[..., Any]:
        """Check an exercise that the lesson goes on to use. Until it is correct, our solution is returned."""
        return answer if self.check(answer) else solutions_to(self.number)[answer.__name__]

    @contextmanager
    def checking(self, answer: Callable[..., Any]) -> Iterator[None]:
        """For an exercise of your own: report on the calls of `expect` in this block."""
        try:
            yield
        except AssertionError as error:
            verdict = Verdict(WRONG, str(error))
        except Exception as error:
            verdict = checks.failure(error)
        else:
            verdict = Verdict(CORRECT)
        self._say(f"Exercise {answer.__name__}: {verdict}")

    def expect(self, got: Any, wanted: Any, tolerance: float = 1e-6) -> None:
        """Raise an AssertionError unless the shapes agree, and each value does to within `tolerance`."""
        if fault := checks.difference(got, wanted, tolerance):
            values = f"Your answer: {checks.shown(got)}. Right value: {checks.shown(wanted)}"
            raise AssertionError(f"{fault}. {values}")

    @contextmanager
    def input_errors(self) -> Iterator[None]:
        """In a script, a bad file or device gets one line and exit code 2."""
        try:
            yield
        except (ValueError, OSError, backend.DeviceError) as error:
            if self._notebook:
                raise
            self._parser.exit(2, f"{self._parser.prog}: {error}\n")

    def _say(self, text: str) -> None:
        print(textwrap.fill(text, 100, subsequent_indent="    "))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="A lesson of minigrad's course.", allow_abbrev=False)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="run in seconds, too briefly to learn much")
    size.add_argument("--full", action="store_true", help="use a whole data set, and train for longer")
    parser.add_argument("--data", metavar="PATH", help="for lessons on images, a name or a path")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solutions", action="store_true", help="check our solutions in place of yours")
    return parser


def _at_most(part: Split, count: int) -> Split:
    return part.divide(count / len(part))[1] if count < len(part) else part
