"""Tell a change that stays, such as a new line of text, from a cursor or a talking head.

A mark is a changed patch that is longer than a cursor and lies where the picture is usually still.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.scenes.thumbnail import (
    CELLS,
    CHANGED_CELL,
    Mask,
    Thumbnail,
    changed_closely,
    is_same_view,
)

_MARK_CELLS = 4  # side by side: a word or two
_CURSOR_CELLS = 8  # a pointer that has left one place and reached another
_ALWAYS, _SOMETIMES = 0.5, 0.1  # shares of the samples in which a cell moves
_BUSY_SHARE = 0.3  # of the cells; where more move at once, the camera does
_FEWEST_SAMPLES = 3
_MARGIN, _REACH = 2, 6  # cells


def marks_in(changed: Mask) -> Mask:
    """Keep the first cell of each row of changed cells that is long enough."""
    marks = changed.copy()
    for shift in range(1, _MARK_CELLS):
        marks[..., :-shift] &= changed[..., shift:]
        marks[..., -shift] = False
    return marks


def is_same_picture(first: Thumbnail, second: Thumbnail) -> bool:
    """Allow for nothing but noise and a cursor."""
    if (abs(first.cells - second.cells) > CHANGED_CELL).sum() > _CURSOR_CELLS:
        return False
    return not marks_in(changed_closely(first, second)).any()


def moved_between(
    before: Thumbnail | None, first: Thumbnail, second: Thumbnail, after: Thumbnail | None
) -> Mask:
    """Return the cells that move from `first` to `second`, which are about a second apart.

    A slide may turn just then. Unlike a face, its cells are still both before and after.
    """
    changed = changed_closely(first, second)
    if before is None or after is None or not changed.any():
        return changed
    return changed & _grown(changed_closely(before, first) | changed_closely(second, after), 1)


class Motion:
    """Where each view of a video moves, learnt from some of its frames and what moved in each."""

    def __init__(self, seen: Sequence[tuple[Thumbnail, Mask]]) -> None:
        shape = len(seen), CELLS, CELLS
        self._views = np.array([thumbnail.cells for thumbnail, _ in seen], np.int16).reshape(shape)
        changes = np.array([moved for _, moved in seen], bool).reshape(shape)
        changes[changes.sum(axis=(1, 2)) <= _CURSOR_CELLS] = False
        self._is_busy = changes.mean(axis=(1, 2)) > _BUSY_SHARE
        self._moving = _grown(changes, 1)
        self._restless: dict[bytes, Mask] = {}

    def samples_of(self, thumbnail: Thumbnail) -> NDArray[np.bool_]:
        return is_same_view(thumbnail.cells, self._views)

    def restless(self, thumbnail: Thumbnail) -> Mask:
        """Return the cells that move all the time, such as a face, and the body around them."""
        samples = self.samples_of(thumbnail)
        if (key := samples.tobytes()) not in self._restless:
            shares = self._moving[samples].sum(axis=0) / max(_FEWEST_SAMPLES, samples.sum())
            restless = shares >= _ALWAYS
            for _ in range(_REACH):
                restless = _grown(restless, 1) & (shares >= _SOMETIMES)
            is_busy = 2 * self._is_busy[samples].sum() > samples.sum()
            self._restless[key] = _grown(restless, _MARGIN) | is_busy
        return self._restless[key]

    def marks(self, first: Thumbnail, second: Thumbnail) -> Mask:
        inked = first.ink | second.ink  # a shadow has no edges
        return marks_in(changed_closely(first, second) & inked & ~self.restless(first))


def _grown(mask: Mask, steps: int) -> Mask:
    for _ in range(steps):
        wider = mask.copy()
        wider[..., 1:] |= mask[..., :-1]
        wider[..., :-1] |= mask[..., 1:]
        mask = wider.copy()
        mask[..., 1:, :] |= wider[..., :-1, :]
        mask[..., :-1, :] |= wider[..., 1:, :]
    return mask
