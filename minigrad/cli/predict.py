"""Print each picture's class and its probability, by a finished run's model."""

import argparse

from minigrad import experiments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="picture files, such as PNG or JPEG")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--invert", action="store_true", help="swap dark and light in each picture")


def run(args: argparse.Namespace) -> None:
    results = experiments.predict(args.folder, args.images, args.device, invert=args.invert)
    for file, (name, probability) in zip(args.images, results, strict=True):
        print(f"{file}\t{name}\t{probability:.4f}")
