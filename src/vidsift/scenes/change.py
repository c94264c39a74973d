"""What differs between two pictures, cell by cell, whatever the light and the camera's shake."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes import cells
from vidsift.scenes.alignment import find_warp
from vidsift.scenes.cells import Cells, cells_of
from vidsift.scenes.quantile import quantile
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Edges, Floats, highest_nearby


@dataclass(frozen=True, slots=True)
class Change:
    """From a first picture to a second. Cells are those of the first."""

    is_same_view: bool  # the same page, wall or room, whatever is written on it or stands in it
    stirred: Cells  # they differ at all
    lost: Cells = 0  # they had edges that the second picture lacks
    gained: Cells = 0
    solid: Cells = 0  # their shade has changed in a block, which no line of text does
    has_camera_moved: bool = False

    @property
    def is_nothing(self) -> bool:
        """Allow for noise, a pointer and a cursor."""
        return not (self.has_camera_moved or cells.in_lines(self.stirred, THRESHOLDS.mark_cells))

    def reversed(self) -> Change:
        return replace(self, lost=self.gained, gained=self.lost)


OTHER_VIEW = Change(False, cells.ALL)


def compare(first: Edges, second: Edges, *, may_align: bool = True) -> Change:
    change, match = _in_place(first, second)
    # An edge is blind to a move along it, so each axis must have edges that stayed in place.
    inked = [*map(cells_of, np.minimum(first.energy, second.energy) > THRESHOLDS.ink_energy)]
    unmoved = (inked[0] | inked[1]) & ~change.stirred
    least = THRESHOLDS.in_place_share
    if not may_align or all(
        (each & unmoved).bit_count() > least * each.bit_count() for each in inked
    ):
        return change
    if change.is_nothing or _are_unrelated(first, second):
        return change
    if (warp := find_warp(first.grey, second.grey)) is None:
        return change
    overlap = warp.overlap()
    if overlap.mean() < THRESHOLDS.same_view_share:
        return change
    aligned, aligned_match = _in_place(first, Edges(warp.applied(second.grey)), overlap)
    if aligned_match < max(THRESHOLDS.aligned_match, match) or not aligned.is_same_view:
        return change
    sideways, down = abs(warp.shift)
    has_bars = cells.in_lines(unmoved & aligned.lost, 2 * THRESHOLDS.mark_cells)
    is_straight = sideways < THRESHOLDS.scroll_drift + THRESHOLDS.scroll_slant * down
    if is_straight and (has_bars or down > THRESHOLDS.scroll_pixels):
        return change  # a page has scrolled, so lines have left it
    return replace(aligned, has_camera_moved=True)


def _are_unrelated(first: Edges, second: Edges) -> bool:
    """A camera that shakes or drifts leaves light and dark roughly where they were."""
    one, other = (each.shades.ravel() - each.shades.mean() for each in (first, second))
    return bool(one @ other < THRESHOLDS.shaken_layout * np.sqrt((one @ one) * (other @ other)))


def _in_place(
    first: Edges, second: Edges, overlap: NDArray[np.bool_] | None = None
) -> tuple[Change, float]:
    """Also return the correlation of the two pictures' edges."""
    before, after, shared = first.energy, second.energy, first.times(second)
    steps = second.shades - first.shades
    if overlap is not None:
        before, after, shared = before * overlap, after * overlap, shared * overlap
    inside = np.ones(steps.shape, bool) if overlap is None else overlap
    both = (before + after).sum(axis=0)
    difference = both - 2 * shared.sum(axis=0)
    match = float(shared.sum() / (np.sqrt(before.sum() * after.sum()) + 1))

    steps -= quantile(steps[inside], 0.5)
    allowed = THRESHOLDS.exposure_share * abs(first.shades - first.shades.mean())
    reshaded = (abs(steps) > THRESHOLDS.shade_levels + allowed) & inside
    if reshaded.sum() > (1 - THRESHOLDS.same_view_share) * inside.sum():
        if match < THRESHOLDS.same_shape:
            return OTHER_VIEW, match
        reshaded[:] = False  # the same edges in quite another light, as under a flash

    noise = THRESHOLDS.noise_margin * quantile(difference[inside], 0.25)
    floor = THRESHOLDS.ink_energy + min(noise, 4 * THRESHOLDS.ink_energy)
    spill = THRESHOLDS.spill_share if overlap is None else THRESHOLDS.warped_spill_share
    floors = floor + spill / 2 * highest_nearby(both)
    stirred = reshaded | (difference > floors + THRESHOLDS.stirred_share * both)
    is_reshaped = shared < THRESHOLDS.same_shape * np.sqrt(before * after)

    def missing(energy: Floats) -> Cells:
        """Strokes that were added on top leave `shared` as it was, so they lose nothing."""
        is_gone = is_reshaped | (shared < THRESHOLDS.erased_share * energy)
        is_gone &= (energy > floors) & (shared < THRESHOLDS.kept_share * energy)
        # Only every other row is sampled, so a slight misalignment moves a level edge by a cell.
        return cells_of(is_gone[0] | is_gone[1] if overlap is None else is_gone[0])

    lost, gained = missing(before), missing(after)
    # Two pages of dense text still have most of their shades in common.
    if (lost | gained).bit_count() > 0.9 * inside.sum():
        return OTHER_VIEW, match
    # Text changes a cell's edges more than its shade, and a body the other way round.
    is_solid = reshaded & (abs(steps) > THRESHOLDS.solid_levels) & (2 * steps**2 > difference)
    solid = cells.in_blocks(cells_of(is_solid))
    return Change(True, cells_of(stirred) | lost | gained, lost, gained, solid), match
