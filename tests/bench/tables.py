"""The results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import blas
import calls
import careful
import exports
import race
import scaling
import scripts
import sizes

Races = dict[race.Setting, list[race.Result]]

# Less scratch memory than this counts as this much, since a ratio to nothing has no mean.
LEAST_SCRATCH = 1024


def number(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"


def ratio(value: float) -> str:
    return f"{value:.0f}x" if value >= 9.95 else f"{value:.1f}x" if value >= 2 else f"{value:.2f}x"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is text, and the others are numbers."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def machine(hlolift_version: str) -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name, flags = facts.get("model name", platform.machine()), facts.get("flags", "").split()
    model = f" (family {facts['cpu family']}, model {facts['model']})" if "cpu family" in facts else ""
    level = " with AVX-512" if "avx512f" in flags else " with AVX2" if "avx2" in flags else ""
    guest = " in a virtual machine" if "hypervisor" in flags else ""
    return (
        f"Measured on {len(os.sched_getaffinity(0))} logical cores of {name}{model}{level}{guest}, on Linux,\n"
        f"with {hlolift_version} and the XLA of jaxlib {version('jaxlib')}."
    )


def whole(results: list[scripts.Result]) -> str:
    rows = ([it.title, number(it.xla_s), number(it.ours_s), ratio(it.xla_s / it.ours_s)] for it in results)
    return table(["script", "XLA, s", "hlolift", "ratio"], rows)


def summary(races: Races) -> str:
    first = next(iter(races.values()))

    def mean(results: list[race.Result], group: str | None) -> str:
        ratios = [result.run_ratio for result in results if group in (None, result.group)]
        return f"{ratio(geometric_mean(ratios))} ({ratio(min(ratios))})" if ratios else "failed"

    def row(group: str | None) -> list[str]:
        results = [result for result in first if group in (None, result.group)]
        scratch = [
            max(result.ours.scratch_bytes, LEAST_SCRATCH) / max(result.xla.scratch_bytes, LEAST_SCRATCH)
            for result in results
        ]
        return [
            f"{group or 'all'} ({len(results)})",
            *(mean(results, group) for results in races.values()),
            ratio(geometric_mean(result.compile_ratio for result in results)),
            f"{100 * geometric_mean(scratch):.0f}%",
        ]

    header = ["programs", *(f"run, {setting.title}" for setting in races), "compile", "scratch memory"]
    return table(header, map(row, [*dict.fromkeys(result.group for result in first), None]))


def programs(races: Races) -> str:
    first, *others = races

    def row(result: race.Result) -> list[str]:
        xla, ours = result.xla, result.ours
        limited = [
            next((ratio(same.run_ratio) for same in races[setting] if same.name == result.name), "failed")
            for setting in others
        ]
        return [
            f"{result.group}/{result.name}",
            *(number(cost.run_s * 1e6) for cost in (xla, ours)),
            ratio(result.run_ratio),
            *limited,
            f"{result.serial_share:.0%}",
            *(number(cost.compile_s * 1e3) for cost in (xla, ours)),
            *(f"{cost.scratch_bytes / 1024:,.0f}" for cost in (xla, ours)),
        ]

    header = ["program", "XLA run, µs", "hlolift", "ratio", *(setting.title for setting in others)]
    return table(
        [*header, "serial", "XLA compile, ms", "hlolift", "XLA scratch, KiB", "hlolift"], map(row, races[first])
    )


def losses(races: Races) -> str:
    def line(setting: race.Setting) -> str:
        lost = sorted((result.run_ratio, result.name) for result in races[setting] if result.run_ratio < 0.995)
        names = ", ".join(f"`{name}` ({ratio(value)})" for value, name in lost)
        return f"- {setting.title[0].upper()}{setting.title[1:]}: {names or 'none'}."

    return "\n".join(map(line, races))


def serial(results: list[race.Result]) -> str:
    def row(group: str) -> list[str]:
        shares = [result.serial_share for result in results if result.group == group]
        bounds = (geometric_mean(1 / (share + (1 - share) / cores) for share in shares) for cores in (16, 64))
        return [group, f"{sum(share > 0.5 for share in shares)} of {len(shares)}", *map(ratio, bounds)]

    groups = dict.fromkeys(result.group for result in results)
    return table(["programs", "mostly serial", "on 16 cores", "on 64 cores"], map(row, groups))


def dynamic(results: list[sizes.Result]) -> str:
    def row(result: sizes.Result) -> list[str]:
        static, dynamic = result.static_s, result.dynamic_s
        return [result.title, number(static * 1e6), number(dynamic * 1e6), ratio(dynamic / static)]

    return table(["program", "static, µs", "dynamic, µs", "dynamic / static"], map(row, results))


def symbolic(results: list[exports.Result]) -> str:
    def row(result: exports.Result) -> list[str]:
        runs = [
            number(result.fixed_s * 1e6),
            number(result.symbolic_s * 1e6),
            ratio(result.symbolic_s / result.fixed_s),
        ]
        return [result.title, *runs, number(result.compile_s * 1e3), number(result.xla_compile_s * 1e3)]

    mean = ratio(geometric_mean(result.symbolic_s / result.fixed_s for result in results)) if results else "failed"
    header = ["function", "fixed, µs", "symbolic, µs", "symbolic / fixed", "compile once, ms", "XLA, each size, ms"]
    return table(header, [*map(row, results), ["geometric mean", "", "", mean, "", ""]])


def beside_c(results: list[careful.Result]) -> str:
    rows = [[it.title, number(it.c_s * 1e6), number(it.ours_s * 1e6), ratio(it.ours_s / it.c_s)] for it in results]
    mean = ratio(geometric_mean(result.ours_s / result.c_s for result in results))
    return table(["program", "C, µs", "hlolift", "hlolift / C"], [*rows, ["geometric mean", "", "", mean]])


def beside_blas(results: list[blas.Result]) -> str:
    def row(it: blas.Result) -> list[str]:
        return [
            it.title,
            *(number(it.operations / s / 1e9) for s in (it.blas_s, it.ours_s)),
            ratio(it.blas_s / it.ours_s),
        ]

    return table(["product", "OpenBLAS, GFLOP/s", "hlolift", "ratio"], map(row, results))


def growth(results: list[scaling.Result]) -> str:
    def cells(values: Sequence[float], unit: float) -> list[str]:
        return [*(number(value / unit) for value in values), ratio(values[-1] / values[0])]

    header = [[*(f"{unit} at {length:,}" for length in scaling.LENGTHS), "growth"] for unit in ("ms", "MiB")]
    rows = ([result.title, *cells(result.compile_s, 1e-3), *cells(result.peak_bytes, 2**20)] for result in results)
    return table(["program", *header[0], *header[1]], rows)


def hosts(results: list[calls.Result]) -> str:
    def row(result: calls.Result) -> list[str]:
        theirs = [number(result.jax_s * 1e6), ratio(result.jax_s / result.ours_s)] if result.jax_s else ["", ""]
        return [result.title, number(result.ours_s * 1e6), *theirs]

    return table(["call", "hlolift, µs", "`jax.jit`", "ratio"], map(row, results))


def fill(page: str, regions: dict[str, str]) -> str:
    """Replaces the text between `<!-- bench:NAME -->` and `<!-- /bench -->`, for each name that is given."""

    def replacement(match: re.Match[str]) -> str:
        return f"{match[1]}\n{regions[match[2]]}\n{match[3]}" if match[2] in regions else match[0]

    return re.sub(r"(<!-- bench:(\w+) -->).*?(<!-- /bench -->)", replacement, page, flags=re.DOTALL)
