"""One picture of a search's hits, the best first."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from vidsift.frames.sheet import drawable
from vidsift.retrieval.hits import Hit, nothing_matches_well
from vidsift.times import format_spans, format_time

CELL_WIDTH, _CELL_HEIGHT = 384, 216

_COLUMNS, _MOST_HITS = 3, 60
_MARGIN, _GAP, _TITLE_HEIGHT, _LABEL_HEIGHT = 20, 8, 48, 46
_LINE_HEIGHT, _LINE_LETTERS, _WORD_LINES, _LETTERS_BEFORE_MATCH = 18, 52, 2, 30
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2022", "''\"\"---")
_INK, _GREY, _RULE, _PICK = "#1c2330", "#667085", "#e1e4ea", "#d9480f"


def draw_hits(
    query: str, hits: Sequence[Hit], pictures: Sequence[Image.Image | None]
) -> Image.Image:
    hits = hits[:_MOST_HITS]
    words = [_lines_of(hit) for hit in hits]
    label_height = _LABEL_HEIGHT + _LINE_HEIGHT * max(map(len, words))
    across, down = CELL_WIDTH + _GAP, _CELL_HEIGHT + label_height + _GAP
    size = 2 * _MARGIN + _COLUMNS * across - _GAP, math.ceil(len(hits) / _COLUMNS) * down
    sheet = Image.new("RGB", (size[0], _TITLE_HEIGHT + size[1]), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    title = "Nothing matches well: " * nothing_matches_well(hits) + query
    draw.text((_MARGIN, 32), drawable(title, 110), _INK, ImageFont.load_default(19), "ls")
    for number, (hit, picture) in enumerate(zip(hits, pictures, strict=False)):
        row, column = divmod(number, _COLUMNS)
        left, top = _MARGIN + column * across, _TITLE_HEIGHT + row * down
        cell = ImageOps.pad(
            picture or Image.new("RGB", (1, 1), _RULE), (CELL_WIDTH, _CELL_HEIGHT), color=_RULE
        )
        sheet.paste(cell, (left, top))
        first, second = top + _CELL_HEIGHT + 18, top + _CELL_HEIGHT + 37
        marks = "weak  " * hit.is_weak + "stale  " * hit.is_stale + "away  " * hit.is_away
        name = _end_of(hit.source.split("?")[0], 44 - len(marks))
        when = f"{hit.match} at {format_time(hit.time)}, in {format_spans([(hit.start, hit.end)])}"
        draw.text((left, first), str(number + 1), _PICK, font, "ls")
        draw.text((left + 26, first), name, _INK, font, "ls")
        draw.text((left + 26, second), when, _GREY, font, "ls")
        draw.text((left + CELL_WIDTH, first), marks.strip(), _PICK, font, "rs")
        draw.text((left + CELL_WIDTH, second), f"{hit.score:.3f}", _GREY, font, "rs")
        for line, text in enumerate(words[number], 1):
            while draw.textlength(text, font) > CELL_WIDTH - 26:
                text = text[:-4] + "..."
            draw.text((left + 26, second + line * _LINE_HEIGHT), text, _INK, font, "ls")
    return sheet


def _end_of(path: str, limit: int) -> str:
    """Videos' names tend to differ at their ends, or by their folders."""
    return drawable(path if len(path) <= limit else f"...{path[3 - limit :]}", limit)


def _lines_of(hit: Hit) -> list[str]:
    """Return the words around the match."""
    first = hit.highlights[0][0] if hit.highlights else 0
    cut = hit.words.rfind(" ", 0, max(0, first - _LETTERS_BEFORE_MATCH)) + 1
    words = " ".join(hit.words[cut:].translate(_PLAIN_MARKS).split())
    text = drawable("... " * bool(cut) + words, 1000)
    if text.count("?") > len(text) / 2:
        return ["(in a script that only search.html can show)"]
    return textwrap.wrap(text, _LINE_LETTERS, max_lines=_WORD_LINES, placeholder=" ...")
