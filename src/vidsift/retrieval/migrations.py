"""From each version of an index to the next. An older one is read through these, unchanged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, fields, replace
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import Any
from urllib.parse import unquote

from vidsift.cache import key_of
from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal
from vidsift.corpus.places import Place
from vidsift.errors import VideoError
from vidsift.retrieval.catalogue import Catalogue, CatalogueEntry, stored_entries
from vidsift.retrieval.contents import TitledScene
from vidsift.retrieval.moment_table import MomentTable, Stretch
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.passages import Passage, titles_in
from vidsift.retrieval.tables import Database, among
from vidsift.storage import Folder
from vidsift.urls import is_url, public_name
from vidsift.video.about import about
from vidsift.video.sources.digest import content_id
from vidsift.video.sources.source import is_remote
from vidsift.video.span import Span

FORMAT_VERSION = 3

_PLACE_COLUMNS = [each.name for each in fields(Place)]
_READ_WHOLE_BYTES = 4 << 20  # Version 2 named a larger file by samples of it.


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {"keep": 1.0} | settings | {"version": FORMAT_VERSION}  # Version 1 kept every token.


class AnyCatalogue(Catalogue):
    """Reads the catalogue of any version."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._moments = MomentTable(database)

    def entries(self) -> Mapping[str, CatalogueEntry]:
        found = self._entries_in(self, lambda table: map(_current_entry, stored_entries(table)))
        if found is None:
            found = self._entries_in(self._moments, _entries_of_version_1)
        return found or {}


def _current_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """Take a catalogue's entry in the JSON of version 2 or later."""
    if "has_picture" in entry:
        return entry
    sizes = (int(p["stamp"].partition(" ")[0]) for p in entry["places"] if p["absolute"])
    # Such a video is known by its size and date until the next run has read its file whole.
    is_sampled = any(size > _READ_WHOLE_BYTES for size in sizes)
    content = "" if is_sampled else entry["content"]
    return entry | {"content": content, "speech": _speech(entry["speech"]), "has_picture": True}


def _speech(source: str | None) -> dict[str, Any] | None:
    """Version 2 had one hash for the subtitle files and the options, and none for neither."""
    if source is None or source.startswith("unheard: "):
        return None
    if (options := _options_by_hash().get(source)) is None:
        return {"subtitles": source}  # No files have this hash now, so they are read again.
    return {"options": options, "is_outdated": True}


@cache
def _options_by_hash() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {"": {}}
    usual = {"model": "openai/whisper-base", "language": None, "subtitles": "auto"}
    languages = map("".join, product(ascii_lowercase, repeat=2))
    for given in ({}, *({"language": language} for language in languages)):
        for options in given, given | {"subtitles": "none"}:
            found[key_of([], usual | options)] = options
    return found


def upgrade_tables(
    index: Folder, catalogue: Catalogue, moments: MomentTable, passages: PassageTable
) -> None:
    """Call it before writing. A kill here loses nothing."""
    if moments.read(_is_version_1, False):
        catalogue.put(entries := list(catalogue.entries().values()))
        index.sync_tree(catalogue.files())
        moments.change(lambda table: table.drop_columns([*_PLACE_COLUMNS, "is_first"]))
        # A dropped column stays in the files, and version 1 left some secrets in its URLs.
        if urls := [entry.id for entry in entries if is_url(entry.places[0].source)]:
            moments.change(lambda table: table.update(among(urls), values_sql={"time": "time"}))
            moments.tidy()

    def add_columns(table: Any) -> None:
        """Those that version 2 lacked stay empty, so no row is written for them."""
        if new := [field for field in passages.schema() if field.name not in table.schema.names]:
            table.add_columns(new)

    passages.change(add_columns)


def _is_version_1(moments: Any) -> bool:
    return "is_first" in moments.schema.names


