"""Tell black, blank and faded frames from real pictures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.video.picture import Picture

_SIDE = 176  # the shipped encoder's, so that a frame is scaled once
BLANK_CONTRAST = 12  # of 255
DIM_SHARE = 0.45  # of the bin's best contrast
_FADED_SHARE = 0.8  # of the contrast of the same picture nearby
_SAME_PICTURE = 0.9  # correlation
_NEARBY = 32  # candidates


class Look(NamedTuple):
    contrast: float
    layout: NDArray[np.float32]  # 12 by 12 grey levels, at zero mean and unit length


def look_at(picture: Picture) -> Look:
    """Contrast is the widest channel's range, less a few pixels: a logo or a spark."""
    small = picture.squeezed(_SIDE, _SIDE)
    shares = np.array(small.histogram()).reshape(3, 256).cumsum(axis=1) / _SIDE**2
    contrast = ((shares < 0.99).sum(axis=1) - (shares < 0.01).sum(axis=1)).max()
    grey = small.convert("L").resize((12, 12), Image.Resampling.BOX)
    layout = np.asarray(grey, dtype=np.float32).ravel()
    layout -= layout.mean()
    return Look(float(contrast), layout / max(1.0, float(np.linalg.norm(layout))))


def usable_frames(looks: Sequence[Look], bins: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mark the frames that are not blank, and not faded beside another of their bin.

    Where none is, all count as usable.
    """
    contrast = np.array([look.contrast for look in looks])
    layouts = np.stack([look.layout for look in looks])
    best = np.zeros(bins.max() + 1)
    np.maximum.at(best, bins, contrast)
    usable: NDArray[np.bool_] = contrast >= np.maximum(BLANK_CONTRAST, DIM_SHARE * best[bins])
    for apart in range(1, min(len(looks), _NEARBY + 1)):
        early, late = slice(None, -apart), slice(apart, None)
        same = (layouts[early] * layouts[late]).sum(axis=1) > _SAME_PICTURE
        same &= bins[early] == bins[late]
        usable[early] &= ~(same & (contrast[early] < _FADED_SHARE * contrast[late]))
        usable[late] &= ~(same & (contrast[late] < _FADED_SHARE * contrast[early]))
    return usable if usable.any() else ~usable
