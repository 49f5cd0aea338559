"""Run the lessons, and build the site from the files that exist: `python -m book`."""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sphinx.cmd.build import build_main

from book import sources
from minigrad.storage.files import Folder

parser = argparse.ArgumentParser(prog="python -m book", description=__doc__)
parser.add_argument("--quick", action="store_true", help="run the lessons in their quick mode, for a draft")
parser.add_argument("--data", metavar="PATH", type=Path, help="a copy of CIFAR-10 for lesson 9")
parser.add_argument("--out", metavar="DIR", type=Path, default=sources.ROOT / "site", help="default: site/")
args = parser.parse_args()
out = Folder(args.out)


def check(files: Iterable[Path]) -> None:
    try:
        out.check(files)
    except ValueError as error:
        parser.error(str(error))


check([args.out / "index.html"])  # before the lessons run, which takes minutes
with tempfile.TemporaryDirectory() as scratch:
    source, site = Path(scratch, "source"), Path(scratch, "site")
    sources.gather(source, site, args.quick, args.data)
    folders = [str(source), str(site), "-c", str(Path(__file__).parent), "-d", str(Path(scratch, "trees"))]
    if build_main([*folders, "--quiet", "--fail-on-warning"]):
        sys.exit("The book was not written, because of the warnings above.")
    files = {args.out / file.relative_to(site): file for file in site.rglob("*") if file.is_file()}
    check(files)
    out.remove(set(out.owned()) - files.keys())
    for file, built in files.items():
        out.write(file, built.read_bytes())
print(f"The book is at {args.out / 'index.html'}")
