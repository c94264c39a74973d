"""A clip with its dropped tokens whitened, as in figures 2 to 9 of LITE's supplement."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from vidsift.tokens.sequence import Tokens
from vidsift.tokens.steps import even_steps

SHARES = (1.0, 0.5, 0.3, 0.1)
_COLUMNS, _SIDE, _GAP, _HEADING = 8, 168, 6, 26
_INK, _RULE = "#1c2330", "#d0d5dd"


def draw_tokens(rows: Sequence[Tokens], as_rgb: Callable[[Tensor], Tensor]) -> Image.Image:
    """Draw a row for each choice of one clip's tokens. The first is the whole clip."""
    grid = rows[0].grid
    steps, pitch = even_steps(grid.steps, min(_COLUMNS, grid.steps)), _SIDE + _GAP
    sheet = Image.new(
        "RGB", (max(2, len(steps)) * pitch + _GAP, len(rows) * (pitch + _HEADING)), "white"
    )
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for number, tokens in enumerate(rows):
        top = number * (pitch + _HEADING) + _HEADING
        title = f"{tokens.count / grid.size:.0%} kept: {tokens.count} tokens"
        draw.text((_GAP, top - 7), title if number else f"All {grid.size} tokens", _INK, font, "ls")
        frames, masks = tokens.pixels[0], tokens.mask()[0]
        for column, step in enumerate(steps):
            frame = as_image(as_rgb(frames[step * len(frames) // grid.steps]), _SIDE)
            mask = Image.fromarray(masks[step].numpy()).resize(frame.size, Image.Resampling.NEAREST)
            left = _GAP + column * pitch
            draw.rectangle((left, top, left + _SIDE - 1, top + _SIDE - 1), outline=_RULE)
            sheet.paste(frame, (left, top), mask)
    return sheet


def draw_strip(frames: Tensor, side: int = 112, count: int = 4) -> Image.Image:
    steps = even_steps(len(frames), min(count, len(frames)))
    strip = Image.new("RGB", (side * len(steps), side))
    for column, step in enumerate(steps):
        strip.paste(as_image(frames[step], side), (column * side, 0))
    return strip


def as_image(rgb: Tensor, side: int) -> Image.Image:
    return Image.fromarray((rgb * 255).round().byte().permute(1, 2, 0).numpy()).resize((side, side))
