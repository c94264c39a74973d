"""One run of text, and where it stands in its frame."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple


class TextBox(NamedTuple):
    """The unit is the frame's height, so that frames of different sizes can be compared."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0  # the recogniser's, from 0 to 1
    angle: int = 0  # in degrees, rising to the right
    bullet: str = ""  # the mark before it, which is no part of `text`
    # The nearest line or edge of a band above it and below it, as a table's row has.
    ceiling: float | None = None
    floor: float | None = None
    is_monospaced: bool | None = None  # None where its letters do not tell
    is_foreign: bool = False  # in a script that no installed reader knows, so `text` is a guess

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


Row = list[TextBox]


def rows_of(boxes: Iterable[TextBox]) -> list[Row]:
    """Return the boxes that share a line, from the top down and from left to right."""
    rows: list[Row] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if rows and offset(rows[-1][0], box) < 0.5:
            rows[-1].append(box)
        else:
            rows.append([box])
    return [sorted(row, key=lambda box: box.left) for row in rows]


def around(boxes: Collection[TextBox]) -> TextBox:
    """Return the area that holds them all."""
    _, lefts, tops, rights, bottoms, *_ = zip(*boxes, strict=True)
    return TextBox("", min(lefts), min(tops), max(rights), max(bottoms))


def offset(a: TextBox, b: TextBox) -> float:
    """Return how far two boxes are from sharing a line, in line heights."""
    return abs(a.middle - b.middle) / max(min(a.height, b.height), 1e-6)


def overlap(a: TextBox, b: TextBox) -> float:
    """Return the width over which one box stands above the other. A gap is negative."""
    return min(a.right, b.right) - max(a.left, b.left)
