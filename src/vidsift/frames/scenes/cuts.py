"""Find the very frame at which one scene gives way to the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidsift.frames.scenes.thumbnail import Thumbnail, changed_closely, thumbnail_of
from vidsift.video.reader import Video
from vidsift.video.span import Span

_FRAMES_A_STEP = 12


def exact_cuts(video: Video, gaps: Sequence[Span]) -> list[float]:
    """Each gap runs from a frame of one scene to a frame of the next. Return the first new ones."""
    return [_exact_cut(video, gap) for gap in gaps]


def _exact_cut(video: Video, gap: Span) -> float:
    """Narrow the gap to its largest step, again and again."""
    while True:
        wanted = np.linspace(*gap, _FRAMES_A_STEP).tolist()
        frames = video.map(wanted, lambda picture: (picture.time, thumbnail_of(picture)))
        if len(frames) < 2:
            return gap.end
        steps = [_step(frames[n][1], frames[n + 1][1]) for n in range(len(frames) - 1)]
        at = int(np.argmax(steps))
        narrower = Span(frames[at][0], frames[at + 1][0])
        if len(frames) < _FRAMES_A_STEP or narrower.length >= gap.length:
            return narrower.end
        gap = narrower


def _step(first: Thumbnail, second: Thumbnail) -> float:
    return float(abs(first.cells - second.cells).sum() + changed_closely(first, second).sum())
