"""What the evaluations' pictures share."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vidsift.errors import needs_extra

with needs_extra("eval", "the plot"):
    from matplotlib.figure import Figure

if TYPE_CHECKING:
    from vidsift.evaluation.intervals import Estimate

GREY, BLUE, INK = "#667085", "#4a78c2", "#1c2330"


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=130, layout="constrained")


def png(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is a box
        figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def draw_series(
    panel: Any, name: str, points: Sequence[tuple[float, Estimate]], **style: str
) -> None:
    """Join the points, and draw each one's interval."""
    label = name[-64:].replace("$", r"\$").lstrip("_")
    costs, values = [cost for cost, _ in points], [each.value for _, each in points]
    (line,) = panel.plot(costs, values, label=label, **{"marker": "o"} | style)
    for cost, each in points:
        if each.low is not None:
            panel.plot([cost, cost], [each.low, each.high], color=line.get_color(), alpha=0.3)


def interval_panels(
    panels: Mapping[str, Mapping[str, Estimate | None]], marks: Mapping[float, str], title: str
) -> Figure:
    """Draw a panel for each title, with a line for each name. `marks` are labelled rules."""
    names = list(dict.fromkeys(name for figures in panels.values() for name in figures))
    figure = new_figure(2.5 + 2.6 * len(panels), 1.8 + 0.4 * len(names))
    axes: Any = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for (heading, figures), panel in zip(panels.items(), axes, strict=True):
        for value, label in marks.items():
            panel.axvline(value, color=GREY, linewidth=0.8)
            side = "right" if value else "left"
            panel.text(value, -0.75, f" {label} ", color=GREY, fontsize=8, ha=side)
        for place, estimate in enumerate(map(figures.get, names)):
            if estimate:
                if estimate.low is not None:
                    panel.plot(
                        [estimate.low, estimate.high], [place, place], color=BLUE, linewidth=2
                    )
                panel.plot(estimate.value, place, "o", color=INK)
        panel.set_title(heading, fontsize=10, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
    axes[0].set_yticks(range(len(names)), [name[-32:] for name in names], parse_math=False)
    axes[0].set_ylim(len(names) - 0.4, -1.1)
    figure.supxlabel(title, fontsize=10)
    return figure
