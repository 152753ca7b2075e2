"""The ratios of each program as an SVG bar chart, on logarithmic axes."""

import math
from collections.abc import Iterator

from race import Result
from tables import ratio

NAMES, PANEL, GAP, ROW, TOP = 190, 300, 56, 16, 52
FASTER, SLOWER, GRID = "#2a78c2", "#d9722b", "#d8d8d8"


def label(x: float, y: float, text: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}">{text}</text>'


def panel(left: float, title: str, bars: list[tuple[float, float]], base: int) -> Iterator[str]:
    """Draws a bar from 1 to each ratio, at its height. The grid is at the powers of `base`."""
    low = min(0, math.floor(math.log(min(value for _, value in bars), base)))
    high = max(1, math.ceil(math.log(max(value for _, value in bars), base)))

    def place(value: float) -> float:
        return left + PANEL * (math.log(value, base) - low) / (high - low)

    yield label(left, 20, title, weight="bold")
    for power in range(low, high + 1):
        x = place(base**power)
        yield f'<path d="M{x:.1f} {TOP - 6}V{bars[-1][0] + ROW}" stroke="{GRID if power else "black"}"/>'
        yield label(x, TOP - 11, f"{base**power:g}x", "middle")
    for y, value in bars:
        start, end = sorted([place(1), place(value)])
        colour = FASTER if value >= 1 else SLOWER
        yield f'<rect x="{start:.1f}" y="{y + 2}" width="{end - start:.1f}" height="{ROW - 4}" fill="{colour}"/>'
        yield label(end + 4, y + ROW - 4, ratio(value))


def draw(results: list[Result]) -> str:
    parts, heights, y = [], [], TOP
    for group in dict.fromkeys(result.group for result in results):
        parts.append(label(10, y + ROW - 4, group, weight="bold"))
        y += ROW
        for result in sorted((result for result in results if result.group == group), key=lambda r: -r.run_ratio):
            parts.append(label(NAMES - 10, y + ROW - 4, result.name, "end"))
            heights.append((y, result))
            y += ROW
    parts += panel(NAMES, "Run: XLA's time over hlolift's", [(y, result.run_ratio) for y, result in heights], 2)
    compiles: list[tuple[float, float]] = [(y, result.compile_ratio) for y, result in heights]
    parts += panel(NAMES + PANEL + GAP, "Compile: XLA's time over hlolift's", compiles, 10)
    size = f'width="{NAMES + 2 * (PANEL + GAP)}" height="{y + 10}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
