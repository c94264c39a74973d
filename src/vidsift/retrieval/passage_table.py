"""An index's passages, to be found by their words and by their meaning."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.meaning import WIDTH
from vidsift.retrieval.passages import ORIGINS, Origin, Passage
from vidsift.retrieval.tables import among, spans_type
from vidsift.retrieval.terms import search_terms
from vidsift.retrieval.vector_table import VectorTable

_READ = "video", "kind", "time", "spans", "lines", "speakers", "language", "embeddings"


class PassageTable(VectorTable):
    name = "passages"

    def add(self, video: str, passages: Sequence[Passage], batch: str = "") -> None:
        import pyarrow as pa

        rows = [_row_of(each) | {"video": video, "batch": batch} for each in passages]
        self.append(pa.Table.from_pylist(rows, self.schema()))

    def replace(self, video: str, passages: Sequence[Passage]) -> None:
        """The new rows come first, so that a killed run loses no words."""
        self.add(video, passages, batch := os.urandom(8).hex())
        self.remove([video], f"(batch IS NULL OR batch != '{batch}')")

    def remove_origins(self, video: str, origins: Collection[Origin]) -> bool:
        """Return whether there were any."""
        if origins and self.rows(f"{among([video])} AND {_from(origins)}", "time"):
            self.remove([video], _from(origins))
            return True
        return False

    def with_speech(self, videos: Collection[str]) -> set[str]:
        rows = self.rows(f"{among(videos)} AND {_from(['said'])}", "video") if videos else []
        return {row["video"] for row in rows}

    def of_video(self, video: str) -> list[Passage]:
        """Return each passage once, in time order and without its embeddings."""

        def read(table: Any) -> list[Passage]:
            columns = [name for name in _columns(table) if name != "embeddings"]
            rows = table.search().where(among([video])).select(columns).limit(None).to_list()
            return sorted(dict.fromkeys(map(_passage_in, rows)), key=lambda each: each.time)

        return self.read(read, [])

    def candidates(
        self, criteria: Criteria, count: int, videos: Collection[str] | None
    ) -> dict[str, list[Passage]]:
        """Return the `count` passages with the best BM25 score, and the nearest in meaning."""
        from lancedb.query import FullTextOperator, MatchQuery

        if not (phrase := criteria.phrase) or not phrase.terms:
            return {}
        origins = [origin for kind in criteria.kinds for origin in ORIGINS.get(kind, ())]
        filters = [] if criteria.has_pages else [_from(origins)]

        def read(table: Any) -> dict[str, list[Passage]]:
            operator = FullTextOperator.AND if phrase.required_terms else FullTextOperator.OR
            terms = " ".join(phrase.required_terms or phrase.terms)
            search = table.search(MatchQuery(terms, "terms", operator=operator)).limit(count)
            if where := filters + ([] if videos is None else [among(videos)]):
                search = search.where(" AND ".join(where), prefilter=True)
            rows = search.select([*(columns := _columns(table)), "_score"]).to_list()
            if "embeddings" in columns and not phrase.has_quotes and criteria.meaning is not None:
                search = self._nearest(table, criteria.meaning, count, videos, filters)
                rows += search.select([*columns, "_distance"]).to_list()
            by_video: dict[str, dict[Passage, None]] = defaultdict(dict)
            for row in rows:
                by_video[row["video"]][_passage_in(row)] = None
            return {video: list(own) for video, own in by_video.items()}

        return self.read(read, {})

    def has_unindexed(self) -> bool:
        """Tell whether the full-text index lacks some rows."""

        def read(table: Any) -> bool:
            names = (each.name for each in table.list_indices() if "terms" in each.columns)
            return any(table.index_stats(name).num_unindexed_rows for name in names)

        return self.read(read, False)

    def index_anew(self) -> None:
        """The full-text index would keep the words of rows that were removed."""
        self.change(_index_terms)

    @staticmethod
    def schema() -> Any:
        import pyarrow as pa

        text, texts = pa.string(), pa.list_(pa.string())
        columns = {"video": text, "kind": text, "time": pa.float64(), "spans": spans_type()}
        columns |= {"lines": texts, "terms": text, "speakers": texts, "language": text}
        columns |= {"batch": text, "embeddings": pa.binary()}
        return pa.schema(columns | {"embedding": pa.list_(pa.float32(), WIDTH)})

    def _made(self, schema: Any) -> Any:
        """Rows that are added later are searched too, slowly until the table is tidied."""
        table = super()._made(schema)
        if not table.list_indices():
            _index_terms(table)
        return table


def _row_of(passage: Passage) -> dict[str, Any]:
    row = {
        name: getattr(passage, name) for name in ("time", "spans", "lines", "speakers", "language")
    }
    row |= {"kind": passage.origin, "terms": " ".join(search_terms(passage.text))}
    if (embeddings := passage.embeddings) is not None:
        # One vector stands for them all in the search for candidates.
        own, page, *sentences = embeddings.astype(np.float32)
        joint = own + page + np.mean(sentences, axis=0)
        row |= {"embeddings": embeddings.tobytes(), "embedding": joint / np.linalg.norm(joint)}
    return row


def _passage_in(row: dict[str, Any]) -> Passage:
    stored = row.get("embeddings")
    return Passage(
        row["kind"],
        row["time"],
        tuple((start, end) for start, end in row["spans"]),
        tuple(row["lines"]),
        tuple(row.get("speakers") or ()),
        row.get("language") or "",
        np.frombuffer(stored, np.float16).reshape(-1, WIDTH) if stored else None,
    )


def _columns(table: Any) -> list[str]:
    present = table.schema.names
    return [name for name in _READ if name in present]


def _index_terms(table: Any) -> None:
    from lancedb.index import FTS

    as_they_are = dict.fromkeys(("lower_case", "stem", "remove_stop_words", "ascii_folding"), False)
    config = FTS(base_tokenizer="whitespace", max_token_length=None, **as_they_are)
    table.create_index("terms", config=config, replace=True)


def _from(origins: Collection[Origin]) -> str:
    return f"kind IN ({', '.join(map(repr, origins))})"
