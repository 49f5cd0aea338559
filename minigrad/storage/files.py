"""Writing files so that nothing is lost, and checking the version of those that we read.

minigrad replaces or deletes only what it wrote, and a name alone proves nothing.

- Where we choose the names, a `Folder` lists each file that we wrote with the hash of its bytes.
- Where the user names one file, `write_file` replaces it only if its content is of the kind that we write.

An empty file holds nothing to lose. A link is always the user's. Other line ends, as git may give a file,
are no edit.
"""

import errno
import hashlib
import itertools
import os
import re
import secrets
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from minigrad.guards.arguments import UsageError
from minigrad.storage import upgrades

FORMAT_VERSION = 4  # of recipes, metrics and tensor files alike
PICTURE_MARK = "Drawn by minigrad, which may draw it again"  # in the metadata of our figures and animations

Kind: TypeAlias = Callable[[Path], Any]  # is this file one that we write? It may raise on others

_LIST_TITLE = b"# The files that minigrad wrote here, with their hashes. A file's last line counts."
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds between the tries on a file that is open elsewhere
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP}


def write_file(path: Path, content: bytes, kind: Kind | None = None) -> None:
    """Write one file that the user named. Without a `kind`, it must be new."""
    check_file(path, kind)
    write_atomically(path, content)


def check_file(path: Path, kind: Kind | None) -> None:
    """Refuse as `write_file` would, so that a caller can do so before its work."""
    if not is_free(path, kind):
        what = "a link" if path.is_symlink() else "a folder" if path.is_dir() else "not what minigrad wrote"
        raise UsageError(f"{path}: is {what}, so it stays. Move or delete it, or write to another place")


def is_free(path: Path, kind: Kind | None) -> bool:
    """The one rule: may we write under this name?"""
    return not os.path.lexists(path) or is_of(lambda file: not file.stat().st_size, path) or is_of(kind, path)


def is_of(kind: Kind | None, path: Path) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return kind is not None and path.is_file() and not path.is_symlink() and bool(kind(path))
    return False


def is_picture(path: Path) -> bool:
    return PICTURE_MARK.encode() in path.read_bytes()


def is_picture_of_any_format(path: Path) -> bool:
    """Only for a folder without a list, whose other files show that it is ours."""
    return is_picture(path) or upgrades.is_unmarked_picture(path.read_bytes(), path.suffix)


def set_aside(path: Path, word: str) -> Path:
    """Free a name without losing its file: `a.py` becomes `a.WORD-1.py`."""
    names = (path.with_stem(f"{path.stem}.{word}-{number}") for number in itertools.count(1))
    free = next(name for name in names if not os.path.lexists(name))
    _once_closed(path, lambda: path.rename(free))
    return free


