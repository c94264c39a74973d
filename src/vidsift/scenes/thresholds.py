"""Every hand-set number that decides what a scene is, with its unit and its reason.

What depends on the encoder is fitted instead, and lives in its manifest: see `appearance.py`. What
a look costs and how many are allowed is in `effort.py`. A cell is 5 by 6 pixels of a thumbnail, and
its energy is the mean square of the grey steps across two pixels, along one axis.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    # Comparing two thumbnails
    ink_energy: float = 14.0  # grey levels squared; above compression noise, below projected text
    noise_margin: float = 6.0  # times the energy by which the calmest cells of a pair differ
    spill_share: float = 0.03  # of the strongest energy next door, which ringing can leak in
    warped_spill_share: float = 0.1  # the same after aligning, which blurs one of the two
    kept_share: float = 0.5  # of a cell's edges; with less of them left, they are lost
    same_shape: float = 0.7  # correlation; above it, text has only changed its colour
    erased_share: float = 0.15  # of a cell's edges; a fainter trace is a codec's ghost
    stirred_share: float = 0.12  # of the pair's energy; a person who stands still exceeds it
    shade_levels: float = 9.0  # grey levels by which a cell's mean drifts with noise and shadows
    exposure_share: float = 0.15  # of a cell's distance from mid grey; cameras adjust their gain
    same_view_share: float = 0.5  # of the cells stay as they are while a fixed camera runs

    # Aligning a camera that has moved
    in_place_share: float = 0.6  # of the inked cells; if so many match, the camera stood still
    shaken_layout: float = 0.5  # correlation of the cells' shades; below it, aligning is not tried
    shift_peak: float = 0.12  # of a phase correlation; unrelated pictures stay below it
    aligned_match: float = 0.55  # correlation of the edges, from which an alignment is believed
    scroll_drift: float = 0.3  # pixels sideways; a page scrolls straighter than any hand pans
    scroll_slant: float = 0.03  # pixels sideways more for each one down, as the fit errs
    scroll_pixels: float = (
        16.0  # straight up or down; a shorter move needs fixed bars to be a scroll
    )

    # Telling marks from things that move
    mark_cells: int = 4  # in a line: a short word, and longer than a pointer or a cursor
    line_cells: int = 9  # of strokes side by side are a line of writing; no body has so many
    near_seconds: float = 1.6  # a face moves within this time, and a slide seldom turns twice
    restless_share: float = 0.25  # of the time; a cell that moves so often belongs to a speaker
    inset_share: float = 0.1  # of the cells; a larger restless region is no inset camera
    body_cells: int = 10  # how far the still parts of a body reach from those that move
    solid_levels: float = 16.0  # grey levels; a body changes the shade of its cells by more
    fidget_share: float = 0.1  # of the cells; a person who shifts on the spot stirs fewer
    largest_body_share: float = 0.35  # of the cells; anything larger is a transition or a scroll
    least_move_cells: int = 12  # a pointer or a typed letter stirs fewer than a nod
    peopled_share: float = 0.15  # of the time; where bodies move less often, they are windows
    remembered_moves: int = 4  # before a change and after it, that tell where a person may be
    stray_share: float = 0.1  # of the moving cells; so many may be left over and pass for marks
    margin_rows: tuple[int, int] = (4, 8)  # at the top and the bottom, of 32, where overlays sit
    overlay_changes: int = 2  # times that a margin alone loses marks before it is an overlay

    # Grouping
    calm_share: float = 0.02  # of the cells; a change below it is no entrance of a person
    at_rest_share: float = 0.6  # of the entrance distance; so near a resting frame, one rests too
    still_share: float = 0.25  # of the cells may move in a still picture, for an inset camera
    page_turns: int = 2  # in one view; from then on its pages are the scenes, not its people
    revised_share: float = 0.06  # of a page's marks; a stage may lose so many, as a typo is mended
    board_ratio: float = 1.35  # of a view's strokes, late to early; a visitor brings fewer
    filled_ratio: float = 1.05  # the same for a scene, to take its fullest frame; that risks little
    held_seconds: float = 2.25  # anything briefer in a fixed view is on its way to the next state

    # Frames that show no scene
    blank_contrast: float = 12.0  # grey levels between the darkest and the lightest cells
    blank_ink_cells: int = 8  # a title of one word has more
    faded_share: float = 0.8  # of the contrast of the same picture nearby
    dim_share: float = 0.45  # of the contrast of a picture nearby with the same outlines
    same_layout: float = 0.95  # correlation of the cells' means, for a faded copy
    same_outlines: float = 0.6  # correlation of the steps between cells, for a dim or blurred one
    blurred_share: float = 0.35  # of the sharpness of the original, or of the frames on both sides
    transition_seconds: float = 3.0  # the longest fade, dissolve or wipe
    mixed_share: float = 0.06  # of the way between two scenes, from which a frame mixes them
    mix_error: float = 0.06  # of that way; a frame further off it is a picture of its own


THRESHOLDS = Thresholds()
