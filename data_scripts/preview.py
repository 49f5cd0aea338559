"""Draw the first images of each class, to see that a data set is read as it should be."""

import argparse

import minigrad as mg

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="NAME|PATH", nargs="?", default="sample")
    parser.add_argument("--resize", type=int, metavar="SIDE")
    parser.add_argument("--out", default="preview.png", metavar="FILE")
    args = parser.parse_args()
    try:
        mg.viz.examples(mg.data.load(args.data, resize=args.resize)).savefig(args.out)
    except (ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")
    print(args.out)
