"""What was computed, kept on disk by what it was computed from, up to a stated size."""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import OutputError, UsageError, first_line
from vidsift.logs import log
from vidsift.system import cache_folder

T = TypeVar("T")

FORMAT_VERSION = 1
DEFAULT_GB = 5.0
_SHARE_AFTER_EVICTING = 0.9  # of the limit, so that the next write need not evict again
_SAME_USE_SECONDS = 60  # A read so soon after the last one is not worth a write.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS arrays (key TEXT PRIMARY KEY, npy BLOB);
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pins (pid INTEGER, time REAL);
"""


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def size_limit() -> int:
    """Return the most bytes that the cache keeps."""
    setting = os.environ.get("VIDSIFT_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(setting) < math.inf:
            return round(float(setting) * 1e9)
    raise UsageError(f"VIDSIFT_CACHE_GB must be a number such as 20 or 0.5, not {setting!r}")


class Cache:
    """One SQLite file. Each `put` is a transaction, so a killed run loses only the work in hand.

    Above its size limit it evicts what was used longest ago, so any key may be gone at the next
    look, unless the cache is `pinned`.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or cache_folder()) / f"arrays-v{FORMAT_VERSION}.sqlite"
        self._limit = size_limit()
        self._used: set[str] = set()  # since the last write
        with self._errors():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.path, timeout=120)
            if not self._value("SELECT count(*) FROM sqlite_master WHERE name = 'pins'"):
                with suppress(sqlite3.OperationalError):  # A read-only cache can still be read.
                    self._database.executescript(_SCHEMA)

    def __reduce__(self) -> tuple[Callable[[Path], Cache], tuple[Path]]:
        return Cache, (self.path.parent,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._database), suppress(sqlite3.Error), self._database:
            self._database.execute("PRAGMA busy_timeout = 1000")  # No result depends on this write.
            self._note_uses()

    def __contains__(self, key: str) -> bool:
        with self._errors():
            return bool(self._value("SELECT count(*) FROM arrays WHERE key = ?", key))

    def __getitem__(self, key: str) -> NDArray[Any]:
        if (array := self.get(key)) is None:
            raise KeyError(key)
        return array

    def get(self, key: str) -> NDArray[Any] | None:
        with self._errors():
            row = self._database.execute("SELECT npy FROM arrays WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        self._used.add(key)
        array: NDArray[Any] = np.load(io.BytesIO(row[0]), allow_pickle=False)
        return array

    def put(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        rows = []
        for key, array in arrays.items():
            np.save(file := io.BytesIO(), array, allow_pickle=False)
            rows.append((key, file.getvalue()))
        self._used |= arrays.keys()
        with self._errors():
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", rows)
                self._note_uses()
            self._evict()

    def remember(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if (array := self.get(key)) is None:
            self.put({key: (array := np.asarray(compute()))})
        return array

    def remember_named(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self.remember(key_of(name), compute)

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Let no process evict meanwhile, for a run that reads back what it has stored."""
        pin = os.getpid(), time.time()
        with self._errors(), suppress(sqlite3.OperationalError), self._database:
            self._database.execute("INSERT INTO pins VALUES (?, ?)", pin)
        try:
            yield
        finally:
            with suppress(sqlite3.Error):
                with self._database:
                    self._database.execute("DELETE FROM pins WHERE pid = ? AND time = ?", pin)
                    self._note_uses()
                self._evict()

    def _note_uses(self) -> None:
        now, keys, self._used = time.time(), self._used, set()
        self._database.executemany(
            "INSERT INTO uses VALUES (?, ?) ON CONFLICT (key) "
            "DO UPDATE SET time = excluded.time WHERE time < ?",
            [(key, now, now - _SAME_USE_SECONDS) for key in keys],
        )

    def _evict(self) -> None:
        if self._size() <= self._limit or self._is_pinned():
            return
        oldest_first = "SELECT key FROM arrays LEFT JOIN uses USING (key) ORDER BY time"
        with self._database:
            for row in self._database.execute(oldest_first).fetchall():
                if self._size() <= _SHARE_AFTER_EVICTING * self._limit:
                    break
                self._database.execute("DELETE FROM arrays WHERE key = ?", row)
                self._database.execute("DELETE FROM uses WHERE key = ?", row)
        if not self._value("PRAGMA auto_vacuum"):  # A file made without it never shrinks.
            self._database.executescript("PRAGMA auto_vacuum = FULL; VACUUM;")

    def _size(self) -> int:
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return pages * self._value("PRAGMA page_size")

    def _is_pinned(self) -> bool:
        """The pin of a killed run does not count, even if a later process has its id."""
        import psutil

        for pid, since in self._database.execute("SELECT pid, time FROM pins").fetchall():
            with suppress(psutil.Error):
                if psutil.Process(pid).create_time() <= since + 1:
                    return True
        return False

    def _value(self, query: str, *values: object) -> int:
        return int(self._database.execute(query, values).fetchone()[0])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OutputError(f"cannot use the cache {self.path}: {first_line(error)}") from None


def recall_json(key: str) -> Any:
    """Return what `store_json` stored, or None. Any thread may call these functions."""
    with suppress(OutputError), Cache() as cache:
        if (array := cache.get(key)) is not None:
            return json.loads(array.item())
    return None


def store_json(key: str, value: object) -> None:
    """A cache that cannot be written only costs time, so it is a warning."""
    try:
        with Cache() as cache:
            cache.put({key: np.array(json.dumps(value).encode())})
    except OutputError as error:
        log.warning("%s", error.message)


def cached_json(key: str, compute: Callable[[], T]) -> T:
    value: T | None = recall_json(key)
    if value is None:
        store_json(key, value := compute())
    return value
