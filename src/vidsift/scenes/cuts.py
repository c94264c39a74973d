"""Cut a video at the very frames where one scene gives way to the next."""

from __future__ import annotations

import numpy as np

from vidsift.scenes.thumbnail import SMALL
from vidsift.video.reader import Video
from vidsift.video.span import Span

_FRAMES_A_STEP = 12


def exact_cut(video: Video, gap: Span) -> float:
    """Narrow the gap to its largest step, again and again. Return the first frame after it."""
    while True:
        wanted = np.linspace(*gap, _FRAMES_A_STEP).tolist()
        frames = video.map(wanted, lambda picture: (picture.time, picture.grey(*SMALL)))
        if len(frames) < 2:
            return gap.end
        steps = np.diff(np.array([grey for _, grey in frames], np.float32), axis=0)
        at = int(np.square(steps).sum(axis=(1, 2)).argmax())
        narrower = Span(frames[at][0], frames[at + 1][0])
        if len(frames) < _FRAMES_A_STEP or narrower.length >= gap.length:
            return narrower.end
        gap = narrower
