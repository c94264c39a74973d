"""The picture of a frame evaluation."""

from __future__ import annotations

import io

from vidsift.errors import needs_extra
from vidsift.evaluation.frames import ORACLE, UNIFORM, Evaluation

with needs_extra("eval", "the plot"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter


def plot_gap_closed(evaluation: Evaluation) -> bytes:
    """Return a PNG with a panel for each k: each selector's share of the gap, and its interval."""
    budgets = list(dict.fromkeys(row.k for row in evaluation.rows))
    names = [
        n for n in dict.fromkeys(r.selector for r in evaluation.rows) if n not in (UNIFORM, ORACLE)
    ]
    figure = Figure(
        (2.5 + 2.6 * len(budgets), 1.8 + 0.4 * len(names)), dpi=130, layout="constrained"
    )
    panels = figure.subplots(1, len(budgets), sharex=True, sharey=True, squeeze=False)[0]
    for k, panel in zip(budgets, panels, strict=True):
        for share, label in ((0, UNIFORM), (1, ORACLE)):
            panel.axvline(share, color="#667085", linewidth=0.8)
            panel.text(
                share, -0.75, f" {label} ", color="#667085", fontsize=8, ha=("left", "right")[share]
            )
        for row in evaluation.rows:
            if row.k == k and row.selector in names and (gap := row.gap_closed):
                place = names.index(row.selector)
                if gap.low is not None:
                    panel.plot([gap.low, gap.high], [place, place], color="#4a78c2", linewidth=2)
                panel.plot(gap.value, place, "o", color="#1c2330")
        panel.set_title(f"k = {k}", fontsize=10)
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), [name[-32:] for name in names], parse_math=False)
    panels[0].set_ylim(len(names) - 0.4, -1.1)
    title = f"Share of the gap closed, with 95% intervals ({evaluation.clips} clips)"
    figure.supxlabel(title, fontsize=10)
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
