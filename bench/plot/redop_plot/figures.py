"""Lays panels out, and writes the pictures."""

import importlib.util
import math
import sys
import textwrap
from collections.abc import Callable
from typing import Any

from .painter import ALARM, Painter
from .panels import Panel, scaling_panels, size_panels, warning
from .results import InputError, Row

MAX_PANELS = 36


def add_legend(axes: Any, doubt: str) -> None:
    """Below the axis's label, where it can cover no data."""
    from matplotlib.transforms import offset_copy

    below = offset_copy(axes.transAxes, axes.figure, y=-32, units="points")
    legend = axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncol=2 if len(axes.get_legend_handles_labels()[1]) > 3 else 1,
        fontsize=8,
        frameon=False,
        title=textwrap.fill(f"× {doubt}", 58) if doubt else None,
    )
    legend.get_title().set(color=ALARM, fontsize=8.5, fontweight="bold")


def save_figure(
    stem: str, draw: Callable[[Any, list[Row]], None], heading: str, panels: list[Panel]
) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    if len(panels) > MAX_PANELS:
        raise InputError(
            f"{stem} would have {len(panels)} panels, over {MAX_PANELS}: use fewer files"
        )
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    # Text from a file is never TeX, and the same data give the same SVG.
    settings = {"text.parse_math": False, "svg.hashsalt": "redop", "font.size": 9.5}
    with matplotlib.rc_context({k: v for k, v in settings.items() if k in matplotlib.rcParams}):
        figure = Figure((max(5.2 * columns, 7), 4.3 * lines + 0.3), constrained_layout=True)
        figure.suptitle(heading, fontsize=9.5, color="#444444", wrap=True)
        for number, (title, rows) in enumerate(panels, 1):
            axes = figure.add_subplot(lines, columns, number)
            draw(axes, rows)
            axes.set_title(textwrap.fill(title, 50), fontweight="bold")
            axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
            axes.grid(color="#e6e6e6")
            axes.spines[["top", "right"]].set_visible(False)
            add_legend(axes, warning(rows))
        for ending, metadata in (("svg", {"Date": None}), ("png", {})):
            name = f"{stem}.{ending}"
            try:
                figure.savefig(name, dpi=130, metadata=metadata)
            except OSError as error:
                raise InputError(f"cannot write {name}: {error.strerror}") from error
            print(name)


def draw_all(rows: list[Row], prefix: str, headline: bool) -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError(
            f"{sys.executable} has no matplotlib: install it (pip install matplotlib, or Debian's "
            "python3-matplotlib for /usr/bin/python3)"
        )
    painter = Painter(rows)
    if headline:
        save_figure(f"{prefix}-headline", painter.headline, *size_panels(rows))
        return
    save_figure(f"{prefix}-throughput", painter.throughput, *size_panels(rows))
    save_figure(f"{prefix}-speedup", painter.speedup, *size_panels(rows))
    if overlapped := [row for row in rows if not math.isnan(row.hidden)]:
        save_figure(f"{prefix}-hidden", painter.hidden, *size_panels(overlapped))
    heading, panels = scaling_panels(rows)
    if panels:
        save_figure(f"{prefix}-scaling", painter.scaling, heading, panels)
