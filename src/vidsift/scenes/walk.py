"""The one walk: look, group what was seen, and look again while that could change the outline."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from vidsift.models.encoder import OnnxEncoder
from vidsift.progress import Progress
from vidsift.scenes.appearance import shipped_encoder
from vidsift.scenes.blank import is_blank
from vidsift.scenes.effort import Effort
from vidsift.scenes.looks import Looks
from vidsift.scenes.outline import Outline, outline_of
from vidsift.scenes.planning import Planner
from vidsift.scenes.pool import Pool
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

_MOST_PASSES = 12
_FREE_SIZES = 5000  # frames; reading the sizes of so few costs less than a look


def walk(
    video: Video,
    span: Span,
    effort: Effort,
    progress: Progress | None = None,
    *,
    encoder: OnnxEncoder | None = None,
    also: Callable[[Picture], None] | None = None,
) -> Outline:
    """Return the span's outline.

    Args:
        encoder: The shipped encoder, if the caller has loaded it already.
        also: Gets each candidate's picture, from several threads. The pool then keeps none.
    """
    encoder = encoder or shipped_encoder()
    encoder.model.start_loading()  # beside the first pass
    with closing(Looks(encoder, also)) as looks:
        pool = Pool(video, span, looks.examine, progress, keeps_pictures=also is None)
        planner = Planner(span, effort, pool.costs)
        if effort.wants_every_scene or span.length * video.rate <= _FREE_SIZES:
            pool.costs.read_sizes()
        pool.add(planner.first_times() if effort.times is None else effort.times)
        fewest = 1 if effort.wants_every_scene else effort.frames
        if all(is_blank(each.thumbnail) for each in pool.candidates):
            pool.search_dim_bins(span.cut(fewest))
        pool.fill_to(fewest, span.cut(fewest))
        outline, motion = outline_of(pool, span, looks, planner.followed)
        first_times = outline.times
        for _ in range(_MOST_PASSES):
            if not (times := planner.next_times(outline, motion)):
                break
            looks.forget_unused()
            pool.add(times)
            outline, motion = outline_of(pool, span, looks, planner.followed)
        if effort.times is None:
            return outline
        eligible = np.zeros(len(outline.times), bool)
        eligible[outline.times.searchsorted(first_times)] = True
        return replace(outline, eligible=eligible)
