"""A video's speech and printed text, in the pieces that a search compares with a query."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from vidsift.frames.choice import Spans
from vidsift.words.cue import Cue

_OWN_CHARACTERS = 160  # of the cues with which a passage of speech begins
_SHARED_CHARACTERS = 80  # of the cues after those, so that no phrase is cut in two
_LONGEST_PAUSE = 10.0  # seconds within one passage


@dataclass(frozen=True)
class Passage:
    """A few cues, each with its span, or the lines of a scene's text with the scene's spans."""

    kind: Literal["said", "written"]
    time: float  # of its first cue, or of the frame that was read
    spans: Spans
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def lines_between(self, start: int, end: int) -> tuple[range, int]:
        """Return the lines that a stretch of `text` touches, and where the first one starts."""
        starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        first, last = (bisect_right(starts, place) - 1 for place in (start, end - 1))
        return range(first, last + 1), starts[first]


def spoken_passages(cues: Sequence[Cue]) -> Iterator[Passage]:
    first = 0
    while first < len(cues):
        own = _stop_after(cues, first, first + 1, _OWN_CHARACTERS)
        some = cues[first : _stop_after(cues, own, own, _SHARED_CHARACTERS)]
        spans = tuple((cue.start, cue.end) for cue in some)
        yield Passage("said", some[0].start, spans, tuple(_tidied(cue.text) for cue in some))
        first = own


def written_passage(time: float, spans: Spans, text: str) -> Passage:
    return Passage("written", time, spans, tuple(filter(None, map(_tidied, text.splitlines()))))


def cues_in(passages: Iterable[Passage]) -> list[tuple[float, float, str]]:
    """Return each cue's start, end and text once, in time order."""
    said = (each for each in passages if each.kind == "said")
    cues = {
        (*span, line) for each in said for span, line in zip(each.spans, each.lines, strict=True)
    }
    return sorted(cues)


def _stop_after(cues: Sequence[Cue], first: int, stop: int, characters: int) -> int:
    """Raise `stop` until the cues from `first` have that many characters, or a pause comes."""
    while (
        stop < len(cues)
        and sum(len(cue.text) for cue in cues[first:stop]) < characters
        and cues[stop].start - cues[stop - 1].end <= _LONGEST_PAUSE
    ):
        stop += 1
    return stop


def _tidied(line: str) -> str:
    return " ".join(unicodedata.normalize("NFC", line).split())
