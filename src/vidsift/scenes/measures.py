"""What the containment model sees of two candidates: a row for each spot that differs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.motion import CENTRE, Motion
from vidsift.scenes.thumbnail import COLUMNS, ROWS, Floats, share

# Each of these is measured in the spot's cell, along its line and in the area around it.
LOCAL = (
    "lost_edges", "lost_strong_edges", "lost_strokes", "gained_edges", "gained_strokes", "edges",
    "reshaded", "recoloured", "fleeting_in_first", "fleeting_in_second",
    "unsteady_in_first", "unsteady_in_second",
    "motion_rate", "change_rate", "nearby_changes", "margin_changes",
)  # fmt: skip
PLACE = "from_top", "from_bottom", "from_side"
WHOLE = (
    "all_lost_edges", "all_gained_edges", "lost_in_centre", "gained_in_centre", "changed_cells",
    "near_sides_of_first", "near_sides_of_second", "is_first_watched", "camera_moved", "is_large",
    "light_step",
)  # fmt: skip
NAMES = (
    *(f"{name}{reach}" for reach in ("", "_in_line", "_around") for name in LOCAL),
    *PLACE,
    *WHOLE,
)

_FEWEST_LOST = 3  # edges in a cell
_REPAINTED_LEVELS = 16  # by which a figure's shade or colour changes inside the same outline
_PERCENT = np.float32(100)


def _window(size: int, reach: int) -> Floats:
    """Return the matrix that averages each place with those within reach."""
    is_near = abs(np.arange(size)[:, None] - np.arange(size)) <= reach
    return (is_near / (2 * reach + 1)).astype(np.float32)


_LINE, _AREA_WIDTH, _AREA_HEIGHT = _window(COLUMNS, 4), _window(COLUMNS, 6), _window(ROWS, 3)
_ROW, _COLUMN = np.indices((ROWS, COLUMNS)).reshape(2, -1)
_PLACES = np.log1p([_ROW, ROWS - 1 - _ROW, np.minimum(_COLUMN, COLUMNS - 1 - _COLUMN)], dtype="f")
_BLOCKS = np.argsort(_ROW // 2 * COLUMNS + _COLUMN // 2, kind="stable").reshape(-1, 4)


def measure(motion: Motion, first: int, second: int) -> tuple[Floats, NDArray[np.intp]]:
    """Return a row for each spot where the second lacks something of the first, and its cell.

    The columns are `NAMES`. Counts, and rates in percent, are given as the logarithm of one more.
    """
    change, ink = motion.change(first, second), motion.candidates[first].thumbnail.ink
    fleeting, lost = motion.fleeting(first), change.lost[:3]
    is_watched = motion.near_sides[first] == 2
    repainted = np.maximum(change.reshaded, change.recoloured) > _REPAINTED_LEVELS
    repainted &= ink >= _FEWEST_LOST
    if is_watched:  # What it showed for only a moment, it did not hold.
        lost = lost - np.minimum(lost, fleeting[:3])
        repainted &= ~motion.moving[first]
    most_lost = np.maximum(lost[0], lost[1])
    # One cell stands for each block of four.
    by_block = np.maximum(most_lost * (most_lost >= _FEWEST_LOST), repainted).ravel()[_BLOCKS]
    blocks = np.flatnonzero(by_block.any(axis=1))
    cells = _BLOCKS[blocks, by_block[blocks].argmax(axis=1)]
    if not len(cells):
        return np.empty((0, len(NAMES)), np.float32), cells

    nearby = np.maximum(motion.nearby_changes(first), motion.nearby_changes(second))
    counts = [*lost, *change.gained[::2], ink, change.reshaded, change.recoloured]
    other = motion.fleeting(second)
    counts += [fleeting[0], other[0], fleeting[3], other[3]]
    rates = [each * _PERCENT for each in (motion.motion_rate, motion.change_rate, nearby)]
    maps = np.array([*counts, *rates, motion.margin_changes.clip(max=8)], np.float32)
    reaches = maps, maps @ _LINE, _AREA_HEIGHT @ maps @ _AREA_WIDTH
    local = np.concatenate([each.reshape(len(maps), -1)[:, cells] for each in reaches])
    totals = [each.sum() for each in (maps[0], maps[3], maps[0, CENTRE], maps[3, CENTRE])]
    whole = [
        *np.log1p([*totals, share(change.changed) * ink.size]),
        *(motion.near_sides[each] for each in (first, second)),
        is_watched,
        change.has_camera_moved,
        motion.is_large and not change.has_camera_moved,
        np.log1p(change.light_step),
    ]
    repeated = np.array(whole, np.float32)[:, None].repeat(len(cells), axis=1)
    return np.concatenate([np.log1p(local), _PLACES[:, cells], repeated]).T, cells
