"""An index's speech and printed text, under LanceDB's full-text index."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from vidsift.retrieval.hits import KINDS, Kind
from vidsift.retrieval.passages import Passage
from vidsift.retrieval.phrases import Phrase, search_terms
from vidsift.retrieval.tables import Table, among, spans_type

_COLUMNS = "video", "kind", "time", "spans", "lines"


class PassageTable(Table):
    name = "passages"

    def add(self, video: str, passages: Sequence[Passage]) -> None:
        import pyarrow as pa

        types = pa.string(), pa.string(), pa.float64(), spans_type(), pa.list_(pa.string())
        schema = pa.schema([*zip(_COLUMNS, types, strict=True), ("terms", pa.string())])
        rows = [
            vars(each) | {"video": video, "terms": search_terms(each.text)} for each in passages
        ]
        self.append(pa.Table.from_pylist(rows, schema))

    def remove_kinds(self, video: str, kinds: Collection[Kind]) -> bool:
        """Return whether there were any."""
        if kinds and self.rows(f"{among([video])} AND {_of_kinds(kinds)}", "time"):
            self.remove([video], _of_kinds(kinds))
            return True
        return False

    def with_speech(self, videos: Collection[str]) -> set[str]:
        rows = self.rows(f"{among(videos)} AND {_of_kinds(['said'])}", "video") if videos else []
        return {row["video"] for row in rows}

    def spoken(self, video: str) -> list[Passage]:
        rows = self.rows(f"{among([video])} AND {_of_kinds(['said'])}", *_COLUMNS)
        return list(map(_passage_in, rows))

    def candidates(
        self, phrase: Phrase, count: int, kinds: Collection[Kind], videos: Collection[str] | None
    ) -> dict[str, list[Passage]]:
        """Return the `count` passages with the best BM25 score, by video."""
        from lancedb.query import FullTextOperator, MatchQuery

        def read(table: Any) -> dict[str, list[Passage]]:
            operator = FullTextOperator.AND if phrase.required_terms else FullTextOperator.OR
            terms = " ".join(phrase.required_terms or phrase.terms)
            search = table.search(MatchQuery(terms, "terms", operator=operator)).limit(count)
            filters = [] if videos is None else [among(videos)]
            filters += [] if {"said", "written"} <= set(kinds) else [_of_kinds(kinds)]
            if filters:
                search = search.where(" AND ".join(filters), prefilter=True)
            by_video = defaultdict(list)
            for row in search.select([*_COLUMNS, "_score"]).to_list():
                by_video[row["video"]].append(_passage_in(row))
            return by_video

        return self.read(read, {}) if phrase.terms else {}

    def has_unindexed(self) -> bool:
        def read(table: Any) -> bool:
            return any(table.index_stats(i.name).num_unindexed_rows for i in table.list_indices())

        return self.read(read, False)

    def index_anew(self) -> None:
        """The full-text index would keep the words of rows that were removed."""
        self.change(_index_terms)

    def _made(self, schema: Any) -> Any:
        """Rows that are added later are searched too, slowly until the table is tidied."""
        table = super()._made(schema)
        if not table.list_indices():
            _index_terms(table)
        return table


def _index_terms(table: Any) -> None:
    from lancedb.index import FTS

    as_they_are = dict.fromkeys(("lower_case", "stem", "remove_stop_words", "ascii_folding"), False)
    config = FTS(base_tokenizer="whitespace", max_token_length=None, **as_they_are)
    table.create_index("terms", config=config, replace=True)


def _of_kinds(kinds: Collection[Kind]) -> str:
    return f"kind IN ({', '.join(repr(kind) for kind in KINDS if kind in kinds)})"


def _passage_in(row: dict[str, Any]) -> Passage:
    spans = tuple((start, end) for start, end in row["spans"])
    return Passage(row["kind"], row["time"], spans, tuple(row["lines"]))
