"""How a subtitle file of ours says what it holds, so that it never stands in for other speech.

WebVTT has a note before its first cue and another after its last. SRT has no comments, so there
the marks are blanks after the first and the last cue's times, which players ignore. Corrections
to the words leave the marks alone. A file that has lost them is read like anyone else's.
"""

from __future__ import annotations

import re
from typing import NamedTuple

DESCRIPTIONS_NOTE = "NOTE vidsift descriptions: what is seen, not what is said"
END_NOTE = "NOTE end of the vidsift transcript"

_NOTE = re.compile(
    r"^NOTE vidsift transcript(?: \(([\w-]+)\))? from (\d+\.\d+) s to (?:the end|(\d+\.\d+) s)$",
    re.MULTILINE,
)
_SRT_FIRST, _SRT_LAST = " \t ", "\t \t"
SRT_DESCRIPTIONS = "\t  "
_SRT_MARK = re.compile(r" --> [\d:,]+([ \t]+)$", re.MULTILINE)


class Coverage(NamedTuple):
    """The speech that a transcript holds. `end` is None at the video's end."""

    start: float = 0.0
    end: float | None = None
    language: str | None = None

    def note(self) -> str:
        language = f" ({self.language})" if re.fullmatch(r"[\w-]+", self.language or "") else ""
        end = "the end" if self.end is None else f"{self.end:.3f} s"
        return f"NOTE vidsift transcript{language} from {self.start:.3f} s to {end}"

    def srt_mark(self, number: int, count: int) -> str:
        """The last mark is left out unless the transcript is of the whole video."""
        is_last = number == count and not self.start and self.end is None
        return (_SRT_FIRST if number == 1 else "") + (_SRT_LAST if is_last else "")

    def covers(self, start: float, end: float) -> bool:
        return self.start <= round(start, 3) and (self.end is None or round(end, 3) <= self.end)


def is_marked_as_descriptions(text: str) -> bool:
    return DESCRIPTIONS_NOTE in text[:200] or SRT_DESCRIPTIONS in _SRT_MARK.findall(text[:200])


def coverage_of(text: str) -> Coverage | None:
    """Return None unless it is a transcript of ours. One that is cut short covers nothing."""
    nothing = Coverage(0.0, -1.0)
    if note := _NOTE.search(text):
        end = float(note[3]) if note[3] else None
        return Coverage(float(note[2]), end, note[1]) if END_NOTE in text else nothing
    marks = _SRT_MARK.findall(text)
    if any(mark in (_SRT_FIRST, _SRT_FIRST + _SRT_LAST) for mark in marks):
        return Coverage() if any(mark.endswith(_SRT_LAST) for mark in marks) else nothing
    return None
