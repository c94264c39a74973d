"""What search and notes make of the boxes that were read. Nothing here needs the pixels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain

from vidsift.words.printed.block import Block, unwrapped
from vidsift.words.printed.box import Row, TextBox, offset
from vidsift.words.printed.chrome import chrome, line_numbers
from vidsift.words.printed.layout import lay_out
from vidsift.words.printed.recurring import given_once, on_several_pages
from vidsift.words.printed.ticks import TURNED_DEGREES, is_bare_number, ticks
from vidsift.words.printed.titles import title_rows

VIEWS_VERSION = 1  # Raise it when the same boxes would give other lines or titles.
# Clean print scores above 0.9, and icons and blur below 0.85. A search forgives misread letters.
NOTES_CONFIDENCE, SEARCH_CONFIDENCE = 0.85, 0.7


def searchable_lines(boxes: Sequence[TextBox]) -> list[str]:
    """Return a frame's lines in reading order. Only what could not be read is left out."""
    readable = _readable(boxes, SEARCH_CONFIDENCE)
    apart = line_numbers(readable) | {b for b in readable if abs(b.angle) >= TURNED_DEGREES}
    blocks = lay_out([box for box in readable if box not in apart])
    lines = [line for block in blocks for line in block.lines]
    return lines + [box.text for box in readable if box in apart]


def title_of(boxes: Sequence[TextBox]) -> str:
    """Return the title of the slide in a frame, or an empty string."""
    return unwrapped(_texts(title_rows(_content(boxes, ()))))


def page_blocks(pages: Sequence[Sequence[TextBox]]) -> list[list[Block]]:
    """Return what each of a video's frames says to a reader of its notes."""
    recurring = on_several_pages(pages)
    return [_blocks(page) for page in given_once([_content(page, recurring) for page in pages])]


def _readable(boxes: Sequence[TextBox], confidence: float) -> list[TextBox]:
    """A lone character that is no plain letter or digit is mostly an icon."""
    return [
        box
        for box in boxes
        if box.confidence >= confidence and (len(box.text) > 1 or "!" <= box.text <= "~")
    ]


def _content(boxes: Sequence[TextBox], recurring: Collection[TextBox]) -> list[TextBox]:
    """Doubtful print helps to recognise a bar or an axis, so it is left out last."""
    guessed = _readable(boxes, 0.5)
    hidden = chrome(guessed, recurring) | line_numbers(guessed)
    hidden |= ticks([box for box in guessed if box not in hidden])
    return [box for box in _readable(boxes, NOTES_CONFIDENCE) if box not in hidden]


def _blocks(boxes: Sequence[TextBox]) -> list[Block]:
    title = title_rows(boxes)
    body = [box for box in boxes if box not in set(chain(*title))]
    heading = [Block("title", (tuple(_texts(title)),))] if title else []
    return heading + _without_stray_numbers(lay_out(body), body)


def _without_stray_numbers(blocks: list[Block], boxes: Sequence[TextBox]) -> list[Block]:
    """Several small numbers that stand in no table and no sentence are the labels of a chart."""
    worded = [box for box in boxes if not is_bare_number(box)]
    # A number on a line with words may be the cell of a table that was not recognised.
    meant = [a.text for a in boxes if any(offset(a, b) < 0.3 for b in worded)]

    def is_stray(item: tuple[str, ...]) -> bool:
        return not any(text in line for line in item for text in meant)

    loose = [block for block in blocks if block.kind in ("prose", "list")]
    if sum(is_stray(item) for block in loose for item in block.items) < 2:
        return blocks
    cleaned = (
        block._replace(items=tuple(item for item in block.items if not is_stray(item)))
        if block in loose
        else block
        for block in blocks
    )
    return [block for block in cleaned if block.items]


def _texts(rows: Sequence[Row]) -> list[str]:
    return [" ".join(box.text for box in row) for row in rows]
