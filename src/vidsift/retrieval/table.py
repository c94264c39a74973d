"""An index's moments in LanceDB. A filter holds only our own keys, and never a user's text."""

from __future__ import annotations

import math
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import (
    DiskFullError,
    OutputError,
    UsageError,
    VidsiftError,
    first_line,
    needs_extra,
)
from vidsift.frames.moments import Moment
from vidsift.retrieval.places import Place, stored_name, true_name
from vidsift.storage import Folder
from vidsift.urls import without_secrets

T = TypeVar("T")

NAME = "moments"
FILES = f"{NAME}.lance"
EXACT_ROWS = 20_000  # Up to here, every row is compared with the query.

_PLACE = [each.name for each in fields(Place)]
_ROWS_A_PARTITION, _FEWEST_PARTITIONS = 4096, 16
# A text lies far from every picture, so its best matches are spread over many partitions.
_PROBED_SHARE = 0.5
_REFINE = 6  # times the rows wanted are compared exactly
_ROWS_A_FILE = 50_000  # A full file is never written again, which bounds the cost of tidying.
_ROWS_A_WRITE = 2048
_PIECES = 8
_METADATA_BYTES = 8 << 20  # LanceDB would keep that of every version, and each video makes one.
_READS = 5
_SCHEMES = {"s3a": "s3", "gcs": "gs"}


class Row(NamedTuple):
    video: str  # its key
    place: Place
    moment: Moment


