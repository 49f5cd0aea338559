"""Writing files so that a crash loses nothing, and checking the version of those that we read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

FORMAT_VERSION = 2  # of recipes, metrics and tensor files alike


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside the file, then rename. A kill or a full disk leaves the former file whole."""
    partial = partial_path(path)
    try:
        with open(partial, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):  # where nothing could be written, the error above says why
            partial.unlink()


def partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from error


def check_version(path: Any, version: Any) -> None:
    if not str(version).isdecimal() or int(version) < 1:
        raise ValueError(f"{path}: format_version must be a whole number from 1 up, not {version!r}")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path}: has format version {version}, from a newer minigrad; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade minigrad to open it"
        )
