"""Notes as a model gets them: words and pictures in the order of the video, within a budget."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from vidsift.documents import MODEL_SIDE
from vidsift.documents.budget import picture_tokens, pictures_that_fit, text_tokens, words_that_fit
from vidsift.documents.page import Page, Visit, visits
from vidsift.documents.pictures import part_of, region_name, size_of
from vidsift.frames.selection import shrunk
from vidsift.times import format_time
from vidsift.video.pictures.picture import fit
from vidsift.words.printed.block import text_of

_CLOSE_UP = "The part that changed, enlarged:"


@dataclass(frozen=True)
class Excerpt:
    parts: tuple[str | Image.Image, ...]
    tokens: int  # estimated
    next_start: float | None  # from where to go on, if not all the words fit
    left_out: tuple[float, ...]  # the times of the frames that did not fit


def excerpt(
    pages: Sequence[Page],
    max_tokens: float | None = None,
    *,
    start: float = 0.0,
    max_side: int | None = MODEL_SIDE,
    max_pictures: int | None = None,
    max_text_bytes: int | None = None,
) -> Excerpt:
    """Return as much of the pages from `start` on as fits all the limits."""
    room = math.inf if max_tokens is None else max_tokens
    kept, next_start = words_that_fit(visits(pages, start), room, _word_tokens)
    if max_text_bytes is not None:
        kept, earlier = words_that_fit(kept, max_text_bytes, _word_bytes)
        next_start = next_start if earlier is None else earlier
    room -= sum(map(_word_tokens, kept))
    new = [visit.page for visit in kept if not visit.is_return and visit.page.picture]

    def cost(page: Page) -> int:
        return picture_tokens(fit(size_of(page), max_side))

    shown = pictures_that_fit(new, room, cost, max_pictures)
    room -= sum(cost(page) for page in new if page.time in shown)
    spare = math.inf if max_pictures is None else max_pictures - len(shown)
    parts: list[str | Image.Image] = []
    for visit in kept:
        label, *lines = _lines(visit)
        parts.append(label)
        if not visit.is_return and visit.page.time in shown and (image := visit.page.image):
            parts.append(shrunk(image, max_side))
            # Small print in a dialog is lost when the whole screen is shrunk.
            changed = visit.page.changed
            if changed and spare > 0 and max_side and max(image.size) > 1.5 * max_side:
                close_up = shrunk(part_of(image, changed), max_side)
                if (needed := picture_tokens(close_up.size) + text_tokens(_CLOSE_UP)) <= room:
                    parts += [_CLOSE_UP, close_up]
                    room, spare = room - needed, spare - 1
        if lines:
            parts.append("\n".join(lines))
    tokens = sum(text_tokens(p) if isinstance(p, str) else picture_tokens(p.size) for p in parts)
    left_out = tuple(page.time for page in new if page.time not in shown)
    return Excerpt(tuple(parts), tokens, next_start, left_out)


def _lines(visit: Visit) -> Iterator[str]:
    """The first line goes before the picture."""
    page, start = visit.page, format_time(visit.page.start, 0)
    if visit.is_return:
        yield f"Still or again the scene of {start}."
    else:
        frame = f", frame at {page.time:.10g} s" if page.picture else ""
        change = f", which changed {region_name(page.changed)}" if page.changed else ""
        yield f"The scene of {start}{frame}{change}:"
    if visit.blocks:
        yield f"Text in it:\n{text_of(visit.blocks)}"
    for said in visit.paragraphs:
        by = f" by {said.speaker}" if said.speaker else ""
        yield f"Said at {format_time(said.start, 0)}{by}: {said.text}"


def _word_tokens(visit: Visit) -> int:
    label, *lines = _lines(visit)
    return text_tokens(label) + text_tokens("\n".join(lines))


def _word_bytes(visit: Visit) -> int:
    text = "\n".join([*_lines(visit), _CLOSE_UP if visit.page.changed else ""])
    return len(text.encode(errors="replace")) + 1
