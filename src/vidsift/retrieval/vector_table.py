"""A table whose rows can be found by their embeddings."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.retrieval.tables import Table, among

EXACT_ROWS = 20_000  # Up to here, every row is compared with the query.

_ROWS_A_PARTITION, _FEWEST_PARTITIONS = 4096, 16
# A text lies far from every picture, so its best matches are spread over many partitions.
_PROBED_SHARE = 0.5
_REFINE = 6  # times the rows wanted are compared exactly
_PIECES = 8


class VectorTable(Table):
    """It has a column `embedding`."""

    def has_many_unindexed(self) -> bool:
        """Tell whether a search would compare too many rows with the query one by one."""

        def read(table: Any) -> bool:
            indexed = sum(table.index_stats(name).num_indexed_rows for name in _indexes(table))
            return _embedded_rows(table) - int(indexed) > EXACT_ROWS

        return self.read(read, False)

    def tidy(self, *, is_last: bool = True) -> None:
        """Also keep a large table quick.

        New rows get a piece of the vector index to themselves, and each piece slows a search. So
        it is built anew when there are many. During a long run, a larger table waits for more.
        """
        from lancedb.index import IvfRq

        rows = self.read(_embedded_rows, 0)
        name, most = f"ivf_{_partitions(rows)}", _PIECES + (not is_last) * rows // EXACT_ROWS

        def drop_outgrown(table: Any) -> None:
            for each in _indexes(table):
                is_split = table.index_stats(each).num_indices >= most
                if each != name or rows <= EXACT_ROWS or is_split:
                    table.drop_index(each)

        def build(table: Any) -> None:
            if rows > EXACT_ROWS and not _indexes(table):
                config = IvfRq("dot", _partitions(rows), 1, max_iterations=10, sample_rate=64)
                table.create_index("embedding", config=config, name=name)

        self.change(drop_outgrown)
        super().tidy()
        self.change(build)

    @staticmethod
    def _nearest(
        table: Any,
        query: NDArray[np.float32],
        count: int,
        videos: Collection[str] | None,
        filters: Sequence[str] = (),
    ) -> Any:
        """Search for about the `count` best. Among some `videos`, they are exactly those."""
        search = table.search(query, "embedding").distance_type("dot").limit(count)
        if videos is None:
            probes = math.ceil(_PROBED_SHARE * _partitions(table.count_rows()))
            search = search.nprobes(probes).refine_factor(_REFINE)
        else:
            search, filters = search.bypass_vector_index(), [*filters, among(videos)]
        return search.where(" AND ".join(filters), prefilter=True) if filters else search


def _embedded_rows(table: Any) -> int:
    if "embedding" not in table.schema.names:
        return 0
    is_small = (rows := table.count_rows()) <= EXACT_ROWS
    return int(rows if is_small else table.count_rows("embedding IS NOT NULL"))


def _indexes(table: Any) -> list[str]:
    return [each.name for each in table.list_indices() if list(each.columns) == ["embedding"]]


def _partitions(rows: int) -> int:
    """A power of two, so that the partitions are learnt anew only when the table has doubled."""
    return max(_FEWEST_PARTITIONS, 1 << (rows // _ROWS_A_PARTITION).bit_length())
