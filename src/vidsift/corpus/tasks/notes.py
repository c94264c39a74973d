"""The task of `vidsift notes`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.output import save_video, stem_of
from vidsift.corpus.task import VideoTask
from vidsift.documents.note_taker import NoteTaker
from vidsift.documents.results import Notes
from vidsift.progress import Progress
from vidsift.storage import Folder, is_stored_remotely
from vidsift.times import time_in_name
from vidsift.words.printed.reader import can_read_text

_PAGES_BYTES = 900_000_000  # to find the scenes of a video in full HD, and to read them


@dataclass(frozen=True)
class NotesTask(VideoTask):
    taker: NoteTaker
    asked: dict[str, Any]  # the arguments of `NoteTaker.notes`
    folder: Folder | None
    with_pdf: bool = False
    save_as_file: Callable[[Notes], None] | None = None  # in place of the folder
    max_tokens: int | None = None

    @property
    def takes_sound_files(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        listening = self.taker.transcriber.worker_memory if can_read_text() else 0
        return None if listening is None else listening + _PAGES_BYTES

    @property
    def grows_with_length(self) -> bool:
        return True

    @property
    def settings(self) -> dict[str, Any]:
        return (
            {"command": "notes", "text": self.taker.text}
            | self.taker.transcriber.settings
            | self.asked
            | ({"max_tokens": self.max_tokens} if self.max_tokens else {})
        )

    @property
    def extras(self) -> list[str]:
        """Notes that were made without the `words` extra are made again once it is there."""
        return ["pdf"] * self.with_pdf + ["words"] * can_read_text()

    def side_files(self, item: Item) -> list[str]:
        return self.taker.transcriber.subtitle_files(item.video)

    def run(self, item: Item, progress: Progress | None) -> Done:
        asked: dict[str, Any] = self.asked | item.segment
        notes = self.taker.notes(item.video, **asked, progress=progress)
        if self.max_tokens:
            notes = notes.within(self.max_tokens)
        record: dict[str, Any] = notes.to_dict() | item.segment
        if self.save_as_file:
            self.save_as_file(notes)
        if self.folder is None:
            return Done(item.key, record)
        stem = stem_of(item.source)
        pictured = [page for page in notes.pages if page.picture]
        pictures = {page.time: f"{stem}_{time_in_name(page.time)}.jpg" for page in pictured}
        files = {pictures[page.time]: page.jpeg for page in pictured}
        for entry in record["pages"]:
            entry["path"] = pictures.get(entry["time"])
        subfolder = self.folder.path(stem)
        video = None if is_stored_remotely(subfolder) else notes.video_from(subfolder)
        documents = {"md": notes.to_markdown(pictures, video=video).encode(errors="replace")}
        if self.with_pdf:
            documents["pdf"] = notes.to_pdf(video=video)
        record["documents"] = [{"format": kind, "path": f"{stem}.{kind}"} for kind in documents]
        files |= {f"{stem}.{kind}": data for kind, data in documents.items()}
        return save_video(self.folder, item, record, files)