def _entries_of_version_1(moments: Any) -> list[dict[str, Any]]:
    """It had no catalogue, but a video's place in each row of the moments."""
    if not _is_version_1(moments):
        return []
    ends: dict[str, float] = {}
    for row in moments.search().select(["video", "spans"]).limit(None).to_list():
        ends[row["video"]] = max(ends.get(row["video"], 0), row["spans"][-1][1])
    entries = []
    firsts = moments.search().where("is_first").select(["video", *_PLACE_COLUMNS])
    for row in firsts.limit(None).to_list():
        source, *rest = (unquote(row[name], errors="surrogateescape") for name in _PLACE_COLUMNS)
        places = [asdict(Place(public_name(source), *rest))]
        entry = {"id": row["video"], "places": places, "duration": ends[row["video"]]}
        entries.append(entry | {"content": "", "segment": (None, None), "speech": None})
    return list(map(_current_entry, entries))


def with_segments(
    entries: Mapping[str, CatalogueEntry], journal: Journal
) -> dict[str, CatalogueEntry]:
    """Version 1 noted only in the journal which part of its file a video is."""
    found = dict(entries)
    for key, entry in entries.items():
        for stored in () if entry.content else journal.find(key):
            segment = stored.record.get("start"), stored.record.get("end")
            found[key] = replace(entry, segment=segment)
    return found


class UnreadVideos:
    """The videos whose content an older version did not note, or took from samples."""

    def __init__(self, entries: dict[str, CatalogueEntry], index: Folder) -> None:
        self._entries, self._index = entries, index
        self._by_stamp: dict[str, list[str]] = defaultdict(list)
        for entry in entries.values():
            for place in entry.places:
                if place.absolute and not entry.content:
                    self._by_stamp[place.stamp].append(entry.id)

    def name(self, item: Item, stored_key: str, content: str, key: str | None) -> str | None:
        """Give the item's `content` to its entry, and return its id. `key` has that content."""
        entries = self._entries
        for older in self._held_by(item, stored_key):
            if key is None:
                key = older.id
                entries[key] = replace(older, content=content, segment=(item.start, item.end))
            elif key in entries:  # It was embedded twice.
                places = tuple(dict.fromkeys([*entries[key].places, *older.places]))
                entries[key] = replace(entries[key], places=places)
                entries[older.id] = replace(older, places=())
        return key

    def _held_by(self, item: Item, stored_key: str) -> list[CatalogueEntry]:
        """A renamed file is known by its size and date."""
        found, address = [], Place.of(item, self._index).address
        for key in dict.fromkeys([stored_key, *self._by_stamp.get(item.stamp or "", ())]):
            if not (entry := self._entries.get(key)) or entry.content or not entry.places:
                continue
            place = entry.places[0]
            if key == stored_key and place.absolute:
                is_same = entry.is_held_by(address, place)
            elif key == stored_key:
                is_same = place.stamp == item.stamp
            else:
                is_whole = entry.segment == (item.start, item.end) == (None, None)
                is_same = is_whole and not entry.is_at(place, self._index)
            if is_same:
                found.append(entry)
        return found


def missing_thumbnails(entry: CatalogueEntry, moments: MomentTable) -> tuple[float, ...]:
    """Return their times. Version 1 stored none."""
    stretches = [] if entry.has_thumbnails else moments.stretches(entry.id)
    return tuple(sorted({each.time for each in stretches}))


def scenes_from(stretches: Iterable[Stretch]) -> list[TitledScene]:
    """Version 2 stored no scenes, so its moments stand in for them."""
    return [TitledScene(time, ((start, end),), "") for time, start, end in stretches]


def missing_titles(entry: CatalogueEntry, stored: list[Passage], index: Folder) -> list[Passage]:
    """Version 2 stored no title and no chapters."""
    has_titles = any(each.origin in ("title", "chapter") for each in stored)
    if (entry.has_text or entry.speech) and not has_titles and (path := _local_file(entry, index)):
        start, end = entry.segment
        with suppress(VideoError):
            return titles_in(about(path), Span(start or 0, end or entry.duration))
    return []


def record_id(entry: CatalogueEntry, index: Folder) -> str:
    """Return what the cache knows the video by, if that can be told. Version 2 did not note it."""
    if not entry.content_id and (path := _local_file(entry, index)):
        with suppress(VideoError):
            return content_id(path)
    return entry.content_id


def _local_file(entry: CatalogueEntry, index: Folder) -> str | None:
    path = entry.located(index).path
    return path if path and not is_remote(path) else None
