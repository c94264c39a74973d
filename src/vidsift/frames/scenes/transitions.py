"""Tell the candidates that show no scene: blank ones, and those in a fade, a wipe or a blur."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.blank import (
    BLANK_CONTRAST,
    DIM_SHARE,
    FADED_SHARE,
)
from vidsift.frames.scenes.marks import is_same_picture
from vidsift.frames.scenes.sample import Sample, distance
from vidsift.frames.scenes.thumbnail import Thumbnail
from vidsift.likeness import SAME_OUTLINES, outlines_of

_BLANK_INK = 4  # cells; a title of one word has more
_BRIEF_SECONDS = 3.0
_BLURRED_SHARE = 0.35  # of the sharpness of the original, or of the frames on both sides
_FADED_COPY, _BLURRED_COPY = 0.96, 0.7  # correlations with the original
_PANNED = 0.33  # the distance up to which a frame between two others may just be a slow move
_MIXED_SHARE, _MIX_ERROR = 0.12, 0.06  # of the difference between the two scenes


def is_blank(thumbnail: Thumbnail) -> bool:
    faint = np.ptp(thumbnail.cells) < BLANK_CONTRAST
    return bool(faint or (thumbnail.ink.sum() < _BLANK_INK and thumbnail.cells.std() < 8))


def showing_scenes(samples: Sequence[Sample]) -> NDArray[np.bool_]:
    """Where no candidate shows a scene, all count as doing so."""
    shows = np.array([not is_blank(each.thumbnail) for each in samples]) & ~_faded(samples)
    for middle in range(1, len(samples) - 1):
        sample = samples[middle]
        before, after = _near(samples, middle, -1), _near(samples, middle, 1)
        beside = before[0].thumbnail, after[0].thumbnail, *filter(None, [sample.later])
        if shows[middle] and not any(is_same_picture(sample.thumbnail, each) for each in beside):
            is_mixed = any(_is_mix(sample, first, last) for first in before for last in after)
            shows[middle] = not is_mixed and not _is_blurred(sample, before, after)
    return np.asarray(shows if shows.any() else ~shows)


def _near(samples: Sequence[Sample], number: int, way: int) -> list[Sample]:
    """Return the two nearest on one side, and two more if they lie within a transition's time."""
    row = [samples[n] for n in range(number + way, number + 5 * way, way) if 0 <= n < len(samples)]
    time = samples[number].time
    return row[:2] + [each for each in row[2:] if abs(each.time - time) < _BRIEF_SECONDS]


def _faded(samples: Sequence[Sample]) -> NDArray[np.bool_]:
    """Find the weaker or blurred copies of a picture close by, which a night scene is not."""
    grids = np.array([each.thumbnail.cells[::2, ::2] for each in samples], np.float32)
    layouts, outlines = grids.reshape(len(grids), -1), outlines_of(grids)
    layouts -= layouts.mean(axis=1, keepdims=True)
    contrasts = np.linalg.norm(layouts, axis=1).clip(min=1)
    layouts /= contrasts[:, None]
    times = np.array([each.time for each in samples])
    sharpness = np.array([each.thumbnail.sharpness for each in samples])
    faded = np.zeros(len(samples), bool)
    for number, time in enumerate(times):
        near = (abs(times - time) <= 2 * _BRIEF_SECONDS) | (abs(np.arange(len(times)) - number) < 2)
        share = contrasts[number] / contrasts[near]
        likeness = layouts[near] @ layouts[number]
        weaker = (likeness > _FADED_COPY) & (share < FADED_SHARE)
        softer = (likeness > _BLURRED_COPY) & (sharpness[number] < _BLURRED_SHARE * sharpness[near])
        dim = (outlines[near] @ outlines[number] > SAME_OUTLINES) & (share < DIM_SHARE)
        dim &= abs(times[near] - time) <= _BRIEF_SECONDS
        faded[number] = (weaker | dim | softer).any()
    return faded


def _is_mix(sample: Sample, first: Sample, last: Sample) -> bool:
    """In a dissolve or a wipe, every cell lies between those of the two scenes."""
    if distance(first, last) < _PANNED:
        return False
    cells, start, end = (each.thumbnail.cells for each in (sample, first, last))
    apart = abs(start - end).mean()
    from_start, from_end = abs(cells - start).mean(), abs(cells - end).mean()
    outside = (from_start + from_end - apart) / 2
    return bool(outside < _MIX_ERROR * apart and min(from_start, from_end) > _MIXED_SHARE * apart)


def _is_blurred(sample: Sample, before: list[Sample], after: list[Sample]) -> bool:
    """A blur is over soon, and has sharp frames on both sides."""

    def sharpest(side: list[Sample]) -> float:
        soon = (each for each in side if abs(each.time - sample.time) < _BRIEF_SECONDS / 2)
        return max((each.thumbnail.sharpness for each in soon), default=0)

    return sample.thumbnail.sharpness < _BLURRED_SHARE * min(sharpest(before), sharpest(after))
