"""The frames that match the user's text, by SigLIP 2."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import needs_extra
from vidsift.frames.scorers.base import Field, Options, Scorer, Scores
from vidsift.models import SIGLIP_BASE
from vidsift.models.hub import fetch_transformers_model
from vidsift.video.picture import Picture

with needs_extra("torch", "a query"):
    from vidsift.models.siglip import Siglip


class Query(Scorer):
    is_query = True

    def __init__(self, text: str, model_name: str, device: str) -> None:
        self._model = _shared_model(fetch_transformers_model(model_name), device)
        self._text = self._model.embed_texts([text.lower()])[0]  # it learnt from lower case
        self.encoder = self
        self.identity = f"{model_name}: {text}"

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        embedding: NDArray[np.float32] = self._model.embed_prepared([self._model.prepare(picture)])[
            0
        ]
        return embedding

    def score(self, field: Field) -> Scores:
        return np.asarray(field.embeddings @ self._text)


@lru_cache(maxsize=1)
def _shared_model(folder: Path, device: str) -> Siglip:
    """One search is many queries."""
    return Siglip(folder, device)


def load(name: str, options: Options) -> Scorer:
    return Query(options.query or "", options.query_model or SIGLIP_BASE, options.device)
