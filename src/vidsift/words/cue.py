"""One timed piece of speech."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import total_ordering

WHOLE = (0.0, None)  # the stretch from a video's start to its end

_SENTENCE_END = re.compile(r"""[.!?。！？।॥؟۔։።]["'”’»」』)\]]*$""")  # noqa: RUF001
_ABBREVIATION = re.compile(r"(?:^|\s)(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|z\.B)\.$")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@total_ordering
@dataclass(frozen=True)
class Cue:
    """Times are seconds from the video's first frame, and `text` is one line of plain text.

    `speaker` is a name and `language` a code such as `en`. Each is None where it is not known.
    """

    start: float
    end: float
    text: str
    speaker: str | None = None
    language: str | None = None

    def __lt__(self, other: Cue) -> bool:
        return (self.start, self.end, self.text) < (other.start, other.end, other.text)

    @property
    def line(self) -> str:
        """The text, after the speaker's name if that is known."""
        return f"{self.speaker}: {self.text}" if self.speaker else self.text

    def overlaps(self, start: float, end: float | None) -> bool:
        return (self.end > start or self.start >= start) and (end is None or self.start < end)


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-16:])) and not _ABBREVIATION.search(text[-16:])


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())
