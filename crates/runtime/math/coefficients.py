"""Derives src/coefficients.rs. It needs mpmath: python coefficients.py > src/coefficients.rs"""

import sys
import textwrap
from collections.abc import Callable
from typing import Any

from mpmath import mp, mpf  # type: ignore

mp.prec = 200

Real = Any  # mpmath has no type annotations.
Function = Callable[[Real], Real]
WIDTH = 120


def minimax(function: Function, weight: Function, low: Real, high: Real, terms: int) -> tuple[list[Real], Real]:
    """The polynomial with the least weighted error, by Remez exchange on a grid, and that error."""
    size = 24 * terms
    grid = [low + (high - low) * (1 - mp.cospi((i + mpf(0.3)) / size)) / 2 for i in range(size)]
    values, weights = [function(x) for x in grid], [abs(weight(x)) for x in grid]
    nodes = [(2 * i + 1) * size // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(8):
        rows = [[grid[i] ** k for k in range(terms)] + [(-1) ** j / weights[i]] for j, i in enumerate(nodes)]
        *polynomial, _ = mp.lu_solve(rows, [values[i] for i in nodes])
        errors = [(mp.polyval(polynomial[::-1], x) - v) * w for x, v, w in zip(grid, values, weights)]
        peaks = [0]
        for i, error in enumerate(errors):
            if error * errors[peaks[-1]] < 0:
                peaks.append(i)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = i
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if peaks == nodes:
            break
        nodes = peaks
    return polynomial, max(map(abs, errors))


def tail(function: Function, head: Function, power: int, low: Real, high: Real, terms: int) -> list[Real]:
    """Fits P in function(x) = head(x) + x^power P(x), for relative error."""
    polynomial, error = minimax(
        lambda x: (function(x) - head(x)) / x**power, lambda x: x**power / function(x), mpf(low), mpf(high), terms
    )
    print(f"{terms} terms: 2^{float(mp.log(error, 2)):.1f}", file=sys.stderr)
    return polynomial


def odd(function: Function, high: Real, terms: int) -> list[Real]:
    """Fits P in function(x) = x + x^3 P(x^2)."""
    return tail(lambda z: function(mp.sqrt(z)) / mp.sqrt(z), lambda z: 1, 1, 0, mpf(high) ** 2, terms)


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def pieces(value: Real, *widths: int) -> list[Real]:
    """Splits a positive value into positive pieces of so many bits. All but the last are rounded down."""
    if len(widths) == 1:
        return [rounded(value, widths[0])]
    unit = mpf(2) ** (mp.floor(mp.log(value, 2)) + 1 - widths[0])
    head = mp.floor(value / unit) * unit
    return [head, *pieces(value - head, *widths[1:])]


def on_grid(value: Real, bits: int) -> Real:
    return mp.nint(value * 2**bits) / 2**bits


def erf_table(step: Real, terms: int) -> list[list[Real]]:
    """Row k holds the coefficient of d^k in erf(i step + d), for 16 values of i."""

    def column(centre: Real) -> list[Real]:
        return minimax(lambda d: mp.erf(centre + d), lambda d: 1, -step / 2, step / 2, terms)[0]

    columns = [[0, *tail(mp.erf, lambda d: 0, 1, 0, step / 2, terms - 1)], *(column(i * step) for i in range(1, 16))]
    return [list(row) for row in zip(*columns)]


def octave_table(function: Function, bits: int, terms: int) -> list[list[Real]]:
    """Row k holds the coefficient of d^k in function(centre + d), for four pieces of each octave from 1/2 to 8.

    The columns are in the order of the last two bits of the exponent, and then the first two of the fraction.
    """

    def column(exponent: int, quarter: int) -> list[Real]:
        radius = mpf(2) ** exponent / 8
        centre = radius * (9 + 2 * quarter)
        return minimax(lambda d: function(centre + d), lambda d: 1, -radius, radius, terms)[0]

    bias = 127 if bits == 24 else 1023
    exponents = sorted(range(-1, 3), key=lambda exponent: (exponent + bias) % 4)
    return [list(row) for row in zip(*(column(exponent, quarter) for exponent in exponents for quarter in range(4)))]


def asymptotic(function: Function, power: int, terms: int) -> list[Real]:
    """Fits P in function(x) = P(1 / x^2) / x^power, from x = 8 on."""
    return minimax(lambda z: function(z**-0.5) * z ** (-power / 2), lambda z: 1, mpf(0), mpf(1) / 64, terms)[0]


def constants(bits: int) -> list[tuple[str, str, Any]]:
    """The declaration, the comment and the value of each constant."""

    def pick(single: Real, double: Real) -> Real:
        return single if bits == 24 else double

    half, quarter = mp.ln2 / 2 * 1.001, mp.pi / 4 * pick(1.03, 1.001)
    powers = [mpf(2) ** (mpf(i) / 16) for i in range(16)]
    logs = [mp.log(mpf(i + 16 if i < 12 else i) / 16) for i in range(16)]
    short = pick(12, 38)
    step = pick(mpf(17) / 64, mpf(13) / 32)
    sine = odd(mp.sin, quarter, pick(3, 6))
    cosine = tail(lambda z: mp.cos(mp.sqrt(z)), lambda z: 1, 1, 0, quarter**2, pick(4, 7))
    root = mp.findroot(mp.digamma, 1.46)
    return [
        ("LN_2: [f64; 2]", "`ln 2` in two pieces. The first times an exponent in sixteenths is exact.",
         pieces(mp.ln2, short, bits)),
        ("HALF_PI: [f64; 3]", "`pi / 2` in pieces, for fused arithmetic.", pieces(mp.pi / 2, bits, bits, bits)),
        ("SHORT_HALF_PI: [f64; 4]", "`pi / 2` in pieces whose small multiples are exact.",
         pieces(mp.pi / 2, *[pick(15, 33)] * 3, bits)),
        ("EXPM1: &[f64]", "`expm1(r) = r + r^2 P(r)`, for `|r| <= ln 2 / 2`.",
         tail(mp.expm1, lambda r: r, 2, -half, half, pick(5, 10))),
        ("SHORT_EXP: &[f64]", "`exp(r) = 1 + r P(r)`, for `|r| <= ln 2 / 32`.",
         tail(mp.exp, lambda r: 1, 1, -half / 16, half / 16, pick(3, 6))),
        ("POWERS: [[Self; 16]; 2]", "`2^(i / 16)`, and what its rounding leaves out.",
         [powers, [p - rounded(p, bits) for p in powers]]),
        ("TANH: &[f64]", "`tanh(r) = r + r^3 P(r^2)`, for `|r| <= ln 2 / 4`.", odd(mp.tanh, half / 2, pick(3, 6))),
        ("ATANH: &[f64]", "`2 atanh(s) = 2 s + s^3 P(s^2)`, for `|s| <= 1 / 5`.",
         [2 * c for c in odd(mp.atanh, 0.2001, pick(3, 7))]),
        ("SHORT_ATANH: &[f64]", "`2 atanh(s / 2) = s + s^3 P(s^2)`, for `|s| <= 1 / 24`.",
         odd(lambda s: 2 * mp.atanh(s / 2), 1 / 24, pick(2, 4))),
        ("LOGARITHMS: [[Self; 16]; 2]", "`ln(k / 16)` at `k % 16` for `k` from 12, as a short piece and the rest.",
         [[on_grid(v, short) for v in logs], [v - on_grid(v, short) for v in logs]]),
        ("SHORT_LOG1P: &[f64]", "`log1p(r) = r + r^2 P(r)`, for `|r| <= 1 / 128`.",
         tail(mp.log1p, lambda r: r, 2, -1 / 128, 1 / 128, pick(3, 6))),
        ("CIRCULAR: [&[f64]; 2]", "`sin(r) = r + r^3 P(r^2)` and `cos(r) = 1 + r^2 Q(r^2)`, for `|r| <= pi / 4`.",
         [[*sine, 0], cosine]),
        ("ASIN: &[f64]", "`asin(x) = x + x^3 P(x^2)`, for `|x| <= 1 / 2`.", odd(mp.asin, 0.5, pick(5, 12))),
        ("ATAN: &[f64]", "`atan(x) = x + x^3 P(x^2)`, for `|x| <= 1 / 2`.", odd(mp.atan, 0.5, pick(5, 12))),
        ("ERF_STEP: f64", "The width of a piece of `erf`.", step),
        ("ERF: &[[Self; 16]]", "Row `k` has the coefficients of `d^k` in `erf(i ERF_STEP + d)`.",
         erf_table(step, pick(6, 14))),
        ("LGAMMA: &[[Self; 16]]", "`lgamma(x) / (x - 1) / (x - 2)`, on four pieces of each octave from 1/2 to 8.",
         octave_table(lambda x: mp.loggamma(x) / (x - 1) / (x - 2), bits, pick(6, 13))),
        ("STIRLING: &[f64]", "`lgamma(x) = (x - 1/2) ln x - x + ln(2 pi) / 2 + P(1 / x^2) / x`, from 8 on.",
         asymptotic(lambda x: mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2, 1, pick(2, 6))),
        ("DIGAMMA_ROOT: [f64; 2]", "The positive root of `digamma`, in two pieces.",
         [rounded(root, bits), root - rounded(root, bits)]),
        ("DIGAMMA: &[[Self; 16]]", "`digamma(x) / (x - root)`, on the pieces of `LGAMMA`.",
         octave_table(lambda x: mp.digamma(x) / (x - root), bits, pick(7, 14))),
        ("DIGAMMA_TAIL: &[f64]", "`digamma(x) = ln x - 1 / (2 x) - P(1 / x^2) / x^2`, from 8 on.",
         asymptotic(lambda x: mp.log(x) - 1 / (2 * x) - mp.digamma(x), 2, pick(2, 6))),
    ]  # fmt: skip


def literal(value: Any, kind: str, bits: int) -> str:
    if isinstance(value, list):
        items = ", ".join(literal(item, kind.lstrip("&")[1:], bits) for item in value)
        return f"{'&' * kind.startswith('&')}[{items}]"
    value = rounded(mpf(value), bits)
    digits = next(n for n in range(17) if rounded(mpf(f"{float(value):.{n}e}"), bits) == value)
    return repr(float(f"{float(value):.{digits}e}"))


def define(item: str, value: Any, bits: int, indent: str) -> None:
    """Prints a constant. A long one fills its lines, and each row of a table starts a new one."""
    kind = item.split(": ")[1]
    line = f"{indent}{item} = {literal(value, kind, bits)};"
    if len(line) <= WIDTH:
        print(line)
        return
    print(f"{indent}{item} = {'&' * kind.startswith('&')}[")
    items = [literal(entry, kind.lstrip("&")[1:], bits) + "," for entry in value]
    for row in items if isinstance(value[0], list) else [" ".join(items)]:
        print(textwrap.fill(row, WIDTH, initial_indent=indent + "    ", subsequent_indent=indent + "    "))
    print(f"{indent}];")


def main() -> None:
    tables = {"f32": (24, constants(24)), "f64": (53, constants(53))}
    print("//! Polynomials, from the constant term up, and tables. `coefficients.py` writes this file.")
    print('#![expect(clippy::approx_constant, reason = "the numbers are generated")]\n\nuse crate::simd::Float;\n')
    print("/// The constants of one precision.\npub trait Precision: Float {")
    for declaration, comment, _ in tables["f32"][1]:
        print(f"    /// {comment}\n    const {declaration.replace('&', '&' + chr(39) + 'static ')};")
    print("}")
    for name, (bits, entries) in tables.items():
        print(f"\n#[rustfmt::skip]\nimpl Precision for {name} {{")
        for declaration, _, value in entries:
            define(f"const {declaration}", value, bits, "    ")
        print("}")
    centres = [mpf(96 + i) / 128 if i < 32 else mpf(32 + i) / 64 for i in range(64)]
    rows = [[1 / c, on_grid(mp.log(c), 38), mp.log(c) - on_grid(mp.log(c), 38)] for c in centres]
    print("\n/// For each `c` of seven bits from 3/4 to 3/2: `1 / c`, and `ln c` as a short piece and the rest.")
    define("pub static FINE_LOGARITHMS: [[f64; 3]; 64]", rows, 53, "")


if __name__ == "__main__":
    main()
