"""What is drawn beside a line of text. Boxes are in pixels here: left, top, right and bottom."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

BULLET_CONTRAST, RULE_CONTRAST = 45, 12  # grey levels; the bands of a table are pale
SHORTEST_RULE = 0.12  # of the frame's height
RULE_REACH = 4  # line heights, for a cell beside one that wraps


def has_bullet_before(image: Image.Image, box: Sequence[float]) -> bool:
    """Tell whether a small mark stands alone to the left of the first letter."""
    left, top, _, bottom = box
    height = bottom - top
    grey = _grey(image, left - 2 * height, top, left - height / 12, bottom)
    if min(grey.shape) < 6:
        return False
    is_ink = np.abs(grey - np.median(grey[:, grey.shape[1] // 2 :])) > BULLET_CONTRAST
    if not len(marks := stretches(is_ink.sum(axis=0) > 0)):
        return False
    first, last = marks[-1]
    rows = np.flatnonzero(is_ink[:, first:last].any(axis=1)) / height
    is_alone = first > 0 and (len(marks) == 1 or first - marks[-2, 1] > height / 3)
    is_small = last - first < 0.65 * height and rows[-1] - rows[0] < 0.6
    is_wide = last - first >= max(2, 0.6 * len(rows))  # unlike a letter or a border
    return bool(is_alone and is_small and is_wide and 0.3 < rows.mean() < 0.72)


def rules_around(image: Image.Image, box: Sequence[float]) -> list[float | None]:
    """Return the nearest level edges above and below. They outrun the text, unlike an underline."""
    left, top, right, bottom = box
    height = bottom - top
    beyond = round(max(height, image.height * SHORTEST_RULE - (right - left)))
    first = max(0, round(top - RULE_REACH * height))
    rules = []
    for start, end, extra in (left, right + beyond, -beyond), (left - beyond, right, 0):
        grey = _grey(image, start, first, end, bottom + RULE_REACH * height)
        if min(grey.shape) < 4:
            continue
        steps = grey[2:] - grey[:-2]
        for is_edge in steps > RULE_CONTRAST, steps < -RULE_CONTRAST:
            outruns = is_edge[:, extra:][:, :beyond].mean(axis=1) > 0.6
            rules += (np.flatnonzero(outruns & (is_edge.mean(axis=1) > 0.9)) + first + 1).tolist()
    return [
        max((y for y in rules if y < top + height / 4), default=None),
        min((y for y in rules if y > bottom - height / 4), default=None),
    ]


def stretches(is_set: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the start and the end of each run of true values."""
    return np.flatnonzero(np.diff(is_set, prepend=False, append=False)).reshape(-1, 2)


def _grey(image: Image.Image, *edges: float) -> NDArray[np.int16]:
    left, top, right, bottom = np.clip(np.round(edges), 0, image.size * 2).astype(int).tolist()
    part = image.crop((left, top, max(left, right), max(top, bottom)))
    return np.asarray(part.convert("L"), np.int16)
