"""A video's words, in the pieces that a search compares with a query."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.choice import Spans
from vidsift.retrieval.hits import Kind
from vidsift.video.about import About
from vidsift.video.span import Span
from vidsift.words.cue import Cue, ends_sentence

Origin: TypeAlias = Literal["said", "written", "title", "chapter", "name"]
ORIGINS: dict[Kind, tuple[Origin, ...]] = {
    "said": ("said",),
    "written": ("written", "title", "chapter", "name"),
}

_OWN_CHARACTERS = 160  # of the cues with which a passage of speech begins
_SHARED_CHARACTERS = 80  # of the cues after those, so that no phrase is cut in two
_LONGEST_PAUSE = 10.0  # seconds within one passage
_SHORT_SENTENCE, _LONG_SENTENCE = 30, 120  # characters


@dataclass(frozen=True)
class Passage:
    """A few cues, each with its span; the lines of a scene's text with its spans; or a title."""

    origin: Origin
    time: float  # of its first cue, or of the frame that was read
    spans: Spans
    lines: tuple[str, ...]
    speakers: tuple[str, ...] = ()  # of each cue, if any is known
    language: str = ""
    # Of the passage, of the page that it is part of, and of each of its sentences.
    embeddings: NDArray[np.float16] | None = field(default=None, repr=False, compare=False)

    @property
    def kind(self) -> Kind:
        return "said" if self.origin == "said" else "written"

    @cached_property
    def shown_lines(self) -> tuple[str, ...]:
        """A speaker's name stands before the first cue of each turn, where a search finds it."""
        if not self.speakers:
            return self.lines
        turns = zip(self.lines, self.speakers, ("", *self.speakers), strict=False)
        return tuple(
            f"{who}: {line}" if who not in ("", last) else line for line, who, last in turns
        )

    @property
    def text(self) -> str:
        return "\n".join(self.shown_lines)

    @property
    def sentences(self) -> list[range]:
        """Return the lines of each. Text without full stops is cut by its length."""
        found, first, length = [], 0, 0
        for stop, line in enumerate(self.lines, 1):
            length += len(line)
            is_whole = length >= (_SHORT_SENTENCE if ends_sentence(line) else _LONG_SENTENCE)
            if is_whole or stop == len(self.lines):
                found.append(range(first, stop))
                first, length = stop, 0
        return found

    def prose(self, lines: range | None = None) -> str:
        """Return some of the lines, or all, as a model reads them."""
        return " ".join(self.shown_lines[slice(lines.start, lines.stop) if lines else slice(None)])

    def lines_between(self, start: int, end: int) -> range:
        """Return the lines that a stretch of `text` touches."""
        first, last = (bisect_right(self.line_starts, place) - 1 for place in (start, end - 1))
        return range(first, last + 1)

    @property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.shown_lines)]


def spoken_passages(cues: Sequence[Cue]) -> Iterator[Passage]:
    first = 0
    while first < len(cues):
        own = _stop_after(cues, first, first + 1, _OWN_CHARACTERS)
        some = cues[first : _stop_after(cues, own, own, _SHARED_CHARACTERS)]
        speakers = tuple(_tidied(cue.speaker or "") for cue in some)
        yield Passage(
            "said",
            some[0].start,
            tuple((cue.start, cue.end) for cue in some),
            tuple(_tidied(cue.text) for cue in some),
            speakers if any(speakers) else (),
            some[0].language or "",
        )
        first = own


def written_passage(time: float, spans: Spans, text: str, origin: Origin = "written") -> Passage:
    return Passage(origin, time, spans, tuple(filter(None, map(_tidied, text.splitlines()))))


def titles_in(about: About, span: Span) -> list[Passage]:
    """Return a video's title, and those of its chapters that reach into a stretch."""
    edges = [min(max(chapter.start, span.start), span.end) for chapter in about.chapters]
    titled: list[tuple[Origin, str, float, float]] = [("title", about.title, *span)]
    titled += [
        ("chapter", chapter.title, start, end)
        for chapter, start, end in zip(about.chapters, edges, [*edges[1:], span.end], strict=False)
    ]
    return [
        written_passage(start, ((start, end),), title, origin)
        for origin, title, start, end in titled
        if title and start < end
    ]


def cues_in(passages: Iterable[Passage]) -> list[tuple[float, float, str, str | None]]:
    """Return each cue's start, end, text and speaker once, in time order."""
    cues = {
        (*span, line, each.speakers[number] if each.speakers else "")
        for each in passages
        if each.origin == "said"
        for number, (span, line) in enumerate(zip(each.spans, each.lines, strict=True))
    }
    return [(start, end, text, speaker or None) for start, end, text, speaker in sorted(cues)]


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
