"""Download data sets into the cache, and print where they are."""

import argparse

import minigrad as mg

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME", help="mnist, fashion-mnist or cifar10")
    for name in parser.parse_args().names:
        try:
            print(mg.data.fetch(name))
        except (ValueError, OSError) as error:
            parser.exit(2, f"{error}\n")
