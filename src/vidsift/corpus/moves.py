"""Find each input among a folder's stored results, though it has moved or its URL was renewed."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from vidsift.corpus.items import Item
from vidsift.corpus.journal import Entry, Journal
from vidsift.corpus.keys import absolute_key, hashed
from vidsift.urls import is_url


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
        pair(_look_alikes(waiting.values(), (e for key in old for e in journal.find(key))))
    for key in waiting:  # A video that has moved away may still have this key.
        found[key] = key
        while found[key] in stored:
            found[key] = hashed(found[key])
    return [
        item if (key := found.get(item.key, item.key)) == item.key else replace(item, key=key)
        for item in items
    ]


def _look_alikes(items: Iterable[Item], entries: Iterable[Entry]) -> Iterator[tuple[Item, str]]:
    """Pair items with entries of version 1, the likeliest first.

    Such an entry has no relative key, so its name, its size and its segment must tell.
    """
    by_name = defaultdict(list)
    for entry in entries:
        if not is_url(source := entry.record["source"]) and not _is_still_there(entry):
            by_name[_parts(source)[-1], _size(entry.stamp)].append(entry)
    pairs = []
    for item in (item for item in items if not is_url(item.source)):
        parts = _parts(item.source)
        whole = _parts(os.path.abspath(item.source))
        alike = by_name.get((parts[-1], _size(item.stamp)), [])
        # An entry without a stamp has only its spelling to go by.
        unstamped = by_name.get((parts[-1], None), []) if item.stamp else []
        for entry in (*alike, *(e for e in unstamped if e.record["source"] == item.source)):
            record = entry.record
            if item.segment == {name: record[name] for name in ("start", "end") if name in record}:
                likeness = (
                    record["source"] == item.source,
                    (entry.stamp or "").partition(" +")[0] == item.stamp,
                    _shared_ending(_parts(record["source"]), whole),
                )
                pairs.append((likeness, item, entry.key))
    pairs.sort(key=lambda pair: pair[0], reverse=True)
    return ((item, key) for _, item, key in pairs)


def _is_still_there(entry: Entry) -> bool:
    source, start, end = map(entry.record.get, ("source", "start", "end"))
    return os.path.exists(str(source)) and absolute_key(str(source), start, end) == entry.key


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", path)


def _size(stamp: str | None) -> str | None:
    return stamp and stamp.partition(" ")[0]


def _shared_ending(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
