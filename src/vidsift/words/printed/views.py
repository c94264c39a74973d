"""What search and notes make of the boxes that were read. Nothing here needs the pixels."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import chain, groupby

from vidsift.words.printed.block import Block, text_of, unwrapped
from vidsift.words.printed.box import Row, TextBox, offset
from vidsift.words.printed.chrome import BAR_TEXT, chrome
from vidsift.words.printed.code import editor_pane
from vidsift.words.printed.layout import lay_out
from vidsift.words.printed.recurring import given_once, on_several_pages, without_unchanged_labels
from vidsift.words.printed.ticks import TURNED_DEGREES, stray_numbers, ticks
from vidsift.words.printed.titles import title_rows

# Clean print scores above 0.9, and icons and blur below 0.85. A search forgives misread letters.
NOTES_CONFIDENCE, SEARCH_CONFIDENCE = 0.85, 0.7
PROGRAM_BOXES = 40  # A frame with bars and so much small print shows a program, not a slide.

_HAN = re.compile("[\u3040-\u9fff]")


def searchable_lines(boxes: Sequence[TextBox]) -> list[str]:
    """Return a frame's lines in reading order. Only an editor's line numbers are hidden."""
    readable = _readable(boxes, SEARCH_CONFIDENCE)
    blocks = lay_out([box for box in readable if abs(box.angle) < TURNED_DEGREES])
    lines = [line for block in blocks for line in block.lines]
    return lines + [box.text for box in readable if abs(box.angle) >= TURNED_DEGREES]


def title_of(boxes: Sequence[TextBox]) -> str:
    """Return the title of the slide in a frame, or an empty string."""
    return unwrapped(_texts(title_rows(_content(boxes, ()))))


def page_blocks(pages: Sequence[Sequence[TextBox]]) -> list[list[Block]]:
    """Return what each of a video's frames says to a reader of its notes."""
    if sum(any(box.is_foreign for box in page) for page in pages) >= max(2, len(pages) / 3):
        pages = list(map(_beyond_doubt, pages))
    recurring = on_several_pages(pages)
    whole = [_content(page, recurring) for page in pages]
    contents = given_once(whole)
    for number, page in enumerate(pages[1:], 1):
        if sum(box.height < BAR_TEXT for box in page) >= PROGRAM_BOXES and chrome(page, recurring):
            earlier = list(chain(*whole[max(0, number - 3) : number]))
            contents[number] = without_unchanged_labels(contents[number], earlier)
    return list(map(_blocks, contents))


def _beyond_doubt(page: Sequence[TextBox]) -> Sequence[TextBox]:
    """In a talk whose script cannot be read, one of its letters may pass for a digit."""
    if not any(box.is_foreign or _HAN.search(box.text) for box in page):
        return page
    return [box for box in page if box.confidence > 0.99 and re.search("[A-Za-z]{3}", box.text)]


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
    hidden = chrome(guessed, recurring)
    hidden |= ticks([box for box in guessed if box not in hidden])
    if not any(len(_HAN.findall(box.text)) > 1 and box.confidence > 0.95 for box in boxes):
        # Without any clear Chinese or Japanese, such a letter is an icon or another script's.
        hidden |= {box for box in boxes if _HAN.search(box.text) and box.confidence < 0.97}
    return [box for box in _readable(boxes, NOTES_CONFIDENCE) if box not in hidden]


def _blocks(boxes: Sequence[TextBox]) -> list[Block]:
    title = title_rows(boxes)
    body = [box for box in boxes if box not in set(chain(*title))]
    found = [Block("title", (tuple(_texts(title)),))] if title else []
    blocks = lay_out(body)
    # Tables and code may hold anything. Elsewhere a lone sign is an icon, and several small numbers
    # are the labels of a chart.
    gutter, _ = editor_pane(body) or ([], [])
    held = " ".join(text_of(b for b in blocks if b.kind in ("table", "code")).split())
    loose = [box for box in body if f" {box.text} " not in f" {held} " and box not in gutter]
    stray = {box for box in loose if _is_icon(box, body)}
    if len(numbers := stray_numbers(body).intersection(loose)) > 1:
        stray |= numbers
    if stray:
        blocks = lay_out([box for box in body if box not in stray])
    for kind, run in groupby(blocks, key=lambda block: block.kind):
        if kind == "code":
            found.append(Block(kind, (tuple(line for each in run for line in each.lines),)))
        else:
            found += run
    return found


def _is_icon(box: TextBox, boxes: Sequence[TextBox]) -> bool:
    is_alone = not any(b != box and offset(b, box) < 0.5 and len(b.text) > 1 for b in boxes)
    is_figure = box.height >= 0.08 and box.text.isalnum()
    return is_alone and not is_figure and not re.search(r"\w.|.\w", box.text)


def _texts(rows: Sequence[Row]) -> list[str]:
    return [" ".join(box.text for box in row) for row in rows]
