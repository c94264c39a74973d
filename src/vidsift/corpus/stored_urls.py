"""Find each URL among a folder's stored results, though its signature or its token was renewed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal
from vidsift.corpus.keys import hashed
from vidsift.corpus.migrations import first_url_key, url_look_alikes
from vidsift.corpus.stamps import UNKNOWN_URL
from vidsift.urls import is_url


def with_stored_url_keys(items: Sequence[Item], journal: Journal) -> list[Item]:
    """Give each URL the key under which its video is stored, or one that no video has.

    Other items are returned as they are.
    """
    urls = {item.key: item for item in reversed(items) if is_url(item.source)}
    stored = journal.addresses() if urls else {}
    if not stored:
        return list(items)
    by_absolute = {absolute: key for key, (absolute, _) in stored.items()}
    by_relative = {relative: key for key, (_, relative) in stored.items() if relative}

    def same_url(item: Item) -> Iterator[str | None]:
        yield first_url_key(item)
        yield by_absolute.get(item.absolute or "")

    def same_content(item: Item) -> Iterator[str | None]:
        yield by_relative.get(item.relative or "")

    def same_but_for_secrets(item: Item) -> Iterator[str | None]:
        return url_look_alikes(item, by_absolute, journal.find)

    found: dict[str, str] = {}
    unclaimed = set(stored)
    for candidates in (same_url, same_content, same_but_for_secrets):
        for item in (item for item in reversed(urls.values()) if item.key not in found):
            if key := next((key for key in candidates(item) if key in unclaimed), None):
                found[item.key] = key
                unclaimed.remove(key)

    def recognised(item: Item) -> Item:
        if (key := found.get(item.key)) is None:
            key = item.key
            while key in stored:  # It belongs to a video that has another URL now.
                key = hashed(key)
        elif item.stamp == UNKNOWN_URL:  # Its server is silent now, so keep what it showed before.
            item = replace(item, relative=stored[key][1] or item.relative)
        return replace(item, key=key)

    return [recognised(item) if is_url(item.source) else item for item in items]
