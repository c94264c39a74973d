"""The pictures of a caption evaluation."""

from __future__ import annotations

import textwrap
from pathlib import PurePath
from typing import Any

import numpy as np

from vidsift.cache import Cache
from vidsift.evaluation.captions.evaluate import CaptionEvaluation, Row
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.frames.evaluate import UNIFORM
from vidsift.evaluation.intervals import Estimate
from vidsift.evaluation.plot import GREY, INK, draw_series, interval_panels, new_figure, png
from vidsift.spacing import spread


def plot_gains(evaluation: CaptionEvaluation) -> bytes:
    panels: dict[str, dict[str, Estimate | None]] = {}
    for row in (row for row in evaluation.rows if not row.scorer):
        panel = panels.setdefault(f"{PurePath(row.model).name[:28]}\nk = {row.k}", {})
        if row.selector != UNIFORM:
            panel[row.selector] = row.gains["cider"]
    panels = {heading: panel for heading, panel in panels.items() if panel} or panels
    title = f"CIDEr over uniform, with paired 95% intervals ({evaluation.clips} clips)"
    return png(interval_panels(panels, {0: UNIFORM}, title))


def plot_cider_against_seconds(evaluation: CaptionEvaluation) -> bytes:
    """A line joins a selector's whole frames by k, or a scorer's shares."""
    figure = new_figure(8 * len(evaluation.captioned), 5)
    panels: Any = figure.subplots(1, len(evaluation.captioned), squeeze=False)[0]
    for model, panel in zip(evaluation.captioned, panels, strict=True):
        series: dict[str, list[Row]] = {}
        for row in (row for row in evaluation.rows if row.model == model and row.seconds):
            way = f"k = {row.k}, {row.scorer} scorer" if row.scorer else "whole"
            series.setdefault(f"{PurePath(row.selector).name} frames, {way}", []).append(row)
        for name, rows in series.items():
            points = [(row.seconds or 0, row.scores["cider"]) for row in rows]
            shade = GREY if rows[0].selector == UNIFORM else INK
            style = {} if rows[0].scorer else {"color": shade, "marker": "s"}
            draw_series(panel, f"{name}: {_budgets(rows)}", points, **style)
        panel.set(xlabel="Seconds to select and caption a clip", ylabel="CIDEr")
        title = f"{PurePath(model).name}: {evaluation.clips} clips, with 95% intervals"
        panel.set_title(title, fontsize=10, parse_math=False)
        panel.legend(frameon=False, fontsize=9, loc="lower right")
        panel.spines[["top", "right"]].set_visible(False)
    return png(figure)


def draw_examples(evaluation: CaptionEvaluation, count: int, cache: Cache) -> bytes:
    """Draw the supplement's figure 1 for the first model and the smallest k.

    The clips are evenly spaced in the data set, not chosen by their results.
    """
    clips = spread(next(iter(evaluation.captioned.values())), count)
    k = min(row.k for row in evaluation.rows)
    columns = sum(said.k == k and not said.scorer for said in clips[0].captions)
    figure = new_figure(max(6, 3 * columns), 2.9 * len(clips))
    strips: Any = figure.subfigures(len(clips), 1, squeeze=False)[:, 0]
    for each, strip in zip(clips, strips, strict=True):
        captions = [said for said in each.captions if said.k == k and not said.scorer]
        with Footage(each.clip, cache) as footage:
            for said, panel in zip(
                captions, strip.subplots(1, columns, squeeze=False)[0], strict=True
            ):
                images = footage.video.map_again(said.times, lambda picture: picture.image(480))
                panel.imshow(
                    np.hstack([np.asarray(image.resize(images[0].size)) for image in images])
                )
                panel.set(xticks=[], yticks=[], frame_on=False)
                panel.set_title(said.selector[-32:], fontsize=9, color=GREY, parse_math=False)
                panel.set_xlabel(_wrapped(said.caption, 40), fontsize=9, parse_math=False)
        if each.clip.captions:
            human = _wrapped(f"Human: {each.clip.captions[0]}", 36 * max(2, columns))
            strip.supxlabel(human, fontsize=9, fontweight="bold", parse_math=False)
    return png(figure)


def _budgets(rows: list[Row]) -> str:
    """They stand in the legend, as the points of equal cost lie too close for labels."""
    if rows[0].scorer:
        shares = sorted(row.token_share for row in rows)
        return ", ".join(dict.fromkeys(f"{share:.0%}" for share in shares))
    return "k = " + ", ".join(str(row.k) for row in rows)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text.encode(errors="replace").decode(), width, max_lines=4)
