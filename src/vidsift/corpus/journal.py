"""Every finished item of a folder, stored so that no way of stopping a run can spoil one.

Each outcome is a small file of its own, written whole, which also suits storage that cannot
append. Now and then these parts are packed into one. A later part overrides an earlier one.
"""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, zip_longest
from typing import Any

from vidsift.corpus.claim import JOURNAL
from vidsift.corpus.done import JournalEntry
from vidsift.corpus.migrations import upgraded_entry
from vidsift.corpus.output import paths_inside, stored_videos
from vidsift.errors import OutputError, first_line
from vidsift.storage import Folder, check_version

FORMAT, FORMAT_VERSION = "vidsift-journal", 2
_PART = re.compile(r"\d{10}\.jsonl")
_LOOSE_PARTS = 256


class Journal:
    """Holds an item's last success and its last failure. Memory does not grow with the items."""

    def __init__(self, folder: Folder, *, is_new: bool = False) -> None:
        """A new journal reads nothing. The folder's own must be removed before it writes."""
        self._folder = folder
        self._parts = [] if is_new else _parts(folder)
        self.has_secrets = False  # whether an earlier release stored any in this folder
        self._is_outdated = False  # whether its parts differ from how they are read
        self._loose: dict[str, JournalEntry] = {}
        self._index = sqlite3.connect("")  # a temporary file, made once it outgrows the memory
        columns = "key, failed, current, absolute, relative, line"
        self._query(f"CREATE TABLE entries ({columns}, PRIMARY KEY (key, failed))")
        if not is_new:
            for entry in self.stored() if self._parts else self._from_subfolders():
                self.note(entry)

    def close(self) -> None:
        self._index.close()

    def find(self, key: str) -> list[JournalEntry]:
        """Return the item's entries, the current one first."""
        rows = self._query("SELECT current, line FROM entries WHERE key = ? ORDER BY 1 DESC", key)
        return [_entry(*row) for row in rows]

    def addresses(self) -> dict[str, tuple[str, str | None]]:
        """Return each key's absolute and relative key. Current successes come last."""
        order = "ORDER BY current, failed DESC, rowid"
        rows = self._query(f"SELECT key, absolute, relative FROM entries {order}")
        with self._errors():
            return {key: (absolute, relative) for key, absolute, relative in rows}

    def failed_keys(self) -> set[str]:
        return {key for (key,) in self._query("SELECT key FROM entries WHERE failed")}

    def __iter__(self) -> Iterator[JournalEntry]:
        with self._errors():
            for row in self._query("SELECT current, line FROM entries ORDER BY rowid"):
                yield _entry(*row)

    def add(self, entry: JournalEntry) -> None:
        self.note(entry)
        if not self._parts:  # The first part also holds the entries that were only noted.
            self.replace_all(self.__iter__)
            return
        self._loose[self._write([entry])] = entry
        if len(self._loose) >= _LOOSE_PARTS:
            self._write(self._loose.values(), durable=True)
            self._remove(list(self._loose))

    def replace_all(self, entries: Callable[[], Iterable[JournalEntry]]) -> None:
        """Make these the journal's only part. The earlier parts go once it is on the disk."""
        earlier = list(self._parts)
        is_packed = len(earlier) == 1 and not self._is_outdated
        if is_packed and all(old == new for old, new in zip_longest(self.stored(), entries())):
            return
        self._write(entries(), durable=bool(earlier))
        self._remove(earlier)
        self._is_outdated = False

    def stored(self) -> Iterator[JournalEntry]:
        """Read the parts as they are in the folder."""
        for part in self._parts:
            version = 1
            for line in self._folder.lines(f"{JOURNAL}/{part}"):
                # Only a power cut can spoil a new part. Its items are then done again.
                with suppress(ValueError, TypeError, KeyError):
                    if "format" in (content := json.loads(line)):
                        version = check_version(content, FORMAT_VERSION, self._folder, OutputError)
                    else:
                        yield self._upgraded(content, version)

    def note(self, entry: JournalEntry) -> None:
        """Hold an entry without writing it. The first `add` of a new journal writes it too."""
        if entry.is_current:
            self._query("UPDATE entries SET current = 0 WHERE key = ?", entry.key)
        keys = entry.absolute or entry.key, entry.relative
        row = entry.key, entry.failed, entry.is_current, *keys, entry.line()
        self._query("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", *row)

    def _upgraded(self, stored: dict[str, Any], version: int) -> JournalEntry:
        content = upgraded_entry(stored, version)
        self.has_secrets |= content["record"] != stored["record"]
        self._is_outdated |= version < FORMAT_VERSION or content != stored
        return JournalEntry(**content)

    def _from_subfolders(self) -> Iterator[JournalEntry]:
        """Read a folder that has no journal. Its results carry no stamp, so none is skipped."""
        for inside, stored in stored_videos(self._folder):
            if result := stored.get("result"):
                entry = {"key": str(stored["video"]), "curve": stored.get("curve", ())}
                yield self._upgraded(entry | {"record": paths_inside(result, inside)}, 1)

    def _write(self, entries: Iterable[JournalEntry], *, durable: bool = False) -> str:
        name = f"{int(self._parts[-1][:10]) + 1 if self._parts else 0:010}.jsonl"
        header = json.dumps({"format": FORMAT, "version": FORMAT_VERSION}).encode() + b"\n"
        lines = chain([header], (entry.line() for entry in entries))
        self._folder.write(f"{JOURNAL}/{name}", lines, durable=durable)
        self._parts.append(name)
        return name

    def _remove(self, parts: list[str]) -> None:
        for part in parts:
            self._folder.remove(f"{JOURNAL}/{part}")
            self._parts.remove(part)
        self._loose.clear()

    def _query(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self._errors():
            return self._index.execute(statement, values)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = f"cannot index the results in a temporary file: {first_line(error)}"
            raise OutputError(cause) from None


def remove_journal(folder: Folder) -> None:
    for part in _parts(folder):
        folder.remove(f"{JOURNAL}/{part}")
    folder.sync(JOURNAL)  # Or a power cut could leave these entries under the next settings.
    folder.tidy(JOURNAL)


def _parts(folder: Folder) -> list[str]:
    return list(filter(_PART.fullmatch, folder.names(JOURNAL)))


def _entry(current: int, line: bytes) -> JournalEntry:
    return JournalEntry(**json.loads(line) | {"is_current": bool(current)})
