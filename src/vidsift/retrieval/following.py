"""Keep an index's catalogue in step with files that are renamed, moved, copied or replaced."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from vidsift.corpus.items import Item
from vidsift.corpus.keys import hashed
from vidsift.corpus.places import Place
from vidsift.corpus.stamps import UNKNOWN_URL
from vidsift.retrieval.catalogue import CatalogueEntry, content_of
from vidsift.retrieval.migrations import UnreadVideos
from vidsift.storage import Folder
from vidsift.video.sources.source import is_remote


class Follower:
    """Changes `entries` in memory. An entry that is left without a place is to be removed."""

    def __init__(self, entries: Mapping[str, CatalogueEntry], index: Folder) -> None:
        self.entries, self._index = dict(entries), index
        self.contents: dict[str, str] = {}  # of this run's videos, by id
        self.inputs: dict[str, list[Item]] = defaultdict(list)  # likewise
        self._by_content = {each.content: each.id for each in entries.values() if each.content}
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._unread = UnreadVideos(self.entries, index)
        for entry in entries.values():
            for place in entry.places:
                for path in place.paths(index):
                    self._by_path[path].append(entry.id)

    def recognise(self, items: Sequence[Item], stored_keys: Sequence[str]) -> list[Item]:
        """Give each item its video's id as its key, and note the known videos' new places.

        `stored_keys` are what the journal has for the items' places.
        """
        named = list(items)
        # A stored video must learn its content before a new copy of it is taken for a new video.
        for number in sorted(range(len(items)), key=lambda n: stored_keys[n] not in self.entries):
            if not (item := items[number]).is_stream:
                named[number] = replace(item, key=self._id_of(item, stored_keys[number]))
        for item in named:
            if item.stamp and not item.error:
                self.inputs[item.key].append(item)
        known = [key for key, own in self.inputs.items() if self.is_indexed(own[0])]
        for key in known:
            self._note_places(key)
        for key in known:
            self.release_places(key)
        return named

    def is_indexed(self, item: Item) -> bool:
        if not (entry := self.entries.get(item.key)) or not entry.places:
            return False
        return bool(entry.content) or _is_unchanged(item.stamp, entry.places[0].stamp)

    def places_of(self, key: str) -> tuple[Place, ...]:
        """Return where this run has seen a video."""
        places = (Place.of(item, self._index) for item in self.inputs[key])
        return tuple({place.address: place for place in places}.values())

    def release_places(self, key: str) -> set[str]:
        """Take a video's places from the videos that were there before, and return their ids."""
        changed = set()
        for now in self.places_of(key):
            for other in filter(None, map(self.entries.get, self._by_path.get(now.address, ()))):
                changed.add(other.id)
                self._keep(other.id, (p for p in other.places if not self._is_lost(other, p, now)))
        return changed

    def prune(self) -> list[Place]:
        """Drop the places of deleted files, and return those that may only be unplugged."""
        places = (place for entry in self.entries.values() for place in entry.places)
        paths = (place.paths(self._index)[0] for place in places if place.absolute)
        in_use = {os.path.dirname(path) for path in paths if os.path.isfile(path)}
        unplugged = []
        for entry in list(self.entries.values()):
            found = {place: place.presence(self._index, in_use) for place in entry.places}
            self._keep(entry.id, (place for place in found if found[place] != "deleted"))
            if "there" not in found.values():
                unplugged += [place for place in found if found[place] == "unplugged"]
        return unplugged

    def forget(self, names: Iterable[str]) -> None:
        """Drop the places that are one of these paths or URLs, or lie in one."""
        wanted = {name.replace(os.sep, "/").rstrip("/") for name in names}

        def is_wanted(place: Place) -> bool:
            paths = (path.replace(os.sep, "/") + "/" for path in place.paths(self._index))
            return any(path.startswith(f"{name}/") for path in paths for name in wanted)

        for entry in list(self.entries.values()):
            self._keep(entry.id, (place for place in entry.places if not is_wanted(place)))

    def _id_of(self, item: Item, stored_key: str) -> str:
        content = "" if item.error else self._content_of(item)
        if not content:
            # A local file that cannot be read must not take the id of a video that has moved.
            return stored_key if is_remote(item.source) else hashed(item.key, "unreadable")
        key = self._unread.name(item, stored_key, content, self._by_content.get(content))
        key = self._by_content[content] = key or content
        self.contents[key] = content
        return key

    def _content_of(self, item: Item) -> str:
        """A file that is where it was, unchanged, is not read."""
        address = Place.of(item, self._index).address
        for entry in filter(None, map(self.entries.get, self._by_path.get(address, ()))):
            is_there = any((p.address, p.stamp) == (address, item.stamp) for p in entry.places)
            if entry.content and is_there and entry.segment == (item.start, item.end):
                return entry.content
        return content_of(item.source, item.stamp, item.start, item.end)

    def _note_places(self, key: str) -> None:
        """A video that turns up in a new place has moved there from wherever it no longer is."""
        entry, seen = self.entries[key], {place.address: place for place in self.places_of(key)}
        if not entry.content:  # It is a URL, whose server may not have given a stamp this time.
            self._keep(key, [replace(entry.places[0], source=self.inputs[key][0].source)])
            return
        known = {path for place in entry.places for path in place.paths(self._index)}
        has_moved = bool(seen.keys() - known)
        places = []
        for place in entry.places:
            if again := [seen[path] for path in place.paths(self._index) if path in seen]:
                places += again
            elif not has_moved or self._is_still_at(entry, place):
                places.append(place)
        self._keep(key, (*places, *seen.values()))

    def _is_still_at(self, entry: CatalogueEntry, place: Place) -> bool:
        if place.absolute:
            return entry.is_at(place, self._index)
        return place.presence(self._index) == "there"

    def _is_lost(self, entry: CatalogueEntry, place: Place, now: Place) -> bool:
        if now.address not in place.paths(self._index):
            return False
        if place.absolute:
            return not entry.is_at(place, self._index)
        return not _is_unchanged(now.stamp, place.stamp)

    def _keep(self, key: str, places: Iterable[Place]) -> None:
        self.entries[key] = replace(self.entries[key], places=tuple(dict.fromkeys(places)))


def _is_unchanged(stamp: str | None, stored: str) -> bool:
    return stamp == stored or UNKNOWN_URL in (stamp, stored)
