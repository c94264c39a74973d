"""An index's pictures: their embeddings, and their thumbnails."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.moments import Moment
from vidsift.retrieval.tables import ROWS_A_WRITE, Table, among, spans_type

EXACT_ROWS = 20_000  # Up to here, every row is compared with the query.

_ROWS_A_PARTITION, _FEWEST_PARTITIONS = 4096, 16
# A text lies far from every picture, so its best matches are spread over many partitions.
_PROBED_SHARE = 0.5
_REFINE = 6  # times the rows wanted are compared exactly
_PIECES = 8
_LOOKUPS_AT_ONCE = 64


class Stretch(NamedTuple):
    time: float  # of the frame that stands for it
    start: float
    end: float


class MomentTable(Table):
    name = "moments"

    def add(self, video: str, moments: Sequence[Moment]) -> None:
        import pyarrow as pa

        if not moments:
            return
        width = len(moments[0].embedding)
        columns = [("video", pa.string()), ("time", pa.float64()), ("spans", spans_type())]
        # LanceDB builds a vector index on float16 six times more slowly.
        schema = pa.schema([*columns, ("embedding", pa.list_(pa.float32(), width))])

        def batch(some: Sequence[Moment]) -> Any:
            values = np.concatenate([each.embedding for each in some], dtype=np.float32)
            content = {
                "video": [video] * len(some),
                "time": [each.time for each in some],
                "spans": [each.spans for each in some],
                "embedding": pa.FixedSizeListArray.from_arrays(values, width),
            }
            return pa.RecordBatch.from_pydict(content, schema)

        firsts = range(0, len(moments), ROWS_A_WRITE)
        self.append(pa.Table.from_batches(batch(moments[n : n + ROWS_A_WRITE]) for n in firsts))

    def nearest(
        self, query: NDArray[np.float32], count: int, videos: Collection[str] | None = None
    ) -> dict[str, list[Moment]]:
        """Return about the `count` best, by video. Among some `videos`, they are exactly those."""

        def read(table: Any) -> dict[str, list[Moment]]:
            search = table.search(query, "embedding").distance_type("dot").limit(count)
            if videos is None:
                probes = math.ceil(_PROBED_SHARE * _partitions(table.count_rows()))
                search = search.nprobes(probes).refine_factor(_REFINE)
            else:
                search = search.where(among(videos), prefilter=True).bypass_vector_index()
            found = search.select(["video", "time", "spans", "embedding", "_distance"]).to_arrow()
            by_video = defaultdict(list)
            if len(found):
                values = found["embedding"].combine_chunks().flatten().to_numpy()
                rows = found.drop_columns("embedding").to_pylist()
                for row, embedding in zip(rows, values.reshape(len(found), -1), strict=True):
                    spans = tuple(map(tuple, row["spans"]))
                    by_video[row["video"]].append(Moment(row["time"], spans, embedding))
            return by_video

        return self.read(read, {})

    def stretches(self, video: str) -> list[Stretch]:
        rows = self.rows(among([video]), "time", "spans")
        found = [Stretch(row["time"], *span) for row in rows for span in row["spans"]]
        return sorted(found, key=lambda each: each.start)

    def has_many_unindexed(self) -> bool:
        """Tell whether a search would compare too many rows with the query one by one."""

        def read(table: Any) -> bool:
            indexed = sum(table.index_stats(i.name).num_indexed_rows for i in table.list_indices())
            return bool(table.count_rows() - indexed > EXACT_ROWS)

        return self.read(read, False)

    def tidy(self, *, is_last: bool = True) -> None:
        """Also keep a large table quick.

        New rows get a piece of the vector index to themselves, and each piece slows a search. So
        it is built anew when there are many. During a long run, a larger table waits for more.
        """
        from lancedb.index import IvfRq

        rows = len(self)
        name, most = f"ivf_{_partitions(rows)}", _PIECES + (not is_last) * rows // EXACT_ROWS

        def drop_outgrown(table: Any) -> None:
            for each in [index.name for index in table.list_indices()]:
                is_split = table.index_stats(each).num_indices >= most
                if each != name or rows <= EXACT_ROWS or is_split:
                    table.drop_index(each)

        def build(table: Any) -> None:
            if rows > EXACT_ROWS and not table.list_indices():
                config = IvfRq("dot", _partitions(rows), 1, max_iterations=10, sample_rate=64)
                table.create_index("embedding", config=config, name=name)

        self.change(drop_outgrown)
        super().tidy()
        self.change(build)


class ThumbnailTable(Table):
    """It is apart from the embeddings, so an older index gains it without rewriting them."""

    name = "thumbnails"

    def add(self, video: str, stretches: Sequence[Stretch], jpegs: Mapping[float, bytes]) -> None:
        """A frame gets a row for each stretch, so that any time leads to one."""
        import pyarrow as pa

        times = [(name, pa.float64()) for name in Stretch._fields]
        schema = pa.schema([("video", pa.string()), *times, ("jpeg", pa.binary())])
        rows = [
            each._asdict() | {"video": video, "jpeg": jpegs[each.time]}
            for each in stretches
            if each.time in jpegs
        ]
        self.append(pa.Table.from_pylist(rows, schema))

    def of_video(self, video: str) -> dict[float, bytes]:
        return {row["time"]: row["jpeg"] for row in self.rows(among([video]), "time", "jpeg")}

    def on_show(self, wanted: Sequence[tuple[str, float]]) -> list[bytes | None]:
        """For each video and time, return the frame of that very time, or the one on show then."""
        found: list[bytes | None] = []
        for first in range(0, len(wanted), _LOOKUPS_AT_ONCE):
            some = wanted[first : first + _LOOKUPS_AT_ONCE]
            tests = (
                f"({among([video])} AND (time = {at} OR start <= {at} AND `end` > {at}))"
                for video, at in ((video, f"{time:.17e}") for video, time in some)
            )
            where = f"{among({video for video, _ in some})} AND ({' OR '.join(tests)})"
            rows = self.rows(where, "video", *Stretch._fields, "jpeg")
            for video, time in some:
                own = [row for row in rows if row["video"] == video]
                fitting = [row for row in own if row["time"] == time]
                fitting += [row for row in own if row["start"] <= time < row["end"]]
                found.append(fitting[0]["jpeg"] if fitting else None)
        return found


def _partitions(rows: int) -> int:
    """A power of two, so that the partitions are learnt anew only when the table has doubled."""
    return max(_FEWEST_PARTITIONS, 1 << (rows // _ROWS_A_PARTITION).bit_length())
