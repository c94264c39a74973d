"""The frames that match the user's text, by SigLIP 2."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.embedder import Embedder
from vidsift.frames.query import Query
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.video.pictures.picture import Picture


class QueryScorer(Scorer):
    is_query = True

    def __init__(self, text: str, options: Options) -> None:
        self.embedder = Embedder(options.query_model, options.runtime, options.device)
        with self.embedder.model.loading_vision():
            self.direction = Query(self.embedder, text).direction
        self.encoder, self.runtime = self, self.embedder.runtime
        self.identity = f"{self.embedder.name}: {text}"

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        return np.asarray(self.embedder.images([picture.image()])[0])

    def score(self, candidates: Candidates) -> Scores:
        return np.asarray(candidates.embeddings @ self.direction)


def load(name: str, options: Options) -> Scorer:
    return QueryScorer(options.query or "", options)
