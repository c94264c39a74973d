"""`read_video`: a video's notes, as much of them as fits in one reply."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from vidsift.corpus.stamps import stamp_of
from vidsift.documents.budget import text_tokens
from vidsift.documents.excerpt import excerpt
from vidsift.documents.note_taker import MAX_PAGES, NoteTaker
from vidsift.documents.results import Notes
from vidsift.errors import UsageError
from vidsift.frames.request import AUTO, make_request
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.looking import timed
from vidsift.integrations.mcp.reply import (
    MAX_FRAMES,
    MOST_TEXT_BYTES,
    TEXT_BYTES,
    Reply,
    about,
    size_of,
)
from vidsift.record.record import Record
from vidsift.record.window import Window
from vidsift.times import format_time
from vidsift.video.recording import Recording
from vidsift.words.cue import Cue
from vidsift.words.transcriber import Transcriber

# Longer stretches are read in parts, since their notes would not fit in a reply anyway.
PART_SECONDS = 15 * 60
# Some clients take 100 pictures in a conversation. Reading leaves the others for a closer look.
PICTURES_A_READING = 60

_ADVICE_TOKENS = 90  # kept for the lines on what was left out, and on unfinished work
_KEPT_READINGS = 64
_ORIGINS = {
    "subtitle_file": "The speech is from subtitles.",
    "subtitle_track": "The speech is from subtitles.",
    "recognised": "The speech was recognised by a model, which may get names wrong.",
    "none": "There is no speech to report.",
}


@dataclass(frozen=True)
class Reading:
    """What a call asks for."""

    source: str
    start: float
    end: float | None
    max_tokens: int | None
    max_side: int | None  # None for a reply without pictures

    @property
    def text_bytes(self) -> int:
        return MOST_TEXT_BYTES if self.max_tokens else TEXT_BYTES


@dataclass(frozen=True)
class _Part:
    notes: Notes
    start: float
    end: float
    stretch_end: float  # It is later if another part follows.


class NoteReader:
    """Remembers where its replies stopped, so that the call for the rest goes on from there."""

    def __init__(self) -> None:
        self._unfinished: dict[object, _Part] = {}  # only the last, as it holds pictures
        self._pictures_left: dict[object, int] = {}

    def read(self, job: Job, asked: Reading, transcriber: Transcriber) -> Reply:
        subtitles = filter(transcriber.may_read, transcriber.subtitle_files(asked.source))
        files = tuple((file, stamp_of(file)) for file in [asked.source, *subtitles])

        def key_at(start: float) -> object:
            return files, transcriber.language, f"{start:.10g}", asked.end

        key = key_at(asked.start)
        part = self._unfinished.get(key) or _take_notes(job, asked, transcriber)
        left = self._pictures_left.get(key, PICTURES_A_READING)
        reply, next_start = _fitted(part, asked, left)
        if next_start is not None:
            self._unfinished = {key_at(next_start): part} if next_start < part.end else {}
            shown = sum(not isinstance(each, str) for each in reply)
            self._pictures_left[key_at(next_start)] = left - shown
            self._pictures_left = dict(list(self._pictures_left.items())[-_KEPT_READINGS:])
        return reply


def _take_notes(job: Job, asked: Reading, transcriber: Transcriber) -> _Part:
    start, end = asked.start, asked.end
    with Recording(asked.source) as recording:
        stretch_end = min(end or math.inf, recording.duration)
    seconds = max(PART_SECONDS, asked.max_tokens or 0)  # Few talks have under a token a second.
    if stretch_end - start > 1.25 * seconds:  # The margin keeps the last part from being tiny.
        end = start + seconds

    def part_of(notes: Notes) -> _Part:
        return _Part(notes, start, min(end or math.inf, stretch_end), stretch_end)

    # Early replies have no pictures, which the whole answer would send again.
    def read_text_next(draft: Notes) -> None:
        job.so_far = lambda: _fitted(part_of(draft), replace(asked, max_side=None), 0)[0][1:]
        job.begin("reading the text in the frames")

    # The first early reply is the speech so far. The notes then find it in the record.
    heard: list[Cue] = []
    job.so_far = lambda: _first_words(heard, asked)
    with (Record if asked.end else Window)(asked.source, start, end) as record:
        job.begin("listening", needs_model=True)
        record.speech(transcriber, job.progress, heard.append)
        job.begin("finding the scenes")
        taker, request = NoteTaker(transcriber), make_request(AUTO, max_frames=MAX_PAGES)
        return part_of(taker.notes_of(record, request, job.progress, read_text_next))


def _fitted(part: _Part, asked: Reading, pictures_left: int) -> tuple[Reply, float | None]:
    """Return a reply, and the time from which to go on."""
    notes = part.notes
    facts = f"{about(notes.duration, notes.warnings)}\n{_ORIGINS[notes.origin]}"
    room = asked.max_tokens and asked.max_tokens - text_tokens(facts) - _ADVICE_TOKENS
    # A part's first sentence may begin before the part does, and its whole paragraph with it.
    start = asked.start if asked.start > part.start else 0
    fit = partial(excerpt, notes.pages, room, start=start, max_side=asked.max_side)
    try:
        fit = partial(fit, max_text_bytes=asked.text_bytes - size_of(facts))
        found = fit(max_pictures=0)
    except UsageError:  # One page may hold more than a reply usually does.
        fit = partial(fit, max_text_bytes=MOST_TEXT_BYTES)
        found = fit(max_pictures=0)
    advice, next_start = [], found.next_start
    if next_start is None and part.end < part.stretch_end:
        next_start = part.end
    if next_start is not None:
        again = f"start={next_start:.10g}" + (f" and end={asked.end:.10g}" if asked.end else "")
        stop = f"These notes stop at {format_time(next_start)}."
        advice.append(f"{stop} For the rest, call again with {again}.")
    if asked.max_side and found.left_out:
        share = _share_of_pages(part, asked.start, len(found.left_out))
        found = fit(max_pictures=min(MAX_FRAMES, round(share * pictures_left)))
        if count := len(found.left_out):
            advice.append(f"Pictures left out: {count}. get_frames shows a frame by its time.")
    return ["\n".join([*advice, facts]), *found.parts], next_start


def _share_of_pages(part: _Part, start: float, count: int) -> float:
    """Of those from `start` on. Later parts are taken to have as many a minute as this one."""
    in_part = sum(page.start >= start for page in part.notes.pages)
    parts = (part.stretch_end - start) / (part.end - start) if part.end < part.stretch_end else 1
    return count / max(count, in_part * parts)


def _first_words(cues: Sequence[Cue], asked: Reading) -> Reply:
    count = len(cues)
    while count:
        text = f"Said: {timed(cues[:count])}"
        tokens = text_tokens(text) + _ADVICE_TOKENS
        if size_of(text) <= asked.text_bytes and tokens <= (asked.max_tokens or math.inf):
            return [text]
        count = count * 9 // 10
    return []
