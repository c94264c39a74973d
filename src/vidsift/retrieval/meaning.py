"""The models that compare texts by their meaning. A search goes on by words if they are missing."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Parts
from vidsift.errors import ModelError, UsageError
from vidsift.logs import log
from vidsift.models import RERANKER, SENTENCE_ENCODER
from vidsift.record.text_embeddings import text_embeddings
from vidsift.retrieval.pages import page_texts
from vidsift.retrieval.passages import Passage

if TYPE_CHECKING:
    from vidsift.models.onnx.bert import CrossEncoder, SentenceEncoder

T = TypeVar("T")

METHOD = f"{SENTENCE_ENCODER} 1"  # The number rises when a passage's embeddings would change.
WIDTH = 384

_SETTING = "VIDSIFT_MEANING"
_ENCODED_TOKENS, _RERANKED_TOKENS = 256, 128
_loading = threading.Lock()


def is_wanted(step: str = "embed") -> bool:
    steps = {"off": (), "embed": ("embed",), "rerank": ("embed", "rerank")}
    if (setting := os.environ.get(_SETTING) or "rerank") not in steps:
        raise UsageError(f"{_SETTING} must be off, embed or rerank, not {setting!r}")
    return step in steps[setting]


def encoder() -> SentenceEncoder | None:
    with _loading:
        return _opened(_encoder, "searching by meaning") if is_wanted() else None


def reranker() -> CrossEncoder | None:
    with _loading:
        return _opened(_reranker, "reranking") if is_wanted("rerank") else None


def embedded(
    passages: Sequence[Passage], parts: Parts | None, *, stored_only: bool = False
) -> list[Passage] | None:
    """Return one video's passages with their embeddings, or None if those cannot be had."""
    if not is_wanted():
        return None
    pages = page_texts(passages)
    texts = [[each.prose(), pages[each], *map(each.prose, each.sentences)] for each in passages]
    # Pages come last, as they alone change when another kind of passage is added.
    ordered = [text for own, _, *sentences in texts for text in (own, *sentences)]
    ordered += pages.values()
    found = text_embeddings(parts, ordered, METHOD, None)
    if found is None and not stored_only and (model := encoder()):
        found = text_embeddings(parts, ordered, METHOD, model.embed)
    if found is None:
        return None
    return [
        replace(passage, embeddings=np.stack([found[text] for text in own]))
        for passage, own in zip(passages, texts, strict=True)
    ]


def query_embedding(text: str) -> NDArray[np.float32] | None:
    return model.embed([text])[0] if (model := encoder()) else None


@cache
def _opened(load: Callable[[], T], purpose: str) -> T | None:
    try:
        return load()
    except ModelError as error:
        log.warning("%s is left out: %s", purpose, error.message)
        return None


def _encoder() -> SentenceEncoder:
    from vidsift.models.onnx.bert import SentenceEncoder

    return SentenceEncoder(SENTENCE_ENCODER, max_tokens=_ENCODED_TOKENS)


def _reranker() -> CrossEncoder:
    from vidsift.models.onnx.bert import CrossEncoder

    return CrossEncoder(RERANKER, max_tokens=_RERANKED_TOKENS)
