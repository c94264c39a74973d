"""What a search compares with a video's pictures and words."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import UsageError
from vidsift.frames.embedder import Embedder
from vidsift.frames.query import Query
from vidsift.retrieval.hits import Kind, read_kinds
from vidsift.retrieval.meaning import query_embedding
from vidsift.retrieval.phrases import Phrase


@dataclass(frozen=True)
class Criteria:
    """`query` is for the pictures and `phrase` for the words. One of them may be None."""

    query: Query | None
    phrase: Phrase | None
    kinds: frozenset[Kind]

    @classmethod
    def of(
        cls, wanted: str | Image.Image, kinds: str | Collection[str] | None, embedder: Embedder
    ) -> Criteria:
        asked = read_kinds(kinds)
        if not isinstance(wanted, str):
            if "seen" not in asked:
                raise UsageError("a picture is not said or written: search in what is seen")
            return cls(Query(embedder, wanted), None, frozenset(["seen"]))
        phrase = Phrase(wanted) if asked != {"seen"} else None
        if phrase and phrase.is_all_quoted:
            asked -= {"seen"}
        return cls(Query(embedder, wanted) if "seen" in asked else None, phrase, asked)

    @cached_property
    def meaning(self) -> NDArray[np.float32] | None:
        """The text's embedding. Quotes ask for the very words, and so for none."""
        phrase = self.phrase
        if not phrase or not phrase.terms or phrase.is_all_quoted:
            return None
        return query_embedding(phrase.text)

    @property
    def has_pages(self) -> bool:
        """A page joins both kinds of words, so a search of one kind does not look at it."""
        return {"said", "written"} <= self.kinds
