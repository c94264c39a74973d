"""Tell the logos, menus and footers of a video from what its pages say."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import chain
from statistics import median

from vidsift.words.printed.box import TextBox

MIN_PAGES = 3  # fewer pages may share a line by chance
NEARLY_ALL = 0.85  # of the pages with text; the rest allows for a title page and for misreading
# Small text this near the top or the bottom, as a share of the frame, is a bar or a footer even if
# it is on only some pages, as when a talk moves between slides and a terminal.
MARGIN = 0.13
SAME_TEXT = 0.75  # of the characters, which allows for a page number, a clock or a misread letter
_CELLS = 50  # to the frame's height; boxes are compared only with those of nearby cells

Page = Sequence[TextBox]


def without_recurring(pages: Sequence[Page]) -> list[list[TextBox]]:
    group_of = _groups(pages)
    counts = Counter(group for page in pages for group in {group_of[box] for box in page})
    nearly_all = max(MIN_PAGES, NEARLY_ALL * sum(map(bool, pages)))
    recurring: list[set[TextBox]] = []
    in_body: Counter[TextBox] = Counter()
    for page in pages:
        height = _body_height(page)
        needed = (MIN_PAGES if _is_in_margin(box, height) else nearly_all for box in page)
        recurring.append({b for b, n in zip(page, needed, strict=True) if counts[group_of[b]] >= n})
        in_body.update(group_of[box] for box in _adjoining_the_rest(page, recurring[-1]))
    return [
        [b for b in page if b not in same or 2 * in_body[group_of[b]] >= counts[group_of[b]]]
        for page, same in zip(pages, recurring, strict=True)
    ]


def _adjoining_the_rest(page: Page, recurring: set[TextBox]) -> set[TextBox]:
    """The first lines of a growing program are on every page too, but they adjoin the new ones."""
    reached, apart = [box for box in page if box not in recurring], set(recurring)
    for box in reached:
        adjoining = {other for other in apart if _adjoin(box, other)}
        reached += adjoining
        apart -= adjoining
    return recurring - apart


def _groups(pages: Sequence[Page]) -> dict[TextBox, TextBox]:
    """Return for each box the first one with about its text at about its place."""
    firsts: dict[tuple[int, int], list[TextBox]] = defaultdict(list)
    group_of = {}
    for box in chain(*pages):
        x, y = round(box.left * _CELLS), round(box.middle * _CELLS)
        near = (each for i in (-1, 0, 1) for j in (-1, 0, 1) for each in firsts[x + i, y + j])
        group_of[box] = next((first for first in near if _is_same(first, box)), box)
        if group_of[box] is box:
            firsts[x, y].append(box)
    return group_of


def _is_same(a: TextBox, b: TextBox) -> bool:
    if abs(a.middle - b.middle) > a.height / 2:
        return False
    if max(a.height, b.height) > 1 / 20:  # headings such as "Step 1" and "Step 2" differ
        return a.text == b.text
    return SequenceMatcher(None, a.text, b.text).ratio() >= SAME_TEXT


def _body_height(page: Page) -> float:
    heights = [box.height for box in page if MARGIN < box.middle < 1 - MARGIN]
    return median(heights) if heights else 0.0


def _is_in_margin(box: TextBox, body_height: float) -> bool:
    return not MARGIN < box.middle < 1 - MARGIN and box.height <= max(body_height, 1 / 25)


def _adjoin(a: TextBox, b: TextBox) -> bool:
    """Tell whether two boxes of one size are neighbouring lines of the page's body."""
    gap = max(a.top, b.top) - min(a.bottom, b.bottom)
    overlap = min(a.right, b.right) > max(a.left, b.left)
    is_body = MARGIN < b.middle < 1 - MARGIN or 0.85 < a.height / b.height < 1.15
    return overlap and is_body and gap < 1.5 * a.height and 0.7 < a.height / b.height < 1.4
