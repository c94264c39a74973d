"""Find the lines of text in a frame. A line is four corners, clockwise from its top left."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.words.printed import models
from vidsift.words.printed.marks import stretches

# Finding text costs by the pixel. A first look at two thirds of the frame's size, within these
# sides, finds a slide's text and clears a frame that has none. Small text gets a second look.
FIRST_LOOK_SIDES = 640, 960
LARGEST_LOOK_SIDE = 1280
SMALL_TEXT_PIXELS = 12  # below this height, the detector misses and joins lines
WANTED_TEXT_PIXELS = 17

# The detector marks the core of each line. These are PP-OCR's settings for growing it to a box.
PIXEL_PROBABILITY, LINE_PROBABILITY, GROWTH = 0.3, 0.5, 1.6
MAX_LINES = 1000

# In line heights.
MAX_GAP = 1.6  # between two pieces of one line
REACH = 1.2  # beyond a line's end, where a closing `{` or `;` may stand
MIN_WIDTH = 2.5  # narrower pieces are line numbers and icons, which must not join a line

INK_CONTRAST = 50  # grey levels, which is above the noise of a compressed background


def find_lines(image: Image.Image) -> NDArray[np.float64]:
    side = float(np.clip(max(image.size) * 2 / 3, *FIRST_LOOK_SIDES))
    lines = _find_at(image, side)
    if len(lines):
        heights = np.linalg.norm(lines[:, 3] - lines[:, 0], axis=1)
        seen_pixels = np.median(heights) * side / max(image.size)
        if seen_pixels < SMALL_TEXT_PIXELS:
            side = min(side * WANTED_TEXT_PIXELS / seen_pixels, LARGEST_LOOK_SIDE)
            lines = _find_at(image, side)
    return _whole_lines(lines, image)


def rows_across(image: Image.Image, line: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Cut an upright line at its blanks into level ones."""
    (left, top), (right, bottom) = line.min(axis=0).astype(int), line.max(axis=0).astype(int)
    grey = np.asarray(image.crop((left, top, right + 1, bottom + 1)).convert("L"), np.int16)
    rows = []
    for start, end in stretches(np.ptp(grey, axis=1) > 0.5 * np.ptp(grey)) + top:
        if (height := end - start) >= 6:
            above, below = start - height / 4, end + height / 4
            rows.append(np.array([[left, above], [right, above], [right, below], [left, below]]))
    return rows


def _find_at(image: Image.Image, side: float) -> NDArray[np.float64]:
    width, height = (max(round(each * side / max(image.size) / 32), 1) * 32 for each in image.size)
    probability = models.run("det", image.resize((width, height)))[0]
    boxes = [
        _box_around(points)
        for points in components(probability > PIXEL_PROBABILITY)
        if len(points) >= 6 and probability[points[:, 1], points[:, 0]].mean() > LINE_PROBABILITY
    ]
    lines = np.reshape(boxes[:MAX_LINES], (-1, 4, 2)) * (image.width / width, image.height / height)
    return lines.clip(0, image.size)


def components(mask: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    """Yield the x and y of each patch of touching pixels, by joining the runs of each row."""
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    rows, starts, ends = rows[::2], edges[::2], edges[1::2]
    stride = mask.shape[1] + 2
    firsts = np.searchsorted(rows * stride + ends, (rows - 1) * stride + starts)
    lasts = np.searchsorted(rows * stride + starts, (rows - 1) * stride + ends, "right")
    parents = list(range(len(rows)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = parents[parents[run]]
            run = parents[run]
        return run

    for run, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        for above in range(first, last):
            parents[root(run)] = root(above)
    patches = defaultdict(list)
    for run in range(len(rows)):
        patches[root(run)].append(run)
    for runs in patches.values():
        x = np.concatenate([np.arange(starts[run], ends[run]) for run in runs])
        yield np.c_[x, np.repeat(rows[runs], ends[runs] - starts[runs])]


def _box_around(points: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return a box along the patch's long axis, if it has a clear one, and else a level one."""
    (xx, xy), (_, yy) = np.cov(points.T)
    is_long = np.hypot(xx - yy, 2 * xy) > 0.7 * (xx + yy)
    angle = np.arctan2(2 * xy, xx - yy) / 2 if is_long else 0.0
    if angle > np.radians(70):  # Upright text, as on a chart's axis, is read from the bottom up.
        angle -= np.pi
    if abs(angle) > 1 and np.ptp(points[:, 1]) < 4 * np.ptp(points[:, 0]) + 4:  # a narrow digit
        angle = 0.0
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = (points + 0.5) @ axes.T
    size = np.ptp(turned, axis=0) + 1
    margin = 0.5 + GROWTH * size.prod() / (2 * size.sum())
    (left, top), (right, bottom) = turned.min(axis=0) - margin, turned.max(axis=0) + margin
    return np.asarray([[left, top], [right, top], [right, bottom], [left, bottom]] @ axes)


def _whole_lines(boxes: NDArray[np.float64], image: Image.Image) -> NDArray[np.float64]:
    """Join and lengthen level lines: the detector omits punctuation that stands apart, as `=>`."""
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
        (right, top), bottom = line[1], line[2, 1]
        beside = (b[0, 0] for b in lines if b[0, 1] < bottom and b[3, 1] > top and b[1, 0] > right)
        line[1:3, 0] += _ink_beyond(line, image, min(beside, default=image.width))
    return np.reshape(lines, (-1, 4, 2))


def _ink_beyond(line: NDArray[np.float64], image: Image.Image, limit: float) -> float:
    """Return how far print goes on after the line. Blank space there would cost accuracy."""
    (right, top), height = line[1], _height(line)
    edges = right, top + height / 5, min(right + REACH * height, limit), top + height * 4 / 5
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
