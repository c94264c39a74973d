"""What can be searched in a video's record: its moments, its speech and its printed text."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, NamedTuple

from vidsift.errors import ModelError, UsageError, VideoError, install_hint
from vidsift.frames.choice import Spans
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import Moment
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import ONNX
from vidsift.progress import Progress, Steps
from vidsift.record.frame_parts import THUMBNAIL, embedding_part, text_part
from vidsift.record.record import Record
from vidsift.retrieval import meaning
from vidsift.retrieval.hits import Kind
from vidsift.retrieval.passages import Passage, spoken_passages, titles_in, written_passage
from vidsift.video.about import about
from vidsift.video.span import Span
from vidsift.words.printed.reader import can_read_text
from vidsift.words.printed.views import searchable_lines, title_of
from vidsift.words.transcriber import Transcriber

NEEDS_WORDS_EXTRA = (
    f"printed text, and speech without subtitles, are left out: {install_hint('words')}"
)

# In a worker.
_PICTURE_BYTES, _READING_BYTES, _MEANING_BYTES = 700_000_000, 300_000_000, 150_000_000


class TitledScene(NamedTuple):
    """A page of the video's notes. Its title is empty where no text was read."""

    time: float
    spans: Spans
    title: str


@dataclass
class Contents:
    """`done` are the kinds that were taken in full. A part that fails leaves a warning."""

    content_id: str
    duration: float
    span: Span  # that was searched
    has_picture: bool
    scenes: list[TitledScene] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    thumbnails: dict[float, bytes] = field(default_factory=dict, repr=False)
    done: set[Kind] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    has_meaning: bool = False  # its passages are embedded


@dataclass(frozen=True)
class Extractor:
    """Takes the contents of records. Its models load when they are first needed."""

    embedder: Embedder
    transcriber: Transcriber

    def contents(
        self,
        record: Record,
        kinds: Collection[Kind],
        progress: Progress | None = None,
        *,
        thumbnails: bool = False,
    ) -> Contents:
        recording, has_words, kinds = record.recording, bool(set(kinds) - {"seen"}), possible(kinds)
        contents = Contents(recording.content_id, record.duration, record.span, recording.has_video)
        looks = bool(kinds - {"said"}) and recording.has_video
        steps = Steps(progress, record.span.length, 2 * looks + ("said" in kinds))
        if looks:
            self._look(record, kinds, steps, contents, thumbnails)
        if not record.has_gaps:
            contents.done |= kinds - {"said"}
        if "said" in kinds:
            self._listen(record, steps.next(), contents)
        if has_words:
            contents.passages += titles_in(about(recording), record.span)
        embedded = meaning.embedded(contents.passages, record.parts, stored_only=record.stored_only)
        if embedded is not None:
            contents.passages, contents.has_meaning = embedded, True
        steps.finish()
        contents.warnings = list(dict.fromkeys([*record.warnings, *contents.warnings]))
        return contents

    def worker_memory(self, kinds: Collection[Kind]) -> int | None:
        """Return the bytes that a worker needs, which are known for the default models only."""
        listening = self.transcriber.worker_memory if "said" in kinds and has_words_extra() else 0
        if (self.embedder.name, self.embedder.runtime) != (SIGLIP_BASE, ONNX) or listening is None:
            return None
        reading = _READING_BYTES * ("written" in possible(kinds))
        return _PICTURE_BYTES + reading + listening + _MEANING_BYTES * (set(kinds) != {"seen"})

    def _look(
        self, record: Record, kinds: set[Kind], steps: Steps, contents: Contents, thumbnails: bool
    ) -> None:
        scenes = record.scenes(steps.next())
        sampled = [sample.time for scene in scenes for sample in scene.samples]
        wanted: dict[str, Any] = {}
        if "seen" in kinds and sampled:
            wanted["seen"] = embedding_part(self.embedder), sampled
        if "written" in kinds:
            wanted["written"] = text_part(), [scene.time for scene in scenes]
        if thumbnails:
            wanted["thumbnails"] = THUMBNAIL, sampled
        parts = record.of_frames_together(dict(wanted.values()), steps.next())
        found = dict(zip(wanted, parts, strict=True))
        embeddings, boxes = found.get("seen", {}), found.get("written", {})
        contents.thumbnails = found.get("thumbnails", {})
        for number, scene in enumerate(scenes):
            contents.moments += [
                Moment(time, spans, embeddings[time], number)
                for time, spans in scene.samples
                if time in embeddings
            ]
            own = boxes.get(scene.time, [])
            contents.scenes.append(TitledScene(scene.time, scene.spans, title_of(own)))
            text = "\n".join(searchable_lines(own))
            if (passage := written_passage(scene.time, scene.spans, text)).lines:
                contents.passages.append(passage)
        contents.moments.sort(key=lambda moment: moment.time)

    def _listen(self, record: Record, progress: Progress, contents: Contents) -> None:
        """Speech that cannot be had must not cost the pictures."""
        try:
            transcript = record.speech(self.transcriber, progress)
        except (ModelError, VideoError) as error:
            contents.warnings.append(f"its speech is left out: {error.message}")
            return
        if not transcript.needs_extra:
            contents.passages += spoken_passages(transcript.cues)
            contents.warnings += transcript.warnings
            if not record.has_gaps:
                contents.done.add("said")


def check_subtitles(transcriber: Transcriber, videos: Iterable[object]) -> None:
    """A subtitle file that the user names would give every video the same speech."""
    if transcriber.subtitles not in ("auto", "none") and (count := len(set(videos))) > 1:
        raise UsageError(f"a subtitle file is for one video, not for {count}")


def possible(kinds: Collection[Kind]) -> set[Kind]:
    """Leave out printed text where nothing can read it. Speech may still come from subtitles."""
    return {kind for kind in kinds if kind != "written" or can_read_text()}


def has_words_extra() -> bool:
    return can_read_text() and find_spec("faster_whisper") is not None


def lacks_extra(kinds: Collection[Kind]) -> bool:
    """Tell whether the kinds of match that were asked for are incomplete in this install."""
    return set(kinds) != {"seen"} and not has_words_extra()
