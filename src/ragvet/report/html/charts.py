"""The geometry of line charts. Positions are percentages, so a chart fills any width and its text keeps its size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ragvet.stats.estimates import Estimate

Point = tuple[float, float, float, float]
"""A place across the chart, a value, and the ends of its interval."""


@dataclass(frozen=True)
class Line:
    name: str
    path: str
    band: str
    dots: list[tuple[float, float]]
    last: str


@dataclass(frozen=True)
class Chart:
    """`ticks` are heights with their labels, and `zero` is the height of no change. `ends` label the x axis."""

    lines: list[Line]
    ticks: list[tuple[float, str]]
    zero: float | None
    ends: tuple[str, str]


def time_chart(periods: Sequence[tuple[str, Mapping[str, Estimate]]], *, bands: bool = True) -> Chart | None:
    """Shares, in periods that are evenly spaced."""
    series: dict[str, list[Point]] = {}
    for at, (_, estimates) in enumerate(periods):
        for name, one in estimates.items():
            if (value := one.value) is not None:
                bounds = (
                    (one.low, one.high) if bands and one.low is not None and one.high is not None else (value, value)
                )
                series.setdefault(name, []).append((_across(at, len(periods)), value, *bounds))
    if not series:
        return None
    points = [point for line in series.values() for point in line]
    return _draw(
        series, min(p[2] for p in points), max(p[3] for p in points), "{:.0%}", (periods[0][0], periods[-1][0])
    )


def change_chart(looks: Sequence[tuple[float, Mapping[str, Sequence[float]]]], *, is_rate: bool) -> Chart | None:
    """Each variant's difference from control, look by look."""
    series: dict[str, list[Point]] = {}
    for at, (_, by_variant) in enumerate(looks):
        for name, (value, low, high) in by_variant.items():
            series.setdefault(name, []).append((_across(at, len(looks)), value, low, high))
    if not series:
        return None
    # The first intervals are so wide that showing them whole would flatten the rest.
    recent = [point for line in series.values() for point in line[len(line) // 3 :]]
    values = [point[1] for line in series.values() for point in line]
    low, high = min(0, *values, *(p[2] for p in recent)), max(0, *values, *(p[3] for p in recent))
    first, last = (f"{datetime.fromtimestamp(looks[at][0], UTC):%m-%d %H:%M}" for at in (0, -1))
    return _draw(series, low, high, "{:+.1%}" if is_rate else "{:+.3g}", (first, last))


def _across(at: int, count: int) -> float:
    return 100 * at / (count - 1) if count > 1 else 50


def _draw(series: dict[str, list[Point]], low: float, high: float, form: str, ends: tuple[str, str]) -> Chart:
    rough = max(high - low, 1e-9 if "+" in form else 0.04) / 4
    step = min(s for m in (1, 2, 5, 10) if (s := m * 10 ** math.floor(math.log10(rough))) >= rough)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)

    def height(value: float) -> float:
        return round(min(max(100 * (last - value / step) / (last - first), 0), 100), 2)

    lines = []
    for name, points in series.items():
        dots = [(round(x, 2), height(value)) for x, value, _, _ in points]
        if len(points) == 1:  # A lone interval has no width to be seen by.
            points = [(min(max(points[0][0] + side, 0), 100), *points[0][1:]) for side in (-2, 2)]
        outline = [(x, height(top)) for x, _, _, top in points] + [
            (x, height(bottom)) for x, _, bottom, _ in points[::-1]
        ]
        path, band = (" ".join(f"{x:.2f},{y}" for x, y in shape) for shape in (dots, outline))
        lines.append(Line(name, path, band, dots if len(dots) <= 31 else dots[-1:], form.format(points[-1][1])))
    ticks = [
        (height(n * step), form.format(n * step).replace(".0%", "%") if n else "0") for n in range(first, last + 1)
    ]
    return Chart(lines, ticks, height(0) if "+" in form else None, ends)
