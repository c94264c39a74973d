"""What was computed, kept on disk by what it was computed from, up to a stated size."""

from __future__ import annotations

import functools
import hashlib
import io
import json
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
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
_SCHEMA_VERSION = 1
# Before this version, speech and text were stored as strings of bytes that no video's id leads to.
# They could never be forgotten with their video, so they go now.
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS arrays (key TEXT PRIMARY KEY, npy BLOB);
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pins (pid INTEGER, time REAL);
DELETE FROM arrays WHERE instr(substr(npy, 1, 32), CAST('|S' AS BLOB));
PRAGMA user_version = {_SCHEMA_VERSION};
"""
# The file is ruined, or another process found it so and has replaced it.
_RUINED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY_DBMOVED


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
    look, unless the cache is `pinned`. What a power cut has ruined counts as gone.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or cache_folder()) / f"arrays-v{FORMAT_VERSION}.sqlite"
        self._limit = size_limit()
        self._used: set[str] = set()  # since the last write
        with self._errors():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connect()
        self._mending(self._prepare)

    def __reduce__(self) -> tuple[Callable[[Path], Cache], tuple[Path]]:
        return Cache, (self.path.parent,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._database), suppress(sqlite3.Error), self._database:
            self._database.execute("PRAGMA busy_timeout = 1000")  # No result depends on this write.
            self._note_uses()

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: str) -> NDArray[Any]:
        if (array := self.get(key)) is None:
            raise KeyError(key)
        return array

    def get(self, key: str) -> NDArray[Any] | None:
        query = "SELECT CAST(npy AS BLOB) FROM arrays WHERE key = ?"
        row = self._mending(lambda: self._database.execute(query, (key,)).fetchone())
        if row is None or (array := _unpacked(row[0])) is None:
            return None
        self._used.add(key)
        return array

    def put(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        rows = [(key, _packed(array)) for key, array in arrays.items()]
        self._used |= arrays.keys()

        def write() -> None:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", rows)
                self._note_uses()
            self._evict()

        self._mending(write)

    def remove(self, prefix: str) -> None:
        """Remove the keys that begin so, and leave no trace of their values in the file."""

        def delete() -> None:
            with self._database:
                for table in ("arrays", "uses"):
                    query = f"DELETE FROM {table} WHERE key >= ? AND key < ?"
                    self._database.execute(query, (prefix, f"{prefix}~"))

        self._mending(delete)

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

    def _connect(self) -> None:
        self._database = sqlite3.connect(self.path, timeout=120)
        self._file = self.path.stat()

    def _prepare(self) -> None:
        self._database.execute("PRAGMA secure_delete = ON")
        if self._value("PRAGMA user_version") < _SCHEMA_VERSION:
            with suppress(sqlite3.OperationalError):  # A read-only cache can still be read.
                self._database.executescript(_SCHEMA)

    def _mending(self, work: Callable[[], T]) -> T:
        """Do the work, and if the file turns out to be ruined, do it on an empty one."""
        with self._errors():
            try:
                return work()
            except sqlite3.DatabaseError as error:
                code = getattr(error, "sqlite_errorcode", 0)
                if code not in _RUINED and code & 0xFF not in _RUINED:
                    raise
            self._database.close()
            with suppress(FileNotFoundError):
                if os.path.samestat(self._file, self.path.stat()):
                    self.path.unlink()
            self._connect()
            self._prepare()
            return work()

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


def _packed(array: NDArray[Any]) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue() + _checksum(file.getvalue())


def _unpacked(blob: bytes | None) -> NDArray[Any] | None:
    """SQLite does not notice zeros inside a value. One from 0.3.0 or earlier has no checksum."""
    with suppress(ValueError, EOFError):
        array: NDArray[Any] = np.load(file := io.BytesIO(blob or b""), allow_pickle=False)
        end = file.tell()
        if file.read() in (b"", _checksum(file.getbuffer()[:end])):
            return array
    return None


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def recall(keys: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Return what the cache has. Any thread may call this and `remember`."""
    with suppress(OutputError), Cache() as cache:
        return {key: found for key in keys if (found := cache.get(key)) is not None}
    return {}


def remember(arrays: Mapping[str, NDArray[Any]]) -> None:
    """A cache that cannot be written only costs time, so it is a warning."""
    try:
        with Cache() as cache:
            cache.put(arrays)
    except OutputError as error:
        _warn_once(error.message)


@functools.cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


class Parts:
    """What is stored of one video, under its content. A key names a method and its settings."""

    def __init__(self, content_id: str) -> None:
        self._prefix = f"{content_id}/"

    def get(self, *key: object) -> Any:
        """Return what `put` stored, as JSON gives it back, or None."""
        found = self.get_arrays({0: key})
        return json.loads(found[0].tobytes()) if found else None

    def put(self, value: object, *key: object) -> None:
        self.put_arrays([(key, as_array(json.dumps(value).encode()))])

    def remember(self, compute: Callable[[], object], *key: object) -> Any:
        """The value passes through JSON the first time too, so that it is the same each time."""
        if (value := self.get(*key)) is None:
            self.put(value := json.loads(json.dumps(compute())), *key)
        return value

    def get_arrays(self, keys: Mapping[T, object]) -> dict[T, NDArray[Any]]:
        """Return the arrays that are stored, by the caller's names for their keys."""
        names = {self._prefix + key_of(key): name for name, key in keys.items()}
        return {names[key]: array for key, array in recall(names).items()}

    def put_arrays(self, entries: Iterable[tuple[object, NDArray[Any]]]) -> None:
        remember({self._prefix + key_of(key): array for key, array in entries})

    def forget(self) -> None:
        try:
            with Cache() as cache:
                cache.remove(self._prefix)
        except OutputError as error:
            _warn_once(error.message)


def as_array(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)
