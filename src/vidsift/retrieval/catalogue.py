"""The videos of an index: what each holds, and where its files are."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal
from urllib.parse import unquote

from vidsift.corpus.keys import hashed
from vidsift.corpus.places import Place
from vidsift.corpus.stamps import stamp_of
from vidsift.errors import VideoError
from vidsift.retrieval.moment_table import MomentTable
from vidsift.retrieval.tables import Database, Table, among
from vidsift.storage import Folder
from vidsift.urls import is_url, public_name
from vidsift.video.sources.digest import content_id
from vidsift.video.sources.source import is_remote

UNHEARD = "unheard: "  # begins the `speech` of a video whose sound is yet to be recognised
_VERSION_1_COLUMNS = [*(each.name for each in fields(Place)), "is_first"]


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


@dataclass(frozen=True)
class CatalogueEntry:
    id: str
    places: tuple[Place, ...]
    duration: float
    content: str = ""  # see `content_of`; empty where it is not known
    segment: tuple[float | None, float | None] = (None, None)  # if it is a part of its file
    speech: str | None = None  # what its speech was taken from; None if it has not been
    has_text: bool = False
    has_thumbnails: bool = False

    @property
    def has_speech(self) -> bool:
        return self.speech is not None and not self.speech.startswith(UNHEARD)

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
        path_now = next(iter(holding), None)
        return IndexedVideo(
            self.id, names[0], names, path_now, self.duration, state, self.has_speech, self.has_text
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
        self._moments = MomentTable(database)
        self._last_read: tuple[object, Mapping[str, CatalogueEntry]] = None, {}

    def entries(self) -> Mapping[str, CatalogueEntry]:
        """Return them by id. They are read again only if the table has changed."""

        def read(table: Any) -> Mapping[str, CatalogueEntry] | None:
            # An index that was made anew counts its versions from the start.
            state = table.name, table.version, table.list_versions()[-1]["timestamp"]
            last_state, entries = self._last_read
            if state != last_state:
                found = _read_entries(table) if table.name == self.name else _read_version_1(table)
                self._last_read = state, (entries := {entry.id: entry for entry in found})
            return entries

        entries = self.read(read, None)
        if entries is None and self._is_version_1():
            entries = self._moments.read(read, None)
        return entries or {}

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

    def upgrade(self) -> None:
        """Version 1 had a video's place in each row of the moments. A kill here loses nothing."""
        if self._is_version_1():
            self.put(entries := list(self.entries().values()))
            self._database.folder.sync_tree(self.files())
            self._moments.change(lambda table: table.drop_columns(_VERSION_1_COLUMNS))
            # A dropped column stays in the files, and version 1 left some secrets in its URLs.
            if urls := [entry.id for entry in entries if is_url(entry.places[0].source)]:
                self._moments.change(lambda t: t.update(among(urls), values_sql={"time": "time"}))
                self._moments.tidy()

    def _is_version_1(self) -> bool:
        return self._moments.read(lambda table: "is_first" in table.schema.names, False)


def _read_entries(table: Any) -> list[CatalogueEntry]:
    texts = table.search().select(["entry"]).limit(None).to_arrow()["entry"].to_pylist()
    return [
        replace(
            CatalogueEntry(**stored),
            places=tuple(Place(**place) for place in stored["places"]),
            segment=tuple(stored["segment"]),
        )
        for stored in map(json.loads, texts)
    ]


def _read_version_1(moments: Any) -> list[CatalogueEntry]:
    ends: dict[str, float] = {}
    for row in moments.search().select(["video", "spans"]).limit(None).to_list():
        ends[row["video"]] = max(ends.get(row["video"], 0), row["spans"][-1][1])
    names = _VERSION_1_COLUMNS[:-1]
    entries = []
    for row in moments.search().where("is_first").select(["video", *names]).limit(None).to_list():
        source, *rest = (unquote(row[name], errors="surrogateescape") for name in names)
        place = Place(public_name(source), *rest)
        entries.append(CatalogueEntry(row["video"], (place,), ends[row["video"]]))
    return entries
