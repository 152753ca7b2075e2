"""Runs a JAX script on hlolift, and prints where the time of its calls went."""

import argparse
import runpy
import sys
from pathlib import Path

import hlolift


def main() -> None:
    parser = argparse.ArgumentParser("python -m hlolift", description=__doc__)
    parser.add_argument("--trace", metavar="OUT.json", help="also write a trace that Perfetto opens")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")
    options = parser.parse_args()
    sys.argv, sys.path[0] = [options.script, *options.arguments], str(Path(options.script).resolve().parent)
    hlolift.use()
    profile = None
    try:
        with hlolift.profile(options.trace) as profile:
            runpy.run_path(options.script, run_name="__main__")
    finally:
        print(profile or "", end="", file=sys.stderr)


if __name__ == "__main__":
    main()
