"""Find each input among a folder's stored results, though it has moved."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal
from vidsift.corpus.keys import hashed
from vidsift.corpus.migrations import look_alikes
from vidsift.corpus.stored_urls import with_stored_url_keys
from vidsift.urls import is_url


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