class MomentTable:
    """One process writes, and any number read meanwhile. The first write makes the table."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._table: Any = None
        location, options = os.path.abspath(str(folder)), {}
        if not folder.is_local:
            scheme, _, rest = str(folder).partition("://")
            if scheme == "hdfs":
                raise UsageError("an index cannot be stored on HDFS")
            location = f"{_SCHEMES.get(scheme, scheme)}://{rest}"
            if os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://"):
                options["allow_http"] = "true"
        os.environ.setdefault("LANCEDB_LOG", "error")  # It would warn about every new table.
        with needs_extra("search", "an index"):
            import lancedb

        with self._errors():
            session = lancedb.Session(metadata_cache_size_bytes=_METADATA_BYTES)
            self._database = lancedb.connect(
                location, storage_options=options or None, session=session
            )

    def __len__(self) -> int:
        return self._read(lambda table: int(table.count_rows()), 0)

    def places(self) -> dict[str, Place]:
        """Return each video's place by its key."""

        def read(table: Any) -> dict[str, Place]:
            firsts = table.search().where("is_first").select(["video", *_PLACE]).limit(None)
            return {row["video"]: _place_of(row) for row in firsts.to_list()}

        return self._read(read, {})

    def nearest(
        self, query: NDArray[np.float32], count: int, videos: Collection[str] | None = None
    ) -> list[Row]:
        """Return about the `count` best rows. Among some `videos`, they are exactly the best."""

        def read(table: Any) -> list[Row]:
            search = table.search(query, "embedding").distance_type("dot").limit(count)
            if videos is None:
                probes = math.ceil(_PROBED_SHARE * _partitions(table.count_rows()))
                search = search.nprobes(probes).refine_factor(_REFINE)
            else:
                search = search.where(_among(videos), prefilter=True).bypass_vector_index()
            found = search.to_arrow()
            if not len(found):
                return []
            values = found["embedding"].combine_chunks().flatten().to_numpy()
            embeddings = values.reshape(len(found), -1)
            return [
                Row(
                    row["video"],
                    _place_of(row),
                    Moment(row["time"], tuple(map(tuple, row["spans"])), embedding),
                )
                for row, embedding in zip(
                    found.drop_columns("embedding").to_pylist(), embeddings, strict=True
                )
            ]

        return [] if videos is not None and not videos else self._read(read, [])

    def add(self, video: str, place: Place, moments: Sequence[Moment]) -> None:
        """Store all of a video's moments, or none."""
        import pyarrow as pa

        width = len(moments[0].embedding)
        columns = [(name, pa.string()) for name in ("video", *_PLACE)]
        columns += [("is_first", pa.bool_()), ("time", pa.float64())]
        columns += [("spans", pa.list_(pa.list_(pa.float64())))]
        # LanceDB builds a vector index on float16 six times more slowly.
        schema = pa.schema([*columns, ("embedding", pa.list_(pa.float32(), width))])
        names = {"video": video} | _columns_of(place)

        def batch(first: int) -> Any:
            some = moments[first : first + _ROWS_A_WRITE]
            values = np.concatenate([each.embedding for each in some], dtype=np.float32)
            content: dict[str, Any] = {name: [value] * len(some) for name, value in names.items()}
            content["is_first"] = np.arange(first, first + len(some)) == 0
            content["time"] = [each.time for each in some]
            content["spans"] = [each.spans for each in some]
            content["embedding"] = pa.FixedSizeListArray.from_arrays(values, width)
            return pa.RecordBatch.from_pydict(content, schema)

        batches = [batch(first) for first in range(0, len(moments), _ROWS_A_WRITE)]
        with self._errors():
            if (table := self._open()) is None:
                table = self._table = self._database.create_table(NAME, schema=schema)
            table.add(pa.Table.from_batches(batches))

    def move(self, video: str, place: Place) -> None:
        with self._errors():
            self._open().update(_among([video]), _columns_of(place))

    def remove(self, videos: Collection[str]) -> None:
        with self._errors():
            if videos and (table := self._open()) is not None:
                table.delete(_among(videos))

    def clear(self) -> None:
        with self._errors():
            self._database.drop_table(NAME, ignore_missing=True)
            self._table = None

    def small_files(self) -> int:
        """Each video adds one, and each slows a search a little."""

        def read(table: Any) -> int:
            stats = table.stats()
            return int(stats["fragment_stats"]["num_fragments"] - stats["num_rows"] // _ROWS_A_FILE)

        return self._read(read, 0)

    def has_many_unindexed(self) -> bool:
        """Tell whether a search would compare too many rows with the query one by one."""

        def read(table: Any) -> bool:
            indexed = sum(table.index_stats(i.name).num_indexed_rows for i in table.list_indices())
            return bool(table.count_rows() - indexed > EXACT_ROWS)

        return self._read(read, False)

    def tidy(self, *, is_last: bool = True) -> None:
        """Join the small files, free the space of removed rows, and keep large tables quick.

        New rows get a piece of the vector index to themselves, and each piece slows a search. So
        it is built anew when there are many. During a long run, a larger table waits for more.
        """
        from lancedb.index import IvfRq

        with self._errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*cleanup_older_than")  # `_read` tries again.
            if (table := self._open()) is None:
                return
            rows = table.count_rows()
            name, most = f"ivf_{_partitions(rows)}", _PIECES + (not is_last) * rows // EXACT_ROWS
            for each in [index.name for index in table.list_indices()]:
                if (
                    each != name
                    or rows <= EXACT_ROWS
                    or table.index_stats(each).num_indices >= most
                ):
                    table.drop_index(each)
            sizes = {"target_rows_per_fragment": _ROWS_A_FILE, "batch_size": _ROWS_A_WRITE}
            sizes |= {"io_buffer_size": 16 << 20, "num_threads": 1}  # for little memory
            table.optimize(cleanup_older_than=timedelta(0), compaction_options=sizes)
            if rows > EXACT_ROWS and not table.list_indices():
                config = IvfRq("dot", _partitions(rows), 1, max_iterations=10, sample_rate=64)
                table.create_index("embedding", config=config, name=name)

    def _read(self, read: Callable[[Any], T], empty: T) -> T:
        """A writer that tidies removes the version that a reader has just begun with."""
        for _ in range(_READS):
            try:
                with self._errors():
                    if self._table is not None:
                        self._table.checkout_latest()
                    table = self._open()
                    return empty if table is None else read(table)
            except OutputError as error:
                failure, self._table = error, None
        raise failure

    def _open(self) -> Any:
        if self._table is None and self._folder.names(f"{FILES}/_versions"):
            self._table = self._database.open_table(NAME)
        return self._table

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except VidsiftError:
            raise
        except Exception as error:  # LanceDB's errors share no base class.
            cause = without_secrets(first_line(error))
            kind = DiskFullError if "No space left" in cause else OutputError
            raise kind(f"cannot use the index {self._folder}: {cause}") from None


def _partitions(rows: int) -> int:
    """A power of two, so that the partitions are learnt anew only when the table has doubled."""
    return max(_FEWEST_PARTITIONS, 1 << (rows // _ROWS_A_PARTITION).bit_length())


def _among(videos: Collection[str]) -> str:
    if not all(re.fullmatch(r"[0-9a-f]+", key) for key in videos):
        raise ValueError("a video's key is damaged")
    return f"video IN ({', '.join(map(repr, videos))})"


def _columns_of(place: Place) -> dict[str, str]:
    return {name: stored_name(value) for name, value in asdict(place).items()}


def _place_of(row: dict[str, Any]) -> Place:
    return Place(*(true_name(row[name]) for name in _PLACE))
