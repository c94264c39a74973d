"""Tell the logos, menus and footers of a video from what its pages say."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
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
    nearly_all = max(MIN_PAGES, NEARLY_ALL * sum(map(bool, pages)))
    counts = _page_counts(pages)
    kept = []
    for page in pages:
        body_height = _body_height(page)
        recurring = {
            box
            for box in page
            if counts[box] >= (MIN_PAGES if _is_in_margin(box, body_height) else nearly_all)
        }
        # The first lines of a growing program are on every page too, but they adjoin the new ones.
        content = [box for box in page if box not in recurring]
        for box in content:
            adjoining = {other for other in recurring if _adjoin(box, other)}
            content += sorted(adjoining)
            recurring -= adjoining
        kept.append(content)
    return kept


def _page_counts(pages: Sequence[Page]) -> dict[TextBox, int]:
    """Return on how many pages each box stands, with about its text and at about its place."""
    groups: dict[tuple[int, int], list[tuple[TextBox, set[int]]]] = defaultdict(list)
    pages_of: dict[TextBox, set[int]] = {}
    for number, page in enumerate(pages):
        for box in page:
            x, y = round(box.left * _CELLS), round(box.middle * _CELLS)
            near = (each for i in (-1, 0, 1) for j in (-1, 0, 1) for each in groups[x + i, y + j])
            seen_on = next((seen_on for first, seen_on in near if _is_same(first, box)), None)
            if seen_on is None:
                groups[x, y].append((box, seen_on := set()))
            seen_on.add(number)
            pages_of[box] = seen_on
    return {box: len(seen_on) for box, seen_on in pages_of.items()}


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
