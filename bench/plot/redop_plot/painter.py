"""Draws the lines and axes of each kind of panel."""

import math
from collections.abc import Callable
from typing import Any

from .panels import size_text
from .results import Case, Row, group, mean_speedup

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#56B4E9")
ALARM = "#B00020"
MARKERS = "osD^vPX"
FIRST_STYLED = ("redop-kernel", "redop-alloc", "plain")
HEADLINE_NAMES = {
    "redop-kernel": "redop, your own kernel",
    "redop-alloc": "redop, on redop_alloc buffers",
    "redop-closure": "redop, your own function",
    "plain": "MPI_Op_create",
}


def baseline_name(case: Case) -> str:
    return case.builtin_op if case.baseline == "builtin" and case.builtin_op else case.baseline


def styles_for(rows: list[Row]) -> dict[str, dict[str, Any]]:
    """A variant looks the same in every panel."""
    greys = {"builtin": "#222222", "control": "#999999"}
    present = dict.fromkeys(row.variant for row in rows)
    names = [name for name in FIRST_STYLED if name in present]
    names += [name for name in present if name not in names and name not in greys]
    styles: dict[str, dict[str, Any]] = {
        name: {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}
        for i, name in enumerate(names)
    }
    return styles | {name: {"color": grey, "marker": "."} for name, grey in greys.items()}


def speedup_ticks(low: float, high: float) -> list[float]:
    """Round numbers that are about evenly spaced on a logarithmic axis, and include 1."""
    steps = [(1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)]
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    rounded = ([factor * 10.0**power for power in powers for factor in step] for step in steps)
    choices = [[tick for tick in ticks if low <= tick <= high] for ticks in rounded]
    return next((ticks for ticks in choices if len(ticks) <= 9), choices[-1])


class Painter:
    """Draws one kind of panel with each method."""

    def __init__(self, rows: list[Row]) -> None:
        self.styles = styles_for(rows)
        speedups = [1, *(row.speedup for row in rows)]
        self.speedup_range = min(speedups) / 1.15, max(speedups) * 1.15

    def line(self, axes: Any, rows: list[Row], x: Callable[[Row], int], y: str, label: str) -> None:
        rows = sorted(rows, key=x)
        style = self.styles[rows[0].variant]
        places = [x(row) for row in rows]
        axes.plot(places, [getattr(row, y) for row in rows], label=label, markersize=4, **style)
        if spoiled := [row for row in rows if row.unreliable]:
            values = [getattr(row, y) for row in spoiled]
            axes.plot([x(row) for row in spoiled], values, "x", color=ALARM, markersize=8)
        if y == "speedup":
            low, high = [row.speedup_low for row in rows], [row.speedup_high for row in rows]
            axes.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)

    def by_size(
        self, axes: Any, rows: list[Row], y: str, label: Callable[[list[Row]], str]
    ) -> None:
        for line in group(rows, lambda row: row.variant).values():
            self.line(axes, line, lambda row: row.bytes, y, label(line))
        sizes = sorted({row.bytes for row in rows})
        axes.set_xscale("log", base=2)
        ticks = sizes[:: -math.ceil(len(sizes) / 6)]
        axes.set_xticks(ticks, [size_text(size) for size in ticks])
        axes.set_xlabel("message size")

    def throughput(self, axes: Any, rows: list[Row]) -> None:
        self.by_size(axes, rows, "gb_per_s", lambda line: line[0].variant)
        ceiling = sorted({row.bytes: row.ceiling_gb_per_s for row in rows}.items())
        axes.plot(*zip(*ceiling, strict=True), ":", color="#555555", label="CPU ceiling")
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel("GB/s")

    def speedup(self, axes: Any, rows: list[Row], names: dict[str, str] | None = None) -> None:
        def label(line: list[Row]) -> str:
            name = line[0].variant
            return f"{(names or {}).get(name, name)}: mean {mean_speedup(line):.2f}×"

        case = rows[0].case
        others = [row for row in rows if row.variant != case.baseline]
        self.by_size(axes, others or rows, "speedup", label)
        axes.axhline(1, color="#222222", linewidth=1, zorder=1.9)
        # One scale for all panels. A wide interval may run off it.
        axes.set_yscale("log")
        axes.set_yticks(speedup_ticks(*self.speedup_range))
        axes.set_yticks([], minor=True)
        axes.set_ylim(*self.speedup_range)
        axes.yaxis.set_major_formatter("{x:.3g}×")
        axes.set_ylabel(f"speed-up over {baseline_name(case)}")

    def hidden(self, axes: Any, rows: list[Row]) -> None:
        self.by_size(axes, rows, "hidden", lambda line: line[0].variant)
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.set_ylabel("hidden behind computing")

    def headline(self, axes: Any, rows: list[Row]) -> None:
        self.speedup(axes, rows, HEADLINE_NAMES)

    def scaling(self, axes: Any, rows: list[Row]) -> None:
        for variant, line in group(rows, lambda row: row.variant).items():
            self.line(axes, line, lambda row: row.case.ranks, "median_us", variant)
        ranks = sorted({row.case.ranks for row in rows})
        ticks = ranks[:: -math.ceil(len(ranks) / 8)]
        axes.set_xscale("log", base=2)
        axes.set_xticks(ticks, [str(count) for count in ticks])
        axes.set_xlabel("ranks")
        axes.set_ylim(bottom=0)
        axes.set_ylabel("median time (µs)")
