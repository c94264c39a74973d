"""What a worker does for an index, and the settings that an index keeps."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from vidsift.cache import key_of
from vidsift.corpus.claim import stored_settings
from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.task import VideoTask
from vidsift.errors import OutputError, UsageError, VideoError, require_extra
from vidsift.models.runtimes import AUTO
from vidsift.progress import Progress
from vidsift.record.frame_parts import THUMBNAIL
from vidsift.record.record import Record
from vidsift.retrieval.catalogue import SpeechSource
from vidsift.retrieval.contents import Contents, Extractor, has_words_extra
from vidsift.retrieval.hits import KINDS, Kind
from vidsift.retrieval.migrations import FORMAT_VERSION, current_settings
from vidsift.retrieval.pruned import PrunedEmbedder
from vidsift.storage import Folder, check_version
from vidsift.video.sources.digest import content_id
from vidsift.words.transcriber import Transcriber

COMMAND = "index"


@dataclass(frozen=True)
class Extracted(Done):
    contents: Contents = field(repr=False, kw_only=True)


@dataclass(frozen=True)
class Incomplete(Done):
    """Tells the worker, as an item's `earlier` result, what an indexed video still lacks."""

    kinds: frozenset[Kind] = frozenset()
    thumbnail_times: tuple[float, ...] = ()


@dataclass(frozen=True)
class IndexTask(VideoTask):
    embedder: PrunedEmbedder
    model_name: str  # as the index has it, since the same weights may go by several names
    transcriber: Transcriber = field(default_factory=Transcriber)
    kinds: frozenset[Kind] = frozenset(KINDS)
    hear_again: bool = False  # the speech that an earlier release took

    def __post_init__(self) -> None:
        if "seen" not in self.kinds:
            raise UsageError("an index always holds what is seen: add seen to the kinds")

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        return self._extractor.worker_memory(self.kinds)

    @property
    def takes_sound_files(self) -> bool:
        return True

    @property
    def grows_with_length(self) -> bool:
        return True

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "command": COMMAND,
            "version": FORMAT_VERSION,
            "model": self.model_name,
            "weights": self.embedder.weights,
            "runtime": self.embedder.runtime,
            "keep": self.embedder.keep,
        }

    def prepare(self) -> None:
        _ = self.embedder.model

    def run(self, item: Item, progress: Progress | None) -> Done:
        earlier = item.earlier if isinstance(item.earlier, Incomplete) else None
        kinds = earlier.kinds if earlier else self.kinds
        with Record(item.video, item.start or 0, item.end) as record:
            contents = self._extractor.contents(record, kinds, progress, thumbnails=not earlier)
            if earlier:
                contents.thumbnails = record.of_frames(THUMBNAIL, earlier.thumbnail_times)
        result = {"source": item.source, "duration": contents.duration} | item.segment
        result |= {"moments": earlier.record["moments"] if earlier else len(contents.moments)}
        result |= {"added": [k for k in KINDS if k in contents.done], "warnings": contents.warnings}
        key = key_of(contents.content_id) if item.is_stream else item.key  # It has no lasting name.
        return Extracted(key, result, contents=contents)

    def speech_source(self, item: Item) -> SpeechSource:
        """Return what this run would take the video's speech from."""
        usual = Transcriber()
        given = self.transcriber.settings.items() - usual.settings.items()
        options = dict(sorted(given))
        if self.transcriber.subtitles not in ("auto", "none"):
            options["subtitles_hash"] = _hash_of(self.transcriber.subtitle_files(item.source))
        return SpeechSource(_hash_of(usual.subtitle_files(item.source)), options)

    def would_change_speech(self, item: Item, stored: SpeechSource | None) -> bool:
        """A run that gives no options leaves a video the ones that it was indexed with."""
        now = self.speech_source(item)
        return (
            stored is None
            or now.subtitles != stored.subtitles
            or now.options not in ({}, stored.options)
            or (not stored.is_complete and has_words_extra())
            or (stored.is_outdated and self.hear_again)
        )

    @property
    def _extractor(self) -> Extractor:
        return Extractor(self.embedder, replace(self.transcriber, recognise="if_installed"))


def _hash_of(files: Iterable[str]) -> str:
    contents = []
    for path in files:
        with suppress(VideoError):
            contents.append(content_id(path))
    return key_of(sorted(contents)) if contents else ""


def index_settings(folder: Folder) -> dict[str, Any]:
    """Return an index's settings as this version has them. They are empty for any other folder."""
    settings = stored_settings(folder)
    if settings.get("command") != COMMAND:
        return {}
    check_version(settings, FORMAT_VERSION, f"the index {folder}", OutputError)
    if not all(isinstance(settings.get(name), str) for name in ("model", "weights", "runtime")):
        raise OutputError(f"the index {folder} is damaged: it does not name its model")
    return current_settings(settings)


def index_task(
    settings: dict[str, Any], model: str | None, runtime: str, device: str, keep: float | None
) -> IndexTask:
    """What the caller leaves open is as the index's `settings` have it."""
    require_extra("search", "an index", "lancedb")
    runtime = settings.get("runtime", runtime) if runtime == AUTO else runtime
    keep = settings.get("keep") if keep is None else keep
    embedder = PrunedEmbedder(model or settings.get("model"), runtime, device, keep)
    is_same = settings and settings["weights"] == embedder.weights
    return IndexTask(embedder, settings["model"] if is_same else embedder.lasting_name)
