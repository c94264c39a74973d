"""What search and notes make of the boxes that were read. Nothing here needs the pixels."""

from __future__ import annotations

from collections.abc import Sequence

from vidsift.words.printed.box import TextBox
from vidsift.words.printed.layout import lay_out

SEARCH_CONFIDENCE = 0.7  # A search forgives misread letters, so it keeps more than notes do.


def searchable_lines(boxes: Sequence[TextBox]) -> list[str]:
    """Return a frame's lines in reading order. Only what could not be read is left out."""
    return lay_out([box for box in boxes if box.confidence >= SEARCH_CONFIDENCE]).splitlines()


def title_of(boxes: Sequence[TextBox]) -> str:
    """Return the title of the slide in a frame, or an empty string."""
    upper = [box for box in boxes if box.confidence >= SEARCH_CONFIDENCE and box.top < 0.5]
    return max(upper, key=lambda box: box.height).text if upper else ""
