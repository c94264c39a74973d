"""What moves in each candidate and around it in time. Whatever moves is not held content."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate, pairwise

import numpy as np

from vidsift.scenes.change import Change
from vidsift.scenes.looks import Looks
from vidsift.scenes.pool import Candidate
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import COLUMNS, LARGE, ROWS, Counts, Floats, Mask, grown, share

CENTRE = slice(4, ROWS - 7)  # rows; subtitles, toolbars and clocks lie above or below

_NEARBY_STEPS = 4  # on each side
_FEWEST_SAMPLES = 3  # keeps a rate low until there are some to count


class Motion:
    """Candidates are named by their numbers. Step n leads from candidate n to the next."""

    def __init__(
        self, candidates: Sequence[Candidate], looks: Looks, is_near: Sequence[bool] | None = None
    ) -> None:
        """`is_near` marks the steps that are short enough to show motion, if not their times."""
        self.candidates, self._looks, self.is_large = candidates, looks, looks.size == LARGE
        self.steps = [looks.change(a.time, b.time) for a, b in pairwise(candidates)]
        self.is_near = is_near or [
            b.time - a.until <= THRESHOLDS.near_seconds for a, b in pairwise(candidates)
        ]
        # An unbroken row of candidates that show the same page, wall or room is one view.
        self.views = [0, *accumulate(int(not step.is_same_view) for step in self.steps)]
        self._shaken_views = {self.views[n] for n, s in enumerate(self.steps) if s.has_camera_moved}
        # 2 if all that moves in a candidate can be seen, else 1 or 0.
        self.near_sides: list[int] = []
        self.moving: list[Mask] = []  # the cells that differ from both neighbours
        for number in range(len(candidates)):
            sides = self._sides(number)
            lasts = self._lasts(number)
            self.near_sides.append(2 if lasts else sum(self.is_near[n] for n in sides))
            moving = np.full((ROWS, COLUMNS), not lasts)
            for step in (self.steps[n] for n in sides):
                moving &= step.changed | (not step.is_same_view)
            self.moving.append(moving)

    def change(self, first: int, second: int) -> Change:
        may_align = not self._shaken_views.isdisjoint((self.views[first], self.views[second]))
        times = self.candidates[first].time, self.candidates[second].time
        return self._looks.change(*times, may_align=may_align)

    def fleeting(self, number: int) -> Counts:
        """Count a candidate's edges that neither of its neighbours has."""
        if self._lasts(number):
            return np.zeros((4, ROWS, COLUMNS), np.uint8)
        own = [
            self.steps[n].lost if n == number else self.steps[n].gained for n in self._sides(number)
        ]
        return np.minimum(own[0], own[-1])

    def is_known(self, number: int) -> bool:
        """Tell that a neighbour is near enough to show what moves, or shows that nothing does."""
        return self.near_sides[number] > 0 or share(self.moving[number]) < THRESHOLDS.calm_share

    def is_still(self, number: int) -> bool:
        """Tell that a candidate is known to be a steady picture, but for a speaker or an inset."""
        steps = [self.steps[n] for n in self._sides(number) if self.steps[n].is_same_view]
        is_steady = not all(step.has_camera_moved for step in steps) or not steps
        is_held = share(self.moving[number]) < THRESHOLDS.still_share
        return self.is_known(number) and is_steady and is_held

    def is_at_rest(self, number: int) -> bool:
        """Tell that nothing moves on either side of a candidate. Who stands still, sways."""
        moved = {n: self.steps[n].moved for n in self._sides(number)}
        near = [cells for n, cells in moved.items() if self.is_near[n]]
        moving = reduce(np.logical_and, moved.values(), self.moving[number])
        unrest = [share(cells & ~self.overlay) for cells in (moving, *near)]
        return unrest[0] < THRESHOLDS.calm_share / 2 and max(unrest) < THRESHOLDS.calm_share

    def nearby_changes(self, number: int) -> Floats:
        """Return how often each cell changes in the short steps around a candidate."""
        around = range(max(0, number - _NEARBY_STEPS), min(len(self.steps), number + _NEARBY_STEPS))
        steps = [self.steps[n] for n in around if self.is_near[n]]
        return _rate([step.changed for step in steps if step.is_same_view])

    @cached_property
    def motion_rate(self) -> Floats:
        """How often each cell moves, as a speaker's do."""
        watched = (each for each, sides in zip(self.moving, self.near_sides, strict=True) if sides)
        return _rate([each for each in watched if not each.all()])

    @cached_property
    def change_rate(self) -> Floats:
        """How often each cell changes within a view, after however long."""
        return _rate([step.changed for step in self.steps if step.is_same_view])

    @cached_property
    def margin_changes(self) -> Floats:
        """How many times each cell has changed while the centre stayed, as a subtitle's does."""
        alone = [
            changed
            for changed in (step.changed & ~self.restless for step in self.steps)
            if share(changed[CENTRE]) < THRESHOLDS.pointer_share
        ]
        counts = _counts(alone)
        counts[CENTRE] = 0
        return counts

    @cached_property
    def restless(self) -> Mask:
        """The cells of an inset camera or a ticker. A larger region that moves is the subject."""
        cells = grown(self.motion_rate > THRESHOLDS.restless_share)
        return cells & (share(cells) <= THRESHOLDS.inset_share)

    @cached_property
    def overlay(self) -> Mask:
        """The cells in which subtitles and toolbars come and go."""
        return grown(self.margin_changes >= THRESHOLDS.overlay_changes)

    def unrest(self, cells: Mask) -> float:
        """Return the share of the picture that these cells make up, outside insets and overlays."""
        return share(cells & ~(self.restless | self.overlay))

    def writing(self, number: int) -> float:
        """Count the cells of writing that a candidate shows, less what lies in front of it."""
        strokes = self.candidates[number].thumbnail.strokes & ~self.restless
        moving = self.moving[number] & ~self.restless & (self.near_sides[number] > 0)
        in_front = moving | strokes & self.overlay
        return np.count_nonzero(strokes & ~in_front) - np.count_nonzero(in_front) / 20

    def _lasts(self, number: int) -> bool:
        """Tell that this very frame stays on show, as at a variable rate, or that it is all."""
        candidate = self.candidates[number]
        return candidate.until - candidate.time >= THRESHOLDS.near_seconds / 4 or not self.steps

    def _sides(self, number: int) -> range:
        """Return the numbers of the steps to and from a candidate."""
        return range(max(0, number - 1), min(len(self.steps), number + 1))


def _counts(masks: list[Mask]) -> Floats:
    counts = np.zeros((ROWS, COLUMNS), np.float32)
    for mask in masks:
        counts += mask
    return counts


def _rate(masks: list[Mask]) -> Floats:
    return np.asarray(_counts(masks) / max(len(masks), _FEWEST_SAMPLES), np.float32)