class Folder:
    """A folder that knows which of its files are ours. One that was edited since is the user's.

    A folder may lack the list, as a copy without hidden files does. If the file named `proof`
    is there and of its kind, the list starts with each file that is of its kind in `kinds`.
    """

    def __init__(self, path: str | Path, kinds: Mapping[str, Kind] | None = None, proof: str = "") -> None:
        self.path, self._kinds, self._proof = Path(path), kinds or {}, proof
        self._list = self.path / ".minigrad-files"

    def owns(self, file: Path) -> bool:
        def is_listed(file: Path) -> bool:
            hashes = self._hashes()[self._name(file)]
            return any(_hash(content) in hashes for content in _with_any_line_ends(file.read_bytes()))

        return is_of(is_listed, file)

    def owned(self) -> list[Path]:
        return [self.path / name for name in self._hashes() if self.owns(self.path / name)]

    def check(self, files: Iterable[Path]) -> None:
        """Refuse, by name, if one of these is there and not ours."""
        check_file(self._list, lambda file: _LIST_TITLE.startswith(file.read_bytes()[: len(_LIST_TITLE)]))
        for file in files:
            check_file(file, self.owns)

    def write(self, file: Path, content: bytes) -> None:
        with self._replacing(file, _hash(content)):
            write_atomically(file, content)

    def move_in(self, file: Path, source: "Folder") -> None:
        """Take the file of this name from another folder. It is ours here if it was ours there."""
        theirs = source.path / self._name(file)
        with self._replacing(file, _hash(theirs.read_bytes()) if source.owns(theirs) else ""):
            _once_closed(theirs, lambda: os.replace(theirs, file))

    def remove(self, files: Iterable[Path]) -> None:
        """Delete those of these that are ours."""
        for file in filter(self.owns, files):
            with self._replacing(file, ""):
                _once_closed(file, file.unlink)

    def dissolve(self) -> None:
        """Delete all that is ours, and then the folder, unless the user has something in it."""
        self.check([])
        self.remove(self.owned())
        self._sweep()
        self._list.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other runs out. The system drops the lock when a process dies."""
        import filelock

        with ExitStack() as held:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                # A soft lock is a file, which would outlive a kill and keep the next run out.
                held.enter_context(filelock.FileLock(self.path / ".lock", timeout=0, fallback_to_soft=False))
            except filelock.Timeout as error:
                raise UsageError(f"{self.path}: another run is writing to this folder") from error
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise UsageError(f"{self.path}: cannot be used as a folder: {error.strerror}") from error
                warnings.warn(
                    f"{self.path}: this file system has no locks; start no other run here", stacklevel=1
                )
            self._sweep()
            yield

    def recognised(self) -> list[Path]:
        """Our files in a folder that has no list."""
        found = [name for name, kind in self._kinds.items() if is_of(kind, self.path / name)]
        return [self.path / name for name in found] if self._proof in found else []

    @cached_property
    def _inherited(self) -> dict[str, str]:
        return {self._name(file): _hash(file.read_bytes()) for file in self.recognised()}

    def _listed(self) -> dict[str, str]:
        """Each name's hashes. A line that a full disk has cut short lacks its semicolon."""
        text = self._list.read_text("utf-8", "replace") if self._list.is_file() else ""
        return dict(re.findall(r"^(.+)\t([0-9a-f ]*);$", text, re.MULTILINE))

    def _hashes(self) -> dict[str, str]:
        return self._listed() or self._inherited

    @contextmanager
    def _replacing(self, file: Path, new: str) -> Iterator[None]:
        """Meanwhile the list has the old hashes and the new one, so it is right wherever a kill comes."""
        self.check([file])
        name, inherited = self._name(file), {} if self._listed() else self._inherited
        self._append({**inherited, name: f"{self._hashes().get(name, '')} {new}"}, durably=True)
        yield
        self._append({name: new})

    def _append(self, hashes: Mapping[str, str], durably: bool = False) -> None:
        """Lines are only ever added, so that `plot` and a run can write to one folder at once."""
        lines = "".join(f"\n{name}\t{value};" for name, value in hashes.items()).encode()
        with _making(self._list), open(self._list, "ab") as file:
            file.write(_LIST_TITLE[file.tell() :] + lines)
            file.flush()
            if durably:
                os.fsync(file.fileno())

    def _sweep(self) -> None:
        """Delete what a process was writing when it was killed."""
        for partial in self.path.glob(f".minigrad-{'[0-9a-f]' * 16}.partial"):
            with suppress(FileNotFoundError, PermissionError):  # a `plot` may be writing it still
                partial.unlink()

    def _name(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix()


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside the file, then rename. A kill or a full disk leaves the former file whole.

    It does not ask whose file that is. `write_file` and `Folder.write` do.
    """
    partial = path.with_name(f".minigrad-{secrets.token_hex(8)}.partial")
    try:
        with _making(path):
            with open(partial, "xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _once_closed(path, lambda: os.replace(partial, path))
    finally:
        with suppress(OSError):  # where nothing could be written, the first error says why
            partial.unlink()


def _once_closed(path: Path, change: Callable[[], Any]) -> None:
    """Windows neither renames, replaces nor deletes a file that is open, even for a virus scan."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return change()
        time.sleep(pause)
    try:
        change()
    except PermissionError as error:
        why = "it is read-only, or open in another program, so it stays as it was. Close it, and try again"
        raise PermissionError(errno.EACCES, why, str(path)) from error


@contextmanager
def _making(path: Path) -> Iterator[None]:
    """Make the file's folder, and let any error in the block name the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _with_any_line_ends(content: bytes) -> Iterator[bytes]:
    yield content
    yield (plain := content.replace(b"\r\n", b"\n"))
    yield plain.replace(b"\n", b"\r\n")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error


def check_version(path: Any, version: Any) -> None:
    if not str(version).isdecimal() or int(version) < 1:
        raise UsageError(f"{path}: format_version must be a whole number from 1 up, not {version!r}")
    if int(version) > FORMAT_VERSION:
        raise UsageError(
            f"{path}: has format version {version}, from a newer minigrad; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade minigrad to open it"
        )
