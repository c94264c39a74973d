"""The frames that match the user's text, by SigLIP 2."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import choose_runtime
from vidsift.models.text_image import open_text_image_model
from vidsift.video.picture import Picture


class Query(Scorer):
    is_query = True

    def __init__(self, text: str, options: Options) -> None:
        name = options.query_model or SIGLIP_BASE
        self.runtime = choose_runtime(options.runtime, name, options.device, "a query")
        self._model = open_text_image_model(name, self.runtime, options.device)
        self._text = self._model.embed_texts([text.lower()])[0]  # it learnt from lower case
        self.encoder = self
        self.identity = f"{name}: {text}"

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        return np.asarray(self._model.embed_images([picture.image()])[0])

    def score(self, candidates: Candidates) -> Scores:
        return np.asarray(candidates.embeddings @ self._text)


def load(name: str, options: Options) -> Scorer:
    return Query(options.query or "", options)
