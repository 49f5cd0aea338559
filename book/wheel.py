"""A reader of the site has no clone. So the site holds a wheel and the scripts, and its pages send there."""

import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from book.listings import FILES, ROOT

_SCRIPTS = [file for file in FILES if file.parts[0] in ("examples", "data_scripts")]
_GO_ON = "Go on with [the course](lessons/README.md), or with [the commands](docs/start.md#the-commands)."


def build(site: Path) -> str:
    """Returns the wheel's name."""
    with tempfile.TemporaryDirectory() as copy:  # a build leaves files behind, and a later one packs them
        for name in ("minigrad", "lessons"):
            shutil.copytree(ROOT / name, Path(copy, name))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, copy)
        offline = ["--no-deps", "--no-build-isolation", "--no-index"]
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", *offline, "-w", site, copy], check=True)
    (wheel,) = site.glob("*.whl")
    return wheel.name


def install_page(wheel: str) -> str:
    return f"# Get minigrad\n\n{_steps(wheel, '.')}\n{_GO_ON}\n"


def without_clone(text: str, page: Path, wheel: str) -> str:
    """The text of a page of the repository, as it holds for a reader who has only the site."""
    top = posixpath.relpath(".", page.parent.as_posix())
    link = f"[the wheel]({top}/install.md)"
    rewrites = {
        r"(?s)<!-- with a clone -->.*?<!-- end -->": _steps(wheel, top),
        r"(?m)^make demo .*\nmake test$": "minigrad train --epochs 30,12 --out runs/demo",
        r"Then run `\. \.venv/bin/activate`.*\n": "",
        r'pip install "\.(?=\[)': f'pip install "{wheel}',
        r"In a clone(?: of minigrad)?,": f"In the folder that has {link},",
        r"git\+URL` with this repository's address": f"URL` with the address of {link}",
    }
    for pattern, instead in rewrites.items():
        text = instead.join(re.split(pattern, text))  # `re.sub` would read its backslashes
    return _with_downloads(text, page, top)


def _steps(wheel: str, top: str) -> str:
    return (ROOT / "book/install.md").read_text("utf-8").replace("WHEEL", wheel).replace("TOP", top)


def _with_downloads(text: str, page: Path, top: str) -> str:
    """Offer the scripts that the page names or lies beside, and run them from the reader's own folder."""
    links = []
    for script in _SCRIPTS:
        if script.as_posix() in text or script.parent == page.parent:
            links.append(f'<a href="{top}/source/{script.as_posix()}" download>{script.name}</a>')
            text = text.replace(f"python {script.as_posix()}", f"python {script.name}")
    title, _, rest = text.partition("\n")
    return f"{title}\n\nDownload the scripts of this page: {', '.join(links)}.\n{rest}" if links else text
