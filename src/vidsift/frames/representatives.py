"""Which candidates deserve the large model, and which of them stands for each of the rest."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.cover import Cover, groups_of
from vidsift.scenes.outline import Outline

_FEWEST_ALLOWED = 4
# Seconds of video for each frame, and what a further frame must then show that no other does, in
# seconds times distance. So only busy footage gets the second budget.
_BUDGETS = (6.0, 0.1), (2.0, 0.3)
_FLAW = 30.0  # what a whole picture that is hidden or not yet written is worth in distance


def representatives(outline: Outline) -> tuple[NDArray[np.intp], set[int]]:
    """Return the number of the candidate that stands for each, and of each scene's finished one.

    Every scene gets the most typical frame of its finished stage. More follow where a scene varies,
    also before a fixed camera, and a picture that does not change costs one frame in all.
    """
    # A frame that lasts long must not outvote everything else, nor a blank one count at all.
    cover = Cover(outline, outline.seconds.clip(max=1) * outline.shows)
    for members in groups_of(outline.scene):
        if not len(showing := members[outline.shows[members]]):
            continue
        finished = showing[outline.stage[showing] == outline.stage[showing].min()]
        flaws = _FLAW * (outline.flaws * outline.still)[finished]
        cover.take([int(finished[(cover.atypical(finished) + flaws).argmin()])])
    finished_frames = set(cover.picks)
    for seconds_a_frame, least_gain in _BUDGETS:
        allowed = max(_FEWEST_ALLOWED, round(outline.seconds.sum() / seconds_a_frame))
        cover.extend(np.flatnonzero(outline.shows).tolist(), allowed, least_gain)
    return _owners(np.array(sorted(cover.picks)), outline.scene, cover), finished_frames


def _owners(picks: NDArray[np.intp], scene: NDArray[np.intp], cover: Cover) -> NDArray[np.intp]:
    """Give each pick an unbroken row of candidates, and any return of its scene without a pick."""
    owners = np.empty(len(scene), np.intp)
    for row in np.split(np.arange(len(scene)), np.flatnonzero(np.diff(scene)) + 1):
        own = picks[(row[0] <= picks) & (picks <= row[-1])]
        if not len(own):
            is_same = scene[picks] == scene[row[0]]
            elsewhere = picks[is_same] if is_same.any() else picks[picks > row[-1]][:1]
            elsewhere = elsewhere if len(elsewhere) else picks[-1:]
            owners[row] = min(elsewhere, key=lambda number: cover.missed(number, row).sum())
            continue
        owners[row] = own[0]
        for before, after in pairwise(own):
            # The later pick takes over where that serves the candidates between them best.
            between = slice(before, after)
            regret = (cover.missed(before, between) - cover.missed(after, between)).cumsum()
            owners[before + regret.argmin() + 1 : row[-1] + 1] = after
    return owners
