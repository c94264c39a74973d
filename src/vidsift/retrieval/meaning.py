"""Embed texts by their meaning. A search goes on by words if the encoder cannot be had."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Parts
from vidsift.errors import ModelError, UsageError
from vidsift.logs import log
from vidsift.models import SENTENCE_ENCODER
from vidsift.record.text_embeddings import text_embeddings
from vidsift.retrieval.pages import page_texts
from vidsift.retrieval.passages import Passage

if TYPE_CHECKING:
    from vidsift.models.onnx.bert import SentenceEncoder

METHOD = f"{SENTENCE_ENCODER} 1"  # The number rises when a passage's embeddings would change.
WIDTH = 384

_SETTING = "VIDSIFT_MEANING"
_MOST_TOKENS = 256
_loading = threading.Lock()


def is_wanted() -> bool:
    if (setting := os.environ.get(_SETTING) or "on") not in ("on", "off"):
        raise UsageError(f"{_SETTING} must be on or off, not {setting!r}")
    return setting == "on"


def encoder() -> SentenceEncoder | None:
    with _loading:
        return _encoder() if is_wanted() else None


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
def _encoder() -> SentenceEncoder | None:
    from vidsift.models.onnx.bert import SentenceEncoder

    try:
        return SentenceEncoder(SENTENCE_ENCODER, _MOST_TOKENS)
    except ModelError as error:
        log.warning("searching by meaning is left out: %s", error.message)
        return None
