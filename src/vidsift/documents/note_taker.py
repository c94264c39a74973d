"""Make notes: listen, pick a frame of each scene, read those frames, and put it all on pages."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache

from PIL import Image

from vidsift.cache import cached_json, key_of
from vidsift.documents.page import Page
from vidsift.documents.paragraphs import paragraphs_by_page
from vidsift.documents.results import Notes
from vidsift.errors import install_hint
from vidsift.frames.request import AUTO, Request, make_request
from vidsift.frames.selection import encode, shrunk
from vidsift.frames.selector import MAX_RETURNED_PIXELS, Selector
from vidsift.progress import Progress
from vidsift.system import core_count
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.reader import READER_VERSION, TextReader, can_read_text, page_texts
from vidsift.words.transcriber import Transcriber
from vidsift.words.transcript import Transcript

MAX_PAGES = 500  # the default cap of `k="auto"`, which a whole day's slides stay under


@dataclass(frozen=True)
class NoteTaker:
    """Makes notes of many videos with the same models.

    Args:
        transcriber: Gives the speech.
        selector: Picks the frames.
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
        """Return the notes of a video, or of the stretch from `start` to `end`.

        Args:
            k: How many pages, or `"auto"` for one of each scene. They hold all the speech.
            max_frames: The most pages that `k="auto"` gives. The default is 500.
            max_side: Shrink the pictures to this many pixels a side, after they have been read.
            progress: Called with the work done and planned: of listening, of looking, and of
                reading, one after the other.
            on_draft: Gets the notes without their printed text, before that is read.
        """
        request = make_request(k, start=start, end=end, max_frames=max_frames, max_side=max_side)
        with Video(video) as opened:
            if k == AUTO and max_frames is None:
                affordable = MAX_RETURNED_PIXELS // (opened.size[0] * opened.size[1])
                request = replace(request, max_frames=min(MAX_PAGES, affordable))
            whole_size = self._draft(opened, replace(request, max_side=None), progress)
        pages = [_shrunk(page, request.max_side) for page in whole_size.pages]
        draft = replace(whole_size, pages=tuple(pages))
        if not (self.text and can_read_text()):
            return draft
        if on_draft:
            on_draft(draft)
        texts = _read(whole_size.pages, progress)
        pages = [replace(page, text=text) for page, text in zip(pages, texts, strict=True)]
        return replace(draft, pages=tuple(pages))

    def _draft(self, video: Video, request: Request, progress: Progress | None) -> Notes:
        transcript = self.transcriber.transcribe(
            video, start=request.start, end=request.end, progress=progress
        )
        jpegs: dict[float, bytes] = {}

        def put_away(time: float, image: Image.Image) -> Image.Image:
            jpegs[time] = encode(image, "jpeg")
            return image.crop((0, 0, 1, 1))

        selection = self.selector.select_from(video, request, progress, put_away)
        spans = [
            shown or ((time, time),)
            for time, shown in zip(selection.times, selection.scene_spans, strict=True)
        ]
        said = paragraphs_by_page(transcript.cues, spans)
        pages = tuple(
            Page(time, shown, "", tuple(paragraphs), jpegs[time])
            for time, shown, paragraphs in zip(selection.times, spans, said, strict=True)
        )
        lacks_text = self.text and not can_read_text()
        return Notes(
            source=selection.source,
            duration=selection.duration,
            pages=pages,
            language=transcript.language,
            origin=transcript.origin,
            origin_name=transcript.origin_name,
            warnings=tuple(
                dict.fromkeys([*selection.warnings, *_warnings(transcript, lacks_text)])
            ),
        )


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


def _warnings(transcript: Transcript, lacks_text: bool) -> list[str]:
    """Name all that a missing extra leaves out in one line, in place of the transcript's own."""
    warnings = list(transcript.warnings[: -1 if transcript.needs_extra else None])
    missing = ["speech without subtitles"] * transcript.needs_extra + ["printed text"] * lacks_text
    if missing:
        warnings.append(f"the notes lack {' and '.join(missing)}: {install_hint('words')}")
    return warnings


def _read(pages: Sequence[Page], progress: Progress | None) -> list[str]:
    def read(page: Page) -> list[TextBox]:
        key = key_of("printed text", READER_VERSION, hashlib.sha256(page.jpeg).hexdigest())
        stored = cached_json(key, lambda: _text_reader().read(page.image))
        return [TextBox(*box) for box in stored]

    found = []
    pool = ThreadPoolExecutor(min(core_count(), 4))
    try:
        for boxes in pool.map(read, pages):
            found.append(boxes)
            if progress:
                progress(len(found), len(pages))
    finally:
        pool.shutdown(cancel_futures=True)
    return page_texts(found)


@cache
def _text_reader() -> TextReader:
    return TextReader()


def _shrunk(page: Page, max_side: int | None) -> Page:
    return replace(page, picture=encode(shrunk(page.image, max_side), "jpeg")) if max_side else page
