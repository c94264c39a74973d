"""Find each input among a folder's stored results, though it has moved or its URL was renewed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal
from vidsift.corpus.keys import hashed
from vidsift.corpus.migrations import look_alikes


def with_stored_keys(items: Sequence[Item], journal: Journal) -> list[Item]:
    """Give each item the key under which its video is stored, or one that no video has."""
    stored = journal.addresses()
    if not stored:
        return list(items)
    by_absolute = {absolute: key for key, (absolute, _) in stored.items()}
    by_relative = {relative: key for key, (_, relative) in stored.items() if relative}
    waiting = {item.key: item for item in items if not item.is_stream}
    unclaimed, found = set(stored), {}

    def pair(pairs: Iterable[tuple[Item, str | None]]) -> None:
        for item, key in list(pairs):
            if item.key in waiting and key and key in unclaimed:
                found[waiting.pop(item.key).key] = key
                unclaimed.remove(key)

    # Version 1 of the journal made a URL's key from the whole URL.
    pair((i, hashed(i.secret_url, i.start, i.end)) for i in waiting.values() if i.secret_url)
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
