"""Finding the students' files: in one folder, or in the folders and zips from a learning platform."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from minigrad.course.copies import STEPS, UNITS
from minigrad.guards.arguments import UsageError

_CLUTTER = re.compile(r"\.\w.*|__MACOSX|__pycache__|site-packages|Thumbs\.db|desktop\.ini")
# Moodle and Canvas put the student's name and number before the name of a file or a folder.
_OWNER = re.compile(r"(.+?)(?:_(?i:late))?(_\d+)_(?:(assignsubmission_[a-z]+)_?|\d{3,}_)")
_MOST_FILES, _MOST_MB = 1000, 100  # of one student's scripts, notebooks and zips within zips


def files_by_unit(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Copies count too, as Colab, browsers and platforms name them."""
    files, found = sorted(files, key=lambda file: (file.suffix != ".py", len(str(file)), file)), {}
    for label, unit in UNITS.items():
        stem = "engine" if unit == "hunt" else unit if unit in STEPS else f"{label}_.*"
        pattern = rf"(?!\.|test_|.*\.mine-\d)(\D*|.* ){stem}(\W.*)?\.(py|ipynb)"  # `--take` sets aside "mine"
        named = [file for file in files if re.fullmatch(pattern, file.name, re.IGNORECASE)]
        if named:  # `lessons --solutions` puts ours beside the student's own
            found[unit] = [file for file in named if file.parent.parent.name != "solutions"] or named
    return found


def course_in(folder: Path) -> tuple[Path, dict[str, list[Path]]]:
    """The student's folder, and the files of the course that it is, or that an archive has put inside it."""

    def files(path: Path) -> dict[str, list[Path]]:
        return files_by_unit([*path.glob("*"), *path.glob("workshop/*"), *path.glob("hunt/*")])

    here = folder.resolve()
    here = here.parent if here.name == "workshop" and here.is_dir() else here
    found = [files(here)] if files(here) else list(filter(None, map(files, here.glob("*/"))))
    if len(found) != 1:
        held = f"{len(found)} copies of the course" if found else "no lessons and no workshop"
        raise UsageError(f"{folder}: holds {held}; `minigrad lessons` writes one, and `--csv` marks a class")
    return here, found[0]


def students_in(entries: Iterable[Path]) -> dict[str, list[Path]]:
    """What each has handed in, under a name that no other has on any file system."""
    entries = sorted(entries, key=lambda entry: (entry.name.casefold(), entry))
    named = {entry: match for entry in entries if (match := _OWNER.match(entry.name))}
    # A name such as hw_2024_001_ada.zip only looks like Canvas's. So its owner must have handed in a script.
    owners = {m[1] + m[2] for entry, m in named.items() if m[3] or entry.suffix in (".py", ".ipynb")}
    students: dict[str, list[Path]] = {}
    for entry in entries:
        owner = (match := named.get(entry)) and match[1] + match[2]
        name = owner if owner and owner in owners else entry.name if entry.is_dir() else entry.stem
        name = "".join(letter if letter.isprintable() else " " for letter in name)
        name = name.encode()[:200].decode(errors="ignore")  # the feedback's file is named after it
        while not (owner in owners and name in students) and name.casefold() in map(str.casefold, students):
            name += " (again)"
        if not _CLUTTER.fullmatch(entry.name):
            students.setdefault(name, []).append(entry)
    return students


class Submission:
    """Copies one student's scripts and notebooks into a scratch folder. `notes` say what was left out."""

    def __init__(self, entries: list[Path], folder: Path) -> None:
        self.notes, self.folder, self._sizes, self._taken = list[str](), folder, list[int](), list[Path]()
        for entry in entries:
            for file in [entry, *sorted(entry.rglob("*"))]:
                name = Path(_OWNER.sub("", file.name, count=1)) if file == entry else file.relative_to(entry)
                if file.is_file() and (file == entry or not file.is_symlink()):  # a link may lead anywhere
                    self._take(name, partial(self._copy, file, folder / name))
        self.files = files_by_unit(self._taken)

    def _take(self, name: Path, fetch: Callable[[], Path]) -> None:
        if name.suffix.lower() not in (".py", ".ipynb", ".zip") or any(map(_CLUTTER.fullmatch, name.parts)):
            return
        try:
            self._taken.append(file := fetch())
            if file.suffix.lower() == ".zip":
                with zipfile.ZipFile(file) as archive:
                    folder = self.folder / f".zip-{len(self._sizes)}"
                    for member in archive.infolist():
                        member.filename = member.filename.replace("\\", "/")  # from some tools of Windows
                        self._take(Path(member.filename), partial(self._extract, archive, member, folder))
        except Exception as error:  # zipfile has many kinds, for damage, passwords and unknown methods
            self.notes.append(f"{name.name[:80]} was left out: {str(error)[:100] or 'it is damaged'}")

    def _copy(self, source: Path, target: Path) -> Path:
        if source.suffix.lower() == ".zip":  # it is read in place, so the data sets in it do no harm
            return source
        self._count(source.stat().st_size)
        target.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(source, target)

    def _extract(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> Path:
        """`extract` stays inside the folder. With the usual methods, it also stops at the declared size."""
        if member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED:
            raise UsageError("it has a password or a rare kind of compression; unpack the zip by hand")
        self._count(member.file_size)
        return Path(archive.extract(member, folder))

    def _count(self, size: int) -> None:
        if len(self._sizes) == _MOST_FILES or sum(self._sizes) + size > _MOST_MB * 1e6:
            raise UsageError(f"a student may hand in {_MOST_FILES} files and {_MOST_MB} MB of code")
        self._sizes.append(size)
