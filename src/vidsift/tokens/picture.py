"""A clip with its dropped tokens whitened, as in figures 2 to 9 of LITE's supplement."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Floats, as_numpy
from vidsift.tokens.sequence import Tokens

SHARES = (1.0, 0.5, 0.3, 0.1)
_COLUMNS, _SIDE, _GAP, _HEADING = 8, 168, 6, 26
_INK, _RULE = "#1c2330", "#d0d5dd"


def draw_tokens(rows: Sequence[Tokens], as_rgb: Callable[[Floats], Floats]) -> Image.Image:
    """Draw a row for each choice of one clip's tokens. The first is the whole clip."""
    grid = rows[0].grid
    steps, pitch = even_indices(grid.steps, min(_COLUMNS, grid.steps)), _SIDE + _GAP
    sheet = Image.new(
        "RGB", (max(2, len(steps)) * pitch + _GAP, len(rows) * (pitch + _HEADING)), "white"
    )
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for number, tokens in enumerate(rows):
        top = number * (pitch + _HEADING) + _HEADING
        title = f"{tokens.count / grid.size:.0%} kept: {tokens.count} tokens"
        draw.text((_GAP, top - 7), title if number else f"All {grid.size} tokens", _INK, font, "ls")
        frames, masks = as_numpy(tokens.pixels[0]), tokens.mask()[0]
        for column, step in enumerate(steps):
            frame = as_image(as_rgb(frames[step * len(frames) // grid.steps]), _SIDE)
            _paste(sheet, frame, masks[step], _GAP + column * pitch, top)
    return sheet


def draw_kept(images: Sequence[Image.Image], masks: NDArray[Any], title: str) -> Image.Image:
    """Draw a captioner's frames in their own shape. `masks` is (frames, rows, columns)."""
    width, height = ImageOps.contain(images[0], (2 * _SIDE, 2 * _SIDE)).size
    columns = min(len(images), _COLUMNS // 2)
    rows = math.ceil(len(images) / columns)
    size = max(columns * (width + _GAP), 2 * _SIDE) + _GAP, rows * (height + _GAP) + _HEADING
    sheet = Image.new("RGB", size, "white")
    ImageDraw.Draw(sheet).text((_GAP, _HEADING - 7), title, _INK, ImageFont.load_default(15), "ls")
    for number, (image, mask) in enumerate(zip(images, masks, strict=True)):
        row, column = divmod(number, columns)
        corner = _GAP + column * (width + _GAP), _HEADING + row * (height + _GAP)
        _paste(sheet, image.resize((width, height)), mask, *corner)
    return sheet


def draw_strip(frames: Floats, side: int = 112, count: int = 4) -> Image.Image:
    steps = even_indices(len(frames), min(count, len(frames)))
    strip = Image.new("RGB", (side * len(steps), side))
    for column, step in enumerate(steps):
        strip.paste(as_image(frames[step], side), (column * side, 0))
    return strip


def as_image(rgb: Floats, side: int) -> Image.Image:
    return Image.fromarray((rgb * 255).round().astype(np.uint8).transpose(1, 2, 0)).resize(
        (side, side)
    )


def _paste(sheet: Image.Image, frame: Image.Image, kept: NDArray[Any], left: int, top: int) -> None:
    box = left, top, left + frame.width - 1, top + frame.height - 1
    ImageDraw.Draw(sheet).rectangle(box, outline=_RULE)
    sheet.paste(frame, box[:2], Image.fromarray(kept).resize(frame.size, Image.Resampling.NEAREST))
