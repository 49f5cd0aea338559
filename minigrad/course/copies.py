"""Copying the lessons out of the package, as scripts or also as notebooks."""

import warnings
from pathlib import Path

from minigrad.files import write_atomically

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
COURSE = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "lessons"

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def copy_lessons(folder: str | Path, notebooks: bool = False, solutions: bool = False) -> list[Path]:
    """What `minigrad lessons` does. Returns the new files. One that is there may hold answers, and stays."""
    patterns = ["README.md", "[0-9]*.py", "images/*.png", *["solutions/*.py"] * solutions]
    sources = [path for pattern in patterns for path in sorted(COURSE.glob(pattern))]
    files = {Path(folder, path.relative_to(COURSE)): path.read_bytes() for path in sources}
    if notebooks:
        scripts = sorted(COURSE.glob("[0-9]*.py"))
        files |= {Path(folder, f"{path.stem}.ipynb"): _notebook(path) for path in scripts}
    new = [path for path in files if not path.exists()]
    for path in new:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, files[path])
    if kept := len(files) - len(new):
        warnings.warn(f"{folder}: has {kept} of the files already, which stay as they are", stacklevel=2)
    return new


def _notebook(script: Path) -> bytes:
    import jupytext

    notebook = jupytext.reads(script.read_text("utf-8"), "py:percent")
    notebook.metadata = {"kernelspec": _KERNEL}
    return jupytext.writes(notebook, "ipynb").encode()
