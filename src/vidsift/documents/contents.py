"""The table of contents of long notes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from vidsift.documents.page import Page
from vidsift.video.about import Chapter

FEWEST_PAGES = 5
_SLACK_SECONDS = 3  # A chapter's mark is set by hand, and may come just after its first slide.


class Entry(NamedTuple):
    start: float
    title: str
    depth: int
    page: Page | None  # None for a chapter


def contents(pages: Sequence[Page], chapters: Sequence[Chapter]) -> list[Entry]:
    """List the pages under their chapters, and a run of pages with one title once."""
    entries: list[Entry] = []
    current = None
    for page in sorted(pages, key=lambda page: page.start) if len(pages) >= FEWEST_PAGES else ():
        begun = [each for each in chapters if each.start <= page.start + _SLACK_SECONDS]
        if begun and begun[-1] != current:
            current = begun[-1]
            entries.append(Entry(current.start, current.title, 0, None))
        if not (entries and entries[-1].page and entries[-1].title == page.title):
            entries.append(Entry(page.start, page.title, int(current is not None), page))
    return entries
