"""The hand-set numbers that decide what a scene is, each with its unit and its reason.

Whether a page has lost content is fitted instead (`containment.py`), and so is what depends on the
encoder (`appearance.py`). What a look costs and how many are allowed is in `effort.py`.
A picture has 64 by 36 cells.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    # Comparing two pictures
    changed_edges: int = 4  # of a cell come or go; noise flips fewer
    changed_share: float = 0.08  # of the edges that it has in both pictures, on top of those
    shade_levels: float = 9.0  # grey levels by which a cell's mean drifts with noise and shadows
    exposure_share: float = 0.15  # of a cell's distance from mid grey; cameras adjust their gain
    same_view_share: float = 0.5  # of the cells keep their shade while a fixed camera runs
    redrawn_share: float = 0.9  # of the cells; if so many change, nothing of the view is left
    relit_match: float = 0.7  # of the edges; if so many stay, only the light has changed
    pointer_share: float = 0.005  # of the cells; a pointer and a cursor change no more

    # Aligning a camera that has moved
    in_place_share: float = 0.3  # of the cells with a corner; if so many stay, the camera did too
    shaken_layout: float = 0.5  # correlation of the cells' shades; below it, aligning is not tried
    shift_peak: float = 0.14  # of a phase correlation; unrelated pictures stay below it
    aligned_likeness: float = 0.5  # correlation along strong edges; below it, aligning stops
    aligned_match: float = 0.7  # of the edges; if so many meet, an alignment is believed
    aligned_doubt: float = 2.5  # off the logit of a loss, as no alignment undoes all of a move
    scroll_drift: float = 0.4  # pixels sideways; a page scrolls straighter than any hand pans
    scroll_slant: float = 0.03  # pixels sideways more for each one down, as the fit errs
    scroll_pixels: float = 14.0  # straight up or down; a tripod's head sags less

    # What moves
    near_seconds: float = 1.6  # a face moves within this time, and a slide seldom turns twice
    restless_share: float = 0.2  # of the time; a cell that moves so often belongs to a speaker
    inset_share: float = 0.12  # of the cells; a larger restless region is no inset camera
    overlay_changes: int = 3  # times that a margin alone changes before it is an overlay

    # Grouping
    calm_share: float = 0.02  # of the cells; a change below it is no entrance of a person
    at_rest_share: float = 0.6  # of the entrance distance; so near a resting frame, one rests too
    doorway_seconds: float = 4.0  # between the looks before and after one who comes or goes
    still_share: float = 0.25  # of the cells may move in a still picture, for an inset camera
    speaker_share: float = 0.4  # of the cells; somebody who walks past a page changes fewer
    page_turns: int = 2  # in one view; from then on its pages are the scenes, not its people
    rewritten: float = 0.03  # probability; a moved pointer gets less in one direction or both
    held_seconds: float = 2.25  # a briefer stage is on its way to the next

    # Frames that show no scene
    blank_contrast: float = 12.0  # grey levels between the darkest and the lightest cells
    blank_ink_cells: int = 8  # a title of one word has more
    stay_seconds: float = 0.8  # no picture in a fade or a dissolve stays as it is for longer
    steady_levels: float = 2.5  # grey levels by which the contrast of such a picture wavers
    faded_share: float = 0.8  # of the contrast of the same picture nearby
    dim_share: float = 0.45  # of the contrast of a picture nearby with the same outlines
    same_layout: float = 0.95  # correlation of the cells' means, for a faded copy
    same_outlines: float = 0.6  # correlation of the steps between cells, for a dim or blurred one
    blurred_share: float = 0.35  # of the sharpness of the original, or of the frames on both sides
    transition_seconds: float = 3.0  # the longest fade, dissolve or wipe
    mixed_share: float = 0.06  # of the way between two scenes, from which a frame mixes them
    mix_error: float = 0.06  # of that way; a frame further off it is a picture of its own


THRESHOLDS = Thresholds()
