"""The videos of an index: what each holds, and where its files are."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from vidsift.corpus.keys import hashed
from vidsift.corpus.places import Place
from vidsift.corpus.stamps import stamp_of
from vidsift.errors import VideoError
from vidsift.retrieval.tables import Database, Table
from vidsift.storage import Folder
from vidsift.urls import public_name
from vidsift.video.sources.digest import content_id
from vidsift.video.sources.source import is_remote


@dataclass(frozen=True)
class SpeechSource:
    """What a video's speech was taken from."""

    subtitles: str = ""  # a hash of the subtitle files beside the video, if it has any
    options: dict[str, Any] = field(default_factory=dict)  # the transcriber's that were given
    is_complete: bool = True  # false while its sound is yet to be recognised
    is_outdated: bool = False  # a release with a poorer recogniser took it


@dataclass(frozen=True)
class IndexedVideo:
    """A video of an index, as its files are now."""

    id: str
    name: str
    places: tuple[str, ...]  # the names of the files that hold it, or else of where they were
    path: str | None  # the path or URL that opens it, unless it is stale or away
    duration: float
    state: Literal["ok", "stale", "away"]
    has_speech: bool  # whether that has been indexed, though there may be none
    has_text: bool
    has_picture: bool  # false for a sound file
    speech_options: Mapping[str, Any]  # the `settings` of its transcriber that were given


@dataclass(frozen=True)
class CatalogueEntry:
    id: str
    places: tuple[Place, ...]
    duration: float
    content: str = ""  # see `content_of`; empty where it is not known
    segment: tuple[float | None, float | None] = (None, None)  # if it is a part of its file
    speech: SpeechSource | None = None  # None if its speech has not been taken
    has_text: bool = False
    has_thumbnails: bool = False
    has_picture: bool = True
    content_id: str = ""  # of its whole file, under which the cache has its record
    passages: str = ""  # how they are embedded; empty if they are to be written anew

    @property
    def has_speech(self) -> bool:
        return self.speech is not None and self.speech.is_complete

    def located(self, index: Folder) -> IndexedVideo:
        """A URL counts as unchanged, since a search should not wait for its server."""
        holding, changed = {}, {}
        for place in self.places:
            for path in place.paths(index):
                if self.is_held_by(path, place):
                    holding[path] = place.name(path)
                    break
                if os.path.isfile(path):
                    changed[path] = place.name(path)
        last_seen = (place.name(place.address) for place in self.places)
        names = tuple(map(public_name, (holding or changed).values() or last_seen))
        state: Any = "ok" if holding else "stale" if changed else "away"
        return IndexedVideo(
            self.id,
            name=names[0],
            places=names,
            path=next(iter(holding), None),
            duration=self.duration,
            state=state,
            has_speech=self.has_speech,
            has_text=self.has_text,
            has_picture=self.has_picture,
            speech_options=self.speech.options if self.speech else {},
        )

    def is_at(self, place: Place, index: Folder) -> bool:
        return any(self.is_held_by(path, place) for path in place.paths(index))

    def is_held_by(self, path: str, place: Place) -> bool:
        if not place.absolute:
            return is_remote(place.source)
        if (stamp := stamp_of(path)) is None:
            return False
        if stamp == place.stamp:
            return True
        if stamp.partition(" ")[0] != place.stamp.partition(" ")[0]:  # the sizes
            return False
        if not self.content:  # A copy of the videos together with the index has other dates.
            return path != place.absolute
        return content_of(path, stamp, *self.segment) == self.content


def content_of(source: str, stamp: str | None, start: float | None, end: float | None) -> str:
    """Name a video or a segment by what it holds. On other servers than S3 it has no such name."""
    if stamp and source.startswith(("s3://", "s3a://")):  # Its stamp has the object's checksum.
        return hashed(stamp, start, end)
    with suppress(VideoError, OSError, ValueError):
        if stamp and os.path.isfile(source):
            return hashed(content_id(source), start, end)
    return ""


class Catalogue(Table):
    """A video is in the index once it is here, so its other rows are written first."""

    name = "videos"

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._last_read: tuple[object, Mapping[str, CatalogueEntry]] = None, {}

    def entries(self) -> Mapping[str, CatalogueEntry]:
        """Return them by id."""
        return self._entries_in(self, stored_entries) or {}

    def _entries_in(
        self, source: Table, stored: Callable[[Any], Iterable[dict[str, Any]]]
    ) -> Mapping[str, CatalogueEntry] | None:
        """They are read again only if the table has changed. None means that it is not there."""

        def read(table: Any) -> Mapping[str, CatalogueEntry] | None:
            # An index that was made anew counts its versions from the start.
            state = table.name, table.version, table.list_versions()[-1]["timestamp"]
            last_state, entries = self._last_read
            if state != last_state:
                found = map(_entry_of, stored(table))
                self._last_read = state, (entries := {entry.id: entry for entry in found})
            return entries

        return source.read(read, None)

    def put(self, entries: Collection[CatalogueEntry]) -> None:
        """Add or replace entries, in one commit."""
        import pyarrow as pa

        if not entries:
            return
        # JSON can hold a file name that is not valid Unicode, and a table cannot.
        texts = [json.dumps(asdict(entry)) for entry in entries]
        rows = pa.table({"video": [entry.id for entry in entries], "entry": texts})
        with self._database.errors():
            if (table := self._open()) is None:
                self._table = self._database.connection.create_table(self.name, rows)
            else:
                merge = table.merge_insert("video").when_matched_update_all()
                merge.when_not_matched_insert_all().execute(rows)


def stored_entries(table: Any) -> list[dict[str, Any]]:
    texts = table.search().select(["entry"]).limit(None).to_arrow()["entry"].to_pylist()
    return list(map(json.loads, texts))


def _entry_of(stored: dict[str, Any]) -> CatalogueEntry:
    nested: dict[str, Any] = {
        "places": tuple(Place(**place) for place in stored["places"]),
        "segment": tuple(stored["segment"]),
        "speech": stored["speech"] and SpeechSource(**stored["speech"]),
    }
    return CatalogueEntry(**stored | nested)
