"""Tell black, blank and faded frames from real pictures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.likeness import SAME_OUTLINES, layout_of, outlines_of
from vidsift.video.picture import Picture

SIDE = 176  # the shipped encoder's, so that a frame is scaled once
BLANK_CONTRAST = 12  # of 255
DIM_SHARE = 0.45  # of the bin's best contrast
FADED_SHARE = 0.8  # of the contrast of the same picture nearby
_SAME_PICTURE = 0.9  # correlation
_NEARBY = 32  # candidates
_FADE_SECONDS, _NEARBY_SECONDS = 2.0, 10.0


class Sketch(NamedTuple):
    contrast: float
    layout: NDArray[np.float32]  # 12 by 12 grey levels, at zero mean and unit length


def sketch_of(picture: Picture) -> Sketch:
    """Contrast is the widest channel's range, less a few pixels: a logo or a spark."""
    small = picture.squeezed(SIDE, SIDE)
    shares = np.array(small.histogram()).reshape(3, 256).cumsum(axis=1) / SIDE**2
    contrast = ((shares < 0.99).sum(axis=1) - (shares < 0.01).sum(axis=1)).max()
    grey = small.convert("L").resize((12, 12), Image.Resampling.BOX)
    return Sketch(float(contrast), layout_of(np.asarray(grey, dtype=np.float32)))


def usable_frames(
    sketches: Sequence[Sketch], bins: NDArray[np.intp], times: NDArray[np.float64] | None = None
) -> NDArray[np.bool_]:
    """Mark the frames that are not blank, and not faded beside another of their bin.

    With `times`, a bin may hold many scenes, so a dim one counts as faded only if it looks like a
    fade. Where no frame is usable, all count as usable.
    """
    contrast = np.array([sketch.contrast for sketch in sketches])
    layouts = np.stack([sketch.layout for sketch in sketches])
    best = np.zeros(bins.max() + 1)
    np.maximum.at(best, bins, contrast)
    faded = contrast < DIM_SHARE * best[bins]
    if times is not None:
        faded &= _look_like_fades(faded, contrast, layouts, times)
    usable: NDArray[np.bool_] = (contrast >= BLANK_CONTRAST) & ~faded
    for apart in range(1, min(len(sketches), _NEARBY + 1)):
        early, late = slice(None, -apart), slice(apart, None)
        same = (layouts[early] * layouts[late]).sum(axis=1) > _SAME_PICTURE
        same &= bins[early] == bins[late]
        usable[early] &= ~(same & (contrast[early] < FADED_SHARE * contrast[late]))
        usable[late] &= ~(same & (contrast[late] < FADED_SHARE * contrast[early]))
    return usable if usable.any() else ~usable


def _look_like_fades(
    dim: NDArray[np.bool_],
    contrast: NDArray[np.float64],
    layouts: NDArray[np.float32],
    times: NDArray[np.float64],
) -> NDArray[np.bool_]:
    """A fade is over soon, or shows the outlines of a bright frame nearby. A night scene lasts."""
    outlines = outlines_of(layouts.reshape(-1, 12, 12))
    limits = np.concatenate([times[:1], times[~dim], times[-1:]])
    place = np.searchsorted(times[~dim], times)
    fades: NDArray[np.bool_] = dim & (limits[place + 1] - limits[place] < _FADE_SECONDS)
    for number in np.flatnonzero(dim & ~fades):
        near = slice(*np.searchsorted(times, times[number] + np.array([-1, 1]) * _NEARBY_SECONDS))
        alike = outlines[near] @ outlines[number] > SAME_OUTLINES
        fades[number] = (alike & (contrast[number] < DIM_SHARE * contrast[near])).any()
    return fades
