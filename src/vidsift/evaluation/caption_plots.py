"""The pictures of a caption evaluation."""

from __future__ import annotations

import textwrap
from pathlib import PurePath
from typing import Any

import numpy as np

from vidsift.corpus.cache import Cache
from vidsift.evaluation.captions import CaptionEvaluation
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.frames import UNIFORM
from vidsift.evaluation.intervals import Estimate
from vidsift.evaluation.plot import GREY, interval_panels, new_figure, png
from vidsift.frames.picking import spread


def plot_gains(evaluation: CaptionEvaluation) -> bytes:
    panels: dict[str, dict[str, Estimate | None]] = {}
    for row in evaluation.rows:
        panel = panels.setdefault(f"{PurePath(row.model).name[:28]}\nk = {row.k}", {})
        if row.selector != UNIFORM:
            panel[row.selector] = row.gains["cider"]
    title = f"CIDEr over uniform, with paired 95% intervals ({evaluation.clips} clips)"
    return png(interval_panels(panels, {0: UNIFORM}, title))


def draw_examples(evaluation: CaptionEvaluation, count: int, cache: Cache) -> bytes:
    """Draw the supplement's figure 1 for the first model and the smallest k.

    The clips are evenly spaced in the data set, not chosen by their results.
    """
    clips = spread(next(iter(evaluation.captioned.values())), count)
    k = min(row.k for row in evaluation.rows)
    columns = sum(attempt.k == k for attempt in clips[0].attempts)
    figure = new_figure(max(6, 3 * columns), 2.9 * len(clips))
    strips: Any = figure.subfigures(len(clips), 1, squeeze=False)[:, 0]
    for each, strip in zip(clips, strips, strict=True):
        attempts = [attempt for attempt in each.attempts if attempt.k == k]
        with Footage(each.clip, cache) as footage:
            for attempt, panel in zip(
                attempts, strip.subplots(1, columns, squeeze=False)[0], strict=True
            ):
                images = footage.map(attempt.times, lambda picture: picture.image(480))
                panel.imshow(
                    np.hstack([np.asarray(image.resize(images[0].size)) for image in images])
                )
                panel.set(xticks=[], yticks=[], frame_on=False)
                panel.set_title(attempt.selector[-32:], fontsize=9, color=GREY, parse_math=False)
                panel.set_xlabel(_wrapped(attempt.caption, 40), fontsize=9, parse_math=False)
        human = _wrapped(f"Human: {each.clip.captions[0]}", 36 * max(2, columns))
        strip.supxlabel(human, fontsize=9, fontweight="bold", parse_math=False)
    return png(figure)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text.encode(errors="replace").decode(), width, max_lines=4)
