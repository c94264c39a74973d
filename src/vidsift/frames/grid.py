"""Frames as one picture in reading order, each with its time, for a model to read."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PIL import Image, ImageOps

from vidsift.frames.frame import Frame
from vidsift.system import whole_number
from vidsift.times import format_time

GRID_SIDE = 1536  # larger pictures are shrunk by most models
_GAP = 4
_LABEL_SHARE, _SMALLEST_LABEL = 0.085, 14  # of a cell's width; pixels


def draw_grid(frames: Sequence[Frame], max_side: int, columns: int | None = None) -> Image.Image:
    """A time stands in a strip above its frame, so that it hides none of it."""
    from PIL import ImageDraw, ImageFont  # they would slow every start

    whole_number("max_side", max_side, 8192, lowest=64)
    count, size = len(frames), frames[0].image.size
    choices = range(1, count + 1) if columns is None else [whole_number("columns", columns, 1024)]
    # Take the columns that give the largest cells, then the fewest empty ones, then a square.
    columns = max(
        choices,
        key=lambda n: (_cell(size, n, count, max_side), -(-count % n), -abs(n * n - count)),
    )
    width, height, label = _cell(size, columns, count, max_side)
    across, down = width + _GAP, label + height + _GAP
    grid = Image.new("RGB", (columns * across - _GAP, math.ceil(count / columns) * down - _GAP))
    draw, font = ImageDraw.Draw(grid), ImageFont.load_default(label * 0.8)
    for number, frame in enumerate(frames):
        left, top = number % columns * across, number // columns * down
        grid.paste(ImageOps.pad(frame.image, (width, height)), (left, top + label))
        draw.text((left + 2, top + label / 2), format_time(frame.time), "white", font, "lm")
    grid.thumbnail((max_side, max_side))  # only where even the smallest cells do not fit
    return grid


def _cell(size: tuple[int, int], columns: int, count: int, max_side: int) -> tuple[int, int, int]:
    """Return a frame's width and height, which are never enlarged, and its label's height."""
    across, down = ((max_side + _GAP) / n - _GAP for n in (columns, math.ceil(count / columns)))
    aspect = size[1] / size[0]
    room = min(down / (aspect + _LABEL_SHARE), (down - _SMALLEST_LABEL) / aspect)
    width = max(1, int(min(size[0], across, room)))
    return width, max(1, int(width * aspect)), max(_SMALLEST_LABEL, int(width * _LABEL_SHARE))
