"""What differs between two pictures, cell by cell, whatever the light and the camera's shake."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from vidsift.scenes.alignment import find_warp, small_copy
from vidsift.scenes.quantile import quantile
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Counts, Edges, Mask, share


@dataclass(frozen=True, slots=True)
class Change:
    """From a first picture to a second. Cells are those of the first."""

    is_same_view: bool  # the same page, wall or room, whatever is written on it or stands in it
    changed: Mask  # the cells that differ by more than noise
    lost: Counts  # four kinds of edges that the second picture lacks; see `Edges.missing_from`
    gained: Counts
    reshaded: Counts  # grey levels by which each cell has changed, less a change of the light
    recoloured: Counts
    light_step: float  # grey levels by which the whole picture has become lighter or darker
    match: float  # the share of both pictures' edges that the other has too
    has_camera_moved: bool = False

    @property
    def is_slight(self) -> bool:
        """Allow for noise, a pointer and a cursor."""
        return not self.has_camera_moved and share(self.changed) < THRESHOLDS.pointer_share

    @property
    def moved(self) -> Mask:
        """The changed cells without those in which a sensor's grain only flips weak edges."""
        is_strong = np.maximum(self.lost[1], self.gained[1]) >= THRESHOLDS.changed_edges
        return np.asarray(
            self.changed & (is_strong | (self.reshaded > THRESHOLDS.shade_levels / 2))
        )

    def reversed(self) -> Change:
        return replace(self, lost=self.gained, gained=self.lost)


def compare(first: Edges, second: Edges, *, may_align: bool = True) -> Change:
    change = _in_place(first, second)
    if not may_align or _camera_stood_still(first, second, change) or _unrelated(first, second):
        return change
    if (warp := find_warp(first, second)) is None:
        return change
    overlap = warp.overlap()
    if overlap.mean() < THRESHOLDS.same_view_share:
        return change
    sideways, down = abs(warp.shift)
    is_straight = sideways < THRESHOLDS.scroll_drift + THRESHOLDS.scroll_slant * down
    if is_straight and down > THRESHOLDS.scroll_pixels:
        return change  # A page has scrolled, so lines have left it.
    moved_back = warp.applied(small_copy(second.grey))
    small = first if first.words == 1 else Edges(small_copy(first.grey))
    aligned = _in_place(small, Edges(moved_back), overlap)
    if aligned.match < max(THRESHOLDS.aligned_match, change.match) or not aligned.is_same_view:
        return change
    return replace(aligned, has_camera_moved=True)


def _camera_stood_still(first: Edges, second: Edges, change: Change) -> bool:
    """Tell that enough edges are exactly in place, as in a window's bars while its page scrolls."""
    inked = np.minimum(first.ink, second.ink) >= THRESHOLDS.changed_edges
    # An edge is blind to a move along it, so only cells with edges on both axes can tell.
    along_axes = np.asarray(first.clear.reshape(2, 2, -1, *inked.shape).any(axis=(0, 2)))
    corners = inked & along_axes[0] & along_axes[1]
    in_place = np.count_nonzero(corners & ((change.lost[0] | change.gained[0]) == 0))
    return change.is_slight or bool(in_place > THRESHOLDS.in_place_share * corners.sum())


def _unrelated(first: Edges, second: Edges) -> bool:
    """A camera that shakes or drifts leaves light and dark roughly where they were."""
    one, other = (each.shades.ravel() - each.shades.mean() for each in (first, second))
    return bool(one @ other < THRESHOLDS.shaken_layout * np.sqrt((one @ one) * (other @ other)))


def _in_place(first: Edges, second: Edges, overlap: Mask | None = None) -> Change:
    lost, gained = first.missing_from(second), second.missing_from(first)
    ink, shades = np.add(first.ink, second.ink, dtype="f"), first.shades.astype(np.float32)
    steps = second.shades - shades
    steps -= (light_step := quantile(steps.ravel() if overlap is None else steps[overlap], 0.5))
    if overlap is not None:
        lost, gained, ink, steps = lost * overlap, gained * overlap, ink * overlap, steps * overlap
    differing = np.add(lost[0], gained[0], dtype="f")
    match = 1 - float(differing.sum() / (ink.sum() + 1))

    exposure = THRESHOLDS.exposure_share * abs(shades - shades.mean())
    reshaded = (abs(steps) - exposure).clip(0, 255).astype(np.uint8)
    is_reshaded = reshaded > THRESHOLDS.shade_levels
    is_same_view = share(is_reshaded) <= 1 - THRESHOLDS.same_view_share
    recoloured = np.zeros_like(reshaded)
    if not is_same_view and match > THRESHOLDS.relit_match and ink.any():
        # The same edges in quite another light, as under a flash.
        is_same_view, is_reshaded[:], reshaded[:] = True, False, 0
    elif first.tints is not None and second.tints is not None:
        tints = np.maximum(first.tints, second.tints) - np.minimum(first.tints, second.tints)
        recoloured = np.maximum(tints[0], tints[1])
    is_redrawn = differing >= THRESHOLDS.changed_edges + THRESHOLDS.changed_share * ink
    changed = is_redrawn | is_reshaded | (recoloured > 2 * THRESHOLDS.shade_levels)
    is_same_view &= share(changed) < THRESHOLDS.redrawn_share
    return Change(is_same_view, changed, lost, gained, reshaded, recoloured, abs(light_step), match)
