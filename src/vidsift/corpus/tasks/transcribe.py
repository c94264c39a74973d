"""The task of `vidsift transcribe`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.output import save_video, stem_of
from vidsift.corpus.task import VideoTask
from vidsift.errors import UsageError, VideoError
from vidsift.progress import Progress
from vidsift.storage import Folder
from vidsift.video.sources.web_pages import ONLY_SOUND, needing
from vidsift.words.transcriber import Transcriber

_SUFFIXES = {"vtt": "vtt", "srt": "srt", "text": "txt"}


@dataclass(frozen=True)
class TranscribeTask(VideoTask):
    transcriber: Transcriber
    folder: Folder | None
    start: float
    end: float | None

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        return self.transcriber.worker_memory

    @property
    def takes_sound_files(self) -> bool:
        return True

    @property
    def grows_with_length(self) -> bool:
        return True

    @property
    def settings(self) -> dict[str, Any]:
        stretch = {"start": self.start, "end": self.end}
        return {"command": "transcribe"} | self.transcriber.settings | stretch

    def prepare(self) -> None:
        self.transcriber.check_model()

    def side_files(self, item: Item) -> list[str]:
        return self.transcriber.subtitle_files(item.video)

    def run(self, item: Item, progress: Progress | None) -> Done:
        start, end = (item.start, item.end) if item.segment else (self.start, self.end)
        try:
            transcript = self.transcriber.transcribe(
                needing(ONLY_SOUND, item.video), start=start, end=end, progress=progress
            )
        except UsageError as error:
            if error.kind == "missing_extra" and item.listed_by:  # the others may have subtitles
                raise VideoError(error.message, error.kind) from None
            raise
        record = transcript.to_dict() | item.segment
        if self.folder is None:
            return Done(item.key, record)
        names = {kind: f"{stem_of(item.source)}.{suffix}" for kind, suffix in _SUFFIXES.items()}
        record["subtitles"] = [{"format": kind, "path": name} for kind, name in names.items()]
        files = {name: transcript.formatted(kind).encode() for kind, name in names.items()}
        return save_video(self.folder, item, record, files)
