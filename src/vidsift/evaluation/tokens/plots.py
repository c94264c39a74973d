"""The picture of a token evaluation."""

from __future__ import annotations

from typing import Any

from vidsift.evaluation.plot import BLUE, GREY, INK, draw_series, new_figure, png
from vidsift.evaluation.tokens.evaluate import ALL, AdaptiveResult, TokenEvaluation


def plot_accuracy_against_cost(evaluation: TokenEvaluation) -> bytes:
    """With an adaptive budget and labels, the supplement's figure 1 stands beside it."""
    by_class = next((each for each in evaluation.adaptive if each.classes), None)
    figure = new_figure(12 if by_class else 7.5, 4.6)
    panels: Any = figure.subplots(1, 2 if by_class else 1, squeeze=False)[0]
    has_answers = evaluation.rows[0].top1 is not None
    for name in dict.fromkeys(row.scorer for row in evaluation.rows):
        rows = [row for row in evaluation.rows if row.scorer == name]
        points = [
            (r.gflops["total"], e) for r in rows if (e := r.top1 if has_answers else r.agreement)
        ]
        draw_series(
            panels[0], name, points, **({"color": INK, "marker": "s"} if name == ALL else {})
        )
    measure = "Top-1" if has_answers else "Agreement with the full model"
    panels[0].set(xlabel="GFLOPs a clip", ylabel=f"{measure} (%)", xlim=(0, None))
    panels[0].set_title(f"{evaluation.clips} clips, with 95% intervals", fontsize=10)
    panels[0].legend(frameon=False, fontsize=9)
    if by_class:
        _plot_classes(panels[1], by_class)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return png(figure)


def _plot_classes(panel: Any, result: AdaptiveResult) -> None:
    for label, confidence, accuracy in result.classes:
        panel.plot(confidence, 100 * accuracy, "o", color=BLUE)
        if len(result.classes) <= 12:
            panel.text(
                confidence,
                100 * accuracy,
                f"  {label[:24]}",
                color=GREY,
                fontsize=8,
                parse_math=False,
            )
    spearman = "undefined" if result.class_spearman is None else f"{result.class_spearman:.2f}"
    panel.set(xlabel="Mean confidence of the cheap pass", ylabel="Top-1 of the full model (%)")
    panel.set_title(f"By class: Spearman {spearman}", fontsize=10)
