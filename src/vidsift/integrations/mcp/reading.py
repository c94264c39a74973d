"""`read_video`: a video's notes, as much of them as fits in one reply."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from vidsift.corpus.stamps import stamp_of
from vidsift.documents.note_taker import NoteTaker
from vidsift.documents.page import Page, visits
from vidsift.documents.results import Notes
from vidsift.frames.selector import Selector
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.looking import timed
from vidsift.integrations.mcp.reply import MAX_FRAMES, TEXT_BYTES, Reply, about, size_of
from vidsift.times import format_time
from vidsift.video.reader import Video
from vidsift.words.cue import Cue
from vidsift.words.transcriber import Transcriber

# Longer stretches are read in parts, since their notes would not fit in a reply anyway.
PART_SECONDS = 15 * 60
_ORIGINS = {
    "subtitle_file": "The speech is from subtitles.",
    "subtitle_track": "The speech is from subtitles.",
    "recognised": "The speech was recognised by a model, which may get names wrong.",
    "none": "There is no speech to report.",
}


class _Piece(NamedTuple):
    """A reply may end before any piece, and the next call then starts at its time."""

    time: float
    text: str
    page: Page | None = None  # whose picture follows the first line


@dataclass(frozen=True)
class _Part:
    """The notes of up to `PART_SECONDS`, or what earlier replies have left of them."""

    start: float
    pieces: list[_Piece]
    about: str
    next_start: float | None  # of the part after it


class NoteReader:
    """Keeps what did not fit in its last reply, so that the call for it is answered at once."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._left: tuple[object, _Part] | None = None

    def read(
        self,
        job: Job,
        source: str,
        stretch: tuple[float, float | None],
        transcriber: Transcriber,
        side: int | None,
    ) -> Reply:
        """`side` is that of the pictures, or None for a reply without them."""
        start, end = stretch
        files = [source, *filter(transcriber.may_read, transcriber.subtitle_files(source))]
        asked = [(file, stamp_of(file)) for file in files], end, transcriber.language, side
        if self._left and self._left[0] == asked and self._left[1].start == start:
            part = self._left[1]
        else:
            part = self._take_notes(job, source, stretch, transcriber, side)
        reply, left = _first_that_fit(part, has_pictures=bool(side))
        self._left = (asked, left) if left else None
        ending = part.about
        if rest := left.start if left else part.next_start:
            again = f"start={rest:.10g}" + (f" and end={end:.10g}" if end else "")
            ending += f"\nThese notes stop at {format_time(rest)}."
            ending += f" For the rest, call again with {again}."
        return [*reply, ending]

    def _take_notes(
        self,
        job: Job,
        source: str,
        stretch: tuple[float, float | None],
        transcriber: Transcriber,
        side: int | None,
    ) -> _Part:
        start, end = stretch
        with Video(source) as video:
            length = min(end or math.inf, video.duration) - start
        # The margin keeps the last part from being tiny.
        next_start = start + PART_SECONDS if length > 1.25 * PART_SECONDS else None
        end = next_start or end

        def part_of(notes: Notes) -> _Part:
            ending = f"{about(notes.duration, notes.warnings)}\n{_ORIGINS[notes.origin]}"
            return _Part(start, list(_pieces(notes.pages)), ending, next_start)

        def read_text_next(draft: Notes) -> None:
            job.so_far = lambda: _first_that_fit(part_of(draft), has_pictures=bool(side))[0]
            job.begin("reading the text in the frames")

        # The first early reply is the speech so far. The notes then find it in the cache.
        heard: list[Cue] = []
        job.so_far = lambda: [f"Said: {timed(heard)}"] if heard else []
        job.begin("listening", needs_model=True)
        transcriber.transcribe(
            source, start=start, end=end, progress=job.progress, on_cue=heard.append
        )
        job.begin("finding the scenes")
        notes = NoteTaker(transcriber, self._selector).notes(
            source,
            start=start,
            end=end,
            max_side=side or 64,
            progress=job.progress,
            on_draft=read_text_next,
        )
        return part_of(notes)


def _pieces(pages: Sequence[Page]) -> Iterator[_Piece]:
    for visit in visits(pages):
        page, said = visit.page, visit.paragraphs
        name = f"{page.time:.3f} s ({format_time(page.time)})"
        if visit.is_return:
            yield _Piece(said[0].start, f"Back to the scene of the frame at {name}")
        else:
            text = f"Frame at {name}, on show from {format_time(page.start, 0)}"
            text += f"\nText in it:\n{page.text}" if page.text else ""
            yield _Piece(min([page.start, *(each.start for each in said[:1])]), text, page)
        for each in said:
            yield _Piece(each.start, f"Said at {format_time(each.start, 0)}: {each.text}")


def _first_that_fit(part: _Part, *, has_pictures: bool) -> tuple[Reply, _Part | None]:
    """Return a reply, and what was left out of it."""
    reply: Reply = []
    lines: list[str] = []
    size = pictures = 0
    left = None
    for number, piece in enumerate(part.pieces):
        size += size_of(piece.text)
        pictures += bool(piece.page and has_pictures)
        if (size > TEXT_BYTES or pictures > MAX_FRAMES) and piece.time > part.start + 1:
            left = replace(part, start=int(piece.time * 1000) / 1000, pieces=part.pieces[number:])
            break
        if piece.page and has_pictures:
            label, *below = piece.text.split("\n")
            reply += [*["\n".join(lines)] * bool(lines), label, piece.page.image]
            lines = below
        else:
            lines.append(piece.text)
    return [*reply, *["\n".join(lines)] * bool(lines)], left
