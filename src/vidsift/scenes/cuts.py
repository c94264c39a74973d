"""Cut a video at the very frames where one scene gives way to the next."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from vidsift.scenes.effort import Effort
from vidsift.scenes.thumbnail import grey_of
from vidsift.scenes.walk import walk
from vidsift.video.reader import Video
from vidsift.video.span import Span

_FRAMES_A_STEP = 12


def scene_stretches(video: Video, span: Span, most_scenes: int) -> list[Span]:
    """A scene's stages are one stretch, and a scene that comes back gets a stretch each time."""
    outline = walk(video, span, Effort.for_every_scene(most_scenes))
    candidates = outline.pool.candidates
    changes = np.flatnonzero(np.diff(outline.scene))
    gaps = [Span(candidates[n].until, candidates[n + 1].time) for n in changes]
    cuts = sorted({cut for gap in gaps if span.start < (cut := _exact_cut(video, gap)) < span.end})
    return [Span(*pair) for pair in pairwise([span.start, *cuts, span.end])]


def _exact_cut(video: Video, gap: Span) -> float:
    """Narrow the gap to its largest step, again and again. Return the first frame after it."""
    while True:
        wanted = np.linspace(*gap, _FRAMES_A_STEP).tolist()
        frames = video.map(wanted, lambda picture: (picture.time, grey_of(picture)))
        if len(frames) < 2:
            return gap.end
        steps = np.diff(np.array([grey for _, grey in frames], np.float32), axis=0)
        at = int(np.square(steps).sum(axis=(1, 2)).argmax())
        narrower = Span(frames[at][0], frames[at + 1][0])
        if len(frames) < _FRAMES_A_STEP or narrower.length >= gap.length:
            return narrower.end
        gap = narrower
