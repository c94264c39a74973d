"""One scene of the notes, and the order in which a reader meets the scenes."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

from PIL import Image

from vidsift.words.cue import Cue


@dataclass(frozen=True)
class Page:
    time: float  # of its frame, in seconds
    spans: tuple[tuple[float, float], ...]  # when the scene was on show
    text: str  # printed or written in the frame, a line for each line
    paragraphs: tuple[Cue, ...]  # what was said meanwhile
    jpeg: bytes = field(repr=False)  # Hundreds of decoded frames would fill the memory.

    @property
    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg)).convert("RGB")

    @property
    def speech(self) -> str:
        return "\n\n".join(paragraph.text for paragraph in self.paragraphs)

    @property
    def start(self) -> float:
        """When the scene first appeared."""
        return self.spans[0][0] if self.spans else self.time

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": self.time,
            "spans": [list(span) for span in self.spans],
            "text": self.text,
            "speech": self.speech,
            "paragraphs": [asdict(paragraph) for paragraph in self.paragraphs],
            "path": None,
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Page:
        spans = tuple((start, end) for start, end in record["spans"])
        paragraphs = tuple(Cue(**each) for each in record["paragraphs"])
        return cls(record["time"], spans, record["text"], paragraphs, b"")


@dataclass(frozen=True)
class Visit:
    """A page's first appearance, or a return to it during which something was said."""

    page: Page
    is_return: bool
    paragraphs: tuple[Cue, ...]


def visits(pages: Sequence[Page]) -> list[Visit]:
    """Follow the video, so that speech stays in order where it goes back and forth."""
    events: list[tuple[float, int, Cue | None]] = [(p.start, n, None) for n, p in enumerate(pages)]
    time = -math.inf
    for paragraph, number in sorted(
        (p, n) for n, page in enumerate(pages) for p in page.paragraphs
    ):
        time = max(time, paragraph.start, pages[number].start)  # it may begin before its slide does
        events.append((time, number, paragraph))
    events.sort(key=lambda event: event[0])
    found, seen = [], set()
    for number, run in groupby(events, key=lambda event: event[1]):
        said = tuple(paragraph for _, _, paragraph in run if paragraph)
        found.append(Visit(pages[number], number in seen, said))
        seen.add(number)
    return found
