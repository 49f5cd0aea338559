"""Run the lessons, and build the site from the files that exist: `python -m book`."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from book import sources

parser = argparse.ArgumentParser(prog="python -m book", description=__doc__)
parser.add_argument("--quick", action="store_true", help="run the lessons in their quick mode, for a draft")
parser.add_argument("--data", metavar="PATH", type=Path, help="a copy of CIFAR-10 for lesson 9")
parser.add_argument("--out", metavar="DIR", type=Path, default=sources.ROOT / "site", help="default: site/")
args = parser.parse_args()
if args.out.exists() and any(args.out.iterdir()) and not (args.out / "searchindex.js").exists():
    parser.error(f"{args.out} holds something other than a built book; pass another --out")

with tempfile.TemporaryDirectory() as scratch:
    source, site = Path(scratch, "source"), Path(scratch, "site")
    sources.gather(source, args.quick, args.data)
    folders = [str(source), str(site), "-c", str(Path(__file__).parent), "-d", str(Path(scratch, "trees"))]
    if build_main([*folders, "--quiet", "--fail-on-warning"]):
        sys.exit("The book was not written, because of the warnings above.")
    shutil.rmtree(args.out, ignore_errors=True)
    shutil.copytree(site, args.out)
print(f"The book is at {args.out / 'index.html'}")
