"""Tell the frames that show no scene: blank ones, and those in a fade, a dissolve or a blur."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import COLUMNS, ROWS, Floats, Thumbnail

_NEIGHBOURS = 32  # on each side, among which a faded frame's original is sought
_BLOCK = 4  # cells a side; at this scale a slow move changes little


def is_blank(thumbnail: Thumbnail) -> bool:
    is_flat = thumbnail.contrast < THRESHOLDS.blank_contrast
    return is_flat and thumbnail.inked_cells < THRESHOLDS.blank_ink_cells


def usable_frames(
    thumbnails: Sequence[Thumbnail],
    bins: NDArray[np.intp],
    times: NDArray[np.float64] | None = None,
) -> NDArray[np.bool_]:
    """Mark the frames that are neither blank nor a faded or blurred copy of another in their bin.

    Without `times` a bin is one scene, so any dim frame in it counts as faded. With them, it must
    lie close to its original, which a night scene does not. Where none is usable, all are.
    """
    contrast = np.array([each.contrast for each in thumbnails])
    usable = np.array([not is_blank(each) for each in thumbnails])
    if times is None:
        best = np.zeros(bins.max() + 1)
        np.maximum.at(best, bins, contrast)
        usable &= contrast >= THRESHOLDS.dim_share * best[bins]
    blocks = _blocks(thumbnails)
    layouts, strengths = _directions(blocks.reshape(len(blocks), -1))
    steps = [abs(np.diff(blocks, axis=axis)).reshape(len(blocks), -1) for axis in (1, 2)]
    outlines, _ = _directions(np.hstack(steps))
    sharpness = np.array([each.sharpness for each in thumbnails])
    for first in range(0, len(usable), _NEIGHBOURS):
        own = np.arange(first, min(first + _NEIGHBOURS, len(usable)))[:, None]
        near = np.arange(max(0, first - _NEIGHBOURS), min(first + 2 * _NEIGHBOURS, len(usable)))
        is_copy = layouts[own[:, 0]] @ layouts[near].T > THRESHOLDS.same_layout
        is_alike = outlines[own[:, 0]] @ outlines[near].T > THRESHOLDS.same_outlines
        if times is not None:
            apart = abs(times[own] - times[near]) / THRESHOLDS.transition_seconds
            is_copy &= (apart <= 2) | (abs(own - near) == 1)
            is_alike &= apart <= 1
        share = strengths[own] / strengths[near]
        is_soft = sharpness[own] < THRESHOLDS.blurred_share * sharpness[near]
        is_weaker = is_copy & ((share < THRESHOLDS.faded_share) | is_soft)
        is_weaker |= is_alike & (share < THRESHOLDS.dim_share)
        usable[own[:, 0]] &= ~(is_weaker & (bins[own] == bins[near])).any(axis=1)
    return usable if usable.any() else ~usable


def in_transition(
    thumbnails: Sequence[Thumbnail],
    times: NDArray[np.float64],
    number: int,
    are_unlike: Callable[[int, int], bool],
) -> bool:
    """Tell whether a frame that equals neither of its neighbours is a mix of two, or a blur.

    A slow move also lies between its two ends, so these must be unlike as well.
    """
    before, after = (_near(times, number, way) for way in (-1, 1))
    if not before or not after:
        return False

    def sharpest(side: list[int]) -> float:
        soon = (n for n in side if abs(times[n] - times[number]) < THRESHOLDS.near_seconds)
        return max((thumbnails[n].sharpness for n in soon), default=0)

    around = min(sharpest(before), sharpest(after))
    if thumbnails[number].sharpness < THRESHOLDS.blurred_share * around:
        return True
    if not any(are_unlike(before[n], after[n]) for n in (0, -1)):
        return False
    # In a dissolve or a wipe, every cell lies between those of the two scenes.
    rows = np.array(
        [thumbnails[n].shades[::2, ::2].ravel() for n in (number, *before, *after)], "f"
    )

    def distances() -> tuple[Floats, Floats, Floats]:
        own, starts, ends = rows[0], rows[1 : 1 + len(before)], rows[1 + len(before) :]
        way = abs(starts[:, None] - ends).mean(axis=2)
        return way, abs(own - starts).mean(axis=1)[:, None], abs(own - ends).mean(axis=1)

    way, from_start, from_end = distances()
    off_the_way, progress = (from_start + from_end - way) / 2, np.minimum(from_start, from_end)
    is_between = off_the_way < np.minimum(THRESHOLDS.mix_error * way, progress / 4)
    if not is_between.any():
        return False
    rows -= rows.mean(axis=1, keepdims=True)  # a change of light alone is no transition
    way, from_start, from_end = distances()
    is_mixed = np.minimum(from_start, from_end) > THRESHOLDS.mixed_share * way
    pairs = np.argwhere(is_between & is_mixed & (way > THRESHOLDS.shade_levels))
    return any(are_unlike(before[start], after[end]) for start, end in pairs)


def _near(times: NDArray[np.float64], number: int, way: int) -> list[int]:
    """Return the two nearest on one side, and two more if they lie within a transition's time."""
    row = [n for n in range(number + way, number + 5 * way, way) if 0 <= n < len(times)]
    soon = [n for n in row[2:] if abs(times[n] - times[number]) < THRESHOLDS.transition_seconds]
    return row[:2] + soon


def _blocks(thumbnails: Sequence[Thumbnail]) -> Floats:
    shades = np.array([each.shades for each in thumbnails])
    rows = shades.reshape(-1, ROWS // _BLOCK, _BLOCK, COLUMNS).sum(axis=2, dtype=np.float32)
    blocks: Floats = rows.reshape(*rows.shape[:2], -1, _BLOCK).sum(axis=3) / _BLOCK**2
    return blocks


def _directions(rows: Floats) -> tuple[Floats, Floats]:
    """Return rows whose dot products are correlations, and their lengths before."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1).clip(min=1)
    return rows / lengths[:, None], lengths
