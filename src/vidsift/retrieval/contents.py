"""Take from a video what can be searched: its moments, its speech and its printed text."""

from __future__ import annotations

import hashlib
import io
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.cache import cached_json, key_of
from vidsift.errors import ModelError, UsageError, VideoError, install_hint
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import Embed, Moment, find_moments, joined_spans
from vidsift.frames.query import toward
from vidsift.frames.selection import shrunk
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import ONNX
from vidsift.progress import Progress
from vidsift.retrieval.hits import Kind
from vidsift.retrieval.passages import Passage, spoken_passages, written_passage
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.reader import READER_VERSION, TextReader, can_read_text, page_texts
from vidsift.words.transcriber import Transcriber
from vidsift.words.transcript import Transcript

NEEDS_WORDS_EXTRA = (
    f"printed text, and speech without subtitles, are left out: {install_hint('words')}"
)

_THUMBNAIL_SIDE, _THUMBNAIL_QUALITY = 320, 60
_LONG_SECONDS = 8.0
_LEAST_CONFIDENCE = 0.7  # A search forgives misread letters, so it keeps more than notes do.
_LEAST_TEXT_LIKENESS = -0.01  # Slides and screens lie above 0, and most other footage below -0.02.
_TEXT_SENTENCES = (
    "a slide with text",
    "a page of printed text",
    "a screenshot of a computer screen with text",
    "a lecture slide projected on a screen",
    "handwriting on a whiteboard",
    "a title card with words",
    "a sign with writing on it",
)
_FRAMES_A_READ = 4
_PICTURE_BYTES, _WORDS_BYTES = 700_000_000, 600_000_000  # in a worker


@dataclass
class Contents:
    """`done` are the kinds that were taken in full. A part that fails leaves a warning."""

    moments: list[Moment] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    thumbnails: dict[float, bytes] = field(default_factory=dict, repr=False)
    done: set[Kind] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def look(self, video: Video, span: Span, embed: Embed | None, progress: Progress) -> None:
        """Find the moments and make their thumbnails. Without `embed`, they have no embeddings."""
        self.moments = []
        for moment in find_moments(video, span, embed or _no_embeddings, progress):
            assert moment.image
            self.thumbnails[moment.time] = _thumbnail(moment.image)
            # They are held until the video is done, so in half the bytes.
            embedding = moment.embedding.astype(np.float16)
            self.moments.append(replace(moment, embedding=embedding, image=None))
        if embed:
            self.done.add("seen")

    def look_again(self, video: Video, times: Sequence[float]) -> None:
        """Make thumbnails for moments that were stored without them."""
        self.thumbnails |= video.map(
            times, lambda picture: (picture.time, _thumbnail(picture.image(_THUMBNAIL_SIDE)))
        )

    def read(self, video: Video, embedder: Embedder, progress: Progress) -> None:
        """Read the frames that may have text, after `look`.

        Those are the scenes' finished frames, and long earlier stages for what was wiped since.
        """
        by_scene: dict[int, list[tuple[float, float]]] = defaultdict(list)
        for moment in self.moments:
            by_scene[moment.scene] += moment.spans
        toward_text = toward(embedder, _TEXT_SENTENCES) if "seen" in self.done else None
        wanted = {
            moment.time: moment
            for moment in self.moments
            if _is_worth_reading(moment, _seconds(by_scene[moment.scene]), toward_text)
        }
        times = list(wanted)
        pages: dict[float, list[TextBox]] = {}
        for first in range(0, len(times), _FRAMES_A_READ):
            progress(first, len(times))
            pages.update(video.map(times[first : first + _FRAMES_A_READ], _boxes_in))
        texts = dict(zip(pages, page_texts(list(pages.values())), strict=True))
        lines_of: dict[int, set[str]] = defaultdict(set)  # by scene
        for moment in sorted(wanted.values(), key=lambda moment: not moment.is_finished):
            spans = joined_spans(by_scene[moment.scene]) if moment.is_finished else moment.spans
            page = written_passage(moment.time, spans, texts.get(moment.time, ""))
            if lines := tuple(line for line in page.lines if line not in lines_of[moment.scene]):
                self.passages.append(replace(page, lines=lines))
                lines_of[moment.scene].update(lines)
        self.done.add("written")

    def listen(self, video: Video, span: Span, transcriber: Transcriber, progress: Progress) -> str:
        """Return the transcript's origin. Speech that cannot be had must not cost the pictures."""
        try:
            found = transcriber.transcribe(video, start=span.start, end=span.end, progress=progress)
        except (ModelError, VideoError) as error:
            self.warnings.append(f"its speech is left out: {error.message}")
            return "none"
        if not found.needs_extra:
            self.add_speech(found)
        return found.origin

    def add_speech(self, transcript: Transcript) -> None:
        self.passages += spoken_passages(transcript.cues)
        self.done.add("said")
        self.warn(transcript.warnings)

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))


