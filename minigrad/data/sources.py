"""The files under a path, whether in folders or archives, each judged by its first bytes.

Archives are read in memory. Nothing is ever unpacked to disk, so no member's name can do harm.
"""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from minigrad.guards.arguments import UsageError

MAX_FILE_BYTES = 2 << 30  # one file, unpacked
MAX_TOTAL_BYTES = 8 << 30  # all that archives hold, and a data set's pixels
MAX_FILES = 1_000_000
MAX_FOLDER_DEPTH = 32
MAX_NESTING = 3  # archives within archives, and compression within compression

_HEAD = 1 << 12
_LITTER = re.compile(r"\..*|__macosx|thumbs\.db|desktop\.ini|\$recycle\.bin|@eadir|~\$.*", re.IGNORECASE)
_PACKED: dict[bytes, Any] = {rb"\x1f\x8b\x08": gzip.open, rb"BZh[1-9]": bz2.open, rb"\xfd7zXZ\0": lzma.open}
_KINDS = {
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar",
    "idx": rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]",
    "npy": rb"\x93NUMPY",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0\0\0\0|RIFF.{4}WEBP|P[1-6]\s+[#\d]"
    rb"|II[*+]\0|MM\0[*+]",
    "pickle": rb"\x80[\x02-\x05]|\(dp\d|\}q[\0\x01]",
    "web page": rb"(\xef\xbb\xbf)?\s*<(?i:!doctype|html|head|body|\?xml|h1|title|error)",
    "Git LFS pointer": rb"version https://git-lfs",
    "empty file": rb"\Z",
    "text": rb"\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x19]*\Z",
}
_FOREIGN = {  # sound files of other programs, by their endings. Many of them are zip archives inside
    r"xls[xmb]?|ods|numbers": "a spreadsheet; save its sheet as CSV",
    r"parquet|feather|arrow|sav|dta|sas7bdat|rds|rdata|sqlite3?": "another program's table; save it as CSV",
    r"pth?|ckpt": "a PyTorch file; save its images and labels with numpy.savez, or its table as CSV",
    r"h5|hdf5|mat": "an HDF5 or MATLAB file; save its images and labels with numpy.savez, or a table as CSV",
    r"docx?|pptx?|od[tp]|pdf|whl": "a document or a program; save the table in it as CSV",
}


class BadData(UsageError):
    """Its message starts with the file's name."""


@dataclass(eq=False)
class File:
    label: str  # for messages
    parts: tuple[str, ...]  # its path below the one given; an archive counts as a folder
    size: int  # as stored
    opener: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return self.parts[-1]

    def error(self, cause: str) -> BadData:
        return BadData(f"{self.label}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, without any gzip, bzip2 or xz around it."""
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.opener())
                for _ in range(MAX_NESTING + 1):
                    start = stream.read(6)
                    stream.seek(0)
                    unpack = next((f for magic, f in _PACKED.items() if re.match(magic, start)), None)
                    if unpack is None:
                        yield stream
                        return
                    stream = stack.enter_context(unpack(stream))
                raise self.error(f"is compressed more than {MAX_NESTING} times over, which is the limit")
        except (BadData, MemoryError):
            raise
        except Exception as error:  # each kind of archive and compression has errors of its own
            reason = getattr(error, "strerror", None)
            cause = f"cannot be read: {reason}" if reason else f"is cut short or damaged ({error})"
            raise self.error(cause) from error

    def read(self, most: int | None = None) -> bytes:
        """All of the content, or its first `most` bytes."""
        if most is None:
            self.check_size(self.size)
        left, chunks = MAX_FILE_BYTES + 1 if most is None else most, []
        with self.open() as stream:
            while left and (chunk := stream.read(min(left, 1 << 24))):
                chunks.append(chunk)
                left -= len(chunk)
        self.check_size(sum(map(len, chunks)))
        return b"".join(chunks)

    def check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise self.error(
                f"takes {size:,} bytes or more unpacked, and the limit for a file is {MAX_FILE_BYTES:,}"
            )

    @cached_property
    def kind(self) -> str:
        try:
            head = self.read(_HEAD)
        except BadData:
            return "damaged"
        kind = next((kind for kind, magic in _KINDS.items() if re.match(magic, head, re.DOTALL)), "binary")
        foreign = (what for end, what in _FOREIGN.items() if re.search(rf"\.({end})$", self.name.lower()))
        return next(foreign, kind) if kind in ("zip", "pickle", "binary") else kind

    def not_what_it_should_be(self, expected: str) -> BadData:
        head = self.read(60)  # a damaged file raises its own error here
        holds = {"web page": "an HTML web page, as a failed download leaves", "text": f"text ({head!r})"}
        holds |= {what: what for what in _FOREIGN.values()}
        found = holds.get(self.kind, f"a file of another kind: {self.kind}")
        return self.error(f"should be {expected}, but is {found}")


