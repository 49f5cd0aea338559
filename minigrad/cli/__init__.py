"""The `minigrad` command. Each subcommand has a file, which only turns flags into a call."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from minigrad._version import __version__
from minigrad.backend import DeviceError
from minigrad.cli import plot, predict, train
from minigrad.train.loop import TrainingDiverged

__all__ = ["main"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit code: 0, 1 for a run that failed, 2 for a mistake in the command, 130 for Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                errors="backslashreplace", line_buffering=True
            )  # a console may lack some letters
    parser = _Parser(prog="minigrad", description="Train networks that learn their own activation functions.")
    parser.add_argument("--version", action="version", version=f"minigrad {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in (train, plot, predict):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    try:
        args = parser.parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"note: {message}")
            args.run(args)
    except (ValueError, DeviceError) as error:
        return _fail(str(error), 2)
    except TrainingDiverged as error:
        return _fail(str(error), 1)
    except OSError as error:
        asked_wrongly = isinstance(
            error, (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError)
        )
        return _fail(
            f"{error.filename}: {error.strerror}" if error.filename else str(error), 2 if asked_wrongly else 1
        )
    except MemoryError:
        return _fail("out of memory; try a smaller train.batch_size, data.resize or model", 1)
    except KeyboardInterrupt:
        return _fail("interrupted; to go on with a run, repeat the command with --resume and its --out", 130)
    return 0


def _fail(message: str, code: int) -> int:
    print(f"minigrad: {' '.join(message.splitlines())}", file=sys.stderr)
    return code
