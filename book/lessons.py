"""Running a lesson, and making its page from the notebook with its output."""

import base64
import itertools
import re
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbclient
import nbformat
from nbformat.v4 import new_output

from minigrad.course.copies import LESSONS, notebook_of

_ALT_TEXTS = tomllib.loads(Path(__file__).with_name("pictures.toml").read_text("utf-8"))
_PICTURE = re.compile(r"^Picture: (.*)\n", re.MULTILINE)  # what `Lesson.show` prints before each
_GAP = re.compile(r"\S  +[^\s#]")  # between two columns
_SENTENCE = re.compile(r"^(Notice:|Not so in this run:|note:|The data set) .*(\n    \S.*)*", re.MULTILINE)


def executed(quick: bool, cifar: Path | None, number: int) -> str:
    notebook = nbformat.reads(notebook_of(LESSONS[number]).decode(), 4)
    flags = ["--quick"] * quick + [f"--data={cifar and cifar.resolve()}"] * bool(cifar and number == 9)
    first = next(cell for cell in notebook.cells if f"Lesson({number})" in cell.source)
    as_written = first.source
    first.source = as_written.replace(f"Lesson({number})", f"Lesson({number}, {flags})")
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, timeout=900, extra_arguments=["--log-level=ERROR"])
    first.source = as_written
    return nbformat.writes(notebook)


def write_page(text: str, number: int, folder: Path) -> None:
    """The page, its pictures, and a clean notebook to download."""
    notebook, name = nbformat.reads(text, 4), f"{LESSONS[number].stem}.ipynb"
    for part in ("notebooks", "pictures"):
        (folder / part).mkdir(exist_ok=True)
    (folder / "notebooks" / name).write_bytes(notebook_of(LESSONS[number]))
    title, _, rest = notebook.cells[0].source.partition("\n")
    download = f"{{download}}`Download this lesson as a notebook <notebooks/{name}>`"
    notebook.cells[0].source = f"{title}\n\n{download}. To run it, [get minigrad](../install.md).\n\n{rest}"
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(_for_readers(cell.outputs, number, folder))
    nbformat.write(notebook, folder / name)


def _for_readers(outputs: list[Any], number: int, folder: Path) -> Iterator[Any]:
    """The reader has no folder of pictures. So a picture's path is left out, and finds its alt text."""
    paths: list[str] = []
    for printed, group in itertools.groupby(outputs, lambda output: output.output_type == "stream"):
        if printed:
            text = "".join(output.text for output in group)
            paths += _PICTURE.findall(text)
            yield from _blocks(_PICTURE.sub("", text))
        else:
            for output in group:
                is_picture = any(kind.startswith("image/") for kind in output.data)
                yield _picture(output, Path(paths.pop(0)).name, number, folder) if is_picture else output


def _blocks(text: str) -> Iterator[Any]:
    """Sentences are left to the browser to wrap. Lines with columns get a block that scrolls instead."""
    lines = _SENTENCE.sub(lambda found: " ".join(found[0].split()), text).splitlines()
    for has_columns, group in itertools.groupby(lines, lambda line: bool(_GAP.search(line))):
        if block := "\n".join(group).strip("\n"):
            yield _markdown(
                f"```{{code-block}} text\n:class: {'columns' if has_columns else 'words'}\n{block}\n```"
            )


def _picture(output: Any, name: str, number: int, folder: Path) -> Any:
    file = Path("pictures", f"{number:02}-{name.removeprefix(f'{number:02}-')}")
    (folder / file).write_bytes(base64.b64decode(output.data[f"image/{file.suffix[1:]}"]))
    return _markdown(f"![{_ALT_TEXTS.get(file.name, '')}]({file.as_posix()})")


def _markdown(text: str) -> Any:
    return new_output("display_data", {"text/markdown": text})