def on_disk(path: Path, parts: tuple[str, ...] | None = None) -> File:
    size = path.stat().st_size if path.exists() else 0
    return File(str(path), parts or (path.name,), size, lambda: path.open("rb"))


@contextmanager
def listing(path: Path) -> Iterator[list[File]]:
    """All files under a path, in an order that ignores case. Their archives stay open for the block."""
    if not path.is_dir() and not path.is_file():
        raise BadData(f"{path}: is neither a file nor a folder")
    with ExitStack() as archives:
        search = _Search(path, archives)
        files = search.opened(list(search.walk(path, (), ())) if path.is_dir() else [on_disk(path)], 0)
        yield sorted(files, key=lambda file: ([part.casefold() for part in file.parts], file.parts))


@dataclass
class _Search:
    """It counts what it finds, to stop at the limits."""

    path: Path
    stack: ExitStack
    files: int = 0
    bytes: int = 0

    def walk(self, folder: Path, parts: tuple[str, ...], above: tuple[Path, ...]) -> Iterator[File]:
        if folder.resolve() in above:  # a link that leads back up
            return
        try:
            children = sorted(folder.iterdir())
        except OSError as error:
            raise BadData(f"{folder}: cannot be read: {error.strerror}") from error
        for child in children:
            if not _LITTER.fullmatch(child.name):
                self._count(str(child), len(parts), 0)
                if child.is_dir():
                    yield from self.walk(child, (*parts, child.name), (*above, folder.resolve()))
                elif child.is_file() or not child.exists():  # a broken link is reported if it is needed
                    yield on_disk(child, (*parts, child.name))

    def opened(self, files: list[File], nesting: int) -> Iterator[File]:
        """These files, with each archive replaced by its members unless they lie unpacked beside it."""
        present = {file.parts for file in files}
        for file in files:
            if file.kind not in ("zip", "tar"):
                yield file
                continue
            if nesting >= MAX_NESTING:
                raise file.error(f"is an archive nested more than {MAX_NESTING} deep, which is the limit")
            members = list(self._zip(file) if file.kind == "zip" else self._tar(file))
            inside, here = [m.parts[len(file.parts) :] for m in members], file.parts[:-1]
            places = here, (*here, file.name.partition(".")[0])
            if not any(all((*place, *path) in present for path in inside) for place in places):
                yield from self.opened(members, nesting + 1)

    def _zip(self, file: File) -> Iterator[File]:
        with file.open() as stream:
            packed = isinstance(stream, (gzip.GzipFile, bz2.BZ2File, lzma.LZMAFile))
            source = io.BytesIO(file.read()) if packed else self.stack.enter_context(file.opener())
            archive = self.stack.enter_context(zipfile.ZipFile(source))
        for info in archive.infolist():
            is_folder = info.filename.endswith(("/", "\\"))
            if not is_folder and (member := self._member(file, info.filename, info.file_size)):
                member.opener = partial(archive.open, info)
                yield member

    def _tar(self, file: File) -> Iterator[File]:
        contents: dict[str, bytes] = {}
        members = []
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for info in archive:
                member = self._member(file, info.name, info.size)
                if member and info.isfile():
                    contents[posixpath.normpath(info.name)] = archive.extractfile(info).read()  # type: ignore[union-attr]
                if member and (info.isfile() or info.islnk() or info.issym()):
                    folder = posixpath.dirname(info.name) if info.issym() else ""
                    members.append((member, posixpath.join(folder, info.linkname or info.name)))
            # tarfile stops without a word at a damaged header. A whole archive ends in zeros.
            if stream.tell() != archive.offset + tarfile.BLOCKSIZE or any(stream.read(1 << 20)):
                raise EOFError("the archive ends too early")
        for member, target in members:
            if (target := posixpath.normpath(target)) not in contents:
                raise member.error("is a link to something outside the archive")
            member.size, member.opener = len(contents[target]), partial(io.BytesIO, contents[target])
            yield member

    def _member(self, archive: File, name: str, size: int) -> File | None:
        parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
        member = File(f"{archive.label}/{'/'.join(parts)}", archive.parts + parts, size, io.BytesIO)
        if ".." in parts:
            raise member.error("has a name that leads outside its archive")
        member.check_size(size)
        self._count(member.label, len(parts), size)
        return member if parts and not any(map(_LITTER.fullmatch, parts)) else None

    def _count(self, label: str, depth: int, size: int) -> None:
        self.files, self.bytes = self.files + 1, self.bytes + size
        if depth > MAX_FOLDER_DEPTH:
            raise BadData(f"{label}: lies more than {MAX_FOLDER_DEPTH} folders deep, which is the limit")
        if self.files > MAX_FILES or self.bytes > MAX_TOTAL_BYTES:
            raise BadData(
                f"{self.path}: is over the limit of {MAX_FILES:,} files or {MAX_TOTAL_BYTES:,} unpacked bytes"
            )
