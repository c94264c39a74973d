"""Arrays kept on disk by what they were computed from, and read one at a time."""

from __future__ import annotations

import hashlib
import io
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import OutputError, first_line
from vidsift.system import cache_folder

FORMAT_VERSION = 1


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """One SQLite file. Each `put` is a transaction, so a killed run loses only the work in hand."""

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or cache_folder()) / f"arrays-v{FORMAT_VERSION}.sqlite"
        with self._errors():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.path, timeout=120)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS arrays (key TEXT PRIMARY KEY, npy BLOB)"
            )

    def __reduce__(self) -> tuple[Callable[[Path], Cache], tuple[Path]]:
        return Cache, (self.path.parent,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def __contains__(self, key: str) -> bool:
        with self._errors():
            return bool(
                self._database.execute("SELECT 1 FROM arrays WHERE key = ?", (key,)).fetchone()
            )

    def __getitem__(self, key: str) -> NDArray[Any]:
        with self._errors():
            row = self._database.execute("SELECT npy FROM arrays WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        array: NDArray[Any] = np.load(io.BytesIO(row[0]), allow_pickle=False)
        return array

    def put(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        rows = []
        for key, array in arrays.items():
            np.save(file := io.BytesIO(), array, allow_pickle=False)
            rows.append((key, file.getvalue()))
        with self._errors(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", rows)

    def remember(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if key not in self:
            self.put({key: compute()})
        return self[key]

    def remember_named(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self.remember(key_of(name), compute)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OutputError(f"cannot use the cache {self.path}: {first_line(error)}") from None
