"""Find a stored video again, though it or the output folder may have moved."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal
from vidsift.corpus.keys import hashed
from vidsift.corpus.migrations import look_alikes
from vidsift.corpus.stored_urls import with_stored_url_keys
from vidsift.storage import Folder, is_stored_remotely, remote_errors, remote_path
from vidsift.urls import is_url
from vidsift.video.sources.source import is_remote


@dataclass(frozen=True, slots=True)
class Place:
    """Where a video was seen, and its file's stamp at that time."""

    source: str  # as typed, but without a URL's secrets
    absolute: str = ""  # empty for what is no local file
    relative: str = ""  # from the output folder
    stamp: str = ""

    @classmethod
    def of(cls, item: Item, output: Folder) -> Place:
        absolute = relative = ""
        if not item.is_stream and not is_remote(item.source):
            absolute = os.path.realpath(item.source)
            with suppress(ValueError):  # Windows has no path from one drive to another.
                if output.is_local:
                    relative = os.path.relpath(absolute, os.path.realpath(str(output)))
        return cls(item.source, absolute, relative.replace(os.sep, "/"), item.stamp or "")

    @property
    def address(self) -> str:
        return self.absolute or self.source

    def paths(self, output: Folder) -> list[str]:
        """Return where it may be. First comes where it is if it moved with the output folder."""
        if not (self.relative and output.is_local):
            return [self.address]
        moved = os.path.normpath(os.path.join(os.path.realpath(str(output)), self.relative))
        return list(dict.fromkeys([moved, self.address]))

    def name(self, path: str) -> str:
        """Return the name as it was typed, if that leads to `path` from here."""
        return self.source if not self.absolute or os.path.realpath(self.source) == path else path

    def presence(
        self, output: Folder, folders_in_use: Collection[str] = ()
    ) -> Literal["there", "deleted", "unplugged"]:
        """A folder that is absent or empty as a whole may be on a drive that is not plugged in.

        `folders_in_use` hold other stored videos, which shows that those moved with the output
        folder. A web server is not asked, and storage that does not answer counts as unplugged.
        """
        try:
            if is_stored_remotely(self.source):
                return _remote_presence(self.source)
            paths = self.paths(output)
            if not self.absolute or any(map(_exists, paths)):
                return "there"
            if os.path.dirname(paths[0]) in folders_in_use:
                return "deleted"
            names = os.listdir(os.path.dirname(self.absolute))
        except OSError:
            return "unplugged"
        return "deleted" if any(not name.startswith(".") for name in names) else "unplugged"


def with_stored_keys(items: Sequence[Item], journal: Journal) -> list[Item]:
    """Give each item the key under which its video is stored, or one that no video has."""
    items = with_stored_url_keys(items, journal)
    stored = journal.addresses()
    if not stored:
        return list(items)
    by_absolute = {absolute: key for key, (absolute, _) in stored.items()}
    by_relative = {relative: key for key, (_, relative) in stored.items() if relative}
    waiting = {item.key: item for item in items if not (item.is_stream or is_url(item.source))}
    unclaimed, found = set(stored), {}

    def pair(pairs: Iterable[tuple[Item, str | None]]) -> None:
        for item, key in list(pairs):
            if item.key in waiting and key and key in unclaimed:
                found[waiting.pop(item.key).key] = key
                unclaimed.remove(key)

    pair((item, by_absolute.get(item.absolute or "")) for item in waiting.values())
    pair((item, by_relative.get(item.relative or "")) for item in waiting.values())
    if waiting:
        old = (key for key in stored if key in unclaimed and not stored[key][1])
        pair(look_alikes(waiting.values(), (e for key in old for e in journal.find(key))))
    for key in waiting:  # A video that has moved away may still have this key.
        found[key] = key
        while found[key] in stored:
            found[key] = hashed(found[key])
    return [
        item if (key := found.get(item.key, item.key)) == item.key else replace(item, key=key)
        for item in items
    ]


def _exists(path: str) -> bool:
    """Unlike `os.path.exists`, raise an error such as a refused permission."""
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _remote_presence(url: str) -> Literal["there", "deleted", "unplugged"]:
    with remote_errors():
        system, path = remote_path(url)
        with suppress(FileNotFoundError):
            system.info(path)
            return "there"
        return "deleted" if system.ls(path.rpartition("/")[0], detail=False) else "unplugged"
