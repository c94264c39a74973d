"""One picture of a search's hits, the best first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import PurePath

from PIL import Image, ImageDraw, ImageFont, ImageOps

from vidsift.frames.sheet import drawable
from vidsift.retrieval.hits import Hit
from vidsift.times import format_spans, format_time

CELL_WIDTH, _CELL_HEIGHT = 384, 216

_COLUMNS, _MOST_HITS = 3, 60
_MARGIN, _GAP, _TITLE_HEIGHT, _LABEL_HEIGHT = 20, 8, 48, 46
_INK, _GREY, _RULE, _PICK = "#1c2330", "#667085", "#e1e4ea", "#d9480f"


def draw_hits(
    query: str, hits: Sequence[Hit], pictures: Sequence[Image.Image | None]
) -> Image.Image:
    hits = hits[:_MOST_HITS]
    across, down = CELL_WIDTH + _GAP, _CELL_HEIGHT + _LABEL_HEIGHT + _GAP
    size = 2 * _MARGIN + _COLUMNS * across - _GAP, math.ceil(len(hits) / _COLUMNS) * down
    sheet = Image.new("RGB", (size[0], _TITLE_HEIGHT + size[1]), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    draw.text((_MARGIN, 32), drawable(query, 110), _INK, ImageFont.load_default(19), "ls")
    for number, (hit, picture) in enumerate(zip(hits, pictures, strict=False)):
        row, column = divmod(number, _COLUMNS)
        left, top = _MARGIN + column * across, _TITLE_HEIGHT + row * down
        cell = ImageOps.pad(
            picture or Image.new("RGB", (1, 1), _RULE), (CELL_WIDTH, _CELL_HEIGHT), color=_RULE
        )
        sheet.paste(cell, (left, top))
        first, second = top + _CELL_HEIGHT + 18, top + _CELL_HEIGHT + 37
        name = drawable(PurePath(hit.source.split("?")[0]).name, 44)
        when = f"{format_time(hit.time)}, in {format_spans([(hit.start, hit.end)])}"
        score = f"{'weak, ' * hit.is_weak}{hit.score:.3f}"
        draw.text((left, first), str(number + 1), _PICK, font, "ls")
        draw.text((left + 26, first), name, _INK, font, "ls")
        draw.text((left + 26, second), when, _GREY, font, "ls")
        draw.text((left + CELL_WIDTH, second), score, _GREY, font, "rs")
    return sheet
