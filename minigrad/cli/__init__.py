"""The `minigrad` command. Each subcommand has a file, whose `run` gets its flags by name."""

import argparse
import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from minigrad._version import __version__
from minigrad.backend import DeviceError
from minigrad.cli import compare, devices, export, grade, lessons, play, plot, predict, reproduce, train
from minigrad.guards.arguments import UsageError
from minigrad.ranks import ALONE, join
from minigrad.train.guards import TrainingDiverged

__all__ = ["main"]

_WRONG_PATH = {errno.ENOENT, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP}
_WRONG_PATH |= {errno.EACCES, errno.EPERM, errno.EROFS}
_LONGEST = 1000  # letters in a message


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit code: 0, 1 for work that failed, 2 for a mistake in the command, 130 for Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console may lack some letters
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    ranks = ALONE
    try:
        ranks = join()
        flags = vars(_parser().parse_args(argv))
        command = flags.pop("command")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: (
                print(f"note: {_one_line(str(message))}") if ranks.leads else None
            )
            if command in (train, reproduce):  # all ranks take part
                command.run(**flags, ranks=ranks)
            elif ranks.leads:
                return command.run(**flags) or 0
    except (Exception, KeyboardInterrupt) as error:
        message, code = _explained(error)
        reports = ranks.give_up(code)
        if message is None:
            raise
        if isinstance(error, BrokenPipeError):  # as after `| head`; Python would complain again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        elif reports:
            who = "minigrad" if ranks.leads else f"minigrad, rank {ranks.rank}"
            print(f"{who}: {_one_line(message)}", file=sys.stderr)
        return code
    return 0


def _parser() -> _Parser:
    parser = _Parser(prog="minigrad", description="Train networks that learn their own activation functions.")
    parser.add_argument("--version", action="version", version=f"minigrad {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in (train, compare, plot, predict, export, reproduce, lessons, grade, play, devices):
        name, about = command.__name__.rpartition(".")[2], command.__doc__
        subparser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command)
    return parser


def _one_line(message: str) -> str:
    """A message may quote input of any length. Its start names the cause, and its end says what to do."""
    line = " ".join(message.splitlines())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST // 2]} ... {line[-_LONGEST // 2 :]}"


def _explained(error: BaseException) -> tuple[str | None, int]:
    """One line and an exit code. A fault of our own gets no line, and keeps its traceback."""
    if isinstance(error, (UsageError, DeviceError)):
        return str(error), 2
    if isinstance(error, TrainingDiverged):
        return str(error), 1
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return message, 2 if error.errno in _WRONG_PATH else 1
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller train.batch_size, data.resize or model", 1
    if isinstance(error, KeyboardInterrupt):
        return "interrupted; to go on, repeat the command (for train, with --resume and its --out)", 130
    return None, 1
