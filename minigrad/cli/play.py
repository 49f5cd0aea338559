"""Open a page where a fixed and a learned activation train live."""

import argparse

from minigrad.play.server import PORT, serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=PORT, metavar="N", help="default: %(default)s; 0 takes a free one"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(port: int, no_browser: bool) -> None:
    serve(port, browser=not no_browser)