class Steps:
    """Reports the steps of the work on a video as its seconds, each step an equal share."""

    def __init__(self, progress: Progress | None, span: Span, count: int) -> None:
        self._progress, self._count, self._begun = progress, max(1, count), 0
        self._seconds = math.ceil(round(span.length, 3))

    def next(self) -> Progress:
        before, self._begun = self._begun, self._begun + 1

        def report(done: int, total: int) -> None:
            if self._progress:
                share = (before + done / max(1, total)) / self._count
                self._progress(min(self._seconds, int(share * self._seconds)), self._seconds)

        return report

    def finish(self) -> None:
        if self._progress:
            self._progress(self._seconds, self._seconds)


def check_subtitles(transcriber: Transcriber, videos: Iterable[object]) -> None:
    """A subtitle file that the user names would give every video the same speech."""
    if transcriber.subtitles not in ("auto", "none") and (count := len(set(videos))) > 1:
        raise UsageError(f"a subtitle file is for one video, not for {count}")


def worker_memory(embedder: Embedder, kinds: Collection[Kind]) -> int | None:
    """Return the bytes that a worker needs, which are known for the default models only."""
    if (embedder.name, embedder.runtime) != (SIGLIP_BASE, ONNX):
        return None
    return _PICTURE_BYTES + _WORDS_BYTES * (set(kinds) != {"seen"} and has_words_extra())


def has_words_extra() -> bool:
    return can_read_text() and find_spec("faster_whisper") is not None


def lacks_extra(kinds: Collection[Kind]) -> bool:
    """Tell whether the kinds of match that were asked for are incomplete in this install."""
    return set(kinds) != {"seen"} and not has_words_extra()


def _is_worth_reading(
    moment: Moment, scene_seconds: float, toward_text: NDArray[np.float32] | None
) -> bool:
    """Reading even an empty frame costs as much as embedding it, so most footage is spared."""
    if toward_text is None:
        has_text = moment.is_still or scene_seconds >= _LONG_SECONDS
    else:
        has_text = float(moment.embedding @ toward_text) > _LEAST_TEXT_LIKENESS
    if not moment.is_finished:
        return has_text and moment.is_still and _seconds(moment.spans) >= _LONG_SECONDS
    # SigLIP overlooks a name under a speaker, and a long still scene can afford a look.
    return has_text or (moment.is_still and scene_seconds >= _LONG_SECONDS)


def _boxes_in(picture: Picture) -> tuple[float, list[TextBox]]:
    image = picture.image()
    pixels = image.size, hashlib.sha256(image.tobytes()).hexdigest()
    key = key_of("text", READER_VERSION, _LEAST_CONFIDENCE, pixels)
    return picture.time, [TextBox(*box) for box in cached_json(key, lambda: _reader().read(image))]


@cache
def _reader() -> TextReader:
    return TextReader(_LEAST_CONFIDENCE)


def _no_embeddings(images: Sequence[Image.Image]) -> NDArray[np.float32]:
    return np.zeros((len(images), 0), np.float32)


def _thumbnail(image: Image.Image) -> bytes:
    shrunk(image, _THUMBNAIL_SIDE).save(file := io.BytesIO(), "JPEG", quality=_THUMBNAIL_QUALITY)
    return file.getvalue()


def _seconds(spans: Sequence[tuple[float, float]]) -> float:
    return sum(end - start for start, end in spans)
