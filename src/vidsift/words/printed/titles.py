"""Find a slide's title."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain
from statistics import median

from vidsift.words.printed.box import Row, TextBox, offset, overlap, rows_of
from vidsift.words.printed.code import listing, looks_like_code

SMALLEST = 0.036  # of the frame's height
MAX_DEGREES = 10  # A filmed slide may slant so much; print in a photo slants more.
MAX_LINES, MAX_LETTERS = 4, 140
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\d_a-z]{2}|\w&\w")


def title_rows(boxes: Sequence[TextBox]) -> list[Row]:
    """A title is larger than the text, or stands alone above it. Print that is higher up wins."""
    worded = [b for b in boxes if _WORD.search(b.text) and abs(b.angle) < MAX_DEGREES]
    large = [box for box in worded if box.height >= SMALLEST]
    for seed in sorted(large, key=lambda box: -_size(box) * (1 - 0.55 * box.top))[:3]:
        title = _grown(seed, [box for box in boxes if abs(box.angle) < 20])
        rows, rest = rows_of(title), [box for box in worded if box not in title]
        if len(rows) > MAX_LINES or sum(len(box.text) for box in title) > MAX_LETTERS:
            continue
        if _stands_out(seed, rows, rest) and not _heads_a_column(title, boxes):
            return rows
    return []


def _stands_out(seed: TextBox, title: list[Row], rest: list[TextBox]) -> bool:
    size, body = _size(seed), median(map(_size, rest)) if rest else 0.0
    above = [box for box in rest if box.middle < title[0][0].top and box.height >= SMALLEST]
    text = " ".join(box.text for box in chain(*title))
    is_amid_text = seed.top > 0.35 and len(rest) > 10
    is_sentence = (text.endswith(".") or text[0].islower()) and len(text.split()) > 8
    if (
        is_amid_text
        or is_sentence
        or looks_like_code(title)
        or any(_size(box) > 0.9 * size for box in above)
    ):
        return False
    is_part = seed.bullet or seed in listing([seed, *rest])
    is_first = seed.top < 0.3 and not above and not is_part
    return size > 1.25 * body or (is_first and size > (0.9 if len(rest) > 2 else 0.6) * body)


def _heads_a_column(title: Row, boxes: Sequence[TextBox]) -> bool:
    """Print of its size stands beside it, and under both."""
    first = title[0]
    alike = [b for b in boxes if b not in title and 0.8 < b.height / first.height < 1.25]
    beside = [box for box in alike if offset(first, box) < 0.3]
    return bool(beside) and all(
        any(
            0 < b.top - a.top < 4 * a.height and overlap(a, b) > 0 for b in alike if b not in beside
        )
        for a in (first, beside[0])
    )


def _size(box: TextBox) -> float:
    """A box's height depends on its letters, and so does their width, but in other ways."""
    letters = sum(2 if letter > "\u2e80" else 1 for letter in box.text)
    by_width = 2.4 * box.width / letters
    return (box.height + min(max(by_width, 0.7 * box.height), 1.3 * box.height)) / 2


def _grown(seed: TextBox, boxes: Sequence[TextBox]) -> list[TextBox]:
    """Return the seed with the print of its size that adjoins it."""
    title = [seed]
    others = [b for b in boxes if b != seed and 0.8 < _size(b) / _size(seed) < 1.25]
    for box in title:
        for other in [other for other in others if _adjoins(box, other)]:
            title.append(other)
            others.remove(other)
    return title


def _adjoins(a: TextBox, b: TextBox) -> bool:
    if offset(a, b) < 0.3:
        return overlap(a, b) > -1.5 * a.height
    lower = max(a, b, key=lambda box: box.top)
    is_close = lower.top - min(a.bottom, b.bottom) < 0.45 * a.height
    return is_close and overlap(a, b) > 0 and not lower.bullet
