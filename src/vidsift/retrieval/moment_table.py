"""An index's pictures: their embeddings, and their thumbnails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.moments import Moment
from vidsift.retrieval.tables import ROWS_A_WRITE, Table, among, spans_type
from vidsift.retrieval.vector_table import VectorTable

_LOOKUPS_AT_ONCE = 64


class Stretch(NamedTuple):
    time: float  # of the frame that stands for it
    start: float
    end: float


class MomentTable(VectorTable):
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
        """Return about the `count` best, by video."""

        def read(table: Any) -> dict[str, list[Moment]]:
            search = self._nearest(table, query, count, videos)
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
