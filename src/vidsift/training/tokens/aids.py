"""Measure a backbone's registers, and how far its embeddings shrink when tokens are dropped."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidsift.tokens.aids import Aids
from vidsift.tokens.arrays import Floats

_TIMES_THE_MEDIAN = 2.0  # The middle of a picture reaches about 1.5 by what it shows.
_FEWEST_STEPS, _LARGEST_SHARE = 32, 1 / 16
_FEWEST_CLIPS, _MOST_STRETCH = 16, 1.5


def find_registers(worth: Floats) -> tuple[int, ...]:
    """Return the places that are worth far more than others, from many clips' (steps, places)."""
    if len(worth) < _FEWEST_STEPS:
        return ()
    usual = (worth / worth.mean(axis=1, keepdims=True).clip(1e-30)).mean(axis=0)
    highest = (-usual).argsort(stable=True)[: int(len(usual) * _LARGEST_SHARE)]
    return tuple(sorted(highest[usual[highest] > _TIMES_THE_MEDIAN * np.median(usual)].tolist()))


def with_stretch(aids: Aids, centre: Floats, whole: Floats, pruned: Floats) -> Aids:
    """Add the stretch after which the clips' `pruned` embeddings are `whole` ones plus noise.

    It is fitted to no label or caption. More of it would help the whole model too, and would
    then be no gain of the pruning.
    """
    if len(whole) < _FEWEST_CLIPS:
        return aids
    slope = ((pruned - centre) * (whole - centre)).sum() / max(((whole - centre) ** 2).sum(), 1e-12)
    stretch = 1 / float(np.clip(slope, 1 / _MOST_STRETCH, 1))
    rounded = tuple(round(value, 5) for value in centre.tolist())
    return replace(aids, centre=rounded, stretch=round(stretch, 3))
