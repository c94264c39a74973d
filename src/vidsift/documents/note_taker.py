"""Make notes: set a video's record on pages."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, SupportsBytes

from vidsift.documents.page import Page
from vidsift.documents.paragraphs import paragraphs_by_page
from vidsift.documents.pictures import Spool, compared
from vidsift.documents.results import Notes
from vidsift.errors import install_hint
from vidsift.frames.choice import Spans
from vidsift.frames.request import AUTO, Request, make_request
from vidsift.frames.selector import Selector
from vidsift.progress import Progress
from vidsift.record.frame_parts import FramePart, picture_part, text_part
from vidsift.record.record import Record
from vidsift.urls import is_url
from vidsift.video.about import Chapter, about
from vidsift.video.sources.source import VideoInput
from vidsift.words.printed.block import text_of
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.reader import can_read_text
from vidsift.words.printed.tesseract import install_advice
from vidsift.words.printed.views import page_blocks
from vidsift.words.transcriber import Transcriber
from vidsift.words.transcript import Transcript

MAX_PAGES = 500  # the default cap of `k="auto"`, which a whole day's slides stay under
SOUND_PAGE_SECONDS = 180
_PICTURES_AT_ONCE = 8
_SMALLEST_SIDE = 32  # of the selector's pictures, which are not used


@dataclass(frozen=True)
class NoteTaker:
    """Makes notes of many videos with the same models.

    Args:
        transcriber: Gives the speech.
        selector: Picks the frames, where there is not a page for each scene.
        text: Whether to read the text in the frames.
    """

    transcriber: Transcriber = field(default_factory=lambda: Transcriber(recognise="if_installed"))
    selector: Selector = field(default_factory=Selector)
    text: bool = True

    def notes(
        self,
        video: VideoInput,
        k: int | str = AUTO,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        max_frames: int | None = None,
        max_side: int | None = None,
        progress: Progress | None = None,
        on_draft: Callable[[Notes], None] | None = None,
    ) -> Notes:
        """Return the notes of a video or a sound file, or of the stretch from `start` to `end`.

        Args:
            k: How many pages, or `"auto"` for one of each scene. They hold all the speech.
            max_frames: The most pages that `k="auto"` gives. The default is 500.
            max_side: Shrink the pictures to this many pixels a side, after they have been read.
            progress: Called with the work done and planned: of listening, of looking, and of
                reading, one after the other.
            on_draft: Gets the pages with their speech, before their frames are decoded and read.
        """
        if k == AUTO and max_frames is None:
            max_frames = MAX_PAGES
        request = make_request(k, start=start, end=end, max_frames=max_frames, max_side=max_side)
        with Record(video, request.start, request.end) as record:
            return self.notes_of(record, request, progress, on_draft)

    def notes_of(
        self,
        record: Record,
        request: Request,
        progress: Progress | None = None,
        on_draft: Callable[[Notes], None] | None = None,
    ) -> Notes:
        transcript = record.speech(self.transcriber, progress)
        shown, warnings = self._scenes(record, request, progress)
        notes = _draft(record, transcript, shown, request)
        if shown:
            if on_draft:
                on_draft(notes)
            pages, boxes = self._with_frames(record, notes.pages, request.max_side, progress)
            notes = replace(notes, pages=tuple(pages))
            warnings += _unread_scripts(boxes, transcript.language)
        lacks_text = bool(shown) and self.text and not can_read_text()
        warnings = [*record.warnings, *warnings, *_warnings(transcript, lacks_text)]
        return replace(notes, warnings=tuple(dict.fromkeys(warnings)))

    def _scenes(
        self, record: Record, request: Request, progress: Progress | None
    ) -> tuple[dict[float, Spans], list[str]]:
        """Return when each page is on show, by the time of its frame, and any warnings."""
        video, scorer = record.recording.video, self.selector.scorer
        if video is None or record.start >= video.duration:
            return {}, []
        if request.k == AUTO and not (scorer.is_query or scorer.is_blind):
            scenes = record.scenes(progress)
            if len(scenes) <= request.most_frames:
                return {scene.time: scene.spans for scene in scenes}, []
        request = replace(request, start=record.start, end=record.end, max_side=_SMALLEST_SIDE)
        picked = self.selector.select_from(video, request, progress)
        spans = zip(picked.times, picked.scene_spans, strict=True)
        return {time: shown or ((time, time),) for time, shown in spans}, list(picked.warnings)

    def _with_frames(
        self,
        record: Record,
        pages: Sequence[Page],
        max_side: int | None,
        progress: Progress | None,
    ) -> tuple[list[Page], list[list[TextBox]]]:
        """Return the pages with their pictures and their text, and all that was read in each."""
        parts: list[FramePart[Any]] = [picture_part(max_side)]
        if self.text and can_read_text():
            parts.append(text_part())
        spool = Spool()
        pictures: dict[float, SupportsBytes] = {}
        read: dict[float, list[TextBox]] = {}
        for first in range(0, len(pages), _PICTURES_AT_ONCE):
            times = [page.time for page in pages[first : first + _PICTURES_AT_ONCE]]
            jpegs, *texts = record.of_frames_together(
                dict.fromkeys(parts, times), _from(first, len(pages), progress)
            )
            pictures |= {time: spool.add(jpeg) for time, jpeg in jpegs.items()}
            read |= texts[0] if texts else {}
        if progress:
            progress(len(pages), len(pages))
        boxes = [read.get(page.time, []) for page in pages]
        pages = [
            replace(page, text=text_of(own), blocks=tuple(own), picture=pictures.get(page.time))
            for page, own in zip(pages, page_blocks(boxes), strict=True)
        ]
        return compared(pages, boxes), boxes


def notes(
    video: VideoInput,
    k: int | str = AUTO,
    *,
    start: float | str | None = None,
    end: float | str | None = None,
    language: str | None = None,
    subtitles: str | os.PathLike[str] = "auto",
    model: str | os.PathLike[str] | None = None,
    track: int | None = None,
    text: bool = True,
    max_frames: int | None = None,
    max_side: int | None = None,
    progress: Progress | None = None,
) -> Notes:
    """Make the notes of one video. `NoteTaker` and `Transcriber` explain the arguments."""
    transcriber = Transcriber(
        model, language=language, subtitles=subtitles, track=track, recognise="if_installed"
    )
    return NoteTaker(transcriber, text=text).notes(
        video, k, start=start, end=end, max_frames=max_frames, max_side=max_side, progress=progress
    )


def _draft(
    record: Record, transcript: Transcript, shown: dict[float, Spans], request: Request
) -> Notes:
    title, chapters = about(record.recording)
    if shown:
        said = paragraphs_by_page(transcript.cues, list(shown.values()))
        pages = [
            Page(time, spans, "", tuple(paragraphs), None)
            for (time, spans), paragraphs in zip(shown.items(), said, strict=True)
        ]
    else:
        pages = list(_pages_of_sound(record, transcript, request, chapters))
    return Notes(
        source=record.name,
        duration=record.duration,
        pages=tuple(sorted(pages, key=lambda page: page.start)),
        language=transcript.language,
        origin=transcript.origin,
        origin_name=transcript.origin_name,
        warnings=(*record.warnings, *transcript.warnings),
        # A video file's own title is mostly what some program left in it.
        given_title=title if is_url(record.name) or not record.recording.video else "",
        chapters=chapters,
        lead=record.recording.lead,
    )


def _from(first: int, count: int, progress: Progress | None) -> Progress | None:
    return progress and (lambda done, _: progress(first + done, count))


def _pages_of_sound(
    record: Record, transcript: Transcript, request: Request, chapters: Sequence[Chapter]
) -> Iterator[Page]:
    """A page is a chapter, or else a few minutes. It begins with its first sentence."""
    span = record.span
    if isinstance(request.k, int):
        starts = [piece.start for piece in span.cut(request.k)]
    elif not (starts := [each.start for each in chapters if span.start < each.start < span.end]):
        count = min(math.ceil(span.length / SOUND_PAGE_SECONDS), request.most_frames)
        starts = [piece.start for piece in span.cut(count)]
    pieces = list(pairwise(sorted({span.start, *starts, span.end})))
    said = paragraphs_by_page(transcript.cues, [[piece] for piece in pieces])
    for paragraphs in filter(None, said):
        start = max(paragraphs[0].start, span.start)
        yield Page(start, ((start, paragraphs[-1].end),), "", tuple(paragraphs), None)


def _unread_scripts(boxes: Sequence[Sequence[TextBox]], language: str | None) -> list[str]:
    count = sum(any(box.is_foreign for box in page) for page in boxes)
    if not count:
        return []
    pages = f"{count} page{'s' * (count != 1)}"
    return [f"text on {pages} could not be read, and is left out: {install_advice(language)}"]


def _warnings(transcript: Transcript, lacks_text: bool) -> list[str]:
    """Name all that a missing extra leaves out in one line, in place of the transcript's own."""
    warnings = list(transcript.warnings[: -1 if transcript.needs_extra else None])
    missing = ["speech without subtitles"] * transcript.needs_extra + ["printed text"] * lacks_text
    if missing:
        warnings.append(f"the notes lack {' and '.join(missing)}: {install_hint('words')}")
    return warnings
