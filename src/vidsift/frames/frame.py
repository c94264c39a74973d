"""One chosen frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from PIL import Image


@dataclass(frozen=True)
class Frame:
    image: Image.Image = field(repr=False)
    time: float  # seconds from the video's first shown frame
    score: float | None  # comparable within one selection; None from `uniform`
    spans: tuple[tuple[float, float], ...] = ()  # the stretches that it stands for, in seconds
    index: int | None = None  # its number in the video, from 0; None where that needs a count

    def to_dict(self) -> dict[str, Any]:
        spans = [list(span) for span in self.spans]
        known = {"time": self.time, "score": self.score, "path": None}
        return known | {"spans": spans, "index": self.index}
