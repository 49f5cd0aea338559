"""Keeping a process to its own files, with Linux's Landlock. That needs no root, and children inherit it."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from minigrad.course.copies import COURSE

# The numbers of the system calls, and the bits of the rights, are those of Linux's headers.
_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_RUN, _WRITE, _READ, _LIST, _MAKE_DEVICE, _TRUNCATE = 1, 2, 4, 8, 1 << 6 | 1 << 11, 1 << 14
_NO_NEW_PRIVILEGES, _NO_SIGNALS_OUT = 38, 2

_PROGRAMS = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "etc", "pyvenv.cfg"]
_SYSTEM = ["/proc", "/sys", "/nix/store", "/dev/zero", "/dev/random", "/dev/urandom"]


def can_confine() -> bool:
    """Before its version 3, which came with Linux 6.2, Landlock lets a process empty any file."""
    return _version() >= 3


def software() -> set[Path]:
    """Where Python, its packages and the system's programs lie. The user's own folders are not among them."""
    main, own = sys.modules["__main__"], {Path.cwd().resolve()}
    if not getattr(main, "__spec__", None) and hasattr(main, "__file__"):  # a script
        own.add(Path(str(main.__file__)).resolve().parent)
    searched = [*sys.path, *os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)]
    prefixes = ["/", "/usr", "/usr/local", sys.prefix, sys.base_prefix]
    paths = [Path(prefix, name) for prefix in prefixes for name in _PROGRAMS]
    paths += [*map(Path, _SYSTEM), Path(__file__).parents[1], COURSE]
    return {path.resolve() for path in paths} | ({Path(path).resolve() for path in searched} - own)


def confine(writable: Iterable[Path], readable: Iterable[Path], hidden: set[Path]) -> None:
    """For good, in this thread and all that it starts. Of two paths above a file, the nearer one decides."""
    if (version := _version()) < 1:
        return
    known = (1 << {1: 13, 2: 14}.get(version, 15)) - 1  # all rights to files that this kernel has
    limits = struct.pack("QQQ", known, 0, _NO_SIGNALS_OUT if version >= 6 else 0)
    rules = _call("syscall", _CREATE, limits, len(limits), 0)

    def allow(path: Path, rights: int) -> None:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            rights &= known if path.is_dir() else known & (_RUN | _WRITE | _READ | _TRUNCATE)
            if rights:
                handle = os.open(path, os.O_PATH)
                _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", rights, handle), 0)
                os.close(handle)

    for root in readable:
        allow(root, _LIST)  # Python lists a folder to import from it
        for path in _around(hidden, root):
            allow(path, _RUN | _READ)
    for path in [*writable, Path(os.devnull)]:
        allow(path, ~_MAKE_DEVICE)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT, rules, 0)
    os.close(rules)


def _around(hidden: set[Path], path: Path) -> Iterator[Path]:
    """Landlock can only allow. So a folder with something hidden in it is allowed entry by entry."""
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield path
    elif path not in hidden:
        for entry in path.glob("*"):
            if not entry.is_symlink():  # a rule would go to its target
                yield from _around(hidden, entry)


def _version() -> int:
    with suppress(OSError):
        return _call("syscall", _CREATE, None, 0, 1) if sys.platform == "linux" else 0
    return 0


def _call(function: str, *arguments: Any) -> int:
    call = getattr(ctypes.CDLL(None, use_errno=True), function)
    if (result := call(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))) < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
