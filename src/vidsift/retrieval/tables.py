"""An index's tables in LanceDB. A filter holds only our own keys, and never a user's text."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

from vidsift.errors import (
    DiskFullError,
    OutputError,
    UsageError,
    VidsiftError,
    first_line,
    needs_extra,
)
from vidsift.storage import Folder, lance_options
from vidsift.urls import without_secrets

T = TypeVar("T")

ROWS_A_WRITE = 2048

_ROWS_A_FILE = 50_000  # A full file is never written again, which bounds the cost of tidying.
_METADATA_BYTES = 8 << 20  # LanceDB would keep that of every version, and each video makes one.
_READS = 5
_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "az": "az"}
_NO_ROOM = re.compile("No space left|quota exceeded|File too large", re.IGNORECASE)


class Database:
    def __init__(self, folder: Folder) -> None:
        self.folder, location = folder, _location(folder)
        os.environ.setdefault("LANCEDB_LOG", "error")  # It would warn about every new table.
        with needs_extra("search", "an index"):
            import lancedb

        with self.errors():
            session = lancedb.Session(metadata_cache_size_bytes=_METADATA_BYTES)
            self.connection = lancedb.connect(
                location, storage_options=lance_options(folder) or None, session=session
            )

    def check_writable(self) -> None:
        """Commit to a trial table, so that an unfit folder is refused before anything is embedded.

        Lance finds its server by other settings than fsspec, and needs hard links on a disk.
        """
        import pyarrow as pa

        name = f"trial-{os.urandom(4).hex()}"
        try:
            with self.errors():
                self.connection.create_table(name, pa.table({"video": ["0"]})).delete("true")
            if not self.folder.names(f"{name}.lance"):
                raise UsageError(f"LanceDB reaches another server than the one with {self.folder}")
        except OutputError as error:
            if isinstance(error, DiskFullError):
                raise
            needs = "a file system with hard links, which exFAT and FAT lack"
            advice = f" (an index needs {needs})" * self.folder.is_local
            raise UsageError(error.message + advice) from None
        finally:
            with suppress(OutputError), self.errors():
                self.connection.drop_table(name, ignore_missing=True)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except VidsiftError:
            raise
        except Exception as error:  # LanceDB's errors share no base class.
            cause = without_secrets(first_line(error))
            kind = DiskFullError if _NO_ROOM.search(cause) else OutputError
            raise kind(f"cannot use the index {self.folder}: {cause}") from None


class Table:
    """Rows that each belong to a `video`. The first write makes the table.

    One process writes, and any number of processes and threads read meanwhile.
    """

    name: str

    def __init__(self, database: Database) -> None:
        self._database = database
        self._table: Any = None

    def __len__(self) -> int:
        return self.read(lambda table: int(table.count_rows()), 0)

    @classmethod
    def files(cls) -> str:
        return f"{cls.name}.lance"

    def video_ids(self) -> set[str]:
        def read(table: Any) -> set[str]:
            batches = table.search().select(["video"]).limit(None).to_batches()
            return {each for batch in batches for each in batch["video"].unique().to_pylist()}

        return self.read(read, set())

    def rows(self, where: str, *columns: str) -> list[dict[str, Any]]:
        def read(table: Any) -> list[dict[str, Any]]:
            return list(table.search().where(where).select(list(columns)).limit(None).to_list())

        return self.read(read, [])

    def append(self, rows: Any) -> None:
        """Store all the rows of an Arrow table, or none."""
        if len(rows):
            with self._database.errors():
                self._made(rows.schema).add(rows)

    def remove(self, videos: Collection[str], where: str = "true") -> None:
        if videos:
            self.change(lambda table: table.delete(f"{among(videos)} AND {where}"))

    def clear(self) -> None:
        with self._database.errors():
            self._database.connection.drop_table(self.name, ignore_missing=True)
            self._table = None

    def small_files(self) -> int:
        """Each video adds one, and each slows a search a little."""

        def read(table: Any) -> int:
            stats = table.stats()
            return int(stats["fragment_stats"]["num_fragments"] - stats["num_rows"] // _ROWS_A_FILE)

        return self.read(read, 0)

    def tidy(self, *, is_last: bool = True) -> None:
        """Join the small files, and free the space of removed rows."""
        sizes = {"target_rows_per_fragment": _ROWS_A_FILE, "batch_size": ROWS_A_WRITE}
        sizes |= {"io_buffer_size": 16 << 20, "num_threads": 1}  # for little memory
        sizes |= {"materialize_deletions_threshold": 0}  # What was removed must leave the disk.
        with suppress(DiskFullError):  # The table works as it is.
            self.change(lambda table: table.optimize(compaction_options=sizes))
        self.free()

    def free(self) -> None:
        """Delete the files that only old versions use. It needs next to no room on the disk."""
        # Lance does not sync what it writes, and the old files may be all that is on the disk.
        self._database.folder.sync_tree(self.files())
        nothing = {"target_rows_per_fragment": 1, "materialize_deletions": False}
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", ".*(cleanup_older_than|delete_unverified)"
            )  # `read` tries again.
            self.change(
                lambda table: table.optimize(
                    cleanup_older_than=timedelta(0),
                    delete_unverified=True,
                    compaction_options=nothing,
                )
            )

    def read(self, read: Callable[[Any], T], empty: T) -> T:
        """A writer that tidies removes the version that a reader has just begun with."""
        for _ in range(_READS):
            try:
                with self._database.errors():
                    if (table := self._table) is not None:
                        table.checkout_latest()
                    elif (table := self._open()) is None:
                        return empty
                    return read(table)
            except OutputError as error:
                failure, self._table = error, None
        raise failure

    def change(self, change: Callable[[Any], object]) -> None:
        """Do nothing if the table has not been made."""
        with self._database.errors():
            if (table := self._open()) is not None:
                change(table)

    def _made(self, schema: Any) -> Any:
        if (table := self._open()) is None:
            table = self._table = self._database.connection.create_table(self.name, schema=schema)
        return table

    def _open(self) -> Any:
        table = self._table
        if table is None and self._database.folder.names(f"{self.files()}/_versions"):
            table = self._table = self._database.connection.open_table(self.name)
        return table


def among(videos: Collection[str]) -> str:
    """Return the filter for the rows of some videos."""
    if not all(re.fullmatch(r"[0-9a-f]+", key) for key in videos):
        raise ValueError("a video's key is damaged")
    return f"video IN ({', '.join(map(repr, videos))})"


def spans_type() -> Any:
    import pyarrow as pa

    return pa.list_(pa.list_(pa.float64()))


def check_location(folder: Folder) -> None:
    _location(folder)


def _location(folder: Folder) -> str:
    if folder.is_local:
        return os.path.abspath(str(folder))
    scheme, _, rest = str(folder).partition("://")
    if scheme not in _SCHEMES:
        other = ": name it as az://container/path" if scheme.startswith("abfs") else ""
        raise UsageError(f"LanceDB cannot store an index on {scheme}://{other}")
    return f"{_SCHEMES[scheme]}://{rest}"
