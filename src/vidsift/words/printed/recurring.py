"""Find the logos and footers that stand on page after page."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from vidsift.words.printed.box import TextBox, offset, overlap, rows_of
from vidsift.words.printed.code import editor_pane, listing, looks_like_code
from vidsift.words.printed.tables import ruled_table

MIN_PAGES = 3  # fewer pages may share a line by chance
NEARLY_ALL = 0.85  # of the pages with text; the rest allows for a title page and for misreading
# Small text this near the top or the bottom, as a share of the frame, is a footer even if it is on
# only some pages, as when a talk moves between slides and a terminal.
MARGIN, SMALL = 0.1, 0.045
_PAGE_NUMBER = re.compile(r"(?:^| )\d{1,3}(?= ?/ ?\d{1,3}$)")

Page = Sequence[TextBox]


def first_appearances(pages: Sequence[Page]) -> dict[TextBox, TextBox]:
    """Return for each box the first one with equal text in the same place."""
    firsts: dict[str, list[TextBox]] = defaultdict(list)
    first_of = {}
    for box in chain(*pages):
        is_footer = box.top > 1 - MARGIN and box.height < SMALL
        equal = firsts[_PAGE_NUMBER.sub("", box.text) if is_footer else box.text]
        first_of[box] = next(
            (b for b in equal if offset(b, box) < 0.5 and overlap(b, box) > 0), box
        )
        if first_of[box] is box:
            equal.append(box)
    return first_of


def on_several_pages(pages: Sequence[Page]) -> set[TextBox]:
    first_of = first_appearances(pages)
    counts = Counter(first for page in pages for first in {first_of[box] for box in page})
    return {box for box, first in first_of.items() if counts[first] > 1}


def given_once(pages: Sequence[Page]) -> list[list[TextBox]]:
    """Leave what stands on every page only on the first."""
    first_of = first_appearances(pages)
    counts = Counter(first for page in pages for first in {first_of[box] for box in page})
    nearly_all = max(MIN_PAGES, NEARLY_ALL * sum(map(bool, pages)))
    given: set[TextBox] = set()
    kept = []
    for page in pages:
        recurring = {
            box
            for box in page
            if counts[first_of[box]] >= (MIN_PAGES if _is_in_margin(box) else nearly_all)
        }
        apart = _apart_from_the_rest(page, recurring)
        kept.append([box for box in page if box not in apart or first_of[box] not in given])
        given.update(first_of[box] for box in page)
    return kept


def without_unchanged_labels(page: Page, before: Page) -> list[TextBox]:
    """Leave out what a program showed in the same place before. Code and tables stay whole."""
    first_of = first_appearances([before, page])
    new = [box for box in page if first_of[box] not in before]
    figures = [box for box in new if any(map(str.isdigit, box.text))]
    code = listing(page)
    wholes = [
        list(chain(*editor_pane(page) or ())),
        code if looks_like_code(rows_of(code)) else [],
        table[1] if (table := ruled_table(page)) else [],
    ]
    kept = {*new, *chain(*(whole for whole in wholes if set(whole) & set(new)))}
    kept.update(
        a for a in page for b in figures if offset(a, b) < 0.3 and overlap(a, b) > -8 * a.height
    )
    return [box for box in page if box in kept]


def _apart_from_the_rest(page: Page, recurring: set[TextBox]) -> set[TextBox]:
    """The start of a growing program and a table's headings recur too, but adjoin what is new."""
    reached, apart = [box for box in page if box not in recurring], set(recurring)
    for box in reached:
        adjoining = {other for other in apart if _adjoin(box, other)}
        reached += adjoining
        apart -= adjoining
    return apart


def _is_in_margin(box: TextBox) -> bool:
    return not MARGIN < box.middle < 1 - MARGIN and box.height < SMALL


def _adjoin(a: TextBox, b: TextBox) -> bool:
    """Tell whether two boxes of one size are neighbouring lines, or share a row of the body."""
    if not 0.7 < a.height / b.height < 1.4:
        return False
    if offset(a, b) < 0.3:
        return not _is_in_margin(b)
    gap = max(a.top, b.top) - min(a.bottom, b.bottom)
    return overlap(a, b) > 0 and gap < (0.5 if _is_in_margin(b) else 1.5) * a.height
