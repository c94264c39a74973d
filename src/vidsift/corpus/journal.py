"""Every finished item of a folder, stored so that no way of stopping a run can spoil one.

Each outcome is a small file of its own, written whole, which also suits storage that cannot
append. Now and then these parts are packed into one. A later part overrides an earlier one.
"""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

from vidsift.corpus.claim import JOURNAL, newer_format
from vidsift.corpus.output import Curve, Record, map_paths, stored_videos
from vidsift.errors import OutputError, first_line
from vidsift.storage import Folder

FORMAT, FORMAT_VERSION = "vidsift-journal", 1
_PART = re.compile(r"\d{10}\.jsonl")
_LOOSE_PARTS = 256


@dataclass(frozen=True)
class Entry:
    key: str
    record: Record  # its paths start at the output folder
    stamp: str | None = None
    listed_by: str | None = None
    curve: Curve = ()
    is_current: bool = True  # if not, it is kept in case its video comes back

    @property
    def failed(self) -> bool:
        return "error" in self.record

    def line(self) -> bytes:
        return json.dumps(vars(self)).encode() + b"\n"


class Journal:
    """Holds an item's last success and its last failure. Memory does not grow with the items."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._parts = _parts(folder)
        self._loose: dict[str, Entry] = {}
        self._index = sqlite3.connect("")  # a temporary file, made once it outgrows the memory
        self._query("CREATE TABLE entries (key, failed, current, line, PRIMARY KEY (key, failed))")
        for entry in self.stored() if self._parts else _from_subfolders(folder):
            self._note(entry)

    def close(self) -> None:
        self._index.close()

    def find(self, key: str) -> list[Entry]:
        """Return the item's entries, the current one first."""
        rows = self._query("SELECT current, line FROM entries WHERE key = ? ORDER BY 1 DESC", key)
        return [_entry(*row) for row in rows]

    def failed_keys(self) -> set[str]:
        return {key for (key,) in self._query("SELECT key FROM entries WHERE failed")}

    def __iter__(self) -> Iterator[Entry]:
        with self._errors():
            for row in self._query("SELECT current, line FROM entries ORDER BY rowid"):
                yield _entry(*row)

    def add(self, entry: Entry) -> None:
        self._note(entry)
        if not self._parts:  # the first part takes in the results from before the journal
            self.replace_all(self)
            return
        self._loose[self._write([entry])] = entry
        if len(self._loose) >= _LOOSE_PARTS:
            self._write(self._loose.values(), durable=True)
            self._remove(list(self._loose))

    def replace_all(self, entries: Iterable[Entry]) -> None:
        earlier = list(self._parts)
        self._write(entries, durable=len(earlier) > 2)
        self._remove(earlier)

    def stored(self) -> Iterator[Entry]:
        """Read the parts as they are in the folder."""
        for part in self._parts:
            for line in self._folder.lines(f"{JOURNAL}/{part}"):
                # Only a power cut can spoil a part. Its items are then done again.
                with suppress(ValueError, TypeError):
                    if "format" not in (content := json.loads(line)):
                        yield Entry(**content)
                    elif content["version"] != FORMAT_VERSION:
                        raise newer_format(str(self._folder))

    def _note(self, entry: Entry) -> None:
        if entry.is_current:
            self._query("UPDATE entries SET current = 0 WHERE key = ?", entry.key)
        row = entry.key, entry.failed, entry.is_current, entry.line()
        self._query("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", *row)

    def _write(self, entries: Iterable[Entry], *, durable: bool = False) -> str:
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
    folder.tidy(JOURNAL)


def _parts(folder: Folder) -> list[str]:
    return list(filter(_PART.fullmatch, folder.names(JOURNAL)))


def _entry(current: int, line: bytes) -> Entry:
    return Entry(**json.loads(line) | {"is_current": bool(current)})


def _from_subfolders(folder: Folder) -> Iterator[Entry]:
    """Read a folder that has no journal. Its results carry no stamp, so none is skipped."""
    for inside, stored in stored_videos(folder):
        if result := stored.get("result"):
            record = map_paths(result, lambda path: f"{inside}/{os.path.basename(path)}")  # noqa: B023
            yield Entry(str(stored["video"]), record, curve=stored.get("curve", ()))
