"""What a worker does for an index, and the settings that an index keeps."""

from __future__ import annotations

import hashlib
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
from vidsift.retrieval.contents import Contents, Steps, worker_memory
from vidsift.retrieval.hits import KINDS, Kind
from vidsift.retrieval.pruned import PrunedEmbedder
from vidsift.storage import Folder, check_version
from vidsift.video.reader import Video
from vidsift.video.sources.digest import content_id
from vidsift.video.span import span_of
from vidsift.words.printed.reader import can_read_text
from vidsift.words.transcriber import Transcriber

COMMAND, FORMAT_VERSION = "index", 2


@dataclass(frozen=True)
class Extracted(Done):
    contents: Contents = field(default_factory=Contents, repr=False)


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

    def __post_init__(self) -> None:
        if "seen" not in self.kinds:
            raise UsageError("an index always holds what is seen: add seen to the kinds")

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        return worker_memory(self.embedder, self.kinds)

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
        kinds = set(earlier.kinds if earlier else self.kinds)
        if not can_read_text():
            kinds.discard("written")
        contents, looks = Contents(), bool(kinds - {"said"})
        with Video(item.video) as video:
            span = span_of(video, item.start or 0, item.end)
            steps = Steps(progress, span, looks + len(kinds - {"seen"}))
            if looks:
                contents.look(video, span, None if earlier else self.embedder.images, steps.next())
            if "written" in kinds:
                contents.read(video, self.embedder, steps.next())
            if earlier:
                contents.moments, contents.thumbnails = [], {}
                contents.look_again(video, earlier.thumbnail_times)
            if "said" in kinds:
                listener = replace(self.transcriber, recognise="if_installed")
                contents.listen(video, span, listener, steps.next())
            contents.warn(video.warnings)
            steps.finish()
            record = {"source": item.source, "duration": video.duration} | item.segment
        record |= {"moments": earlier.record["moments"] if earlier else len(contents.moments)}
        record |= {"added": [k for k in KINDS if k in contents.done], "warnings": contents.warnings}
        key = item.key
        if item.is_stream:  # It has no lasting name.
            embeddings = b"".join(moment.embedding.tobytes() for moment in contents.moments)
            key = hashlib.sha256(embeddings).hexdigest()[:32]
        return Extracted(key, record, contents=contents)

    def speech_source(self, item: Item) -> str:
        """Name the subtitle files and options for a video's speech. With neither, it is empty.

        Its speech is taken again only for another name that is not empty, so a video keeps its
        words when it is moved away from its subtitles.
        """
        files = []
        for path in self.transcriber.subtitle_files(item.source):
            with suppress(VideoError):
                files.append(content_id(path))
        is_usual = self.transcriber.settings == Transcriber().settings
        return key_of(sorted(files), self.transcriber.settings) if files or not is_usual else ""


def index_settings(folder: Folder) -> dict[str, Any]:
    """Return an index's settings as this version has them. They are empty for any other folder."""
    settings = stored_settings(folder)
    if settings.get("command") != COMMAND:
        return {}
    check_version(settings, FORMAT_VERSION, f"the index {folder}", OutputError)
    if not all(isinstance(settings.get(name), str) for name in ("model", "weights", "runtime")):
        raise OutputError(f"the index {folder} is damaged: it does not name its model")
    return {"keep": 1.0} | settings | {"version": FORMAT_VERSION}  # Version 1 kept every token.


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
