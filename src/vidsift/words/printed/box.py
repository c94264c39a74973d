"""One run of text, and where it stands in its frame."""

from __future__ import annotations

from typing import NamedTuple


class TextBox(NamedTuple):
    """The unit is the frame's height, so that frames of different sizes can be compared."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0  # the recogniser's, from 0 to 1

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2
