"""Mend the detector's boxes, which leave out punctuation that stands apart, such as `=>` or `{`."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# In line heights.
MAX_GAP = 1.6  # between two pieces of one line
REACH = 1.2  # beyond a line's end, where a closing `{` or `;` may stand
MIN_WIDTH = 2.5  # narrower pieces are line numbers and icons, which must not join a line

INK_CONTRAST = 50  # grey levels, which is above the noise of a compressed background


def whole_lines(boxes: NDArray[np.float64], image: Image.Image) -> NDArray[np.float64]:
    """Join the pieces of each level line, and lengthen it. A box is four corners, clockwise."""
    lines: list[NDArray[np.float64]] = []
    for box in sorted(boxes.copy(), key=lambda box: box[0, 0]):
        line = next((line for line in lines if _goes_on(line, box)), None)
        if line is None:
            lines.append(box)
        else:
            line[1:3, 0] = np.maximum(line[1:3, 0], box[1:3, 0])
            line[:2, 1] = min(line[:2, 1].min(), box[:2, 1].min())
            line[2:, 1] = max(line[2:, 1].max(), box[2:, 1].max())
    for line in filter(_is_level_text, lines):
        line[1:3, 0] += _ink_beyond(line, image)
    return np.reshape(lines, (-1, 4, 2))


def _ink_beyond(line: NDArray[np.float64], image: Image.Image) -> float:
    """Return how far print goes on after the line. Blank space there would cost accuracy."""
    (right, top), height = line[1], _height(line)
    edges = right, top + height / 5, min(right + REACH * height, image.width), top + height * 4 / 5
    if edges[2] - right < 2 or height < 4:
        return 0.0
    strip = np.asarray(image.crop(edges).convert("L"), np.int16)
    inked = np.flatnonzero(np.ptp(strip, axis=0) > INK_CONTRAST)
    return min(float(inked[-1]) + height / 5, edges[2] - right) if len(inked) else 0.0


def _goes_on(line: NDArray[np.float64], box: NDArray[np.float64]) -> bool:
    height = _height(line)
    return bool(
        box[0, 0] - line[1, 0] < MAX_GAP * height
        and np.abs(box[[0, 3], 1] - line[[1, 2], 1]).max() < height / 3
        and _is_level_text(line)
    )


def _is_level_text(box: NDArray[np.float64]) -> bool:
    width, slant = box[1] - box[0]
    return bool(width > MIN_WIDTH * _height(box) and abs(slant) < _height(box) / 2)


def _height(box: NDArray[np.float64]) -> float:
    return float(box[3, 1] - box[0, 1])
