"""Times hlolift beside XLA:CPU, checks that they agree, and prints the tables of docs/performance.md."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import blas
import calls
import careful
import chart
import exports
import race
import scaling
import scripts
import sizes
import tables
from command import Failure, Hlolift

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["scripts", *race.SETTINGS, "c", "blas", "dynamic", "exports", "growth", "calls"]

Case = TypeVar("Case", scripts.Case, careful.Case, blas.Case, sizes.Case, exports.Case, scaling.Case)
Result = TypeVar("Result")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python tests/bench", description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release/hlolift", help="the hlolift command")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (default: each)")
    parser.add_argument("--only", default="", metavar="REGEX", help="race the programs whose group/name matches")
    parser.add_argument("--seconds", type=float, default=0.25, help="how long to repeat each call (default: 0.25)")
    parser.add_argument("--write", action="store_true", help="put the tables and the chart into docs/ and the README")
    options = parser.parse_args()
    if not os.access(options.bin, os.X_OK):
        parser.error(f"{options.bin} is not built: run `cargo build --release`")
    raced = race.SETTINGS.keys() & options.parts
    if options.write and (options.only or raced not in (set(), race.SETTINGS.keys())):
        parser.error(f"--write takes every program, and all or none of the parts {', '.join(race.SETTINGS)}")
    return options


def main() -> int:
    options = parse_options()
    hlolift = Hlolift(options.bin.resolve(), options.seconds)
    regions, failures = {"machine": tables.machine(hlolift.version())}, []

    def each(cases: Sequence[Case], measure: Callable[[Hlolift, Case], Result]) -> list[Result]:
        results = []
        for case in cases:
            try:
                results.append(measure(hlolift, case))
            except Failure as failure:
                failures.append(f"{case.title}: {failure}")
        return results

    if "scripts" in options.parts:
        regions["scripts"] = tables.whole(each(scripts.CASES, scripts.measure))
    races: tables.Races = {}
    for part, setting in race.SETTINGS.items():
        if part in options.parts:
            races[setting], failed = race.race(hlolift, setting, options.only)
            failures += failed
    if first := next(iter(races.values()), []):
        regions |= {"summary": tables.summary(races), "programs": tables.programs(races)}
        regions |= {"losses": tables.losses(races), "serial": tables.serial(first)}
    if "c" in options.parts:
        regions["c"] = tables.beside_c(each(careful.CASES, careful.measure))
    if "blas" in options.parts:
        regions["blas"] = tables.beside_blas(each(blas.CASES, blas.measure))
    if "dynamic" in options.parts:
        regions["dynamic"] = tables.dynamic(each(sizes.CASES, sizes.measure))
    if "exports" in options.parts:
        regions["exports"] = tables.symbolic(each(exports.CASES, exports.measure))
    if "growth" in options.parts:
        regions["growth"] = tables.growth(each(scaling.CASES, scaling.measure))
    if "calls" in options.parts:
        regions["calls"] = tables.hosts(calls.measure(hlolift))

    print(*regions.values(), sep="\n\n")
    if options.write:
        for page in [ROOT / "docs/performance.md", *ROOT.glob("README.md")]:
            page.write_text(tables.fill(page.read_text(encoding="utf-8"), regions), encoding="utf-8")
        if first:
            (ROOT / "docs/performance.svg").write_text(chart.draw(first), encoding="utf-8")
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
