"""Which candidates deserve the large model, and which of them stands for each of the rest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.scenes.sample import Sample, distances
from vidsift.frames.scenes.scenes import Scenes
from vidsift.frames.scenes.transitions import is_blank

SECONDS_A_FRAME = 4.0  # of the busiest footage, unless its scenes are shorter still

_FEWEST_ALLOWED = 4
_LEAST_GAIN = 0.25  # seconds times distance: what a further frame must show that no other does
_UNSHOWN = 2.0  # the distance between two scenes


def representatives(samples: Sequence[Sample], scenes: Scenes) -> NDArray[np.intp]:
    """Return, for each candidate, the number of the one that stands for it.

    Every scene gets its most typical frame. More follow where a scene varies, so a still picture
    costs one frame however long it lasts.
    """
    is_filled = scenes.shows | [not is_blank(each.thumbnail) for each in samples]
    # A frame that lasts long must not outvote everything else, nor a blank one count at all.
    votes = scenes.seconds.clip(max=1) * is_filled
    cost = np.where(scenes.scene[:, None] == scenes.scene, distances(samples), _UNSHOWN)
    picks = []
    for scene in np.unique(scenes.scene):
        members = np.flatnonzero((scenes.scene == scene) & scenes.shows)
        picks.append(int(members[(votes @ cost[:, members]).argmin()]))
    left = cost[:, picks].min(axis=1)
    while len(picks) < max(_FEWEST_ALLOWED, scenes.seconds.sum() / SECONDS_A_FRAME):
        gains = votes @ (left[:, None] - cost).clip(min=0) * is_filled
        if gains.max() < _LEAST_GAIN:
            break
        picks.append(int(gains.argmax()))
        left = np.minimum(left, cost[:, picks[-1]])
    return _owners(np.array(sorted(picks)), scenes.scene, cost)


def _owners(
    picks: NDArray[np.intp], scene: NDArray[np.intp], cost: NDArray[np.floating]
) -> NDArray[np.intp]:
    """Give each pick an unbroken row of candidates, and any return of its scene without a pick."""
    owners = np.empty(len(scene), np.intp)
    for row in np.split(np.arange(len(scene)), np.flatnonzero(np.diff(scene)) + 1):
        own = picks[(row[0] <= picks) & (picks <= row[-1])]
        if not len(own):
            owners[row] = picks[cost[np.ix_(row, picks)].sum(axis=0).argmin()]
            continue
        owners[row] = own[0]
        for before, after in pairwise(own):
            # The later pick takes over where that serves the candidates between them best.
            regret = (cost[before:after, before] - cost[before:after, after]).cumsum()
            owners[before + regret.argmin() + 1 : row[-1] + 1] = after
    return owners
