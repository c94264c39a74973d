"""Fit notes into a number of tokens: all the words first, then the pictures that add the most."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from vidsift.documents.page import Page, Visit
from vidsift.errors import UsageError

_WHOLE_FIGURE = 0.15  # of a slide has detail where it shows a diagram
_LONG_LOOK_SECONDS = 30
# What most tokenizers keep in one piece: a short word, three digits, a line's end, any other sign.
_PIECE = re.compile(r"[^\W\d_\u2e80-\ud7ff]{1,8}|\d{1,3}|\n|  +|\S")


def text_tokens(text: str) -> int:
    """Every model has a tokenizer of its own. The margin is what those of small models need."""
    return math.ceil(1.15 * max(len(text.encode(errors="replace")) / 4, len(_PIECE.findall(text))))


def picture_tokens(size: tuple[int, int]) -> int:
    """Return the higher of two common prices: by the pixel, and by tiles of 512 pixels a side."""
    width, height = size
    tiles = math.ceil(width / 512) * math.ceil(height / 512)
    return max(math.ceil(width * height / 750), 85 + 170 * tiles)


def words_that_fit(
    visits: Sequence[Visit], room: float, cost: Callable[[Visit], int]
) -> tuple[list[Visit], float | None]:
    """Return the first visits, and the time from which to go on if there are more.

    They end with a whole page. Only a first page that is too long ends with a paragraph.
    """
    for count, visit in enumerate(visits):
        if (needed := cost(visit)) > room:
            if visit.start > visits[0].start:
                return list(visits[:count]), _rounded_down(visit.start)
            break
        room -= needed
    else:
        return list(visits), None
    for said in reversed(range(len(visit.paragraphs))):
        shorter = replace(visit, paragraphs=visit.paragraphs[:said])
        next_start = _rounded_down(visit.paragraphs[said].start)
        gets_ahead = next_start > (visit.start if visit.is_return else visit.page.start)
        if gets_ahead and (needed := cost(shorter)) <= room:
            return [*visits[:count], shorter], next_start
    raise UsageError(f"the budget is too small for a page: add at least {needed - room:.0f} to it")


def pictures_that_fit(
    pages: Sequence[Page], room: float, cost: Callable[[Page], int], most: int | None = None
) -> set[float]:
    """Return the times of the pages whose pictures are given."""
    chosen: set[float] = set()
    for page in sorted(pages, key=_worth, reverse=True):
        if page.picture and len(chosen) != most and (needed := cost(page)) <= room:
            chosen.add(page.time)
            room -= needed
    return chosen


def _worth(page: Page) -> float:
    """A photo fills more of a slide than a chart, and says less. A transition only flashes by."""
    seconds = sum(end - start for start, end in page.spans)
    news = min(page.unread / _WHOLE_FIGURE, 1.0) + page.has_chart
    return news * math.sqrt(min(max(seconds, 1), _LONG_LOOK_SECONDS))


def _rounded_down(time: float) -> float:
    return math.floor(time * 1000 + 1e-6) / 1000
