"""The one walk: look, group what was seen, and look again while that could change the outline."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

import numpy as np

from vidsift.models.encoder import OnnxEncoder
from vidsift.progress import Progress
from vidsift.scenes.appearance import shipped_encoder
from vidsift.scenes.blank import is_blank
from vidsift.scenes.containment import Loss
from vidsift.scenes.effort import Effort
from vidsift.scenes.looks import Looks
from vidsift.scenes.outline import Outline, outline_of
from vidsift.scenes.planning import Planner
from vidsift.scenes.pool import Pool
from vidsift.scenes.schedule import Schedule
from vidsift.scenes.thumbnail import size_for
from vidsift.video.reader import Video
from vidsift.video.span import Span

_MOST_PASSES = 12
_FREE_SIZES = 5000  # frames; reading the sizes of so few costs less than a look


def walk(
    video: Video,
    span: Span,
    effort: Effort | None,
    progress: Progress | None = None,
    *,
    encoder: OnnxEncoder | None = None,
    explains: bool = False,
) -> Outline:
    """Return the span's outline.

    Args:
        effort: How hard to look. None looks for every scene.
        encoder: The shipped encoder, if the caller has loaded it already.
        explains: Give the outline its `explanation`.
    """
    encoder = encoder or shipped_encoder()
    encoder.model.start_loading()  # beside the first pass
    with closing(Looks(encoder, size_for(video.size[0]))) as looks:
        pool = Pool(video, span, looks.examine, progress)
        if effort is None or span.length * video.rate <= _FREE_SIZES:
            pool.costs.read_sizes(at_any_cost=effort is None)
        planner = Planner(span, effort, pool.costs) if effort else Schedule(video, span)
        pool.add(planner.first_times(), skips_repeats=effort is None)
        settled: dict[tuple[float, ...], Loss] = {}
        fewest = effort.frames if effort else 1
        if all(is_blank(each.thumbnail) for each in pool.candidates):
            pool.search_dim_bins(span.cut(fewest))
        pool.fill_to(fewest, span.cut(fewest))
        outline, reasons = outline_of(pool, span, looks, settled)
        first_times = outline.times
        for _ in range(_MOST_PASSES):
            if not (times := planner.next_times(outline, reasons)):
                break
            looks.forget_unused()
            pool.add(times)
            outline, reasons = outline_of(pool, span, looks, settled)
        if explains:
            from vidsift.scenes.explanation import explain

            outline = replace(outline, explanation=explain(outline, reasons))
        if effort is None or effort.times is None:
            return outline
        eligible = np.zeros(len(outline.times), bool)
        eligible[outline.times.searchsorted(first_times)] = True
        return replace(outline, eligible=eligible)
