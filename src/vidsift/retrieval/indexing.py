"""Fill an index on the runner of the other commands: workers embed, and the runner alone writes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from vidsift.corpus.claim import stored_settings
from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.stamps import UNKNOWN_URL
from vidsift.corpus.store import Store, open_store
from vidsift.corpus.task import Progress, VideoTask
from vidsift.errors import OutputError, UsageError, require_extra
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import Moment, find_moments
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import AUTO, ONNX
from vidsift.retrieval.places import Place
from vidsift.retrieval.table import FILES, MomentTable
from vidsift.storage import Folder, check_version
from vidsift.video.reader import Video
from vidsift.video.span import span_of

COMMAND, FORMAT_VERSION = "index", 1

_WORKER_BYTES = 700_000_000  # with the default model in 8 bits
_SMALL_FILES, _SMALL_FILES_AT_REST = 64, 16


@dataclass(frozen=True)
class Embedded(Done):
    moments: Sequence[Moment] = field(default=(), repr=False)


@dataclass(frozen=True)
class IndexTask(VideoTask):
    embedder: Embedder
    model_name: str  # as the index has it, since the same weights may go by several names

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        is_default = (self.embedder.name, self.embedder.runtime) == (SIGLIP_BASE, ONNX)
        return _WORKER_BYTES if is_default else None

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
        }

    def prepare(self) -> None:
        _ = self.embedder.model

    def run(self, item: Item, progress: Progress | None) -> Done:
        with Video(item.video) as video:
            span = span_of(video, item.start or 0, item.end)
            moments = [  # They wait until the video is done, so they are held in half the bytes.
                replace(moment, embedding=moment.embedding.astype(np.float16))
                for moment in find_moments(video, span, self.embedder.images, progress)
            ]
            record = {"source": item.source, "duration": video.duration, "moments": len(moments)}
            record |= {"warnings": video.warnings} | item.segment
        key = item.key
        if item.is_stream:  # It has no lasting name.
            key = hashlib.sha256(b"".join(m.embedding.tobytes() for m in moments)).hexdigest()[:32]
        return Embedded(key, record, moments=moments)


def index_settings(folder: Folder) -> dict[str, Any]:
    """Return an index's settings, which are empty for any other folder."""
    settings = stored_settings(folder)
    if settings.get("command") != COMMAND:
        return {}
    check_version(settings, FORMAT_VERSION, f"the index {folder}", OutputError)
    if not all(isinstance(settings.get(name), str) for name in ("model", "weights", "runtime")):
        raise OutputError(f"the index {folder} is damaged: it does not name its model")
    return settings


def index_task(settings: dict[str, Any], model: str | None, runtime: str, device: str) -> IndexTask:
    """What the caller leaves open is as the index's `settings` have it."""
    require_extra("search", "an index", "lancedb")
    runtime = settings.get("runtime", runtime) if runtime == AUTO else runtime
    embedder = Embedder(model or settings.get("model"), runtime, device)
    is_same = settings and settings["weights"] == embedder.weights
    return IndexTask(embedder, settings["model"] if is_same else embedder.lasting_name)


@contextmanager
def open_index(
    folder: Folder, settings: dict[str, Any], *, prune: bool = False, **options: Any
) -> Iterator[IndexStore]:
    """Like `open_store`. `prune` drops the videos that are gone, once the run has finished."""
    earlier = index_settings(folder)
    if folder.names(FILES) and not earlier:
        raise UsageError(f"{folder.path(FILES)} exists and is not ours: choose another folder")
    with open_store(folder, settings, kind=partial(IndexStore, prune=prune), **options) as store:
        assert isinstance(store, IndexStore)
        if earlier != settings and store.places:  # A run was killed before its first entry.
            store.clear()
        yield store


class IndexStore(Store):
    """A video's rows are written before its journal entry, and it is done only if it has both."""

    def __init__(self, folder: Folder, *rest: Any, prune: bool) -> None:
        super().__init__(folder, *rest)
        self._table, self._prunes = MomentTable(folder), prune
        self.places = {} if self.has_replaced_nothing else self._table.places()
        self.dropped: list[str] = []
        self._small_files = 0 if self.has_replaced_nothing else self._table.small_files()

    def has(self, item: Item, *, retry_failed: bool) -> bool:
        if not super().has(item, retry_failed=retry_failed):
            return False
        if "error" in self.record_of(item):
            return True
        if (place := self.places.get(item.key)) is None or _has_changed(item, place):
            return False
        now = Place.of(item, self.folder)
        if now.absolute and place.path(self.folder) != now.absolute:
            self._table.move(item.key, now)
            self.places[item.key] = now
        return True

    def save(self, item: Item, done: Done) -> Done:
        assert isinstance(done, Embedded)
        if self.has_replaced_nothing:
            self.clear()
        super().save(item, done)
        self._remove([done.key])
        self._table.add(done.key, place := Place.of(item, self.folder), done.moments)
        self.places[done.key] = place
        self._small_files += 1
        self._tidy(_SMALL_FILES)
        return Done(done.key, done.record)

    def add(self, item: Item, done: Done, *, may_pass: bool = False) -> None:
        place = self.places.get(item.key)
        if "error" in done.record and item.stamp and place and _has_changed(item, place):
            self._remove([item.key])  # They are the moments of what the file used to hold.
        super().add(item, done, may_pass=may_pass)

    def finish(self, items: Sequence[Item]) -> None:
        if self.has_replaced_nothing:
            return
        if self._prunes:
            self.drop([key for key, place in self.places.items() if place.is_gone(self.folder)])
        super().finish(items)
        self._tidy(-1 if self.dropped else _SMALL_FILES_AT_REST, is_last=True)

    def clear(self) -> None:
        self._table.clear()
        self.places.clear()

    def drop(self, keys: Sequence[str]) -> None:
        self.dropped += [self.places[key].name(self.folder) for key in keys]
        self._remove(keys)
        for entry in [entry for key in keys for entry in self._journal.find(key)]:
            self._journal.note(entry if entry.failed else replace(entry, is_current=False))

    def _remove(self, keys: Sequence[str]) -> None:
        self._table.remove([key for key in keys if self.places.pop(key, None)])

    def _tidy(self, small_files: int, *, is_last: bool = False) -> None:
        if self._small_files > small_files or (is_last and self._table.has_many_unindexed()):
            self._table.tidy(is_last=is_last)
            self._small_files = 0


def _has_changed(item: Item, place: Place) -> bool:
    return item.stamp != place.stamp and UNKNOWN_URL not in (item.stamp, place.stamp)
