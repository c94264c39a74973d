"""Fill an index on the runner of the other commands: workers embed, and the runner alone writes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from vidsift.cache import Parts
from vidsift.corpus.claim import restate_settings, stored_settings
from vidsift.corpus.done import Done, JournalEntry
from vidsift.corpus.items import Item
from vidsift.corpus.places import Place
from vidsift.corpus.store import Store, open_store
from vidsift.errors import OutputError, UsageError
from vidsift.progress import Progress
from vidsift.retrieval import meaning, migrations
from vidsift.retrieval.catalogue import Catalogue, CatalogueEntry
from vidsift.retrieval.contents import Contents, check_subtitles
from vidsift.retrieval.following import Follower
from vidsift.retrieval.hits import Kind
from vidsift.retrieval.index_task import Extracted, Incomplete, IndexTask, index_settings
from vidsift.retrieval.moment_table import MomentTable, Stretch, ThumbnailTable
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.scene_table import SceneTable
from vidsift.retrieval.tables import Database, check_location
from vidsift.storage import Folder
from vidsift.urls import public_name
from vidsift.video.sources.source import is_remote
from vidsift.words.printed.reader import can_read_text

_SMALL_FILES, _SMALL_FILES_AT_REST = 64, 16
# Dropping a video writes a little before it frees anything. This file is room for that.
RESERVE, _RESERVE_BYTES, _RESERVE_BYTES_A_VIDEO = ".vidsift.reserve", 256 << 10, 4 << 10


@contextmanager
def open_index(
    folder: Folder, task: IndexTask, *, prunes: bool = False, frees: bool = False, **options: Any
) -> Iterator[IndexStore]:
    """Like `open_store`. A run that `prunes` first drops the videos whose files were deleted.

    Such a run, and one that `frees` space in another way, may use the index's reserve.
    """
    check_location(folder)
    earlier, settings = index_settings(folder), task.settings
    for table in (Catalogue, MomentTable, PassageTable, ThumbnailTable, SceneTable):
        if not earlier and folder.names(table.files()):
            path = folder.path(table.files())
            raise UsageError(f"{path} exists and is not ours: choose another folder")
    if earlier and (prunes or frees):
        folder.remove(RESERVE)
    if earlier == settings != stored_settings(folder):
        restate_settings(folder, settings)
    kind = partial(IndexStore, task=task, prunes=prunes)
    with open_store(folder, settings, kind=kind, **options) as store:
        assert isinstance(store, IndexStore)
        if earlier != settings and not store.has_replaced_nothing:
            store.clear()  # A run with other settings may have been killed before its first entry.
        yield store


class IndexStore(Store):
    """An item's key is its video's id. The catalogue says what is done, and the journal follows."""

    def __init__(self, folder: Folder, *rest: Any, task: IndexTask, prunes: bool) -> None:
        super().__init__(folder, *rest)
        self._task, self._prunes, self._database = task, prunes, Database(folder)
        self._catalogue = migrations.AnyCatalogue(self._database)
        self._moments = MomentTable(self._database)
        self._passages = PassageTable(self._database)
        self._thumbnails, self._scenes = ThumbnailTable(self._database), SceneTable(self._database)
        self._parts = self._moments, self._passages, self._thumbnails, self._scenes
        self.dropped: list[str] = []  # the names of the videos that were pruned or removed
        self.unplugged: Counter[str] = Counter()  # the videos that were kept, by their folder
        self.on_refresh: Progress | None = None  # is told of the stored videos that gain meaning
        self._stored: dict[str, CatalogueEntry] = {}
        self._small_files, self._has_removed, self._is_checked = 0, False, False
        if not self.has_replaced_nothing:
            migrations.upgrade_tables(folder, self._catalogue, self._moments, self._passages)
            self._stored = dict(self._catalogue.entries())
            self._small_files = self._moments.small_files()
            self._remove_leftovers()
        self._follower = Follower(migrations.with_segments(self._stored, self._journal), folder)

    def recognise(self, items: Sequence[Item]) -> list[Item]:
        check_subtitles(self._task.transcriber, (item.source for item in items))
        by_place = super().recognise(items)
        named = self._follower.recognise(
            [replace(each, key=item.key) for item, each in zip(items, by_place, strict=True)],
            [each.key for each in by_place],
        )
        self._commit(self._stored)
        if self._prunes:
            self.prune()
        return named

    def has(self, item: Item, *, retry_failed: bool) -> bool:
        if not item.stamp or not self._follower.is_indexed(item) or self._lacking(item):
            has_failed = super().has(item, retry_failed=retry_failed)
            return has_failed and "error" in self.record_of(item)
        entry = JournalEntry(item.key, self._record(item), stamp=self._stamp_of(item))
        self._journal.note(self._as_seen(entry, item))
        return True

    def with_earlier(self, item: Item) -> Item:
        """The runner calls this for each video that it is about to work on."""
        if not self._is_checked:
            self._database.check_writable()
            self._is_checked = True
        item = self._with_subtitles(item)
        if not self._follower.is_indexed(item):
            return item
        lacking = Incomplete(
            item.key,
            self._record(item),
            kinds=frozenset(self._lacking_kinds(item)),
            thumbnail_times=migrations.missing_thumbnails(self._stored[item.key], self._moments),
        )
        return replace(item, earlier=lacking)

    def save(self, item: Item, done: Done) -> Done:
        assert isinstance(done, Extracted)
        if self.has_replaced_nothing:
            self.clear()
        super().save(item, done)
        key, contents = done.key, done.contents
        asked = item.earlier if isinstance(item.earlier, Incomplete) else self._task
        if isinstance(asked, Incomplete):
            entry, stretches = self._stored[key], self._moments.stretches(key)
            self._remove_replaced(item, entry, contents)
        else:
            entry = self._new_entry(item, done)
            self._moments.add(key, contents.moments)
            stretches = [Stretch(m.time, *span) for m in contents.moments for span in m.spans]
        self._thumbnails.add(key, stretches, contents.thumbnails)
        self._passages.add(key, contents.passages)
        self._scenes.add(key, contents.scenes)
        if "said" in asked.kinds:
            source = self._task.speech_source(item)
            entry = replace(entry, speech=replace(source, is_complete="said" in contents.done))
        self._follower.entries[key] = replace(
            entry,
            has_text=entry.has_text or "written" in contents.done,
            has_thumbnails=True,
            has_picture=contents.has_picture,
            content_id=contents.content_id,
            duration=contents.duration,
            # A page joins the words that were there with those that came now.
            passages="" if isinstance(asked, Incomplete) else _method(contents.has_meaning),
        )
        for table in self._parts:
            self.folder.sync_tree(table.files())
        self._commit([key])
        self._small_files += 1
        self._tidy(_SMALL_FILES)
        return Done(key, done.record)

    def add(self, item: Item, done: Done, *, may_pass: bool = False) -> None:
        """Whether or not the new content could be read, its file no longer holds the old."""
        self._commit(self._follower.release_places(item.key))
        super().add(item, done, may_pass=may_pass)

    def finish(self, items: Sequence[Item]) -> None:
        if self.has_replaced_nothing:
            return
        super().finish(items)
        if items:
            self._refresh_passages()
        self._tidy(-1 if self._has_removed else _SMALL_FILES_AT_REST, is_last=True)
        if self.folder.is_local and self._stored:
            size = _RESERVE_BYTES + _RESERVE_BYTES_A_VIDEO * len(self._stored)
            with suppress(OutputError):  # Random bytes, since a disk may compress.
                if (self.folder.size(RESERVE) or 0) < size:
                    self.folder.write(RESERVE, os.urandom(size))

    def prune(self) -> None:
        for place in self._follower.prune():
            self.unplugged[_folder_of(place)] += 1
        self._drop_placeless()

    def forget(self, names: Iterable[str]) -> None:
        """Drop videos by their paths or URLs, or by a folder that held them."""
        self._follower.forget(
            public_name(name) if is_remote(name) else os.path.realpath(name) for name in names
        )
        self._drop_placeless()

    def count_outdated_speech(self) -> int:
        """Count the videos with words that an earlier release's recogniser may have heard."""
        old = [key for key, e in self._stored.items() if e.speech and e.speech.is_outdated]
        return len(self._passages.with_speech(old))

    def clear(self) -> None:
        for table in (self._catalogue, *self._parts):
            table.clear()
        self._stored.clear()
        self._follower.entries.clear()

    def _remove_replaced(self, item: Item, entry: CatalogueEntry, contents: Contents) -> None:
        """The words of subtitles that are gone go too, even if nothing can be heard instead."""
        kinds = set(contents.done)
        if entry.speech and entry.speech.subtitles != self._task.speech_source(item).subtitles:
            kinds |= self._task.kinds & {"said"}
        origins = {kind for kind in kinds if kind != "seen"} | {p.origin for p in contents.passages}
        self._has_removed |= self._passages.remove_origins(entry.id, origins)
        if contents.thumbnails:
            self._thumbnails.remove([entry.id])
        if contents.scenes:
            self._scenes.remove([entry.id])

    def _refresh_passages(self) -> None:
        """Embed the stored words that lack today's meaning, also of videos that are away."""
        due = [entry for entry in self._stored.values() if _is_due(entry)]
        for done, entry in enumerate(due):
            if self.on_refresh:
                self.on_refresh(done, len(due))
            stored = self._passages.of_video(entry.id)
            stored += migrations.missing_titles(entry, stored, self.folder)
            parts = Parts(entry.content_id) if entry.content_id else None
            embedded = meaning.embedded(stored, parts)
            if stored:
                self._passages.replace(entry.id, embedded or stored)
                self.folder.sync_tree(self._passages.files())
                self._has_removed, self._small_files = True, self._small_files + 1
            self._follower.entries[entry.id] = replace(
                entry, passages=_method(embedded is not None)
            )
            self._commit([entry.id])
            self._tidy(_SMALL_FILES)

    def _new_entry(self, item: Item, done: Done) -> CatalogueEntry:
        if done.key in self._stored:  # A URL has changed, or a stream came again.
            self._remove([done.key])
        places = self._follower.places_of(done.key) or (Place.of(item, self.folder),)
        content = self._follower.contents.get(done.key, "")
        duration, segment = done.record["duration"], (item.start, item.end)
        return CatalogueEntry(done.key, places, duration, content, segment)

    def _lacking(self, item: Item) -> bool:
        item = self._with_subtitles(item)
        return not self._stored[item.key].has_thumbnails or bool(self._lacking_kinds(item))

    def _lacking_kinds(self, item: Item) -> set[Kind]:
        entry, lacking = self._stored[item.key], set[Kind]()
        if not entry.has_text and can_read_text():
            lacking.add("written")
        if self._task.would_change_speech(item, entry.speech):
            lacking.add("said")
        return lacking & self._task.kinds

    def _with_subtitles(self, item: Item) -> Item:
        """Of a video's copies, return one that has subtitles beside it, if any does."""
        copies = self._follower.inputs.get(item.key, [])
        subtitled = (each for each in copies if self._task.transcriber.subtitle_files(each.source))
        return next(subtitled, item) if len(copies) > 1 else item

    def _record(self, item: Item) -> dict[str, Any]:
        """A run that was killed between the catalogue and the journal has left no record."""
        for entry in self._journal.find(item.key):
            if not entry.failed:
                return entry.record
        count = len({each.time for each in self._moments.stretches(item.key)})
        record = {"source": item.source, "duration": self._stored[item.key].duration}
        return record | {"moments": count, "warnings": []} | item.segment

    def _commit(self, keys: Collection[str]) -> None:
        """Store the follower's changes to some entries."""
        now = self._follower.entries
        changed = [now[key] for key in keys if key in now and now[key] != self._stored.get(key)]
        if kept := [entry for entry in changed if entry.places]:
            self._catalogue.put(kept)
            self._stored |= {entry.id: entry for entry in kept}
            self.folder.sync_tree(self._catalogue.files())
        self._remove([entry.id for entry in changed if not entry.places])

    def _drop_placeless(self) -> None:
        gone = [e for e in self._stored.values() if not self._follower.entries[e.id].places]
        self.dropped += [p.name(p.address) for entry in gone for p in entry.places]
        self._commit(self._stored)
        for table in self._parts if gone else ():
            table.tidy()

    def _remove(self, keys: Sequence[str]) -> None:
        for table in (self._catalogue, *self._parts):
            table.remove(keys)
        for key in keys:
            self._has_removed = True
            if record := migrations.record_id(self._stored[key], self.folder):
                Parts(record).forget()  # Its words leave the cache too.
            del self._stored[key], self._follower.entries[key]
            for entry in self._journal.find(key):
                self._journal.note(entry if entry.failed else replace(entry, is_current=False))

    def _remove_leftovers(self) -> None:
        """Remove the rows of videos that a killed run had begun to write or to remove."""
        sounds = {key for key, entry in self._stored.items() if not entry.has_picture}
        embedded = self._moments.video_ids() | sounds
        self._catalogue.remove(self._stored.keys() - embedded)
        self._stored = {key: entry for key, entry in self._stored.items() if key in embedded}
        for table in self._parts:
            table.remove(table.video_ids() - self._stored.keys())

    def _has_many_unindexed(self) -> bool:
        return self._moments.has_many_unindexed() or self._passages.has_many_unindexed()

    def _tidy(self, small_files: int, *, is_last: bool = False) -> None:
        if self._small_files > small_files or (is_last and self._has_many_unindexed()):
            if self._has_removed and is_last:
                self._passages.index_anew()
            for table in (self._catalogue, *self._parts):
                table.tidy(is_last=is_last)
            self._small_files = 0
        elif is_last and self._passages.has_unindexed():
            self._passages.tidy()


def _method(has_meaning: bool) -> str:
    return meaning.METHOD if has_meaning else "words only"


def _is_due(entry: CatalogueEntry) -> bool:
    if entry.passages == meaning.METHOD:
        return False
    return not entry.passages or meaning.encoder() is not None


def _folder_of(place: Place) -> str:
    return os.path.dirname(place.name(place.address)) or "."
