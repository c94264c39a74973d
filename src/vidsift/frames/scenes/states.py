"""The states of a slide, a screen or another plain view, and the marks that tell them apart."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.scenes.marks import Motion, marks_in, moved_between
from vidsift.frames.scenes.sample import LATER_SECONDS, Sample
from vidsift.frames.scenes.thumbnail import Thumbnail, changed_cells, changed_closely, is_same_view


@dataclass(frozen=True)
class States:
    """Each table has a row and a column for each candidate."""

    share_view: NDArray[np.bool_]
    differ: NDArray[np.bool_]  # the same view, with other marks
    lost: NDArray[np.int16]  # how many of the row's marks are not on the column's picture
    shifted: NDArray[np.int16]  # how many marks lie where one of the two is empty


def motion_of(samples: Sequence[Sample]) -> Motion:
    times, seen = [each.time for each in samples], []
    thumbnails = [None, *(each.thumbnail for each in samples), None]
    for number, each in enumerate(samples):
        if each.later:
            before = thumbnails[number]
            after = thumbnails[bisect_right(times, each.time + 1.5 * LATER_SECONDS) + 1]
            seen.append((each.thumbnail, moved_between(before, each.thumbnail, each.later, after)))
    return Motion(seen)


def compare_states(samples: Sequence[Sample], motion: Motion) -> States:
    # Only the first of each row of equal candidates is compared. Number 0 stands for no state.
    firsts: list[Thumbnail] = []
    state_of = np.zeros(len(samples), np.intp)
    for number, thumbnail in enumerate(each.thumbnail for each in samples):
        if thumbnail.is_plain:
            if not firsts or not _is_same_state(firsts[-1], thumbnail, motion):
                firsts.append(thumbnail)
            state_of[number] = len(firsts)

    share_view = np.diag(np.arange(len(firsts) + 1) > 0)
    differ = np.zeros_like(share_view)
    lost, shifted = np.zeros((2, *differ.shape), np.int16)
    cells, inks = np.array([each.cells for each in firsts]), np.array([each.ink for each in firsts])
    for row, first in enumerate(firsts[:-1]):
        others = np.flatnonzero(is_same_view(first.cells, cells[row + 1 :])) + row + 1
        still = ~motion.restless(first) & (first.ink | inks[others])
        changed = changed_cells(first.cells, cells[others]) & still
        for place in np.flatnonzero(~marks_in(changed).any(axis=(1, 2))):
            changed[place] = changed_closely(first, firsts[others[place]]) & still[place]
        marks = marks_in(changed)
        share_view[row + 1, others + 1] = share_view[others + 1, row + 1] = True
        differ[row + 1, others + 1] = differ[others + 1, row + 1] = marks.any(axis=(1, 2))
        lost[row + 1, others + 1] = (marks & first.ink).sum(axis=(1, 2))
        lost[others + 1, row + 1] = (marks & inks[others]).sum(axis=(1, 2))
        shifted[row + 1, others + 1] = (marks & (first.ink ^ inks[others])).sum(axis=(1, 2))
    pairs = np.ix_(state_of, state_of)
    return States(share_view[pairs], differ[pairs], lost[pairs], (shifted + shifted.T)[pairs])


def _is_same_state(first: Thumbnail, second: Thumbnail, motion: Motion) -> bool:
    return bool(is_same_view(first.cells, second.cells)) and not motion.marks(first, second).any()
