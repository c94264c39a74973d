"""The picture of a frame evaluation."""

from __future__ import annotations

from vidsift.errors import needs_extra
from vidsift.evaluation.frames.evaluate import ORACLE, UNIFORM, Evaluation
from vidsift.evaluation.intervals import Estimate
from vidsift.evaluation.plot import interval_panels, png

with needs_extra("eval", "the plot"):
    from matplotlib.ticker import PercentFormatter


def plot_gap_closed(evaluation: Evaluation) -> bytes:
    """Return a PNG with a panel for each k: each selector's share of the gap, and its interval."""
    panels: dict[str, dict[str, Estimate | None]] = {f"k = {r.k}": {} for r in evaluation.rows}
    for row in evaluation.rows:
        if row.selector not in (UNIFORM, ORACLE):
            panels[f"k = {row.k}"][row.selector] = row.gap_closed
    title = f"Share of the gap closed, with 95% intervals ({evaluation.clips} clips)"
    figure = interval_panels(panels, {0: UNIFORM, 1: ORACLE}, title)
    figure.axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    return png(figure)
